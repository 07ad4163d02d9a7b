import bayesbio as bb
from bayesbio import dist

model = bb.Model("betabin")
p = model.parameter("p", dist.Beta(alpha=9, beta=93))
model.observe("y", dist.Binomial(n=model.data("n"), p=p))
