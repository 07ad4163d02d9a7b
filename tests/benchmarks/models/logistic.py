import bayesbio as bb
from bayesbio import dist, fn

model = bb.Model("logistic")
vague = dist.Normal(mean=0, sd=10)
eta = model.parameter("a", vague) + sum(model.parameter(f"b{k}", vague) * model.data(f"x{k}") for k in range(1, 11))
model.observe("y", dist.Bernoulli(p=fn.inv_logit(eta)))
