"""What the cases with a map share."""

from collections.abc import Callable
from typing import Any

import bayesbio as bb
from bayesbio import dist

MAP: dict[str, Callable[[Any], Any]] = {"The posterior on the map": lambda fit: fit.plot("map")}


def risk_model(name: str, outcome: str, terms: str, *, expected: str = "expected") -> Callable[[], bb.Model]:
    """Counts against their expected values. Each SD is half-normal with scale 1, on the log of the risk."""

    def build() -> bb.Model:
        model = bb.formula(f"{outcome} ~ {terms} + offset(log({expected}))", family="poisson", name=name, vague=True)
        sds = [v.name for v in model.declaration.variables if v.annotation and v.annotation.role == "scale"]
        return model.with_priors(dict.fromkeys(sds, dist.HalfNormal(sd=1)))

    return build
