"""Whether a fit can be trusted, in plain words, and what to do if it cannot."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array
from .summary import Row

LEAST_ESS = 400
LEAST_BFMI = 0.3


def r_hat_limit(elements: int) -> float:
    """1.01, and a little more beyond ten elements, because the largest of many R-hats grows by chance alone."""
    return 1.01 + 0.005 * math.log10(max(elements, 10) / 10)


@dataclass(frozen=True)
class Exploration:
    """What the chains' diagnostics cannot show: how the draws compare with the posterior's known modes and tails."""

    problems: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # Independent Metropolis-Hastings proposals replaced nearly every draw, so divergent transitions do not matter.
    renewed: bool = False


@dataclass(frozen=True)
class Verdict:
    problems: tuple[str, ...] = ()  # any one of these means that the fit has not converged
    warnings: tuple[str, ...] = ()
    r_hat: float | None = None  # the largest
    ess_bulk: float | None = None  # the least
    ess_tail: float | None = None
    divergences: int | None = None
    deepest_tree: int | None = None
    at_depth_limit: int | None = None
    e_bfmi: float | None = None  # the least among the chains

    @property
    def converged(self) -> bool:
        return not self.problems


def judge(
    summary: Mapping[str, Row],
    continuous: Collection[str],
    stats: Mapping[str, Array],
    max_depth: int,
    exploration: Exploration,
) -> Verdict:
    """`continuous` names the sampled elements, which unlike a derived constant must move."""

    def column(name: str) -> dict[str, float]:
        return {key: value for key, row in summary.items() if (value := row[name]) is not None}

    r_hat, bulk, tail = column("r_hat"), column("ess_bulk"), column("ess_tail")
    problems, warnings = list(exploration.problems), list(exploration.warnings)
    if stuck := [key for key in continuous if key not in r_hat]:
        problems.append(f"The chains of {stuck[0]} did not move, or are not finite. The posterior may be improper.")
    if r_hat and r_hat[worst := max(r_hat, key=r_hat.__getitem__)] > (limit := r_hat_limit(len(r_hat))):
        advice = (
            "Draw more."
            if r_hat[worst] < 1.1
            else "Look at the traces: the posterior may have several modes, or be improper."
        )
        digits = 3 if r_hat[worst] - limit > 0.001 else 4
        problems.append(
            f"The chains disagree: R-hat of {worst} is {r_hat[worst]:.{digits}f}, above {limit:.{digits}f}. {advice}"
        )
    sizes = {key: min(bulk[key], tail.get(key, math.inf)) for key in bulk}
    if sizes and sizes[worst := min(sizes, key=sizes.__getitem__)] < LEAST_ESS:
        problems.append(
            f"The effective sample size of {worst} is only {sizes[worst]:.0f}, below {LEAST_ESS}. Draw more."
        )
    divergences = int(stats["diverging"].sum()) if "diverging" in stats else None
    if divergences and exploration.renewed:
        warnings.append(
            f"{divergences} of {stats['diverging'].size} transitions diverged. That does not affect the results, "
            "because Metropolis-Hastings jumps then replaced nearly every draw."
        )
    elif divergences:
        problems.append(
            f"{divergences} of {stats['diverging'].size} transitions diverged, so the draws may miss part of the "
            "posterior. Try a less vague prior on any scale parameter, or another parameterisation."
        )
    depths = stats.get("tree_depth")
    deepest, deep = (None, None) if depths is None else (int(depths.max()), int((depths >= max_depth).sum()))
    if deep and deep > 0.01 * stats["tree_depth"].size and not exploration.renewed:
        warnings.append(
            f"{deep} transitions reached the tree depth limit, which is slow. Centre and scale the covariates."
        )
    bfmi = _least_bfmi(stats["energy"]) if "energy" in stats else None
    if bfmi is not None and bfmi < LEAST_BFMI:
        warnings.append(f"E-BFMI is {bfmi:.2f}, below {LEAST_BFMI}: the tails are explored slowly.")
    if undefined := [key for key, row in summary.items() if row["median"] is None and key not in continuous]:
        warnings.append(f"{undefined[0]} is undefined or infinite in some draws.")
    extremes = max(r_hat.values(), default=None), min(bulk.values(), default=None), min(tail.values(), default=None)
    return Verdict(tuple(problems), tuple(warnings), *extremes, divergences, deepest, deep, bfmi)


def _least_bfmi(energy: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.nan_to_num((np.diff(energy) ** 2).mean(axis=1) / energy.var(axis=1, ddof=1)).min())
