"""The part of R's syntax in which BUGS lists and R dumps write values. It is parsed, never evaluated."""

import re
from dataclasses import dataclass

import numpy as np

from bayesbio.data.dataset import quoted
from bayesbio.data.limits import MAX_DEPTH, MAX_GENERATED_VALUES
from bayesbio.errors import InputError
from bayesbio.numerics.arrays import Array

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`\n]*+`"""
WORD = r"(?:[^\W\d]|\.(?![0-9]))[\w.]*+"
NAME = rf"(?:{WORD}|{_STRING})"
_NUMBER = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eEdD][+-]?+[0-9]++)?+L?+|Inf\b"
_CONSTANTS = {"NA": np.nan, "NaN": np.nan, "TRUE": 1.0, "FALSE": 0.0, "T": 1.0, "F": 0.0} | {
    f"NA_{kind}_": np.nan for kind in ("real", "integer", "character")
}
_ATOM = rf"(?:[+-]\s*+)?+(?:{_NUMBER})|(?:{'|'.join(_CONSTANTS)})(?![\w.])"
_SPACE = re.compile(r"\s*+")
_NUMBER_RUN = re.compile(rf"(?:(?:{_ATOM})\s*+,\s*+)++")
_STRING_RUN = re.compile(rf"(?:(?:{_STRING})\s*+,\s*+)++")
_STRING_OR_COMMENT = re.compile(rf"({_STRING}|\\.)|#[^\n]*")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")


@dataclass(frozen=True)
class Call:
    function: str
    arguments: list[tuple[str | None, "Node"]]
    offset: int
    end: int


# A lone number or string is a 0-d array.
type Node = Array | Call


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(r"\1", text) if "#" in text else text


def unquote(token: str) -> str:
    def unescaped(match: re.Match[str]) -> str:
        escape = match[1]
        return chr(int(escape[1:], 16)) if len(escape) > 1 else {"n": "\n", "t": "\t"}.get(escape, escape)

    return _ESCAPE.sub(unescaped, token[1:-1]) if token[0] in "\"'`" else token


def _numbers(atoms: list[str]) -> Array:
    try:
        return np.array(atoms, dtype=np.float64)
    except ValueError:
        return np.array([_number("".join(atom.split())) for atom in atoms])


def _number(atom: str) -> float:
    return _CONSTANTS[atom] if atom in _CONSTANTS else float(atom.lower().removesuffix("l").replace("d", "e"))


class Scanner:
    """A position in a text without comments. It always rests on something other than white space."""

    def __init__(self, text: str, source: str) -> None:
        self.text = text
        self.source = source
        self.offset = 0
        self._generated = 0
        self.move_to(0)

    def move_to(self, offset: int) -> None:
        space = _SPACE.match(self.text, offset)
        self.offset = space.end() if space else offset

    def peek(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        return re.compile(pattern).match(self.text, self.offset)

    def take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self.move_to(match.end())
        return match

    def error(self, message: str, offset: int | None = None) -> InputError:
        line = self.text.count("\n", 0, self.offset if offset is None else offset) + 1
        return InputError(f"{self.source}, line {line}: {message}")

    def expected(self, what: str) -> InputError:
        upcoming = self.peek(r"[^\n]{1,30}")
        return self.error(f"expected {what}, but found {quoted(upcoming[0]) if upcoming else 'the end of the file'}.")

    def reserve(self, count: float, offset: int) -> None:
        """Account for values that the text asks for without writing them out."""
        if not self._generated + count <= MAX_GENERATED_VALUES:
            raise self.error(f"the file asks for more than {MAX_GENERATED_VALUES:,} values, the limit.", offset)
        self._generated += int(count)

    def value(self, depth: int = 0) -> Node:
        offset = self.offset
        if depth > MAX_DEPTH:
            raise self.error(f"the data are nested more than {MAX_DEPTH} deep.")
        if call := self.take(rf"({WORD})\s*+\("):
            return Call(call[1], self._arguments(call[1], depth + 1), offset, self.offset)
        if string := self.take(_STRING):
            return np.array(unquote(string[0]), dtype=object)
        if self.take(r"NULL\b"):
            return np.empty(0)
        first = self._atom()
        if not self.take(":"):
            return np.array(first)
        last = self._atom()
        if not np.isfinite([first, last]).all():
            raise self.error("a range needs a number at each end.", offset)
        self.reserve(abs(last - first) + 1, offset)
        return first + np.copysign(np.arange(int(abs(last - first)) + 1), last - first)

    def _atom(self) -> float:
        if atom := self.take(_ATOM):
            return float(_numbers([atom[0]])[0])
        raise self.expected("a value")

    def _arguments(self, function: str, depth: int) -> list[tuple[str | None, Node]]:
        arguments: list[tuple[str | None, Node]] = []
        while not self.take(r"\)"):
            # Long vectors are taken a run at a time, which is what makes large files quick.
            if function == "c" and (run := self.take(_NUMBER_RUN)):
                arguments.append((None, _numbers(run[0].replace("L,", ",").split(",")[:-1])))
            elif function == "c" and (run := self.take(_STRING_RUN)):
                arguments.append((None, np.array(list(map(unquote, re.findall(_STRING, run[0]))), dtype=object)))
            else:
                name = self.take(rf"({NAME})\s*+=")
                arguments.append((unquote(name[1]) if name else None, self.value(depth)))
                if not self.take(",") and not self.peek(r"\)"):
                    raise self.expected("',' or ')'")
        return arguments
