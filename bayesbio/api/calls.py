"""The public calls."""

from __future__ import annotations

import os
import platform
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from ..analysis.engines import translation
from ..analysis.forecast import prediction
from ..data import with_encoding
from ..errors import EngineUnavailable, InputError
from ..inference import fitting
from ..inference.backends import Backend, backend_names, engine_names, find_backend, find_engine
from ..inference.comparison import fit_all
from ..inference.plan import Plan
from ..inference.quantities import reported_names
from ..inference.saving.files import atomically
from ..inference.settings import Request, cores
from ..inference.starting.inits import read_inits
from ..inference.workers import cache
from ..inference.workers.executor import Executor
from ..numerics.arrays import Array
from ..registry.case import Case, Data
from ..registry.catalogue import case_names, find_case
from ..registry.resolve import DataOptions, ModelLike, PriorLike, subject_of
from ..report.progress import progress_display
from .comparison import Comparison
from .fit import Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..data import Source

type InitsLike = Source | list[Source] | tuple[Source, ...]  # initial values: one source, or one for each chain


class DataArguments(TypedDict, total=False):
    """Every call that takes a model takes these."""

    data: Source | Data | Sequence[Source] | None  # replaces a case's own data
    columns: Mapping[str, str]  # which column feeds a name
    values: Mapping[str, object]  # single values, which win over the data
    book_data: str | os.PathLike[str] | None
    family: str | None  # of the outcome, if the model is the text of a formula
    link: str | None
    encoding: str | None  # of the text files, if it is not UTF-8
    distinct: str | Sequence[str]  # columns whose labels may differ only by case, spacing or a final stop


def plan(model: ModelLike, prior: PriorLike | None, rewrite: bool, data: DataArguments, inits: InitsLike = ()) -> Plan:
    if extra := data.keys() - DataArguments.__optional_keys__:
        raise TypeError(f"unexpected keyword argument '{min(extra)}'")
    options = DataOptions(**data)
    problem = subject_of(model, options.encoding).problem(prior, options)
    init_sources = with_encoding(inits if isinstance(inits, list | tuple) else [inits], options.encoding)
    return Plan(problem, rewrite, read_inits(init_sources, problem.bound))


def fit(
    model: ModelLike,
    *,
    backend: str | Backend = "auto",
    prior: PriorLike | None = None,
    seed: int | None = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int | None = None,
    level: float = 0.95,
    rewrite: bool = True,
    inits: InitsLike = (),
    monitor: Sequence[str] = (),
    progress: bool = True,
    **data: Unpack[DataArguments],
) -> Fit:
    """Fit a case, a formula, a model file or a `Model`. Check `converged` on the result."""
    request, own = Request(seed, chains, draws, warmup, level, rewrite), plan(model, prior, rewrite, data, inits)
    chosen = fitting.choose_backend(backend, own)
    return Fit(fitting.fit(own, chosen, request, progress_display(progress), _listed(monitor)))


def compare(
    *models: ModelLike,
    backends: Sequence[str] = (),
    priors: Sequence[PriorLike] = (),
    seed: int | None = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int | None = None,
    level: float = 0.95,
    rewrite: bool = True,
    inits: InitsLike = (),
    monitor: Sequence[str] = (),
    progress: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    **data: Unpack[DataArguments],
) -> Comparison:
    """Fit each model under each prior with each of `backends`, or with every backend that applies."""
    if not models:
        raise InputError("Give one or more models to compare.")
    request = Request(seed, chains, draws, warmup, level, rewrite)
    plans = [plan(model, prior, rewrite, data, inits) for model in models for prior in _listed(priors) or [None]]
    display, executor = progress_display(progress), Executor(workers, scheduler)
    fits, skipped = fit_all(plans, _listed(backends), request, display, _listed(monitor), executor)
    return Comparison(tuple(map(Fit, fits)), tuple(skipped))


def load(path: str | os.PathLike[str]) -> Fit:
    """A fit that was saved. Nothing in the file is run."""
    from ..inference.saving import storage

    return Fit(storage.load(path))


def prior_predictive(
    model: ModelLike,
    *,
    prior: PriorLike | None = None,
    draws: int = 1000,
    seed: int | None = None,
    **data: Unpack[DataArguments],
) -> dict[str, Array]:
    """Parameters from their priors, which must be proper, and outcomes from those. Each has a row for each draw."""
    request = Request(seed, chains=1, draws=draws)
    options = DataOptions(**data, needs_outcomes=False)
    drawn = prediction.prior_predictive(
        subject_of(model, options.encoding).problem(prior, options), draws, request.seed
    )
    return {name: drawn.shaped(name) for name in reported_names(drawn.bound)}


def _listed(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | Mapping) else list(items)


def cases() -> list[Case]:
    """Every installed case study."""
    return [find_case(name) for name in case_names()]


def case(name: str) -> Case:
    """One case study, by its name."""
    return find_case(name)


def code(
    model: ModelLike,
    backend: str,
    *,
    prior: PriorLike | None = None,
    rewrite: bool = False,
    **data: Unpack[DataArguments],
) -> str:
    """The source that an engine runs, followed by a block for the recovered and derived quantities."""
    return find_engine(backend).code(plan(model, prior, rewrite, data))


def graph(
    model: ModelLike,
    *,
    prior: PriorLike | None = None,
    path: str | os.PathLike[str] | None = None,
    **data: Unpack[DataArguments],
) -> Figure:
    """The model's directed graph, with plates. With `path` the figure is also saved."""
    from ..report.figures.graph import draw_graph
    from ..report.model import with_any_data

    subject, problem = with_any_data(subject_of(model, data.get("encoding")), prior, DataOptions(**data))
    return draw_graph(subject.name, subject.with_prior(prior)[1].declaration, problem, path)


def export(
    model: ModelLike,
    backend: str,
    folder: str | os.PathLike[str],
    *,
    prior: PriorLike | None = None,
    rewrite: bool = False,
    **data: Unpack[DataArguments],
) -> list[Path]:
    """Write that source with its data and a `run.py` that needs no bayesbio. No other file is overwritten."""
    own = plan(model, prior, rewrite, data)
    about = " ".join(
        filter(
            None,
            (
                f"{own.problem.name}, under the prior {own.problem.prior}.",
                own.problem.data.source,
                own.problem.data.caveat,
            ),
        )
    )
    texts = find_engine(backend).export(own) | {"ABOUT.txt": about + "\n"}
    target = Path(folder).expanduser()
    files = {target / name: text.encode() for name, text in texts.items()}
    try:
        if changed := [path for path, content in files.items() if path.exists() and path.read_bytes() != content]:
            raise InputError(
                f"{changed[0]} exists and differs from what would be written. Remove it, or choose another folder."
            )
        target.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            if not path.exists():
                with atomically(path) as temporary:
                    temporary.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write to {os.fspath(folder)}: {error.strerror}.") from None
    return list(files)


def check_translation(
    model: ModelLike,
    *,
    backends: Sequence[str] = (),
    prior: PriorLike | None = None,
    points: int = 10,
    seed: int = 0,
    progress: bool = True,
    **data: Unpack[DataArguments],
) -> list[translation.TranslationCheck]:
    """Each engine's log density against the evaluator's: as declared and, if that differs, as rewritten."""
    if not (isinstance(points, Integral) and 1 <= points <= 1000):
        raise InputError("points must be a whole number from 1 to 1000.")
    declared, display, checks = plan(model, prior, False, data), progress_display(progress), []
    rewritten = Plan(declared.problem)
    for engine in map(find_engine, _listed(backends) or engine_names()):
        try:
            for each in (declared, rewritten) if rewritten.for_engines.rewrites != declared.rewrites else (declared,):
                checks.append(translation.check_translation(each, engine, points, Request(seed).seed or 0, display))
        except EngineUnavailable as error:
            if backends:
                raise
            display.notice(f"{engine.name} was not checked. {error}")
    return checks


def doctor() -> dict[str, Any]:
    """What is installed, what is missing and how to get it, and where the cache is."""
    statuses = {name: find_backend(name).status() for name in backend_names()}
    return {
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "cores": cores(),
        "backends": {name: {"usable": usable, "status": status} for name, (usable, status) in statuses.items()},
        "cache": {"folder": str(cache.root()), "bytes": cache.size()},
    }
