"""Every variant of every case on every engine. It takes about two hours on two cores: choose cases with -k."""

import pytest

import bayesbio as bb
from bayesbio.api import calls
from bayesbio.inference.backends import find_backend

pytestmark = pytest.mark.slow

SAMPLERS = ["native", "pymc", "numpyro", "stan"]
VARIANTS = [f"{case.name}/{variant}".rstrip("/") for case in bb.cases() for variant in case.variants or [""]]


@pytest.mark.parametrize("name", VARIANTS)
def test_the_engines_run_the_declared_model_and_agree(name):
    case = bb.case(name.partition("/")[0]).only(name.partition("/")[2] or None)
    checks = bb.check_translation(case, progress=False)
    assert {check.backend for check in checks} == set(SAMPLERS)
    assert [check for check in checks if not check.equal] == []
    if not case.hard:
        backends = ["exact"] * (not find_backend("exact").declines(calls.plan(case, None, True, {}))) + SAMPLERS
        comparison = bb.compare(case, backends=backends, seed=0, progress=False)
        assert [(fit.backend, fit.verdict) for fit in comparison.fits if not fit.converged] == []
        if comparison.agree is False:  # up to 1 in 100 is a false alarm. More draws would only sharpen a real gap
            draws = 10 * max(fit.settings.draws for fit in comparison.fits)
            assert bb.compare(case, backends=backends, seed=0, draws=draws, progress=False).agree
