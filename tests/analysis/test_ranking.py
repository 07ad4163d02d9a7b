"""Models are ranked only on the same outcome, also where an observation is not one number."""

from types import SimpleNamespace

import numpy as np
import pytest

import bayesbio as bb
from bayesbio import dist
from bayesbio.analysis.assessment.ranking import check_comparable
from bayesbio.api.calls import plan

TRIAL = {"x": [0, 1, 0, 1], "death": [2, 5, 3, 9], "relapse": [1, 4, 3, 6], "seen": [1, 1, 0, 1], "late": [0, 1, 0, 1]}


def unfitted(model, data, **options):
    return SimpleNamespace(problem=plan(model, None, True, {"data": data, **options}).problem)


def shares():
    model = bb.Model()
    model.observe("y", dist.Multinomial(n=9, p=model.parameter("p", dist.Dirichlet(alpha=[1, 1, 1]))), dims=3)
    return model


def custom():
    model = bb.Model()
    model.factor("fit", -((model.data("y") - model.parameter("mu", dist.Normal(mean=0, sd=9))) ** 2) / 2)
    return model


@pytest.mark.parametrize("other", ["Surv(relapse, seen) ~ x", "Surv(death, late) ~ x"])
def test_another_endpoint_of_the_same_patients_is_not_ranked(other):
    first = unfitted("Surv(death, seen) ~ x", TRIAL)
    check_comparable([first, unfitted("Surv(death, seen) ~ 1", TRIAL, family="lognormal")])
    with pytest.raises(bb.InputError, match="same observations"):
        check_comparable([first, unfitted(other, TRIAL)])


@pytest.mark.parametrize("model", [shares, custom])
def test_other_data_of_the_same_size_are_not_ranked(model):
    first, same, other = (unfitted(model(), {"y": np.array(y)}) for y in ([2, 3, 4], [2, 3, 4], [7, 1, 1]))
    check_comparable([first, same])
    with pytest.raises(bb.InputError, match="same observations"):
        check_comparable([first, other])
