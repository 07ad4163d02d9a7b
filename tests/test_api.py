import pytest
from known_fits import stroke_fit
from scipy import stats

import bayesbio as bb


def test_every_public_name_loads():
    assert {"fit", "compare", "load", "verify", "Figure", "Fit", "Comparison"} <= set(bb.__all__)
    assert all(getattr(bb, name) is not None for name in bb.__all__)


def test_a_comparison_has_a_row_for_each_prior_and_backend():
    comparison = bb.compare("stroke", backends=["exact"], priors=["ecass2", "flat", "jeffreys"])
    means = comparison.summary()["mean"].xs(("stroke", "exact", "theta"), level=["model", "backend", "quantity"])
    assert means.to_dict() == pytest.approx({"ecass2": 19 / 152, "flat": 11 / 52, "jeffreys": 10.5 / 51})
    assert comparison.agree is None


def test_a_loaded_fit_summarises_predicts_and_reports(tmp_path):
    fit = stroke_fit()
    loaded = bb.load(fit.save(tmp_path / "stroke.nc"))
    assert loaded.summary().equals(fit.summary())
    row = loaded.predict({"n": 50}, seed=1).table["events"]
    assert row["mean"] == pytest.approx(6.25, abs=5 * row["mcse_mean"])
    assert "stroke, under the prior ecass2" in loaded.report(tmp_path / "stroke.html").read_text("utf-8")
    assert float(loaded.idata["posterior"]["theta"].mean()) == pytest.approx(fit["theta"].mean())


def test_prior_predictive_draws_follow_the_beta_binomial():
    draws = bb.prior_predictive("stroke", draws=4000, seed=1)
    assert stats.kstest(draws["theta"], stats.beta(9, 93).cdf).pvalue > 1e-4
    truth = stats.betabinom(50, 9, 93)
    assert draws["events"].mean() == pytest.approx(truth.mean(), abs=5 * truth.std() / 4000**0.5)
    with pytest.raises(bb.InputError, match="improper"):
        bb.prior_predictive("osteoporosis")


def test_a_figure_shows_itself_in_a_notebook_and_takes_named_quantities():
    fit = bb.fit("osteoporosis", backend="exact")
    figure = fit.plot(quantities="beta1")
    assert [axes.get_xlabel()[:12] for axes in figure.axes] == ["beta1: slope"]
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(bb.InputError, match="Did you mean 'beta1'"):
        fit.plot(quantities=["beta11"])


def test_a_comparison_refuses_what_it_cannot_show():
    with pytest.raises(bb.InputError, match="one or more fits"):
        bb.Comparison([])
    with pytest.raises(bb.InputError, match="different levels"):
        bb.Comparison([stroke_fit(), stroke_fit(level=0.9)])


@pytest.mark.parametrize("backend", ["exact", "native"])
def test_two_arms_fitted_apart_with_one_seed_can_be_compared(backend):
    first, second = (bb.fit("stroke", prior="flat", values={"events": k}, backend=backend, seed=1) for k in (10, 8))
    expected = stats.beta(11, 41).expect(stats.beta(9, 43).cdf)
    assert (first["theta"] > second["theta"]).mean() == pytest.approx(expected, abs=0.05)
