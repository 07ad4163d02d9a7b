"""A bound model never changes: rewriting and lowering work on copies of its constants."""

import pickle

import numpy as np
import pytest
from helpers import plan_of

from bayesbio.compiler.rewrites.pipelines import rewrite
from bayesbio.model.lowering.lower import lower

PROGRAM = """m ~ dnorm(0, 0.01); s ~ dunif(0, 5); z ~ dbern(0.5)
    for (j in 1:3) { b[j] ~ dnorm(m, 1 / (s * s)) }
    for (i in 1:6) { y[i] ~ dnorm(b[g[i]] + z, 1) }"""


@pytest.fixture
def bound():
    return plan_of(PROGRAM, {"y": [1, 2, np.nan, 4, 3, 5], "g": [1, 1, 2, 2, 3, 3]}).problem.bound


def test_rewriting_twice_gives_the_same_model_and_leaves_the_first_alone(bound):
    before = dict(bound.constants.arrays), dict(bound.constants.generated)
    first = rewrite(bound).bound
    lower(first)
    second = rewrite(bound).bound
    assert (bound.constants.arrays.keys(), bound.constants.generated) == (before[0].keys(), before[1])
    assert first.statements == second.statements != bound.statements
    assert first.constants.generated == second.constants.generated


def test_constants_cannot_be_changed(bound):
    for constants in (bound.constants, rewrite(bound).bound.constants, pickle.loads(pickle.dumps(bound.constants))):
        with pytest.raises(TypeError):
            constants.arrays["g"] = np.ones(6)
        with pytest.raises(ValueError, match="read-only"):
            constants.arrays["g"][0] = 2
        assert not hasattr(constants, "add")


def test_drafts_do_not_see_each_other(bound):
    one, other = bound.draft(), bound.draft()
    first, second = one.constants.add("y", 1.0), other.constants.add("y", 2.0)
    assert first.name == second.name != "y"
    assert (one.finished().constants.arrays[first.name], other.constants.arrays[first.name]) == (1, 2)
    assert first.name not in bound.constants
