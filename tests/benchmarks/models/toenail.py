import bayesbio as bb
from bayesbio import dist, fn

model = bb.Model("toenail")
patient, treated, month = model.index("patient"), model.data("treated"), model.data("month")
a, b1, b2, b3 = (model.parameter(name, dist.Normal(mean=0, sd=10)) for name in ("a", "b1", "b2", "b3"))
sigma = model.parameter("sigma", dist.HalfNormal(sd=5))
effect = model.parameter("effect", dist.Normal(mean=0, sd=sigma), dims="patient")
eta = a + b1 * treated + b2 * month + b3 * treated * month + effect[patient]
model.observe("y", dist.Bernoulli(p=fn.inv_logit(eta)))
