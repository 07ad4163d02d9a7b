import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.analysis.shape.density import SplineDensity
from bayesbio.cli import main
from bayesbio.inference.exact import Exact

X = np.array([20, 22, 23, 25, 26, 28, 31, 33.0])
Y = np.array([1.6, 1.9, 1.7, 1.8, 2.1, 1.9, 2.2, 2.0])
Z = np.array([0, 1, 1, 0, 1, 0, 0, 1.0])


def without_tables(fit):
    return bb.Fit(replace(fit.posterior, exact=Exact()))


def near(result, right):
    return abs(result.value - right) < 4.5 * result.mcse


@pytest.fixture(scope="module")
def coin():
    return bb.fit("stroke", prior="flat", values={"events": 21, "n": 30}, seed=1)


def regression(prior):
    model = bb.Model()
    variance = model.parameter("variance", dist.InverseGamma(shape=2, scale=0.1))
    a, b, c = (model.parameter(name, prior(variance)) for name in "abc")
    model.observe("y", dist.Normal(mean=a + b * model.data("x") + c * model.data("z"), variance=variance))
    return model


def test_a_contour_probability_uses_the_point_of_equal_density(coin):
    law = stats.beta(22, 10)
    right = law.cdf(0.5) + law.sf(optimize.brentq(lambda x: law.pdf(x) - law.pdf(0.5), 0.7, 1))
    assert coin.contour("theta = 0.5").value == pytest.approx(right, rel=1e-5)
    assert near(without_tables(coin).contour("0.5 == theta"), right)
    assert [coin.contour(f"theta = {x}").value for x in (0.7, 1.5)] == pytest.approx([1, 0], abs=1e-3)


def test_a_contour_probability_of_a_falling_density_is_one_tail():
    fit = bb.fit("stroke", prior="flat", values={"events": 0}, seed=1)
    assert fit.contour("theta = 0.05").value == pytest.approx(0.95**51, rel=1e-5)
    assert near(without_tables(fit).contour("theta = 0.05"), 0.95**51)
    assert fit.contour("theta = 0").value == pytest.approx(1, abs=1e-6)


def test_a_value_between_two_modes_is_outside_the_region():
    model, parts = bb.Model(), [dist.Normal(mean=mean, sd=1) for mean in (-3, 3)]
    model.observe(
        "y", dist.Normal(mean=model.parameter("m", dist.Mixture(weights=[1, 1], components=parts)), sd=1e4), dims=()
    )
    fit = bb.fit(model, values={"y": 0}, seed=1)
    grid = np.linspace(-10, 10, 400_001)
    density = (stats.norm.pdf(grid, -3) + stats.norm.pdf(grid, 3)) / 2
    right = density[density <= np.interp(1, grid, density)].sum() / density.sum()
    assert fit.contour("m = 1").value == pytest.approx(right, rel=1e-3)
    assert near(without_tables(fit).contour("m = 1"), right)


def test_under_the_reference_prior_contours_are_the_t_and_f_tests():
    model = regression(lambda _: dist.Flat()).with_priors(variance=dist.PowerLaw(exponent=-1))
    fit = bb.fit(model, data={"x": X, "y": Y, "z": Z}, seed=1, draws=5000)
    design = np.c_[np.ones(8), X, Z]
    best, (squares,) = np.linalg.lstsq(design, Y)[:2]
    covariance = squares / 5 * np.linalg.inv(design.T @ design)
    assert fit.contour("c = 0").value == pytest.approx(
        2 * stats.t.sf(abs(best[2]) / covariance[2, 2] ** 0.5, 5), rel=1e-5
    )
    assert near(fit.contour("b = 0 and c = 0"), stats.f.sf((8 * Y.var() - squares) / 2 / (squares / 5), 2, 5))
    contrast = np.array([0, 1, -1])
    assert near(
        fit.contour("b = c"), 2 * stats.t.sf(abs(contrast @ best) / (contrast @ covariance @ contrast) ** 0.5, 5)
    )


@pytest.mark.parametrize("law", [stats.norm(1e6, 1e-3), stats.gamma(3), stats.t(2), stats.lognorm(0.7), stats.expon()])
def test_the_errors_of_a_smoothed_density_are_honest(law):
    grid = law.ppf(np.linspace(0, 1, 200_001)[1:-1])
    mode, point = grid[law.pdf(grid).argmax()], law.ppf(0.9)
    share, errors = (law.pdf(grid) <= law.pdf(point)).mean(), []
    for seed in range(8):
        smoothed = SplineDensity(law.rvs(4000, random_state=seed), 4000)
        pairs = ((smoothed.mode(), mode), (smoothed.share_below(point), share))
        errors += [(result.value - right) / result.mcse for result, right in pairs]
        assert abs(smoothed.mode().value - mode) < 0.15 * (law.ppf(0.75) - law.ppf(0.25))
    assert np.sqrt(np.mean(np.square(errors))) < 1.6


def test_bayes_factors_for_points_and_intervals(coin):
    point, below = stats.binom.pmf(21, 30, 0.5) * 31, stats.beta.cdf(0.5, 22, 10)
    rights = {
        ("theta = 0.5", None): point,
        ("theta = 0.5", "theta = 0.8"): point / 31 / stats.binom.pmf(21, 30, 0.8),
        ("theta < 0.5", None): below / (1 - below),
        ("theta = 0.5 vs theta > 0.5", None): point / (2 - 2 * below),
        ("logit(theta) > 1", None): (
            lambda cut: stats.beta.sf(cut, 22, 10) / stats.beta.cdf(cut, 22, 10) * cut / (1 - cut)
        )(1 / (1 + math.exp(-1))),
    }
    for texts, right in rights.items():
        assert coin.bayes_factor(*texts).value == pytest.approx(right, rel=1e-5)
        assert near(without_tables(coin).bayes_factor(*texts), right)
    assert coin.bayes_factor("theta = 0.5").probability(0.1) == pytest.approx(point / (point + 9), rel=1e-5)
    assert coin.bayes_factor("theta < 0.5").evidence == "very strong, against it"


def test_a_point_far_beyond_the_draws_is_measured_and_a_region_there_is_bounded(coin):
    assert near(coin.bayes_factor("theta = 0.01"), stats.binom.pmf(21, 30, 0.01) * 31)
    bounded = without_tables(coin).bayes_factor("theta < 0.2")
    assert (bounded.limit, bounded.value > 4 * stats.beta.cdf(0.2, 22, 10)) == ("<", True)


def evidence(columns, variance_of_coefficients):
    """The marginal likelihood of `regression`, by integrating over the variance."""
    design = np.column_stack(columns)

    def density(v):
        covariance = v * np.eye(8) + variance_of_coefficients(v) * design @ design.T
        return stats.multivariate_normal.pdf(Y, cov=covariance) * stats.invgamma.pdf(v, 2, scale=0.1)

    return integrate.quad(lambda u: density(math.exp(u)) * math.exp(u), -7, 4, epsabs=0)[0]


@pytest.mark.parametrize("backend", ["native"])
def test_savage_dickey_from_chains_is_the_ratio_of_marginal_likelihoods(backend):
    fit = bb.fit(
        regression(lambda _: dist.Normal(mean=0, sd=1)), data={"x": X, "y": Y, "z": Z}, backend=backend, seed=1
    )
    whole, one = evidence([np.ones(8), X, Z], lambda _: 1), np.ones(8)
    for text, kept in (("b = 0", [one, Z]), ("b = 0 and c = 0", [one])):
        result = fit.bayes_factor(text)
        assert near(result, evidence(kept, lambda _: 1) / whole)
        assert result.log_mcse < 0.1


def test_a_prior_that_depends_on_another_parameter_is_averaged_over_it():
    fit = bb.fit(regression(lambda v: dist.Normal(mean=0, variance=v)), data={"x": X, "y": Y, "z": Z}, seed=1)
    prior, posterior = stats.t(4, scale=0.05**0.5), fit.exact.marginals["c"]
    assert near(fit.bayes_factor("c = 0"), np.diff(posterior.below(np.array([-1e-4, 1e-4])))[0] / 2e-4 / prior.pdf(0))
    odds = (1 / fit.prob("c < 0.2") - 1) / (prior.sf(0.2) / prior.cdf(0.2))
    assert near(fit.bayes_factor("c > 0.2"), odds)


def test_a_value_of_a_discrete_parameter_is_a_region():
    model = bb.Model()
    ill = model.parameter("ill", dist.Bernoulli(p=0.03))
    model.observe("positive", dist.Bernoulli(p=fn.where(ill == 1, 0.8, 0.1)), dims=())
    fit = bb.fit(model, values={"positive": 1})
    assert fit.bayes_factor("ill = 1").value == pytest.approx(8)
    assert fit.contour("ill = 1").value == pytest.approx(0.024 / 0.121)


@pytest.mark.parametrize(
    ("prior", "text", "why"),
    [
        ("theta ~ Flat(lower=0, upper=1)", "theta = 0.5", "proper prior for theta"),
        ("flat", "theta = 2", "inside the range"),
        ("flat", "theta = 0", "inside the range"),
        ("flat", "theta > 2", "no probability"),
        ("flat", "2 * theta = 1", "must give values to parameters"),
        ("flat", "thet = 0.5", "theta"),
        ("flat", "theta", "not a condition"),
        ("flat", "theta = 0.5 and theta = 0.6", "twice"),
        ("flat", "theta = 0.5 vs theta = 0.6 vs theta = 0.7", "two hypotheses"),
    ],
)
def test_what_has_no_bayes_factor_is_refused(prior, text, why):
    with pytest.raises(bb.InputError, match=why):
        bb.fit("stroke", prior=prior).bayes_factor(text)


def test_the_command_line(capsys):
    words = ["stroke", "--mode", "--contour", "theta=0.2", "--bayes-factor", "theta=0.1", "--bayes-factor", "theta>2"]
    main(["run", *words, "--json"])
    fit = json.loads(capsys.readouterr().out)["fits"][0]
    assert fit["mode"]["marginal"]["theta"]["value"] == pytest.approx(0.12)
    assert fit["mode"]["maximum_likelihood"]["summary"]["theta"]["estimate"] == pytest.approx(0.2)
    right = stats.beta.pdf(0.1, 19, 133) / stats.beta.pdf(0.1, 9, 93)
    assert fit["bayes_factor"]["theta=0.1"]["value"] == pytest.approx(right, rel=1e-5)
    assert "no probability" in fit["bayes_factor"]["theta>2"]["refused"]
    main(["compare", *words, "--backend", "exact", "--prior", "ecass2", "--prior", "flat"])
    text = capsys.readouterr().out
    assert all(part in text for part in ("Modes: flat", f"{right:.3g}", "Contour probabilities", "no probability"))
