import bayesbio as bb
from bayesbio import dist

model = bb.Model("linreg")
a, b = (model.parameter(name, dist.Normal(mean=0, sd=10)) for name in "ab")
sigma = model.parameter("sigma", dist.HalfNormal(sd=5))
model.observe("y", dist.Normal(mean=a + b * model.data("x"), sd=sigma))
