"""A fit whose draws are given, so that what is computed from it has an exact answer."""

import numpy as np
from known_fits import problem_of

import bayesbio as bb
from bayesbio.inference.posterior import Posterior
from bayesbio.inference.settings import Settings


def fit_with(model, data, **values):
    """A number or a vector is the same in every draw. A matrix has a row for each draw."""
    values = {name: np.atleast_2d(value).astype(float) for name, value in values.items()}
    count = max([4, *map(len, values.values())])
    state = {name: np.broadcast_to(each, (1, count, each.shape[1])) for name, each in values.items()}
    settings = Settings(seed=1, chains=1, draws=count)
    return bb.Fit(Posterior(problem_of(model, data=data), "exact", "given", settings, state, {}))
