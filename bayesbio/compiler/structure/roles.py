"""The role of a parameter, from the places where it is used, unless its front end declared it.

b[j] ~ Normal(0, s)                    s is a group scale
c ~ Normal(0, t)                       t is a lone scale: the group scale of one or two coefficients
y[i] ~ Normal(b[g[i]] + c * x[i], v)   v is a dispersion, as s and t are; x is latent if it is a parameter
"""

import math
from collections.abc import Mapping
from weakref import WeakKeyDictionary

from ...model.binding.bound import Bound
from ...model.binding.ranges import Ranges
from ...model.ir.annotations import Annotation, Role
from ...model.ir.expressions import ZERO, Call, Expr, free_indexes, names_read, walk
from ...model.ir.statements import Declaration, Define, Draw, Factor, Statement
from ...model.tables.densities import support
from .graph import FactorGraph, is_cyclic
from .predictors import inferred_coefficients

LOCATIONS = ("mean", "meanlog", "location")
SCALES = ("sd", "sdlog", "scale")
DISPERSIONS = (*SCALES, "covariance", "precision", "shape", "size", "df")
NUISANCE: tuple[Role, ...] = ("group effect", "latent state", "baseline", "missing value")
FEWEST_LATENT = 20
MOST_LONE = 2  # coefficients. More are a group of effects, from which their scale can be learnt


_ANNOTATIONS = WeakKeyDictionary[Bound, Mapping[str, Annotation]]()


def annotations(bound: Bound) -> Mapping[str, Annotation]:
    """The role of every variable of a model as it was declared, with its labels if its front end gave any."""
    if bound not in _ANNOTATIONS:
        declared = {v.name: v.annotation for v in bound.declaration.variables if v.annotation}
        _ANNOTATIONS[bound] = dict.fromkeys(bound.shapes, Annotation("other")) | _inferred(bound, declared) | declared
    return _ANNOTATIONS[bound]


def _inferred(bound: Bound, declared: Mapping[str, Annotation]) -> dict[str, Annotation]:
    missing = dict.fromkeys(bound.known_part, Annotation("missing value"))
    draws = [s for s in bound.statements if bound.is_parameter(s) and s.target.name not in {*declared, *missing}]
    if all((v := bound.declaration.variable(s.target.name)) and v.role == "prepared" for s in draws):
        return missing
    roles: dict[str, Role] = dict.fromkeys(dispersions(bound), "scale")
    roles |= dict.fromkeys(random_effects(bound), "group effect")
    roles |= {s.target.name: "latent state" for s in draws if is_per_observation(s, bound) or is_cyclic(s, bound)}
    return inferred_coefficients(bound) | {name: Annotation(role) for name, role in roles.items()} | missing


def is_fixed_effect(draw: Statement, declaration: Declaration) -> bool:
    """Whether a front end declared it an intercept or a coefficient. Its prior may then read other coefficients."""
    variable = declaration.variable(draw.target.name)
    return bool(variable and variable.annotation and variable.annotation.role in ("intercept", "coefficient"))


def is_per_observation(draw: Statement, bound: Bound) -> bool:
    """Whether a parameter has as many elements as an outcome has, as the true values of a noisy covariate do."""
    if not bound.is_parameter(draw) or (count := bound.count(draw)) < FEWEST_LATENT:
        return False
    return any(bound.is_likelihood(s) and bound.count(s) == count for s in bound.statements)


def has_lone_scale(draw: Statement, bound: Bound) -> bool:
    """Whether it is a normal coefficient whose SD has a parameter that nothing else reads."""
    if not (isinstance(draw, Draw) and bound.is_parameter(draw) and draw.distribution.family == "Normal"):
        return False
    if draw.distribution.truncated or bound.count(draw) > MOST_LONE:
        return False
    graph = FactorGraph(bound)
    scales = graph.parameters(graph.feeding(draw, [draw.distribution.arguments["sd"]]))
    others = (number for number in graph.terms if graph.statements[number] is not draw)
    return bool(scales) and scales.isdisjoint(graph.parents(others))


def are_lone_scales(scales: set[str], bound: Bound) -> bool:
    """Whether they only set the spread of single coefficients."""
    graph = FactorGraph(bound)
    others = (number for number in graph.terms if not has_lone_scale(graph.statements[number], bound))
    return scales.isdisjoint(graph.names(graph.parents(others)))


def group_scales(bound: Bound) -> set[str]:
    """The parameters that set the spread of other parameters. The joint density is often highest where they vanish."""
    graph, scales = FactorGraph(bound), set[int]()
    latent = {number for number, s in enumerate(bound.statements) if is_per_observation(s, bound)}
    for number, statement in enumerate(bound.statements):
        if latent and isinstance(statement, Draw) and bound.is_observed(statement):
            # With an unknown for each observation, the outcome's own scale can vanish in the same way.
            spread = graph.feeding(statement, _arguments(statement, among=SCALES))
            if (latent - spread) & graph.parents([number]):
                scales |= spread
        elif latent and bound.is_likelihood(statement):  # a custom term does not say which its scales are
            if latent & (parents := graph.parents([number])):
                scales |= {parent for parent in parents if _is_positive_scalar(bound.statements[parent])}
        elif isinstance(statement, Draw) and bound.is_parameter(statement):
            is_group = math.prod(bound.shapes[statement.target.name]) > MOST_LONE
            if is_group or has_lone_scale(statement, bound):
                scales |= graph.feeding(statement, _arguments(statement, besides=LOCATIONS))
    return graph.names(graph.parameters(scales))


def possible_scales(bound: Bound) -> set[str]:
    """The positive numbers in a custom prior on latent values. It does not say which of them set their spread."""
    graph = FactorGraph(bound)
    latent = {number for number, s in enumerate(bound.statements) if is_per_observation(s, bound)}
    priors = (n for n, s in enumerate(bound.statements) if isinstance(s, Factor) and not s.likelihood)
    parents = {parent for number in priors if latent & (read := graph.parents([number])) for parent in read}
    return graph.names(graph.parameters(parent for parent in parents if _is_positive_scalar(bound.statements[parent])))


def dispersions(bound: Bound) -> set[str]:
    """The group scales, and the parameters that reach other draws only through their spread or shape."""
    graph, spread, location = FactorGraph(bound), set[int](), set[int]()
    for draw in (statement for statement in bound.statements if isinstance(statement, Draw)):
        spread |= graph.feeding(draw, _arguments(draw, among=DISPERSIONS))
        location |= graph.feeding(draw, _arguments(draw, besides=DISPERSIONS))
    return group_scales(bound) | graph.names(graph.parameters(spread - location))


def random_effects(bound: Bound) -> set[str]:
    """The arrays whose spread has a parameter that the data see only through them.

    An array with a known spread about an unknown mean is only a correlated prior.
    """
    graph, effects = FactorGraph(bound), set[str]()
    direct = graph.parameters(graph.parents(n for n, s in enumerate(bound.statements) if bound.is_likelihood(s)))
    for number, statement in enumerate(bound.statements):
        if isinstance(statement, Factor) and not statement.likelihood:
            parents = graph.parameters(graph.parents([number]))
            effects |= graph.names(parents & direct) if parents - direct else set()
        elif isinstance(statement, Draw) and bound.is_parameter(statement):
            spreads = _arguments(statement, besides=LOCATIONS)
            spreads += [expr for part in statement.distribution.components for expr in part.expressions()]
            if graph.parameters(graph.feeding(statement, spreads)) - direct or _is_scaled_noise(statement, bound):
                effects.add(statement.target.name)
    return {name for name in effects if math.prod(bound.shapes[name]) > 1}


def _is_scaled_noise(draw: Draw, bound: Bound) -> bool:
    """Standard normal effects that a positive parameter multiplies: the non-centred spelling of random effects."""
    law, constants = draw.distribution, bound.constants
    if law.family != "Normal" or not constants.is_data(*law.expressions()) or free_indexes(*law.expressions()):
        return False
    if [float(constants.evaluate(argument).data) for argument in law.arguments.values()] != [0, 1]:
        return False
    ranges = Ranges(bound)
    copies = (s for s in bound.statements if isinstance(s, Define) and s.expr == draw.target)
    names = {s.target.name for s in (draw, *copies)}
    nodes = (node for s in bound.statements for expr in s.expressions() for node in walk(expr))
    return any(
        names & names_read(effect) and not constants.is_data(scale) and ranges.of(scale)[0] >= 0
        for node in nodes
        if isinstance(node, Call) and node.function in ("multiply", "divide")
        for effect, scale in (node.args, node.args[::-1])[: 1 if node.function == "divide" else 2]
    )


def _arguments(draw: Draw, *, among: tuple[str, ...] = (), besides: tuple[str, ...] = ()) -> list[Expr]:
    arguments = draw.distribution.arguments.items()
    return [value for keyword, value in arguments if (keyword in among if among else keyword not in besides)]


def _is_positive_scalar(statement: Statement) -> bool:
    scalar = not statement.loops and not statement.core
    return isinstance(statement, Draw) and scalar and support(statement.distribution)[0] == ZERO
