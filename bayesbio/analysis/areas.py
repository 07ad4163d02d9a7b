"""A fit's quantities by the areas of its map."""

from functools import cached_property

import numpy as np

from ..errors import InputError
from ..inference.posterior import Posterior
from ..inference.quantities import quantity_names, shown_elements
from ..model.inputs import AREA_OF_ROW, MAP_LABELS, MAP_OUTLINE
from ..model.ir.statements import ROW
from ..numerics.arrays import Array

MOST_LAID_OUT = 3000


class Areas:
    def __init__(self, fit: Posterior) -> None:
        self.fit = fit
        self.bound = fit.problem.bound
        self.values = fit.problem.inputs.values
        if not {"adj", "num"} <= self.values.keys():
            raise InputError("The model has no map.")
        self.count = self.values["num"].size

    @property
    def labels(self) -> list[str]:
        named = self.fit.problem.inputs.labels.get(MAP_LABELS)
        return [named[int(k)] for k in self.values[MAP_LABELS]] if named else [str(k + 1) for k in range(self.count)]

    def places(self, name: str) -> Array | None:
        """The area of each element, if no two have the same."""
        if self.bound.dims(name) == (ROW,) and AREA_OF_ROW in self.bound.constants:
            at = self.bound.constants.arrays[AREA_OF_ROW].astype(int)
            return at if len(np.unique(at)) == len(at) else None
        dims = self.bound.dims(name)
        if len(dims) == 1 and (labels := self.fit.problem.inputs.labels.get(dims[0])):  # such as (1 | county)
            place = {label: number for number, label in enumerate(self.labels)}
            return np.array([place[label] for label in labels]) if place.keys() >= set(labels) else None
        return np.arange(self.count) if self.bound.shapes[name] == (self.count,) else None

    @cached_property
    def names(self) -> list[str]:
        """The quantities that can be mapped, with the likeliest to be wanted first."""
        hidden = {variable.name for variable in self.bound.declaration.variables if variable.role == "prepared"}
        mappable = [name for name in quantity_names(self.bound) if name not in hidden and self.places(name) is not None]
        return sorted(mappable, key=lambda name: (name.lower() not in ("risk", "rr", "theta"), name in self.fit.state))

    def spread(self, name: str, values: Array) -> Array:
        """From a value for each shown element to one for each area."""
        if name not in self.names or (places := self.places(name)) is None:
            raise InputError(f"{name} does not have one value for each area. These do: {', '.join(self.names)}.")
        by_area = np.full(self.count, np.nan)
        by_area[places[shown_elements(self.bound, name)]] = values
        return by_area

    def draws(self, name: str) -> Array:
        self.spread(name, np.zeros(1))
        return self.fit.draws.shown(name)

    def crude_risk(self) -> Array | None:
        """Observed over expected, in a model that a formula made."""
        outcome = next((v.name for v in self.bound.declaration.variables if v.role == "observed"), "")
        if not {"risk", "mu"} <= set(self.names) or outcome not in self.values:
            return None
        return self.spread("risk", self.values[outcome] * self.draws("risk")[0] / self.draws("mu")[0])

    @cached_property
    def rings(self) -> list[tuple[int, Array]]:
        """Each outline with its area, from the largest, so that an enclave is drawn on top."""
        if MAP_OUTLINE not in self.values:
            return []
        outline = self.values[MAP_OUTLINE]
        parts = np.split(outline, np.flatnonzero(np.diff(outline[:, 1])) + 1)
        return sorted(((int(part[0, 0]), part[:, 2:]) for part in parts), key=lambda ring: -np.ptp(ring[1], 0).prod())

    @cached_property
    def edges(self) -> Array:
        edges: Array = np.c_[
            np.repeat(np.arange(self.count), self.values["num"].astype(int)), self.values["adj"].astype(int) - 1
        ]
        return edges

    def layout(self) -> Array:
        """For a map without outlines: places whose distances are like the numbers of steps between the areas."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import shortest_path

        if self.count > MOST_LAID_OUT:
            raise InputError(f"A map of more than {MOST_LAID_OUT:,} areas can be drawn only from its outlines.")
        steps = shortest_path(csr_array((np.ones(len(self.edges)), tuple(self.edges.T)), shape=(self.count,) * 2))
        apart = np.isinf(steps)
        steps[apart] = 0.7 * steps[~apart].max() + 1
        points = np.random.default_rng(0).normal(size=(self.count, 2))
        weights = 1 / np.maximum(steps, 1) ** 2
        for turn in range(min(200, 10**8 // steps.size)):  # stress majorisation, at first with even weights
            current_weights = weights ** min(turn / 40, 1) * (1 - np.eye(self.count))
            pull = current_weights * steps / np.maximum(np.hypot(*(points.T[:, :, None] - points.T[:, None])), 1e-9)
            points = (
                current_weights @ points + pull.sum(axis=1)[:, None] * points - pull @ points
            ) / current_weights.sum(axis=1)[:, None]
        return points
