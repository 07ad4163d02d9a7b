"""The options that ask for effects and means."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from ..errors import InputError

if TYPE_CHECKING:
    from ..analysis.effects.question import Question


@Parameter(name="*", group="Effects and means")
@dataclass(frozen=True)
class Questions:
    effect: Annotated[list[str], Parameter(help='The effect of a covariate, as arm or "age=60,70".')] = field(
        default_factory=list
    )
    means: Annotated[list[str], Parameter(help="The expected outcome at each level of a covariate.")] = field(
        default_factory=list
    )
    by: Annotated[list[str], Parameter(help="In each subgroup or visit, as sex. Several are crossed.")] = field(
        default_factory=list
    )
    subgroups: Annotated[list[str], Parameter(help="In the subgroups of each of these columns in turn.")] = field(
        default_factory=list
    )
    at: Annotated[list[str], Parameter(help="Give every row this value, as age=60.")] = field(default_factory=list)
    reference: Annotated[str | None, Parameter(help="The level that the others are compared with.")] = None
    pairs: Annotated[bool, Parameter(help="Compare all pairs of levels.")] = False
    weights: Annotated[str | None, Parameter(help="sample, or equal for least-squares means.")] = None
    random_effects: Annotated[str, Parameter(help="population, typical or fitted.")] = "population"
    bootstrap: Annotated[bool, Parameter(help="Add the uncertainty of the covariates' distribution.")] = False
    times: Annotated[list[str], Parameter(help="Survival at these times, as 365,730.")] = field(default_factory=list)
    until: Annotated[float | None, Parameter(help="The restricted mean survival time up to this time.")] = None
    outcome: Annotated[str | None, Parameter(help="The outcome, or a quantity that is derived for each row.")] = None

    def asked(self) -> "list[Question]":
        if not (self.effect or self.means):
            if given := [name for name, value in vars(self).items() if value != getattr(Questions(), name)]:
                raise InputError(f"--{given[0].replace('_', '-')} needs --effect or --means.")
            return []
        from ..analysis.effects.question import Question, split_list

        def split(items: list[str]) -> list[str]:
            return [part for item in items for part in split_list(item)]

        at: dict[str, list[str]] = {}
        for setting in (setting for item in self.at for setting in re.split(r",(?=[^,=\])]+=)", item)):
            name, _, values = setting.partition("=")
            if not (name and values):
                raise InputError(f"--at takes NAME=VALUE, not '{setting}'.")
            at.setdefault(name.strip(), []).extend(split_list(values))
        shared: dict[str, Any] = {"by": split(self.by), "subgroups": split(self.subgroups), "times": split(self.times)}
        shared |= {name: getattr(self, name) for name in ("weights", "random_effects", "bootstrap", "until", "outcome")}
        contrasts: dict[str, Any] = {"reference": self.reference, "pairs": self.pairs}
        return [
            *(Question("effects", term, at=at, **contrasts, **shared) for term in dict.fromkeys(self.effect)),
            *(Question("means", term, at=at, **shared) for term in dict.fromkeys(self.means)),
        ]
