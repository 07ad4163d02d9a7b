"""Results as the plain records that `--json` prints."""

import math
from dataclasses import asdict
from typing import Any

from ..analysis.coefficients import Coefficient, coefficients
from ..analysis.findings import Findings, Group
from ..analysis.monte_carlo import effective_draws_per_second
from ..inference.posterior import Posterior
from .extras import extra_records

FORMAT = 1


def findings_record(findings: Findings, *, priors: bool = False) -> dict[str, Any]:
    record = {
        "format": FORMAT,
        "agree": findings.agree,
        "effects_agree": [None if isinstance(each, str) else each.agree for each in findings.answers.values()],
        "fits": [_fit_record(fit, findings) for fit in findings.fits],
        "agreement": [_agreement_record(group) for group in findings.groups if len(group.fits) > 1],
        "priors": [_prior_record(group) for group in findings.groups] if priors else None,
        "skipped": list(map(asdict, findings.skipped)),
    }
    return {name: _finite(value) for name, value in record.items()}


def _finite(value: Any) -> Any:
    """JSON has no infinity and no NaN."""
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _fit_record(fit: Posterior, findings: Findings) -> dict[str, Any]:
    problem = fit.problem
    verdict = fit.verdict
    regressions = problem.declaration.regressions
    probabilities = findings.probabilities[fit]
    return {
        "model": problem.name,
        "backend": fit.backend,
        "prior": problem.prior,
        "converged": verdict.converged,
        "divergences": verdict.divergences,
        "seconds": round(fit.timing.total, 3),
        "rewrites": list(fit.rewrites),
        "probabilities": {text: p.value for text, p in probabilities.items()},
        "probability_mcse": {text: p.mcse for text, p in probabilities.items()},
        "summary": fit.table,
        "fixed_effects": [_coefficient_record(each) for each in coefficients(fit)] if regressions else [],
        "influential_default_priors": next(g for g in findings.groups if fit in g.fits).influential_defaults,
        "prediction": findings.predicted.get(fit),
        **_effect_records(fit, findings),
        "criteria": dict.fromkeys(("dic", "p_dic", "waic", "elpd_loo")),
        "log_marginal_likelihood": fit.exact.log_marginal_likelihood,
        "level": fit.level,
        "algorithm": fit.algorithm,
        **{name: getattr(fit.settings, name) for name in ("seed", "chains", "draws", "warmup")},
        "retries": list(fit.retries),
        "verdict": asdict(verdict),
        "timing": asdict(fit.timing),
        "ess_per_second": effective_draws_per_second(fit),
        "data": asdict(problem.data),
        "versions": dict(fit.versions),
        **extra_records(fit, findings.extras),
    }


def _effect_records(fit: Posterior, findings: Findings) -> dict[str, list[dict[str, Any]]]:
    records: dict[str, list[dict[str, Any]]] = {"effects": [], "means": [], "between_subgroups": []}
    for question, answers in findings.answers.items():
        if not isinstance(answers, str) and (answer := answers.of.get(fit)):
            records[question.kind] += (estimate.record() for estimate in answer.estimates)
            records["between_subgroups"] += (estimate.record() for estimate in answer.between)
    return records


def _coefficient_record(coefficient: Coefficient) -> dict[str, Any]:
    return {
        "key": coefficient.key,
        "label": coefficient.label,
        "p_above": coefficient.p_above.value,
        "ratio": coefficient.ratio_row and {"measure": coefficient.ratio.replace(" ", "_"), **coefficient.ratio_row},
    }


def _agreement_record(group: Group) -> dict[str, Any]:
    agreement = group.agreement
    backends = [fit.backend for fit in group.fits]
    return (
        {"model": group.model, "prior": group.prior, "backends": backends}
        | asdict(agreement)
        | {
            "reference": None if agreement.reference is None else backends[agreement.reference],
            "gaps": [asdict(gap) | {"fits": [backends[position] for position in gap.fits]} for gap in agreement.gaps],
        }
    )


def _prior_record(group: Group) -> dict[str, Any]:
    return {
        "model": group.model,
        "prior": group.prior,
        "backend": group.best.backend,
        "improper": group.doubtful_priors,
        "sensitivity": {
            key: asdict(sensitivity) | {"diagnosis": sensitivity.diagnosis}
            for key, sensitivity in group.sensitivity.items()
        },
        "prior_predictive": {
            check.outcome: {
                "statistic": check.statistic or None,
                "observed": check.observed,
                "p": check.tail.value,
                "conflict": check.conflict,
            }
            | dict(zip(("lower", "upper"), check.interval, strict=True))
            for check in group.prior_checks
        },
    }
