"""`select`: checks the options, and runs one method."""

from collections.abc import Sequence
from dataclasses import replace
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
from .averaging import averaged
from .design import Design, design_of
from .evidence import Evidence
from .priors import Given
from .result import Selection
from .space import Space, Weighted, enumerated

_SUBSETS = ("inclusion", "keep", "heredity", "search", "window", "razor", "most")
_SAMPLED = ("backend", "draws")
# The options that each method takes.
METHODS = {
    "g": (*_SUBSETS, "g"),
    "bic": (*_SUBSETS, "full_variance"),
    "hyper-g": (*_SUBSETS, "g"),
    "spike-and-slab": (*_SUBSETS, "slab", "standardise"),
    "ssvs": (*_SUBSETS, "slab", "spike", "standardise", *_SAMPLED),
    **dict.fromkeys(("lasso", "ridge", "elastic-net"), ("penalty", *_SAMPLED)),
}
MOST_ENUMERATED = 22  # candidates, on request
ERRORS = 4.5  # Monte Carlo errors by which an engine's inclusion probability may differ
LAPLACE_ERROR = 0.02


@expand_keywords(DataKeywords)
def select(
    model: ModelLike,
    data: DataLike = None,
    *,
    method: str = "g",
    inclusion: Given = None,
    keep: Sequence[str] = (),
    heredity: bool = True,
    g: Given = None,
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
    data, columns, values, book_data, family, link, encoding, distinct
        The data and how to read them, as for `bayesbio.fit`.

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
    given, usual = dict(locals()), select.__kwdefaults__ or {}
    for name in dict.fromkeys(name for names in METHODS.values() for name in names):
        if name not in METHODS[method] and (len(keep) if name == "keep" else given[name] != usual[name]):
            takers = ", ".join(other for other, names in METHODS.items() if name in names)
            raise InputError(f"The method {method} does not take {name}. These do: {takers}.")
    if search not in ("auto", "all", "mc3"):
        raise unknown("search", search, ("auto", "all", "mc3"))
    if not all(
        own is None or (isinstance(own, kind) and float(own) >= 1) for own, kind in ((window, Real), (most, Integral))
    ):
        raise InputError("window is a ratio of at least 1, such as 20, and most a number of models.")
    seed = with_seed(Request(seed, draws=draws, level=level)).seed or 0
    design, rng = design_of(model, DataOptions(data, **keywords)), np.random.default_rng(seed)
    sampling = {"backend": backend or "auto", "draws": draws, "seed": seed, "level": level, "progress": progress}
    if "penalty" in METHODS[method]:
        return _shrunk(design, method, penalty, sampling)
    space, about_models = priors.model_prior(design, inclusion, keep, heredity)
    if method == "bic":
        prior, about = priors.bic(design, full_variance)
    elif method in ("g", "hyper-g"):
        prior, about = priors.zellner(design, g, method == "hyper-g")
    else:
        prior, about = priors.mixture(design, slab, spike, narrow=method == "ssvs", standardise=standardise)
    narrowed, sampled = window is not None or razor or most is not None, backend is not None or draws is not None
    if sampled and (narrowed or space.needs.any()):
        raise InputError("An engine samples every model: give it no window, and heredity=False with interactions.")
    evidence = Evidence(design, prior)
    evidence.refuse_aliased(space.needs)
    weighted, how, problems = _search(space, evidence, search, rng, progress_display(progress))
    notes = [
        about,
        about_models,
        how + " Marginal likelihoods are by Laplace's method." * (not design.normal and not prior.bic),
    ]
    if narrowed:
        inside = weighted.in_window(window, razor, most)
        held = min(weighted.probabilities[0] / inside.probabilities[0], 1)
        notes.append(
            f"Only {len(inside.models):,} models count, in Occam's window. They held {held:.2g} of the probability."
        )
        weighted = inside
    found = Selection(design, method, averaged(weighted, evidence, rng), weighted, notes, seed, level, problems)
    return _on_engine(found, evidence, space, sampling) if sampled else found


def _search(
    space: Space, evidence: Evidence, search: str, rng: np.random.Generator, progress: Progress
) -> tuple[Weighted, str, list[str]]:
    count = len(space.free)
    if search == "all" and count > MOST_ENUMERATED:
        raise InputError(f"{count} candidates are too many to enumerate: the limit is {MOST_ENUMERATED}. Use mc3.")
    quick = count <= 8 or (count <= 16 and 2**count * evidence.rows <= 1e7)
    if search == "all" or not count or (search == "auto" and quick):
        weighted = enumerated(space, evidence)
        return weighted, f"All {len(weighted.models):,} models were enumerated.", []
    progress.begin("MC3")
    try:
        weighted, steps, doubt = mc3.walked(space, evidence, rng, progress)
    finally:
        progress.end()
    return weighted, f"MC3 ran {mc3.CHAINS} chains for {steps:,} steps.", [doubt] if doubt else []


def _shrunk(design: Design, method: str, penalty: Dist | str | None, sampling: dict[str, Any]) -> Selection:
    prior = dist.Gamma(shape=1, rate=0.1) if penalty is None else priors.parsed(penalty)
    if not isinstance(prior, Dist):
        raise InputError(f"penalty is a prior, such as Gamma(shape=1, rate=0.1), not {penalty!r}.")
    fit = engines.shrunk(design, method, prior, **sampling)
    names = {"lasso": "lambda1 squared has", "ridge": "lambda2 has"}.get(method, "lambda1 squared and lambda2 have")
    notes = [f"On columns of unit length, {names} the prior {prior!r}.", f"Sampled by {fit.backend}."]
    own = engines.of_fit(fit)
    return Selection(design, method, own, None, notes, sampling["seed"], fit.level, fit.verdict.problems, fit)


def _on_engine(known: Selection, evidence: Evidence, space: Space, sampling: dict[str, Any]) -> Selection:
    """A chain can sit in the spike or the slab and look converged, so its answer is held to the integrated one."""
    design, reference = known.design, known.weighted
    fit, weighted = engines.searched(design, evidence.prior, space, **sampling)
    assert reference is not None
    assert weighted.errors is not None
    p, gaps = reference.inclusion, abs(weighted.inclusion - reference.inclusion)
    errors = np.maximum(weighted.errors, np.sqrt(p * (1 - p) / fit.posterior.draws.count))
    errors = np.hypot(errors, 0 if reference.errors is None else reference.errors)
    excess = gaps - ERRORS * errors - (0.002 if design.normal else LAPLACE_ERROR)
    problems, at = [*known.problems, *fit.verdict.problems], excess.argmax()
    note = (
        f"Sampled by {fit.backend}, whose inclusion probabilities are within {gaps.max():.3f} of those of that search."
    )
    if excess[at] > 0:
        problems.append(
            f"{fit.backend} includes {design.terms[at]} with probability {weighted.inclusion[at]:.3f}, but with the "
            f"coefficients integrated out it is {p[at]:.3f}. Leave out the backend, or widen the spike."
        )
    notes = [*known.notes, note]
    return replace(known, averaged=engines.of_fit(fit), weighted=weighted, notes=notes, problems=problems, fit=fit)
