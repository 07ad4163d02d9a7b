"""Results as the plain records that `--json` prints."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..inference.posterior import Posterior

FORMAT = 1


def fit_record(fit: Posterior, probabilities: Mapping[str, float]) -> dict[str, Any]:
    problem, verdict = fit.problem, fit.verdict
    return {
        "model": problem.name,
        "backend": fit.backend,
        "prior": problem.prior,
        "converged": verdict.converged,
        "divergences": verdict.divergences,
        "seconds": round(fit.timing.total, 3),
        "rewrites": list(fit.rewrites),
        "probabilities": dict(probabilities),
        "summary": fit.table,
        "criteria": dict.fromkeys(("dic", "p_dic", "waic", "elpd_loo")),
        "level": fit.level,
        "algorithm": fit.algorithm,
        **{name: getattr(fit.settings, name) for name in ("seed", "chains", "draws", "warmup")},
        "retries": list(fit.retries),
        "verdict": asdict(verdict),
        "timing": asdict(fit.timing),
        "data": asdict(problem.data),
        "versions": dict(fit.versions),
    }
