"""Equations as plain text, with the names that tables and `--prior` use."""

import unicodedata

from .layout import BREAK, NOTHING, Either, Equation, Name, Node, Row, Shape, Token, filled, pieces, row, words

WIDTH = 80
JOINED = 6  # letters that may follow a piece of a line, such as closing brackets
_AROUND = {"operator": " {} ", "keyword": "{}=", "comma": "{} ", "space": " "}
_GAP = "  "


def spelt(node: Node) -> str:
    match node:
        case Token(kind, text):
            return _AROUND.get(kind, "{}").format(text)
        case Name(text):
            return text
        case Row(parts):
            return "".join(map(spelt, parts))
        case Shape(linear=inner) | Either(text=inner):
            return spelt(inner)


def _width(node: Node) -> float:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spelt(node))


def equation_text(equation: Equation) -> str:
    """On one line."""
    return _GAP.join(map(spelt, (row(equation.left, equation.right), *equation.asides)))


def equation_lines(equation: Equation, width: int, hanging: str = "    ") -> list[str]:
    """Broken between terms or arguments, so that no line is longer than `width` unless one name is."""
    later = width - len(hanging)
    whole = row(equation.left, BREAK if _width(equation.left) > later / 3 else NOTHING, equation.right)
    parts = [whole] if _width(whole) <= width else pieces(whole, later - JOINED, _width)
    for aside in equation.asides:
        parts += pieces(row(words(_GAP), aside), later, _width)
    first, *others = (spelt(line).strip() for line in filled(parts, width, later, _width))
    return [first, *(hanging + line for line in others)]
