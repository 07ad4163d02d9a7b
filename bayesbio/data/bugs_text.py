"""Files of BUGS lists, rectangular blocks and R assignments."""

import re
from dataclasses import replace

from bayesbio.data.dataset import Column, Dataset
from bayesbio.data.r_syntax import NAME, WORD, Scanner, unquote, without_comments
from bayesbio.data.r_values import Interpreter
from bayesbio.data.rectangular import HEADING, join_matrices, read_block

_LIST = r"(?:structure\s*+\(\s*+)?list\s*+\("
_ASSIGNMENT = rf"({NAME})\s*+(?:<-|=)"
_INITS_CAPTION = re.compile(r"\b(?:init(?:s|ials?)?(?![a-z])|starting values)", re.IGNORECASE)
# The whole of a name or a comment that says so: inits2, my.inits, Initial values for chain 1. Not: initial weights.
INITIAL_VALUES = re.compile(
    r"(?:(?:chain[\W_]*+[0-9]++|set[\W_]*+[0-9]++|my|the|jags|bugs|model)[\W_]*+)?"
    r"(?:init(?:s|ials?)?[\W_0-9]*+|(?:inits(?![a-z])|(?:init(?:ial)?|start(?:ing)?)[\W_]*+val(?:ue)?s?(?![a-z])).*)",
    re.IGNORECASE,
)
_DATA_COMMENT = re.compile(r"(?:the\s++)?data\b", re.IGNORECASE)
_COMMENT_LINE = re.compile(r"^[ \t]*+#[\W_]*?([^\W_].*)", re.MULTILINE)
# A line of words, such as "Data", or words before a list on its line. A stray row of data is not one.
_CAPTION = r"(?!NA\b)[^\W\d_](?:(?!\blist\s*+\()[^\n=<\[]){0,200}+(?:\n|\Z|(?=list))"
_START = re.compile(
    rf"^[ \t]*+(?:(?:(?i:data|inits?)[: \t]*+)?{_LIST}"
    rf"|{WORD}[ \t]*+\[[ \t]*+(?:\]|,[ \t]*+[0-9])"
    rf"|{NAME}[ \t]*+(?:<-|=\s*+(?:{WORD}\(|[-+.0-9:eEL]++[ \t]*+(?:;|#|$))))",
    re.MULTILINE,
)


def looks_like_bugs_or_r(text: str) -> bool:
    """Whether a list, a block or an assignment starts before anything that could be the rows of a table."""
    lines = (match[0] for match in re.finditer(r"(?m)^[ \t]*+[^#\s][^\n]{0,300}", text))
    head = [line for line, _ in zip(lines, range(8), strict=False)]
    start = _START.search("\n".join(head))
    if start is None:
        return False
    # A title such as "n = 234" above a table is no assignment.
    lone_number = start[0].rstrip(" \t;#")[-1] not in "(-]" and "[" not in start[0]
    return not lone_number or all(
        re.search(r"[=()<]|,\s*$", line) for line in start.string[start.start() :].split("\n")
    )


def read_bugs_or_r(text: str, source: str, *, or_inits: bool = True) -> Dataset:
    """The data in a file, or its initial values if it has nothing else. Mixed, those would fix the parameters."""
    scanner = Scanner(without_comments(text).replace("\u2212", "-"), source)  # the minus of a book
    data: list[Column] = []
    initial: list[Column] = []
    section = data
    has_list = False
    lists = 0
    headings = _commented_headings(text, scanner.text)
    while scanner.offset < len(scanner.text):
        if heading := headings.get(scanner.offset):
            section, has_list = (data, False) if heading == "data" else (initial, has_list)
        if scanner.peek(_LIST):
            if has_list and section is data:
                raise scanner.error(
                    "a second list starts here, which could be more data or initial values. "
                    "Give each list its own file, or put a line 'Data' or 'Inits' above it."
                )
            has_list = True
            lists = lists + 1
            members = Interpreter(scanner, "BUGS").columns("", scanner.value())
            section += [replace(column, list_number=lists) for column in members]
        elif scanner.peek(HEADING):
            section += read_block(scanner)
        elif assignment := scanner.take(_ASSIGNMENT):
            name = unquote(assignment[1])
            is_list = bool(scanner.peek(_LIST))
            lists += is_list
            target = initial if is_list and (_INITS_CAPTION.match(name) or INITIAL_VALUES.fullmatch(name)) else section
            members = Interpreter(scanner, "R").columns(name, scanner.value())
            target += [replace(column, list_number=lists * is_list) for column in members]
            _end_statement(scanner)
        elif caption := scanner.take(_CAPTION):
            if caption[0].casefold().startswith("data"):
                section = data
                has_list = False
            elif _INITS_CAPTION.search(caption[0]):
                section = initial
        elif not scanner.take(";"):
            raise scanner.expected("list(...), a heading such as x[], or an assignment such as x <- c(...)")
    notes = ["its initial values are not read as data."] if data and initial else []
    return Dataset(source, _joined(data or (initial if or_inits else [])), notes=notes)


def _commented_headings(text: str, uncommented: str) -> dict[int, str]:
    """For each offset in `uncommented` that follows a comment such as `# Data` or `# Inits`: which of them."""
    if "#" not in text:
        return {}
    headings = {}
    pending = ""
    offset = 0
    for written, line in zip(text.split("\n"), uncommented.split("\n"), strict=True):
        if comment := _COMMENT_LINE.match(written):
            words = comment[1]
            pending = "data" if _DATA_COMMENT.match(words) else "inits" if INITIAL_VALUES.fullmatch(words) else pending
        elif pending and line.strip():
            headings[offset + len(line) - len(line.lstrip())] = pending
            pending = ""
        offset += len(line) + 1
    return headings


def _end_statement(scanner: Scanner) -> None:
    """Refuse `x <- 2 pi`, whose tail would otherwise pass for a caption."""
    previous = scanner.offset - 1
    while scanner.text[previous] != "\n" and scanner.text[previous].isspace():
        previous -= 1
    if scanner.text[previous] != "\n" and not scanner.peek(r";|\Z"):
        raise scanner.expected("the end of the line")


def _joined(columns: list[Column]) -> list[Column]:
    by_name: dict[str, list[Column]] = {}
    for column in columns:
        by_name.setdefault(column.name, []).append(column)
    return [column for parts in by_name.values() for column in join_matrices(parts)]
