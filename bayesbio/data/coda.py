"""CODA files, as WinBUGS, OpenBUGS and JAGS write them: an index, and a file of draws for each chain."""

import io
import re
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import numpy as np

from bayesbio.data.dataset import quoted
from bayesbio.data.text_files import checked_encoding, read_text
from bayesbio.errors import InputError
from bayesbio.numerics.arrays import Array

_INDEX_LINE = re.compile(r'\s*"?([A-Za-z.][\w.]*(?:\[[\d, ]+\])?)"?\s+(\d+)\s+(\d+)\s*')
_CHAIN_LINE = re.compile(r"\s*\d+\s+(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[-+]?(?:inf|nan?))\s*", re.IGNORECASE)


def _starts_with(pattern: re.Pattern[str], path: Path, encoding: str | None) -> bool:
    try:
        with path.open(encoding=checked_encoding(encoding), errors="replace") as file:
            return bool(pattern.fullmatch(file.read(4096).removeprefix("\ufeff").lstrip().partition("\n")[0]))
    except OSError:
        return False


def is_index(path: Path, encoding: str | None = None) -> bool:
    return _starts_with(_INDEX_LINE, path, encoding)


def is_chain(path: Path, encoding: str | None = None) -> bool:
    return _starts_with(_CHAIN_LINE, path, encoding)


def chains_beside(index: Path) -> list[Path]:
    """CODAindex.txt goes with CODAchain1.txt or coda1.txt, and run.ind with run.out or run1.out."""
    before, word, after = (re.escape(part) for part in index.name.lower().rpartition("index"))
    pattern = rf"{before}(?:chain)?[ _-]?(\d*){after}" if word else rf"{re.escape(index.stem.lower())}[_-]?(\d*)\.out"
    matches = [(re.fullmatch(pattern, path.name.lower()), path) for path in index.parent.iterdir()]
    if not (numbered := sorted((int(match[1] or 0), path) for match, path in matches if match)):
        raise InputError(f"There is no file of draws, such as CODAchain1.txt, beside {index}. Name each after it.")
    return [path for _, path in numbered]


def read_coda(index: Path, chains: Sequence[Path], encoding: str | None = None) -> tuple[dict[str, Array], list[str]]:
    """Each element's draws by chain and draw, over the iterations that all have, and what the user should be told."""
    spans = _spans(index, encoding)
    tables = [_rows(path, encoding) for path in chains]
    for path, table in zip(chains, tables, strict=True):
        if len(table) != (lines := max(span.stop for span in spans.values())):
            raise InputError(f"{path.name} has {len(table):,} draws, but {index.name} describes {lines:,}.")
        if mixed := [key for key, span in spans.items() if (np.diff(table[span, 0]) <= 0).any()]:
            raise InputError(f"{path.name} does not go with {index.name}: the iterations of {mixed[0]} do not rise.")
    runs = [table[span, 0] for table in tables for span in spans.values()]
    common = reduce(lambda a, b: a if np.array_equal(a, b) else np.intersect1d(a, b), runs)
    if not len(common):
        raise InputError(f"The quantities of {index.name} were not monitored over the same iterations.")
    draws = {
        key: np.array([table[span, 1][np.searchsorted(table[span, 0], common)] for table in tables])
        for key, span in spans.items()
    }
    cut = f"Only iterations {common[0]:.0f} to {common[-1]:.0f} are used, since only they have every quantity."
    return draws, [cut] * any(len(run) > len(common) for run in runs)


def _spans(index: Path, encoding: str | None) -> dict[str, slice]:
    spans = {}
    for number, line in enumerate(read_text(index, encoding).splitlines(), 1):
        if (match := _INDEX_LINE.fullmatch(line)) and 0 < int(match[2]) <= int(match[3]):
            if match[1] in spans:
                raise InputError(f"{index.name}, line {number}: {match[1]} is listed twice.")
            spans[match[1]] = slice(int(match[2]) - 1, int(match[3]))
        elif line.strip():
            raise InputError(f"{index.name}, line {number}: {quoted(line)} is not a name with its first and last line.")
    return spans


def _rows(path: Path, encoding: str | None) -> Array:
    text = read_text(path, encoding)
    if is_chain(path, encoding):
        try:
            return np.loadtxt(io.StringIO(re.sub(r"NA\b", "nan", text)), ndmin=2, comments=None)
        except ValueError:
            pass
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not _CHAIN_LINE.fullmatch(line):
            raise InputError(f"{path.name}, line {number}: {quoted(line)} is not an iteration and a value.")
    raise InputError(f"{path.name} holds no draws.")
