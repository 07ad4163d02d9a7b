"""Collects what one compound statement is expanded to."""

from dataclasses import dataclass, field

from ...ir.expressions import fresh
from ...ir.statements import Statement, Variable


@dataclass
class Parts:
    taken: set[str]  # every name in the model
    names: dict[str, str] = field(default_factory=dict)  # of the new variables and factors, by their purpose
    variables: list[Variable] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of the new dimensions

    def new_name(self, purpose: str, hint: str) -> str:
        name = self.names[purpose] = fresh(hint, self.taken)
        self.taken.add(name)
        return name
