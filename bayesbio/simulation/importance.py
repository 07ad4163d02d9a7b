"""Many small posteriors at once, by importance sampling around each one's mode.

The model is lowered once for a whole batch of data sets. Their outcomes are coordinates that the search for the mode
does not move, so that one search serves them all. A posterior that fails a check is left to an ordinary fit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..compiler.rewrites.eliminate.prune import sampled_part, simulate_leaves
from ..compiler.rewrites.pieces import separate_parameters
from ..compiler.rewrites.pipelines import apply
from ..compiler.rewrites.reparameterise.links import use_links
from ..compiler.structure.roles import group_scales, is_per_observation
from ..inference.problem import Problem
from ..model.binding.bound import Bound
from ..model.compilation.density import LogDensity
from ..model.evaluation.primitives import special
from ..model.evaluation.run import cost, dimension, free_slices, run
from ..model.ir.statements import Distribution, Draw, Factor, Statement
from ..model.lowering.lower import lower
from ..model.lowering.program import Input, Sample
from ..model.tables.densities import is_discrete, log_density
from ..numerics.arrays import Array
from ..numerics.newton import NEGLIGIBLE, Mode, NewtonOptimiser
from .generation import Outcomes
from .truths import Readout

NAME = "importance sampling"
MOST_PARAMETERS = 25
# The draws in each round, with the multiplier of their Korobov lattice. A later round's proposal has the moments that
# the one before found.
LATTICES = {1021: 76, 2039: 1487, 4093: 1516, 8191: 5130}
LEAST_ESS = 850  # by Kish's formula; on a lattice that is more precise than the 1,000 of a fit by an engine
LARGEST_WEIGHT = 0.01  # the largest normalised weight that one draw may have
MOST_WITHOUT_DENSITY = 0.002  # the proportion of the draws at which the density may be zero
PROPOSAL_DF = 5  # of the proposal, a multivariate t
CHUNK_ELEMENTS = 110_000  # arrays of this size stay in the processor's cache


@dataclass(frozen=True)
class WeightedDraws:
    values: dict[str, Array]  # by element key
    weights: Array


def _with_outcomes_free(blank: Bound, outcomes: Sequence[str]) -> Bound | None:
    """Each outcome as a flat parameter with a likelihood term, or None if the model is not of the kind."""
    statements: list[Statement] = []
    for statement in (bound := apply((use_links,), blank).bound).statements:
        if isinstance(statement, Draw) and statement.target.name in outcomes:
            if not bound.is_whole(statement):
                return None
            statements.append(
                Draw(
                    target=statement.target, loops=statement.loops + statement.event, distribution=Distribution("Flat")
                )
            )
            statements.append(
                Factor(
                    target=statement.target,
                    loops=statement.loops,
                    expr=log_density(statement.distribution, statement.value),
                )
            )
        else:
            statements.append(statement)
    bound = apply((simulate_leaves, separate_parameters), bound.with_statements(statements)).bound
    discrete = any(
        isinstance(statement, Draw) and bound.is_parameter(statement) and is_discrete(statement.distribution)
        for statement in statements
    )
    # The outcomes only pose as parameters, so they alone must not make their SD look like that of a hierarchy.
    others = [statement for statement in bound.statements if statement.target.name not in outcomes]
    has_latent = any(is_per_observation(statement, bound) for statement in others)
    return None if discrete or group_scales(bound if has_latent else bound.with_statements(others)) else bound


class ImportanceSampler:
    def __init__(self, bound: Bound, declared: Bound, outcomes: Sequence[str], keys: Sequence[str]) -> None:
        self.program = lower(sampled_part(bound))
        self.outcome_slices = {name: free_slices(self.program)[name] for name in outcomes}
        self.is_free = np.ones(dimension(self.program), bool)
        for positions in self.outcome_slices.values():
            self.is_free[positions] = False
        self.size = int(self.is_free.sum())
        steps = (step for step in self.program.steps if not (isinstance(step, Sample) and step.name in outcomes))
        self.given_outcomes = replace(self.program, steps=tuple(steps))
        self.chunk = max(16, CHUNK_ELEMENTS // cost(self.program))
        self.readout = Readout(declared, bound, keys)
        self._points: dict[int, tuple[Array, Array]] = {}

    @classmethod
    def of(cls, blank: Problem, outcomes: Sequence[str], keys: Sequence[str]) -> "ImportanceSampler | None":
        """None for a hierarchy, discrete parameters or too many of them."""
        bound = _with_outcomes_free(blank.bound, outcomes)
        sampler = None if bound is None else cls(bound, blank.bound, outcomes, keys)
        return sampler if sampler and 0 < sampler.size <= MOST_PARAMETERS else None

    def posteriors(self, data: Sequence[Outcomes], rng: np.random.Generator) -> Iterator[WeightedDraws | None]:
        """The weighted draws for each data set, or None where importance sampling cannot be trusted.

        The weights say nothing of a mode that was missed. So each posterior is maximised from two starting points, and
        a second mode in any one of them disqualifies them all.
        """
        starts = np.zeros((len(data), 2, len(self.is_free)))
        starts[..., self.is_free] = rng.uniform(-2, 2, (len(data), 1, self.size)) * np.array([[0.05], [-1]])
        for name, positions in self.outcome_slices.items():
            starts[..., positions] = np.array([data_set[name].ravel() for data_set in data])[:, None]
        modes = NewtonOptimiser(LogDensity(self.program), self.is_free, MOST_PARAMETERS).maximise(
            starts.reshape(-1, len(self.is_free))
        )
        pairs = [sorted(pair, key=lambda mode: -mode.log_density) for pair in zip(modes[::2], modes[1::2], strict=True)]
        multimodal = any(self._are_distinct_modes(*pair) for pair in pairs)
        for outcomes, (best, _) in zip(data, pairs, strict=True):
            root = None if multimodal else self._covariance_root(best)
            yield None if root is None else self._sample(outcomes, best.point[self.is_free], root, rng)

    def _covariance_root(self, mode: Mode) -> Array | None:
        """A square root of the covariance of the Laplace approximation at the mode."""
        root = None if mode.directions is None else mode.directions[self.is_free]
        return root if root is not None and np.isfinite(root).all() else None

    def _are_distinct_modes(self, best: Mode, other: Mode) -> bool:
        if (root := self._covariance_root(best)) is None or other.log_density < best.log_density - NEGLIGIBLE:
            return False
        return bool(abs(np.linalg.solve(root, (other.point - best.point)[self.is_free])).max() > 0.5)

    def _standard_proposal(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """A shifted lattice as draws from the proposal, with their log density. Each use rotates them at random."""
        if count not in self._points:
            steps = [pow(LATTICES[count], power, count) for power in range(self.size + 1)]
            uniform = ((np.arange(count)[:, None] * steps / count + rng.random(self.size + 1)) % 1).clip(1e-12)
            t_scale = np.sqrt(PROPOSAL_DF / special("chdtri")(PROPOSAL_DF, uniform[:, :1]))
            points = special("ndtri")(uniform[:, 1:]) * t_scale
            self._points[count] = (
                points,
                -(PROPOSAL_DF + self.size) / 2 * np.log1p((points**2).sum(axis=1) / PROPOSAL_DF),
            )
        points, log_density = self._points[count]
        return points @ np.linalg.qr(rng.standard_normal((self.size, self.size)))[0], log_density

    def _sample(self, outcomes: Outcomes, centre: Array, root: Array, rng: np.random.Generator) -> WeightedDraws | None:
        data = {name: Input("real", self.program.shapes[name], values) for name, values in outcomes.items()}
        program = replace(self.given_outcomes, inputs={**self.program.inputs, **data})
        for count in LATTICES:
            standard, log_proposal = self._standard_proposal(count, rng)
            free = centre + standard @ root.T
            log_targets = []
            parts = []
            for start in range(0, count, self.chunk):
                evaluated = run(program, free=free[start : start + self.chunk])
                with np.errstate(all="ignore"):
                    log_targets.append(evaluated.log_density + evaluated.log_jacobian)
                parts.append({step.name: evaluated.variables[step.name] for step in program.parameters})
            log_weights = (
                np.nan_to_num(np.concatenate(log_targets), nan=-np.inf, posinf=-np.inf, neginf=-np.inf) - log_proposal
            )
            # Where rounding cuts a density off, an improper posterior would pass for a proper one.
            if np.isinf(log_weights).mean() > MOST_WITHOUT_DENSITY:
                return None
            weights = special("softmax")(log_weights)
            if (effective_size := 1 / (weights @ weights)) >= LEAST_ESS and weights.max() < LARGEST_WEIGHT:
                kept = weights > 0
                parameters = {name: np.concatenate([part[name] for part in parts])[kept] for name in parts[0]}
                return WeightedDraws(self.readout(parameters, rng), weights[kept])
            if effective_size < 10 * self.size:
                return None
            centre = weights @ free
            eigenvalues, eigenvectors = np.linalg.eigh((free - centre).T * weights @ (free - centre))
            root = eigenvectors * np.sqrt(abs(eigenvalues))
        return None
