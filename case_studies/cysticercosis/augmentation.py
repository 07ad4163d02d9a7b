"""The Gibbs sampler of Example VII.7. Given the numbers truly infected, every full conditional is a beta."""

from typing import Any

import numpy as np

from bayesbio import teaching

POSITIVE, NEGATIVE = 496, 372


def chain(draws: int, *, seed: int | None = None) -> dict[str, Any]:
    """`found` and `missed` are the infected pigs among the positive and the negative ones."""

    def infected(rng: np.random.Generator, count: int, prevalence: float, if_infected: float, if_not: float) -> int:
        return rng.binomial(count, prevalence * if_infected / (prevalence * if_infected + (1 - prevalence) * if_not))

    def prevalence(rng: np.random.Generator, now: dict[str, Any]) -> float:
        total = now["found"] + now["missed"]
        return float(rng.beta(1 + total, 1 + POSITIVE + NEGATIVE - total))

    conditionals = {
        "found": lambda rng, now: infected(
            rng, POSITIVE, now["prevalence"], now["sensitivity"], 1 - now["specificity"]
        ),
        "missed": lambda rng, now: infected(
            rng, NEGATIVE, now["prevalence"], 1 - now["sensitivity"], now["specificity"]
        ),
        "prevalence": prevalence,
        "sensitivity": lambda rng, now: rng.beta(21 + now["found"], 12 + now["missed"]),
        "specificity": lambda rng, now: rng.beta(32 + NEGATIVE - now["missed"], 4 + POSITIVE - now["found"]),
    }
    start = {"found": 450, "missed": 250, "prevalence": 0.8, "sensitivity": 0.65, "specificity": 0.9}
    return teaching.gibbs(conditionals, start, draws, seed=seed)
