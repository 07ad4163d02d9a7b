"""What `run`, `compare` and `report` do with their fits. Whatever can be refused is refused before any sampling."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ..analysis.derived import problem_with_derived, with_derived
from ..analysis.findings import Findings
from ..analysis.forecast.scenario import at_new_data, outcome_names
from ..api.comparison import Comparison
from ..api.fit import Fit
from ..data import read, with_encoding
from ..errors import InputError
from ..inference.comparison import Skipped
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..inference.quantities import check_keys, reported_names
from ..inference.settings import Request
from ..model.ir.expressions import Expr
from ..report.blocks import Block
from ..report.extras import NAMES, extra
from ..report.figures import check_kind
from ..report.outputs import FITS, PAGES, PICTURES, TEXTS, checked_output
from ..report.overview import overview
from ..report.records import findings_record
from ..report.terminal import blocks_text
from .options import UNTRUSTWORTHY, Results, attempt_all, names, notice, pairs, print_json, table_writer


class Presenter:
    def __init__(self, results: Results, columns: dict[str, str], inputs: Sequence[str], encoding: str | None) -> None:
        """`inputs` are the names of whatever the command reads, which no output may replace."""
        self.results = results
        self.columns = columns
        self.level = None if results.level is None else Request(level=results.level).level
        self.monitor = names(results.monitor)
        self.fit_path, self.report_path, self.plot_path, self.methods_path = (
            None if path is None else checked_output(path, suffixes, [*inputs, *results.predict])
            for path, suffixes in (
                (results.out, FITS),
                (results.report, PAGES),
                (results.plot, PICTURES),
                (results.methods, TEXTS),
            )
        )
        if (
            results.table
            and self.methods_path
            and Path(results.table).expanduser().resolve() == self.methods_path.resolve()
        ):
            raise InputError(f"--table and --methods both name {results.table}. Give each a file of its own.")
        self.write_table = table_writer(results.table, [*inputs, *results.predict])
        if results.plot_kind is not None:
            check_kind(results.plot_kind)
            if not self.plot_path:
                raise InputError("--plot-kind needs --plot FILE.png.")
        requested = {name: getattr(results, name) for name in NAMES}
        self.extras = {name: texts if isinstance(texts, list) else [] for name, texts in requested.items() if texts}
        self.questions = results.questions.asked()
        self.events: dict[str, Expr] = {}
        if results.prob:
            from ..frontends.queries import parse_event

            self.events = {text: parse_event(text) for text in results.prob}
        files = [item for item in results.predict if "=" not in item or Path(item).is_file()]
        if len(files) > 1:
            raise InputError("--predict takes one file, and any number of NAME=VALUE.")
        self.new_data = with_encoding(files[0], encoding) if files else None
        self.new_values = pairs("--predict", [item for item in results.predict if item not in files])

    def check(self, problems: Sequence[Problem]) -> None:
        for problem in (problem_with_derived(problem, self.results.derive) for problem in problems):
            check_keys(problem.bound, self.events.values())
            if problem.bare and not all(other.bare for other in problems):
                continue  # the rest is asked of the fits that have a model
            reported_names(problem.bound, self.monitor)
            for name, texts in self.extras.items():
                if hasattr(extra(name), "check"):
                    extra(name).check(problem, texts)
            for question in self.questions:
                from ..analysis.effects.design import Design

                Design(problem, question)
            if self.results.predict:
                at_new_data(problem, self.new_data, self._new_columns(problem), self.new_values)

    def monitored_in(self, problem: Problem) -> list[str]:
        """The monitored quantities that the model has before any is derived."""
        return [name for name in self.monitor if name in problem.bound.shapes]

    def _new_columns(self, problem: Problem) -> dict[str, str]:
        """`--column` holds for the new data too, wherever they have that column."""
        present = read(self.new_data) if self.new_data else ()
        outcomes = outcome_names(problem.bound)
        return {name: column for name, column in self.columns.items() if column in present and name not in outcomes}

    def present(self, posteriors: Sequence[Posterior], skipped: Sequence[Skipped] = ()) -> int:
        """Returns the exit status. The draws are saved first, and one output that fails does not cost the others."""
        posteriors = [with_derived(posterior, self.results.derive) for posterior in posteriors]
        fits = list(map(Fit, posteriors))
        predicted_at = ", ".join(self.results.predict)
        findings = Findings(
            posteriors, skipped, self.events, predicted_at=predicted_at, extras=self.extras, questions=self.questions
        )
        attempt_all(
            lambda: self._save(fits),
            lambda: self._predict(findings, fits),
            lambda: self._print(findings),
            lambda: self.write_table(lambda: self._paper_blocks(findings)),
            lambda: self._write_methods(findings),
            lambda: self._write_report(findings),
            lambda: self._write_plot(findings),
            lambda: self._refuse_unanswered(findings),
        )
        return 0 if findings.trustworthy else UNTRUSTWORTHY

    @staticmethod
    def _refuse_unanswered(findings: Findings) -> None:
        for reason in findings.answers.values():
            if isinstance(reason, str):
                raise InputError(reason)

    def _save(self, fits: Sequence[Fit]) -> None:
        if self.fit_path:
            notice(f"Wrote {', '.join(map(str, Comparison(fits).save(self.fit_path)))}")

    def _predict(self, findings: Findings, fits: Sequence[Fit]) -> None:
        if self.results.predict:
            findings.predictions = {
                fit.posterior: fit.predict(
                    self.new_data, columns=self._new_columns(fit.problem), values=self.new_values
                )
                for fit in fits
                if not fit.problem.bare
            }

    def _print(self, findings: Findings) -> None:
        with_prior_checks = self.results.sensitivity or findings.several_priors
        if self.results.as_json:
            print_json(findings_record(findings, priors=with_prior_checks))
        else:
            paragraphs = overview(findings, hpd=self.results.hpd, priors=with_prior_checks, monitored=sys.maxsize)
            print(blocks_text(paragraphs), flush=True)

    def _paper_blocks(self, findings: Findings) -> list[Block]:
        from ..report.paper import paper_blocks

        return paper_blocks(findings, hpd=self.results.hpd, priors=self.results.sensitivity)

    def _write_methods(self, findings: Findings) -> None:
        if self.methods_path:
            from ..report.export import write_blocks
            from ..report.methods import methods_blocks

            notice(f"Wrote {write_blocks(methods_blocks(findings, hpd=self.results.hpd), self.methods_path)}")

    def _write_report(self, findings: Findings) -> None:
        if self.report_path:
            from ..report.page import write_page

            write_page(findings, self.report_path, Fit)
            notice(f"Wrote {self.report_path}")

    def _write_plot(self, findings: Findings) -> None:
        if self.plot_path:
            from ..report.figures import draw, save

            save(
                draw(findings, self.results.plot_kind, () if self.results.plot_kind == "effects" else self.monitor),
                self.plot_path,
            )
            notice(f"Wrote {self.plot_path}")
