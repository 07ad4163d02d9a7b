"""The public calls."""

from __future__ import annotations

import os
import platform
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from ..analysis.engines import translation
from ..analysis.forecast import prediction
from ..data import with_encoding
from ..errors import EngineUnavailable, InputError
from ..inference import fitting
from ..inference.backends import Backend, backend_names, find_backend, find_engine, find_sampler, sampler_names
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
from .arguments import DataArguments, DataLike, InitsLike, ModelKeywords, as_list, expand_keywords, single_prior
from .comparison import Comparison
from .fit import Fit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def plan(model: ModelLike, prior: PriorLike | None, rewrite: bool, data: DataArguments, inits: InitsLike = ()) -> Plan:
    """Read and check the model, the prior, the data and the initial values, ready for any backend."""
    options = DataOptions(**data)
    problem = subject_of(model, options.encoding).problem(prior, options)
    init_sources = with_encoding(inits if isinstance(inits, list | tuple) else [inits], options.encoding)
    return Plan(problem, rewrite, read_inits(init_sources, problem.bound))


@expand_keywords(ModelKeywords)
def fit(
    model: ModelLike,
    data: DataLike = None,
    *,
    backend: str | Backend = "auto",
    prior: PriorLike | None = None,
    priors: PriorLike | None = None,
    seed: int | None = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int | None = None,
    level: float = 0.95,
    rewrite: bool = True,
    inits: InitsLike = (),
    monitor: Sequence[str] = (),
    progress: bool = True,
    **keywords: Unpack[ModelKeywords],
) -> Fit:
    """Fit a formula, a case, a model file or a `Model`.

    Parameters
    ----------
    model : str, path, Model or Case
        A formula such as "sbp ~ age", the name of a case such as "stroke", a model file, or a model.
    data : DataFrame, dict, path, Data or a list of these, optional
        The data. They replace a case's data.
    backend : str or Backend, default "auto"
        "exact", "native", "pymc", "numpyro" or "stan". By default "exact" where it applies, and otherwise "native".
    prior, priors : str or dict, optional
        Under either name: one of a case's named priors, text such as "theta ~ Beta(alpha=2, beta=8)", or a dict of
        distributions by parameter. The parameters that it does not name keep their default priors.
    seed : int, optional
        The same seed gives the same draws.
    chains : int, default 4
        The number of Markov chains.
    draws, warmup : int, optional
        The numbers of draws and of warm-up iterations in each chain. By default, as many as are needed.
    level : float, default 0.95
        The probability of the credible intervals.
    rewrite : bool, default True
        Whether the model may be rewritten into one that has the same posterior and is quicker to sample.
    inits : dict, path or a list of these, optional
        Initial values: one set for all the chains, or one for each.
    monitor : list of str, optional
        Further quantities to summarise, with all their elements.
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    Fit
        The posterior. A fit that has not converged is marked and raises no error, so check `converged`.

    Raises
    ------
    InputError
        If the model, the data or an argument is wrong.
    EngineError
        If an engine fails.

    Examples
    --------
    >>> fit = bb.fit("stroke", prior="flat", progress=False)
    >>> round(fit.prob("theta > 0.2"), 2)
    0.56

    A regression, with a prior for its slope. These data are made up.

    >>> patients = {"age": [35, 42, 50, 57, 63, 71], "sbp": [118, 125, 129, 139, 141, 152]}
    >>> slope_prior = {"beta_age": bb.dist.Normal(mean=0, sd=1)}
    >>> fit = bb.fit("sbp ~ age", patients, priors=slope_prior, seed=1, progress=False)
    >>> float(fit.summary().loc["beta_age", "median"].round(1))
    0.9
    """
    request = Request(seed, chains, draws, warmup, level, rewrite)
    model_plan = plan(model, single_prior(prior, priors), rewrite, {"data": data, **keywords}, inits)
    chosen_backend = fitting.choose_backend(backend, model_plan)
    return Fit(fitting.fit(model_plan, chosen_backend, request, progress_display(progress), as_list(monitor)))


@expand_keywords(ModelKeywords)
def compare(
    *models: ModelLike | pd.DataFrame | Mapping[str, Any] | Data,
    data: DataLike = None,
    backends: Sequence[str] = (),
    priors: Sequence[PriorLike] | PriorLike = (),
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
    **keywords: Unpack[ModelKeywords],
) -> Comparison:
    """Fit each model under each prior with each backend, and set the posteriors side by side.

    Parameters
    ----------
    *models : str, path, Model or Case
        One or more models, in any form that `fit` takes. A data frame, a dict or a `Data` may follow the last.
    data : DataFrame, dict, path, Data or a list of these, optional
        The data, if they do not follow the models. A data file must be given here.
    backends : list of str, optional
        Any of "exact", "native", "pymc", "numpyro" and "stan". By default, all that apply except "native".
    priors : list of str or dict, optional
        The alternative priors, each in any form that `fit` takes. By default, the model's default prior.
    seed : int, optional
        The same seed gives the same draws.
    chains : int, default 4
        The number of Markov chains in each fit.
    draws, warmup : int, optional
        The numbers of draws and of warm-up iterations in each chain. By default, as many as are needed.
    level : float, default 0.95
        The probability of the credible intervals.
    rewrite : bool, default True
        Whether a model may be rewritten into one that has the same posterior and is quicker to sample.
    inits : dict, path or a list of these, optional
        Initial values: one set for all the chains, or one for each.
    monitor : list of str, optional
        Further quantities to summarise, with all their elements.
    progress : bool, default True
        Whether to show a progress bar.
    workers : int, optional
        The number of local processes. By default, as many as the cores and the work can use.
    scheduler : str, optional
        The address of a Dask cluster to use instead.

    Returns
    -------
    Comparison
        The fits, and whether the backends agree.

    Examples
    --------
    >>> comparison = bb.compare("stroke", priors=["ecass2", "flat"], backends=["exact"], progress=False)
    >>> comparison.summary()["mean"].round(3).tolist()
    [0.125, 0.212]
    """
    if models and _is_data(models[-1]):
        if data is not None:
            raise InputError("The data are given twice: after the models, and as data=.")
        data = cast("DataLike", models[-1])
        models = models[:-1]
    if not models:
        raise InputError("Give one or more models to compare.")
    request = Request(seed, chains, draws, warmup, level, rewrite)
    plans = [
        plan(cast("ModelLike", model), prior, rewrite, {"data": data, **keywords}, inits)
        for model in models
        for prior in as_list(priors) or [None]
    ]
    display = progress_display(progress)
    executor = Executor(workers, scheduler)
    posteriors, skipped = fit_all(plans, as_list(backends), request, display, as_list(monitor), executor)
    return Comparison(tuple(map(Fit, posteriors)), tuple(skipped))


def _is_data(argument: object) -> bool:
    """A data frame is known by its columns, so that pandas need not be imported."""
    return isinstance(argument, Mapping | Data) or hasattr(argument, "columns")


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a fit that was saved. Nothing in the file is run.

    Parameters
    ----------
    path : str or path
        A netCDF file written by `Fit.save`, or by `--out` on the command line.

    Returns
    -------
    Fit
        The fit, with its model, data and draws.

    Examples
    --------
    >>> path = bb.fit("stroke", progress=False).save("stroke.nc")
    >>> bb.load(path).names
    ['theta']
    """
    from ..inference.saving import storage

    return Fit(storage.load(path))


@expand_keywords(ModelKeywords)
def prior_predictive(
    model: ModelLike,
    data: DataLike = None,
    *,
    prior: PriorLike | None = None,
    priors: PriorLike | None = None,
    draws: int = 1000,
    seed: int | None = None,
    **keywords: Unpack[ModelKeywords],
) -> dict[str, Array]:
    """Draw parameters from the prior, and outcomes given those, for a prior predictive check.

    Parameters
    ----------
    model : str, path, Model or Case
        The model, in any form that `fit` takes. Its priors must be proper.
    data : DataFrame, dict, path, Data or a list of these, optional
        The data, which give the covariates and the sample size. They replace a case's data.
    prior, priors : str or dict, optional
        The prior, under either name and in any form that `fit` takes.
    draws : int, default 1000
        The number of draws.
    seed : int, optional
        The same seed gives the same draws.

    Returns
    -------
    dict of str to numpy.ndarray
        The parameters and outcomes by name. Each array has a row for each draw.

    Examples
    --------
    >>> drawn = bb.prior_predictive("stroke", draws=4000, seed=1)
    >>> round(float(drawn["events"].mean()))
    4
    """
    request = Request(seed, chains=1, draws=draws)
    options = DataOptions(data, **keywords, needs_outcomes=False)
    problem = subject_of(model, options.encoding).problem(single_prior(prior, priors), options)
    drawn = prediction.prior_predictive(problem, draws, request.seed)
    return {name: drawn.shaped(name) for name in reported_names(drawn.bound)}


def cases() -> list[Case]:
    """List every installed case study.

    Returns
    -------
    list of Case
        The cases of bayesbio and of any package that adds some.

    Examples
    --------
    >>> "stroke" in [case.name for case in bb.cases()]
    True
    """
    return [find_case(name) for name in case_names()]


def case(name: str) -> Case:
    """Find one case study by its name.

    Parameters
    ----------
    name : str
        A name that `bayesbio list` prints.

    Returns
    -------
    Case
        Its question, model, priors, variants and data.

    Examples
    --------
    >>> "flat" in bb.case("stroke").priors
    True
    """
    return find_case(name)


@expand_keywords(ModelKeywords)
def code(
    model: ModelLike,
    backend: str,
    data: DataLike = None,
    *,
    prior: PriorLike | None = None,
    priors: PriorLike | None = None,
    rewrite: bool = False,
    **keywords: Unpack[ModelKeywords],
) -> str:
    """Write a model as the source code that an engine runs.

    Parameters
    ----------
    model : str, path, Model or Case
        The model, in any form that `fit` takes.
    backend : str
        The engine: "pymc", "numpyro" or "stan".
    data : DataFrame, dict, path, Data or a list of these, optional
        The data. They replace a case's data.
    prior, priors : str or dict, optional
        The prior, under either name and in any form that `fit` takes.
    rewrite : bool, default False
        Whether to show the model as it is rewritten for speed, and not as it was declared.

    Returns
    -------
    str
        The source, followed by a block for the recovered and derived quantities.

    Examples
    --------
    >>> "binomial_lpmf(events | n, theta)" in bb.code("stroke", "stan")
    True
    """
    return find_engine(backend).code(plan(model, single_prior(prior, priors), rewrite, {"data": data, **keywords}))


@expand_keywords(ModelKeywords)
def graph(
    model: ModelLike,
    data: DataLike = None,
    *,
    prior: PriorLike | None = None,
    priors: PriorLike | None = None,
    path: str | os.PathLike[str] | None = None,
    **keywords: Unpack[ModelKeywords],
) -> Figure:
    """Draw a model's directed acyclic graph, with plates.

    Parameters
    ----------
    model : str, path, Model or Case
        The model, in any form that `fit` takes.
    data : DataFrame, dict, path, Data or a list of these, optional
        The data. A model can be drawn without any.
    prior, priors : str or dict, optional
        The prior, under either name and in any form that `fit` takes.
    path : str or path, optional
        A .png, .svg or .pdf file in which to save the plot.

    Returns
    -------
    matplotlib.figure.Figure
        The plot.

    Examples
    --------
    >>> plot = bb.graph("stroke", path="stroke.svg")
    """
    from ..report.figures.graph import draw_graph
    from ..report.model import with_any_data

    prior = single_prior(prior, priors)
    options = DataOptions(data, **keywords)
    subject, problem = with_any_data(subject_of(model, options.encoding), prior, options)
    _, model_with_prior = subject.with_prior(prior)
    return draw_graph(subject.name, model_with_prior.declaration, problem, path)


@expand_keywords(ModelKeywords)
def export(
    model: ModelLike,
    backend: str,
    folder: str | os.PathLike[str],
    data: DataLike = None,
    *,
    prior: PriorLike | None = None,
    priors: PriorLike | None = None,
    rewrite: bool = False,
    **keywords: Unpack[ModelKeywords],
) -> list[Path]:
    """Write an engine's source, the data and a `run.py` that fits the model without bayesbio.

    Parameters
    ----------
    model : str, path, Model or Case
        The model, in any form that `fit` takes.
    backend : str
        The engine: "pymc", "numpyro" or "stan".
    folder : str or path
        Where to write. It is created if need be. No file in it is overwritten.
    data : DataFrame, dict, path, Data or a list of these, optional
        The data. They replace a case's data.
    prior, priors : str or dict, optional
        The prior, under either name and in any form that `fit` takes.
    rewrite : bool, default False
        Whether to write the model as it is rewritten for speed, and not as it was declared.

    Returns
    -------
    list of pathlib.Path
        The files of the program.

    Examples
    --------
    >>> "run.py" in [path.name for path in bb.export("stroke", "stan", "stroke-in-stan")]
    True
    """
    model_plan = plan(model, single_prior(prior, priors), rewrite, {"data": data, **keywords})
    problem = model_plan.problem
    about = (f"{problem.name}, under the prior {problem.prior}.", problem.data.source, problem.data.caveat)
    texts = find_engine(backend).export(model_plan) | {"ABOUT.txt": " ".join(filter(None, about)) + "\n"}
    return _write_without_overwriting(folder, texts)


def _write_without_overwriting(folder: str | os.PathLike[str], texts: Mapping[str, str]) -> list[Path]:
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


@expand_keywords(ModelKeywords)
def check_translation(
    model: ModelLike,
    data: DataLike = None,
    *,
    backends: Sequence[str] = (),
    prior: PriorLike | None = None,
    priors: PriorLike | None = None,
    points: int = 10,
    seed: int = 0,
    progress: bool = True,
    **keywords: Unpack[ModelKeywords],
) -> list[translation.TranslationCheck]:
    """Check that each engine computes the model's log density, by comparing it with bayesbio's at random points.

    Parameters
    ----------
    model : str, path, Model or Case
        The model, in any form that `fit` takes.
    data : DataFrame, dict, path, Data or a list of these, optional
        The data. They replace a case's data.
    backends : list of str, optional
        Any of "native", "pymc", "numpyro" and "stan". By default, every one that is available.
    prior, priors : str or dict, optional
        The prior, under either name and in any form that `fit` takes.
    points : int, default 10
        The number of random points, at most 1000.
    seed : int, default 0
        Chooses the points.
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    list of TranslationCheck
        For each engine, a check of the model as declared and, if that differs, as rewritten. Each has the largest
        relative `error`, and says whether the densities are `equal`.

    Examples
    --------
    >>> checks = bb.check_translation("stroke", backends=["native"], points=3, progress=False)
    >>> all(check.equal for check in checks)
    True
    """
    if not (isinstance(points, Integral) and 1 <= points <= 1000):
        raise InputError("points must be a whole number from 1 to 1000.")
    declared = plan(model, single_prior(prior, priors), False, {"data": data, **keywords})
    rewritten = Plan(declared.problem)
    display = progress_display(progress)
    checks = []
    for engine in map(find_sampler, as_list(backends) or sampler_names()):
        try:
            is_rewritten = rewritten.for_engines.rewrites != declared.rewrites
            for version in (declared, rewritten) if is_rewritten else (declared,):
                checks.append(translation.check_translation(version, engine, points, Request(seed).seed or 0, display))
        except EngineUnavailable as error:
            if backends:
                raise
            display.notice(f"{engine.name} was not checked. {error}")
    return checks


def doctor() -> dict[str, Any]:
    """Report what is installed, what is missing and how to get it, and where the cache is.

    Returns
    -------
    dict
        The `python` version, the `system`, the number of `cores`, the status of the `backends`, and the `cache`.

    Examples
    --------
    >>> bb.doctor()["backends"]["exact"]["usable"]
    True
    """
    statuses = {name: find_backend(name).status() for name in backend_names()}
    return {
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "cores": cores(),
        "backends": {name: {"usable": usable, "status": status} for name, (usable, status) in statuses.items()},
        "cache": {"folder": str(cache.root()), "bytes": cache.size()},
    }
