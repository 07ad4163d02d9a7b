"""What a parsed R value stands for. The few functions that data files use are listed here."""

import re
from dataclasses import replace
from math import prod
from typing import Literal

import numpy as np

from bayesbio.data.dataset import Column, tidy, unusable
from bayesbio.data.limits import MAX_DEPTH
from bayesbio.data.r_syntax import Call, Node, Scanner
from bayesbio.numerics.arrays import Array

_CASTS = ("as.integer", "as.numeric", "as.double", "as.vector")
_EMPTY = ("integer", "numeric", "double", "logical")
_R_DIMENSIONS = re.compile(r"\bdim\s*=|\.Dim\s*=\s*(?:as\.integer|c\(\s*[0-9]+L|[0-9]+:)")
_LOGICAL_VECTOR = re.compile(
    r"(?:(?:structure|rep)\(\s*)*c\((?:TRUE|FALSE|NA|[TF\s,]|rep\(\s*(?:TRUE|FALSE|T|F)\s*,[^()]*\))*+\)"
)
_PARAMETERS = {"rep": ("x", "times", "each"), "matrix": ("data", "nrow", "ncol", "byrow"), "array": ("data", "dim")}
_SYNONYMS = {".Data": "data", ".Dim": "dim", ".Label": "levels", ".Names": "names"}


class _Unusable(Exception):
    """The value is well written but cannot be read. That matters only if a model needs it."""


class Interpreter:
    """Turns parsed values into columns. `dialect` says who fills the arrays: BUGS by row, R by column."""

    def __init__(self, scanner: Scanner, dialect: Literal["BUGS", "R", "R list"]) -> None:
        self.scanner = scanner
        self.dialect = dialect

    def columns(self, name: str, node: Node) -> list[Column]:
        """One column, or the members of a list or data frame."""
        members = node
        if isinstance(node, Call) and node.function == "structure" and node.arguments:
            members = node.arguments[0][1]
        if not isinstance(members, Call) or members.function not in ("list", "data.frame"):
            return [self._column(tidy(name), node)]
        names = [member for member, _ in members.arguments]
        if isinstance(node, Call) and (listed := self._column(name, _named(node).get("names", np.empty(0)))).cells.size:
            names = [str(member) for member in listed.cells.ravel()]
        if len(names) != len(members.arguments) or None in names:
            if not name:
                raise self.scanner.error("each item of the list needs a name, as in list(n = 50).", members.offset)
            return [unusable(name, self.scanner.source, "it is a list whose items have no names.")]
        inner = Interpreter(self.scanner, "R list" if self.dialect == "R" else self.dialect)
        return [inner._column(tidy(str(key)), value) for key, (_, value) in zip(names, members.arguments, strict=True)]

    def _column(self, name: str, node: Node) -> Column:
        try:
            column = Column(name, self.scanner.source, self._array(node), logical=self._is_logical(node))
            if not isinstance(node, Call) or node.function != "structure":
                return column
            if "levels" in _named(node):
                return self._factor(column, node)
            if column.cells.ndim > 1:
                order = "row by row, as BUGS does" if self.dialect == "BUGS" else "column by column, as R does"
                return replace(column, note=f"arrays are filled {order}.")
        except _Unusable as error:
            return unusable(name, self.scanner.source, str(error))
        return column

    def _is_logical(self, node: Node) -> bool:
        return isinstance(node, Call) and bool(_LOGICAL_VECTOR.match(self.scanner.text, node.offset, node.end))

    def _factor(self, column: Column, call: Call) -> Column:
        levels = self._array(_named(call)["levels"]).ravel().tolist()
        codes = np.nan_to_num(self._numeric(call, column.cells), nan=1)
        if not np.isin(codes, np.arange(1, len(levels) + 1)).all() and levels:
            raise _Unusable("the factor has a code that is not among its levels.")
        positions = np.where(np.isnan(column.cells), -1, codes - 1 if levels else -1).astype(np.intp)
        return replace(column, cells=positions, categories=levels, ordered=True, r_factor=True)

    def _array(self, node: Node) -> Array:
        if not isinstance(node, Call):
            return node
        if node.function == "c":
            return np.concatenate([np.empty(0), *(self._array(value).ravel() for _, value in node.arguments)])
        if node.function == "structure":
            return self._structure(node)
        if node.function in _CASTS and len(node.arguments) == 1:
            cells = self._numeric(node, node.arguments[0][1])
            return np.asarray(np.trunc(cells)) if node.function == "as.integer" else cells
        if node.function in _EMPTY and len(node.arguments) == 1:
            return np.zeros(self._generated(node, self._count(node, node.arguments[0][1])))
        if node.function == "rep":
            given = self._bind(node)
            times, each = (self._count(node, given.get(name, np.ones(1))) for name in ("times", "each"))
            cells = self._array(given["x"]).ravel()
            self._generated(node, max(cells.size, 1) * max(each, 1) * max(times, 1))
            return np.tile(np.repeat(cells, each), times)
        if node.function == "array" and "dim" in (given := self._bind(node)):
            return self._shaped(self._array(given["data"]), self._counts(node, given["dim"]), by_row=False)
        if node.function == "matrix":
            return self._matrix(node)
        raise _Unusable(f"{node.function}(...) is not read, because data files are not run. Write out the values.")

    def _structure(self, call: Call) -> Array:
        named = _named(call)
        unnamed = [value for name, value in call.arguments if name is None]
        if len(unnamed) + ("data" in named) != 1:
            raise _Unusable("expected structure(.Data = c(...), .Dim = c(...)).")
        cells = self._array(unnamed[0] if unnamed else named["data"])
        if "dim" not in named:
            if misspelt := [name for name in named if name.strip(".").casefold() in ("dim", "dims")]:
                raise _Unusable(f"write .Dim instead of {misspelt[0]}.")
            return cells
        shape = self._counts(call, named["dim"])
        # R's dput writes a list that looks like BUGS's, and people paste BUGS's into R scripts.
        written_by_r = bool(unnamed) and bool(_R_DIMENSIONS.search(self.scanner.text, call.offset, call.end))
        doubtful = {"BUGS": written_by_r, "R list": not unnamed, "R": False}[self.dialect]
        if doubtful and sum(size > 1 for size in shape) > 1:
            raise _Unusable(
                "BUGS would fill this array row by row and R column by column, and the file has marks of both. "
                "For rows write list(x = structure(.Data = c(...), .Dim = c(...))); "
                "for columns write data <- list(x = structure(c(...), dim = c(...))).",
            )
        return self._shaped(cells, shape, by_row=self.dialect == "BUGS")

    def _matrix(self, call: Call) -> Array:
        given = self._bind(call)
        cells = self._array(given["data"])
        sizes = {name: self._count(call, given[name]) for name in ("nrow", "ncol", "byrow") if name in given}
        rows = sizes.get("nrow", cells.size // max(sizes.get("ncol", 1), 1))
        shape = [rows, sizes.get("ncol", cells.size // max(rows, 1))]
        return self._shaped(cells, shape, by_row=bool(sizes.get("byrow")))

    def _shaped(self, cells: Array, shape: list[int], *, by_row: bool) -> Array:
        if cells.size != prod(shape):
            sizes = " x ".join(map(str, shape))
            raise _Unusable(f"it has {cells.size} values, but its dimensions {sizes} need {prod(shape)}.")
        try:
            return cells.ravel().reshape(shape, order="C" if by_row else "F")
        except ValueError:
            raise _Unusable("it has too many dimensions.") from None

    def _bind(self, call: Call) -> dict[str, Node]:
        parameters = _PARAMETERS[call.function]
        given = _named(call)
        given.pop("dimnames", None)
        free = [name for name in parameters if name not in given]
        unnamed = [value for name, value in call.arguments if name is None]
        given.update(zip(free, unnamed, strict=False))
        if len(unnamed) > len(free) or parameters[0] not in given or given.keys() - parameters:
            raise _Unusable(f"expected {call.function}({', '.join(parameters)}).")
        return given

    def _numeric(self, call: Call, node: Node) -> Array:
        cells = self._array(node)
        if cells.dtype == object:
            raise _Unusable(f"{call.function}(...) has text where it needs numbers.")
        return cells

    def _counts(self, call: Call, node: Node) -> list[int]:
        counts = self._numeric(call, node).ravel()
        if len(counts) > MAX_DEPTH or not ((counts >= 0) & (counts < 2**31) & (counts == np.floor(counts))).all():
            raise _Unusable(f"the sizes in {call.function}(...) must be at most {MAX_DEPTH} whole numbers.")
        return [int(count) for count in counts]

    def _count(self, call: Call, node: Node) -> int:
        counts = self._counts(call, node)
        if len(counts) != 1:
            raise _Unusable(f"{call.function}(...) is read only with single numbers for its sizes.")
        return counts[0]

    def _generated(self, call: Call, count: int) -> int:
        self.scanner.reserve(count, call.offset)
        return count


def _named(call: Call) -> dict[str, Node]:
    return {_SYNONYMS.get(name, name): value for name, value in call.arguments if name is not None}
