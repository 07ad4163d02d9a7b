"""A model that, like a formula, is settled only when its data arrive."""

from collections.abc import Callable, Collection, Iterator
from typing import Self

from ..model.builder.model import Model
from ..model.inputs import Inputs
from ..readers.formulas import FormulaModel, _with_changes
from ..readers.formulas.syntax import Node


def names_in(node: Node) -> Iterator[str]:
    """The columns that a part of a formula reads."""
    yield from [node.value] * (node.kind == "name")
    for part in node.parts:
        yield from names_in(part)


class Deferred(FormulaModel):
    build: Callable[[Inputs], Model]

    @classmethod
    def until_data(cls, provisional: Model, build: Callable[[Inputs], Model], undecided: Collection[str]) -> Self:
        """`undecided` are the columns that may hold numbers or labels."""
        model = cls.of(provisional.declaration)
        model.build, model.as_read, model.undecided = build, provisional.declaration, frozenset(undecided)
        return model

    def suited_to(self, inputs: Inputs) -> Model:
        return Model.of(_with_changes(self.build(inputs).declaration, self.as_read, self.declaration))
