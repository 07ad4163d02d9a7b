"""A declaration as the equations and the glossary that a textbook would print."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..ir.correlated import correlated_effects
from ..ir.expressions import INFINITY, ZERO, Call, Const, Expr, Index, Label, Over, fresh, transform
from ..ir.statements import Car, CensoredTime, Declaration, Define, Distribution, Draw, Factor, Statement
from ..tables.functions import maximum, minimum, sqrt
from . import compounds
from .distributions import density_of, distribution, improper_kernel, limits
from .formulas import Formulas, number
from .layout import (
    BREAK,
    COMMA,
    NOTHING,
    Either,
    Equation,
    Meaning,
    Node,
    applied,
    listed,
    operator,
    row,
    subscripted,
    words,
)
from .names import symbol, symbols
from .outline import Outline, reads


@dataclass(frozen=True)
class Written:
    equations: tuple[Equation, ...]
    glossary: tuple[Meaning, ...]


def written(declaration: Declaration) -> Written:
    return _Writer(declaration).written()


def shared_and_specific(declarations: Sequence[Declaration]) -> tuple[Written, list[tuple[Equation, ...]]]:
    """For one model under several priors: what they all share, and the other equations of each."""
    models = [written(declaration) for declaration in declarations]
    shared = tuple(line for line in models[0].equations if all(line in model.equations for model in models))
    glossary = dict.fromkeys(meaning for model in models for meaning in model.glossary)
    specific = [tuple(line for line in model.equations if line not in shared) for model in models]
    return Written(shared, tuple(glossary)), specific


class _Writer:
    def __init__(self, declaration: Declaration) -> None:
        self.outline = Outline(declaration)
        self.declaration = self.outline.declaration
        self.used = {name for s in self.outline.statements for name in (s.target.name, *reads(s))}
        self.last_writers = {statement.target.name: statement for statement in self.outline.statements}
        arrays = {statement.target.name for statement in self.outline.statements if statement.target.indices}
        self.symbols = symbols(self.used | {variable.name for variable in self.declaration.variables}, arrays)
        for place, name in enumerate(self.outline.bases):
            hint = "BCDEFG"[place % 6]
            new = fresh(hint, self.symbols)
            self.symbols[name] = self.symbols[new] = symbol(new)

    def written(self) -> Written:
        groups = correlated_effects(self.outline.statements)
        equations: list[Equation] = []
        meanings: list[Meaning] = []
        for statement in self.outline.statements:
            formulas = Formulas(self.outline, self.symbols)
            each = self._loops(formulas, statement)
            sources: tuple[Statement, ...] = (statement,)
            parts: Sequence[compounds.Part]
            if group := next((group for group in groups if statement in group.draws), None):
                if statement != group.draws[0]:
                    continue
                name = fresh(f"Sigma_{statement.loops[0].index}" if statement.loops else "Sigma", self.symbols)
                self.symbols[name] = symbol(name)
                parts, sources = compounds.correlated(formulas, group, self.symbols[name], each), group.draws
            elif isinstance(statement, Car):
                parts = compounds.car(formulas, statement, each)
            elif isinstance(statement, CensoredTime):
                parts = compounds.censored_time(formulas, statement, each)
            else:
                parts = [self._equation(formulas, statement, each)]
            equations += (replace(part, statements=sources) for part in parts if isinstance(part, Equation))
            meanings += (part for part in parts if isinstance(part, Meaning))
        return Written(tuple(equations), tuple(dict.fromkeys((*meanings, *self._variables()))))

    def _loops(self, formulas: Formulas, statement: Statement) -> tuple[Node, ...]:
        """A loop whose name begins with @ runs once or not at all, and so chooses rows."""
        ranges = [formulas.loop(x, statement.expressions()) for x in statement.loops if not x.index.startswith("@")]
        chosen = [formulas.condition(loop.stop) for loop in statement.loops if loop.index.startswith("@")]
        conditions = (part for condition in chosen for part in (words(" "), BREAK, words("with "), condition))
        joined = [part for each in ranges for part in (words(" "), BREAK, words("and "), each)][3:]
        return (row(words("for "), *joined, *conditions),) if ranges else ()

    def _equation(self, formulas: Formulas, statement: Statement, each: tuple[Node, ...]) -> Equation:
        target = formulas.expr(statement.value)
        if isinstance(statement, Define):
            link = self.outline.links.get(statement.target)
            right = row(operator("="), formulas.expr(statement.expr))
            return Equation(applied(link, target) if link else target, right, each)
        if isinstance(statement, Factor):
            left = words("log likelihood" if statement.likelihood else "log prior")
            return Equation(left, row(operator("+="), formulas.expr(statement.expr)), each)
        assert isinstance(statement, Draw)
        formulas.value = target
        given = statement.distribution
        if centring := self._centring(statement):
            shift, centre = centring
            target = formulas.expr(statement.target + shift)
            given = replace(given, arguments={**given.arguments, "mean": centre})
            each = (*each, words("(the intercept after centring)"))
        right = row(operator("~"), distribution(formulas, given), *_implied_sd(formulas, given))
        asides = (*each, *_censoring(formulas, *statement.censored), *self._remarks(formulas, statement))
        if kernel := improper_kernel(formulas, given, statement.value):
            return Equation(Either(density_of(target), target), Either(row(operator("propto"), kernel), right), asides)
        return Equation(target, right, asides)

    def _centring(self, draw: Draw) -> tuple[Expr, Expr] | None:
        """The shift and the centre, if an intercept has the prior `Normal(centre - shift, sd)`."""
        variable = self.declaration.variable(draw.target.name)
        role = variable.annotation.role if variable and variable.annotation else None
        if role in ("intercept", "coefficient") and not draw.distribution.truncated:
            match draw.distribution.family, draw.distribution.arguments.get("mean"):
                case "Normal", Call("negative", (shift,)):
                    return shift, ZERO
                case "Normal", Call("subtract", (Const() as centre, shift)):
                    return shift, centre
        return None

    def _remarks(self, formulas: Formulas, draw: Draw) -> Iterator[Node]:
        """The levels of a factor that have no coefficient. They follow its last prior."""
        if draw is not self.last_writers[draw.target.name]:
            return
        dims = [
            at.dim if isinstance(at, Label) else at.name if isinstance(at, Index) else "" for at in draw.target.indices
        ]
        left_out = [self.outline.factors.dims.get(dim, []) for dim in dims]
        if len(dims) == 1 and len(left_out[0]) == 1:
            reference = subscripted(formulas.name(draw.target.name), words(left_out[0][0]))
            yield row(words("("), reference, operator("="), number(0)[0], words(")"))
        elif any(left_out):
            yield words("(0 at the other levels)")

    def _variables(self) -> Iterator[Meaning]:
        formulas = Formulas(self.outline, self.symbols)
        for variable in self.declaration.variables:
            name = variable.name
            description = self.outline.meanings.get(name, variable.description)
            text = ", ".join(filter(None, (description, variable.unit and f"in {variable.unit}")))
            if not text or (variable.role == "prepared" and name not in self.used):
                continue
            if name in self.outline.bases:
                columns = map(formulas.name, self.outline.bases[name])
                yield Meaning(applied(subscripted(self.symbols[name], formulas.index("column")), *columns), text)
            elif not self._is_only_listed(name):
                yield Meaning(self.symbols[name], text, name)

    def _is_only_listed(self, name: str) -> bool:
        """The cuts and the event times of a hazard are printed as part of it."""
        readers = [statement for statement in self.outline.statements if name in reads(statement)]
        return name in self.outline.in_words and all(isinstance(reader, CensoredTime) for reader in readers)


def _implied_sd(formulas: Formulas, given: Distribution) -> tuple[Node, ...]:
    """A precision is easily mistaken for an SD, above all in a BUGS program, where it has no keyword."""
    precision = given.arguments.get("precision")
    if isinstance(precision, Const) and precision.value > 0:
        return COMMA, BREAK, row(words("so sd"), operator("="), number(float(f"{precision.value**-0.5:.4g}"))[0])
    if precision is None or isinstance(precision, Over) or not formulas.declaration.origin:
        return ()
    sd = row(words("so sd"), operator("="), formulas.expr(1 / sqrt(precision)))
    return Either(NOTHING, COMMA), BREAK, Either(NOTHING, sd)


def _unclamped(limit: Expr, holds: Expr) -> Expr:
    """Without the guard that keeps the subscript of a limit in range where `holds` fails."""

    def unguarded(node: Expr) -> Expr:
        match holds:
            case Call("greater", (which, Const(0))) if node == maximum(which - 1, 0):
                return which - 1
            case Call("less", (which, count)) if node == minimum(which, count - 1):
                return which
        return node

    return transform(limit, unguarded)


def _censoring(formulas: Formulas, above: Expr | None, upto: Expr | None) -> Iterator[Node]:
    """A bound that holds only at some points, as those of `dinterval` do, is given with its condition."""
    match above, upto:
        case None, None:
            return
        case Call("where", (low, lower, floor)), Call("where", (high, upper, top)) if floor == -INFINITY == -top:
            bounds = [
                row(
                    words(text),
                    formulas.expr(_unclamped(bound, holds), 1),
                    words(" "),
                    BREAK,
                    words("if "),
                    formulas.condition(holds),
                )
                for text, bound, holds in (("above ", lower, low), ("at most ", upper, high))
            ]
            yield row(words("censored where missing: "), BREAK, listed(bounds))
        case _:
            yield row(words("censored"), limits(formulas, "to", above, upto), words(" "), BREAK, words("where missing"))
