"""The answers of several fits to one question, and whether those of one model and prior agree."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from ...inference.posterior import Posterior
from ..engines.agreement import Agreement, Drawn, judge_quantities
from .answer import Answer
from .design import Design
from .question import Question


class Answers:
    """`groups` holds the fits of each model and prior. Chains without a model are left out, unless they are all."""

    def __init__(self, groups: Sequence[Sequence[Posterior]], question: Question) -> None:
        self.question = question
        with_model = [[fit for fit in fits if not fit.problem.bare] for fits in groups]
        self.groups = [fits for fits in with_model if fits] or groups
        self.of: dict[Posterior, Answer] = {}
        for fits in self.groups:
            design = Design(fits[0].problem, question)
            self.of |= {fit: Answer(fit, design) for fit in fits}

    @property
    def first(self) -> Answer:
        return next(iter(self.of.values()))

    @cached_property
    def agreement(self) -> dict[Posterior, Agreement]:
        """By the first fit of each group that has several."""
        return {fits[0]: self._judge(fits) for fits in self.groups if len(fits) > 1}

    def _judge(self, fits: Sequence[Posterior]) -> Agreement:
        quantities = (
            (
                f"{same[0].measure_words}, {same[0].label}",
                {place: Drawn(each.draws, each.summary, each.draws.copy) for place, each in enumerate(same)},
            )
            for same in zip(*(self.of[fit].estimates for fit in fits), strict=True)
            if same[0].measure != "nnt"
        )
        return judge_quantities(fits, quantities, None)

    @property
    def agree(self) -> bool | None:
        verdicts = [agreement.agree for agreement in self.agreement.values()]
        return False if False in verdicts else True if verdicts and None not in verdicts else None
