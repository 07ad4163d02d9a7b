"""`fit.table`: the summary, to read by element or to write to a file."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ..analysis.findings import Findings
from ..report.outputs import TABLES, PathLike, checked_output


def write_summary(findings: Findings, path: PathLike, *, quantities: Sequence[str] = ()) -> Path:
    from ..report.export import write_blocks
    from ..report.paper import paper_blocks

    target = checked_output(path, TABLES)
    return write_blocks(paper_blocks(findings, [quantities] if isinstance(quantities, str) else quantities), target)


class SummaryTable[R](dict[str, R]):
    """The row of each element, by its key. Calling the table writes it to a .docx, .tex, .md or .csv file."""

    def __init__(self, rows: Mapping[str, R], write: Callable[..., Path]) -> None:
        super().__init__(rows)
        self._write = write

    def __call__(self, path: PathLike, **options: Sequence[str]) -> Path:
        return self._write(path, **options)
