"""Chains are judged, saved and reported whichever sampler statistics they have."""

from dataclasses import replace

import numpy as np
import pytest

import bayesbio as bb


@pytest.mark.parametrize("names", [(), ("lp",)])
def test_chains_that_disagree_fail_without_an_engines_statistics(names, tmp_path):
    exact = bb.fit("stroke", backend="exact", seed=1, progress=False)
    theta = exact.posterior.state["theta"]
    stats = {name: np.zeros(theta.shape[:2]) for name in names}
    apart = {"theta": np.sort(theta, axis=None).reshape(theta.shape)}
    bare = replace(exact.posterior, stats=stats, markov=True, exact=type(exact.exact)())
    assert bare.converged
    assert bare.verdict.divergences is None
    bb.Fit(replace(bare, state=apart)).save(tmp_path / "fit.nc")
    loaded = bb.load(tmp_path / "fit.nc")
    assert "R-hat" in loaded.verdict.problems[0]
    assert "NOT CONVERGED" in repr(loaded)
    assert loaded.plot("trace").axes
