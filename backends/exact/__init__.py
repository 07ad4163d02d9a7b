"""The exact backend: a closed form where the model is conjugate, and otherwise quadrature that checks itself."""

import time
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from bayesbio.compiler.conjugacy import closed_form, has_proper_priors
from bayesbio.errors import InputError
from bayesbio.inference.exact import Exact
from bayesbio.inference.jobs import Samples
from bayesbio.inference.plan import Plan
from bayesbio.inference.progress import Progress
from bayesbio.inference.settings import Settings

from .answer import Answer, Declined, Endless
from .closed import closed_answer
from .quadrature import quadrature_answer
from .quantities import Quantities


class ExactBackend:
    name = "exact"

    def __init__(self) -> None:
        # An answer, its plan unless that is the key (which a value must not keep alive), and its seconds.
        self._outcomes: WeakKeyDictionary[Plan, tuple[Answer, Plan | None, float] | str] = WeakKeyDictionary()

    def status(self) -> tuple[bool, str]:
        return True, "built in"

    def declines(self, plan: Plan) -> str | None:
        """The work is done here. A posterior that is proved improper raises `InputError`."""
        if plan not in self._outcomes:
            started = time.perf_counter()
            try:
                answer, solved_plan = _solve(plan)
                self._outcomes[plan] = (
                    answer,
                    None if solved_plan is plan else solved_plan,
                    time.perf_counter() - started,
                )
            except Declined as reason:
                self._outcomes[plan] = str(reason)
                if isinstance(reason, Endless):
                    plan.problems.append(f"The exact backend found that {reason} Use proper priors.")
        outcome = self._outcomes[plan]
        return outcome if isinstance(outcome, str) else None

    def run(self, plan: Plan, settings: Settings, progress: Progress) -> Samples:
        self.declines(plan)
        if isinstance(outcome := self._outcomes[plan], str):
            raise InputError(f"The exact backend declines this model: {outcome}")
        (answer, solved_plan, seconds), started = outcome, time.perf_counter()
        draws = answer.draw(settings.rng("exact"), settings.chains * settings.draws)
        return Samples(
            {name: x.reshape(settings.chains, settings.draws, *x.shape[1:]) for name, x in draws.items()},
            {},
            answer.method,
            sampling_seconds=seconds + time.perf_counter() - started,
            exact=Exact(answer.marginals, answer.log_evidence if has_proper_priors(plan.problem.bound) else None),
            plan=solved_plan or plan,
        )


def _solve(plan: Plan) -> tuple[Answer, Plan]:
    """The answer, and the plan whose parameters it draws."""
    plan.rewritten  # noqa: B018  (first, so that the names in an engine's source do not depend on this having run)
    plain = Plan(plan.problem, False) if plan.optional_rewrites else plan
    if (form := closed_form(plain.rewritten)) is None:
        return quadrature_answer(plan), plan
    answer = closed_answer(form, plain)
    if set(Quantities(plan).keys) - answer.marginals.keys():  # such as the odds ratio of two conjugate risks
        with suppress(Declined):
            answer = replace(answer, marginals={**quadrature_answer(plan).marginals, **answer.marginals})
    return answer, plain


backend = ExactBackend()
