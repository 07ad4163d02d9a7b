"""Statements as MathML, which a browser sets without a script, a font download or a network."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from html import escape

from .expressions import Call, Const, Expr, Index, Label, Loop, Over, Pick, Ref, Size, Table, Value, transform
from .notation import ATOM, OPERATORS, UNARY, describe, describe_loop, is_slice, number, operand_levels
from .statements import Compound, Declaration, Define, Distribution, Draw, Factor, Statement

_GREEK = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|psi|omega", re.I
)
_SYMBOLS = {"<=": "\u2264", ">=": "\u2265", "==": "=", "!=": "\u2260", "-": "\u2212", "*": "\u22c5"}
_FUNCTIONS = {"phi": "\u03a6", "lgamma": "log \u0393"}
_INVERSES = {"inv_logit": "logit", "inv_cloglog": "cloglog", "probit": "\u03a6"}
_SERIES = {"sum": "\u2211", "prod": "\u220f"}
_CELL = "padding:.3em .25em;border:0;background:none;vertical-align:baseline;text-align:"


def _tag(name: str, *parts: str) -> str:
    return f"<{name}>{''.join(parts)}</{name}>"


def _operator(symbol: str) -> str:
    if symbol.isalpha():
        return f'<mo lspace="0.4em" rspace="0.4em">{symbol}</mo>'
    return _tag("mo", escape(_SYMBOLS.get(symbol, symbol)))


def _words(text: str) -> str:
    return _tag("mtext", escape(text).replace(" ", "\u00a0"))


def _fenced(body: str, brackets: str = "()") -> str:
    # A bracket that may stretch is given a wide margin, even round one letter.
    stretchy = str("<mfrac" in body or "<mtable" in body).lower()
    left, right = (f'<mo stretchy="{stretchy}" lspace="0" rspace="0">{bracket}</mo>' for bracket in brackets)
    return _tag("mrow", left, body, right)


def _listed(parts: Iterable[str]) -> str:
    return _tag("mrow", _operator(",").join(parts))


def symbol(name: str) -> str:
    """`beta0` is a Greek letter with a subscript. `sigma2` is taken for a variance."""
    stem, digits = re.fullmatch(r"(.*?)(\d*)", name, re.S).groups()  # type: ignore[union-attr]
    if not _GREEK.fullmatch(stem) or not stem[1:].islower():
        return _tag("mi", escape(name))
    case = "SMALL" if stem[0].islower() else "CAPITAL"
    letter = _tag("mi", unicodedata.lookup(f"GREEK {case} LETTER {stem.upper().replace('LAMBDA', 'LAMDA')}"))
    return _tag("msup" if name == "sigma2" else "msub", letter, _tag("mn", digits)) if digits else letter


class _Writer:
    def __init__(self, declaration: Declaration) -> None:
        self.numbered_sigmas = declaration.variable("sigma1") is not None
        self.origin = declaration.origin

    def name(self, name: str) -> str:
        return symbol(name).replace("msup", "msub") if self.numbered_sigmas else symbol(name)

    def expr(self, expr: Expr, needed: int = 0) -> str:
        text, level = self._expr(expr)
        return _tag("mrow", text) if level >= needed else _fenced(text)

    def _expr(self, expr: Expr) -> tuple[str, int]:
        """The markup, and how tightly it binds."""
        match expr:
            case Const(value):
                return self._number(value)
            case Ref(name, ()):
                return self.name(name), ATOM
            case Ref(name, indices):
                return _tag("msub", self.name(name), _listed(map(self.expr, indices))), ATOM
            case Index() | Value():
                return _tag("mi", escape(describe(expr))), ATOM
            case Size() | Label():
                return _words(describe(expr)), ATOM
            case Table() | Over(_, Pick(Table(), _)):
                return _words(describe(expr)), ATOM
            case Pick(array, indices):
                return _tag("msub", self.expr(array, ATOM), _listed(map(self.expr, indices))), ATOM
            case Over(loops, Ref(name, indices)) if is_slice(loops, indices):
                return self._slice(name, indices, {Index(loop.index): loop for loop in loops}), ATOM
            case Over(loops, body):
                return _tag("msub", _fenced(self.expr(body)), _listed(map(self.range, loops))), ATOM
            case Call(function, args):
                return self._call(function, args)
        raise TypeError(expr)

    def _number(self, value: float) -> tuple[str, int]:
        if value < 0:
            return _operator("-") + self.expr(Const(-value), OPERATORS["multiply"][1]), UNARY
        digits, _, exponent = number(value).replace("inf", "\u221e").partition("e")
        if not exponent:
            return _tag("mn", digits), ATOM
        power = _tag("msup", _tag("mn", "10"), self.expr(Const(int(exponent))))
        return (power, UNARY + 1) if digits == "1" else (_tag("mn", digits) + _operator("\u00d7") + power, UNARY)

    def _slice(self, name: str, indices: tuple[Expr, ...], loops: Mapping[Expr, Loop]) -> str:
        """A whole array is its bare name, and a whole axis is a dot."""
        if all(index in loops and self._is_whole(loops[index]) for index in indices):
            return self.name(name)

        def subscript(index: Expr) -> str:
            if (loop := loops.get(index)) is None:
                return self.expr(index)
            ends = (self.expr(loop.start, UNARY), _words(":"), self.expr(loop.stop - 1, UNARY))
            return _tag("mi", "\u2022") if self._is_whole(loop) else _tag("mrow", *ends)

        return _tag("msub", self.name(name), _listed(map(subscript, indices)))

    def _is_whole(self, loop: Loop) -> bool:
        size = loop.stop - self.origin
        size = size.args[0] if isinstance(size, Call) and size.function == "same_length" else size
        return loop.start == Const(self.origin) and isinstance(size, Size)

    def _call(self, function: str, args: tuple[Expr, ...]) -> tuple[str, int]:
        match function, args:
            case "same_length", (size, _):
                return self._expr(size)
            case "negative", (operand,):
                return _operator("-") + self.expr(operand, UNARY + 1), UNARY
            case "divide", _:
                return f'<mfrac displaystyle="true">{"".join(map(self.expr, args))}</mfrac>', UNARY + 1
            case "power", (base, exponent):
                return self._power(self.expr(base, ATOM), self.expr(exponent)), UNARY + 1
            case "sqrt", (operand,):
                return _tag("msqrt", self.expr(operand)), ATOM
            case "abs", (operand,):
                return _fenced(self.expr(operand), "||"), ATOM
            case "log1p", (operand,):
                return self._call("log", (Call("add", (Const(1), operand)),))
            case "where", (condition, then, otherwise):
                return self._cases(self.expr(then), _words("if ") + self.expr(condition), self.expr(otherwise)), 1
            case "sum" | "prod", (Over(loops, body),):
                sign = _tag("msub", _operator(_SERIES[function]), _listed(map(self.range, loops)))
                return sign + self.expr(body, OPERATORS["multiply"][1]), OPERATORS["add"][1] + 1
            case _, (left, right) if function in OPERATORS:
                (sign, level) = OPERATORS[function]
                (first, second) = operand_levels(function)
                return self.expr(left, first) + _operator(sign) + self.expr(right, second), level
        name = "" if function == "stack" else _words(_INVERSES.get(function) or _FUNCTIONS.get(function, function))
        name = _tag("msup", name, self.expr(Const(-1))) if function in _INVERSES else name
        return name + _fenced(_listed(map(self.expr, args))), ATOM

    @staticmethod
    def _power(base: str, exponent: str) -> str:
        return _tag("msup", _fenced(base) if base.startswith("<mrow><msup") else base, exponent)

    @staticmethod
    def _cases(then: str, condition: str, otherwise: str) -> str:
        rows = ((then, condition), (otherwise, _words("otherwise")))
        cells = ("".join(f'<mtd style="text-align:left;padding:.1em .4em">{cell}</mtd>' for cell in r) for r in rows)
        return "<mo>{</mo>" + _tag("mtable", *(_tag("mtr", row) for row in cells))

    def range(self, loop: Loop) -> str:
        index = self.expr(Index(loop.index))
        if self._is_whole(loop):
            return index
        ends = _listed((self.expr(loop.start), _tag("mi", "\u2026"), self.expr(loop.stop - 1)))
        return _tag("mrow", index, _operator("="), ends)

    def distribution(self, distribution: Distribution) -> str:
        arguments = [
            _tag("mrow", f'<mtext mathsize="85%">{escape(keyword)}</mtext>', _operator("="), self.expr(argument))
            for keyword, argument in distribution.arguments.items()
        ]
        arguments += map(self.distribution, distribution.components)
        return _tag("mrow", _words(distribution.family), _fenced(_listed(arguments)))

    def limits(self, words: str, lower: Expr | None, upper: Expr | None) -> str:
        if lower is None and upper is None:
            return ""
        ends = (Const(-float("inf")) if lower is None else lower, Const(float("inf")) if upper is None else upper)
        return _words(words) + _fenced(_listed(map(self.expr, ends)))

    def statement(self, statement: Statement) -> tuple[str, str]:
        """What stands to the left of the relation, and the rest."""
        target = self.expr(statement.value)
        if isinstance(statement, Define):
            return target, _operator("=") + self.expr(statement.expr)
        if isinstance(statement, Factor):
            return _words("log density"), _operator("+=") + self.expr(statement.expr)
        if isinstance(statement, Compound):
            return target, _operator("\u223c") + self.distribution(statement.distribution)
        assert isinstance(statement, Draw)
        distribution = statement.distribution
        limits = (statement.distribution.lower, statement.distribution.upper)
        match distribution.family, list(distribution.arguments.values()):
            case "Flat", []:
                kernel = self.expr(Const(1))
            case "PowerLaw", [exponent]:
                kernel = self._power(target, self.expr(exponent))
            case "Kernel", [formula]:
                at_target = transform(formula, lambda node: statement.target if isinstance(node, Value) else node)
                kernel = self.expr(Call("exp", (at_target,)))
            case _:
                rest = self.limits(" within ", *limits) + self.limits(", censored to ", *statement.censored)
                return target, _operator("\u223c") + self.distribution(distribution) + rest
        return _tag("mi", "p") + _fenced(target), _operator("\u221d") + kernel + self.limits(" on ", *limits)


def statements_html(declaration: Declaration, statements: Iterable[Statement] | None = None) -> str:
    """A table with the relations lined up. Its styles are inline, so that it also suits a notebook."""
    writer = _Writer(declaration)
    rows = []
    for statement in declaration.statements if statements is None else statements:
        left, right = writer.statement(statement)
        right = right.replace("<mo>", '<mo lspace="0" rspace="0.35em">', 1)  # or it is spaced as a prefix
        left, right = _tag("math", _tag("mrow", left)), _tag("math", _tag("mrow", right))
        loops = ", ".join(map(describe_loop, statement.loops))
        rows.append(
            f'<tr style="background:none"><td style="{_CELL}right">{left}</td><td style="{_CELL}left">{right}</td>'
            f'<td style="{_CELL}left;padding-left:1.5em;opacity:.7">{escape(loops and f"for {loops}")}</td></tr>'
        )
    return f'<table class="maths" style="border:0;font-size:1.05em">{"".join(rows)}</table>'


def glossary_html(declaration: Declaration) -> str:
    """Each described variable, by its symbol and, where that differs, by the name that tables use."""
    items = []
    for variable in declaration.variables:
        if variable.description or variable.unit:
            markup = _Writer(declaration).name(variable.name)
            name = "" if escape(variable.name) in markup else f" (<code>{escape(variable.name)}</code>)"
            unit = f"in {variable.unit}" if variable.unit else ""
            meaning = ", ".join(filter(None, (variable.description, unit)))
            items.append(f"<li>{_tag('math', markup)}{name}: {escape(meaning)}</li>")
    return f'<ul class="glossary">{"".join(items)}</ul>' if items else ""
