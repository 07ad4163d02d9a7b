"""Published figures that come from a fit's likelihood, modes and tests rather than from its summary."""

from collections.abc import Mapping
from typing import Any

from bayesbio import Computed, Workbench

_TITLES = {
    "estimate": "maximum-likelihood estimate",
    "se": "standard error",
    "wald_lower": "lower Wald limit",
    "wald_upper": "upper Wald limit",
    "lower": "lower likelihood limit",
    "upper": "upper likelihood limit",
}


def by_likelihood(
    example: str,
    key: str,
    printed: Mapping[str, str],
    *,
    variant: str | None = None,
    share: float | None = None,
    **options: Any,
) -> list[Computed]:
    """`printed` is by column of `Fit.maximum_likelihood`. `options` go to each figure."""

    def figure(column: str) -> Computed:
        def compute(bench: Workbench) -> float:
            frame = bench.once((variant, key, share), lambda: bench.fit(variant).maximum_likelihood(key, share=share))
            return float(frame[column].iloc[0])

        return Computed(example, f"{_TITLES[column]} of {key}", printed[column], compute, variant, **options)

    return list(map(figure, printed))


def posterior_mode(example: str, key: str, printed: str, prior: str | None = None, **options: Any) -> Computed:
    """`options` go to the fit."""

    def compute(bench: Workbench) -> tuple[float, float]:
        value, error = bench.fit(None, prior, **options).mode(key).fillna({"mcse": 0}).iloc[0]
        return value, error

    setting = [f"prior {prior}"] * bool(prior) + [
        f"{name}={value}" for name, value in options.get("values", {}).items()
    ]
    return Computed(example, "; ".join(filter(None, (f"mode of {key}", ", ".join(setting)))), printed, compute)


def with_error(estimate: Any) -> tuple[float, float]:
    """A probability or a Bayes factor, as `Computed` takes it."""
    return estimate.value, estimate.mcse or 0.0
