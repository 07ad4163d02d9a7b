"""The default priors' scales, which follow the units of the data.

Under the identity link they are vague. Under any other link a vague prior puts nearly all its weight on impossible
risks and rates, so they are weakly informative, on centred and scaled columns as in rstanarm.
"""

import math
from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array

COEFFICIENT_WIDTH = 10
WEAK_WIDTH = 2.5
SD_WIDTH = 5
MAX_SCALE_MULTIPLE = SD_WIDTH / 2  # up to this multiple of its scale, a prior hardly pulls on a value


def round_up(scale: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that the prior is easy to state."""
    power = math.floor(math.log10(scale))
    return next(value for step in (1, 2, 5, 10) if (value := float(f"{step}e{power}")) >= scale * (1 - 1e-9))


def rounded(value: float, precision: float) -> float:
    """To the first power of ten that is no larger than `precision`."""
    return round(value, -math.floor(math.log10(precision))) + 0.0


def four_digits(scale: float) -> float:
    """An informative prior cannot be rounded further, or the results would depend on the unit."""
    return float(f"{scale:.4g}")


def widened(scale: float, needed: float) -> float:
    """The usual scale, unless its prior would hold back a parameter of the size `needed`."""
    return needed if needed > MAX_SCALE_MULTIPLE * scale else scale


def log_odds(events: Array, trials: Array) -> float:
    """Of all the known outcomes together. It is finite even if there are no events."""
    known = np.isfinite(events)
    return math.log((abs(events[known]).sum() + 0.5) / (abs(trials - events)[known].sum() + 0.5))


def random_effect_bounds(design: Array) -> Array:
    """As `coefficient_bounds`, for random effects, whose columns may be collinear."""
    norms = np.sqrt((design**2).mean(axis=0))
    norms[norms == 0] = 1
    largest: Array = np.linalg.norm(np.linalg.pinv(design / norms / math.sqrt(len(design)), 1e-10), axis=1) / norms
    return largest


def predictor_scale(outcome: Array, offset: Array, link: str) -> tuple[float, float]:
    """About where the linear predictor lies, and how far it can vary."""
    known = np.isfinite(outcome)
    if not known.any():
        return 0, 1
    outcome = outcome[known]
    offset = offset[known]
    if link == "identity":
        adjusted = outcome - offset
        return float(adjusted.mean()), float(adjusted.std() or abs(adjusted.mean()) or 1)
    return (math.log(outcome.mean()) if link == "log" and outcome.mean() > 0 else 0) - float(offset.mean()), 1


def log_crude_rate(outcome: Array, offset: Array) -> float:
    """The log of the total outcome over the total exposure. With no events at all, half an event is supposed."""
    if not (known := np.isfinite(outcome)).any():
        return -float(np.logaddexp.reduce(offset)) + math.log(len(offset))
    total = outcome[known].sum()
    return math.log(total if total > 0 else abs(outcome[known]).sum() or 0.5) - float(
        np.logaddexp.reduce(offset[known])
    )


def centred_scales(blocks: Sequence[Array], bounds: Sequence[Array], constant: int) -> list[Array]:
    """For each block's columns, the size of a coefficient that moves the predictor by 1.

    That is 1 over the column's SD, and 1 in the block `constant`, which holds the level at the other columns' means.
    Nearly collinear columns, as in `arm * year`, need coefficients that are far larger and cancel.
    """
    widen = np.vectorize(widened, otypes=[float])
    level = blocks[constant]
    inflation = np.ones(1)
    if level.shape[1] > 1:
        others = [block - block.mean(axis=0) for place, block in enumerate(blocks) if place != constant]
        design = np.hstack([level, *others])
        inflation = coefficient_bounds(design, [""] * design.shape[1])[: level.shape[1]] * np.sqrt(level.mean(axis=0))
    return [
        widen(1, inflation) if place == constant else widen(1 / block.std(axis=0, ddof=1), bound)
        for place, (block, bound) in enumerate(zip(blocks, bounds, strict=True))
    ]


def coefficient_bounds(design: Array, names: Sequence[str]) -> Array:
    """The largest that each coefficient can be while the predictor's root mean square is 1."""
    norms = np.sqrt((design**2).mean(axis=0))
    r_factor = np.linalg.qr(design / np.where(norms > 0, norms, 1) / math.sqrt(len(design)), mode="r")
    residual_norms = np.r_[np.abs(np.diag(r_factor)), np.zeros(len(names) - len(r_factor))]
    if (aliased := residual_norms < 1e-10).any():
        raise InputError(
            f"The data cannot tell {names[aliased.argmax()]} from the terms before it: its column is constant, empty "
            "or a combination of theirs. Drop the term, or give the coefficients a prior with coefficients= in Python."
        )
    largest: Array = np.linalg.norm(np.linalg.inv(r_factor), axis=1) / norms
    return largest
