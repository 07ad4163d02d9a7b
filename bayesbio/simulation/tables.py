"""The studies' tables and sentences, for the terminal, notebooks and pages alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..analysis.monte_carlo import Probability
from ..report import numbers
from ..report.blocks import Block, Line, Table, Text
from ..report.labels import MARK, alias_definitions, listed
from .findings import Boundary, Design, Interim, Tally, share_error
from .truths import FROM_PRIOR, Scenario
from .uniformity import DRAWS, FALSE_ALARM

if TYPE_CHECKING:
    from .results import Calibration, Shown, Simulation

BOUNDARY_ROWS = 6  # of a two-arm boundary, in the terminal


def truth_text(truth: Scenario) -> str:
    parts = (f"{key} from the prior" if value == FROM_PRIOR else f"{key} = {value:g}" for key, value in truth.items())
    return ", ".join(parts) or "parameters from the prior"


def _with_error(value: float | None, error: float | None, decimals: int) -> str:
    if not error:
        return numbers.fixed(value, decimals)
    places = max(numbers.decimals_for(error), 0) + 1
    return f"{numbers.fixed(value, places)} ±{numbers.fixed(error, places)}"


def _share(share: float, tally: Tally | None, *, error: bool = True) -> str:
    if tally is None:
        return "<0.0001" if 0 < share < 5e-5 else ">0.9999" if 0 < 1 - share < 5e-5 else numbers.fixed(share, 4)
    places = 3 if tally.replicates < 100_000 else 4
    return numbers.fixed(share, places) + f" ±{numbers.fixed(share_error(share, tally), places)}" * error


def opening(study: Shown) -> list[Block]:
    priors = map(Text, alias_definitions(study.aliases))
    return [*(Text(text, "bad") for text in study.alarms), *(Text(text, "caution") for text in study.caveats), *priors]


def data_notes(study: Shown) -> list[Block]:
    return [Text(note) for note in study.problems[0].data.notes]


def priors_text(study: Shown) -> list[Block]:
    """What all the priors share is given once."""
    first, *others = study.priors.values()
    shared = [line for line in first if all(line in other for other in others)]
    blocks: list[Block] = [Text("Priors"), *map(Text, shared)]
    for name, lines in study.priors.items():
        blocks += [Text(f"Under {study.aliases.get(name, name)}: {line}") for line in lines if line not in shared]
    return blocks


def replicates_text(tallies: Sequence[Tally], seed: int) -> list[Block]:
    fits, reasons = sum((Counter(own.fits) for own in tallies), Counter()), Counter[str]()
    for own in tallies:
        reasons.update(own.reasons)
    total, failed, unconverged = (
        sum(getattr(own, name) for own in tallies) for name in ("replicates", "failed", "unconverged")
    )
    methods = listed(f"{count:,} by {name}" for name, count in fits.most_common())
    counts = f"Of {total:,} replicates, {failed:,} failed and {unconverged:,} did not converge."
    return [
        Text(
            f"{counts}{f' Fits: {methods}.' * bool(fits)} Seed {seed}.", "caution" if failed or unconverged else "plain"
        ),
        *(Text(f"{count:,} like this: {reason}") for reason, count in reasons.most_common(3)),
    ]


class DesignTables:
    def __init__(self, simulation: Simulation) -> None:
        self.study, self.rules, self.looks = simulation, simulation.rules, simulation.designs[0].looks
        self.by_truth: dict[str, list[Design]] = {}
        for design in simulation.designs:
            self.by_truth.setdefault(truth_text(design.truth), []).append(design)

    def prior(self, own: Design | Interim) -> str:
        return self.study.aliases.get(own.prior, own.prior)

    def rule_name(self, at: int) -> str:
        return self.rules[at].name or f"rule {at + 1}"

    def overview(self) -> list[list[Block]]:
        heading: list[Block] = [Text(self.study.title), *self.plan(), *opening(self.study), *data_notes(self.study)]
        tables = [*self.boundaries(BOUNDARY_ROWS), self.stopping(), self.estimates(), self.interim()]
        shown: list[list[Block]] = [[table] for table in tables if table]
        return [heading, priors_text(self.study), *shown, self.methods()]

    def plan(self) -> list[Block]:
        looks = f"Look{'s' * (len(self.looks) > 1)} at n = {listed(map(str, self.looks))}."
        several = len(self.rules) > 1
        rules = (
            f"Stop if {rule.text}" + f" ({self.rule_name(at)})" * (several or bool(rule.name))
            for at, rule in enumerate(self.rules)
        )
        drawn = [Text(f"Drawn afresh in each trial: {listed(self.study.drawn)}.")] * bool(self.study.drawn)
        return [Text(f"{looks} {self.study.accruals[0].note}".strip()), *map(Text, rules), *drawn]

    def methods(self) -> list[Block]:
        if not (tallies := self.study.tallies):
            return [Text("Every outcome of the trial was enumerated, so there is no Monte Carlo error.")]
        return [Text("A figure after ± is a Monte Carlo standard error."), *replicates_text(tallies, self.study.seed)]

    def boundaries(self, most_rows: int) -> list[Table]:
        designs, tables = [own for own in next(iter(self.by_truth.values())) if own.by_rule], []
        for at in range(len(self.rules) if designs else 0):
            found = [(self.prior(own), own.by_rule[at]) for own in designs if own.by_rule]
            first, lines = found[0][1], []
            for prior, boundary in found:
                if len(first.arms) == 1:
                    lines.append(Line([prior, *_boundary_cells(boundary, 0)]))
                    continue
                count = max(len(look) for look in boundary.stretches)
                lines += [Line([prior])] * (len(found) > 1)
                lines += [
                    Line([str(row), *_boundary_cells(boundary, row)], indented=True)
                    for row in range(0, count, -(-count // most_rows))
                ]
            where = (
                f" in the arm of {first.arms[1]}, given those in the arm of {first.arms[0]}" if first.arms[1:] else ""
            )
            title = f"Stop{f' for {self.rule_name(at)}' * (len(self.rules) > 1)} at so many events{where}"
            notes = [
                f"Counts above {first.most[-1]:,} are all but impossible, and were not examined."
            ] * first.unlimited
            notes += ["--json and --report give every count."] * (
                len(first.arms) == 2 and len(first.stretches[-1]) > most_rows
            )
            tables.append(
                Table(title, ["given" * (len(first.arms) > 1), *(f"n = {n}" for n in self.looks)], lines, notes=notes)
            )
        return tables

    def stopping(self) -> Table | None:
        lines, names = [], [f"at {n}" for n in self.looks] * (len(self.looks) > 1)
        for truth, designs in self.by_truth.items():
            lines.append(Line([truth]))
            for own in designs:
                failed = bool(own.tally and not own.tally.reliable)
                size = _with_error(own.expected_n, own.expected_n_mcse, 1)
                label = self.prior(own) if len(designs) > 1 else "any rule" if self.rules[1:] else "the rule"
                rows = [(label + f" {MARK}" * failed, own.p_stop_at, size)]
                rows += [
                    (f"for {self.rule_name(at)}", stops, "") for at, stops in enumerate(own.stops) if self.rules[1:]
                ]
                for label, stops, expected in rows:
                    each = [_share(p, own.tally, error=False) for p in stops] if names else []
                    cells = [label, *each, _share(min(sum(stops), 1), own.tally), expected]
                    lines.append(Line(cells, failed=failed, indented=True))
        header = ["", *names, "overall", "expected n"]
        return Table("Probability of stopping", header, lines, optional=names[::-1]) if self.rules else None

    def estimates(self) -> Table | None:
        lines, infinite = [], False
        for truth, designs in self.by_truth.items():
            lines += [Line([truth])] * any(own.estimates for own in designs)
            pairs = [(each, own) for own in designs for each in own.estimates]
            keys = list(dict.fromkeys(each.quantity for each, _ in pairs))
            for each, own in sorted(pairs, key=lambda pair: keys.index(pair[0].quantity)):
                label = ", ".join(
                    [each.quantity] * (len(keys) > 1 or len(designs) == 1) + [self.prior(own)] * (len(designs) > 1)
                )
                places = numbers.decimals_for(each.rmse) + 2 if each.rmse else 3
                cells = [
                    "drawn" if each.truth is None else f"{each.truth:.4g}",
                    _with_error(each.bias, each.bias_mcse, places),
                    numbers.significant(each.rmse, 2 if own.tally else 3),
                    _share(each.coverage, own.tally),
                ]
                lines.append(Line([label, *cells], indented=True))
                infinite |= each.bias is None
        title = (
            f"The posterior mean and the {numbers.percent(self.study.level)} equal-tailed interval when the trial ends"
        )
        notes = [f"{numbers.UNDEFINED} is shown where the posterior mean can be infinite."] * infinite
        return Table(title, ["", "true", "bias", "RMSE", "coverage"], lines, notes=notes) if lines else None

    def interim(self) -> Table | None:
        """The decision under each prior, side by side."""
        if not (interims := self.study.interims):
            return None
        lines, ahead = [], any(own.outlook for own in interims)
        for at, rule in enumerate(self.rules):
            lines += [Line([self.rule_name(at)])] * (len(self.rules) > 1)
            rows = [
                [f"P({text})", *(_posterior(own.probabilities[at][number]) for own in interims)]
                for number, text in enumerate(rule.events)
            ]
            rows.append(["rule met now", *("yes" if own.met[at] else "no" for own in interims)])
            for label, name in (
                ("stops it at a later look", "later"),
                (f"met at n = {self.looks[-1]}", "at_end"),
            ) * ahead:
                shares = (_share(getattr(own.outlook, name)[at], own.outlook.tally) for own in interims if own.outlook)
                rows.append([f"chance: {label}", *shares])
            lines += [Line(row, indented=len(self.rules) > 1) for row in rows]
        lines.append(Line(["decision", *(decision(own) for own in interims)]))
        notes = [f"n = {interims[0].n} is not one of the planned looks."] * (interims[0].n not in self.looks)
        notes += ["There are no predictive chances, as an arm already exceeds its share of a later look."] * (
            not ahead and interims[0].n < self.looks[-1]
        )
        notes += [
            "Chances are predictive probabilities, if the trial goes on. The second supposes that it runs to its end."
        ] * ahead
        return Table(f"The data in hand, at n = {interims[0].n}", ["", *map(self.prior, interims)], lines, notes=notes)


def decision(interim: Interim) -> str:
    return ("STOP" if any(interim.met) else "continue" if interim.outlook else "no rule met") + f" {MARK}" * (
        not interim.fit.converged
    )


def _posterior(probability: Probability) -> str:
    return numbers.probability(probability) + (
        f" ±{numbers.significant(probability.mcse, 1)}" if probability.mcse else ""
    )


def _boundary_cells(boundary: Boundary, row: int) -> list[str]:
    def text(least: int, most: int | None) -> str:
        if most is None:
            return f">= {least}" if least else "any"
        return str(least) if least == most else f"{least}-{most}" if least else f"<= {most}"

    return [
        (" or ".join(text(*own) for own in look[row]) or "never") if row < len(look) else ""
        for look in boundary.stretches
    ]


def calibration_overview(study: Calibration, *, with_priors: bool = True) -> list[list[Block]]:
    lines = [
        Line([own.quantity, _p_value(own.p_value), own.reading], failed=not own.uniform)
        for own in study.ranks
        if len(own.ranks)
    ]
    note = (
        f"A quantity fails below p = {FALSE_ALARM / len(study.ranks):.2g}, so that a correct fit fails at most "
        f"{numbers.percent(FALSE_ALARM)} of runs. Every fit is ranked, whether or not it converged."
    )
    table = Table(
        f"Ranks of the true values among {DRAWS} posterior draws", ["", "p", "reading"], lines, (0, 2), notes=[note]
    )
    # The band is about 1.9 / sqrt(n) from the middle, and a shift of one SD moves the ranks' ECDF by 0.4.
    shift = 5.5 / study.tally.replicates**0.5
    verdict = (
        f"Calibrated, as far as {study.tally.replicates:,} replicates can show: "
        f"a shift of {shift:.2g} posterior SD would usually be seen."
    )
    return [
        [Text(study.title), *opening(study), *data_notes(study), *[Text(verdict, "good")] * study.calibrated],
        priors_text(study) if with_priors else [],
        [table] if lines else [Text("No fit gave any ranks.")],
        [
            *map(Text, (*(f"Rewrite: {text}" for text in study.rewrites), *study.notes)),
            *replicates_text([study.tally], study.seed),
        ],
    ]


def _p_value(p: float) -> str:
    return "<1e-06" if p < 1e-6 else numbers.significant(p)
