"""BUGS text as a syntax tree, or an error that gives the line and column."""

import re
from functools import cache
from importlib.resources import files

from lark import Lark, Token, Tree, UnexpectedInput

from ...data.text_files import ENCODING_ADVICE
from ...errors import InputError

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 60  # of loops, brackets and calls together

type Node = Tree[Token]

# What copying from a book or a word processor does to a program. Each keeps its place in the line.
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u223c\u02dc\u2217\u02c6\u200b\ufeff", "--~~*^  ")
# WinBUGS documents often go on, after the model, to data and initial values.
_APPENDIX = re.compile(r"(?i)\s*(data|inits?|initial|starting|list\s*\(|[\w.]+\s*\[[\s,\d]*\]\s+\w)")
_FIRST_BLOCK = re.compile(r"(?m)^[ \t]*+(?:var\s|data\s*+\{|(?i:model)\b\s*+[\w.]*+[\s;]*+\{)")


@cache
def _parser() -> Lark:
    return Lark((files(__package__) / "grammar.lark").read_text("utf-8"), parser="lalr", propagate_positions=True)


def place(node: Node | Token) -> str:
    where = node if isinstance(node, Token) else node.meta
    return f"Line {where.line}, column {where.column}"


def error_at(node: Node | Token, reason: str) -> InputError:
    return InputError(f"{place(node)}: {reason}")


def subtrees(node: Node) -> list[Node]:
    return [child for child in node.children if isinstance(child, Tree)]


def name_of(node: Node) -> str:
    return str(node.children[0])


def plain(text: str) -> str:
    """The text to which the positions in the tree refer."""
    return text.translate(_TYPOGRAPHY).replace("\r\n", "\n").replace("\r", "\n")


def parse(text: str) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"Line 1, column 1: A model may have at most {MAX_CHARACTERS:,} characters.")
    text = plain(text)
    start, end = program_span(text)
    text = re.sub(r".", " ", text[:start]) + text[start:end]
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise _syntax_error(error, text) from None
    pending = [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH and not node.meta.empty:
            raise error_at(node, f"This is nested more than {MAX_DEPTH} deep.")
        pending += [(child, depth + 1) for child in subtrees(node)]
    return tree


def program_span(text: str) -> tuple[int, int]:
    """Where the program lies in a document that may also hold a title, data and initial values."""
    blanked = re.sub(r"#[^\n]*|/\*[\s\S]*?(\*/|\Z)", lambda comment: " " * len(comment[0]), text)
    first = _FIRST_BLOCK.search(blanked)
    end = blanked.rfind("}") + 1
    start = first.start() if first and not re.search(r"[{~]|<-", blanked[: first.start()]) else 0
    return start, end if end and _APPENDIX.match(blanked, end) and "~" not in blanked[end:] else len(text)


def _syntax_error(error: UnexpectedInput, text: str) -> InputError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        hint = "A closing bracket or brace may be missing." if "{" in text else "It should be: model { ... }"
        return InputError(
            f"Line {text.count('\n') + 1}, column {len(text.rpartition('\n')[2]) + 1}: The model ends too soon. {hint}"
        )
    unexpected = str(token) if token is not None else text[error.pos_in_stream or 0]
    line = text.split("\n")[error.line - 1][max(0, error.column - 60) : error.column + 40].strip()
    hint = "" if "{" in text[: error.pos_in_stream] else " A BUGS program starts with: model {"
    if unexpected == "\ufffd":
        hint = f" The file seems to be in another encoding. {ENCODING_ADVICE}"
    return InputError(
        f"Line {error.line}, column {error.column}: {unexpected[:40]!r} cannot stand here, in {line!r}.{hint}"
    )
