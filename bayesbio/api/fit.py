"""`Fit`: a posterior, with every question that can be put to it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis.forecast.prediction import caveat_of
from ..analysis.frames import summary_frame
from ..analysis.keys import named_keys
from ..analysis.monte_carlo import marked, probability_caveat, probability_of, warn_if_unconverged
from ..inference.settings import Request
from ..model.keys import ElementKey
from ..report.outputs import FITS, PathLike, checked_output
from .assessing import Assessing
from .diagnosing import Diagnosing
from .inferring import Inferring

if TYPE_CHECKING:
    import pandas as pd
    from xarray import DataTree

    from ..analysis.forecast.prediction import Prediction
    from ..data import Source


class Fit(Inferring, Diagnosing, Assessing):
    """One model, fitted by one backend."""

    def summary(self, *names: str, level: float | None = None) -> pd.DataFrame:
        """A row for each element of the given quantities, or of all that are reported. `b[3]` names one element."""
        level, keys = self.level if level is None else Request(level=level).level, named_keys(self.problem, names)
        whole = dict.fromkeys(ElementKey(key).variable for key in keys) if names else self.names
        rows = self.table if not names and level == self.level else self.posterior.rows(whole, level)
        return self._marked(summary_frame({key: rows[key] for key in keys or rows}))

    def prob(self, event: str) -> float:
        """The posterior probability of a condition such as `theta > 0.2`.

        It prints with a mark if the fit has not converged, or if the condition held in no draw or in every one.
        """
        from ..frontends.queries import parse_event

        probability = probability_of(self.posterior, parse_event(event))
        warn_if_unconverged(caveat := caveat_of(self.posterior))
        return marked(probability.value, probability_caveat(probability, caveat))

    def predict(
        self,
        data: Source | None = None,
        *,
        columns: Mapping[str, str] = {},
        values: Mapping[str, object] = {},
        seed: int | None = None,
        encoding: str | None = None,
    ) -> Prediction:
        """Draws of the outcomes at new data or, with none, replicates of the fitted data."""
        from ..analysis.forecast.prediction import predict
        from ..data import with_encoding

        return predict(self.posterior, with_encoding(data, encoding), columns=columns, values=values, seed=seed)

    @cached_property
    def idata(self) -> DataTree:
        """The fit as ArviZ takes it."""
        from ..inference.saving.datatree import to_datatree

        return to_datatree(self.posterior)

    def save(self, path: PathLike) -> Path:
        """Write a netCDF file that `bayesbio.load` and plain ArviZ both open."""
        from ..inference.saving.storage import save

        save(self.posterior, target := checked_output(path, FITS))
        return target
