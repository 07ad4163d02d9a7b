"""Lays out distributions. Text names every argument, as `--prior` does. Mathematics omits the names that all know."""

from ..ir.expressions import INFINITY, ONE, Call, Const, Expr
from ..ir.notation import ATOM
from ..ir.statements import Distribution
from .formulas import PRODUCT, Formulas, number, power, times
from .layout import BREAK, NOTHING, Either, Node, Row, Token, applied, fenced, letter, listed, operator, row, words

# The arguments that a textbook gives without their names, in its order.
_USUAL = {
    "Normal": ("mean", "variance"),
    "MultivariateNormal": ("mean", "covariance"),
    "Bernoulli": ("p",),
    "Binomial": ("n", "p"),
    "Multinomial": ("n", "p"),
    "Categorical": ("p",),
    "Poisson": ("mean",),
    "Beta": ("alpha", "beta"),
    "Uniform": ("lower", "upper"),
}
NORMAL = words("N")


def keyword(name: str, value: Node) -> Row:
    return row(Token("keyword", name), value)


def distribution(formulas: Formulas, given: Distribution) -> Node:
    node = _mixture(formulas, given) or _family(formulas, given)
    return row(node, *limits(formulas, "within", given.lower, given.upper).parts)


def limits(formulas: Formulas, text: str, lower: Expr | None, upper: Expr | None) -> Row:
    if lower is None and upper is None:
        return NOTHING
    ends = (formulas.expr(lower or -INFINITY, 1), formulas.expr(upper or INFINITY, 1))
    return row(words(" "), BREAK, words(f"{text} "), fenced(listed(ends)))


def _family(formulas: Formulas, given: Distribution) -> Node:
    family = given.family
    arguments = {name: formulas.expr(argument, 1) for name, argument in given.arguments.items()}
    components = (distribution(formulas, component) for component in given.components)
    named = applied(family, *(keyword(*pair) for pair in arguments.items()), *components)
    if family == "Normal" and "sd" in arguments:
        del arguments["sd"]
        sd = given.arguments["sd"]
        arguments["variance"] = number(1)[0] if sd == ONE else power(formulas.expr(sd, ATOM), number(2)[0])
    if set(arguments) != set(usual := _USUAL.get(family, ("",))):
        return named
    return Either(applied(NORMAL if family.endswith("Normal") else family, *map(arguments.__getitem__, usual)), named)


def _mixture(formulas: Formulas, given: Distribution) -> Node | None:
    """As a weighted sum, if the weights plainly add up to 1."""
    weights = formulas.elements(given.arguments["weights"]) if given.components else None
    match weights:
        case [first, second] if second == 1 - first or first == 1 - second:
            pass
        case [_, *_] if abs(sum(w.value if isinstance(w, Const) else 2 for w in weights) - 1) < 1e-12:
            pass
        case _:
            return None
    parts: list[Node] = []
    for weight, component in zip(weights, given.components, strict=True):
        ends = set(component.arguments.values())
        is_point = component.family == "DiscreteUniform" and len(ends) == 1
        node = applied("PointMass", formulas.expr(ends.pop())) if is_point else distribution(formulas, component)
        parts += (BREAK, operator("+"), times(formulas.expr(weight, PRODUCT), node))
    return Row(tuple(parts[2:]))


def improper_kernel(formulas: Formulas, given: Distribution, target: Expr) -> Node | None:
    """What the density is proportional to, for the distributions that have no other name."""
    match given.family, list(given.arguments.values()):
        case "Flat", []:
            kernel = formulas.expr(ONE)
        case "PowerLaw", [exponent]:
            kernel = formulas.expr(1 / target if exponent == -ONE else Call("power", (target, exponent)))
        case "Kernel", [log_density]:
            kernel = formulas.expr(Call("exp", (log_density,)))
        case _:
            return None
    return row(kernel, *limits(formulas, "on", given.lower, given.upper).parts)


def density_of(target: Node) -> Node:
    return applied(letter("p"), target)
