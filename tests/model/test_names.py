"""A variable whose name looks like a generated one behaves as any other. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
from helpers import plan_of

import bayesbio as bb
from bayesbio import dist
from bayesbio.compiler.rewrites.pieces import public_name
from bayesbio.errors import InputError
from bayesbio.fields import longitudinal, measurement, survival
from bayesbio.model.evaluation.run import dimension, run

RNG = np.random.default_rng(0)
WHO = np.repeat(np.arange(12), 3)
TABLE = pd.DataFrame(
    {
        "id": WHO,
        "t": np.tile([0, 1, 3], 12),
        "y": RNG.normal(size=36),
        "z": RNG.normal(size=36),
        "end": RNG.uniform(4, 9, 12)[WHO],
        "died": (WHO % 3 > 0) * 1,
    }
)
COVARIATE = RNG.uniform(1, 2, 12)[WHO]
NAMES = ["b_x", "x_index", "x_raw", "increment_x", "eta", "mu", "Survival", "event_x", "hazard_ratio_x", "log_hazard"]
MODELS = {
    "mixed": lambda x: bb.formula(f"y ~ t + s({x}, k=4) + (1 | id)"),
    "cox": lambda x: survival.model(f"Surv(end, died) ~ {x} + (1 | id)", family="cox"),
    "joint": lambda x: longitudinal.with_survival(f"y ~ t + {x} + (1 | id)", f"Surv(end, died) ~ {x}"),
}


def fingerprint(plan):
    """All that does not depend on names: the order and sizes of the variables, the rewrites, and the density."""
    declaration = plan.problem.declaration
    variables = (declaration.variable(s.target.name) for s in declaration.statements)
    order = [(v.role, len(v.dims or ()), v.annotation and v.annotation.role) for v in variables if v]
    point = np.linspace(-0.3, 0.3, dimension(plan.program))[None]
    return order, len(plan.rewrites), round(float(run(plan.program, free=point).log_density[0]), 8)


@pytest.mark.parametrize("kind", MODELS)
def test_a_covariate_may_have_any_name(kind):
    def named(name):
        return fingerprint(plan_of(MODELS[kind](name), {**TABLE, name: COVARIATE}, rewrite=True))

    expected = named("plain")
    assert [name for name in NAMES if named(name) != expected] == []


@pytest.mark.parametrize("name", ["u", "event_u", "b_u", "Surv_u"])
def test_the_hazard_shares_an_effect_of_any_name(name):
    model = bb.Model()
    subject = model.index("id")
    effect = model.parameter(name, dist.Normal(mean=0, sd=model.parameter("s", dist.HalfNormal(sd=1))), dims="id")
    model.observe("y", dist.Normal(mean=effect[subject], sd=1))
    joint = longitudinal.with_survival(model, "Surv(end, died) ~ 1", subject="id")
    assert f"coefficient of {name} for the event" in [v.description for v in joint.declaration.variables]


def test_messages_name_the_variable_that_a_piece_belongs_to():
    """The sampled part of `a` is called `a_free` or `a_free_2`, whether or not the user has an `a_free`."""
    program = "a[1] <- 0; a[2] ~ dnorm(0, 1); a_free ~ dgamma(1, 1); for (i in 1:2) { y[i] ~ dt(a[i], a_free, 4) }"
    bound = plan_of(program, {"y": [1, 2]}).rewritten
    assert sorted(public_name(s, bound) for s in bound.statements if bound.is_parameter(s)) == ["a", "a_free"]


def test_an_input_is_named_after_a_subscript_of_any_name():
    model = bb.Model()
    arm = model.index("arm_index")
    mean = model.parameter("m", dist.Normal(mean=0, sd=1)) * model.data("dose", dims="arm_index")[arm]
    model.observe("y", dist.Laplace(location=mean, scale=1))
    inputs = plan_of(model, {"y": [1, 2, 3], "dose": [5, 7], "arm_index": ["b", "a", "b"]}).program.inputs
    assert "dose_arm_index" in inputs


def test_an_error_about_a_variable_called_line_has_its_place():
    with pytest.raises(InputError, match=r"^Line 1, column \d+: Line "):
        plan_of("Line <- 1; Line <- 2; m ~ dnorm(Line, 1)")


def test_priors_are_checked_by_the_terms_of_a_formula():
    with pytest.raises(InputError, match="sd_x"):
        bb.formula("y ~ t", priors={"sd_x": dist.HalfNormal(sd=1)})
    text = "Surv(end, died) ~ (0 + arm || id)"  # the names of these SDs come from the levels of arm
    model = survival.model(text, priors={"sd_id_arm_a": dist.HalfNormal(sd=0.1)})
    bound = plan_of(model, {**TABLE, "arm": np.tile(["a", "b"], 18)}).problem.bound
    assert "sd_id_arm_a" in bound.shapes


def test_attenuation_shows_the_coefficients_of_the_mismeasured_covariate():
    data = {"y": TABLE["y"], "x": COVARIATE, "age_x": TABLE["z"]}
    model = measurement.berkson("y ~ x + age_x", "x", error_sd=0.1)
    fit = bb.fit(model, data, draws=200, seed=1, progress=False)
    labels = [axes.get_xlabel() for axes in measurement.attenuation(fit, progress=False).plot().axes]
    assert [label for label in labels if label.startswith("beta")] == ["beta_x"]
