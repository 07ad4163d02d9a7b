"""Cells transformed by a drug in an illustrative test of mutagenicity."""

import bayesbio as bb
from bayesbio import dist, fn

ABOUT = "probability that a cell is transformed"


def with_counts(model: bb.Model) -> bb.Model:
    n = model.data("n", dims=(), description="cells")
    model.observe("transformed", dist.Binomial(n=n, p=model["p"]), dims=())
    return model


def on_the_logit() -> bb.Model:
    model = bb.Model("in vitro")
    alpha0 = model.parameter("alpha0", dist.Normal(mean=0, sd=10), description="log odds")
    model.derive("p", fn.inv_logit(alpha0), description=ABOUT)
    return with_counts(model)


def likeliest(bench: "bb.Workbench") -> float:
    return float(bench.data()["transformed"] / bench.data()["n"])


model = bb.Model("in vitro")
model.parameter("p", dist.Beta(alpha=1, beta=1), description=ABOUT)

case = bb.Case(
    name="in-vitro",
    question="How likely is a cell to be transformed by the drug?",
    answer=[bb.Estimand("p", "probability that a cell is transformed")],
    text="With one dose there is one probability. Its logit is where doses and random effects would enter.",
    model=with_counts(model),
    priors={"flat": {}, "jeffreys": {"p": dist.Beta(alpha=0.5, beta=0.5)}},
    data=bb.Data(
        values={"n": 1000, "transformed": 9}, origin="fictive", source="Lesaffre & Lawson (2012), Section 12.2."
    ),
    variants={
        "beta": bb.Variant(description="A beta prior on the probability."),
        "logit": bb.Variant(
            description="A normal prior on its logit. The book gives no variance, and we take 100.",
            model=on_the_logit,
            priors={"vague": {}},
        ),
    },
    figures=[
        bb.Figure("12.2a", "mean", "p", "0.00998"),
        bb.Computed("12.2a", "maximum likelihood estimate of p", "0.009", likeliest),
    ],
    examples={"12.2a": "bayesbio run in-vitro", "12.2b": "bayesbio run in-vitro/logit"},
)
