"""`select`: checks the options, and runs one method."""

from collections.abc import Sequence
from dataclasses import replace
from inspect import signature
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np

from ..api.arguments import DataKeywords, DataLike, expand_keywords
from ..errors import InputError, unknown
from ..inference.fitting import with_seed
from ..inference.progress import Progress
from ..inference.settings import Request
from ..model.builder import dist
from ..model.builder.dist import Dist
from ..registry.resolve import DataOptions, ModelLike
from ..report.progress import progress_display
from . import engines, mc3, priors
from .averaging import average_coefficients
from .design import Design, design_of
from .marginal_likelihood import MarginalLikelihood
from .priors import NumberOrPrior
from .result import SHRINKAGE_METHODS, Selection
from .space import ModelProbabilities, ModelSpace, enumerate_models

_SUBSET_OPTIONS = ("inclusion", "keep", "heredity", "search", "window", "razor", "most")
_ENGINE_OPTIONS = ("backend", "draws")
# The options that each method takes.
METHODS = {
    "g": (*_SUBSET_OPTIONS, "g"),
    "bic": (*_SUBSET_OPTIONS, "full_variance"),
    "hyper-g": (*_SUBSET_OPTIONS, "g"),
    "spike-and-slab": (*_SUBSET_OPTIONS, "slab", "standardise"),
    "ssvs": (*_SUBSET_OPTIONS, "slab", "spike", "standardise", *_ENGINE_OPTIONS),
    **dict.fromkeys(SHRINKAGE_METHODS, ("penalty", *_ENGINE_OPTIONS)),
}
MOST_ENUMERATED = 22  # candidates, on request
ALLOWED_ERRORS = 4.5  # Monte Carlo errors by which an engine's inclusion probability may differ
LAPLACE_ERROR = 0.02


@expand_keywords(DataKeywords)
def select(
    model: ModelLike,
    data: DataLike = None,
    *,
    method: str = "g",
    inclusion: NumberOrPrior = None,
    keep: Sequence[str] = (),
    heredity: bool = True,
    g: NumberOrPrior = None,
    slab: float | None = None,
    spike: float | None = None,
    standardise: bool = True,
    full_variance: bool = False,
    penalty: Dist | str | None = None,
    search: str = "auto",
    window: float | None = None,
    razor: bool = False,
    most: int | None = None,
    backend: str | None = None,
    draws: int | None = None,
    seed: int | None = None,
    level: float = 0.95,
    progress: bool = True,
    **keywords: Unpack[DataKeywords],
) -> Selection:
    """Find which terms of a regression belong in the model, and average the coefficients over the models.

    Every subset of the formula's terms is a model. With up to 16 candidates the models are usually enumerated, and
    with more they are sampled by Markov chain Monte Carlo model composition (MC3).

    Parameters
    ----------
    model : str or Model
        A formula such as `"y ~ age + bmi"`, or a case that has one. `"y ~ ."` takes all the other columns.
    method : str, default "g"
        The prior of the coefficients: "g" (Zellner's g-prior), "hyper-g", "bic", "spike-and-slab", "ssvs" (stochastic
        search variable selection), "lasso", "ridge" or "elastic-net". The last three shrink, but drop no term.
    inclusion : float, distribution or str, optional
        The prior inclusion probability of each candidate, or a beta prior for it. The default is 0.5 for up to 20
        candidates. With more, it is a beta prior that expects ten of them in the model.
    keep : sequence of str, optional
        The terms that are in every model.
    heredity : bool, default True
        Whether an interaction may be in a model only together with its main effects.
    g : float, distribution or str, optional
        Zellner's g, or a prior for it. For the method "g", the default is the number of observations.
    slab : float, optional
        The prior SD of a coefficient that is in the model. The default is a unit-information prior.
    spike : float, optional
        For "ssvs", the prior SD of a coefficient that is not in the model. The default is about one standard error.
    standardise : bool, default True
        Whether `slab` and `spike` refer to the coefficient for one SD of a column, and not for one unit.
    full_variance : bool, default False
        For "bic" with a normal outcome, whether to fix the residual variance at the full model's estimate.
    penalty : distribution or str, optional
        For the shrinkage methods, the prior of the penalty. The default is `Gamma(shape=1, rate=0.1)`.
    search : {"auto", "all", "mc3"}, default "auto"
        Whether to enumerate all the models, which is possible for up to 22 candidates, or to sample them.
    window : float, optional
        Occam's window: keep only the models whose probability is within this ratio of the best one's.
    razor : bool, default False
        Whether to drop a model that has a more probable submodel.
    most : int, optional
        Keep only this number of the most probable models.
    backend : str, optional
        The engine that samples "ssvs" or a shrinkage method.
    draws : int, optional
        The number of draws in each of that engine's chains.
    seed : int, optional
        The same seed gives the same result.
    level : float, default 0.95
        The probability of the credible intervals.
    progress : bool, default True
        Whether to show progress.

    Returns
    -------
    Selection
        The inclusion probabilities, the most probable models and the averaged coefficients. Check its `converged`.

    Examples
    --------
    >>> selection = bb.select("diabetes", seed=1, progress=False)
    >>> selection.best_model
    ('sex', 'bmi', 'bp', 's3', 's5')
    >>> round(selection.inclusion["sex"], 2)
    0.98
    """
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    given = dict(locals())
    defaults = {name: parameter.default for name, parameter in signature(select).parameters.items()}
    for name in dict.fromkeys(name for names in METHODS.values() for name in names):
        if name not in METHODS[method] and (len(keep) if name == "keep" else given[name] != defaults[name]):
            methods_with_option = ", ".join(other for other, names in METHODS.items() if name in names)
            raise InputError(f"The method {method} does not take {name}. These do: {methods_with_option}.")
    if search not in ("auto", "all", "mc3"):
        raise unknown("search", search, ("auto", "all", "mc3"))
    if not all(
        value is None or (isinstance(value, kind) and float(value) >= 1)
        for value, kind in ((window, Real), (most, Integral))
    ):
        raise InputError("window is a ratio of at least 1, such as 20, and most a number of models.")
    seed = with_seed(Request(seed, draws=draws, level=level)).seed or 0
    design = design_of(model, DataOptions(data, **keywords))
    rng = np.random.default_rng(seed)
    sampling = {"backend": backend or "auto", "draws": draws, "seed": seed, "level": level, "progress": progress}
    if method in SHRINKAGE_METHODS:
        return _select_by_shrinkage(design, method, penalty, sampling)
    space, model_note = priors.model_prior(design, inclusion, keep, heredity)
    if method == "bic":
        prior, coefficient_note = priors.bic(design, full_variance)
    elif method in ("g", "hyper-g"):
        prior, coefficient_note = priors.zellner_prior(design, g, method == "hyper-g")
    else:
        prior, coefficient_note = priors.spike_and_slab_prior(
            design, slab, spike, narrow=method == "ssvs", standardise=standardise
        )
    windowed = window is not None or razor or most is not None
    sampled = backend is not None or draws is not None
    if sampled and (windowed or space.needs.any()):
        raise InputError("An engine samples every model: give it no window, and heredity=False with interactions.")
    marginal = MarginalLikelihood(design, prior)
    marginal.refuse_aliased(space.needs)
    weighted, search_note, problems = _search(space, marginal, search, rng, progress_display(progress))
    notes = [
        coefficient_note,
        model_note,
        search_note + " Marginal likelihoods are by Laplace's approximation." * (not design.normal and not prior.bic),
    ]
    if windowed:
        in_window = weighted.in_window(window, razor, most)
        window_mass = min(weighted.probabilities[0] / in_window.probabilities[0], 1)
        notes.append(
            f"Occam's window keeps {len(in_window.models):,} models, "
            f"which had a posterior probability of {window_mass:.2g}."
        )
        weighted = in_window
    selection = Selection(
        design, method, average_coefficients(weighted, marginal, rng), weighted, notes, seed, level, problems
    )
    return _ssvs_on_engine(selection, marginal, space, sampling) if sampled else selection


def _search(
    space: ModelSpace, marginal: MarginalLikelihood, search: str, rng: np.random.Generator, progress: Progress
) -> tuple[ModelProbabilities, str, list[str]]:
    candidates = len(space.free)
    if search == "all" and candidates > MOST_ENUMERATED:
        raise InputError(f"{candidates} candidates are too many to enumerate: the limit is {MOST_ENUMERATED}. Use mc3.")
    quick = candidates <= 8 or (candidates <= 16 and 2**candidates * marginal.rows <= 1e7)
    if search == "all" or not candidates or (search == "auto" and quick):
        weighted = enumerate_models(space, marginal)
        return weighted, f"All {len(weighted.models):,} models were enumerated.", []
    progress.begin("MC3")
    try:
        weighted, steps, problem = mc3.sample_models(space, marginal, rng, progress)
    finally:
        progress.end()
    return weighted, f"MC3 ran {mc3.CHAINS} chains for {steps:,} steps.", [problem] if problem else []


def _select_by_shrinkage(
    design: Design, method: str, penalty: Dist | str | None, sampling: dict[str, Any]
) -> Selection:
    prior = dist.Gamma(shape=1, rate=0.1) if penalty is None else priors.parse_option(penalty)
    if not isinstance(prior, Dist):
        raise InputError(f"penalty is a prior, such as Gamma(shape=1, rate=0.1), not {penalty!r}.")
    fit = engines.fit_shrinkage(design, method, prior, **sampling)
    penalties = {"lasso": "lambda1 squared has", "ridge": "lambda2 has"}.get(method, "lambda1 squared and lambda2 have")
    notes = [f"On columns of unit length, {penalties} the prior {prior!r}.", f"Sampled by {fit.backend}."]
    coefficients = engines.coefficients_of(fit)
    return Selection(design, method, coefficients, None, notes, sampling["seed"], fit.level, fit.verdict.problems, fit)


def _ssvs_on_engine(
    integrated: Selection, marginal: MarginalLikelihood, space: ModelSpace, sampling: dict[str, Any]
) -> Selection:
    """A chain can sit in the spike or the slab and look converged, so it is checked against the search over models."""
    design = integrated.design
    reference = integrated.weighted
    fit, weighted = engines.fit_ssvs(design, marginal.prior, space, **sampling)
    assert reference is not None
    assert weighted.errors is not None
    expected = reference.inclusion
    differences = abs(weighted.inclusion - reference.inclusion)
    errors = np.maximum(weighted.errors, np.sqrt(expected * (1 - expected) / fit.posterior.draws.count))
    errors = np.hypot(errors, 0 if reference.errors is None else reference.errors)
    excess = differences - ALLOWED_ERRORS * errors - (0.002 if design.normal else LAPLACE_ERROR)
    problems = [*integrated.problems, *fit.verdict.problems]
    worst = excess.argmax()
    note = (
        f"Sampled by {fit.backend}, whose inclusion probabilities are within {differences.max():.3f} of the search's."
    )
    if excess[worst] > 0:
        problems.append(
            f"{fit.backend} includes {design.terms[worst]} with probability {weighted.inclusion[worst]:.3f}, but with "
            f"the coefficients integrated out it is {expected[worst]:.3f}. Leave out the backend, or widen the spike."
        )
    notes = [*integrated.notes, note]
    return replace(
        integrated, averaged=engines.coefficients_of(fit), weighted=weighted, notes=notes, problems=problems, fit=fit
    )
