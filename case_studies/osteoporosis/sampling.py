"""The regressions with which chapters 6 to 8 show how samplers behave."""

from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist, fn

COVARIATES = ("age", "weight", "length", "bmi", "strength")


def _observed(model: bb.Model, mean: Any, variance: Any) -> bb.Model:
    likelihood = dist.Normal(mean=mean, variance=variance)
    model.observe("tbbmc", likelihood, description="total body bone mineral content", unit="kg")
    return model


def _variance(model: bb.Model, prior: dist.Dist | None = None) -> Any:
    return model.parameter("sigma2", prior or dist.PowerLaw(exponent=-1), description="residual variance", unit="kg²")


def centred() -> bb.Model:
    model = bb.Model("osteoporosis")
    bmi = model.data("bmi", description="body mass index", unit="kg/m²")
    level = model.parameter("level", dist.Flat(), description="mean at the average BMI", unit="kg")
    slope = model.parameter("beta1", dist.Flat(), description="slope", unit="kg per kg/m²")
    average = fn.mean(bmi, over="row")
    model.derive("beta0", level - slope * average, description="intercept", unit="kg")
    return _observed(model, level + slope * (bmi - average), _variance(model))


def blocked() -> bb.Model:
    model = bb.Model("osteoporosis")
    bmi = model.data("bmi", description="body mass index", unit="kg/m²")
    beta = model.parameter("beta", dist.Flat(), dims=2)
    model.derive("beta0", beta[0], description="intercept", unit="kg")
    model.derive("beta1", beta[1], description="slope", unit="kg per kg/m²")
    return _observed(model, beta[0] + beta[1] * bmi, _variance(model))


def parabola() -> bb.Model:
    model = bb.Model("osteoporosis")
    x = model.data("bmi", description="body mass index", unit="kg/m²") / 10
    a, b, c = (model.parameter(f"beta{power}", dist.Normal(mean=0, variance=1e4)) for power in range(3))
    return _observed(model, a + b * x + c * x**2, _variance(model, dist.InverseGamma(shape=1e-4, scale=1e-4)))


def _design(model: bb.Model) -> Any:
    position = model.position("term")
    design: Any = 1
    for place, name in enumerate(COVARIATES, 1):
        design = fn.where(position == place, model[name], design)
    return design


def multiple() -> bb.Model:
    model = bb.Model("osteoporosis")
    for name in COVARIATES:
        model.data(name)
    model.dimension("term", ("intercept", *COVARIATES))
    beta = model.parameter("beta", dist.Normal(mean=0, precision=1e-6), dims="term")
    variance = _variance(model, dist.InverseGamma(shape=0.001, scale=0.001))
    return _observed(model, fn.sum(_design(model) * beta, over="term"), variance)


def multiple_priors() -> dict[str, dict[str, dist.Dist]]:
    from bayesbio.priors import g_prior

    model = multiple()
    return {
        "vague": {},
        "ridge": {"beta": dist.Normal(mean=0, precision=5)},
        "g-prior": {"beta": g_prior(_design(model), variance=model["sigma2"])},
    }


def simulated() -> dict[str, Any]:
    rng = np.random.default_rng(1996)
    age, length = (70 + rng.exponential(5, 186)).round(), rng.normal(157, 6, 186).round()
    weight, strength = (rng.normal(26, 4, 186) * (length / 100) ** 2).round(), rng.normal(70, 20, 186).round(2)
    mean = 1.9 - 0.008 * (age - 75) + 0.016 * (weight - 64) + 0.012 * (length - 157) + 0.003 * (strength - 70)
    columns = {"age": age, "weight": weight, "length": length, "bmi": (weight / (length / 100) ** 2).round(2)}
    return columns | {"strength": strength, "tbbmc": rng.normal(mean, 0.2).round(3)}


VARIANTS = {
    "centred": bb.Variant(
        description="The same line with BMI centred, so that its two coefficients are uncorrelated.",
        model=centred,
        priors={"reference": {}},
    ),
    "blocked": bb.Variant(
        description="The same line with its coefficients in one vector, which Gibbs sampling draws at once.",
        model=blocked,
        priors={"reference": {}},
    ),
    "parabola": bb.Variant(
        description="A quadratic in BMI / 10.",
        model=parabola,
        priors={"vague": {}},
        answer=[
            bb.Estimand(
                "beta1 + 5 * beta2",
                "rise from a BMI of 20 to one of 30",
                null=0,
                above="bone mineral content rises with BMI",
                unit="kg",
            )
        ],
    ),
    "multiple": bb.Variant(
        description="On age, weight, height, BMI and muscle strength.",
        model=multiple,
        priors=multiple_priors,
        data=bb.Data(
            values=simulated,
            origin="simulated",
            source="186 made-up women, in the layout of Lesaffre & Lawson (2012), Section 8.1.4.",
            book_file="osteoporosismultiple.txt",
        ),
        question="How does bone mineral content depend on weight, height, BMI, age and muscle strength?",
        answer=[
            bb.Estimand("beta[weight]", "change for each unit of weight", null=0, unit="kg"),
            bb.Estimand("beta[length]", "change for each unit of height", null=0, unit="kg"),
            bb.Estimand("beta[bmi]", "change for each unit of BMI", null=0, unit="kg"),
            bb.Estimand("beta[age]", "change for each unit of age", null=0, unit="kg"),
            bb.Estimand("beta[strength]", "change for each unit of strength", null=0, unit="kg"),
        ],
    ),
}

_GIBBS = "bayesbio run osteoporosis --backend gibbs"
EXAMPLES = {
    "IV.7": "bayesbio run osteoporosis --mode",
    "IV.8": "bayesbio run osteoporosis --predict bmi=30 --contour beta1=0",
    "VI.5": "bayesbio compare osteoporosis --backend gibbs --backend native --backend exact",
    "VI.6": "teaching.slice_sampler(lambda x: -x * x / 2, start=0, width=2, draws=5000)",
    "VI.8": "teaching.independence_sampler(stats.t(3, 3, 2).logpdf, 3, stats.norm(3, 4), draws=1500)",
    "VII.1": f"{_GIBBS} --plot chains.png --plot-kind autocorrelation",
    "VII.2": f"{_GIBBS} --chains 8 --draws 1500 --diagnostics",
    "VII.3": f"{_GIBBS} --chains 1 --draws 20000 --diagnostics",
    "VII.4": "bayesbio compare osteoporosis osteoporosis/centred osteoporosis/blocked --backend gibbs",
    "sec-8.1.1": f"{_GIBBS} --prior vague",
    "sec-8.1.4": "bayesbio compare osteoporosis/multiple --prior vague --prior ridge --prior g-prior --backend native",
    "sec-8.2.1": "bayesbio run osteoporosis",
    "sec-8.2.2": "bayesbio run osteoporosis/parabola --backend metropolis",
}
OMITTED = {
    "VII.5": "Its random data and its priors are not printed. VII.4 shows the same effect of a parameterisation.",
}
