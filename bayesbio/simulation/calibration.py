"""`calibrate`: simulation-based calibration (Talts et al. 2018; Modrák et al. 2025)."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

import numpy as np

from ..analysis.forecast.prediction import drawn_forward, for_replicates
from ..api.arguments import DataLike, ModelKeywords, expand_keywords, single_prior
from ..compiler.conjugacy import has_proper_priors
from ..errors import InputError
from ..inference.backends import Backend, GradientSampler, find_backend
from ..inference.fitting import choose_backend
from ..inference.plan import Plan
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..inference.quantities import Draws, element_keys, find_element, reported_names
from ..inference.settings import Request
from ..inference.workers.executor import Executor
from ..model.binding.checks import MAX_COUNT
from ..model.ir.statements import Draw
from ..model.tables.densities import is_proper
from ..numerics.arrays import Array
from ..registry.resolve import ModelLike, PriorLike
from ..report.progress import progress_display
from .batches import Record, Runner, check_replicates, fit_replicate, tally
from .generation import blank, follow_up, is_censored, observing, outcomes_of
from .priors import problem_to_study
from .results import Calibration
from .truths import MOST_ELEMENTS, drawn_from
from .uniformity import RANKED_DRAWS, Ranks

LIKELIHOOD = "log likelihood"
FEWEST_REPLICATES = 20
BATCH = 10
REPRESENTATIVES = 3  # of a long array, whose elements are all alike
LARGEST_VALUE = 1e100  # beyond this, or below its inverse, a sum of squares is no longer finite


@expand_keywords(ModelKeywords)
def calibrate(
    model: ModelLike,
    data: DataLike = None,
    *,
    backend: str | Backend = "auto",
    prior: PriorLike | None = None,
    priors: PriorLike | None = None,
    replicates: int = 200,
    monitor: Sequence[str] = (),
    rewrite: bool = True,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **keywords: Unpack[ModelKeywords],
) -> Calibration:
    """Check a model's fits by simulation-based calibration.

    Each replicate draws the parameters from the prior, simulates data from them and fits those data. If the fits are
    right, the rank of each true value among the posterior draws is uniform.

    Parameters
    ----------
    model : str or Model
        A case, a formula, a model file or a model. Its priors must be proper.
    backend : str or Backend, default "auto"
        The backend whose fits are checked.
    prior, priors : str or mapping, optional
        The name of one of the case's priors, or a prior as `bayesbio.fit` takes it.
    replicates : int, default 200
        The number of data sets to simulate and fit. It must be at least 20.
    monitor : sequence of str, optional
        Quantities of which every element is ranked. Otherwise three elements stand for an array of more than 12.
    rewrite : bool, default True
        Whether the model may be rewritten for speed. Turn it off to tell a rewrite's fault from an engine's.
    seed : int, optional
        The same seed gives the same result, with any number of workers.
    out : str or path, optional
        A folder that keeps the finished replicates, so that an interrupted study can resume.
    workers : int, optional
        The number of processes. The default is one for each core, up to 16.
    scheduler : str, optional
        The address of a Dask scheduler, to run the replicates on a cluster.
    progress : bool, default True
        Whether to show progress.

    Returns
    -------
    Calibration
        The ranks of each quantity, and the test of their uniformity.

    Examples
    --------
    >>> bb.calibrate("stroke", replicates=20, seed=1, workers=1, progress=False).calibrated
    True
    """
    check_replicates(replicates, FEWEST_REPLICATES)
    if isinstance(backend, str) and backend != "auto":
        find_backend(backend)
    # Another process may be unable to import the class of a backend that is not installed.
    executor = Executor(workers, scheduler) if isinstance(backend, str) or scheduler else Executor(1)
    problem = for_replicates(problem_to_study(model, single_prior(prior, priors), {"data": data, **keywords}))
    shapes = {name: problem.bound.shapes[name] for name in outcomes_of(problem)}
    if not has_proper_priors(problem.bound):
        improper = (
            statement
            for statement in problem.bound.statements
            if isinstance(statement, Draw) and not is_proper(statement.distribution)
        )
        culprit = next(
            (f"that of {statement.target.name} is not" for statement in improper), "one has a custom log-density term"
        )
        raise InputError(f"Calibration draws from the priors, which must be proper, and {culprit}. Use --prior.")
    keys = _quantities_to_rank(blank(problem, shapes), list(shapes), [monitor] if isinstance(monitor, str) else monitor)
    runner = Runner.of(executor, progress_display(progress), seed, out)
    study = _Replicates(replace(problem), shapes, keys, backend, Request(runner.seed, rewrite=rewrite))
    for first in range(0, replicates, BATCH):
        study.refuse_extremes(first)
    plan = Plan(study.problem_of(study.prior_draws(0), 0), rewrite)
    chosen = choose_backend(backend, plan) if isinstance(backend, str) else backend
    rewrites = (plan.for_engines if isinstance(chosen, GradientSampler) else plan).rewrites
    records = runner.records([study], replicates)[0]
    rank_table = np.array([record["ranks"] for record in records if "ranks" in record], int).reshape(-1, len(keys) + 1)
    ranks = tuple(
        Ranks(key, column, len(keys) + 1) for key, column in zip((*keys, LIKELIHOOD), rank_table.T, strict=True)
    )
    uncensored = is_censored(problem) and follow_up(problem, list(shapes)) is None
    notes = ("No row was censored, because the data do not give every row's length of follow-up.",) * uncensored
    counts = tally(records)
    return Calibration(problem, " and ".join(counts.fits) or chosen.name, rewrites, ranks, counts, runner.seed, notes)


def _quantities_to_rank(problem: Problem, outcomes: list[str], monitor: Sequence[str]) -> tuple[str, ...]:
    bound = problem.bound
    keys = list[str]()
    for name in reported_names(bound, monitor):
        if (sources := drawn_from(bound, [name])) and sources.isdisjoint(outcomes):
            elements = element_keys(bound, name)
            representatives = [
                elements[position] for position in np.linspace(0, len(elements) - 1, REPRESENTATIVES).astype(int)
            ]
            keys += elements if len(elements) <= MOST_ELEMENTS or name in monitor else representatives
    return tuple(keys)


@dataclass(frozen=True)
class _Replicates:
    problem: Problem
    shapes: dict[str, tuple[int, ...]]  # of the outcomes
    keys: tuple[str, ...]
    backend: str | Backend
    request: Request
    batch_size: int = BATCH

    def prior_draws(self, first: int) -> Draws:
        bound = blank(self.problem, self.shapes).bound
        return drawn_forward(bound, Draws(bound, {}, BATCH, {}), np.random.default_rng([self.request.seed or 0, first]))

    def problem_of(self, drawn: Draws, replicate: int) -> Problem:
        return observing(self.problem, {name: drawn.shaped(name)[replicate] for name in self.shapes})

    def refuse_extremes(self, first: int) -> None:
        """Leaving out such replicates would change the prior, and with it the ranks."""
        advice = "Calibrate under a narrower one, with --prior."
        try:
            drawn = self.prior_draws(first)
        except InputError as error:
            raise InputError(f"The prior is too vague to simulate from. {error} {advice}") from None
        for name, values in drawn.state.items():
            discrete = drawn.is_discrete(name)
            in_range = abs(values) <= (MAX_COUNT if discrete else LARGEST_VALUE)
            if not (in_range := in_range & (discrete | (abs(values) >= 1 / LARGEST_VALUE))).all():
                extreme = values[~in_range][0]
                raise InputError(f"The prior is too vague to simulate from: it gave {name} = {extreme:.3g}. {advice}")

    def batch(self, first: int, count: int) -> list[Record]:
        drawn = self.prior_draws(first)
        records = list[Record]()
        true_values = [
            drawn.shown(name)[:, replicate] for name, replicate in (find_element(drawn.bound, key) for key in self.keys)
        ]
        for column in range(count):
            rng = np.random.default_rng([self.request.seed or 0, first + column, 1])
            request = replace(self.request, seed=int(rng.integers(2**31)))
            record: Record = {}
            records.append(record)
            if posterior := fit_replicate(partial(self.problem_of, drawn, column), self.backend, request, record):
                # The draws are thinned, so that they are nearly independent.
                thinned = np.linspace(0, posterior.draws.count - 1, RANKED_DRAWS).astype(int)
                pairs = [
                    (posterior.element(key).ravel()[thinned], values[column])
                    for key, values in zip(self.keys, true_values, strict=True)
                ]
                likelihoods = _log_likelihoods(posterior, thinned, drawn, column)
                if np.isnan(likelihoods).any():
                    record |= {"status": "failed", "reason": "The log likelihood is undefined."}
                    continue
                record["ranks"] = [_rank(*pair, rng) for pair in (*pairs, (likelihoods[:-1], likelihoods[-1]))]
        return records


def _log_likelihoods(posterior: Posterior, thinned: Array, drawn: Draws, replicate: int) -> Array:
    """At the thinned draws, and last at the truth. A fit that ignores the data fails only on this quantity."""
    draws = posterior.draws
    state = {
        name: np.vstack([values[thinned], drawn.shaped(name)[replicate].ravel()[draws.random[name]]])
        for name, values in draws.state.items()
    }
    chunks = Draws(draws.bound, state, len(thinned) + 1).terms(likelihood=True)
    return np.concatenate([np.sum([terms.sum(axis=1) for terms in chunk.values()], axis=0) for chunk in chunks])


def _rank(draws: Array, true_value: float, rng: np.random.Generator) -> int:
    """Ties are broken at random, as a discrete quantity needs."""
    return int((draws < true_value).sum() + rng.integers((draws == true_value).sum() + 1))
