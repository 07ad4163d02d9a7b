"""Refuses an outcome that does not suit its family, and says how the formula should be written."""

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array


def two_valued(name: str, values: str, *, recode: bool = False) -> str:
    coded = ", with its values coded as 0 and 1" * recode
    return (
        f"{name} has only two values{values}, so say which model you mean: --family binomial for a logistic "
        f"regression{coded}, or --family normal for a linear one. "
        'In Python, write family="binomial" or family="normal".'
    )


def require_family(name: str, outcome: Array) -> None:
    """For a formula with no family. Nobody wants a normal model of a binary outcome without saying so."""
    known = outcome[~np.isnan(outcome)]
    if len(known) > 2 and (low := known.min()) < (high := known.max()) and np.isin(known, (low, high)).all():
        raise InputError(two_valued(name, f", {low:g} and {high:g}", recode=(low, high) != (0, 1)))


def require_binary(name: str, outcome: Array) -> None:
    """For the binomial family without `trials`."""
    if not (bad := ~np.isnan(outcome) & ~np.isin(outcome, (0, 1))).any():
        return
    known = outcome[~np.isnan(outcome)]
    counts = f'write "{name} | trials(n) ~ ...", where n is the column with the number of trials'
    if set(np.unique(known)) == {1, 2}:
        advice = f"If 1 and 2 are its two levels, code them as 0 and 1. If it counts events, {counts}."
    elif known.min() >= 0 and known.max() <= 1:
        advice = (
            'For a proportion of a known number of trials, write "events | trials(n) ~ ..." with the counts. '
            "For any other proportion, use the beta family."
        )
    else:
        advice = f"If it counts events, {counts}. For counts with no upper limit, use the poisson family."
    row = int(bad.argmax())
    raise InputError(f"{name} in row {row + 1} is {outcome[row]:g}, but a binary outcome is 0 or 1. {advice}")
