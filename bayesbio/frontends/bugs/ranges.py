"""`1:N+1` is `1:(N+1)` in WinBUGS and `(1:N)+1` in JAGS. The grammar reads it as WinBUGS does."""

from typing import Literal

from lark import Token

from ...errors import InputError
from .areal import CAR_RANKS
from .syntax import Node, error_at, name_of, subtrees

type Dialect = Literal["WinBUGS", "JAGS"]

# What binds less tightly than a colon in JAGS.
_LOOSER = ("either", "both", "comparison", "sum", "product", "special")
_CALLS_OF_JAGS = {"ifelse", "length", "dim", "rep", "c", "order", "dinterval", "dmnorm.vcov", "dscaled.gamma"}
_SYNTAX_OF_JAGS = {"data", "either", "both", "not", "comparison", "special", "power"}
_CALLS_OF_WINBUGS = {"dflat", "dloglik", "ranked", "inprod2", "density", "cumulative", "deviance", *CAR_RANKS}


def ambiguous_ranges(program: Node) -> list[Node]:
    ranges = (node for node in program.find_data("range") if any(map(_is_loose, subtrees(node))))
    return sorted(ranges, key=lambda node: node.meta.start_pos)


def _span(node: Node) -> tuple[int, int]:
    """Where a node starts and ends in the text, with any brackets round it."""
    return node.meta.container_start_pos, node.meta.container_end_pos  # type: ignore[attr-defined]


def _is_loose(node: Node) -> bool:
    return node.data in _LOOSER and _span(node)[0] == node.meta.start_pos


def _span_in_jags(node: Node) -> tuple[int, int]:
    """From the operand just before the colon to the one just after it."""
    first, last = subtrees(node)
    while _is_loose(first):
        first = subtrees(first)[-1]
    while _is_loose(last):
        last = subtrees(last)[0]
    return _span(first)[0], _span(last)[1]


def as_jags_reads(text: str, ranges: list[Node]) -> str:
    """The text, with the brackets that give each range its meaning in JAGS."""
    characters = [*text, ""]
    for start, end in map(_span_in_jags, ranges):
        characters[start] = "(" + characters[start]
        characters[end - 1] += ")"
    return "".join(characters)


def dialect_of(program: Node) -> Dialect | None:
    """The only one of the two that could run the program, if its syntax and functions show that."""
    calls = {name_of(node) for node in program.find_data("call")}
    jags = bool(calls & _CALLS_OF_JAGS) or any(name.startswith("logdensity.") for name in calls)
    jags |= any(node.data in _SYNTAX_OF_JAGS for node in program.iter_subtrees())
    winbugs = bool(calls & _CALLS_OF_WINBUGS)
    winbugs |= any(
        program.scan_values(lambda token: isinstance(token, Token) and token.type == "BOUNDS" and token[0] == "C")
    )
    return None if jags == winbugs else "JAGS" if jags else "WinBUGS"


def ambiguity(text: str, node: Node) -> InputError:
    ends = [(text[slice(*_span(end))], _is_loose(end)) for end in subtrees(node)]
    in_winbugs = ":".join(f"({written})" if loose else written for written, loose in ends)
    (start, end) = _span_in_jags(node)
    first = node.meta.start_pos
    last = node.meta.end_pos
    in_jags = f"{text[first:start]}({text[start:end]}){text[end:last]}"
    return error_at(
        node,
        f"{text[first:last]} means {in_winbugs} in WinBUGS, but {in_jags} in JAGS, and the rest of the program does "
        "not show which is meant. Write it with the brackets.",
    )
