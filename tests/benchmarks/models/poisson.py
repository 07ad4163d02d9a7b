import bayesbio as bb
from bayesbio import dist

model = bb.Model("poisson")
model.observe("y", dist.Poisson(mean=model.parameter("rate", dist.Gamma(shape=3, rate=1))))
