"""One fit's answer to a question: the means of its design, and their contrasts."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...inference.posterior import Posterior
from ...numerics.arrays import Array
from ..standardisation import survival
from ..standardisation.averaging import Average, Unknowns
from .design import Design, Subgroup
from .estimates import CONTRASTS, MEASURES, RESTRICTED_MEAN, SLOPE, SURVIVAL, Estimate, Quantity

MAX_CONTRASTS = 2000
TRIAL_DRAWS = 8  # of each chain, in which a slope is checked against that of a shorter step


class Answer:
    """`estimates` are the rows that were asked for. For an effect, `means` are those that its contrasts compare."""

    def __init__(self, fit: Posterior, design: Design) -> None:
        self.fit, self.design = fit, design
        self._seed = int(fit.settings.rng("bootstrap").integers(2**62))
        self.means: list[Estimate] = []
        self.estimates: list[Estimate] = []
        unknowns = self._unknowns(slice(None))
        pairs = self._pairs()
        for subgroup in design.subgroups:
            if design.is_slope:
                self.estimates += self._slopes(unknowns, subgroup)
                continue
            means = [list(self._means(unknowns, subgroup, level)) for level in design.levels]
            self.means += itertools.chain(*means)
            for reference, level in pairs:
                self.estimates += itertools.chain(*map(_contrasts, means[level], means[reference]))
        if design.question.kind == "means":
            self.estimates = self.means

    def _unknowns(self, chosen: Array | slice) -> Unknowns:
        return Unknowns(self.design.sample.scenario.fitted_draws(self.fit, chosen)[0])

    def _pairs(self) -> list[tuple[int, int]]:
        design = self.design
        places = range(len(design.levels) if design.question.kind == "effects" else 0)
        pairs = [pair for pair in itertools.combinations(places, 2) if design.question.pairs or pair[0] == 0]
        if (count := len(pairs) * len(design.subgroups)) > MAX_CONTRASTS:
            raise InputError(f"That is {count:,} contrasts, and the limit is {MAX_CONTRASTS:,}. Choose some levels.")
        return pairs

    def _averages(
        self, unknowns: Unknowns, subgroup: Subgroup, level: float | None, shift: float = 0
    ) -> dict[Quantity, Array]:
        design = self.design
        averages: dict[Quantity, Array] = {}
        for category, expr in design.expressions.items():
            integrand, rows = design.integrand(expr, subgroup, level, shift, self._seed)
            average = Average(integrand, design.sample.constants, unknowns, rows)
            if design.is_over_time:
                averages |= self._over_time(average)
            else:
                name = "probability" if design.scale == "probability" else "mean"
                averages[Quantity(name, design.scale, category=category)] = average.at()[:, 0]
        if not all(np.isfinite(draws).all() for draws in averages.values()):
            raise InputError(self._undefined(subgroup, level, shift))
        return averages

    def _over_time(self, average: Average) -> dict[Quantity, Array]:
        """A Cox model may have a step for each row, so its curves are worked out for some draws at a time."""
        jumps = survival.jumps_of(self.design.problem)
        parts = average.unknowns.in_parts(1 if jumps is None else len(jumps))
        summaries = [self._curve_summaries(average.with_unknowns(part)) for part in parts]
        return {quantity: np.concatenate([each[quantity] for each in summaries]) for quantity in summaries[0]}

    def _curve_summaries(self, average: Average) -> dict[Quantity, Array]:
        design = self.design
        curve = survival.survival_curve(design.problem, average)
        areas = {}
        if until := design.until:  # first, because its pass over the rows then serves for the times too
            area = survival.restricted_mean(design.problem, curve, design.times, until)
            areas[Quantity(RESTRICTED_MEAN, "positive", until)] = area
        times = design.question.times
        by_time = zip(times, curve(np.array(times)).T, strict=True) if times else ()
        return {Quantity(SURVIVAL, "probability", time): draws for time, draws in by_time} | areas

    def _undefined(self, subgroup: Subgroup, level: float | None, shift: float) -> str:
        design = self.design
        values = {**subgroup.values, **({design.term: level} if design.term and level is not None else {})}
        where = " and ".join(f"{column.name} = {column.label(code)}" for column, code in values.items())
        text = f"The expected value of {design.outcome.name} is undefined or infinite in some draws"
        if shift:
            return f"{text}, close to the values of {design.question.term}. Compare two values in place of a slope."
        return (
            f"{text}{f' at {where}' * bool(where)}. Check that the model allows these values, and that it has a mean."
        )

    def _estimates(
        self, subgroup: Subgroup, level: str | None, measure: str, draws: Mapping[Quantity, Array]
    ) -> Iterator[Estimate]:
        design = self.design
        term = design.term.name if design.term else None
        at = {column.name: column.label(subgroup.values[column]) for column in design.at}
        for quantity, values in draws.items():
            yield Estimate(self.fit, term, level, None, subgroup.by, measure, quantity, values, len(subgroup.rows), at)

    def _means(self, unknowns: Unknowns, subgroup: Subgroup, level: float | None) -> Iterator[Estimate]:
        term = self.design.term
        label = None if term is None or level is None else term.label(level)
        return self._estimates(subgroup, label, "mean", self._averages(unknowns, subgroup, level))

    def _derivatives(self, unknowns: Unknowns, subgroup: Subgroup, step: float) -> dict[Quantity, Array]:
        above, below = (self._averages(unknowns, subgroup, None, shift) for shift in (step, -step))
        return {quantity: (above[quantity] - below[quantity]) / (2 * step) for quantity in above}

    def _slopes(self, unknowns: Unknowns, subgroup: Subgroup) -> Iterator[Estimate]:
        design = self.design
        few = self._unknowns(slice(TRIAL_DRAWS))
        usual, closer = (np.array([*self._derivatives(few, subgroup, design.step / n).values()]) for n in (1, 3))
        if not usual.any() or abs(usual - closer).mean() > 0.02 * abs(usual).mean():
            raise InputError(
                f"The expected value of {design.outcome.name} changes with {design.question.term} in steps, so it has "
                f'no slope. Say which values to compare, as in "{design.question.term}=1,2".'
            )
        return self._estimates(subgroup, SLOPE, "difference", self._derivatives(unknowns, subgroup, design.step))

    @cached_property
    def between(self) -> list[Estimate]:
        """Each subgroup's effect against the first one's. Of several columns, only the last differs between them."""
        firsts: dict[object, Estimate] = {}
        differences = []
        for each in self.estimates:
            if each.by and each.measure not in ("mean", "nnt"):
                key = (
                    tuple(each.by),
                    tuple(each.by.items())[:-1],
                    each.level,
                    each.reference,
                    each.quantity,
                    each.measure,
                )
                if (first := firsts.setdefault(key, each)) is not each:
                    differences.append(each.against(first))
        return differences


def _contrasts(level: Estimate, reference: Estimate) -> Iterator[Estimate]:
    for measure in MEASURES[level.quantity.scale]:
        with np.errstate(all="ignore"):
            draws = CONTRASTS[measure](level.draws, reference.draws)
        yield replace(level, reference=reference.level, measure=measure, draws=draws)
