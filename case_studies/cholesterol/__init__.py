"""HDL against LDL cholesterol in the Insulin Resistance Atherosclerosis Study."""

from typing import Any

import numpy as np

import bayesbio as bb

from . import models

PEOPLE = 254


def simulated() -> dict[str, Any]:
    """At the published estimates, with a made-up mean LDL of 100."""
    rng = np.random.default_rng(2004)
    true = rng.gamma((100 / 28) ** 2, 28**2 / 100, PEOPLE)
    return {"ldl": rng.normal(true, 2.6).round(1), "hdl": rng.normal(45.79 + 0.045 * true, 11.96).round(1)}


def noisy() -> dict[str, Any]:
    rng = np.random.default_rng(2004)
    true = rng.normal(120, 28, PEOPLE)
    ldl, ldl2 = rng.normal(true, 20, (2, PEOPLE)).round(1)
    return {"ldl": ldl, "ldl2": ldl2, "hdl": rng.normal(20 + 0.25 * true, 8).round(1)}


def assigned() -> dict[str, Any]:
    rng = np.random.default_rng(2004)
    ldl = rng.choice(np.arange(70, 171, 20), PEOPLE)
    return {"ldl": ldl, "hdl": rng.normal(20 + 0.25 * rng.normal(ldl, 20), 8).round(1)}


def figures() -> list[bb.Figure | bb.Computed]:
    from ..tables import table

    rows = {
        "beta0": "45.79 2.801 40.26 45.81 51.23",
        "beta1": "0.04511 0.02709 -0.007479 0.045 0.0986",
        "lambda": "0.9834 0.03488 0.8814 0.996 1.0",
        "sde": "11.96 0.5319 10.97 11.94 13.06",
        "sdldl": "27.99 1.472 25.13 27.97 30.94",
        "sdldlu": "2.566 2.545 0.09351 1.789 9.61",
    }
    why = "The two variances enter the model alike, whatever the data. The book's chain stayed on one side."
    return [
        *table("13.1.3.1a", "mean sd lower median upper", rows, needs_data=True, draws=230),
        bb.Figure("13.1.3.1b", "mean", "Rat", "0.00119", variant="random-effect", erratum=bb.Erratum("0.500", why)),
    ]


def picture(fit: "bb.Fit") -> Any:
    from bayesbio.fields import measurement

    both = measurement.attenuation(fit, progress=False)
    return both.plot([key for key in ("beta1", "beta_ldl") if key in both.keys])


def _made_up(values: Any, error: str) -> bb.Data:
    return bb.Data(values=values, origin="simulated", source=f"254 made-up people with a slope of 0.25, and {error}.")


case = bb.Case(
    name="cholesterol",
    question="How does HDL cholesterol depend on LDL, when LDL is measured with error?",
    answer=[bb.Estimand("beta1", "slope of HDL on true LDL", null=0, above="HDL rises with LDL")],
    text=(
        "Noise in a covariate flattens its slope. With one reading of each person, only the skew of the true values "
        "shows how much noise there is. A second reading shows it directly."
    ),
    model=models.structural(),
    priors={"vague": {}},
    data=bb.Data(
        values=simulated,
        origin="simulated",
        source="254 people drawn from the fit in Lesaffre & Lawson (2012), Figure 13.6, to Liese et al. (2004).",
    ),
    variants={
        "structural": bb.Variant(description="Classical error in one reading, and gamma true values."),
        "repeated": bb.Variant(
            description="Two noisy readings of each person, which makes the attenuation plain.",
            model=models.repeated,
            data=_made_up(noisy, "an error SD of 20 about true values with an SD of 28"),
            answer=[bb.Estimand("beta_ldl", "slope of HDL on true LDL", null=0, above="HDL rises with LDL")],
        ),
        "berkson": bb.Variant(
            description="True values that scatter about assigned ones. The slope is not attenuated.",
            model=models.berkson,
            data=_made_up(assigned, "true values with an SD of 20 about the assigned ones"),
            answer=[bb.Estimand("beta_ldl", "slope of HDL on true LDL", null=0, above="HDL rises with LDL")],
        ),
        "random-effect": bb.Variant(
            description="An effect for each person, which the data cannot tell from the residual.",
            model=models.random_effect,
            pictures={},
            question="How does HDL cholesterol depend on LDL, when each person has an effect?",
            answer=[bb.Estimand("beta1", "slope of HDL on LDL as measured", null=0, above="HDL rises with LDL")],
        ),
    },
    figures=figures,
    pictures={"The fit with and without the correction. If the error is small, the two coincide": picture},
    examples={"13.1.3.1a": "bayesbio run cholesterol", "13.1.3.1b": "bayesbio run cholesterol/random-effect"},
)
