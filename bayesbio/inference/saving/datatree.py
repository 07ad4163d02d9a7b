"""A fit as the `xarray.DataTree` that ArviZ takes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...model.ir.expressions import fresh
from ...model.ir.statements import anonymous_size, base_dimension
from ...numerics.arrays import Array
from ..posterior import Posterior

MOST_LOG_LIKELIHOODS = 25_000_000  # beyond this the group is left out; `log_likelihood()` still gives it
SAMPLE = ("chain", "draw")


class CheckingDraws(NamedTuple):
    """What ArviZ's checks of a model need. Each array is by chain, draw and element."""

    replicates: Mapping[str, Array]  # of each outcome, wherever it was observed
    log_prior: Mapping[str, Array]  # of each top-level parameter


class Layout:
    """Names that netCDF and xarray accept. A variable keeps its own unless a dimension has it, or it has a slash."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.bound = posterior, posterior.problem.bound
        self.taken, self.given = set(SAMPLE), dict[tuple[str, str], str]()
        for name in posterior.names:
            self.name("variable", name)

    def name(self, kind: str, wanted: str) -> str:
        if (kind, wanted) not in self.given:
            self.taken.add(unique := fresh(wanted.replace("/", "_").strip() or kind, self.taken))
            self.given[kind, wanted] = unique
        return self.given[kind, wanted]

    def array(
        self, name: str, values: Array, leading: tuple[str, ...], rank: int, keys: Sequence[str] = ()
    ) -> xr.DataArray:
        """The last axis of `values` runs over the first `rank` axes of a variable or, if it is shorter, over `keys`."""
        shape = self.bound.shapes.get(name, (0,))[:rank]
        coords: dict[str, Any] = {dim: np.arange(size) for dim, size in zip(leading, values.shape, strict=False)}
        if values.shape[-1] != math.prod(shape):
            coords[self.name("dimension", f"{name}_{'element' if keys else 'observation'}")] = list(keys) or np.arange(
                values.shape[-1]
            )
            return xr.DataArray(values, coords, tuple(coords))
        for axis, dim in enumerate(self.bound.dims(name)[:rank]):
            named = dim and anonymous_size(dim) is None
            wanted = (
                (dim if dim == base_dimension(dim) else f"{base_dimension(dim)}_bis") if named else f"{name}_dim_{axis}"
            )
            coords[self.name("dimension", wanted)] = np.array(self.bound.labels(name, axis))
        return xr.DataArray(values.reshape((*values.shape[:-1], *shape)), coords, tuple(coords))

    def dataset(self, arrays: dict[str, xr.DataArray]) -> xr.Dataset:
        return xr.Dataset({self.name("variable", name): array for name, array in arrays.items()})

    def groups(self, checking: CheckingDraws) -> dict[str, xr.Dataset]:
        fit, bound, size = self.posterior, self.bound, (self.posterior.settings.chains, self.posterior.settings.draws)
        drawn = {
            name: self.array(
                name, fit.draws.shown(name).reshape(*size, -1), SAMPLE, len(bound.shapes[name]), fit.keys(name)
            )
            for name in fit.names
        }
        scored = [s for s in bound.statements if bound.is_likelihood(s)]
        ranks = {bound.declared_name(s.target.name): len(s.target.indices) - len(s.core) for s in scored}
        observed, constant = {}, {}
        for name in (name for name in fit.problem.inputs.values if name in bound.shapes):
            values = bound.constants.arrays.get(bound.known_part.get(name, name), np.zeros(0)).ravel()
            if name in ranks:
                observed[name] = self.array(name, values[~np.isnan(values)], (), len(bound.shapes[name]))
            elif values.size:
                constant[name] = self.array(name, values, (), len(bound.shapes[name]))
        groups = {"posterior": drawn, "observed_data": observed, "constant_data": constant}
        with_censoring = set[str]()  # the values that were seen are then no sample of the replicates
        if sum(map(bound.count, scored)) * math.prod(size) <= MOST_LOG_LIKELIHOODS:
            censored = {name for name, array in observed.items() if array.ndim == 1}
            groups["log_likelihood"] = {
                name: self.array(name, values, SAMPLE, ranks[name]) for name, values in fit.log_likelihood().items()
            }
            # A censored value has a likelihood and no value, so the two groups then count different things.
            for name in censored & groups["log_likelihood"].keys():
                if observed[name].size != groups["log_likelihood"][name].shape[-1]:
                    with_censoring.add(name)
                    observed[name] = observed[name].rename(
                        {observed[name].dims[0]: self.name("dimension", f"{name}_uncensored")}
                    )
        groups["posterior_predictive"] = {
            name: xr.DataArray(
                values.reshape(*size, *observed[name].shape),
                {**dict(zip(SAMPLE, map(np.arange, size), strict=True)), **observed[name].coords},
                (*SAMPLE, *observed[name].dims),
            )
            for name, values in checking.replicates.items()
            if name in observed and name not in with_censoring
        }
        groups["log_prior"] = {
            name: xr.DataArray(values.sum(axis=2), dict(zip(SAMPLE, map(np.arange, size), strict=True)), SAMPLE)
            for name, values in checking.log_prior.items()
        }
        datasets = {group: self.dataset(arrays) for group, arrays in groups.items() if arrays}
        if fit.stats:
            coords = dict(zip(SAMPLE, map(np.arange, size), strict=True))
            datasets["sample_stats"] = xr.Dataset(
                {name: (SAMPLE, values) for name, values in fit.stats.items()}, coords
            )
        return datasets

    def attributes(self) -> dict[str, Any]:
        """What someone who opens the file without bayesbio must still be told."""
        fit, problem = self.posterior, self.posterior.problem
        return {
            "model": problem.name,
            "prior": problem.prior,
            "backend": fit.backend,
            "seed": fit.settings.seed,
            "converged": "yes" if fit.converged else "NO. " + " ".join(fit.verdict.problems),
            "data": " ".join(filter(None, (f"{problem.data.origin}.", problem.data.source, problem.data.caveat))),
        }


def to_datatree(posterior: Posterior, checking: CheckingDraws) -> xr.DataTree:
    layout = Layout(posterior)
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=layout.attributes()), **layout.groups(checking)})
