"""The small grammar of `--prob "theta > 0.2"` and `--prior "theta ~ Beta(alpha=2, beta=8)"`."""

import re
from functools import cache, reduce
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from ..errors import InputError, unknown
from ..model.builder import dist
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.builder.term import Term, apply
from ..model.ir.expressions import Call, Const, Expr, Ref
from ..model.ir.notation import OPERATORS
from ..model.tables.densities import SPELLINGS
from ..model.tables.functions import COMPARISONS, FUNCTIONS, LOGICAL

MAX_LENGTH = 2000

_GRAMMAR = r"""
priors: prior (";" prior)* ";"?
prior: NAME "~" either
?either: both | either ("or" | "|") both -> or
?both: negation | both ("and" | "&") negation -> and
?negation: comparison | ("not" | "!") negation -> not
?comparison: sum (RELATION sum)*
?sum: product | sum "+" product -> add | sum "-" product -> subtract
?product: signed | product "*" signed -> multiply | product "/" signed -> divide
?signed: power | "-" signed -> negative | "+" signed
?power: atom | atom ("^" | "**") signed -> power
?atom: NUMBER | NAME | "(" either ")" | "[" either ("," either)* "]" -> list | call
call: NAME "(" _arguments? ")" | call ".truncated" "(" _arguments ")" -> truncated
_arguments: _argument ("," _argument)* ","?
_argument: either | keyword
keyword: NAME "=" either
RELATION.2: "<=" | ">=" | "==" | "!=" | "<" | ">"
NAME: /[^\W\d][\w.]*(\[[^\]]*\])?/
NUMBER: /(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?/
%ignore /\s+/
"""
_RELATIONS = {symbol: name for name, (symbol, _) in OPERATORS.items() if name in COMPARISONS}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["either", "priors"])


def _read(text: str, start: str, example: str, model: Model | None) -> Any:
    if len(text) > MAX_LENGTH:
        raise InputError(f"An expression may have at most {MAX_LENGTH} characters.")
    try:
        return _build(_parser().parse(text.replace("≥", ">=").replace("≤", "<="), start=start), model)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        where = "it ends too soon" if ended else f"something is wrong at character {(error.pos_in_stream or 0) + 1}"
        raise InputError(f'Cannot read "{text}": {where}. An example is "{example}".') from None
    except RecursionError:
        raise InputError("The expression is nested too deeply.") from None


def parse_event(text: str) -> Expr:
    """A condition on a fit's quantities. Each name in it is an element's key."""
    wrapped = re.fullmatch(r"\s*Pr?\s*(\(.*\))\s*", text)
    event = _read(wrapped[1] if wrapped else text, "either", "theta > 0.2", None)
    if (
        not isinstance(event, Term)
        or not isinstance(event.expr, Call)
        or event.expr.function not in COMPARISONS | LOGICAL
    ):
        raise InputError(f'"{text}" is not a condition. An example is "theta > 0.2".')
    return event.expr


def parse_priors(text: str, model: Model) -> dict[str, Dist]:
    """One or more priors, separated by semicolons. Their arguments may use the model's other quantities."""
    priors: list[tuple[str, Any]] = _read(text, "priors", "theta ~ Beta(alpha=2, beta=8)", model)
    if len(dict(priors)) < len(priors):
        raise InputError(f'"{text}" gives one parameter two priors. Use --prior twice to compare them.')
    return dict(priors)


def _build(node: Tree[Token] | Token, model: Model | None) -> Any:
    if isinstance(node, Token):
        if node.type == "NUMBER":
            return Term(Const(float(node)))
        if model is None:
            return Term(Ref(str(node)))
        name, _, labels = str(node).partition("[")
        return model[name][tuple(label.strip() for label in labels[:-1].split(","))] if labels else model[name]
    parts = node.children
    match node.data:
        case "prior":
            return str(parts[0]), _build(parts[1], model)
        case "priors" | "list":
            return [_build(part, model) for part in parts]
        case "comparison":
            terms = [_build(part, model) for part in parts[::2]]
            links = zip(parts[1::2], terms, terms[1:], strict=False)
            return reduce(
                lambda a, b: a & b, (apply(_RELATIONS[str(symbol)], left, right) for symbol, left, right in links)
            )
        case "call" | "truncated":
            named = [part for part in parts[1:] if isinstance(part, Tree) and part.data == "keyword"]
            keywords = {str(part.children[0]): _build(part.children[1], model) for part in named}
            positional = [_build(part, model) for part in parts[1:] if part not in named]
            return _call(parts[0] if node.data == "call" else _build(parts[0], model), positional, keywords)
    return apply(str(node.data), *(_build(part, model) for part in parts))


def _call(callee: Any, positional: list[Any], keywords: dict[str, Any]) -> Term | Dist:
    if not isinstance(callee, Token):
        if not isinstance(callee, Dist) or positional or not keywords.keys() <= {"lower", "upper"}:
            raise InputError("Truncate a distribution with .truncated(lower=..., upper=...).")
        return callee.truncated(**keywords)
    name = str(callee)
    families = [family for family in SPELLINGS if family.isidentifier() and family not in ("Kernel", "Mixture")]
    if name == "Mixture" and keywords.keys() == {"weights", "components"} and isinstance(keywords["components"], list):
        return dist.Mixture(**keywords)
    if name in families:
        return dist.named(name, *positional, **keywords)
    functions = [row.name for row in FUNCTIONS.values() if row.elementwise and "_log_" not in row.name]
    if name not in functions:
        raise (
            unknown("distribution", name, families)
            if keywords or name[0].isupper()
            else unknown("function", name, functions)
        )
    if keywords or len(positional) != len(FUNCTIONS[name].ranks):
        raise InputError(f"{name} takes {len(FUNCTIONS[name].ranks)} argument(s), without keywords.")
    return apply(name, *positional)
