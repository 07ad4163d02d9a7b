"""A model that gives its quantities and its density anywhere, however far from the draws."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...compiler.rewrites.reparameterise.links import use_links
from ...compiler.structure.graph import FactorGraph
from ...model.binding.bound import Bound, Draft, new_variable, restrict
from ...model.evaluation.extended import EXTENDED, is_extended
from ...model.evaluation.primitives import NUMPY
from ...model.evaluation.run import Run, cost, run
from ...model.ir.statements import Define, Draw, Factor, Statement
from ...model.lowering.lower import lower
from ...model.tables.densities import family_of, is_discrete, log_density, support
from ...model.tables.moments import moments, standardised
from ...numerics.arrays import Array
from ..quantities import Draws, random_elements, shown_elements

MOST_NUMBERS = 3_000_000  # in the largest array of one search
FEWEST_PATHS = 4
POINTS = 3  # on a path: enough to see whether it is straight
_COUNTS = ("poisson", "poisson_log", "negative_binomial", "geometric")

type Points = dict[str, Array]  # for each unknown, a row for each point and a column for each element of the variable


@dataclass(frozen=True)
class Carried:
    """The unknowns that a prediction takes from a fit. Their density is the fit's, whatever their priors say."""

    fit: Draws
    elements: Mapping[str, Array]  # flat positions in the prediction's variables
    fitted_elements: Mapping[str, Array]  # and in the fit's. A variable that is absent here is never moved


@dataclass(frozen=True)
class Unknown:
    """The continuous elements that one statement draws."""

    draw: Draw
    elements: Array  # a row for each point of the statement, and a column for each component
    lower: Array  # of each element. A bound that is itself unknown is left to the density
    upper: Array
    informed: bool  # by the data

    @property
    def name(self) -> str:
        return self.draw.target.name

    @property
    def is_simplex(self) -> bool:
        return family_of(self.draw.distribution).constraint == "simplex"


class Formulas:
    """Some statements of a model, ready to run at any points."""

    def __init__(self, bound: Bound, statements: Iterable[int]) -> None:
        self.bound, drawn = bound, random_elements(bound)
        part = bound.needed_by(statements, known=drawn)
        used = {read.name for reads in part.dependencies.reads for read in reads} | part.dependencies.owner.keys()
        self.known = [name for name in drawn if name in used]
        self.program = lower(part, known=self.known)
        self.most_paths = max(FEWEST_PATHS, MOST_NUMBERS // (POINTS * cost(self.program)))

    def __call__(self, points: Points) -> Run:
        count = len(next(iter(points.values())))
        variables = {name: points[name].reshape(count, *self.bound.shapes[name]) for name in self.known}
        arithmetic = EXTENDED if any(map(is_extended, variables.values())) else NUMPY
        return run(self.program, variables, batch=count, primitives=arithmetic)


class Density:
    """The log density of each of some statements."""

    def __init__(self, bound: Bound, statements: Iterable[int]) -> None:
        self.factors: dict[int, Statement] = {}
        # Far out, a probability rounds to 1 where its logit is still exact.
        bound, _ = use_links(bound.draft())
        for number in statements:
            if isinstance(s := bound.statements[number], Draw | Factor):
                expr = log_density(s.distribution, s.value) if isinstance(s, Draw) else s.expr
                self.factors[number] = Factor(target=s.target, loops=s.loops, expr=expr)
        joined = bound.with_statements([*self.factors.values(), *bound.statements])
        self.formulas = Formulas(joined, range(len(self.factors)))

    def changes(self, points: Points) -> dict[int, Array]:
        """A row for each path, and a column for each step. Terms are differenced first, so that no digits are lost."""
        numbers = {id(factor): number for number, factor in self.factors.items()}
        return {
            numbers[id(source)]: np.diff(terms.reshape(len(terms) // POINTS, POINTS, -1), axis=1).sum(axis=2)
            for source, terms in self.formulas(points).terms
        }


def _observations_and_factors(bound: Bound) -> list[int]:
    return [n for n, s in enumerate(bound.statements) if isinstance(s, Factor) or bound.is_observed(s)]


def _at_draws(draws: Draws, rows: list[int]) -> Points:
    points = {}
    for name, values in draws.state.items():
        points[name] = np.full((len(rows), int(np.prod(draws.bound.shapes[name]))), np.nan)
        points[name][:, draws.random[name]] = values[rows]
    return points


class Probe:
    """`orders` holds what has been shown so far of the quantities `names`.

    What no observation depends on is written as a function of standard noise. Its tail then follows that of its
    location and scale. With `noncentred`, the same is done to normal effects that the data inform.
    """

    def __init__(
        self, draws: Draws, names: Collection[str], carried: Carried | None, *, noncentred: bool = False
    ) -> None:
        self.draws, self.carried, self.noncentred = draws, carried, noncentred
        self.shown = {name: shown_elements(draws.bound, name) for name in names}
        self.orders = {name: np.full(len(elements), np.inf) for name, elements in self.shown.items()}
        self.names = [name for name in names if name not in draws.bound.constants]
        self.rng = np.random.default_rng(0)
        self.informed: list[Draw] = []
        self.uninformed: list[Draw] = []  # as declared
        self.bound = self._standardised(draws.bound)

    def _standardised(self, declared: Bound) -> Bound:
        bound = declared.draft()
        dependencies, shapes, statements = declared.dependencies, dict[str, tuple[int, ...]](), list[Statement]()
        needed = [] if self.carried else dependencies.backward(_observations_and_factors(declared))
        read = set[int]().union(*dependencies.needs.values())
        for number, s in enumerate(bound.statements):
            if not isinstance(s, Draw) or number not in dependencies.writes:
                statements += [s] if isinstance(s, Define) or not self.carried else []
                continue
            name, first = s.target.name, dependencies.writes[number][:, 0]
            informed = np.isin(first, self.carried.elements.get(name, [])) if self.carried else needed[number]
            for part in restrict(s, informed, bound.constants, name):
                if self.noncentred and part.distribution.family == "Normal":
                    statements += self._with_noise(part, bound, shapes)
                else:
                    self.informed.append(part)
                    statements.append(part)
            for part in restrict(s, ~informed, bound.constants, name):
                self.uninformed.append(part)
                law = part.distribution
                if number not in read and family_of(law).key in _COUNTS and not law.truncated:
                    # A count has no more moments than its own mean has.
                    statements.append(Define(target=part.target, loops=part.loops, expr=moments(law)[0]))
                else:
                    statements += self._with_noise(part, bound, shapes)
        return bound.with_statements(statements, shapes).finished()

    @staticmethod
    def _with_noise(draw: Draw, bound: Draft, shapes: dict[str, tuple[int, ...]]) -> list[Statement]:
        if bound.constants.is_data(*draw.distribution.expressions()) or not (form := standardised(draw.distribution)):
            return [draw]
        noise = new_variable(f"{draw.target.name}_noise", draw.loops, bound.constants, shapes)
        return [
            Draw(target=noise, loops=draw.loops, distribution=form[0]),
            Define(target=draw.target, loops=draw.loops, expr=form[1](noise)),
        ]

    def writers(self, names: Collection[str]) -> list[int]:
        return [n for n in self.bound.dependencies.writes if self.bound.statements[n].target.name in names]

    @cached_property
    def graph(self) -> FactorGraph:
        return FactorGraph(self.bound)

    def behind(self, statements: Iterable[int]) -> set[int]:
        """These, and the statements that they are computed from, as far back as the nearest draws."""
        return self.graph.behind(statements)

    def definitions(self, statements: Iterable[int]) -> list[tuple[int, Define]]:
        return [(n, s) for n in sorted(statements) if isinstance(s := self.bound.statements[n], Define)]

    @cached_property
    def relevant(self) -> set[int]:
        return self.behind(self.writers(self.names))

    def unknown(self, number: int) -> Unknown | None:
        """None unless the statement draws continuous scalars or vectors."""
        draw, constants = self.bound.statements[number], self.bound.constants
        if not isinstance(draw, Draw) or is_discrete(draw.distribution) or len(draw.core) > 1:
            return None
        if self.carried and draw.target.name in self.carried.elements.keys() - self.carried.fitted_elements.keys():
            return None
        elements, coordinates = self.bound.dependencies.writes[number], constants.points(draw.loops + draw.core)
        lower, upper = (
            constants.at(end, coordinates).reshape(elements.shape)
            if end is not None and constants.is_data(end)
            else np.full(elements.shape, none)
            for end, none in zip(support(draw.distribution), (-np.inf, np.inf), strict=True)
        )
        return Unknown(draw, elements, lower, upper, any(draw is each for each in self.informed))

    @cached_property
    def _origin_draws(self) -> list[int]:
        """A second draw gives a discrete unknown the chance of another value."""
        return [0, -1] if any(map(self.draws.is_discrete, self.draws.state)) else [0]

    @cached_property
    def origins(self) -> Points:
        """Where paths start. Standard noise of any family has a positive density between 1 and 2."""
        points, count = _at_draws(self.draws, self._origin_draws), len(self._origin_draws)
        return {
            name: points[name] if name in points else self.rng.uniform(1.1, 1.9, (count, len(elements)))
            for name, elements in random_elements(self.bound).items()
        }

    def starting(self, origins: Array) -> Points:
        """A copy of each of these origins."""
        return {name: values[origins] for name, values in self.origins.items()}

    @property
    def origin_count(self) -> int:
        return len(self._origin_draws)

    @cached_property
    def quantities(self) -> Formulas:
        return Formulas(self.bound, self.writers(self.names))

    def values(self, points: Points) -> dict[str, Array]:
        """Each quantity, by path, point and shown element."""
        variables = points | self.quantities(points).variables
        return {
            name: variables[name].reshape(len(variables[name]) // POINTS, POINTS, -1)[..., self.shown[name]]
            for name in self.names
        }

    @cached_property
    def _density(self) -> Density:
        bound = self.bound
        wanted = self.graph.ancestors({*_observations_and_factors(bound), *self.writers(self.names)})
        given = {id(each) for each in self.informed} if self.carried else ()
        return Density(bound, (n for n in sorted(wanted) if id(bound.statements[n]) not in given))

    @cached_property
    def _fitted_density(self) -> Density:
        assert self.carried
        bound = self.carried.fit.bound
        drawn = (n for n in bound.dependencies.writes if bound.statements[n].target.name in self.carried.elements)
        return Density(bound, sorted(FactorGraph(bound).ancestors({*_observations_and_factors(bound), *drawn})))

    @cached_property
    def most_paths(self) -> int:
        densities = [self._density, *([self._fitted_density] if self.carried else [])]
        return min(self.quantities.most_paths, *(density.formulas.most_paths for density in densities))

    def density_changes(self, points: Points, origins: Array) -> dict[str, Array]:
        """For each quantity, by path and step. What is drawn after the quantity is left out, as it integrates to 1."""
        total = np.zeros((len(origins) // POINTS, POINTS - 1))
        if self.carried:
            fitted = {name: values[origins] for name, values in _at_draws(self.carried.fit, self._origin_draws).items()}
            for name, elements in self.carried.fitted_elements.items():
                if len(elements):
                    fitted[name][:, elements] = points[name][:, self.carried.elements[name]]
            total = sum(self._fitted_density.changes(fitted).values(), total)
        changes = self._density.changes(points)
        informed = self.graph.ancestors(_observations_and_factors(self.bound))
        total = sum((change for number, change in changes.items() if number in informed), total)
        later = {name: self.graph.ancestors(self.writers([name])) - informed for name in self.names}
        return {name: sum((changes[n] for n in numbers & changes.keys()), total) for name, numbers in later.items()}

    def record(self, name: str, orders: Array) -> None:
        """`orders` has a row for each path. It is NaN where the path shows nothing."""
        self.orders[name] = np.fmin(self.orders[name], np.fmin.reduce(orders, axis=0, initial=np.inf))
