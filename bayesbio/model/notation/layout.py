"""Formulas as they are laid out, before they are spelt as text, MathML or LaTeX, and how a long one is broken."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..ir.statements import Statement

type Node = Token | Name | Row | Shape | Either
type Width = Callable[[Node], float]


@dataclass(frozen=True)
class Token:
    """A `symbol` is a Greek letter or a sign of our own, and an `operator` has a space on each side."""

    kind: Literal["number", "words", "keyword", "symbol", "operator", "comma", "open", "close", "space", "break"]
    text: str = ""


@dataclass(frozen=True)
class Name:
    """A variable. In mathematics `beta_age` has the stem β and the subscript "age"."""

    text: str
    stem: str
    subscript: str = ""
    superscript: str = ""


@dataclass(frozen=True)
class Row:
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Shape:
    """What mathematics sets in two dimensions. Text uses `linear`, as does mathematics where the shape is too wide.

    The parts of `cases` and of a `matrix` are rows of cells.
    """

    kind: Literal["subscript", "power", "fraction", "root", "cases", "matrix"]
    parts: tuple[Node, ...]
    linear: Node


@dataclass(frozen=True)
class Either:
    maths: Node
    text: Node


@dataclass(frozen=True)
class Equation:
    left: Node
    right: Node  # from the relation on
    asides: tuple[Node, ...] = ()  # the loops, and remarks
    statements: tuple[Statement, ...] = field(default=(), compare=False)  # those that it stands for


@dataclass(frozen=True)
class Meaning:
    """An entry of the glossary."""

    symbol: Node
    text: str
    name: str = ""  # in tables, if it is a variable


BREAK, SPACE, NOTHING = Token("break"), Token("space"), Row(())
_MARGINS = {"comma": 0.25, "space": 0.5, "keyword": 2.5}
COMMA = Token("comma", ",")


def row(*parts: Node) -> Row:
    return Row(parts)


def words(text: str) -> Token:
    return Token("words", text)


def operator(text: str) -> Token:
    return Token("operator", text)


def letter(text: str) -> Name:
    return Name(text, text)


def fenced(body: Node, brackets: str = "()") -> Row:
    return row(Token("open", brackets[0]), body, Token("close", brackets[1]))


def listed(items: Iterable[Node]) -> Row:
    return Row(tuple(part for item in items for part in (COMMA, BREAK, item))[2:])


def applied(function: Node | str, *arguments: Node) -> Row:
    return row(words(function) if isinstance(function, str) else function, fenced(listed(arguments)))


def subscripted(base: Node, *indices: Node) -> Node:
    return Shape("subscript", (base, *indices), row(base, fenced(listed(indices), "[]"))) if indices else base


def scripts(node: Name | Shape) -> tuple[Node, list[Node], Node | None]:
    """The base, subscripts and superscript of a name, a subscript or a power, so that they can share one base."""
    if isinstance(node, Name):
        below, above = (
            [Token("number" if text.isdecimal() else "words", text)] * bool(text)
            for text in (node.subscript, node.superscript)
        )
        return letter(node.stem), [*below], next(iter(above), None)
    inner, *added = node.parts
    while isinstance(inner, Either):
        inner = inner.maths
    has_scripts = isinstance(inner, Name) or (isinstance(inner, Shape) and inner.kind in ("subscript", "power"))
    base, lower, upper = scripts(inner) if has_scripts else (inner, [], None)  # type: ignore[arg-type]
    if node.kind == "subscript":
        return base, [*lower, *added], upper
    return (base, lower, added[0]) if upper is None else (fenced(inner), [], added[0])


def is_tall(node: Node) -> bool:
    """Whether the brackets round it must stretch."""
    if isinstance(node, Shape):
        return node.kind in ("fraction", "cases", "matrix") or is_tall(node.parts[0])
    return any(map(is_tall, node.parts)) if isinstance(node, Row) else isinstance(node, Either) and is_tall(node.maths)


def is_fenced(node: Row) -> bool:
    kinds = [part.kind if isinstance(part, Token) else "" for part in node.parts]
    return len(kinds) == 3 and (kinds[0], kinds[2]) == ("open", "close")


def maths_width(node: Node) -> float:
    """About how many letters wide it is when set as mathematics."""
    match node:
        case Token(kind, text):
            return 2.5 if kind == "operator" else _text_width(text) + _MARGINS.get(kind, 0)
        case Name(_, stem, "", ""):
            return _text_width(stem) + 0.3
        case Name() | Shape("subscript" | "power"):
            base, below, above = scripts(node)
            widths = (sum(maths_width(part) + 0.5 for part in below), 0 if above is None else maths_width(above))
            return maths_width(base) + 0.8 * max(widths)
        case Row(parts):
            return sum(map(maths_width, parts))
        case Either(maths):
            return maths_width(maths)
        case Shape("cases" | "matrix", rows):
            columns = zip(*(cells.parts for cells in rows if isinstance(cells, Row)), strict=True)
            return 2 + sum(2 + max(map(maths_width, column)) for column in columns)
    return 1.5 + max(map(maths_width, node.parts))


def _text_width(text: str) -> float:
    return sum(2 if character >= "\u2e80" else 1.4 if character.isupper() else 1 for character in text)


def pieces(node: Node, limit: float, width: Width = maths_width, shapes: float = 0) -> list[Node]:
    """The node in pieces between which a line may break.

    Only a part that is wider than `limit` is taken apart, and a shape only if it is also wider than `shapes`.
    """
    is_maths = width is maths_width
    if isinstance(node, Either):
        return pieces(node.maths if is_maths else node.text, limit, width, shapes)
    if width(node) <= max(limit, shapes * isinstance(node, Shape)) or isinstance(node, Name):
        return [node]
    if isinstance(node, Token):
        *first, last = node.text.split(" ")
        return [*(words(f"{word} ") for word in first), words(last)] if node.kind == "words" else [node]
    if isinstance(node, Shape):
        if is_maths and node.kind in ("subscript", "power"):
            *first_pieces, base = pieces(node.parts[0], limit, width, shapes)
            return [*first_pieces, Shape(node.kind, (base, *node.parts[1:]), node.linear)]
        return pieces(node.linear, limit, width, shapes)
    groups: list[list[Node]] = [[]]
    for part in node.parts:
        if part == BREAK:
            groups.append([])
            continue
        room = max(limit - sum(map(width, groups[-1])), limit / 2)
        joined, *others = pieces(part, room, width, shapes) or [NOTHING]
        if shapes and isinstance(part, Row) and sum(map(width, (*groups[-1], joined))) > shapes + 8:
            groups.append([])  # a wide shape may part from the name of its function
        groups[-1].append(joined)
        groups += ([other] for other in others)
    # The extra part keeps a bracket that has lost its partner from being taken for one of a pair.
    return [row(*group, NOTHING) for group in groups if group]


def filled(parts: Sequence[Node], first: float, later: float, width: Width = maths_width) -> list[Row]:
    """As many parts on each line as fit the room of the `first` line, and then that of the `later` ones."""
    lines: list[list[Node]] = [[]]
    room = first
    for part in parts:
        if lines[-1] and width(part) > room:
            lines.append([])
            room = later
        lines[-1].append(part)
        room -= width(part)
    return [row(*line, NOTHING) for line in lines]
