"""The first IBBENS survey, by subsidiary of the bank: the variants of chapters 9 and 10."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist, fn

from ..surrogates import normal_scores

# Size, mean and SD, from Table 9.2.
SUBSIDIARIES = [
    (82, 301.5, 92.1), (51, 324.7, 122.1), (71, 342.3, 114.5), (71, 332.5, 113.9),
    (62, 351.5, 150.0), (69, 292.8, 106.4), (74, 337.7, 121.3), (83, 347.1, 132.2),
]  # fmt: skip
VAGUE = dist.Normal(mean=0, variance=1e6)
INTAKE: dict[str, Any] = {"description": "cholesterol intake", "unit": "mg/day"}
REFERENCE = 300  # mg/day: a typical intake


def surrogate() -> dict[str, Any]:
    """Skewed intakes with each subsidiary's mean and SD. Age and sex are made up; women's intakes are lower."""
    parts = []
    for number, (size, mean, sd) in enumerate(SUBSIDIARIES, 1):
        age, female = (38.3 + 9 * normal_scores(size, 3**0.5)).round(), normal_scores(size, 2**0.5) > 0.41
        skewed = np.exp(0.35 * normal_scores(size) - 0.2 * female)
        parts.append((np.full(size, number), mean + sd * (skewed - skewed.mean()) / skewed.std(ddof=1), age, female))
    columns = map(np.concatenate, zip(*parts, strict=True))
    return dict(zip(("subsidiary", "cholesterol", "age", "female"), columns, strict=True))


def _with_known_age(path: Path) -> Any:
    import pandas as pd

    table = pd.read_csv(path, sep="\t", usecols=["CHOL", "FILIAAL", "SEX", "age"], na_values=[".", " "]).dropna()
    return table.assign(female=table["SEX"] != 1)


def _levels(location: dist.Dist = VAGUE, widest: float = 100, unit: str = "mg/day") -> bb.Model:
    model = bb.Model("ibbens")
    model.index("subsidiary")
    model.parameter("mu", location, description="mean over subsidiaries", unit=unit)
    model.parameter("sigma_theta", dist.Uniform(lower=0, upper=widest), description="SD between them", unit=unit)
    within = model.parameter("sigma2", dist.InverseGamma(shape=0.001, scale=0.001), description="variance within them")
    model.derive("sigma", fn.sqrt(within), description="SD within them", unit=unit)
    between = model["sigma_theta"] ** 2
    model.derive("icc", between / (between + within), description="intraclass correlation")
    return model


def _means(model: bb.Model, unit: str = "mg/day") -> fn.Term:
    law = dist.Normal(mean=model["mu"], sd=model["sigma_theta"])
    theta = model.parameter("theta", law, dims="subsidiary", description="mean of the subsidiary", unit=unit)
    return theta[model["subsidiary"]]


def _deviations(model: bb.Model) -> fn.Term:
    law = dist.Normal(mean=0, sd=model["sigma_theta"])
    b = model.parameter("b", law, dims="subsidiary", description="effect of the subsidiary", unit="mg/day")
    return b[model["subsidiary"]]


def _normal(model: bb.Model, mean: fn.Term) -> bb.Model:
    model.observe("cholesterol", dist.Normal(mean=mean, variance=model["sigma2"]), **INTAKE)
    return model


def centred() -> bb.Model:
    model = _levels()
    return _normal(model, _means(model))


def uncentred() -> bb.Model:
    model = _levels()
    return _normal(model, model["mu"] + _deviations(model))


def age_and_sex() -> bb.Model:
    model = _levels()
    age = model.parameter("beta1", VAGUE, description="slope in age") * model.data("age", unit="years")
    sex = model.parameter("beta2", VAGUE, description="women less men", unit="mg/day") * model.data("female")
    return _normal(model, model["mu"] + age + sex + _deviations(model))


def lognormal() -> bb.Model:
    model = _levels(unit="")
    model.observe("cholesterol", dist.LogNormal(meanlog=_means(model, ""), sdlog=model["sigma"]), **INTAKE)
    return model


def box_cox() -> bb.Model:
    """The power is taken of intake / REFERENCE. Of the intake itself, sigma would grow as 300 ** lambda."""
    model = _levels(unit="")
    power = model.parameter("lambda", dist.Uniform(lower=-2, upper=2), description="Box-Cox power")
    logs = fn.log(model.data("cholesterol", **INTAKE) / REFERENCE)
    score = (fn.expm1(power * logs) / power - _means(model, "")) / model["sigma"]
    jacobian = (power - 1) * logs - np.log(REFERENCE)
    model.factor("intake", jacobian - 0.5 * (score**2 + fn.log(2 * np.pi * model["sigma2"])))
    return model


def drinkers() -> dict[str, Any]:
    """Made up, but for the finding that more men drink."""
    rng, male = np.random.default_rng(1994), np.arange(552) % 3 > 0
    subsidiary, length = np.arange(552) // 69, rng.normal(164 + 13 * male, 6.5).round()
    logit = 0.3 + 0.9 * male + 0.4 * normal_scores(8)[subsidiary]
    return {
        "alcohol": rng.logistic(size=552) < logit,
        "age": rng.normal(38.3, 9, 552).clip(20, 64).round(),
        "male": male,
        "length": length,
        "weight": rng.normal(length - 100, 9).round(),
        "subsidiary": subsidiary + 1,
    }


def _alcohol(description: str, age: str) -> bb.Variant:
    text = f"alcohol ~ {age} + male + length + weight + (1 | subsidiary)"
    data = bb.Data(
        values=drinkers,
        origin="simulated",
        source="552 made-up employees, in the design of Lesaffre & Lawson (2012), Example X.27.",
        book_file="diet2.txt",
        book_columns={"alcohol": "alc", "subsidiary": "sub"},
    )
    return bb.Variant(
        description=description,
        question="Which employees drink alcohol?",
        answer=[],
        model=lambda: bb.formula(text, family="binomial", name="ibbens", vague=True),
        data=data,
        priors={"weak": {}},
    )


def variance_priors() -> dict[str, dict[str, dist.Dist]]:
    """Those on the variance between subsidiaries are written for its square root."""
    model = centred()

    def inverse_gamma(small: float) -> dict[str, dist.Dist]:
        return {"sigma_theta": dist.Kernel(lambda sd: -(1 + 2 * small) * fn.log(sd) - small / sd**2, lower=0)}

    size = (fn.max(model.position()) + 1) / (fn.max(model.position("subsidiary")) + 1)
    return {
        "uniform": {},
        "half-cauchy": {"sigma_theta": dist.HalfCauchy(scale=10)},
        "inverse-gamma": inverse_gamma(0.001),
        "inverse-gamma-0.0001": inverse_gamma(0.0001),
        "jeffreys": {
            "mu": dist.Flat(),
            "sigma2": dist.PowerLaw(exponent=-1),
            "sigma_theta": dist.Kernel(lambda sd: fn.log(sd / (sd**2 + model["sigma2"] / size)), lower=0),
        },
    }


DATA = bb.Data(
    values=surrogate,
    origin="surrogate",
    source=(
        "563 intakes with the size, mean and SD of each subsidiary of Den Hond et al. (1994), as in "
        "Lesaffre & Lawson (2012), Table 9.2."
    ),
    exact_for=[centred, uncentred],
    book_file="diet.txt",
    book_columns={"cholesterol": "CHOL", "subsidiary": "FILIAAL"},
)


def _variant(description: str, model: Callable[[], bb.Model], data: bb.Data = DATA) -> bb.Variant:
    return bb.Variant(description=description, model=model, data=data, priors={"uniform": {}})


VARIATION = "How much does cholesterol intake vary between the subsidiaries of a bank?"
SPREAD = [
    bb.Estimand("sigma_theta", "SD between subsidiaries", unit="mg/day"),
    bb.Estimand("icc", "share of the variance that lies between subsidiaries"),
    bb.Estimand("mu", "mean over subsidiaries", unit="mg/day"),
]

VARIANTS: dict[str, bb.Variant] = {
    "subsidiaries": bb.Variant(
        description="The first survey: a mean for each of eight subsidiaries, about a common mean.",
        model=centred,
        data=DATA,
        priors=variance_priors,
        question=VARIATION,
        answer=SPREAD,
    ),
    "uncentred": replace(
        _variant("The subsidiaries as deviations from the common mean.", uncentred), question=VARIATION, answer=SPREAD
    ),
    "age-sex": replace(
        _variant(
            "The subsidiaries, with age and sex. Of the book's file, the four rows without an age are left out.",
            age_and_sex,
            replace(DATA, book_reader=_with_known_age),
        ),
        question="How does cholesterol intake depend on sex and age?",
        answer=[
            bb.Estimand(
                "beta2",
                "intake of women less that of men",
                null=0,
                below="women take less cholesterol than men",
                unit="mg/day",
            ),
            bb.Estimand("beta1", "change for each year of age", null=0, unit="mg/day"),
        ],
    ),
    "lognormal": replace(
        _variant("The subsidiaries, with lognormal intakes.", lognormal),
        question=VARIATION,
        answer=[bb.Estimand("icc", "share of the transformed intakes' variance that lies between subsidiaries")],
    ),
    "box-cox": replace(
        _variant("The subsidiaries, with normal intakes after a power that is estimated.", box_cox),
        question=VARIATION,
        answer=[bb.Estimand("icc", "share of the transformed intakes' variance that lies between subsidiaries")],
    ),
    "alcohol": _alcohol("Who drinks alcohol: a logistic model with an effect of the subsidiary.", "age"),
    "alcohol-smooth": _alcohol("Who drinks alcohol, with a smooth curve in age.", "s(age)"),
}
_RUN = "bayesbio run ibbens/subsidiaries"
EXAMPLES = {
    "IX.7": f"{_RUN} --hierarchy",
    "IX.8": f"{_RUN} --prior jeffreys",
    "IX.9": 'bb.fit("ibbens/subsidiaries").predict({"subsidiary": ["1", "new"]})',
    "IX.10": f"{_RUN} --hierarchy",
    "IX.11": "bayesbio run ibbens/age-sex",
    "IX.20": "bayesbio compare ibbens/subsidiaries --prior uniform --prior half-cauchy --prior inverse-gamma"
    " --backend native",
    "IX.21": "bayesbio run ibbens/uncentred --backend gibbs",
    "IX.22": f"{_RUN} --mode",
    "X.6": f"{_RUN} --criteria",
    "X.10": "bayesbio compare ibbens/subsidiaries ibbens/lognormal --criteria --backend native",
    "X.24": "bayesbio run ibbens/box-cox",
    "X.27": "bayesbio compare ibbens/alcohol ibbens/alcohol-smooth --criteria --backend native",
}


def figures() -> list[bb.Figure | bb.Computed]:
    from .subsidiary_figures import FIGURES

    return FIGURES
