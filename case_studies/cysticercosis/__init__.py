"""The prevalence of cysticercosis in Zambian pigs, by a test that has no gold standard."""

import bayesbio as bb
from bayesbio import dist

from ..tables import table

UNIFORM = dist.Beta(alpha=1, beta=1)


def imperfect_test(name: str, sensitivity: dist.Dist, specificity: dist.Dist) -> bb.Model:
    model = bb.Model(name)
    prevalence = model.parameter("prevalence", UNIFORM, description="share truly infected")
    se = model.parameter("sensitivity", sensitivity, description="share of the infected that test positive")
    sp = model.parameter("specificity", specificity, description="share of the others that test negative")
    apparent = model.derive(
        "apparent", prevalence * se + (1 - prevalence) * (1 - sp), description="share that test positive"
    )
    n = model.data("n", dims=(), description="number tested")
    model.observe("positive", dist.Binomial(n=n, p=apparent), dims=(), description="positive tests")
    return model


def with_true_counts(model: bb.Model) -> bb.Model:
    """The counts that data augmentation adds. Nothing observed depends on them, so they are drawn after the rest."""
    model = model.copy()
    prevalence, se, apparent, positive = (model[name] for name in ("prevalence", "sensitivity", "apparent", "positive"))
    true_positives = dist.Binomial(n=positive, p=prevalence * se / apparent)
    missed = dist.Binomial(n=model["n"] - positive, p=prevalence * (1 - se) / (1 - apparent))
    model.parameter("found", true_positives, description="infected among those that test positive")
    model.parameter("missed", missed, description="infected among those that test negative")
    return model


model = imperfect_test("cysticercosis", dist.Beta(alpha=21, beta=12), dist.Beta(alpha=32, beta=4))

case = bb.Case(
    name="cysticercosis",
    question="What share of Zambian pigs have cysticercosis, if 496 of 868 are positive on an imperfect test?",
    answer=[
        bb.Estimand("prevalence", "share that is truly infected"),
        bb.Estimand("sensitivity", "sensitivity of the test"),
        bb.Estimand("specificity", "specificity of the test"),
    ],
    text=(
        "One count cannot tell three unknowns apart, so the answer rests on the priors. Among 65 further pigs that "
        "were dissected, the test found 20 of 31 infected ones and cleared 31 of 34 others."
    ),
    model=model,
    priors={"validation": {}, "uniform": {"sensitivity": UNIFORM, "specificity": UNIFORM}},
    data=bb.Data(
        values={"positive": 496, "n": 868},
        origin="real",
        source="Dorny et al. (2004) and Berkvens et al. (2006), as printed in Lesaffre & Lawson (2012), Example V.6.",
    ),
    variants={
        "marginal": bb.Variant(description="The number of positive tests alone."),
        "augmented": bb.Variant(
            description=(
                "Also the numbers of infected pigs among the positive and the negative ones. Their Gibbs sampler is "
                "bayesbio.case_studies.cysticercosis.augmentation.chain."
            ),
            model=lambda: with_true_counts(model),
        ),
    },
    figures=[
        *table("V.6", "lower upper", {"prevalence": "0.03 0.97"}, prior="uniform"),
        *table("V.6", "lower upper", {"prevalence": "0.66 0.99"}),
        # The book's Gibbs chain has 100,000 draws. Run again, it is worth 2,500 for the prevalence's limits.
        *table(
            "VII.7",
            "mean lower upper",
            {"prevalence": "0.84 0.65 0.99", "sensitivity": "0.66 0.57 0.80", "specificity": "0.88 0.76 0.97"},
            draws=2500,
        ),
    ],
    examples={
        "V.6": "bayesbio compare cysticercosis --prior validation --prior uniform --backend native",
        "VII.7": "bayesbio run cysticercosis/augmented",
    },
)
