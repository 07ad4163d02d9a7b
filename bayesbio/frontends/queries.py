"""The small grammar of `--prob "theta > 0.2"`, `--prior "theta ~ Beta(alpha=2, beta=8)"` and `--derive "d = a - b"`."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache, partial, reduce
from typing import Any

import numpy as np
from lark import Lark, Token, Tree, UnexpectedInput

from ..errors import InputError, unknown
from ..model.builder import dist
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.builder.term import Term, apply, as_term
from ..model.evaluation.evaluator import Evaluator
from ..model.ir.expressions import Call, Const, Expr, Ref, walk
from ..model.ir.notation import OPERATORS
from ..model.keys import ElementKey
from ..model.tables.continuous import STANDARD_TAILS
from ..model.tables.densities import SPELLINGS
from ..model.tables.families import FAMILY_OF_FUNCTION
from ..model.tables.functions import COMPARISONS, FUNCTIONS, LOGICAL
from .habits import respelt

MAX_LENGTH = 2000

type Maker = Callable[..., Dist]  # a function that makes a prior, which the text may call by name

_GRAMMAR = r"""
priors: prior (";" prior)* ";"?
prior: NAME "~" either
definitions: definition (";" definition)* ";"?
definition: NAME ("=" | "<-") either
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
// A label may be an interval, such as R's (0,10], or have a subscript, such as a[1].
NAME: /[^\W\d][\w.]*(\[(?>[\[(][-+.\deIinf ]+,[-+.\deIinf ]+[\])]|\[\w+\]|[^\]])*\])?/
NUMBER: /(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?/
%ignore /\s+/
"""
_WORDS = ("family", "likelihood", "of")  # the arguments of a maker that are names, not values
_REDUCTIONS = ("sum", "mean", "min", "max")  # over the elements of a vector, in a definition
_OTHER_NAMES = {"ScaledInverseChiSquared": "InverseChiSquared"}
_RELATIONS = {symbol: name for name, (symbol, _) in OPERATORS.items() if name in COMPARISONS}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["either", "priors", "definitions"])


def _read(text: str, start: str, example: str, model: Model | None, makers: Mapping[str, Maker] = {}) -> Any:
    if len(text) > MAX_LENGTH:
        raise InputError(f"An expression may have at most {MAX_LENGTH} characters.")
    try:
        return _build(_parser().parse(text.replace("≥", ">=").replace("≤", "<="), start=start), model, makers)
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


def parse_definitions(text: str) -> list[tuple[str, Expr]]:
    """One or more new quantities, separated by semicolons. Each name in one is a quantity's, or an element's key."""
    example = "ratio = p1 / p2"
    if not isinstance(text, str) or not re.match(r"\s*[^\W\d][\w.]*\s*(=(?!=)|<-)", text):
        raise InputError(f'A derived quantity is a plain name, "=" and an expression, as in "{example}"; not {text!r}.')
    makers: Any = {name: partial(_reduction, name) for name in _REDUCTIONS}
    definitions: list[tuple[str, Any]] = _read(text, "definitions", example, None, makers)
    for name, value in definitions:
        if ElementKey(name).has_subscript or not isinstance(value, Term):
            raise InputError(f'{name} must be a plain name for a number that the fit gives, as in "{example}".')
    return [(name, value.expr) for name, value in definitions]


def _reduction(name: str, *terms: Any) -> Term:
    """`max(a, b)` compares its arguments, as in R and BUGS."""
    if len(terms) == 1:
        return Term(Call(name, (as_term(terms[0]).expr,)))
    if not terms:
        raise InputError(f"{name}() needs an argument.")
    combined: Term = reduce(partial(apply, {"min": "minimum", "max": "maximum"}.get(name, "add")), terms)
    return combined / len(terms) if name == "mean" else combined


def parse_priors(text: str, model: Model, makers: Mapping[str, Maker] = {}) -> dict[str, Dist]:
    """One or more priors, separated by semicolons. Their arguments may use the model's other quantities."""
    try:
        priors: list[tuple[str, Any]] = _read(text, "priors", "theta ~ Beta(alpha=2, beta=8)", model, makers)
    except InputError:
        if len(text) <= MAX_LENGTH and (advice := respelt(text, model.declaration)):
            raise InputError(advice) from None
        raise
    if len(dict(priors)) < len(priors):
        raise InputError(f'"{text}" gives one parameter two priors. Use --prior twice to compare them.')
    return dict(priors)


def _build(node: Tree[Token] | Token, model: Model | None, makers: Mapping[str, Maker]) -> Any:
    if isinstance(node, Token):
        if node.type == "NUMBER":
            return Term(Const(float(node)))
        if model is None:
            return Term(Ref(str(node)))
        key = ElementKey(node)
        return model[key.variable][key.labels] if key.has_subscript else model[key.variable]
    parts = node.children
    match node.data:
        case "prior" | "definition":
            return str(parts[0]), _build(parts[1], model, makers)
        case "priors" | "definitions" | "list":
            return [_build(part, model, makers) for part in parts]
        case "comparison":
            terms = [_build(part, model, makers) for part in parts[::2]]
            links = zip(parts[1::2], terms, terms[1:], strict=False)
            return reduce(
                lambda a, b: a & b, (apply(_RELATIONS[str(symbol)], left, right) for symbol, left, right in links)
            )
        case "call" if model is not None and parts[0] in makers and _is_maker_call(node):
            return _call_maker(str(parts[0]), parts[1:], model, makers)
        case "call" if model is None and parts[0] in makers and not _keywords(parts):
            return makers[str(parts[0])](*(_build(part, model, makers) for part in parts[1:]))
        case "call" | "truncated":
            named = _keywords(parts)
            if node.data == "call":
                _check_known(str(parts[0]), bool(named), makers)
            keywords = {key: _build(part, model, makers) for key, part in named.items()}
            positional = [_build(part, model, makers) for part in parts[1:] if not _keywords([part])]
            return _call(parts[0] if node.data == "call" else _build(parts[0], model, makers), positional, keywords)
    return apply(str(node.data), *(_build(part, model, makers) for part in parts))


def _is_maker_call(call: Tree[Token]) -> bool:
    """`power(x, 2)` is arithmetic, and `power(prior, weight=...)` is a prior."""
    return call.children[0] not in FUNCTIONS or bool(_keywords(call.children))


def _keywords(parts: list[Any]) -> dict[str, Any]:
    pairs = [part.children for part in parts if isinstance(part, Tree) and part.data == "keyword"]
    keywords = {str(key): value for key, value in pairs}
    if len(keywords) < len(pairs):
        raise InputError(f"An argument is given twice among {', '.join(str(key) for key, _ in pairs)}.")
    return keywords


def _call_maker(name: str, parts: list[Any], model: Model, makers: Mapping[str, Maker]) -> Dist:
    signature = inspect.signature(makers[name])
    keywords = _keywords(parts)
    try:
        given = signature.bind(*(part for part in parts if not _keywords([part])), **keywords)
    except TypeError as error:
        if unknown_keys := [key for key in keywords if key not in signature.parameters]:
            raise unknown(f"argument of {name}", unknown_keys[0], signature.parameters) from None
        usage = ", ".join(
            key + "=" * (parameter.kind is parameter.KEYWORD_ONLY) for key, parameter in signature.parameters.items()
        )
        raise InputError(f"Cannot call {name}({usage}): {error}.") from None
    for key, node in given.arguments.items():
        if key in _WORDS and isinstance(node, Token):
            given.arguments[key] = str(node)
        else:
            given.arguments[key] = _plain(_build(node, model, makers))
    return makers[name](*given.args, **given.kwargs)


def _plain(value: Any) -> Any:
    """Arithmetic on numbers alone, such as `log(25 / 18.75)`, as a number."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if not isinstance(value, Term) or not all(isinstance(node, Const | Call) for node in walk(value.expr)):
        return value
    with np.errstate(all="ignore"):
        return float(Evaluator({}).evaluate(value.expr, {}).data)


def _check_known(name: str, has_keywords: bool, makers: Mapping[str, Maker]) -> None:
    families = [family for family in (*SPELLINGS, *_OTHER_NAMES) if family.isidentifier() and family != "Kernel"]
    of_distributions = {*FAMILY_OF_FUNCTION, *STANDARD_TAILS}
    functions = [row.name for row in FUNCTIONS.values() if row.elementwise and row.name not in of_distributions]
    if name in families or name in functions:
        return
    if has_keywords or name[0].isupper():
        raise unknown("distribution", name, [*families, *makers])
    raise unknown("function", name, [*functions, *makers])


def _call(callee: Any, positional: list[Any], keywords: dict[str, Any]) -> Term | Dist:
    if not isinstance(callee, Token):
        if not isinstance(callee, Dist) or positional or not keywords.keys() <= {"lower", "upper"}:
            raise InputError("Truncate a distribution with .truncated(lower=..., upper=...).")
        return callee.truncated(**keywords)
    name = _OTHER_NAMES.get(callee, str(callee))
    if name == "Mixture":
        if keywords.keys() != {"weights", "components"} or not isinstance(keywords["components"], list):
            raise InputError("A mixture is written Mixture(weights=[0.8, 0.2], components=[..., ...]).")
        return dist.Mixture(**keywords)
    if name in SPELLINGS:
        return dist.named(name, *positional, **keywords)
    if keywords or len(positional) != len(FUNCTIONS[name].ranks):
        raise InputError(f"{name} takes {len(FUNCTIONS[name].ranks)} argument(s), without keywords.")
    return apply(name, *positional)
