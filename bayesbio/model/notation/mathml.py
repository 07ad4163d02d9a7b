"""Equations as MathML, which a browser sets without a script, a font download or a network.

A browser never breaks a formula, so each piece of one is a formula of its own, and these flow as words do. The styles
are inline, so that they also suit a notebook.
"""

from collections.abc import Iterable, Sequence
from html import escape

from .layout import (
    Either,
    Equation,
    Meaning,
    Name,
    Node,
    Row,
    Shape,
    Token,
    is_fenced,
    is_tall,
    maths_width,
    pieces,
    scripts,
)

PIECE = 24  # letters. A piece and what is joined to it fit on a phone
WIDEST_SHAPE = 30
NO_BREAK_SPACE = "\u00a0"
_SIGNS = {
    "<=": "\u2264", ">=": "\u2265", "!=": "\u2260", "-": "\u2212", "*": "\u22c5", "x": "\u00d7", "~": "\u223c",
    "in": "\u2208", "propto": "\u221d", "inf": "\u221e", "...": "\u2026", ".": "\u2022", "sum": "\u2211",
    "prod": "\u220f",
}  # fmt: skip
_SPACES = {"*": 0.15, "/": 0.1}


def _tag(name: str, *parts: str) -> str:
    return f"<{name}>{''.join(parts)}</{name}>"


def _sign(text: str, before: float = 0, after: float = 0, *, stretchy: bool = False) -> str:
    attributes = f'lspace="{before}em" rspace="{after}em" stretchy="{str(stretchy).lower()}"'
    return f"<mo {attributes}>{escape(text)}</mo>"


def _token(token: Token, small: bool) -> str:
    text = token.text
    match token.kind:
        case "number":
            return _tag("mn", escape(text))
        case "words":
            # Not mtext, which counts as a space and so moves the spaces of an operator beside it.
            return f'<mi mathvariant="normal">{escape(text).replace(" ", NO_BREAK_SPACE)}</mi>'
        case "keyword":
            return f'<mtext mathsize="85%">{escape(text)}</mtext>{_sign("=", 0.15, 0.15)}'
        case "operator":
            space = 0.05 if small else _SPACES.get(text, 0.27)
            return _sign(_SIGNS.get(text, text), space, space)
        case "symbol":
            return _sign(_SIGNS.get(text, text))
        case "space":
            return '<mspace width="0.2em"></mspace>'
        case "break":
            return ""
    return _sign(text, 0, 0.25 * (token.kind == "comma" and not small))


def _markup(node: Node, small: bool = False) -> str:
    """One element. `small` is for scripts."""
    match node:
        case Token():
            return _tag("mrow", _token(node, small))
        case Either(maths):
            return _markup(maths, small)
        case Row((Token(text=left), body, Token(text=right))) if is_fenced(node) and is_tall(body):
            return _tag("mrow", _sign(left, stretchy=True), _markup(body, small), _sign(right, stretchy=True))
        case Row(parts):
            return _tag("mrow", *(_token(p, small) if isinstance(p, Token) else _markup(p, small) for p in parts))
        case Name(_, stem, "", ""):
            return _tag("mi", escape(stem))
        case Shape("fraction", parts):
            return _tag("mfrac", *(_markup(part, small) for part in parts))
        case Shape("root", (radicand,)):
            return _tag("msqrt", _markup(radicand, small))
        case Shape("cases", rows):
            return _tag("mrow", _sign("{", stretchy=True), _table(rows, "left"))
        case Shape("matrix", rows):
            return _tag("mrow", _sign("(", stretchy=True), _table(rows, "center"), _sign(")", stretchy=True))
    base, below, above = scripts(node)
    subscript = [_tag("mrow", _sign(",").join(_markup(part, True) for part in below))] * bool(below)
    superscript = [] if above is None else [_markup(above, True)]
    return _tag("m" + "sub" * len(subscript) + "sup" * len(superscript), _markup(base, small), *subscript, *superscript)


def _table(rows: Iterable[Node], align: str) -> str:
    cell = f'<mtd style="text-align:{align};padding:.15em .4em">{{}}</mtd>'
    cells = ([cell.format(_markup(part)) for part in each.parts] for each in rows if isinstance(each, Row))
    return _tag("mtable", *(_tag("mtr", *each) for each in cells))


def _maths(node: Node) -> str:
    return f'<math displaystyle="true">{_markup(node)}</math>' if is_tall(node) else _tag("math", _markup(node))


def _flowing(node: Node) -> str:
    return "".join(map(_maths, pieces(node, PIECE, shapes=WIDEST_SHAPE)))


def equations_html(equations: Sequence[Equation]) -> str:
    """The relations line up, except after a long left side."""
    if not equations:
        return ""
    widths = (maths_width(equation.left) for equation in equations)
    left_width = 0.55 * max((width for width in widths if width <= PIECE), default=0)
    lines = []
    for equation in equations:
        asides = "".join(
            '<span style="word-spacing:1em"> </span>'
            f'<span style="display:inline-block;opacity:.75;font-size:.9em;text-indent:0">{_flowing(aside)}</span>'
            for aside in equation.asides
        )
        side = "right" if maths_width(equation.left) <= PIECE else "left"
        right_width = min(15, 1.3 + 0.55 * maths_width(equation.right))
        lines.append(
            '<div style="display:flex;flex-wrap:wrap;align-items:baseline;margin:.3em 0">'
            f'<div style="min-width:min({left_width:.1f}em,20%);text-align:{side}">{_flowing(equation.left)}</div>'
            f'<div style="flex:1 1 {right_width:.1f}em;min-width:0;padding-left:1.3em;text-indent:-1.3em">'
            f"{_flowing(equation.right)}{asides}</div></div>"
        )
    return f'<div class="maths" style="font-size:1.05em;line-height:1.75;overflow-x:auto">{"".join(lines)}</div>'


def glossary_html(glossary: Iterable[Meaning]) -> str:
    """Each meaning, by its symbol and, where that differs, by the name that tables use."""
    items = []
    for meaning in glossary:
        is_plain = not meaning.name or meaning.symbol == Name(meaning.name, meaning.name)
        name = "" if is_plain else f" (<code>{escape(meaning.name)}</code>)"
        items.append(f"<li>{_maths(meaning.symbol)}{name}: {escape(meaning.text)}</li>")
    return f'<ul class="glossary">{"".join(items)}</ul>' if items else ""
