"""The studies' tables and sentences, for the terminal, notebooks and pages alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..analysis.monte_carlo import Probability
from ..report import numbers
from ..report.blocks import Block, Line, Table, Text
from ..report.labels import MARK, alias_definitions, listed
from .findings import Boundary, Design, Interim, Tally, proportion_error
from .truths import FROM_PRIOR, Scenario
from .uniformity import ERROR_RATE, RANKED_DRAWS

if TYPE_CHECKING:
    from .results import Calibration, Simulation, StudyResult

BOUNDARY_ROWS = 6  # of a two-arm boundary, in the terminal


def truth_text(truth: Scenario) -> str:
    parts = (f"{key} from the prior" if value == FROM_PRIOR else f"{key} = {value:g}" for key, value in truth.items())
    return ", ".join(parts) or "parameters from the prior"


def _with_error(value: float | None, error: float | None, decimals: int) -> str:
    if not error:
        return numbers.fixed(value, decimals)
    error_decimals = max(numbers.decimals_for(error), 0) + 1
    return f"{numbers.fixed(value, error_decimals)} ±{numbers.fixed(error, error_decimals)}"


def _probability_text(probability: float, tally: Tally | None, *, error: bool = True) -> str:
    if tally is None:
        if 0 < probability < 5e-5:
            return "<0.0001"
        return ">0.9999" if 0 < 1 - probability < 5e-5 else numbers.fixed(probability, 4)
    decimals = 3 if tally.replicates < 100_000 else 4
    text = numbers.fixed(probability, decimals)
    return f"{text} ±{numbers.fixed(proportion_error(probability, tally), decimals)}" if error else text


def opening(study: StudyResult) -> list[Block]:
    priors = map(Text, alias_definitions(study.aliases))
    return [*(Text(text, "bad") for text in study.alarms), *(Text(text, "caution") for text in study.caveats), *priors]


def data_notes(study: StudyResult) -> list[Block]:
    return [Text(note) for note in study.problems[0].data.notes]


def priors_text(study: StudyResult) -> list[Block]:
    """What all the priors share is given once."""
    first, *others = study.priors.values()
    shared = [line for line in first if all(line in other for other in others)]
    blocks: list[Block] = [Text("Priors"), *map(Text, shared)]
    for name, lines in study.priors.items():
        blocks += [Text(f"Under {study.aliases.get(name, name)}: {line}") for line in lines if line not in shared]
    return blocks


def replicates_text(tallies: Sequence[Tally], seed: int) -> list[Block]:
    fits = sum((Counter(tally.fits) for tally in tallies), Counter())
    reasons = Counter[str]()
    for tally in tallies:
        reasons.update(tally.reasons)
    total, failed, unconverged = (
        sum(getattr(tally, name) for tally in tallies) for name in ("replicates", "failed", "unconverged")
    )
    methods = listed(f"{count:,} by {name}" for name, count in fits.most_common())
    counts = f"Of {total:,} replicates, {failed:,} failed and {unconverged:,} did not converge."
    if fits:
        counts += f" Fits: {methods}."
    return [
        Text(f"{counts} Seed {seed}.", "caution" if failed or unconverged else "plain"),
        *(Text(f"{count:,} for this reason: {reason}") for reason, count in reasons.most_common(3)),
    ]


class DesignTables:
    def __init__(self, simulation: Simulation) -> None:
        self.study = simulation
        self.rules = simulation.rules
        self.looks = simulation.designs[0].looks
        self.by_truth: dict[str, list[Design]] = {}
        for design in simulation.designs:
            self.by_truth.setdefault(truth_text(design.truth), []).append(design)

    def prior(self, result: Design | Interim) -> str:
        return self.study.aliases.get(result.prior, result.prior)

    def rule_name(self, number: int) -> str:
        return self.rules[number].name or f"rule {number + 1}"

    def overview(self) -> list[list[Block]]:
        heading: list[Block] = [Text(self.study.title), *self.plan(), *opening(self.study), *data_notes(self.study)]
        tables = [*self.boundaries(BOUNDARY_ROWS), self.stopping(), self.estimates(), self.interim()]
        shown: list[list[Block]] = [[table] for table in tables if table]
        return [heading, priors_text(self.study), *shown, self.methods()]

    def plan(self) -> list[Block]:
        looks = f"Look{'s' * (len(self.looks) > 1)} at n = {listed(map(str, self.looks))}."
        several = len(self.rules) > 1
        rules = (
            f"Stop if {rule.text}" + f" ({self.rule_name(number)})" * (several or bool(rule.name))
            for number, rule in enumerate(self.rules)
        )
        drawn = [Text(f"Drawn anew in each simulated trial: {listed(self.study.drawn)}.")] * bool(self.study.drawn)
        return [Text(f"{looks} {self.study.accruals[0].note}".strip()), *map(Text, rules), *drawn]

    def methods(self) -> list[Block]:
        if not (tallies := self.study.tallies):
            return [Text("Every outcome of the trial was enumerated, so there is no Monte Carlo error.")]
        return [Text("A number after ± is a Monte Carlo standard error."), *replicates_text(tallies, self.study.seed)]

    def boundaries(self, most_rows: int) -> list[Table]:
        designs = [design for design in next(iter(self.by_truth.values())) if design.by_rule]
        tables = []
        for number in range(len(self.rules) if designs else 0):
            by_prior = [(self.prior(design), design.by_rule[number]) for design in designs if design.by_rule]
            first = by_prior[0][1]
            lines = []
            for prior, boundary in by_prior:
                if len(first.arms) == 1:
                    lines.append(Line([prior, *_boundary_cells(boundary, 0)]))
                    continue
                count = max(len(look) for look in boundary.ranges)
                lines += [Line([prior])] * (len(by_prior) > 1)
                lines += [
                    Line([str(row), *_boundary_cells(boundary, row)], indented=True)
                    for row in range(0, count, -(-count // most_rows))
                ]
            for_rule = f" for {self.rule_name(number)}" if len(self.rules) > 1 else ""
            arms_text = (
                f" in the arm of {first.arms[1]}, given those in the arm of {first.arms[0]}" if first.arms[1:] else ""
            )
            title = f"Stopping boundary{for_rule}: number of events{arms_text}"
            two_arms = len(first.arms) == 2
            notes = []
            if first.unlimited:
                notes.append(f"Counts above {first.most[-1]:,} have negligible probability, and were not examined.")
            if two_arms and len(first.ranges[-1]) > most_rows:
                notes.append("--json and --report give every count.")
            header = ["given" if two_arms else "", *(f"n = {n}" for n in self.looks)]
            tables.append(Table(title, header, lines, notes=notes))
        return tables

    def stopping(self) -> Table | None:
        lines = []
        look_labels = [f"at {n}" for n in self.looks] * (len(self.looks) > 1)
        for truth, designs in self.by_truth.items():
            lines.append(Line([truth]))
            for design in designs:
                failed = bool(design.tally and not design.tally.reliable)
                expected_n = _with_error(design.expected_n, design.expected_n_mcse, 1)
                label = self.prior(design) if len(designs) > 1 else "any rule" if self.rules[1:] else "the rule"
                rows = [(label + f" {MARK}" * failed, design.p_stop_at, expected_n)]
                rows += [
                    (f"for {self.rule_name(number)}", stops, "")
                    for number, stops in enumerate(design.stops)
                    if self.rules[1:]
                ]
                for label, stops, expected in rows:
                    by_look = [_probability_text(p, design.tally, error=False) for p in stops] if look_labels else []
                    cells = [label, *by_look, _probability_text(min(sum(stops), 1), design.tally), expected]
                    lines.append(Line(cells, failed=failed, indented=True))
        header = ["", *look_labels, "overall", "expected n"]
        return Table("Probability of stopping", header, lines, optional=look_labels[::-1]) if self.rules else None

    def estimates(self) -> Table | None:
        lines = []
        infinite = False
        for truth, designs in self.by_truth.items():
            lines += [Line([truth])] * any(design.estimates for design in designs)
            pairs = [(estimate, design) for design in designs for estimate in design.estimates]
            keys = list(dict.fromkeys(estimate.quantity for estimate, _ in pairs))
            for estimate, design in sorted(pairs, key=lambda pair: keys.index(pair[0].quantity)):
                label = ", ".join(
                    [estimate.quantity] * (len(keys) > 1 or len(designs) == 1)
                    + [self.prior(design)] * (len(designs) > 1)
                )
                decimals = numbers.decimals_for(estimate.rmse) + 2 if estimate.rmse else 3
                cells = [
                    "drawn" if estimate.truth is None else f"{estimate.truth:.4g}",
                    _with_error(estimate.bias, estimate.bias_mcse, decimals),
                    numbers.significant(estimate.rmse, 2 if design.tally else 3),
                    _probability_text(estimate.coverage, design.tally),
                ]
                lines.append(Line([label, *cells], indented=True))
                infinite |= estimate.bias is None
        title = f"The final posterior mean and {numbers.percent(self.study.level)} equal-tailed credible interval"
        notes = [f"{numbers.UNDEFINED} is shown where the posterior mean can be infinite."] * infinite
        return Table(title, ["", "true", "bias", "RMSE", "coverage"], lines, notes=notes) if lines else None

    def interim(self) -> Table | None:
        """The decision under each prior, side by side."""
        if not (interims := self.study.interims):
            return None
        lines = []
        outlooks = [interim.outlook for interim in interims if interim.outlook]
        for number, rule in enumerate(self.rules):
            lines += [Line([self.rule_name(number)])] * (len(self.rules) > 1)
            rows = []
            for event, text in enumerate(rule.events):
                probabilities = (interim.probabilities[number][event] for interim in interims)
                rows.append([f"P({text})", *map(_posterior_probability_text, probabilities)])
            rows.append(["rule met now", *("yes" if interim.met[number] else "no" for interim in interims)])
            if outlooks:
                later = (_probability_text(outlook.later[number], outlook.tally) for outlook in outlooks)
                at_end = (_probability_text(outlook.at_end[number], outlook.tally) for outlook in outlooks)
                rows.append(["predictive P(stops at a later look)", *later])
                rows.append([f"predictive P(met at n = {self.looks[-1]})", *at_end])
            lines += [Line(row, indented=len(self.rules) > 1) for row in rows]
        lines.append(Line(["decision", *(decision(interim) for interim in interims)]))
        n = interims[0].n
        notes = [] if n in self.looks else [f"n = {n} is not one of the planned looks."]
        if outlooks:
            notes.append("Both predictive probabilities assume that the trial continues, the second to its end.")
        elif n < self.looks[-1]:
            notes.append("There are no predictive probabilities, as an arm exceeds its allocation at a later look.")
        return Table(f"Interim analysis at n = {n}", ["", *map(self.prior, interims)], lines, notes=notes)


def decision(interim: Interim) -> str:
    text = "STOP" if any(interim.met) else "continue" if interim.outlook else "no rule met"
    return text if interim.fit.converged else f"{text} {MARK}"


def _posterior_probability_text(probability: Probability) -> str:
    return numbers.probability(probability) + (
        f" ±{numbers.significant(probability.mcse, 1)}" if probability.mcse else ""
    )


def _boundary_cells(boundary: Boundary, row: int) -> list[str]:
    def text(lowest: int, highest: int | None) -> str:
        if highest is None:
            return f">= {lowest}" if lowest else "any"
        return str(lowest) if lowest == highest else f"{lowest}-{highest}" if lowest else f"<= {highest}"

    return [
        (" or ".join(text(*limits) for limits in look[row]) or "never") if row < len(look) else ""
        for look in boundary.ranges
    ]


def calibration_overview(study: Calibration, *, with_priors: bool = True) -> list[list[Block]]:
    lines = [
        Line([ranks.quantity, _p_value(ranks.p_value), ranks.reading], failed=not ranks.uniform)
        for ranks in study.ranks
        if len(ranks.ranks)
    ]
    note = (
        f"A quantity fails below p = {ERROR_RATE / len(study.ranks):.2g}, so that a correct fit fails at most "
        f"{numbers.percent(ERROR_RATE)} of runs. Every fit is ranked, whether or not it converged."
    )
    table = Table(
        f"Ranks of the true values among {RANKED_DRAWS} posterior draws",
        ["", "p-value", "interpretation"],
        lines,
        (0, 2),
        notes=[note],
    )
    # The band is about 1.9 / sqrt(n) from the middle, and a shift of one SD moves the ranks' ECDF by 0.4.
    detectable_shift = 5.5 / study.tally.replicates**0.5
    verdict = (
        f"Calibrated, as far as {study.tally.replicates:,} replicates can show: "
        f"a shift of {detectable_shift:.2g} posterior SD would usually be detected."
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
