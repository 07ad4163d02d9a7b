"""Summaries as data frames. pandas is loaded only when one is made."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..inference.summary import Row

if TYPE_CHECKING:
    import pandas as pd


def summary_frame(rows: Mapping[str, Row]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(list(rows.values()), index=list(rows), dtype=float)
