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
from .evidence import Evidence, Prior
from .space import Space

MOST_EVEN = 20  # with more candidates than this, the default prior still expects only half this many
MOST_SSVS = 50  # columns, all of which are in every model
GRID_STEP = 0.25  # of log g

type Given = float | Dist | str | None


def parsed(value: Given) -> float | Dist | None:
    """A number or a distribution may be given as text."""
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        from ..frontends.queries import parse_priors

        return parse_priors(f"prior ~ {value}", Model())["prior"]


def positive(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def model_prior(design: Design, inclusion: Given, keep: Sequence[str], heredity: bool) -> tuple[Space, str]:
    needs, kept = design.within & heredity, design.mask(keep)
    kept |= kept @ needs
    count, given = int((~kept).sum()), parsed(inclusion)
    chance: float | tuple[float, float]
    if given is None:
        chance = 0.5 if count <= MOST_EVEN else (1.0, 2 * count / MOST_EVEN - 1)
    elif isinstance(given, Real) and 0 < float(given) < 1:
        chance = float(given)
    elif isinstance(given, Dist) and given.family == "Beta" and given.lower is None and given.upper is None:
        parts = [given.arguments[name].expr for name in ("alpha", "beta")]
        alpha, beta = (positive("A beta's parameter", own.value if isinstance(own, Const) else own) for own in parts)
        chance = alpha, beta
    else:
        raise InputError(f"inclusion must be a probability between 0 and 1, or a Beta prior for it; not {inclusion!r}.")
    if isinstance(chance, tuple):
        text = f"The candidates share a probability of inclusion, with the prior Beta({chance[0]:g}, {chance[1]:g})."
    else:
        text = f"Each candidate has the prior probability {chance:g}."
    text += f" Every model has {', '.join(design.named(kept))}." * bool(kept.any())
    text += " Models with an interaction but not its parts are left out." * bool(needs.any())
    return Space(kept, needs, chance), text


def bic(design: Design, full_variance: bool) -> tuple[Prior, str]:
    if len(design.columns) > len(design.y) - 2:
        raise InputError("With as many columns as rows, BIC favours models that fit perfectly. Use another method.")
    if full_variance and not design.normal:
        raise InputError("full_variance is for a normal outcome.")
    text = "Models are weighted by exp(-BIC / 2)" + ", at the full model's variance" * full_variance
    return Prior(g=np.array([np.inf]), full_variance=full_variance), f"{text}."


def zellner(design: Design, g: Given, hyper: bool) -> tuple[Prior, str]:
    given, size = parsed(g), design.trials.sum()
    if not isinstance(given, Dist) and not (hyper and given is None):
        if hyper:
            raise InputError("The hyper-g method takes a prior for g. For a fixed g use the method g.")
        value = size if given is None else positive("g", given)
        return Prior(g=np.array([value])), f"Coefficients have Zellner's g-prior, with g = {value:g}."
    if given is None:
        edges = np.exp(np.arange(-12, math.log(size) + 22, GRID_STEP))
        below, text = 1 - (1 + edges) ** -0.5, "the hyper-g prior with a = 3"
        grid = np.sqrt(edges[1:] * edges[:-1])
        weights = grid * (1 + grid) ** -1.5 / 2 * GRID_STEP
    else:
        from ..priors import Curve

        curve, text = Curve(given), f"the prior {given!r}"
        if curve.support[0] < 0:
            raise InputError(f"The prior of g must be on the positive numbers, which {given!r} is not.")
        low, high = np.log(np.clip(curve.quantile([1e-12, 1 - 1e-12]), math.exp(-12), size * math.exp(22)))
        edges = np.exp(np.linspace(low, high, max(60, int((high - low) / GRID_STEP))))
        grid, below = np.sqrt(edges[1:] * edges[:-1]), curve.cdf(edges)
        weights = curve.density(grid) * grid * math.log(edges[1] / edges[0])
    weights[[0, -1]] += below[0], 1 - below[-1]  # what lies beyond the grid matters to the null model alone
    if not (held := weights > 0).any():
        raise InputError(f"The prior of g, {given!r}, has no mass where g could be.")
    return Prior(grid[held], np.log(weights[held])), f"Coefficients have Zellner's g-prior, and g has {text}."


def mixture(
    design: Design, slab: float | None, spike: float | None, *, narrow: bool, standardise: bool
) -> tuple[Prior, str]:
    """The default slab holds one observation's information, and the default spike about all of theirs."""
    evidence = Evidence(design, Prior())
    unit = math.sqrt((evidence.size - 1) / np.diag(evidence.information).mean())
    wide = float(f"{unit:.3g}") if slab is None else positive("slab", slab)
    scales = np.ones(len(design.columns)) if standardise else design.sds
    units = " residual SDs" * design.normal + (" for one SD of its column" if standardise else "")
    text = f"A coefficient in the model is normal about 0, with an SD of {wide:g}{units}."
    if not narrow:
        return Prior(slab=wide * scales), f"{text} The others are 0."
    if len(design.columns) > MOST_SSVS:
        raise InputError(
            f"SSVS takes at most {MOST_SSVS} columns, and there are {len(design.columns)}. Use spike-and-slab."
        )
    small = (
        float(f"{min(wide / 10, unit / math.sqrt(evidence.size)):.2g}") if spike is None else positive("spike", spike)
    )
    if small >= wide:
        raise InputError(f"The spike's SD, {small:g}, must be smaller than the slab's, {wide:g}.")
    return Prior(slab=wide * scales, spike=small * scales), f"{text} The others have an SD of {small:g}."
