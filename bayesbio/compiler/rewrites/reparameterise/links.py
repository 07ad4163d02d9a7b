"""Passes a linear predictor to its distribution in place of a probability or mean that would round to 0 or 1.

before:  p[i] = inv_logit(eta[i]); y[i] ~ Bernoulli(p[i])
after:   y[i] ~ Bernoulli(logit=eta[i])
"""

from dataclasses import replace

from ....model.binding.bound import Draft
from ....model.ir.expressions import (
    Call,
    Const,
    Expr,
    Over,
    Pick,
    Ref,
    call,
    element,
    indexes_of,
    substitute,
    transform,
)
from ....model.ir.statements import Define, Distribution, Draw, Statement

# For each family's argument: the inverse links that it takes, and the keyword that each becomes.
_BINARY = {"inv_logit": "logit", "phi": "probit", "inv_cloglog": "cloglog"}
_LINKS = {
    ("Bernoulli", "p"): _BINARY,
    ("Binomial", "p"): _BINARY,
    ("Poisson", "mean"): {"exp": "log_mean"},
    ("Categorical", "p"): {"softmax": "logits", "exp": "logits"},
    ("Multinomial", "p"): {"softmax": "logits", "exp": "logits"},
}


def use_links(bound: Draft) -> tuple[Draft, list[str]]:
    linker = _Linker(bound)
    draws = {n: s for n, s in enumerate(linker.statements) if isinstance(s, Draw)}
    linked = {number: replace(draw, distribution=linker.linked(draw.distribution)) for number, draw in draws.items()}
    statements = [linked.get(number, statement) for number, statement in enumerate(linker.statements)]
    return bound.with_statements(statements + linker.added, linker.shapes), []


def _named(expr: Expr) -> Expr:
    """An inverse link that is written out by hand, under its name."""
    match expr:
        case Call("divide", (Call("exp", (x,)) as top, Call("add", terms))) if set(terms) == {Const(1), top}:
            return call("inv_logit", x)
        case Call("divide", (Const(1), Call("add", (Const(1), Call("exp", (x,))) | (Call("exp", (x,)), Const(1))))):
            return call("inv_logit", -x)
        case Call("subtract", (Const(1), Call("exp", (Call("negative", (Call("exp", (x,)),)),)))):
            return call("inv_cloglog", x)
        case Call("subtract", (Const(1), Call("inv_logit" | "phi" as symmetric, (x,)))):
            return call(symmetric, -x)
    return expr


class _Linker:
    def __init__(self, bound: Draft) -> None:
        self.bound = bound
        self.statements = [statement.map(lambda expr: transform(expr, _named)) for statement in bound.statements]
        self.added: list[Statement] = []
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.predictors: dict[tuple[str, str], str] = {}

    def linked(self, distribution: Distribution) -> Distribution:
        arguments = {}
        for keyword, argument in distribution.arguments.items():
            options = _LINKS.get((distribution.family, keyword), {})
            predictors = ((new, self.predictor(argument, link)) for link, new in options.items())
            keyword, argument = next(((new, eta) for new, eta in predictors if eta is not None), (keyword, argument))
            arguments[keyword] = argument
        return replace(distribution, arguments=arguments, components=tuple(map(self.linked, distribution.components)))

    def predictor(self, expr: Expr, link: str, seen: tuple[str, ...] = ()) -> Expr | None:
        """`eta`, if `expr` is `link(eta)`."""
        match expr:
            case Over(loops, Pick(Call("softmax", (logits,)), at)) if link == "softmax" and at == indexes_of(loops):
                return Over(loops, element(logits, *at))
            case Over(loops, Ref(name, at)) if link == "softmax":
                writers = [statement for statement in self.statements if statement.target.name == name]
                if len(writers) != 1 or not isinstance(define := writers[0], Define) or not self.bound.is_whole(define):
                    return None
                body = substitute(define.expr, {loop.index: i for loop, i in zip(define.loops, at, strict=True)})
                return None if name in seen else self.predictor(Over(loops, body), link, (*seen, name))
            case Over(loops, body):
                return None if (eta := self.predictor(body, link, seen)) is None else Over(loops, eta)
            case Call(function, (eta,)) if function == link:
                return eta
            case Call("where", (test, *branches)):
                etas = [eta for branch in branches if (eta := self.predictor(branch, link, seen)) is not None]
                return call("where", test, *etas) if len(etas) == 2 else None
            case Ref(name, indices) if name not in self.bound.constants and name not in seen:
                return None if (made := self._variable(name, link, seen)) is None else Ref(made, indices)
        return None

    def _variable(self, name: str, link: str, seen: tuple[str, ...]) -> str | None:
        """Split `p = inv_logit(eta)` into `logit_p = eta` and `p = inv_logit(logit_p)`."""
        if (name, link) not in self.predictors:
            writers = {number: s for number, s in enumerate(self.statements) if s.target.name == name}
            etas = [
                self.predictor(s.expr, link, (*seen, name)) if isinstance(s, Define) else None for s in writers.values()
            ]
            if not etas or any(eta is None for eta in etas):
                return None
            made = self.bound.constants.new_name(f"{(_BINARY | {'exp': 'log'})[link]}_{name}")
            self.predictors[name, link], self.shapes[made] = made, self.bound.shapes[name]
            for (number, define), eta in zip(writers.items(), etas, strict=True):
                assert eta is not None and isinstance(define, Define)
                target = Ref(made, define.target.indices)
                self.added.append(replace(define, target=target, expr=eta))
                self.statements[number] = replace(define, expr=call(link, target))
        return self.predictors[name, link]
