"""Caries on the surfaces of teeth within mouths."""

from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist

SENSITIVITY, SPECIFICITY = 428 / 574, 4684 / 4771
CHILDREN, TEETH = 50, 6
SURFACES = {"buccal": 0, "distal": 0.4, "mesial": 0.8, "lingual": 0.3, "occlusal": 3}


def simulated() -> dict[str, Any]:
    """Caries is commoner than in the study, so that a seventh of the surfaces say as much."""
    rng, shape = np.random.default_rng(2001), (CHILDREN, TEETH, len(SURFACES))
    mouth, tooth, surface = np.indices(shape).reshape(3, -1)
    girl, age = (np.arange(CHILDREN) >= CHILDREN // 2)[mouth], rng.normal(11.6, 0.36, CHILDREN).round(1)[mouth]
    permanent, tooth = tooth % 2, mouth * TEETH + tooth
    line = -2 + 0.4 * (age - 11.6) - 1.5 * permanent + np.array([*SURFACES.values()])[surface]
    line += rng.normal(0, 1.5, CHILDREN)[mouth] + rng.normal(0, 1, CHILDREN * TEETH)[tooth]
    scored = rng.random(len(line)) < np.where(rng.logistic(size=len(line)) < line, SENSITIVITY, 1 - SPECIFICITY)
    columns = {"girl": girl, "permanent": permanent, "mouth": mouth + 1, "tooth": tooth + 1, "caries": scored}
    return {name: column.astype(int) for name, column in columns.items()} | {
        "age": age,
        "surface": np.array([*SURFACES])[surface],
    }


def uncorrected() -> bb.Model:
    wide = dist.Uniform(lower=0, upper=100)
    model = bb.formula(
        'caries ~ girl + center(age) + permanent + C(surface, ref="buccal") + (1 | mouth) + (1 | tooth)',
        family="binomial",
        coefficients=dist.Normal(mean=0, variance=1e6),
        priors={"sd_mouth": wide, "sd_tooth": wide},
        name="surfaces",
    )
    for level in ("mouth", "tooth"):
        model.derive(f"var_{level}", model[f"sd_{level}"] ** 2, description=f"variance of b_{level}")
    return model


def corrected() -> bb.Model:
    from bayesbio.fields import measurement

    return measurement.misclassified_response(uncorrected(), sensitivity=SENSITIVITY, specificity=SPECIFICITY)
