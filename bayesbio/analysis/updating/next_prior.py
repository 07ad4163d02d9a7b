"""A posterior, written as priors for the model's own parameters."""

import math
from collections.abc import Mapping

import numpy as np

from ...compiler.conjugacy import closed_form
from ...compiler.conjugacy.update import Conjugate
from ...compiler.rewrites.pipelines import rewrite
from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ...model.binding.bind import bind
from ...model.builder import dist, fn
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term, distinct
from ...model.ir.expressions import Index, Pick
from ...model.ir.statements import Factor
from ...numerics.arrays import Array
from ..bare import require_model
from ..forecast.scenario import outcome_names
from ..freezing import uses_statistics
from ..rows import per_row
from ..shape.ordinate import supports

type Priors = dict[str, Dist]


class _Unwritable(Exception):
    """The distribution cannot be written as the priors of the model's own parameters."""


def _term(values: Array, dims: tuple[str, ...]) -> Term:
    if np.ndim(values) != len(dims):  # an array of a BUGS program, whose axes have no names
        raise _Unwritable
    plain = as_term(np.asarray(values))
    if not isinstance(plain.expr, Pick):
        return plain
    return Term(Pick(plain.expr.array, tuple(map(Index, dims))), dims)


def _normals(
    model: Model, shapes: Mapping[str, tuple[int, ...]], mean: Array, root: Array, spread: Term | None
) -> Priors:
    """A joint normal over these parameters, as the distribution of each given those before it."""
    triangle = np.linalg.qr(root.T, mode="r").T
    priors = dict[str, Dist]()
    start = 0
    before: list[Term] = []
    for name, shape in shapes.items():
        dims, block = model[name].dims, slice(start, start := start + math.prod(shape))
        if len(shape) > 1 or len(shape) != len(dims):
            raise _Unwritable
        slopes = np.linalg.solve(triangle[: block.start, : block.start].T, triangle[block, : block.start].T)
        centre = _term((mean[block] - mean[: block.start] @ slopes).reshape(shape), dims)
        for earlier, slope in zip(before, slopes, strict=True):
            centre = centre + _term(slope.reshape(shape), dims) * earlier if slope.any() else centre
        covariance = triangle[block, block] @ triangle[block, block].T
        if np.count_nonzero(covariance) > len(covariance):
            matrix = _term((covariance + covariance.T) / 2, distinct(dims * 2))
            priors[name] = dist.MultivariateNormal(
                mean=centre, covariance=matrix if spread is None else matrix * spread**2
            )
        else:
            sd = _term(np.sqrt(np.diag(covariance)).reshape(shape), dims)
            priors[name] = dist.Normal(mean=centre, sd=sd if spread is None else sd * spread)
        before += [model[name][at] for at in range(shape[0])] if shape else [model[name]]
    return priors


def _conjugate_priors(model: Model, form: Conjugate) -> Priors:
    numbers = form.reader.numbers
    priors = dict[str, Dist]()
    if any(model.declaration.variable(name) is None for name in numbers):
        raise _Unwritable
    for name, elements in numbers.items():
        if form.real[elements].all():
            continue
        first, second = (
            _term(hyperparameter[elements], model[name].dims) for hyperparameter in (form.first, form.second)
        )
        powers = set(np.ravel(form.power[elements]).tolist())
        if (form.simplex[elements] >= 0).all():
            priors[name] = dist.Dirichlet(alpha=first)
        elif form.share[elements].all():
            priors[name] = dist.Beta(alpha=first, beta=second)
        elif not form.gamma[elements].all() or len(powers) > 1:
            raise _Unwritable
        else:
            priors[name] = _power_gamma(first, second, powers.pop())
    return priors | _normal_priors(model, form)


def _power_gamma(shape: Term, rate: Term, power: float) -> Dist:
    if abs(power) == 1:
        return dist.Gamma(shape=shape, rate=rate) if power == 1 else dist.InverseGamma(shape=shape, scale=rate)
    return dist.Kernel(lambda x: (power * shape - 1) * fn.log(x) - rate * x**power, lower=0)


def _normal_priors(model: Model, form: Conjugate) -> Priors:
    """Coefficients whose spread has one unknown are written together, with a block-diagonal covariance."""
    numbers = form.reader.numbers
    priors = dict[str, Dist]()
    for scale, power in dict.fromkeys((block.scale, block.power) for block in form.regressions):
        blocks = [block for block in form.regressions if (block.scale, block.power) == (scale, power)]
        members = np.sort(np.concatenate([block.coefficients for block in blocks]))
        shapes = {name: elements.shape for name, elements in numbers.items() if np.isin(elements, members).any()}
        if len(members) != sum(map(math.prod, shapes.values())):
            raise _Unwritable
        mean, root = np.zeros(len(members)), np.zeros((len(members), len(members)))
        for block in blocks:
            at = np.searchsorted(members, block.coefficients)
            mean[at] = block.centre
            root[np.ix_(at, at)] = block.root
        spread = None
        for name, elements in numbers.items():
            if power and scale in elements:
                if elements.ndim != len(model[name].dims):
                    raise _Unwritable
                term = model[name][tuple(np.argwhere(elements == scale)[0].tolist())]
                spread = fn.sqrt(term) if power == 0.5 else term**power
        priors |= _normals(model, shapes, mean, root, spread)
    return priors


def refuse_if_centred(problem: Problem) -> None:
    """Another fit would take its statistics from its own data, so that its parameters would mean something else."""
    require_model(problem)
    recorded = problem.declaration.statistics
    if recorded or uses_statistics(problem.bound, outcome_names(problem.bound)):
        example = recorded[0] if recorded else "the mean of a covariate"
        raise InputError(
            f"The likelihood uses a statistic of the data ({'here' if recorded else 'such as'} {example}), so the "
            "parameters would mean something else with other data. Use fit.update(data), which keeps their meaning, "
            "or give the statistic to the model as a number."
        )


def exact_prior(problem: Problem) -> Priors | None:
    """The posterior as a prior for each parameter, if it has a closed form that can be written so."""
    require_model(problem)
    if any(isinstance(s, Factor) and not s.likelihood for s in problem.bound.statements):
        return None  # that term would stay in the model, and count twice
    form = closed_form(rewrite(bind(problem.declaration, problem.inputs), optional=False)[0])
    if form is None:
        return None
    try:
        parts = [_conjugate_priors(Model.of(problem.declaration), part) for _, part in form.components]
    except _Unwritable:
        return None
    if len(parts) == 1:
        return parts[0]
    if form.components[0][1].reader.size > 1 or any(prior.family == "Kernel" for prior in parts[0].values()):
        return None
    return {name: dist.Mixture(weights=form.weights, components=[part[name] for part in parts]) for name in parts[0]}


def approximate_prior(fit: Posterior) -> Priors:
    """By moments: a joint normal for the unbounded parameters, and independent gammas and betas for the others."""
    model = Model.of(fit.problem.declaration)
    bound = fit.problem.bound
    draws = fit.draws
    if not fit.converged:
        raise InputError("The fit has not converged, so its draws cannot serve as a prior.")
    if any(isinstance(s, Factor) and not s.likelihood for s in bound.statements):
        raise InputError("This prior has a custom log-density term, which would stay in the model and count twice.")
    ends = supports(draws)
    outcomes = outcome_names(bound)
    names = [name for name in draws.state if name not in outcomes and name not in per_row(model.declaration, outcomes)]
    real = [name for name in names if np.isinf(ends[name]).all()]
    priors = dict[str, Dist]()
    try:
        for name in (name for name in names if name not in real):
            values = draws.shaped(name)
            dims = model[name].dims
            mean = values.mean(axis=0)
            variance = values.var(axis=0, ddof=1)
            if (ends[name] == (0, 1)).all():
                size = mean * (1 - mean) / variance - 1
                priors[name] = dist.Beta(alpha=_term(mean * size, dims), beta=_term((1 - mean) * size, dims))
            elif (ends[name][:, 0] == 0).all():
                priors[name] = dist.Gamma(shape=_term(mean**2 / variance, dims), rate=_term(mean / variance, dims))
            else:
                raise InputError(
                    f"No standard family has the range of {name}, so its posterior cannot be approximated."
                )
        if real:
            joint = np.hstack([draws.state[name] for name in real])
            root = (joint - joint.mean(axis=0)).T / math.sqrt(len(joint) - 1)
            priors |= _normals(model, {name: bound.shapes[name] for name in real}, joint.mean(axis=0), root, None)
    except _Unwritable:
        raise InputError(
            "A prior can be written only for single numbers, and for vectors declared in Python."
        ) from None
    return priors
