"""The answers for notebooks 1 to 6. They use SciPy alone, so that the solutions, which use bayesbio, test them."""

import numpy as np
from scipy import special, stats

from ..numerics.arrays import Array
from .exercise import Exercise, Grid, proportion_error
from .tables import table


def bayes_theorem() -> list[Exercise]:
    def ill(prevalence: float, if_ill: float = 0.8, if_well: float = 0.1) -> float:
        return prevalence * if_ill / (prevalence * if_ill + (1 - prevalence) * if_well)

    clinic_mistakes = {
        "That is the sensitivity, P(positive | diabetes). Use Bayes' theorem to reverse it.": 0.8,
        "That is the probability of being ill and positive. Divide by that of being positive.": 0.1 * 0.8,
        "That is for a prevalence of 3%.": ill(0.03),
        "The healthy test positive with the probability 1 - specificity.": ill(0.1, if_well=0.9),
    }
    two_test_mistakes = {
        "That counts one test. Its posterior is the prior for the second.": ill(0.03),
        "Multiply the likelihoods, not the posteriors.": ill(0.03) ** 2,
        "The likelihood of the healthy changes too.": ill(0.03, if_ill=0.8**2),
    }
    pilot_mistakes = {
        "That is the new data alone.": 9 / 15,
        "That is the prior mean.": 57 / 72,
        "The second argument gains the failures, not all the trials.": 66 / (72 + 9 + 15),
        "That starts from a flat prior, and forgets the first 70 patients.": 10 / 17,
    }
    return [
        Exercise(ill(0.1), clinic_mistakes),
        Exercise(ill(0.03, 0.8**2, 0.1**2), two_test_mistakes),
        Exercise(66 / 87, pilot_mistakes),
    ]


def summaries() -> list[Exercise]:
    counts = table("ames")["count"].to_numpy()
    posterior = stats.gamma(0.5 + counts.sum(), scale=1 / 9.025)
    limit_mistakes = {
        "That is the limit of the 95% credible interval.": posterior.ppf(0.975),
        "A 90% credible interval leaves 5% in each tail.": posterior.ppf(0.9),
        "That is the lower limit.": posterior.ppf(0.05),
    }
    shape = 0.5 + counts[:3].sum()
    rate = 3.025
    predictive = stats.nbinom(shape, rate / (rate + 1))
    tail_mistakes = {
        "That treats the mean as known. Average over its posterior.": stats.poisson(shape / rate).sf(29),
        "30 itself counts.": predictive.sf(30),
        "That is about the mean, not about a new plate.": stats.gamma(shape, scale=1 / rate).sf(30),
    }
    odds_ratio_mistakes = {  # the mean of the odds under Beta(a, b) is a / (b - 1)
        "That is the odds ratio of the two means. Transform first, and average last.": 139 / 12 * 161 / 252,
        "That is the median, or the exponential of the mean log.": np.exp(
            special.digamma([139, 161]).sum() - special.digamma([12, 252]).sum()
        ),
    }
    return [
        Exercise(posterior.ppf(0.95), limit_mistakes),
        Exercise(predictive.sf(29), tail_mistakes, proportion_error(predictive.sf(29), 100_000)),
        Exercise(139 / 11 * 161 / 251, odds_ratio_mistakes, error=3 / np.sqrt(4000)),
    ]


def several_parameters() -> list[Exercise]:
    y = np.array([6.1, 8.4, 7.2, 5.3, 9.0, 6.6])
    mean = y.mean()
    sd = y.std(ddof=1)
    t = stats.t(5).ppf(0.975)
    limit_mistakes = {
        "That takes the variance as known. With six values the t distribution matters.": mean + 1.96 * sd / 6**0.5,
        "That is the limit for a new patient, not for the mean.": mean + t * sd * (7 / 6) ** 0.5,
        "The sample variance divides by n - 1.": mean + t * y.std() / 6**0.5,
    }
    variance = stats.invgamma(2.5, scale=2.5 * sd**2)
    median_mistakes = {
        "That is the sample variance. The posterior is skewed about it.": sd**2,
        "That is the mean, which the long tail pulls up.": variance.mean(),
        "That is the SD, not the variance.": variance.median() ** 0.5,
    }
    bones = table("osteoporosis")
    regression = stats.linregress(bones["bmi"], bones["tbbmc"])
    bmi_variance = bones["bmi"].var(ddof=0)
    n = len(bones)
    residual_sd = regression.stderr * (n * bmi_variance) ** 0.5
    fitted = regression.intercept + 30 * regression.slope
    leverage = (1 + (30 - bones["bmi"].mean()) ** 2 / bmi_variance) / n
    margin = stats.t(n - 2).ppf(0.975) * residual_sd
    prediction_mistakes = {
        "That is the limit for the mean of all such women. One woman varies about it.": fitted - margin * leverage**0.5,
        "That is the centre of the prediction.": fitted,
        "That is the upper limit.": fitted + margin * (1 + leverage) ** 0.5,
    }
    return [
        Exercise(mean + t * sd / 6**0.5, limit_mistakes),
        Exercise(variance.median(), median_mistakes),
        Exercise(fitted - margin * (1 + leverage) ** 0.5, prediction_mistakes, error=2.7 * residual_sd / np.sqrt(4000)),
    ]


def choosing_priors() -> list[Exercise]:
    z = stats.norm.ppf(0.95)
    estimate = np.log(1.96)
    se = np.log(3.23 / 1.19) / (2 * 1.96)
    sd = np.log(1.25) / z
    sd_mistakes = {
        "The 5% lies in one tail, so the multiplier is not 1.96.": np.log(1.25) / 1.96,
        "Work with the logarithm of the odds ratio.": 1.25 / z,
        "That is the variance.": sd**2,
    }

    def median(prior_sd: float) -> float:
        return float(np.exp(estimate * prior_sd**2 / (prior_sd**2 + se**2)))

    median_mistakes = {
        "That is the log odds ratio.": np.log(median(sd)),
        "That is the milder sceptic of the notebook.": median(estimate / z),
        "That is the study alone.": np.exp(estimate),
        "Weight by precisions, not by SDs.": np.exp(estimate * sd / (sd + se)),
    }
    power_prior_mistakes = {
        "That counts the earlier trial in full.": 19 / 152,
        "That leaves the earlier trial out.": 11 / 52,
        "Discount the earlier data only, and not the flat prior under them.": (9 / 4 + 10) / (102 / 4 + 50),
        "That is the prior mean.": 3 / 27,
    }
    return [Exercise(sd, sd_mistakes), Exercise(median(sd), median_mistakes), Exercise(13 / 77, power_prior_mistakes)]


def _linkage(theta: Array, counts: tuple[int, ...] = (125, 18, 20, 34)) -> Array:
    return np.asarray(np.log([2 + theta, 1 - theta, 1 - theta, theta]).T @ counts)


def mcmc() -> list[Exercise]:
    log_current, log_proposed = _linkage(np.array([0.6, 0.7]))
    acceptance_mistakes = {
        "The proposal's density goes on top.": 1,
        "That is the logarithm of the ratio.": log_proposed - log_current,
        "Subtract log densities; do not divide them.": log_proposed / log_current,
    }
    theta = np.linspace(0, 1, 2001)[1:-1]
    posterior = Grid(_linkage(theta, (14, 0, 1, 5)))
    mean_mistakes = {
        "That is the mode.": theta[posterior.weights.argmax()],
        "That is for the 197 offspring. Change the counts in the log posterior.": Grid(_linkage(theta)).mean(theta),
    }
    coal = table("coal-mining")
    years = coal["year"].to_numpy()[:-1]
    early = coal["disasters"].cumsum().to_numpy()[:-1]
    shapes = 0.5 + np.array([early, coal["disasters"].sum() - early])
    change_point = Grid((special.gammaln(shapes) - shapes * np.log([years - 1850, 1962 - years])).sum(axis=0))
    change_point_mistakes = {
        "1890 itself counts.": change_point.mean(years < 1890),
        "That includes 1891.": change_point.mean(years <= 1891),
        "That is the probability of 1890 alone.": change_point.mean(years == 1890),
    }
    return [
        Exercise(np.exp(log_proposed - log_current), acceptance_mistakes),
        Exercise(posterior.mean(theta), mean_mistakes, error=0.11 / np.sqrt(1000)),
        Exercise(change_point.mean(years <= 1890), change_point_mistakes, proportion_error(0.5, 2500)),
    ]


def convergence() -> list[Exercise]:
    mcse_mistakes = {
        "That would hold for independent draws. Use the effective sample size.": 0.12 / 8000**0.5,
        "Divide by the square root of the effective sample size.": 0.12 / 150,
    }
    ess_mistakes = {
        "The correlations at all lags count, not just the first.": 20_000 / (1 + 2 * 0.95),
        "The correlations count twice: 1 + 2 (rho + rho^2 + ...).": 20_000 * (1 - 0.95),
        "That is the integrated autocorrelation time. Divide the number of draws by it.": 1.95 / 0.05,
    }
    means = np.array([1.0, 1.2, 0.9, 1.7])
    within = 0.25
    r_hat_mistakes = {
        "Take the square root.": 0.99 + means.var(ddof=1) / within,
        "The variance of four means divides by 3.": (0.99 + means.var() / within) ** 0.5,
        "0.5 is an SD, and W is a variance.": (0.99 + means.var(ddof=1) / 0.5) ** 0.5,
    }
    return [
        Exercise(0.12 / 150**0.5, mcse_mistakes),
        Exercise(20_000 * 0.05 / 1.95, ess_mistakes),
        Exercise((0.99 + means.var(ddof=1) / within) ** 0.5, r_hat_mistakes),
    ]


NOTEBOOKS = (bayes_theorem, summaries, several_parameters, choosing_priors, mcmc, convergence)
