"""`Simulation` and `Calibration`: what the studies return."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..inference.problem import Problem
from ..inference.saving.files import atomically
from ..report.blocks import Block, Text
from ..report.export import tables_and_warnings, write_blocks
from ..report.labels import prior_aliases, under_priors
from ..report.outputs import PAGES, PICTURES, TABLES, PathLike, checked_output
from ..report.terminal import blocks_text
from .accrual import Accrual
from .findings import Design, Interim, Tally, proportion_error
from .priors import stated_priors
from .rules import Rule
from .uniformity import Ranks

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ..report.figures.canvas import Sheet


class StudyResult:
    """What the results of both kinds of study share: they print themselves, plot themselves and write a page."""

    def paragraphs(self) -> list[list[Block]]:
        raise NotImplementedError

    def sheet(self) -> Sheet:
        raise NotImplementedError

    def page(self) -> str:
        raise NotImplementedError

    @property
    def problems(self) -> Sequence[Problem]:
        raise NotImplementedError

    @property
    def alarms(self) -> list[str]:
        """Why the results are not to be relied on, if they are not."""
        raise NotImplementedError

    @property
    def title(self) -> str:
        return self.problems[0].name

    @cached_property
    def aliases(self) -> dict[str, str]:
        """A short label for each prior whose name is too long for a table."""
        return prior_aliases(problem.prior for problem in self.problems)

    @cached_property
    def priors(self) -> dict[str, list[str]]:
        """The statements of each prior that was used, by its name. They include the defaults."""
        return {problem.prior: stated_priors(problem) for problem in self.problems}

    @property
    def caveats(self) -> list[str]:
        return []

    @property
    def trustworthy(self) -> bool:
        """Whether the results can be relied on. If they cannot, `alarms` gives the reasons."""
        return not self.alarms

    def plot(self, *, path: PathLike | None = None) -> Figure:
        """Plot a design's stopping boundaries and probabilities, or the ECDF of a calibration's ranks.

        Parameters
        ----------
        path : str or path, optional
            A .png, .svg or .pdf file to write.

        Returns
        -------
        matplotlib.figure.Figure
            The figure.

        Examples
        --------
        >>> study = bb.simulate("stroke", looks=[50, 100], stop="P(theta > 0.12) > 0.95", progress=False)
        >>> figure = study.plot(path="design.png")
        """
        from ..report.figures import save

        target = None if path is None else checked_output(path, PICTURES)
        figure = self.sheet().figure(self)
        if target:
            save(figure, target)
        return figure

    def blocks(self) -> list[Block]:
        alarms = [Text(alarm, "bad") for alarm in self.alarms]
        return [*alarms, *(block for blocks in self.paragraphs() for block in blocks)]

    def table(self, path: PathLike) -> Path:
        """Write the study's tables for a paper or a protocol.

        Parameters
        ----------
        path : str or path
            A Word (.docx), LaTeX (.tex), Markdown (.md) or .csv file.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> study = bb.simulate("stroke", truth={"theta": 0.2}, progress=False)
        >>> study.table("design.docx").name
        'design.docx'
        """
        return write_blocks(tables_and_warnings(self.blocks()), checked_output(path, TABLES))

    def report(self, path: PathLike) -> Path:
        """Write the study as one self-contained HTML page.

        Parameters
        ----------
        path : str or path
            The .html file to write.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> study = bb.simulate("stroke", truth={"theta": 0.2}, progress=False)
        >>> study.report("design.html").name
        'design.html'
        """
        target = checked_output(path, PAGES)
        content = self.page()
        with atomically(target) as temporary:
            temporary.write_text(content, "utf-8", errors="replace")
        return target

    def __repr__(self) -> str:
        return blocks_text(self.paragraphs())

    def _repr_html_(self) -> str:
        from ..report.markup import notebook_html

        return notebook_html(self.paragraphs())


def _unreliable(tallies: Sequence[Tally | None]) -> list[str]:
    alarm = "NOT RELIABLE: more than 1% of a set of replicates failed or did not converge."
    return [alarm] * any(tally and not tally.reliable for tally in tallies)


def _tally_record(tally: Tally | None) -> dict[str, Any]:
    return {"method": "exact", "replicates": None} if tally is None else {"method": "simulated", **asdict(tally)}


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(StudyResult):
    """The result of `bayesbio.simulate`. Print it to see its tables.

    Attributes
    ----------
    designs : tuple of Design
        The operating characteristics for each prior and, within a prior, for each scenario of true values.
    interims : tuple of Interim
        The interim analysis under each prior, if the data are those of a trial that is under way.
    priors : dict of str to list of str
        The statements of each prior that was used.
    trustworthy : bool
        Whether the results can be relied on. If they cannot, `alarms` gives the reasons.
    seed : int
        The seed that repeats the study.

    Examples
    --------
    >>> study = bb.simulate("stroke", looks=[50, 100, 150], stop="P(theta > 0.12) > 0.95", progress=False)
    >>> study.designs[0].boundaries
    [17, 24, 31]
    >>> study.interims[0].met
    [False]
    """

    accruals: tuple[Accrual, ...]  # one for each prior
    rules: tuple[Rule, ...]
    designs: tuple[Design, ...]  # by prior, and within it by truth
    interims: tuple[Interim, ...]  # by prior, if the data are those of a trial under way
    level: float
    seed: int
    drawn: tuple[str, ...] = ()  # what is drawn afresh in each trial, given the truth

    @property
    def problems(self) -> list[Problem]:
        return [accrual.problem for accrual in self.accruals]

    @property
    def tallies(self) -> list[Tally]:
        tallies = [
            *(design.tally for design in self.designs),
            *(interim.outlook.tally for interim in self.interims if interim.outlook),
        ]
        return list(filter(None, tallies))

    @property
    def alarms(self) -> list[str]:
        failed = ["NOT CONVERGED: the fit of the interim data."] * any(
            not interim.fit.converged for interim in self.interims
        )
        return _unreliable(self.tallies) + failed

    @property
    def caveats(self) -> list[str]:
        return [caveat] if self.interims and (caveat := self.problems[0].data.caveat) else []

    def summary(self) -> pd.DataFrame:
        """Tabulate the operating characteristics.

        Returns
        -------
        pandas.DataFrame
            A row for each prior and scenario, with the probability of stopping (`p_stop`, and `p_stop_at_N` for each
            look), the expected sample size (`expected_n`), their Monte Carlo errors and the stopping `boundaries`.

        Examples
        --------
        >>> rule = "P(theta > 0.12) > 0.95"
        >>> study = bb.simulate("stroke", looks=[50, 100, 150], stop=rule, truth={"theta": 0.2}, progress=False)
        >>> study.summary()[["prior", "theta", "p_stop"]].round(2)
            prior  theta  p_stop
        0  ecass2    0.2    0.46
        """
        import pandas as pd

        columns = ("p_stop", "p_stop_mcse", "expected_n", "expected_n_mcse", "boundaries")
        frame = pd.DataFrame(
            {"prior": design.prior, **design.truth}
            | {name: getattr(design, name) for name in columns}
            | {f"p_stop_at_{n}": p for n, p in zip(design.looks, design.p_stop_at, strict=True)}
            for design in self.designs
        )
        frame.columns.name = " ".join(self.alarms) or None
        return frame

    def record(self) -> dict[str, Any]:
        """Give the results as plain values, which is what `bayesbio simulate --json` prints.

        Returns
        -------
        dict
            The results, ready for `json.dump`.

        Examples
        --------
        >>> bb.simulate("stroke", looks=[50, 100], truth={"theta": 0.2}, progress=False).record()["looks"]
        [50, 100]
        """
        return {
            "model": self.title,
            "looks": self.designs[0].looks,
            "rules": [rule.title for rule in self.rules],
            "priors": self.priors,
            "level": self.level,
            "seed": self.seed,
            "trustworthy": self.trustworthy,
            "designs": list(map(self._design_record, self.designs)),
            "interims": list(map(self._interim_record, self.interims)),
        }

    def _design_record(self, design: Design) -> dict[str, Any]:
        names = ("prior", "truth", "boundaries", "p_stop", "expected_n", "p_stop_at", "p_stop_mcse", "expected_n_mcse")
        rules: list[dict[str, Any]] = [
            {"rule": rule.title, "p_stop": sum(stops), "p_stop_at": stops}
            for rule, stops in zip(self.rules, design.stops, strict=True)
        ]
        for record, boundary in zip(rules, design.by_rule or (), strict=False):
            record |= {
                "arms": boundary.arms,
                "sizes": boundary.sizes,
                "side": boundary.side,
                "boundaries": boundary.counts,
            }
        details = {"by_rule": rules, "estimates": list(map(asdict, design.estimates))}
        return {name: getattr(design, name) for name in names} | details | _tally_record(design.tally)

    def _interim_record(self, interim: Interim) -> dict[str, Any]:
        rules = list[dict[str, Any]]()
        outlook = interim.outlook
        tally = outlook.tally if outlook else None
        for number, rule in enumerate(self.rules):
            events = {text: p.record() for text, p in zip(rule.events, interim.probabilities[number], strict=True)}
            rules.append({"rule": rule.title, "probabilities": events, "met": interim.met[number]})
            for name, predictive in (("p_later", outlook.later), ("p_at_end", outlook.at_end)) if outlook else ():
                rules[-1] |= {name: predictive[number], f"{name}_mcse": proportion_error(predictive[number], tally)}
        record = {"prior": interim.prior, "n": interim.n, "stop": any(interim.met), "converged": interim.fit.converged}
        return record | {"by_rule": rules} | (_tally_record(tally) if outlook else {})

    def paragraphs(self) -> list[list[Block]]:
        from .tables import DesignTables

        return DesignTables(self).overview()

    def sheet(self) -> Sheet:
        from .figures import design_sheet

        return design_sheet(self)

    def page(self) -> str:
        from .pages import board_page

        return board_page(self)


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(StudyResult):
    """The result of `bayesbio.calibrate`. Print it to see its table.

    Attributes
    ----------
    calibrated : bool
        Whether the ranks of every quantity are uniform, and enough of the fits succeeded to say so.
    ranks : tuple of Ranks
        The ranks of each quantity. Those of the log likelihood come last.
    tally : Tally
        The numbers of replicates that were run, that failed and that did not converge.
    backend : str
        The backend that made the fits.
    seed : int
        The seed that repeats the study.

    Examples
    --------
    >>> calibration = bb.calibrate("stroke", replicates=20, seed=1, workers=1, progress=False)
    >>> [ranks.quantity for ranks in calibration.ranks]
    ['theta', 'log likelihood']
    """

    problem: Problem
    backend: str
    rewrites: tuple[str, ...]  # as made in the first replicate
    ranks: tuple[Ranks, ...]  # by quantity, with the log likelihood last
    tally: Tally
    seed: int
    notes: tuple[str, ...] = ()

    @property
    def problems(self) -> list[Problem]:
        return [self.problem]

    @property
    def title(self) -> str:
        prior = self.aliases.get(self.problem.prior, self.problem.prior)
        return f"{self.problem.name}{under_priors([prior])}, by {self.backend}"

    @property
    def calibrated(self) -> bool:
        """Whether every quantity's ranks are uniform, and enough of the fits succeeded to say so."""
        return self.trustworthy

    @property
    def alarms(self) -> list[str]:
        failing = [ranks.quantity for ranks in self.ranks if not ranks.uniform]
        alarm = f"NOT CALIBRATED: the ranks of {', '.join(failing)} are not uniform."
        return [alarm] * bool(failing) + _unreliable([self.tally])

    def summary(self) -> pd.DataFrame:
        """Tabulate the tests of uniformity.

        Returns
        -------
        pandas.DataFrame
            A row for each quantity, with its `p_value`, whether its ranks are `uniform`, and a `reading` in words.

        Examples
        --------
        >>> calibration = bb.calibrate("stroke", replicates=20, seed=1, workers=1, progress=False)
        >>> calibration.summary()["uniform"].tolist()
        [True, True]
        """
        import pandas as pd

        frame = pd.DataFrame([ranks.record() for ranks in self.ranks]).set_index("quantity")
        frame.columns.name = " ".join(self.alarms) or None
        return frame

    def record(self) -> dict[str, Any]:
        """Give the results as plain values, which is what `bayesbio calibrate --json` prints.

        Returns
        -------
        dict
            The results with all the ranks, ready for `json.dump`.

        Examples
        --------
        >>> bb.calibrate("stroke", replicates=20, seed=1, workers=1, progress=False).record()["failed"]
        0
        """
        return {
            "model": self.problem.name,
            "prior": self.problem.prior,
            "priors": self.priors,
            "backend": self.backend,
            "seed": self.seed,
            "calibrated": self.calibrated,
            "rewrites": list(self.rewrites),
            **asdict(self.tally),
            "quantities": [ranks.record() | {"ranks": ranks.ranks.tolist()} for ranks in self.ranks],
        }

    def paragraphs(self) -> list[list[Block]]:
        from .tables import calibration_overview

        return calibration_overview(self)

    def sheet(self) -> Sheet:
        from .figures import rank_sheet

        return rank_sheet(self)

    def page(self) -> str:
        from .pages import calibration_page

        return calibration_page(self)
