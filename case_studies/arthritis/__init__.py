"""Which early signs foretell rheumatoid arthritis, in the Rotterdam Early Arthritis Cohort."""

from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist

TERMS = ("accp", "age", "esr", "dc", "stiffness", "rf", "gender", "sym", "sjc", "tjc", "bcph", "bcpf")


def simulated() -> dict[str, Any]:
    """Made-up coefficients on the four terms of the book's best model, and its two strongly correlated pairs."""
    rng = np.random.default_rng(2004)
    columns = dict(zip(TERMS, rng.normal(size=(len(TERMS), 681)), strict=True))
    columns["rf"] = 0.87 * columns["accp"] + 0.49 * columns["rf"]
    columns["sjc"] = 0.95 * columns["sym"] + 0.31 * columns["sjc"]
    cuts = {"accp": 0.8, "rf": 0.8, "gender": -0.5, "sym": 0, "bcph": -0.25, "bcpf": -0.25}
    markers = {name: 1.0 * (z > cuts[name]) if name in cuts else z.round(3) for name, z in columns.items()}
    predictor = -1 + 1.3 * markers["accp"] + 0.3 * markers["esr"] + markers["sym"] + 0.5 * markers["bcph"]
    return markers | {"outcome": 1.0 * (predictor > rng.normal(size=681))}


def full() -> bb.Model:
    return bb.formula(f"outcome ~ {' + '.join(TERMS)}", family="binomial", link="probit", vague=True)


def figures() -> list[bb.Computed]:
    from .figures import FIGURES

    return FIGURES


null = bb.Model("arthritis")
null.observe("outcome", dist.Bernoulli(probit=null.parameter("intercept", dist.Normal(mean=0, sd=10))))

case = bb.Case(
    name="arthritis",
    question="Which of twelve findings in patients with early joint complaints foretell rheumatoid arthritis?",
    text=(
        "They are two antibodies (accp, rf), age, gender, the sedimentation rate (esr), the duration of complaints "
        "(dc), morning stiffness, a symmetrical pattern (sym), the counts of swollen and tender joints (sjc, tjc), and "
        "pain on compressing both hands or feet (bcph, bcpf). Run bayesbio select arthritis."
    ),
    model=null,
    priors={"weak": {}},
    data=bb.Data(
        values=simulated,
        origin="simulated",
        source="681 made-up patients, in the form of those of Lesaffre & Lawson (2012), Example XI.4.",
        book_file="reach.txt",
    ),
    variants={
        "full": bb.Variant(description="A probit regression on all twelve.", model=full),
        "null": bb.Variant(
            description="None of them.",
            question="How many patients with early joint complaints get rheumatoid arthritis?",
            answer=[bb.Estimand("phi(intercept)", "risk of rheumatoid arthritis")],
        ),
    },
    figures=figures,
    examples={
        "XI.4": "bayesbio select arthritis --method bic",
        "XI.6": 'bayesbio select arthritis --method hyper-g --g "InverseGamma(shape=0.1, scale=0.1)"',
        "XI.7": "bayesbio select arthritis --method spike-and-slab --slab 1.25 --search mc3",
        "XI.8": "bayesbio select arthritis --method ssvs --slab 1.64 --spike 0.0164",
    },
    omitted={
        "XI.12": (
            "There is no search over fractional polynomials, and the book does not say how it shifted the covariates "
            "to be positive. A chosen power can be a candidate, as I(esr^3)."
        )
    },
)
