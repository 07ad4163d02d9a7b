"""Which parameters keep a posterior from being log-concave, and so may give it more than one mode.

    y[i] ~ Normal(a + b * exp(-k * t[i]), sd)

Given `k` and `sd`, the log density is concave in `a` and `b`, so the search for modes need only vary those two.
The rules are those of disciplined convex programming. Whatever they do not cover is taken not to be concave.
Integrating parameters out keeps a density log-concave, so what is found here also holds after the rewrites.
"""

import math

from ...model.binding.bound import Bound
from ...model.binding.ranges import Ranges
from ...model.ir.expressions import Call, Const, Expr, Over, Pick, Ref, names_read
from ...model.ir.statements import Define, Draw, Factor
from ...model.tables.densities import family_of, is_discrete
from ...model.tables.families import FAMILY_OF_FUNCTION
from .graph import VariableGraph

CONCAVE, AFFINE, CONVEX = -1, 0, 1
VALUE = "value"
_LINKS = {"": "p", "_logit": "logit", "_probit": "probit", "_cloglog": "cloglog"}
# The arguments in which a family's log density, and the logs of its two tails, are jointly concave.
_CONCAVE_IN: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("normal", "multivariate_normal", "multivariate_normal_precision"), (VALUE, "mean")),
    **dict.fromkeys(("laplace", "logistic"), (VALUE, "location")),
    **dict.fromkeys(("half_normal", "uniform", "flat"), (VALUE,)),
    **dict.fromkeys(("categorical_logit", "multinomial_logit"), ("logits",)),
    **{family + suffix: (link,) for family in ("bernoulli", "binomial") for suffix, link in _LINKS.items()},
    "log_normal": ("meanlog",),
    "poisson_log": ("log_mean",),
}
# The argument in whose log they are concave.
_CONCAVE_IN_LOG = {
    **dict.fromkeys(("poisson", "negative_binomial"), "mean"),
    **dict.fromkeys(("exponential", "gamma"), "rate"),
    **dict.fromkeys(("weibull", "log_logistic"), "scale"),
    "weibull_multiplier": "multiplier",
}
_SUMS = {"add", "sum", "cumsum", "segment_sum", "stack"}
_INCREASING = {
    **dict.fromkeys(("exp", "softplus", "logsumexp", "logaddexp"), CONVEX),
    **dict.fromkeys(("log1p", "sqrt", "log_phi"), CONCAVE),
}


def non_concave_parameters(bound: Bound) -> set[str]:
    """The parameters given which the log density is known to be concave in all the others."""
    rules, names = _Rules(bound), set[str]()
    discrete = {s.target.name for s in bound.statements if isinstance(s, Draw) and is_discrete(s.distribution)}
    for term in bound.statements:
        if isinstance(term, Define):
            continue
        read = rules.parameters(*term.expressions(), *([term.target] if isinstance(term, Draw) else []))
        if read & discrete or (isinstance(term, Draw) and term.distribution.components):
            names |= read  # a sum over states or components
        elif isinstance(term, Factor):
            names |= rules.to_fix(term.expr, CONCAVE)
        elif isinstance(term, Draw):
            law = term.distribution
            names |= rules.density(family_of(law).key, {VALUE: term.target, **law.arguments})
            names |= rules.parameters(*law.expressions()) if law.truncated else set()
    return names


class _Rules:
    def __init__(self, bound: Bound) -> None:
        self.ranges, self.definitions = Ranges(bound), dict[str, list[Expr]]()
        self.sizes = {
            s.target.name: math.prod(bound.shapes[s.target.name]) for s in bound.statements if bound.is_parameter(s)
        }
        for statement in bound.statements:
            if isinstance(statement, Define):
                self.definitions.setdefault(statement.target.name, []).append(statement.expr)
        self.graph = VariableGraph.of_definitions(bound.statements)

    def parameters(self, *exprs: Expr) -> set[str]:
        return self.graph.ancestors(names_read(*exprs)) & self.sizes.keys()

    def density(self, family: str, arguments: dict[str, Expr]) -> set[str]:
        names = set[str]()
        for keyword, argument in arguments.items():
            if keyword in _CONCAVE_IN.get(family, ()):
                names |= self.to_fix(argument, AFFINE)
            elif keyword == _CONCAVE_IN_LOG.get(family):
                names |= self.to_fix(Call("log", (argument,)), AFFINE)
            else:
                names |= self.parameters(argument)
        return names

    def to_fix(self, expr: Expr, curvature: int) -> set[str]:
        """The parameters that must be fixed for `expr` to have that curvature in the rest."""
        names, seen, pending = set[str](), set[tuple[str, bool, int]](), [(expr, False, curvature)]
        while pending:
            node, logged, wanted = pending.pop()
            if not isinstance(node, Ref):
                fixed, parts = self._log_rule(node, wanted) if logged else self._rule(node, wanted)
                names |= self.parameters(*fixed)
                pending += parts
                continue
            names |= self.parameters(*node.indices)
            names |= {node.name} & self.sizes.keys() if logged and wanted != CONCAVE else set()
            if (node.name, logged, wanted) not in seen:
                seen.add((node.name, logged, wanted))
                pending += [(each, logged, wanted) for each in self.definitions.get(node.name, ())]
        return names

    def _rule(self, node: Expr, wanted: int) -> tuple[list[Expr], list[tuple[Expr, bool, int]]]:
        """The parts to fix, and the other parts, each with whether its log is meant and the curvature it needs."""
        match node:
            case Over(_, inner):
                return [], [(inner, False, wanted)]
            case Pick(inner, indices):
                return list(indices), [(inner, False, wanted)]
            case Call(function, args) if function in _SUMS or _INCREASING.get(function) == wanted:
                return [], [(arg, False, wanted) for arg in args]
            case Call("subtract", (left, right)):
                return [], [(left, False, wanted), (right, False, -wanted)]
            case Call("negative", (inner,)):
                return [], [(inner, False, -wanted)]
            case Call("multiply" | "divide" as function, (inner, factor)):
                if function == "multiply" and self._size(inner) < self._size(factor):
                    inner, factor = factor, inner
                low, high = self.ranges.of(factor) if wanted else (0, 0)
                return [factor], [(inner, False, wanted if low >= 0 else -wanted if high <= 0 else AFFINE)]
            case Call("where", (condition, *branches)):
                return [condition], [(branch, False, wanted) for branch in branches]
            case Call("abs", (inner,)) | Call("power", (inner, Const(2))) if wanted == CONVEX:
                return [], [(inner, False, AFFINE)]
            case Call("log", (inner,)):
                return [], [(inner, True, wanted)]
            case Call(function, args) if function in FAMILY_OF_FUNCTION and wanted == CONCAVE:
                family = FAMILY_OF_FUNCTION[function]
                arguments = dict(zip((VALUE, *family.parameters), args, strict=True))
                return list(map(Ref, self.density(family.key, arguments))), []
        return [node], []

    def _log_rule(self, node: Expr, wanted: int) -> tuple[list[Expr], list[tuple[Expr, bool, int]]]:
        match node:
            case Call("exp", (inner,)):
                return [], [(inner, False, wanted)]
            case Call("multiply", (left, right)):
                return [], [(left, True, wanted), (right, True, wanted)]
            case Call("divide", (left, right)):
                return [], [(left, True, wanted), (right, True, -wanted)]
        return ([], [(node, False, CONCAVE)]) if wanted == CONCAVE else ([node], [])

    def _size(self, expr: Expr) -> int:
        return sum(self.sizes[name] for name in self.parameters(expr))
