import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bayesbio.numerics.convergence import diagnose


@pytest.mark.parametrize("shape", [(4, 1000), (3, 251), (2, 8), (4, 5), (1, 600)])
def test_the_figures_are_those_of_arviz(shape):
    rng = np.random.default_rng(0)
    chains = np.array([lfilter([1], [1, -rho], rng.normal(size=shape)) for rho in (-0.9, -0.3, 0, 0.5, 0.9, 0.999)])
    apart = chains + np.arange(shape[0])[:, None]
    draws = np.concatenate([chains, np.exp(chains / 2), np.round(3 * chains), apart])
    ours = diagnose(draws)
    assert ours["ess_bulk"] == pytest.approx(array_stats.ess(draws, method="bulk"), rel=1e-8)
    assert ours["ess_tail"] == pytest.approx(array_stats.ess(draws, method="tail", prob=(0.05, 0.95)), rel=1e-8)
    assert ours["mcse_mean"] == pytest.approx(array_stats.mcse(draws), rel=1e-8)
    assert ours["r_hat"] == pytest.approx(array_stats.rhat(draws.reshape(len(draws), max(shape[0], 2), -1)), rel=1e-8)


def test_the_units_do_not_matter():
    draws = np.random.default_rng(0).normal(size=(1, 4, 200))
    plain, tiny = diagnose(draws), diagnose(draws * 2.0**-100)
    assert tiny | {"mcse_mean": tiny["mcse_mean"] * 2.0**100} == plain
