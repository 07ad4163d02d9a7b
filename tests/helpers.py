"""Short ways to get at a model's density and draws."""

import numpy as np

import bayesbio as bb
from bayesbio.api import calls
from bayesbio.inference.backends import find_sampler
from bayesbio.inference.progress import Progress
from bayesbio.model.evaluation.run import run


def bugs(body):
    return bb.parse_bugs(f"model {{ {body} }}")


def plan_of(model, data=None, rewrite=False):
    return calls.plan(bugs(model) if isinstance(model, str) else model, None, rewrite, {"data": data or {}})


def log_density(plan, points, backend="evaluator"):
    """At constrained points, given as a list of values for each sampled parameter."""
    points = {step.name: np.array(points[step.name], float) for step in plan.program.parameters}
    if backend == "evaluator":
        return run(plan.program, points).log_density
    return find_sampler(backend).log_density(plan, points, Progress())


def assert_moments(fit, key, mean, sd=None):
    """To five Monte Carlo errors."""
    row = fit.posterior.rows([key.partition("[")[0]], 0.95)[key]
    assert abs(row["mean"] - mean) < 5 * row["mcse_mean"], (key, row)
    if sd is not None:
        from arviz_stats.base import array_stats

        assert abs(row["sd"] - sd) < 5 * array_stats.mcse(fit.element(key), method="sd"), (key, row)
