"""Published results of variable selection, as figures."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import bayesbio as bb
from bayesbio.selection import Selection

type Selecting = Callable[[bb.Workbench], Selection]


def selecting(**options: Any) -> Selecting:
    """`bayesbio.select` on the case's data, run once however many figures use it."""

    def run(bench: bb.Workbench) -> Selection:
        engine: dict[str, Any] = {"backend": bench.backend} if "penalty" in options else {}
        selection = bb.select(
            bench.case, seed=bench.seed, book_data=bench.book_data, progress=bench.progress, **options, **engine
        )
        bench.used += [selection.fit] if selection.fit else []
        return selection

    return lambda bench: bench.once(repr(options), partial(run, bench))


def row(
    example: str,
    title: str,
    keys: Sequence[Any],
    printed: str,
    value: Callable[[bb.Workbench, Any], Any],
    errata: dict[Any, bb.Erratum] | None = None,
    **options: Any,
) -> list[bb.Computed]:
    """A figure for each key. A dash marks an empty cell, and `title` has a place for the key."""
    return [
        bb.Computed(
            example,
            title.format(key),
            number,
            partial(lambda key, bench: value(bench, key), key),
            erratum=(errata or {}).get(key),
            **options,
        )
        for key, number in zip(keys, printed.split(), strict=True)
        if number != "-"
    ]


def sampled(p: float, worth: float | None) -> tuple[float, float]:
    """With the error of a publication whose draws were worth so many independent ones."""
    return p, math.sqrt(p * (1 - p) / worth) if worth else 0.0


def probabilities(
    example: str,
    about: str,
    run: Selecting,
    models: Sequence[str],
    printed: str,
    worth: float | None = None,
    **options: Any,
) -> list[bb.Computed]:
    """Each model is its terms, with spaces between."""

    def value(bench: bb.Workbench, model: str) -> tuple[float, float]:
        return sampled(run(bench).probability(model.split()), worth)

    return row(example, f"P(model {{}}); {about}", models, printed, value, **options)
