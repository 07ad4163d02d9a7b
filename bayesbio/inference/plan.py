"""A problem made ready for the backends: rewritten, lowered, and with places to start from."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..compiler.conjugacy import has_proper_priors, refuse_improper
from ..compiler.rewrites.eliminate.prune import sampled_part
from ..compiler.rewrites.pipelines import Rewritten, rewrite
from ..compiler.structure.graph import FactorGraph
from ..model.binding.bound import Bound
from ..model.ir.statements import Draw
from ..model.lowering.lower import Lowering, Native, lower
from ..model.lowering.program import Program
from ..model.tables.densities import family_of
from ..numerics.arrays import Array
from .continuity import refuse_jumps
from .integration import Integration, plan_integration
from .problem import Problem
from .quantities import reported_names
from .settings import Settings
from .starting.inits import Inits, overlay
from .starting.start import Start, find_start
from .starting.tuning import Tuning, tune


@dataclass(frozen=True, eq=False)
class Plan:
    problem: Problem
    optional_rewrites: bool = True
    inits: tuple[Inits, ...] = ()
    may_integrate: bool = True  # numerically
    integration: Integration | None = None  # which this plan has made
    untuned: "Plan | None" = None  # the plan of which this one only changes the coordinates
    # What a backend that declined the plan found wrong with the posterior. It counts against any fit that follows.
    problems: list[str] = field(default_factory=list)

    @cached_property
    def _rewritten(self) -> Rewritten:
        if self.untuned is not None:
            tuning = self.untuned.tuning
            return Rewritten(tuning.bound, [*self.untuned.rewrites, *tuning.notes], tuning.bound)
        if self.integration is not None:
            return Rewritten(self.integration.bound, list(self.integration.notes), self.integration.unsummed)
        return rewrite(self.problem.bound, optional=self.optional_rewrites)

    @cached_property
    def tuning(self) -> Tuning:
        return tune(self.rewritten, self.start)

    @cached_property
    def suits_engines(self) -> bool:
        """Whether there is anything to sample. What no gradient sampler could be trusted with is refused."""
        if self.program.parameters:
            if not has_proper_priors(self.problem.bound):
                refuse_improper(rewrite(self.problem.bound, optional=False)[0])
            self.start.check_possible()
            refuse_jumps(self.sampled, self.program, self.start)
        return bool(self.program.parameters)

    @cached_property
    def for_engines(self) -> "Plan":
        """In the coordinates that suit a gradient sampler."""
        if self.untuned is not None or not self.suits_engines:
            return self
        may_integrate = self.optional_rewrites and self.may_integrate and self.integration is None
        if may_integrate and (integration := plan_integration(self.rewritten, self.start)):
            return replace(self, integration=replace(integration, notes=self.rewrites + integration.notes)).for_engines
        return replace(self, untuned=self) if self.optional_rewrites and self.tuning.notes else self

    @property
    def rewritten(self) -> Bound:
        return self._rewritten.bound

    @property
    def rewrites(self) -> tuple[str, ...]:
        """What the rewrites did, a sentence each."""
        return tuple(self._rewritten.notes)

    @cached_property
    def sampled(self) -> Bound:
        return sampled_part(self.rewritten)

    @cached_property
    def program(self) -> Program:
        """The log density, for the evaluator."""
        return lower(self.sampled)

    @cached_property
    def start(self) -> Start:
        return find_start(self.sampled, self.program, self._rewritten.unsummed)

    def starting_points(self, settings: Settings) -> dict[str, Array]:
        if self.untuned is not None:
            return self.untuned.tuning.forward(self.untuned.starting_points(settings))
        points = self.start.points(settings)
        return overlay(points, self.inits, self.rewritten, self.program) if self.inits else points

    def lowered(self, native: Native) -> Program:
        """The log density, for an engine."""
        return lower(self.sampled, native=native)

    def standalone(self, native: Native, drawable: Collection[str]) -> Program:
        """The same, followed by the steps that give the declared quantities."""
        bound, lowering = self.rewritten, Lowering(self.rewritten, native)
        steps = lowering.steps(self.sampled)
        parameters = [step.name for step in self.program.parameters]
        wanted = [name for name in reported_names(self.problem.bound) if name not in bound.constants]
        beyond = (
            number
            for number, s in enumerate(bound.statements)
            if isinstance(s, Draw)
            and s.simulated
            and (s.distribution.truncated or family_of(s.distribution).key not in drawable)
        )
        lost = (graph := FactorGraph(bound)).names(graph.descendants(beyond))
        outputs = tuple(name for name in wanted if name not in lost)
        afterwards = lowering.steps(bound.computing(outputs, known=parameters), known=parameters)
        omitted = tuple(name for name in wanted if name in lost)
        return replace(lowering.program(steps), afterwards=afterwards, outputs=outputs, omitted=omitted)
