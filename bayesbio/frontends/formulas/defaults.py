"""The default priors' scales, which follow the units of the data."""

import math
from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array

COEFFICIENT_WIDTH = 10
SD_WIDTH = 5
MAX_SCALE_MULTIPLE = SD_WIDTH / 2  # up to this multiple of its scale, a prior hardly pulls on a value


def round_up(scale: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that the prior is easy to state."""
    power = math.floor(math.log10(scale))
    return next(value for step in (1, 2, 5, 10) if (value := float(f"{step}e{power}")) >= scale * (1 - 1e-9))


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
