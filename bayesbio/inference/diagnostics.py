"""R-hat, effective sample sizes and Monte Carlo errors, from ArviZ."""

from typing import Any

import numpy as np

from ..model.inputs import Array


def array_stats() -> Any:
    """ArviZ takes a second to load, which a fit spends while its engine samples."""
    from arviz_stats.base.array import array_stats

    return array_stats


def diagnose(draws: Array) -> dict[str, Array]:
    """`draws` has the axes element, chain and draw. Nothing in it is constant."""
    stats = array_stats()
    # One chain is judged by its halves.
    chains = draws if draws.shape[1] > 1 else draws[..., draws.shape[2] % 2 :].reshape(len(draws), 2, -1)
    with np.errstate(all="ignore"):
        r_hat = stats.rhat(chains)
        if (undefined := np.isnan(r_hat)).any():  # folding a quantity with two values can leave a constant
            r_hat[undefined] = stats.rhat(chains[undefined], method="z_scale")
        # ArviZ takes a spread below 1e-15 for a constant, so it sees each element in units of its own SD.
        sd = draws.std(axis=(1, 2))
        return {
            "mcse_mean": sd * stats.mcse(draws / sd[:, None, None]),
            "ess_bulk": stats.ess(draws, method="bulk"),
            "ess_tail": stats.ess(draws, method="tail", prob=(0.05, 0.95)),
            "r_hat": r_hat,
        }
