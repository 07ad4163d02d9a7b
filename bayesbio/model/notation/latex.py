"""Equations as LaTeX, which needs only the package amsmath."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator

from .equations import Written
from .layout import (
    Either,
    Equation,
    Name,
    Node,
    Row,
    Shape,
    Token,
    filled,
    is_fenced,
    is_tall,
    maths_width,
    pieces,
    row,
    scripts,
)
from .names import LETTERS

LINE = 70  # letters, in the text width of the standard classes
WIDEST_LEFT = 22  # a longer left side has a line of its own
_COMMANDS = {character: f"\\{name}" for name, character in LETTERS.items()}
_SIGNS = {
    "<=": r"\le", ">=": r"\ge", "!=": r"\ne", "*": r"\cdot", "x": r"\times", "~": r"\sim", "in": r"\in",
    "propto": r"\propto", "inf": r"\infty", "...": r"\dots", ".": r"\bullet", "sum": r"\sum", "prod": r"\prod",
    "+=": r"\mathrel{+}=", "|": r"\mid",
}  # fmt: skip
_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"\\ensuremath{{{command}}}" for character, command in _COMMANDS.items()},
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}", '"': r"\texttt{\char34}",
    "\u2264": r"\ensuremath{\le}", "\u2265": r"\ensuremath{\ge}", "\xd7": r"\ensuremath{\times}",
}  # fmt: skip
_SPACED = frozenset(_SIGNS.values()) - {r"\dots", r"\infty", r"\bullet"}
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a"
_OTHER_LATIN = "\xdf\xe6\xc6\xf8\xd8\xe7\xc7\u0153\u0152\u0142\u0141\u010d\u010c\u0161\u0160\u017e\u017d\xb5\xb0\xb2"


def _is_known(character: str) -> bool:
    """Whether pdfLaTeX can set it with no further package."""
    base, *accents = list(unicodedata.normalize("NFD", character))
    is_accented = character <= "\xff" and base.isascii() and all(accent in _ACCENTS for accent in accents)
    return is_accented or character in _ESCAPES or character in _OTHER_LATIN


def escaped(text: str) -> str:
    """Text that stays text. XeLaTeX and LuaLaTeX set any script, and pdfLaTeX gives the code of a letter it lacks."""
    printable = (character if character.isprintable() else " " for character in unicodedata.normalize("NFC", text))
    parts = []
    for is_known, run in itertools.groupby(printable, _is_known):
        characters = "".join(run)
        if is_known:
            parts.append("".join(_ESCAPES.get(each, each) for each in characters).replace("--", "-{}-{}"))
        else:
            codes = "".join(f"[U+{ord(each):04X}]" for each in characters)
            parts.append(f"\\ifdefined\\Umathcode{{}}{characters}\\else{{}}{codes}\\fi{{}}")
    return "".join(parts)


def _token(token: Token) -> str:
    match token.kind:
        case "words" if token.text in ("log", "exp", "min", "max"):
            return f"\\{token.text} "
        case "words":
            return f"\\text{{{escaped(token.text)}}}" if token.text else ""
        case "keyword":
            return f"\\text{{{escaped(token.text)}}} = "
        case "operator":
            return f" {_SIGNS.get(token.text, token.text)} "
        case "symbol":
            return f"{_SIGNS[token.text]} " if token.text in _SIGNS else f"{{{token.text}}}"
        case "space":
            return r"\,"
        case "number":
            return escaped(token.text)
    return token.text + " " * (token.kind == "comma")


def spelt(node: Node) -> str:
    match node:
        case Token():
            return _token(node)
        case Either(maths):
            return spelt(maths)
        case Row((Token(text=left), body, Token(text=right))) if is_fenced(node) and is_tall(body):
            return f"\\left{left}{spelt(body)}\\right{right}"
        case Row(parts):
            return "".join(map(spelt, parts))
        case Name(_, stem, "", ""):
            if stem in _COMMANDS:
                return f"{_COMMANDS[stem]} "
            return stem if len(stem) == 1 and stem.isascii() and stem.isalpha() else f"\\text{{{escaped(stem)}}}"
        case Shape("fraction", (top, bottom)):
            return f"\\frac{{{spelt(top)}}}{{{spelt(bottom)}}}"
        case Shape("root", (radicand,)):
            return f"\\sqrt{{{spelt(radicand)}}}"
        case Shape("cases" | "matrix" as kind, rows):
            environment = "cases" if kind == "cases" else "pmatrix"
            cells = r" \\ {}".join(" & ".join(map(spelt, each.parts)) for each in rows if isinstance(each, Row))
            return f"\\begin{{{environment}}} {cells} \\end{{{environment}}}"
    base, below, above = scripts(node)
    subscript = f"_{{{','.join(spelt(part).strip() for part in below)}}}" if below else ""
    return spelt(base).strip() + subscript + ("" if above is None else f"^{{{spelt(above).strip()}}}")


def _lines(equation: Equation, room: float) -> Iterator[str]:
    left = spelt(equation.left).strip()
    if maths_width(equation.left) > WIDEST_LEFT:
        for line in filled(pieces(equation.left, room / 2), room, room):
            yield f"&{spelt(line)}"
        left = ""
    is_long = maths_width(equation.right) > room
    parts = pieces(equation.right, room / 2, shapes=room - 4) if is_long else [equation.right]
    for aside in equation.asides:
        parts += pieces(row(Token("symbol", r"\quad"), aside), room - 2)
    first, *others = (spelt(line).strip() for line in filled(parts, room, room - 2))
    yield f"{left} & {first}".strip()
    for source in others:
        yield "&\\quad {}" + source.removeprefix(r"{\quad}")


def _tidy(source: str) -> str:
    """Without the spaces that no command needs, and with words that follow each other in one piece of text."""
    source = re.sub(r"(\\[A-Za-z]+) (?=[ ,()}\\])", lambda match: match[1] + " " * (match[1] in _SPACED), source)
    source = re.sub(r"(?<=\S)  +", " ", source.replace(r"{\quad}", r" \quad "))
    return re.sub(
        r"\\text\{([^{}\\]*)\}(?:\\text\{[^{}\\]*\})+", lambda match: match[0].replace(r"}\text{", ""), source
    )


def equations_latex(equations: Iterable[Equation]) -> str:
    equations = list(equations)
    widths = (maths_width(equation.left) for equation in equations)
    room = LINE - max((width for width in widths if width <= WIDEST_LEFT), default=0)
    lines = " \\\\\n".join(f"  {line}" for equation in equations for line in _lines(equation, room))
    return f"{{\\allowdisplaybreaks\n\\begin{{align*}}\n{_tidy(lines)}\n\\end{{align*}}}}"


def model_latex(model: Written) -> str:
    items = [f"  \\item ${spelt(meaning.symbol).strip()}$: {escaped(meaning.text)}" for meaning in model.glossary]
    glossary = ["where", r"\begin{itemize}", *items, r"\end{itemize}"] * bool(items)
    equations = [equations_latex(model.equations)] * bool(model.equations)
    return "\n".join([r"% This needs \usepackage{amsmath}.", *equations, *glossary]) + "\n"
