"""From the options of `select` to priors, each with the sentence that states it."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from ..errors import InputError
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.ir.expressions import Const
from .design import Design
from .marginal_likelihood import CoefficientPrior, MarginalLikelihood
from .space import ModelSpace

MOST_WITH_EVEN_ODDS = 20  # with more candidates than this, the default prior still expects only half this many
MOST_SSVS_COLUMNS = 50  # columns, all of which are in every model
GRID_STEP = 0.25  # of log g

type NumberOrPrior = float | Dist | str | None


def parse_option(value: NumberOrPrior) -> float | Dist | None:
    """A number or a distribution may be given as text."""
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        from ..frontends.queries import parse_priors

        return parse_priors(f"prior ~ {value}", Model())["prior"]


def checked_positive(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def model_prior(
    design: Design, inclusion: NumberOrPrior, keep: Sequence[str], heredity: bool
) -> tuple[ModelSpace, str]:
    needs = design.within & heredity
    kept = design.mask(keep)
    kept |= kept @ needs
    candidates = int((~kept).sum())
    given = parse_option(inclusion)
    prior_inclusion: float | tuple[float, float]
    if given is None:
        prior_inclusion = 0.5 if candidates <= MOST_WITH_EVEN_ODDS else (1.0, 2 * candidates / MOST_WITH_EVEN_ODDS - 1)
    elif isinstance(given, Real) and 0 < float(given) < 1:
        prior_inclusion = float(given)
    elif isinstance(given, Dist) and given.family == "Beta" and given.lower is None and given.upper is None:
        parts = [given.arguments[name].expr for name in ("alpha", "beta")]
        alpha, beta = (
            checked_positive("A beta's parameter", argument.value if isinstance(argument, Const) else argument)
            for argument in parts
        )
        prior_inclusion = alpha, beta
    else:
        raise InputError(f"inclusion must be a probability between 0 and 1, or a Beta prior for it; not {inclusion!r}.")
    if isinstance(prior_inclusion, tuple):
        alpha, beta = prior_inclusion
        text = f"The candidates share an inclusion probability, with the prior Beta({alpha:g}, {beta:g})."
    else:
        text = f"Each candidate has the prior inclusion probability {prior_inclusion:g}."
    text += f" Every model has {', '.join(design.named(kept))}." * bool(kept.any())
    text += " Models with an interaction but not its main effects are left out." * bool(needs.any())
    return ModelSpace(kept, needs, prior_inclusion), text


def bic(design: Design, full_variance: bool) -> tuple[CoefficientPrior, str]:
    if len(design.columns) > len(design.y) - 2:
        raise InputError("With as many columns as rows, BIC favours models that fit perfectly. Use another method.")
    if full_variance and not design.normal:
        raise InputError("full_variance is for a normal outcome.")
    text = "Models are weighted by exp(-BIC / 2)" + ", at the full model's variance" * full_variance
    return CoefficientPrior(g=np.array([np.inf]), full_variance=full_variance), f"{text}."


def zellner_prior(design: Design, g: NumberOrPrior, hyper: bool) -> tuple[CoefficientPrior, str]:
    given = parse_option(g)
    observations = design.trials.sum()
    if not isinstance(given, Dist) and not (hyper and given is None):
        if hyper:
            raise InputError("The hyper-g method takes a prior for g. For a fixed g use the method g.")
        value = observations if given is None else checked_positive("g", given)
        return CoefficientPrior(g=np.array([value])), f"Coefficients have Zellner's g-prior, with g = {value:g}."
    if given is None:
        edges = np.exp(np.arange(-12, math.log(observations) + 22, GRID_STEP))
        cdf = 1 - (1 + edges) ** -0.5
        text = "the hyper-g prior with a = 3"
        grid = np.sqrt(edges[1:] * edges[:-1])
        weights = grid * (1 + grid) ** -1.5 / 2 * GRID_STEP
    else:
        from ..priors import Curve

        curve = Curve(given)
        text = f"the prior {given!r}"
        if curve.support[0] < 0:
            raise InputError(f"The prior of g must be on the positive numbers, which {given!r} is not.")
        low, high = np.log(np.clip(curve.quantile([1e-12, 1 - 1e-12]), math.exp(-12), observations * math.exp(22)))
        edges = np.exp(np.linspace(low, high, max(60, int((high - low) / GRID_STEP))))
        grid = np.sqrt(edges[1:] * edges[:-1])
        cdf = curve.cdf(edges)
        weights = curve.density(grid) * grid * math.log(edges[1] / edges[0])
    weights[[0, -1]] += cdf[0], 1 - cdf[-1]  # what lies beyond the grid matters to the null model alone
    if not (has_mass := weights > 0).any():
        raise InputError(f"The prior of g, {given!r}, has no mass where g could be.")
    return CoefficientPrior(
        grid[has_mass], np.log(weights[has_mass])
    ), f"Coefficients have Zellner's g-prior, and g has {text}."


def spike_and_slab_prior(
    design: Design, slab: float | None, spike: float | None, *, narrow: bool, standardise: bool
) -> tuple[CoefficientPrior, str]:
    """The default slab is a unit-information prior, and the default spike's SD is about one standard error."""
    marginal = MarginalLikelihood(design, CoefficientPrior())
    unit_information_sd = math.sqrt((marginal.size - 1) / np.diag(marginal.information).mean())
    slab_sd = float(f"{unit_information_sd:.3g}") if slab is None else checked_positive("slab", slab)
    scales = np.ones(len(design.columns)) if standardise else design.sds
    units = " residual SDs" * design.normal + (" for one SD of its column" if standardise else "")
    text = f"A coefficient in the model has a normal prior with mean 0 and an SD of {slab_sd:g}{units}."
    if not narrow:
        return CoefficientPrior(slab=slab_sd * scales), f"{text} The others are 0."
    if len(design.columns) > MOST_SSVS_COLUMNS:
        raise InputError(
            f"SSVS takes at most {MOST_SSVS_COLUMNS} columns, and there are {len(design.columns)}. Use spike-and-slab."
        )
    spike_sd = (
        float(f"{min(slab_sd / 10, unit_information_sd / math.sqrt(marginal.size)):.2g}")
        if spike is None
        else checked_positive("spike", spike)
    )
    if spike_sd >= slab_sd:
        raise InputError(f"The spike's SD, {spike_sd:g}, must be smaller than the slab's, {slab_sd:g}.")
    return CoefficientPrior(
        slab=slab_sd * scales, spike=spike_sd * scales
    ), f"{text} The others have an SD of {spike_sd:g}."
