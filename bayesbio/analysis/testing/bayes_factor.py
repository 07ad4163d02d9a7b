"""Bayes factors for hypotheses within one model. Under each, the prior is the declared one, restricted to it.

So a factor is a ratio of two changes from prior to posterior: in the probability of a region, or in the density at a
point (Savage and Dickey). A model's marginal likelihood is never needed.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...errors import InputError
from ...inference.exact import Marginal
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ...inference.quantities import Draws, find_element, random_elements, shown_elements
from ...model.binding.bound import Bound
from ...model.binding.ranges import Ranges
from ...model.evaluation.evaluator import Evaluator
from ...model.evaluation.extended import EXTENDED, rounded
from ...model.ir.expressions import Call, Const, Expr, Index, Ref, names_read, walk
from ...model.ir.statements import Distribution, Draw, Factor
from ...model.keys import ElementKey
from ...model.tables.densities import is_discrete, is_proper, log_probability
from ...numerics.arrays import Array
from ..bare import require_model
from ..forecast.prediction import caveat_of, prior_draws
from ..monte_carlo import Probability, effective_size, probability_of
from ..shape.density import Estimate, ExactDensity
from ..shape.ordinate import Place, log_ordinate
from ..updating.priors import fixed_prior, log_prior_density
from .hypotheses import Hypothesis, read_hypothesis

PRIOR_DRAWS, MOST_NUMBERS = 200_000, 5_000_000
LEAST_EXACT = 1e-8  # a table is accurate in absolute terms only
GRADES = ((100, "decisive"), (32, "very strong"), (10, "strong"), (3.2, "substantial"), (0, "barely worth a mention"))


@dataclass(frozen=True)
class BayesFactor:
    """How many times better one hypothesis predicted the data than another, as `fit.bayes_factor` returns it.

    Attributes
    ----------
    hypothesis, alternative : str
        The two hypotheses. A `value` above 1 favours the first.
    log_value : float
        The natural logarithm of the Bayes factor.
    log_mcse : float or None
        The Monte Carlo standard error of `log_value`, or None if there is none.
    limit : str
        "<" or ">" if one hypothesis is too improbable to measure, so that the value is only a bound.
    caveat : str
        A warning that belongs beside the result. It is usually empty.

    Examples
    --------
    >>> fit = bb.fit("crossover", seed=0, progress=False)
    >>> factor = fit.bayes_factor("theta = 0.5")
    >>> round(factor.value, 3), factor.evidence
    (0.413, 'barely worth a mention, against it')
    """

    hypothesis: str
    alternative: str
    log_value: float
    log_mcse: float | None = None
    limit: str = ""
    caveat: str = ""

    @property
    def value(self) -> float:
        """The Bayes factor of the hypothesis against the alternative."""
        return math.exp(min(self.log_value, 709))

    @property
    def mcse(self) -> float | None:
        """The Monte Carlo standard error of `value`, or None if the value is exact or only a bound."""
        return None if self.log_mcse is None else self.log_mcse * self.value

    @property
    def evidence(self) -> str:
        """The strength of the evidence on Jeffreys's scale, and its direction."""
        grade = next((word for least, word in GRADES[:-1] if abs(self.log_value) > math.log(least)), GRADES[-1][1])
        if self.limit and (self.limit == ">") != (self.log_value > 0):
            return "unknown"
        grade = f"at least {grade}" if self.limit and grade != "decisive" else grade
        return f"{grade}, {'in favour' if self.log_value > 0 else 'against it'}"

    def probability(self, prior: float = 0.5) -> float:
        """Turn a prior probability of the hypothesis into its posterior probability.

        Parameters
        ----------
        prior : float, default 0.5
            The probability of the hypothesis before the data. The alternative has the rest.

        Returns
        -------
        float
            The posterior probability of the hypothesis.

        Examples
        --------
        >>> fit = bb.fit("crossover", seed=0, progress=False)
        >>> round(fit.bayes_factor("theta = 0.5").probability(prior=0.1), 3)
        0.044
        """
        if not 0 < prior < 1:
            raise InputError(f"The prior probability must lie between 0 and 1; {prior!r} does not.")
        return self.value * prior / (self.value * prior + 1 - prior)

    def __repr__(self) -> str:
        error = f" (MCSE {self.mcse:.1g})" if self.mcse else ""
        shown = f"{self.limit}{self.value:.3g}{error}; {self.evidence}"
        return f"Bayes factor of {self.hypothesis} to {self.alternative}: {shown}" + f" [{self.caveat}]" * bool(
            self.caveat
        )


def _ancestry(bound: Bound, event: Expr) -> Bound:
    return bound.computing({ElementKey(key).variable for key in names_read(event)})


def _is_point_null(problem: Problem, hypothesis: Hypothesis) -> bool:
    """Whether it is a point of probability zero."""
    if not hypothesis.point:
        return False
    part = _ancestry(problem.bound, hypothesis.event)
    continuous = {s.target.name for s in part.statements if isinstance(s, Draw) and not is_discrete(s.distribution)}
    if any(ElementKey(key).variable in continuous for key in hypothesis.values):
        return True
    drawn = prior_draws(part, 1000, np.random.default_rng(0))
    whole = all((_evaluate(drawn, problem.bound, expr) % 1 == 0).all() for expr, _ in hypothesis.point)
    return not whole and not _evaluate(drawn, problem.bound, hypothesis.event).any()


def _evaluate(draws: Draws, whole: Bound, expr: Expr) -> Array:
    places = {key: find_element(whole, key) for key in names_read(expr)}
    with np.errstate(all="ignore"):
        elements = {key: draws.unrounded(name)[:, at] for key, (name, at) in places.items()}
        return np.asarray(rounded(Evaluator({}, primitives=EXTENDED).on_arrays(expr, elements)))


def _place(bound: Bound, key: str) -> tuple[Place | None, Distribution | None]:
    """Where a parameter's element is in the state, and its prior if no other parameter enters that."""
    name, column = find_element(bound, key)
    element = int(shown_elements(bound, name)[column])
    random = random_elements(bound).get(name, np.empty(0))
    if element not in random:
        return None, None
    return (name, int(np.searchsorted(random, element))), fixed_prior(bound, name, element)


def read_hypotheses(problem: Problem, text: str, against: str | None = None) -> list[Hypothesis]:
    """One, or two if the text has "vs" or there is `against`. Whatever has no Bayes factor is refused here."""
    require_model(problem)
    texts = re.split(r"\s+(?:vs\.?|versus|against)\s+(?![^\[]*\])", text) if isinstance(text, str) else [text]
    if len(texts := texts + ([] if against is None else [against])) > 2:
        raise InputError("A Bayes factor compares two hypotheses, and no more.")
    bound = problem.bound
    hypotheses = [read_hypothesis(problem, part) for part in texts]
    if any(isinstance(s, Factor) and not s.likelihood for s in bound.statements):
        raise InputError("A Bayes factor needs proper priors, and this prior has a custom log-density term.")
    for hypothesis in hypotheses:
        for s in _ancestry(bound, hypothesis.event).statements:
            if isinstance(s, Draw) and not is_proper(s.distribution):
                raise InputError(f"A Bayes factor needs a proper prior for {s.target.name}. Give one with --prior.")
        places = [_place(bound, key)[0] for key in hypothesis.values]
        if (not places or None in places) and _is_point_null(problem, hypothesis):
            raise InputError(
                f'"{hypothesis.text}" must give values to parameters, because the prior on a curve depends on how the '
                "curve is written. Declare that quantity as a parameter with a prior of its own, or test an interval."
            )
    return hypotheses


class _PriorToPosterior:
    def __init__(self, fit: Posterior, hypothesis: Hypothesis) -> None:
        self.fit = fit
        self.hypothesis = hypothesis
        self.bound = fit.problem.bound
        self.is_point_null = _is_point_null(fit.problem, hypothesis)
        self.limit = 0

    @cached_property
    def _prior(self) -> Draws:
        part = _ancestry(self.bound, self.hypothesis.event)
        size = sum(math.prod(part.shapes[s.target.name]) for s in part.statements)
        return prior_draws(
            part, max(4000, min(PRIOR_DRAWS, MOST_NUMBERS // max(size, 1))), self.fit.settings.rng("prior")
        )

    def log_change(self) -> Estimate:
        """The log of the posterior over the prior. `limit` becomes 1 if that is only an upper bound."""
        before, after = self._log_densities() if self.is_point_null else self._log_probabilities()
        return _difference(after, before)

    def _log_densities(self) -> tuple[Estimate, Estimate]:
        fit = self.fit
        values = self.hypothesis.values
        tested = [(*_place(self.bound, key), value) for key, value in values.items()]
        point = {place: value for place, _, value in tested if place}
        if all(prior for _, prior, _ in tested):
            logs = (log_prior_density(self.bound, prior, np.array([value]))[0] for _, prior, value in tested if prior)
            log_prior = Estimate(float(sum(logs)))
        else:
            log_prior = log_ordinate(self._prior, point, len)
        (key, value), *others = values.items()
        ranges = [Ranges(self.bound).of(Ref(name)) for name, _ in point]
        if not math.isfinite(log_prior.value) or not all(
            a < x < b for (a, b), x in zip(ranges, point.values(), strict=True)
        ):
            raise InputError(f'"{self.hypothesis.text}" does not lie inside the range that the prior allows.')
        marginal = None if others else fit.exact.marginals.get(key)
        if marginal is not None and LEAST_EXACT < marginal.below(np.array(value)) < 1 - LEAST_EXACT:
            return log_prior, Estimate(ExactDensity(marginal).log_density(value))
        return log_prior, log_ordinate(fit.draws, point, partial(effective_size, fit))

    def _log_probabilities(self) -> tuple[Estimate, Estimate]:
        before = self._prior_probability()
        after = probability_of(self.fit, self.hypothesis.event)
        if before.value < (25 / self._prior.count if before.mcse else 1e-12):
            raise InputError(f'The prior gives "{self.hypothesis.text}" no probability, or too little to measure.')
        if after.value < (least := 3 * after.mcse if after.mcse and not after.value else LEAST_EXACT):
            after = Probability(least)
            self.limit = 1
        # As for counts in separate cells, so that the errors of two regions that exclude each other add in squares.
        first, second = (
            Estimate(math.log(p.value), p.mcse and p.mcse / p.value / math.sqrt(max(1 - p.value, p.mcse)))
            for p in (before, after)
        )
        return first, second

    def _prior_probability(self) -> Probability:
        event = self.hypothesis.event
        keys = names_read(self.hypothesis.event)
        prior = _place(self.bound, min(keys))[1] if len(keys) == 1 else None
        table = None if prior is None else self._table(prior, min(keys))
        if table is not None and (table.decides(event) or not self._prior.extended):
            return Probability(table.probability(event))
        return Probability.from_draws(float(_evaluate(self._prior, self.bound, event).mean()), self._prior.count)

    def _table(self, prior: Distribution, key: str) -> Marginal | None:
        """The prior's distribution function, wherever the prior or the posterior has mass and at the limits named."""
        drawn = (_evaluate(self._prior, self.bound, Ref(key)), self.fit.element(key).ravel())
        named = [node.value for node in walk(self.hypothesis.event) if isinstance(node, Const)]
        if is_discrete(prior):
            values = np.unique(np.concatenate([*drawn, np.round(named)]))
            masses = np.exp(log_prior_density(self.bound, prior, values))
            return Marginal(values, masses, masses.cumsum(), 0, 0, True) if masses.sum() > 1 - 1e-12 else None
        spread = [np.quantile(sample, np.linspace(0, 1, 501)) for sample in drawn]
        values = np.unique(np.concatenate([*spread, named, np.negative(named)]))
        density = np.exp(log_prior_density(self.bound, prior, values))
        values, density = (column[(density > 0) & np.isfinite(density + values)] for column in (values, density))
        try:
            below = log_probability(prior, None, Index("@x"))
        except InputError:  # the family has no distribution function
            return None
        return Marginal(values, density, np.exp(self.bound.constants.at(below, {"@x": values})), 0, 0)


def _difference(first: Estimate, second: Estimate) -> Estimate:
    return Estimate(first.value - second.value, math.hypot(first.mcse or 0, second.mcse or 0) or None)


def bayes_factor(fit: Posterior, text: str, against: str | None = None) -> BayesFactor:
    """Without `against`, the alternative is the rest of the prior."""
    hypothesis, *given = read_hypotheses(fit.problem, text, against)
    first = _PriorToPosterior(fit, hypothesis)
    rest = Hypothesis(f"not ({hypothesis.text})", Call("not", (hypothesis.event,)))
    second = _PriorToPosterior(fit, given[0] if given else rest)
    log_factor = (
        first.log_change()
        if first.is_point_null and not given
        else _difference(first.log_change(), second.log_change())
    )
    if first.limit and second.limit:
        raise InputError("The posterior gives both hypotheses too little probability to measure.")
    limit = "<" * first.limit + ">" * second.limit
    name = given[0].text if given else "the rest"
    return BayesFactor(
        hypothesis.text, name, log_factor.value, None if limit else log_factor.mcse, limit, caveat_of(fit)
    )
