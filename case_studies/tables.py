"""Published tables of posterior summaries, as figures."""

from collections.abc import Mapping
from typing import Any

from bayesbio import Computed, Figure


def table(example: str, statistics: str, rows: Mapping[str, str], **options: Any) -> list[Figure | Computed]:
    """`table("IX.3", "mean sd", {"alpha": "5.84 0.87"})`. A dash marks an empty cell; `options` go to each figure."""
    return [
        Figure(example, statistic, name, printed, **options)  # type: ignore[arg-type]
        for name, row in rows.items()
        for statistic, printed in zip(statistics.split(), row.split(), strict=True)
        if printed != "-"
    ]
