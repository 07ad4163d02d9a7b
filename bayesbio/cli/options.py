"""The options that several commands share."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from ..errors import InputError
from .questions import Questions

if TYPE_CHECKING:
    from ..report.blocks import Block

UNTRUSTWORTHY = 3  # the exit status of a result that is not to be relied on

Model = Annotated[str, Parameter(help="A case (stroke), a variant (caries/first-ten), a model file or a formula.")]
Prior = Annotated[str | None, Parameter(help='A named prior, or your own: "theta ~ Beta(alpha=2, beta=8)".')]
Json = Annotated[bool, Parameter(name="--json", help="Print JSON.")]
BookData = Annotated[
    str | None, Parameter(help="The folder of the book's companion files (or set BAYESBIO_BOOK_DATA).")
]
Encoding = Annotated[str | None, Parameter(help="The encoding of text files, as cp1252 or utf-16 (utf-8).")]
NoInstall = Annotated[bool, Parameter(help="Never download CmdStan.")]
Workers = Annotated[
    int | None, Parameter(help="The number of local processes (as many as the cores and the work can use).")
]
TableFile = Annotated[str | None, Parameter(help="Write the tables to FILE.docx, .tex, .md or .csv.")]
Scheduler = Annotated[str | None, Parameter(help="Use the Dask cluster at this address instead.")]


def pairs(option: str, items: list[str]) -> dict[str, str]:
    """Read the NAME=VALUE items of an option."""
    if malformed := [item for item in items if not all(item.partition("=")[::2])]:
        raise InputError(f"{option} takes NAME=VALUE, not '{malformed[0]}'.")
    return {name.strip(): value.strip() for name, _, value in (item.partition("=") for item in items)}


def names(items: list[str] | None) -> list[str]:
    """Split lists of quantities at each comma that is not between an element's brackets."""
    return [name.strip() for item in items or () for name in re.split(r",(?![^\[]*\])", item)]


@Parameter(name="*", group="Data")
@dataclass(frozen=True)
class Data:
    data: Annotated[list[str], Parameter(help="A data file. May be repeated.")] = field(default_factory=list)
    book_data: BookData = None
    set: Annotated[list[str], Parameter(help="One data value, as n=50.")] = field(default_factory=list)
    column: Annotated[list[str], Parameter(help="A variable's column, as bmi=BMI.")] = field(default_factory=list)
    encoding: Encoding = None
    distinct: Annotated[list[str], Parameter(help="A column whose labels differ only by case, as AA and Aa.")] = field(
        default_factory=list
    )
    family: Annotated[
        str | None, Parameter(help="A formula's outcome distribution: normal, binomial, poisson and others.")
    ] = None
    link: Annotated[
        str | None, Parameter(help="A formula's link function: identity, log, logit, probit or cloglog.")
    ] = None

    @property
    def arguments(self) -> Any:
        """The same options as the keywords of a public call."""
        return {
            "data": self.data or None,
            "book_data": self.book_data,
            "columns": pairs("--column", self.column),
            "values": pairs("--set", self.set),
            "family": self.family,
            "link": self.link,
            "encoding": self.encoding,
            "distinct": self.distinct,
        }


@Parameter(name="*", group="Sampling")
@dataclass(frozen=True)
class Sampling:
    seed: Annotated[int | None, Parameter(help="The same seed gives the same draws.")] = None
    chains: Annotated[int, Parameter(help="The number of Markov chains (4).")] = 4
    draws: Annotated[int | None, Parameter(help="Draws in each chain (as many as are needed).")] = None
    warmup: Annotated[int | None, Parameter(help="Warm-up iterations in each chain (as many as are needed).")] = None
    inits: Annotated[list[str], Parameter(help="A file of initial values. Give one for each chain.")] = field(
        default_factory=list
    )
    no_rewrite: Annotated[bool, Parameter(help="Sample the model as declared, wherever an engine can.")] = False
    no_install: NoInstall = False


@Parameter(name="*", group="Results")
@dataclass(frozen=True)
class Results:
    prob: Annotated[list[str], Parameter(help='A posterior probability, as "theta > 0.2".')] = field(
        default_factory=list
    )
    derive: Annotated[list[str], Parameter(help='Add a quantity, as "ratio = p1 / p2". May be repeated.')] = field(
        default_factory=list
    )
    monitor: Annotated[list[str], Parameter(help="Also summarise this quantity, with all its elements.")] = field(
        default_factory=list
    )
    predict: Annotated[
        list[str], Parameter(help="Add the posterior predictive distribution at new data: n=50, or a file.")
    ] = field(default_factory=list)
    level: Annotated[float | None, Parameter(help="The probability of each credible interval (0.95).")] = None
    hpd: Annotated[bool, Parameter(help="Show highest posterior density (HPD) intervals, not equal-tailed ones.")] = (
        False
    )
    sensitivity: Annotated[bool, Parameter(help="Add a prior sensitivity analysis and a prior predictive check.")] = (
        False
    )
    mode: Annotated[
        bool, Parameter(help="Add the posterior mode, the normal approximation and maximum likelihood estimates.")
    ] = False
    contour: Annotated[list[str], Parameter(help="The contour probability of a value, as theta=0.5.")] = field(
        default_factory=list
    )
    bayes_factor: Annotated[
        list[str], Parameter(help='The Bayes factor for a hypothesis, as "theta = 0.5" or "theta < 0.5".')
    ] = field(default_factory=list)
    diagnostics: Annotated[bool, Parameter(help="Add Geweke's and the other classical convergence diagnostics.")] = (
        False
    )
    hierarchy: Annotated[bool, Parameter(help="Add shrinkage, intraclass correlation and empirical Bayes.")] = False
    criteria: Annotated[bool, Parameter(help="Add DIC, WAIC, LOO and other information criteria.")] = False
    influence: Annotated[bool, Parameter(help="List the most outlying and most influential observations.")] = False
    predictive_check: Annotated[bool, Parameter(help="Add a posterior predictive check.")] = False
    questions: Questions = field(default_factory=Questions)
    as_json: Json = False
    out: Annotated[str | None, Parameter(help="Save the fit to FILE.nc; several get a file each.")] = None
    table: TableFile = None
    methods: Annotated[str | None, Parameter(help="Write a methods paragraph to FILE.docx, .tex, .md or .txt.")] = None
    report: Annotated[str | None, Parameter(help="Write a self-contained report to FILE.html.")] = None
    plot: Annotated[str | None, Parameter(help="Write a plot to FILE.png, .svg or .pdf.")] = None
    plot_kind: Annotated[
        str | None,
        Parameter(help="posterior, forest, effects, priors, updating, trace, residuals and others."),
    ] = None


def forbid_install(forbidden: bool) -> None:
    if forbidden:
        os.environ["BAYESBIO_NO_INSTALL"] = "1"


def print_json(record: Any) -> None:
    print(json.dumps(record, indent=1, allow_nan=False))


def notice(text: str) -> None:
    with suppress(OSError):  # a log on a full disk must not cost the results
        print(text, file=sys.stderr)


def table_writer(path: str | None, inputs: Iterable[str]) -> Callable[[Callable[[], Iterable["Block"]]], None]:
    """Checks the path of --table at once. The function that it returns writes the tables, if there is a path."""
    from ..report.export import tables_and_warnings, write_blocks
    from ..report.outputs import TABLES, checked_output

    target = None if path is None else checked_output(path, TABLES, inputs)

    def write(blocks: Callable[[], Iterable["Block"]]) -> None:
        if target:
            notice(f"Wrote {write_blocks(tables_and_warnings(blocks()), target)}")

    return write


def attempt_all(*steps: Callable[[], object]) -> None:
    """Runs every step, so that one output that fails does not cost the others. Then raises the last failure."""
    failures: list[Exception] = []
    for step in steps:
        try:
            step()
        except Exception as error:
            failures.append(error)
    for failure in failures[:-1]:
        notice(f"Error: {failure}")
    if failures:
        raise failures[-1]
