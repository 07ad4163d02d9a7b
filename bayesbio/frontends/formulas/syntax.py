"""A formula's text as a tree. Nothing in it is ever run as Python."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from ...errors import InputError

MAX_CHARACTERS = 20_000
MAX_DEPTH = 40

# The operators bind as R's do.
_GRAMMAR = r"""
start: bar "~" bar
?bar: both | both BAR both -> chain
?both: compare | compare (AND compare)+ -> chain
?compare: sum | sum COMPARISON sum -> chain
?sum: product | product (SIGN product)+ -> chain
?product: nested | nested (TIMES nested)+ -> chain
?nested: colon | colon (IN colon)+ -> chain
?colon: signed | signed (COLON signed)+ -> chain
?signed: power | SIGN signed -> signed
?power: atom | atom POWER signed -> chain
?atom: NAME | NUMBER | TEXT | "(" bar ")" | NAME "(" [argument ("," argument)*] ")" -> call
?argument: bar | NAME "=" bar -> keyword
BAR: "||" | "|"
AND: "&"
COMPARISON: "<=" | ">=" | "==" | "!=" | "<" | ">"
SIGN: "+" | "-"
POWER.2: "^" | "**"
TIMES: "*" | "/"
IN: "%in%"
COLON: ":"
NAME: /[^\W\d][\w.]*/ | /`[^`]+`/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
TEXT: /"[^"]*"/ | /'[^']*'/
%ignore /\s+/
"""
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u223c\u02dc\u2217\u02c6\u2018\u2019\u201c\u201d", "--~~*^''\"\"")


@dataclass(frozen=True)
class Node:
    """A name, number or text; a call; a sign; or a chain of operands, whose `operators` stand between them."""

    kind: str
    value: str = ""
    parts: tuple[Node, ...] = ()
    operators: tuple[str, ...] = ()
    text: str = field(default="", compare=False)  # as it was typed

    def __str__(self) -> str:
        return self.text

    def calls(self, *names: str) -> bool:
        return self.kind == "call" and self.value in names


def names_in(node: Node) -> Iterator[str]:
    """The columns that a part of a formula reads."""
    yield from [node.value] * (node.kind == "name")
    for part in node.parts:
        yield from names_in(part)


def renamed(node: Node, old: str, new: str) -> Node:
    """Reading the column `new` in place of `old`. The text stays as it was typed."""
    if node.kind == "name" and node.value == old:
        return replace(node, value=new)
    return replace(node, parts=tuple(renamed(part, old, new) for part in node.parts))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True, maybe_placeholders=False)


def parse(text: str) -> tuple[Node, Node]:
    """The two sides."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"A formula may have at most {MAX_CHARACTERS:,} characters.")
    text = text.translate(_TYPOGRAPHY)
    try:
        left, right = _parser().parse(text).children
    except UnexpectedInput as error:
        at = error.pos_in_stream or 0
        if getattr(getattr(error, "token", None), "type", "") == "$END":
            raise InputError("The formula ends too soon. It should be like y ~ x + (1 | group).") from None
        hint = "Name each covariate." if text[at] == "." else "Put a name with spaces or signs in `backticks`."
        raise InputError(f"The formula cannot go on with {text[at : at + 20]!r}, at column {at + 1}. {hint}") from None
    return _node(left, text, 0), _node(right, text, 0)


def _node(tree: Tree[Token] | Token, text: str, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise InputError(f"The formula is nested more than {MAX_DEPTH} deep.")
    if isinstance(tree, Token):
        return Node(tree.type.lower(), tree[1:-1] if tree[0] in "`'\"" else str(tree), text=str(tree))
    typed = text[tree.meta.start_pos : tree.meta.end_pos]
    if tree.data == "chain":
        operands = tuple(_node(child, text, depth + 1) for child in tree.children[::2])
        return Node("chain", "", operands, tuple(str(sign).replace("**", "^") for sign in tree.children[1::2]), typed)
    head, *rest = tree.children
    return Node(str(tree.data), str(head), tuple(_node(child, text, depth + 1) for child in rest), text=typed)
