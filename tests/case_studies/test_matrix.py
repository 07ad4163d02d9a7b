"""Every variant of every case on every engine. It takes about two hours on two cores: choose cases with -k."""

import pytest

import bayesbio as bb

pytestmark = pytest.mark.slow

VARIANTS = [f"{case.name}/{variant}".rstrip("/") for case in bb.cases() for variant in case.variants or [""]]


@pytest.mark.parametrize("name", VARIANTS)
def test_the_engines_run_the_declared_model_and_agree(name):
    case = bb.case(name.partition("/")[0]).only(name.partition("/")[2] or None)
    checks = bb.check_translation(case, progress=False)
    assert {check.backend for check in checks} == {"pymc", "numpyro", "stan"}
    assert [check for check in checks if not check.equal] == []
    if not case.hard:
        comparison = bb.compare(case, seed=0, progress=False)
        assert {"pymc", "numpyro", "stan"} <= {fit.backend for fit in comparison.fits}
        assert [(fit.backend, fit.verdict) for fit in comparison.fits if not fit.converged] == []
        if comparison.agree is False:  # up to 1 in 100 is a false alarm. More draws would only sharpen a real gap
            draws = 10 * max(fit.settings.draws for fit in comparison.fits)
            assert bb.compare(case, seed=0, draws=draws, progress=False).agree
