"""Published figures that assess a model: criteria, predictive checks, outliers and empirical Bayes."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from bayesbio import Computed, Erratum, Fit, Workbench

# The title of each criterion, and its Monte Carlo error as a share of that which a fit reports.
_CRITERIA: dict[str, tuple[str, str | None, float]] = {
    "d_bar": ("mean deviance", "dic_mcse", 0.5),
    "d_hat": ("deviance at the mean", "dic_mcse", 0.5),
    "p_dic": ("pD", "dic_mcse", 0.5),
    "dic": ("DIC", "dic_mcse", 1),
    "marginal_d_bar": ("marginal mean deviance", "marginal_dic_mcse", 0.5),
    "marginal_dic": ("marginal DIC", "marginal_dic_mcse", 1),
    "aic": ("AIC", None, 0),
    "bic": ("BIC", None, 0),
    "parameters": ("number of parameters", None, 0),
    "log_marginal_likelihood": ("log marginal likelihood", "log_marginal_likelihood_error", 1),
}


def of_fit(
    example: str,
    title: str,
    printed: str,
    compute: Callable[[Fit], float | tuple[float, float]],
    variant: str | None = None,
    prior: str | None = None,
    **options: Any,
) -> Computed:
    """Any function of one fit. `options` go to the figure."""
    setting = ", ".join(f"{kind} {name}" for kind, name in (("variant", variant), ("prior", prior)) if name)
    title = f"{title}; {setting}" if setting else title
    return Computed(example, title, printed, lambda bench: compute(bench.fit(variant, prior)), variant, **options)


def criteria(
    example: str,
    names: str,
    printed: str,
    variant: str | None = None,
    prior: str | None = None,
    *,
    plug_in: Mapping[str, float] = {},
    errata: Mapping[str, Erratum] = {},
    setting: str = "",
    **options: Any,
) -> list[Computed]:
    """`criteria("X.7", "p_dic dic", "3.04 85.66")`. The publication's Monte Carlo error is taken to be like ours."""

    def figure(name: str, number: str) -> Computed:
        title, error, share = _CRITERIA[name]
        both = 1 if name in errata else math.sqrt(2)

        def compute(bench: Workbench) -> tuple[float, float]:
            key = ("criteria", variant, prior, repr(plug_in))
            values = bench.once(key, lambda: bench.fit(variant, prior).criteria(plug_in=plug_in))
            return values[name], both * share * values[error] if error else 0

        words = ", ".join(filter(None, (variant and f"variant {variant}", setting or (prior and f"prior {prior}"))))
        title = f"{title}; {words}" if words else title
        return Computed(example, title, number, compute, variant, errata.get(name), **options)

    return [figure(name, number) for name, number in zip(names.split(), printed.split(), strict=True)]


def p_value(
    example: str,
    discrepancy: str,
    printed: str,
    variant: str | None = None,
    *,
    of: str | None = None,
    draws: float = math.inf,
    **options: Any,
) -> Computed:
    """A posterior predictive p-value, which the publication estimated from `draws`."""

    def compute(fit: Fit) -> tuple[float, float]:
        p, error = fit.predictive_check(discrepancy, of=of)[["p", "mcse"]].to_numpy(float)[0]
        return p, math.sqrt(error**2 + p * (1 - p) / draws)

    return of_fit(
        example, f"predictive p of {discrepancy}{f' of {of}' * bool(of)}", printed, compute, variant, **options
    )


def rejections(example: str, effects: str, variant: str | None = None, **options: Any) -> Computed:
    """The finding that no check rejects the normality of some effects."""

    def compute(fit: Fit) -> float:
        return float((~fit.predictive_check(of=effects)["p"].between(0.025, 0.975)).sum())

    return of_fit(example, f"checks that reject the distribution of {effects}", "0", compute, variant, **options)


def ranked(column: Any, place: int = 0) -> float:
    """The number of the row or group whose value is the greatest, or the next."""
    return float(column.nlargest(place + 1).index[-1].partition("[")[2].rstrip("]"))
