import numpy as np
import pytest
from known_fits import chains_of, fit_of, grouped_fits, problem_of, stroke_fit
from scipy import stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.analysis.convergence import chains
from bayesbio.analysis.monte_carlo import probability_of
from bayesbio.analysis.shape.curves import curve_of_draws, posterior_curve
from bayesbio.analysis.updating.priors import doubtful_priors
from bayesbio.frontends.queries import parse_event


def updating(fit, key):
    (result,) = fit.findings.updating(fit.problem.name, key).values()
    return result


@pytest.mark.parametrize(
    ("prior", "improper"),
    [
        (dist.Normal(mean=0, sd=1e6), False),
        (dist.Flat(), True),
        (dist.Flat().truncated(lower=0), True),
        (dist.Flat().truncated(lower=0, upper=5), False),
        (dist.PowerLaw(exponent=-1), True),
        (dist.PowerLaw(exponent=-2), True),
        (dist.PowerLaw(exponent=-2).truncated(lower=1), False),
        (dist.Kernel(lambda x: -0.5 * (fn.log(x) + fn.log1p(x)), lower=0), True),
        (dist.Kernel(lambda x: -fn.log(x) - fn.log1p(-x), lower=0, upper=1), True),
        (dist.Kernel(lambda x: -0.5 * fn.log(x * (1 - x)), lower=0, upper=1), False),
        (dist.Kernel(lambda x: -0.999 * fn.log(x) - 0.001 * x, lower=0), False),
        (dist.Kernel(lambda x: -fn.log1p(x * x)), False),
    ],
)
def test_improper_priors_are_told_from_proper_ones(prior, improper):
    model = bb.Model()
    model.parameter("x", prior)
    assert doubtful_priors(model.declaration) == ({"x": "improper"} if improper else {})


def test_prior_likelihood_and_posterior_are_the_three_beta_densities():
    result = updating(bb.fit("stroke", backend="exact"), "theta")
    assert result.prior.y == pytest.approx(stats.beta(9, 93).pdf(result.prior.x))
    assert result.likelihood.y == pytest.approx(stats.beta(11, 41).pdf(result.likelihood.x), rel=0.01)
    assert result.posterior.y == pytest.approx(stats.beta(19, 133).pdf(result.posterior.x), rel=0.01)


def test_a_likelihood_far_from_the_prior_is_in_view():
    fit = bb.fit("ibbens", backend="exact", prior="mu ~ Normal(mean=100, sd=3)")
    likelihood = updating(fit, "mu").likelihood
    assert likelihood.x[likelihood.y.argmax()] == pytest.approx(318, abs=3)


def test_with_several_parameters_the_likelihood_is_averaged_over_the_others():
    model = bb.Model()
    a, b = model.parameter("a", dist.Normal(mean=0, sd=3)), model.parameter("b", dist.Normal(mean=0, sd=1))
    model.observe("y", dist.Normal(mean=a + b, sd=1), dims=())
    covariance = np.linalg.inv([[1 + 1 / 9, 1], [1, 2]])
    draws = np.random.default_rng(0).multivariate_normal(covariance @ [2, 2], covariance, (4, 25_000))
    result = updating(fit_of(problem_of(model, values={"y": 2}), {"a": draws[..., :1], "b": draws[..., 1:]}), "a")
    assert result.likelihood.y == pytest.approx(stats.norm(2, np.sqrt(2)).pdf(result.likelihood.x), abs=0.02)


def test_each_element_has_its_own_prior():
    model = bb.parse_bugs("model { for (i in 1:2) { b[i] ~ dnorm(m[i], 4) } }")
    fit = fit_of(
        problem_of(model, data={"m": [0, 5]}), {"b": np.random.default_rng(0).normal([0, 5], 0.5, (4, 500, 2))}
    )
    prior = updating(fit, "b[2]").prior
    assert prior.y == pytest.approx(stats.norm(5, 0.5).pdf(prior.x))


def test_power_scaling_matches_arviz_on_densities_from_scipy():
    import arviz as az

    fit = stroke_fit()
    theta = fit["theta"]
    groups = {"log_prior": {"theta": stats.beta(9, 93).logpdf(theta)}, "posterior": {"theta": theta}}
    tree = az.from_dict(groups | {"log_likelihood": {"events": stats.binom(50, theta).logpmf(10)}})
    (ours,) = fit.sensitivity().itertuples()
    assert ours.prior_sensitivity == pytest.approx(float(az.psense(tree, group="prior")["theta"]), rel=0.01)
    assert ours.likelihood_sensitivity == pytest.approx(float(az.psense(tree, group="likelihood")["theta"]), rel=0.01)


@pytest.mark.parametrize(
    ("prior", "diagnosis"),
    [
        ("vague", "the prior matters little"),
        ("mu ~ Flat()", "the prior matters little"),
        ("mu ~ Normal(mean=318, sd=2)", "the prior dominates"),
        ("mu ~ Normal(mean=200, sd=15)", "both matter: possible conflict"),
    ],
)
def test_power_scaling_reads_the_textbook_situations(prior, diagnosis):
    assert list(bb.fit("ibbens", backend="exact", prior=prior, seed=1).sensitivity()["diagnosis"]) == [diagnosis]


def test_the_distribution_of_group_effects_is_not_scaled_as_a_prior():
    (fit,) = grouped_fits(groups=50, backends=["stan"])
    assert fit.sensitivity()["prior_sensitivity"].max() < 0.01


def test_the_prior_predictive_tail_is_the_beta_binomial_one():
    (check,) = stroke_fit().findings.groups[0].prior_checks
    assert check.tail.value == pytest.approx(2 * stats.betabinom(50, 9, 93).sf(9), abs=4 * check.tail.mcse)


def test_the_error_of_a_probability_allows_for_autocorrelation():
    rng, problem, event = np.random.default_rng(0), problem_of("stroke"), parse_event("theta > 0.13")
    fits = (fit_of(problem, {"theta": chains_of(stats.beta(19, 133), rng, correlation=0.8)}) for _ in range(100))
    result = [probability_of(fit.posterior, event) for fit in fits]
    assert np.mean([p.mcse for p in result]) == pytest.approx(np.std([p.value for p in result]), rel=0.25)


def test_integers_get_bars_and_never_a_curve():
    curve = posterior_curve(bb.fit("coal-mining", backend="exact").posterior, "change_year")
    assert (curve.bar_width, curve.x[curve.y.argmax()]) == (1, 1891)
    wide = curve_of_draws(np.arange(12_000.0), integer=True)
    assert len(wide.x) <= 120
    assert wide.y[:-1] == pytest.approx(1 / 12_000)


@pytest.mark.parametrize("shape", [stats.cauchy(), stats.norm(1e6, 1e-3), stats.norm(0, 1e-20)])
def test_a_density_is_right_at_any_scale_and_under_any_tail(shape):
    curve = curve_of_draws(shape.rvs(40_000, random_state=0), integer=False)
    assert curve.y == pytest.approx(shape.pdf(curve.x), abs=0.15 * shape.pdf(shape.median()))


def test_ranks_show_a_stray_chain_and_autocorrelations_are_those_of_the_process():
    draws = chains_of(stats.norm(), np.random.default_rng(0), 20_000, 0.7)[..., 0]
    assert chains.autocorrelations(draws).mean(axis=0)[:4] == pytest.approx(0.7 ** np.arange(4), abs=0.02)
    draws[0] += 100
    assert list(chains.rank_histograms(draws)[0]) == [0] * 15 + [4] * 5


def test_the_legend_names_only_the_curves_that_are_drawn():
    def legend(fit, *quantities):
        return [text.get_text() for text in fit.plot("updating", quantities=quantities).legends[0].get_texts()]

    fit = bb.fit("kaldor", backend="exact", prior="uniform", seed=0)
    assert legend(fit, "theta1") == ["prior", "scaled likelihood", "posterior (exact)"]
    assert legend(fit, "difference") == ["prior", "posterior (exact)"]
    assert legend(bb.fit("kaldor", backend="exact", prior="haldane", seed=0), "difference") == ["posterior (exact)"]
