"""What `simulate` and `calibrate` share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from .options import (
    UNTRUSTWORTHY,
    Json,
    NoInstall,
    Scheduler,
    TableFile,
    Workers,
    attempt_all,
    forbid_install,
    notice,
    print_json,
    table_writer,
)


@Parameter(name="*", group="Running")
@dataclass(frozen=True)
class Running:
    seed: Annotated[int | None, Parameter(help="The same seed gives the same result, with any workers.")] = None
    out: Annotated[str | None, Parameter(help="Keep finished replicates in this folder, and resume from it.")] = None
    workers: Workers = None
    scheduler: Scheduler = None
    no_install: NoInstall = False
    as_json: Json = False
    table: TableFile = None
    report: Annotated[str | None, Parameter(help="Write a self-contained report to FILE.html.")] = None
    plot: Annotated[str | None, Parameter(help="Write a plot to FILE.png, .svg or .pdf.")] = None

    def present(self, study: Callable[..., Any], inputs: Sequence[str]) -> int:
        """Runs the study, once the outputs are known to be writable. Returns the exit status."""
        from ..report.outputs import PAGES, PICTURES, checked_output

        forbid_install(self.no_install)
        report_path, plot_path = (
            None if path is None else checked_output(path, suffixes, inputs)
            for path, suffixes in ((self.report, PAGES), (self.plot, PICTURES))
        )
        write_table = table_writer(self.table, inputs)
        try:
            result = study(seed=self.seed, out=self.out, workers=self.workers, scheduler=self.scheduler)
        except KeyboardInterrupt:
            if self.out:
                notice(f"The finished replicates are in {self.out}. The same command resumes.")
            raise

        def write_plot() -> None:
            if plot_path:
                result.plot(path=plot_path)
                notice(f"Wrote {plot_path}")

        attempt_all(
            lambda: print_json(result.record()) if self.as_json else print(result, flush=True),
            lambda: notice(f"Wrote {result.report(report_path)}") if report_path else None,
            lambda: write_table(result.blocks),
            write_plot,
        )
        return 0 if result.trustworthy else UNTRUSTWORTHY
