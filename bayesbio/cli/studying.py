"""What `simulate` and `calibrate` share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from .options import UNTRUSTWORTHY, Json, NoInstall, Scheduler, Workers, forbid_install, notice, print_json


@Parameter(name="*", group="Running")
@dataclass(frozen=True)
class Running:
    seed: Annotated[int | None, Parameter(help="The same seed gives the same result, with any workers.")] = None
    out: Annotated[str | None, Parameter(help="Keep finished replicates in this folder, and resume from it.")] = None
    workers: Workers = None
    scheduler: Scheduler = None
    no_install: NoInstall = False
    as_json: Json = False
    report: Annotated[str | None, Parameter(help="Write a self-contained page to FILE.html.")] = None
    plot: Annotated[str | None, Parameter(help="Write a figure to FILE.png, .svg or .pdf.")] = None

    def present(self, study: Callable[..., Any]) -> int:
        """Runs the study, once the outputs are known to be writable. Returns the exit status."""
        from ..report.outputs import PAGES, PICTURES, checked_output

        forbid_install(self.no_install)
        page, picture = (
            None if path is None else checked_output(path, suffixes)
            for path, suffixes in ((self.report, PAGES), (self.plot, PICTURES))
        )
        try:
            result = study(seed=self.seed, out=self.out, workers=self.workers, scheduler=self.scheduler)
        except KeyboardInterrupt:
            if self.out:
                notice(f"The finished replicates are in {self.out}. The same command resumes.")
            raise
        try:
            if self.as_json:
                print_json(result.record())
            else:
                print(result, flush=True)
        finally:  # a reader that leaves early, as `head` does, must not cost the files
            if page:
                notice(f"Wrote {result.report(page)}")
            if picture:
                result.plot(path=picture)
                notice(f"Wrote {picture}")
        return 0 if result.trustworthy else UNTRUSTWORTHY
