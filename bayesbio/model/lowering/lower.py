"""`lower`: from bound statements to a `Program`."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import numpy as np

from ..binding.bound import Bound
from ..binding.graphs import components
from ..binding.inline import inline
from ..binding.ragged import rectangular
from ..binding.ranges import Ranges
from ..ir.expressions import (
    ZERO,
    Call,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Pick,
    Ref,
    call,
    free_indexes,
    fresh,
    indexes_of,
    length,
    map_children,
    substitute,
    used_loops,
)
from ..ir.statements import Define, Distribution, Draw, Factor, Statement
from ..tables.densities import family_of, log_density, support
from ..tables.families import FAMILY_OF_DENSITY
from ..tables.functions import FUNCTIONS
from .inputs import InputTable
from .program import Allocate, Assign, Kind, Loops, Observe, Program, Repeat, Sample, Score, Simulate, Step, Store
from .recurrences import Stage, stages

# Whether an engine's own version of a distribution can be trusted, given what is known of its arguments' values.
type Native = Callable[[Distribution, Ranges], bool]


def lower(bound: Bound, *, known: Collection[str] = (), native: Native | None = None) -> Program:
    """All the statements of `bound`. The variables in `known` will be supplied, in whole or in part."""
    lowering = Lowering(bound, native)
    return lowering.program(lowering.steps(bound, known))


class Lowering:
    """Lists of steps made by one `Lowering` share their inputs and their names."""

    def __init__(self, bound: Bound, native: Native | None = None) -> None:
        self.bound = bound.draft()
        self.constants = self.bound.constants
        self.ranges = Ranges(self.bound)
        self.native = native
        self.table = InputTable(self.constants, {name for name in bound.shapes if name not in self.constants})
        self.shapes: dict[str, tuple[Expr, ...]] = {}
        self.out: list[Step] = []
        self.turn: Loops = ()  # the loop of the recurrence that is being lowered
        self.hoisted: dict[tuple[Expr, Loops], str] = {}
        self.subject = ""
        self.stepwise = False
        self.allocated: set[str] = set()
        self.writers: Counter[str] = Counter()
        self.temporaries: dict[tuple[str, Expr, Loops], str] = {}

    def is_native(self, distribution: Distribution) -> bool:
        domains = family_of(distribution).parameters
        counts = [argument for keyword, argument in distribution.arguments.items() if domains[keyword].integer]
        plain = not distribution.truncated and self.constants.is_data(*counts)
        if not plain or self.native is None:
            return False
        # At a mean or a probability of exactly 0, as for a patient no longer at risk, the engines' gradients are NaN.
        for keyword, domain in domains.items():
            if domain.closed and not domain.integer:
                low, high = self.ranges.of(distribution.arguments[keyword])
                if low <= domain.lower or domain.upper <= min(high, 1):
                    return False
        return self.native(distribution, self.ranges)

    def _native_of(self, function: str, arguments: list[Expr]) -> Distribution | None:
        """The distribution whose density a rewrite has turned into a plain term, if the engine has it."""
        family = FAMILY_OF_DENSITY.get(function)
        if family is None or family.discrete:
            return None
        distribution = Distribution(family.name, dict(zip(family.parameters, arguments, strict=True)))
        return distribution if self.is_native(distribution) else None

    def program(self, steps: Iterable[Step]) -> Program:
        return Program(self.table.inputs, self.shapes, tuple(steps))

    def steps(self, part: Bound, known: Collection[str] = ()) -> tuple[Step, ...]:
        self.out = []
        self.hoisted = {}
        self.allocated = set(known)
        statements = part.statements
        dependencies = part.dependencies
        self.writers = Counter(statements[number].target.name for number in dependencies.writes)
        for name in known:
            self._declare(name)
        # A parameter whose prior reads itself is declared flat, and scored once all its elements exist.
        cyclic = {number for group in dependencies.groups if dependencies.is_cyclic(group) for number in group}
        detached = [number for number in sorted(cyclic) if part.is_parameter(statements[number])]
        needs = dict(dependencies.needs)
        for number in detached:
            draw = statements[number]
            assert isinstance(draw, Draw)
            bounds = [bound for bound in support(draw.distribution) if bound is not None]
            needs[number] = dependencies.sources(dependencies.reads_of(draw, bounds))
        for group in components(needs):
            if len(group) > 1 or group[0] in needs[group[0]]:
                for number in group:
                    self._allocate(statements[number].target.name)
                for stage in stages(dependencies, group):
                    self._stage(stage, statements)
            else:
                self._statement(statements[group[0]], detached=group[0] in detached)
        for number in detached:
            draw = statements[number]
            assert isinstance(draw, Draw)
            self._score(self._with_prior_inputs(draw), f"{draw.target.name}_prior")
        return tuple(self.out)

    def _declare(self, name: str) -> None:
        """Sizes are named after a loop that spans the axis, where there is one."""
        if name not in self.shapes:
            writers = [
                writer
                for writer in self.bound.statements
                if writer.target.name == name and not isinstance(writer, Factor)
            ]
            sizes = []
            for axis, size in enumerate(self.bound.shapes[name]):
                loops = (
                    loop
                    for writer in writers
                    for loop in writer.loops + writer.core
                    if writer.target.indices[axis] == Index(loop.index)
                )
                spanning = next((loop.stop for loop in loops if self.constants.size(loop) == size), None)
                sizes.append(self.table.size(spanning or self.constants.add(f"n_{name}", size)))
            self.shapes[name] = tuple(sizes)

    def _allocate(self, name: str) -> None:
        if name not in self.allocated:
            self._declare(name)
            self.allocated.add(name)
            self.out.append(Allocate(name))

    def _is_whole(self, statement: Statement) -> bool:
        name = statement.target.name
        return name not in self.allocated and self.writers[name] == 1 and self.bound.is_whole(statement)

    def _stage(self, stage: Stage, statements: tuple[Statement, ...]) -> None:
        taken = {loop.index for number in stage.points for loop in statements[number].loops + statements[number].core}
        turn = (self.constants.loop(fresh("turn", taken), stage.turns, "n_turns"),) if stage.turns > 1 else ()
        outer = self.out
        self.out = []
        self.turn = turn
        hoisted = dict(self.hoisted)
        for number, points in stage.points.items():
            statement = statements[number]
            width = points.shape[1]
            lanes = (self.constants.loop(fresh("lane", taken), width, "n_lanes"),) if width > 1 else ()
            points = points.reshape(self.constants.shape(turn + lanes))
            coordinates = np.unravel_index(points, self.constants.shape(statement.loops)) if statement.loops else ()
            values: dict[str, Expr] = {
                loop.index: self.constants.look_up(loop.index, positions, *indexes_of(turn + lanes))
                for loop, positions in zip(statement.loops, coordinates, strict=True)
            }
            self._statement(statement.reindexed(lanes, values), stepwise=True)
        body = self.out
        self.out = outer
        self.turn = ()
        self.hoisted = hoisted
        self.out += [Repeat(self.table.loops(turn)[0], tuple(body))] if turn else body

    def _statement(self, statement: Statement, *, detached: bool = False, stepwise: bool = False) -> None:
        name = statement.target.name
        loops = statement.loops
        self.subject = self.bound.declared_name(name)
        self.stepwise = stepwise
        match statement:
            case Factor(expr=Call(function, (value, *arguments))) if native := self._native_of(function, arguments):
                lowered = self.expression(value, loops)
                lowered_distribution = native.map(lambda argument: self.expression(argument, loops))
                self.out.append(Observe(f"{self.subject}_term", self.table.loops(loops), lowered, lowered_distribution))
            case Factor(expr=expr):
                self._add(f"{self.subject}_term" if name in self.bound.shapes else name, expr, statement)
            case Define(expr=expr) if self._is_whole(statement):
                self._declare(name)
                self.out.append(Assign(name, self.table.loops(loops), self.expression(expr, loops)))
            case Define(expr=expr):
                self._store(statement.target, loops, self.expression(expr, loops))
            case Draw() if self.bound.is_observed(statement):
                self._score(statement, self.subject)
            case Draw(simulated=True):
                self._simulate(statement)
            case Draw():
                self._sample(self._with_prior_inputs(statement), detached)

    def _store(self, target: Ref, loops: Loops, lowered: Expr) -> None:
        self._allocate(target.name)
        subscripts = tuple(self.expression(index, loops, "position") for index in target.indices)
        self.out.append(Store(Ref(target.name, subscripts), self.table.loops(loops), lowered))

    def _add(self, name: str, expr: Expr, source: Statement) -> None:
        if expr != ZERO:
            self.out.append(Score(name, self.table.loops(source.loops), self.expression(expr, source.loops), source))

    def _score(self, draw: Draw, name: str) -> None:
        self.stepwise = False
        if not self.is_native(draw.distribution):
            density = log_density(draw.distribution, draw.value, within_bounds=self.bound.is_parameter(draw))
            self._add(name, density, draw)
            return
        value = self.expression(draw.value, draw.loops, "integer" if family_of(draw.distribution).discrete else "real")
        self.out.append(Observe(name, self.table.loops(draw.loops), value, self._distribution(draw)))

    def _with_prior_inputs(self, draw: Draw) -> Draw:
        """A prior's constants become inputs, so that other values of them reuse the compiled model."""

        def as_input(expr: Expr, hint: str, scope: Loops) -> Expr:
            if isinstance(expr, Over):
                return Over(expr.loops, as_input(expr.body, hint, scope + expr.loops))
            if not self.constants.is_data(expr) or (isinstance(expr, Ref) and expr.name in self.bound.shapes):
                return expr
            values, axes = self.constants.evaluate(expr, scope)
            return self.constants.add(f"{draw.target.name}_{hint}", values, *map(Index, axes))

        def convert(distribution: Distribution) -> Distribution:
            lower, upper = (
                bound if bound is None or bound == ZERO else as_input(bound, hint, draw.loops)
                for bound, hint in ((distribution.lower, "from"), (distribution.upper, "to"))
            )
            arguments = {key: as_input(argument, key, draw.loops) for key, argument in distribution.arguments.items()}
            return Distribution(
                distribution.family, arguments, lower, upper, tuple(map(convert, distribution.components))
            )

        return replace(draw, distribution=convert(draw.distribution))

    def _sample(self, draw: Draw, detached: bool) -> None:
        name = draw.target.name
        family = family_of(draw.distribution)
        assert self._is_whole(draw), "parameters are made whole before lowering"
        self._declare(name)
        lower, upper = (
            None
            if bound is None or family.constraint
            else self.expression(inline(bound, draw.loops, self.bound), draw.loops)
            for bound in support(draw.distribution)
        )
        native = self._distribution(draw) if self.is_native(draw.distribution) and not detached else None
        loops = self.table.loops(draw.loops)
        event = self.table.loops(draw.event)
        self.out.append(Sample(name, loops, event, lower, upper, family.constraint, native))
        if native is None and not detached:
            self._score(draw, f"{name}_prior")

    def _simulate(self, draw: Draw) -> None:
        loops = self.table.loops(draw.loops)
        event = self.table.loops(draw.event)
        first = draw.distribution.arguments.get("first", ZERO)  # the engines number categories in their own ways
        if first != ZERO:
            draw = replace(
                draw, distribution=replace(draw.distribution, arguments={**draw.distribution.arguments, "first": ZERO})
            )
        direct = self._is_whole(draw) and first == ZERO
        name = draw.target.name if direct else self.table.new_name(f"{draw.target.name}_draw")
        self.shapes[name] = tuple(loop.stop for loop in loops + event)
        self.out.append(Simulate(name, loops, event, self._distribution(draw)))
        if not direct:
            drawn = Ref(name, indexes_of(loops + event)) + self.expression(first, draw.loops)
            self._store(draw.target, draw.loops + draw.event, drawn)

    def _distribution(self, draw: Draw) -> Distribution:
        domains = family_of(draw.distribution).parameters
        counts = [argument for key, argument in draw.distribution.arguments.items() if domains[key].integer]
        return draw.distribution.map(
            lambda expr: self.expression(
                expr, draw.loops, "integer" if any(expr is count for count in counts) else "real"
            )
        )

    def expression(self, expr: Expr, loops: Loops, kind: Kind = "real") -> Expr:
        scope = self.turn + loops
        return self._array_form(rectangular(expr, scope, self.constants, stepwise=self.stepwise), scope, kind)

    def _array_form(self, expr: Expr, scope: Loops, kind: Kind = "real") -> Expr:
        if isinstance(expr, Over):
            loops = tuple(
                replace(loop, index=fresh(loop.index, {enclosing.index for enclosing in scope})) for loop in expr.loops
            )
            body = substitute(
                expr.body, {old.index: Index(new.index) for old, new in zip(expr.loops, loops, strict=True)}
            )
            return Over(self.table.loops(loops), self._array_form(body, scope + loops, kind))
        if self.constants.is_data(expr):
            return self.table.fold(expr, scope, kind)
        match expr:
            case Ref(name, indices):
                name = self.table.whole(name) if name in self.constants else name
                return Ref(name, tuple(self._array_form(index, scope, "position") for index in indices))
            case Pick(array, indices) if self.constants.is_data(array):
                loops = used_loops(scope, array)
                table = self.constants.add("values", self.constants.evaluate(array, loops).data)
                return self._array_form(Ref(table.name, indexes_of(loops) + indices), scope)
            case Pick(Call() as array, indices):
                whole = self._hoist(array, scope)
                return Ref(whole.name, whole.indices + tuple(self._array_form(i, scope, "position") for i in indices))
            case Call(function, _) if not FUNCTIONS[function].elementwise:
                invariant = any(loop.index not in free_indexes(expr) for loop in scope[len(self.turn) :])
                return self._hoist(expr, scope) if invariant else self._call(expr, scope)
        return map_children(expr, lambda child: self._array_form(child, scope))

    def _call(self, expr: Call, scope: Loops) -> Expr:
        kinds: dict[int, Kind] = {1: "position", 2: "size"} if expr.function == "segment_sum" else {}
        return call(
            expr.function, *(self._array_form(arg, scope, kinds.get(at, "real")) for at, arg in enumerate(expr.args))
        )

    def _hoist(self, expr: Call, scope: Loops) -> Ref:
        """Compute an array function once, over only the loops that it uses."""
        varying_loops = used_loops(scope[len(self.turn) :], expr)
        if (expr, varying_loops) not in self.hoisted:
            if expr.function in ("stack", "segment_sum"):
                sizes = [Const(len(expr.args)) if expr.function == "stack" else expr.args[2]]
            else:
                sizes = [length(expr.args[0], axis) for axis in range(FUNCTIONS[expr.function].result_rank)]
            event = self.table.loops(tuple(Loop(f"@core{axis}", ZERO, size) for axis, size in enumerate(sizes)))
            lowered = self._call(expr, self.turn + varying_loops)
            loops = self.table.loops(varying_loops)
            if (key := (self.subject, lowered, loops)) not in self.temporaries:
                self.temporaries[key] = self.table.new_name(f"{self.subject}_{expr.function}")
            name = self.hoisted[expr, varying_loops] = self.temporaries[key]
            self.shapes[name] = tuple(loop.stop for loop in loops + event)
            self.out.append(Assign(name, loops, lowered, event))
        return Ref(self.hoisted[expr, varying_loops], indexes_of(varying_loops))
