"""Hypotheses such as "theta = 0.5" and "theta < 0.5", and the contour probability of a point."""

import re
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ...inference.quantities import check_keys
from ...model.evaluation.evaluator import Evaluator
from ...model.ir.expressions import Call, Expr, Ref, names_read, transform
from ...numerics.arrays import Array
from ..keys import tidy_key
from ..monte_carlo import Probability, effective_size
from ..shape.density import ExactDensity, SplineDensity
from ..shape.modes import discrete_mode


@dataclass(frozen=True)
class Hypothesis:
    text: str
    event: Expr
    point: tuple[tuple[Expr, float], ...] = ()  # if it only says what some expressions equal

    @property
    def values(self) -> dict[str, float]:
        """By key, if the point is one of plain elements."""
        plain = {expr.name: value for expr, value in self.point if isinstance(expr, Ref)}
        return plain if len(plain) == len(self.point) else {}


def _equalities(event: Expr) -> list[tuple[Expr, float]] | None:
    match event:
        case Call("and", parts):
            by_part = [_equalities(part) for part in parts]
            return None if None in by_part else [equality for equalities in by_part for equality in equalities or ()]
        case Call("equal", (left, right)):
            left, right = (left, right) if names_read(left) else (right, left)
            if names_read(right):
                return [(left - right, 0.0)]
            with np.errstate(all="ignore"):
                return [(left, float(Evaluator({}).on_arrays(right, {})))]
    return None


def read_hypothesis(problem: Problem, text: str) -> Hypothesis:
    """As a condition, but one = is enough."""
    from ...frontends.queries import parse_event

    if not isinstance(text, str):
        raise InputError(f'A hypothesis is text, such as "theta = 0.5", not {text!r}.')
    event = parse_event(re.sub(r"\[[^\]]*\]|[<>=!]=|(=)", lambda token: "==" if token[1] else token[0], text))
    check_keys(problem.bound, [event])
    event = transform(event, lambda node: Ref(tidy_key(problem, node.name)) if isinstance(node, Ref) else node)
    point = _equalities(event) or []
    if not all(names_read(expr) and np.isfinite(value) for expr, value in point):
        raise InputError(f'Each part of "{text}" must set a quantity equal to a finite number.')
    if len(dict(point)) < len(point):
        raise InputError(f'"{text}" gives one quantity a value twice.')
    return Hypothesis(text.strip(), event, tuple(point))


def read_point(problem: Problem, text: str) -> Hypothesis:
    if not (hypothesis := read_hypothesis(problem, text)).point:
        raise InputError(f'"{text}" is not a point. Examples are "theta = 0.5" and "b1 = 0 and b2 = 0".')
    return hypothesis


def contour_probability(fit: Posterior, text: str) -> Probability:
    """The posterior probability outside the smallest region of highest density that holds the point."""
    hypothesis = read_point(fit.problem, text)
    (expr, value), *others = hypothesis.point
    if not others and isinstance(expr, Ref) and (marginal := fit.exact.marginals.get(expr.name)) is not None:
        if marginal.discrete:
            return Probability(_share_no_likelier(marginal.values, marginal.density, value))
        table = ExactDensity(marginal)
        return Probability(max(0.0, 1 - table.mass(table.region(table.log_density(value)))))
    draws = np.array([fit.evaluate(expr) for expr, _ in hypothesis.point], float)
    if not np.isfinite(draws).all():
        raise InputError(f'The quantity in "{text}" is undefined in some draws.')
    if others:
        return _outside_ellipsoid(fit, draws, np.array([value for _, value in hypothesis.point]))
    size = effective_size(fit, draws[0] < np.median(draws))
    if discrete_mode(draws) is None:
        return SplineDensity(draws, size).share_below(value)
    values, counts = np.unique(draws, return_counts=True)
    return Probability.from_draws(_share_no_likelier(values, counts / draws.size, value), size)


def _share_no_likelier(values: Array, probabilities: Array, value: float) -> float:
    return min(1.0, float(probabilities[probabilities <= probabilities[values == value].sum() * (1 + 1e-9)].sum()))


def _outside_ellipsoid(fit: Posterior, draws: Array, point: Array) -> Probability:
    """The regions are taken to be ellipsoids, as they are for the coefficients of a normal regression."""
    flat = draws.reshape(len(draws), -1).T
    centre = flat.mean(axis=0)
    sds = flat.std(axis=0)
    if not sds.all() or np.linalg.eigvalsh(correlation := np.corrcoef(flat.T))[0] < 1e-10:
        raise InputError("The parts of the point are not separate claims: one follows from the others, or is constant.")
    offsets = (np.vstack([point, flat]) - centre) / sds
    distances = (offsets * np.linalg.solve(correlation, offsets.T).T).sum(axis=1)
    beyond = distances[1:] >= distances[0]
    # The ellipsoid is itself estimated. Each draw's influence on the point's distance, times the share's slope in it:
    leverage = offsets[1:] @ np.linalg.solve(correlation, offsets[0])
    width = 0.2 * np.sqrt(distances[0]) + 1e-9
    slope = (abs(distances[1:] - distances[0]) < width).mean() / (2 * width)
    influence = beyond + slope * (2 * leverage + leverage**2 - distances[0] * distances[1:] / len(point))
    size = effective_size(fit, influence)
    return Probability(float(beyond.mean()), float(max(influence.std() / np.sqrt(size), 1 / size)))
