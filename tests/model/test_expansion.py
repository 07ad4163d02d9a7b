"""CAR priors and censored times are statements of the declared model, and are expanded on the way to the engines."""

import numpy as np
import pytest
from known_fits import fit_of, problem_of
from scipy import stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.fields import spatial, survival
from bayesbio.model.binding.bind import bind
from bayesbio.model.evaluation.run import run
from bayesbio.model.inputs import Inputs
from bayesbio.model.ir.serialise import from_json, to_json
from bayesbio.model.ir.statements import Car, CensoredTime, Compound, Factor
from bayesbio.model.lowering.expansion import expand
from bayesbio.model.lowering.lower import lower

GEOBUGS = "model { b[1:4] ~ car.normal(adj[], w[], num[], 2); for (i in 1:4) { y[i] ~ dnorm(b[i], 1) } }"
MODELS = [
    *((bb.formula(f"y ~ {term}(area)", family="poisson"), Car) for term in ("icar", "bym2", "car", "l1")),
    (bb.parse_bugs(GEOBUGS), Car),
    *((survival.model("Surv(a, t, d) ~ x", family=family), CensoredTime) for family in ("weibull", "piecewise", "cox")),
]


@pytest.mark.parametrize(("model", "kind"), MODELS)
def test_one_statement_is_declared_saved_and_expanded(model, kind):
    declared = model.declaration
    assert [type(s) for s in declared.statements if isinstance(s, Compound | Factor)] == [kind]
    assert from_json(to_json(declared)) == declared
    expanded = expand(declared)
    assert not any(isinstance(statement, Compound) for statement in expanded.statements)
    assert expand(expanded) is expanded
    assert from_json(to_json(expanded)).as_written() == declared


def test_the_bound_model_has_the_neighbours():
    image = spatial.lattice(2, 2)
    weights = np.array([1, 2, 1, 3, 2, 4, 3, 4])
    values = {"adj": image["adj"], "num": image["num"], "w": weights, "y": np.zeros(4)}
    bound = bind(bb.parse_bugs(GEOBUGS).declaration, Inputs(values))
    (car,) = bound.car_statements
    field, pairs, pair_weights = bound.neighbours(car)
    assert [s.target.name for s in bound.statements if bound.is_parameter(s)] == [field]
    assert dict(zip(map(tuple, pairs.tolist()), pair_weights, strict=True)) == {
        (0, 1): 1, (0, 2): 2, (1, 3): 3, (2, 3): 4,
    }  # fmt: skip


def test_a_saved_fit_prints_as_it_was_written(tmp_path):
    problem = problem_of(survival.model("Surv(t, d) ~ 1", family="exponential"), data={"t": [1, 2, 3], "d": [1, 0, 1]})
    fit = fit_of(problem, {"intercept": np.random.default_rng(0).normal(size=(4, 500, 1))})
    assert "T[i] ~ Exponential(rate=exp(intercept))" in repr(bb.load(fit.save(tmp_path / "fit.nc")).model)


def test_each_kind_of_censoring_has_scipys_likelihood():
    model = survival.SurvivalModel()
    shape = model.parameter("shape", dist.Flat())
    time, event, entry, upper = map(model.data, ("time", "event", "entry", "upper"))
    model.observe_times(dist.Weibull(shape=shape, scale=3), time, event, entry=entry, upper=upper)
    data = {"time": [2, 3, 1, 0], "event": [1, 0, 0, 0], "entry": [1, 0, 0, 0], "upper": [2, np.inf, 4, 2]}
    bound = bind(model.declaration, Inputs({name: np.array(values, float) for name, values in data.items()}))
    weibull = stats.weibull_min(1.5, scale=3)
    likelihoods = [weibull.pdf(2) / weibull.sf(1), weibull.sf(3), weibull.cdf(4) - weibull.cdf(1), weibull.cdf(2)]
    assert run(lower(bound), {"shape": np.array([1.5])}).log_density[0] == pytest.approx(np.log(likelihoods).sum())
