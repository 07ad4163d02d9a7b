"""The classical diagnostics, against the answers of R's coda that coda/make.R stored."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesbio as bb
from bayesbio.analysis.convergence import classical

FOLDER = Path(__file__).parent / "coda"
BY_CHAIN = pd.read_csv(FOLDER / "by-chain.csv", index_col=["quantity", "chain"])
POOLED = pd.read_csv(FOLDER / "pooled.csv", index_col="quantity")


@pytest.fixture(scope="module")
def fit():
    return bb.read_chains(FOLDER / "CODAindex.txt")


def same(ours, codas, **tolerance):
    assert len(ours) == len(codas)
    assert_allclose(ours[codas.index].astype(float), codas, **({"rtol": 1e-8} | tolerance))


def test_geweke(fit):
    same(fit.geweke()["z"], BY_CHAIN["z"])
    same(fit.geweke(first=0.2, last=0.4)["z"], BY_CHAIN["z_wide"])


def test_heidelberger_welch(fit):
    ours = fit.heidelberger_welch()
    same(ours["discard"] + 1, BY_CHAIN["start"])
    same(ours["p"], BY_CHAIN["pvalue"], atol=1e-5)  # coda drops the terms below that
    for each, codas in {"stationary": "stest", "accurate": "htest", "mean": "mean", "half_width": "halfwidth"}.items():
        same(ours[each], BY_CHAIN[codas])


def test_a_gross_transient_is_discarded():
    draws = np.random.default_rng(0).normal(size=(1, 1000))
    draws[:, :150] += 30
    assert classical.heidelberger_welch(draws)["discard"] >= 200
    draws[:, :480] += 30
    assert not classical.heidelberger_welch(draws)["stationary"]


@pytest.mark.parametrize("power", [1, 1.03, 1.08])
def test_cramer_von_mises_tail(power):
    test = stats.cramervonmises(np.random.default_rng(0).random(5000) ** power, "uniform")
    assert classical.cramer_von_mises_tail(np.array(test.statistic)) == pytest.approx(test.pvalue, rel=0.01)


def test_raftery_lewis(fit):
    ours = fit.raftery_lewis(accuracy=0.0125)
    for each, codas in {"burn_in": "M", "total": "N", "least": "Nmin"}.items():
        same(ours[each], BY_CHAIN[codas])
    same(ours["dependence"], BY_CHAIN["I"], rtol=0.005)  # coda keeps three digits
    same(fit.raftery_lewis(quantile=0.5, accuracy=0.03, probability=0.9)["total"], BY_CHAIN["median"])
    with pytest.raises(bb.InputError, match="3,746"):
        fit.raftery_lewis()


def test_gelman_rubin_and_monte_carlo_errors(fit):
    ours = fit.gelman_rubin().join(fit.monte_carlo_errors())
    for name in ("psrf", "upper", "interval_ratio", "naive", "batch_means", "spectral", "ess"):
        same(ours[name], POOLED[name])
    same(fit.monte_carlo_errors(batch=100)["batch_means"], POOLED["batch_100"])
    assert list(fit.gelman_rubin("ar[2]", "count").index) == ["ar[2]", "count"]


def test_units_do_not_matter(fit):
    tiny = bb.read_chains({"ar": fit["ar"] * 1e-12 + 1e-8})
    assert_allclose(tiny.geweke()["z"], fit.geweke("ar")["z"], atol=1e-6)
    assert_allclose(tiny.gelman_rubin(), fit.gelman_rubin("ar"), rtol=1e-6)


def test_figures_show_the_right_numbers(fit):
    draws = fit["transient"][0]
    mean, cusum = (fit.plot(kind, quantities=["transient"]).axes[0] for kind in ("running-mean", "cusum"))
    assert mean.lines[1].get_ydata()[99] == pytest.approx(draws[:100].mean())
    assert cusum.lines[2].get_ydata()[99] == pytest.approx(draws[:100].sum() - 100 * draws.mean())
    matrix = fit.plot("cross-correlation", quantities=list(POOLED.index)).axes[0].images[0].get_array()
    assert_allclose(matrix[3], POOLED["correlation"])
    z = fit.plot("geweke", quantities=["transient"]).axes[0].lines[0].get_ydata()[0]
    assert z == pytest.approx(BY_CHAIN["z"]["transient", 1])
    ratio = fit.plot("gelman-rubin", quantities=["apart"]).axes[0].lines[0].get_ydata()[-1]
    assert ratio == pytest.approx(bb.read_chains({"x": fit["apart"]}, burn_in=603).gelman_rubin()["psrf"]["x"])


def test_what_cannot_be_diagnosed_is_refused(fit):
    exact = bb.fit("stroke", backend="exact", progress=False)
    for call, message in (
        (exact.geweke, "independent"),
        (bb.read_chains({"x": fit["apart"][0]}).gelman_rubin, "only one"),
        (lambda: fit.geweke(first=0.6), "overlap"),
        (lambda: fit.monte_carlo_errors(batch=5000), "two batches"),
        (lambda: fit.geweke("aparte"), "Did you mean 'apart'"),
    ):
        with pytest.raises(bb.InputError, match=message):
            call()


def test_a_chain_that_is_stuck_or_short_passes_nothing():
    draws = np.random.default_rng(0).normal(size=(2, 800))
    draws[0] = 1.5
    stuck = bb.read_chains({"x": draws})
    assert not stuck.heidelberger_welch()["stationary"].iloc[0]
    assert np.isnan(stuck.geweke()["z"].iloc[0])
    assert np.isnan(stuck.raftery_lewis(accuracy=0.02)["total"].iloc[0])
    short = bb.read_chains({"x": draws[1, :8]})
    assert short.geweke()["z"].isna().all()
    assert not short.heidelberger_welch()["stationary"].any()
