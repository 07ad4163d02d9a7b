"""The answers for notebooks 7 to 12, by SciPy alone."""

import numpy as np
from scipy import special, stats

from .exercise import Exercise, Grid, proportion_error
from .tables import table


def engines() -> list[Exercise]:
    power_prior_mistakes = {"That is the prior mean.": 5 / 52, "That is under the whole of ECASS 2.": 19 / 152}
    sd_mistakes = {"That is the variance.": 25, "BUGS's second argument is a precision, not a variance.": 0.2}
    sd_mistakes["BUGS's second argument is a precision, not an SD."] = 0.04

    def mean(prior: float, data: float = 1 / 0.3**2) -> float:
        return data / (prior + data)

    mean_mistakes = {
        "You gave dnorm the prior's SD. It takes a precision.": mean(0.5),
        "You gave dnorm the prior's variance. It takes a precision.": mean(0.25),
        "You gave dnorm two SDs. It takes precisions.": mean(0.5, 0.3),
        "You gave dnorm two variances. It takes precisions.": mean(0.25, 0.09),
        "A precision is one over the square of the SD.": mean(1 / 0.5, 1 / 0.3),
    }
    return [
        Exercise(15 / 102, power_prior_mistakes, error=0.035 / np.sqrt(1000)),
        Exercise(5.0, sd_mistakes),
        Exercise(mean(4), mean_mistakes),
    ]


def generalised_linear() -> list[Exercise]:
    beetles = table("beetles")
    a, b = np.meshgrid(np.linspace(-0.2, 1.8, 201), np.linspace(18, 54, 201))
    risk = special.expit(a[..., None] + b[..., None] * (beetles["dose"].to_numpy() - 1.8))
    log_likelihood = stats.binom.logpmf(beetles["killed"], beetles["n"], risk)
    dose_response = Grid(stats.norm.logpdf(a, 0, 5) + stats.norm.logpdf(b, 0, 100), log_likelihood)
    lethal_dose_mistakes = {
        "That is the dose that kills half.": dose_response.median(1.8 - a / b),
        "The line is centred: add 1.8 back.": dose_response.median((special.logit(0.9) - a) / b),
        "Solve for logit(0.9), not for 0.9.": dose_response.median(1.8 + (0.9 - a) / b),
    }
    planes = table("aircraft")
    c, d = np.meshgrid(np.linspace(0.3, 2.3, 201), np.linspace(-0.003, 0.007, 201))
    means = np.exp(c[..., None] + d[..., None] * planes["coverage"].to_numpy())
    log_likelihood = stats.poisson.logpmf(planes["crashes"], means)
    crashes = Grid(stats.norm.logpdf(c, 1, 2) + stats.norm.logpdf(d, 0, 0.01), log_likelihood)
    slope = crashes.median(d)
    at_300 = np.exp(c + 300 * d)
    rate_ratio_mistakes = {
        "That is for one point of coverage.": np.exp(slope),
        "That is the logarithm of the ratio.": 200 * slope,
        "Effects multiply under a log link: they do not add.": 1 + 200 * slope,
    }
    predictive_mistakes = {
        "That is about the mean, not about one week's count.": crashes.mean(at_300 >= 8),
        "8 itself counts.": crashes.mean(stats.poisson.sf(8, at_300)),
    }
    return [
        Exercise(dose_response.median(1.8 + (special.logit(0.9) - a) / b), lethal_dose_mistakes),
        Exercise(np.exp(200 * slope), rate_ratio_mistakes, error=0.3 / np.sqrt(4000)),
        Exercise(crashes.mean(stats.poisson.sf(7, at_300)), predictive_mistakes, proportion_error(0.4, 4000)),
    ]


def hierarchical() -> list[Exercise]:
    counties = table("sids")
    deaths = counties["deaths"].to_numpy()
    expected = counties["expected"].to_numpy()
    shrinkage_mistakes = {
        "That is the county's own ratio, with no pooling.": 5 / 2,
        "The weights are the wrong way round: a small county leans on the population.": 0.25 * 1 + 0.75 * 5 / 2,
        "That is the mode.": 10 / 8,
    }
    weight_mistakes = {
        "That is the weight of the population.": 6 / 36,
        "The weight depends on the expected deaths.": 45 / 51,
    }
    alpha, beta = np.meshgrid(*[np.linspace(0.5, 35, 140)] * 2)
    log_likelihood = stats.nbinom.logpmf(deaths, alpha[..., None], beta[..., None] / (beta[..., None] + expected))
    population = Grid(-0.1 * (alpha + beta), log_likelihood)
    anson = (counties["county"] == "Anson").to_numpy()
    y = deaths[anson].item()
    e = expected[anson].item()
    p_doubled = population.mean(stats.gamma.sf(2, alpha + y, scale=1 / (beta + e)))
    exceedance_mistakes = {
        "That is Anson alone, with no pooling.": stats.gamma.sf(2, y, scale=1 / e),
        "That is the probability of a risk below 2.": 1 - p_doubled,
        "That is for a new county, of which nothing is known.": population.mean(
            stats.gamma.sf(2, alpha, scale=1 / beta)
        ),
    }
    return [
        Exercise(11 / 8, shrinkage_mistakes),
        Exercise(30 / 36, weight_mistakes),
        Exercise(p_doubled, exceedance_mistakes, proportion_error(p_doubled, 1000)),
    ]


def checking() -> list[Exercise]:
    counties = table("sids")
    shape = 1 + counties["deaths"].sum()
    rate = 1 + counties["expected"].sum()
    zero_count_mistakes = {
        "That is the number in the data.": (counties["deaths"] == 0).sum(),
        "That is the proportion of counties, not their number.": np.exp(-counties["expected"]).mean(),
    }
    dic_mistakes = {
        "That is pD.": 4.5,
        "Add pD to the mean deviance once, not twice.": 61 + 9,
        "pD is a penalty.": 61 - 4.5,
    }

    def bayes_factor(prior: float) -> float:
        return float(stats.betabinom.pmf(21, 30, prior, prior) / stats.binom.pmf(21, 30, 0.5))

    bayes_factor_mistakes = {
        "That is the Bayes factor in favour of no difference. Take its reciprocal.": 1 / bayes_factor(5),
        "That is under the flat prior.": bayes_factor(1),
        "That is the maximised likelihood ratio. Average over the prior.": 1.4**21 * 0.6**9,
    }
    return [
        Exercise(
            ((rate / (rate + counties["expected"])) ** shape).sum(), zero_count_mistakes, error=2.5 / np.sqrt(1000)
        ),
        Exercise(61 + 4.5, dic_mistakes),
        Exercise(bayes_factor(5), bayes_factor_mistakes),
    ]


def survival_and_growth() -> list[Exercise]:
    trial = table("gastric")
    radiated, others = trial[trial["arm"] != "chemotherapy"], trial[trial["arm"] == "chemotherapy"]
    deaths = radiated["death"].sum()
    days = radiated["time"].sum()

    def median(events: float, exposure: float) -> float:
        return float(np.log(2) / stats.gamma(1 + events, scale=1 / (365 + exposure)).median())

    median_mistakes = {
        "That counts the censored patients as deaths.": median(len(radiated), days),
        "That drops the censored patients. Their days at risk count.": median(
            deaths, radiated["time"] @ radiated["death"]
        ),
        "That is the mean survival time. The median is log(2) / rate.": median(deaths, days) / np.log(2),
    }
    p_higher_hazard = stats.betaprime(1 + deaths, 1 + others["death"].sum()).sf(
        (365 + days) / (365 + others["time"].sum())
    )
    hazard_mistakes = {
        "That is the probability that it is lower.": 1 - p_higher_hazard,
        "Two fits with one seed have draws that move together. Give each arm its own.": 1,
    }
    children = table("growth")

    def slope(*sexes: int) -> float:  # in a balanced design a mixed model has the coefficients of least squares
        rows = children[children["female"].isin(sexes)]
        return float(stats.linregress(rows["age"], rows["distance"]).slope)

    slope_mistakes = {
        "That is how much girls differ from boys. Add the boys' slope.": slope(1) - slope(0),
        "That is the boys' slope.": slope(0),
        "That is the slope of all the children together.": slope(0, 1),
    }
    return [
        Exercise(median(deaths, days), median_mistakes, error=130 / np.sqrt(4000)),
        Exercise(p_higher_hazard, hazard_mistakes, proportion_error(p_higher_hazard, 4000)),
        Exercise(slope(1), slope_mistakes, error=0.11 / np.sqrt(400)),
    ]


def _boundary(n: int, prior: tuple[int, int] = (1, 1), level: float = 0.95) -> int:
    events = np.arange(n + 1)
    return int(np.argmax(stats.beta.sf(0.12, prior[0] + events, prior[1] + n - events) > level))


def _type_one_error(looks: list[int]) -> float:
    continuing = np.ones(1)  # the probability of each count in the trials that have not stopped
    for added, n in zip(np.diff([0, *looks]), looks, strict=True):
        continuing = np.convolve(continuing, stats.binom.pmf(np.arange(added + 1), added, 0.12))[: _boundary(n)]
    return float(1 - continuing.sum())


def maps_and_trials() -> list[Exercise]:
    sd_mistakes = {
        "That is for an area with one neighbour.": 0.6,
        "The variance is divided by the number of neighbours, not the SD.": 0.6 / 4,
        "That is the variance.": 0.6**2 / 4,
    }
    boundary_mistakes = {
        "That is the most events with which the trial goes on.": _boundary(80) - 1,
        "That is under the ECASS 2 prior.": _boundary(80, (9, 93)),
    }
    looks = [40, 80, 120, 160, 200]
    error_rate_mistakes = {
        "That is for the last look alone.": _type_one_error([200]),
        "The looks share patients, so their probabilities do not add.": sum(_type_one_error([n]) for n in looks),
        "A posterior threshold of 0.95 does not fix the error rate.": 0.05,
    }
    return [
        Exercise(0.6 / 2, sd_mistakes),
        Exercise(_boundary(80), boundary_mistakes),
        Exercise(_type_one_error(looks), error_rate_mistakes),
    ]


NOTEBOOKS = (engines, generalised_linear, hierarchical, checking, survival_and_growth, maps_and_trials)
