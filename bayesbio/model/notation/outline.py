"""Which statements a reader sees, and in what order. What only prepares the data is put in place or said in words."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..binding.graphs import reachable
from ..inputs import AREA_OF_ROW
from ..ir.expressions import (
    Call,
    Const,
    Expr,
    Index,
    Over,
    Pick,
    Ref,
    Size,
    Table,
    names_read,
    substitute,
    transform,
    walk,
)
from ..ir.statements import JUMPS, ROW, Car, CensoredTime, Declaration, Define, Draw, Factor, Statement
from .factors import Factors

LINKS = {"exp": "log", "inv_logit": "logit", "phi": "probit", "inv_cloglog": "cloglog"}  # by their inverses


def reads(statement: Statement) -> list[str]:
    """In the order in which they are printed."""
    ends = (end for loop in statement.loops for end in (loop.start, loop.stop))
    nodes = (node for expr in (*statement.expressions(), *ends) for node in walk(expr))
    return [node.name for node in nodes if isinstance(node, Ref)]


class Outline:
    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration = declaration.as_written()
        self.factors = Factors(declaration)
        self.statements = [statement.map(self.factors.indexed) for statement in declaration.statements]
        writers = Counter(statement.target.name for statement in self.statements)
        # What a BUGS program prepares in a data block was typed by its author.
        self._prepared = {
            variable.name
            for variable in declaration.variables
            if variable.role == "prepared" and not declaration.origin and writers[variable.name] == 1
        }
        self.links: dict[Ref, str] = {}  # the link function that stands on the left of a definition
        self.meanings: dict[str, str] = {}  # of the variables whose definitions were removed here
        self.in_words = self._bookkeeping()
        self.bases = {  # the columns of the data of which each basis is a function
            name: list(dict.fromkeys(reads(definition)))
            for name, definition in self.in_words.items()
            if len(definition.loops) == 2 and definition.loops[0].index == ROW and reads(definition)
        }
        # Where a dimension's name would not say what it runs over.
        self.dimension_words = {s.loops[0].index: "area" for s in self.statements if isinstance(s, Car)}
        self.dimension_words |= {s.loops[0].index: "event time" for s in self.statements if s.target.name == JUMPS}
        self.statements = [part for statement in self.statements for part in self.factors.by_level(statement)]
        self._remove_centring()
        self._inline(self._aliases())
        self._move_links()
        self._drop_unused()
        if declaration.regressions:
            self.statements = self._top_down()

    def _definitions(self) -> dict[str, Define]:
        return {s.target.name: s for s in self.statements if isinstance(s, Define) and s.target.name in self._prepared}

    def _bookkeeping(self) -> dict[str, Define]:
        """The described variables that sort the rows or look up tables, as a spline's basis does."""
        definitions = self._definitions()
        graph = {name: set(reads(definition)) for name, definition in definitions.items()}
        unknowns = {statement.target.name for statement in self.statements} - definitions.keys()
        opaque = {
            name
            for name, definition in definitions.items()
            for node in walk(definition.expr)
            if isinstance(node, Table) or (isinstance(node, Call) and node.function == "sort")
        }
        described = (v.name for v in self.declaration.variables if v.description and v.name in definitions)
        sources = {name: reachable([name], graph) for name in described}
        return {name: definitions[name] for name, used in sources.items() if used & opaque and not used & unknowns}

    def _remove_centring(self) -> None:
        """In `eta = linear - mean(linear)`, the terms of `linear` are written out and the mean is named."""
        definitions = self._definitions()
        uses = Counter(name for statement in self.statements for name in reads(statement))
        for name, definition in definitions.items():
            match definition.expr:
                case Call("divide", (Call("sum", (Over((loop,), Ref(terms, (Index(),))),)), Size() as count)):
                    if terms in definitions and uses[terms] == 2 and count == loop.stop:
                        self.meanings[name] = "the mean of the covariates' terms in the data"
                        self.statements = [s for s in self.statements if s.target.name != name]
                        self._inline({terms: self._definitions()[terms]})

    def _aliases(self) -> dict[str, Define]:
        """Other names for a column or a number, and the limits of a censored time."""
        censored = [s for s in self.statements if isinstance(s, CensoredTime)]
        limits = names_read(*(end for s in censored for end in (s.time, s.event, s.entry, s.upper) if end is not None))
        aliases = {}
        for name, definition in self._definitions().items():
            match definition.expr:
                case Pick(Table(), (column,)) if name == AREA_OF_ROW:
                    aliases[name] = replace(definition, expr=column)
                case expr if name in limits:
                    aliases[name] = replace(definition, expr=transform(expr, _without_open_limits))
                case Ref() | Index() | Const():
                    aliases[name] = definition
        return aliases

    def _inline(self, definitions: dict[str, Define]) -> None:
        def in_place(node: Expr) -> Expr:
            if not isinstance(node, Ref) or node.name not in definitions:
                return node
            definition = definitions[node.name]
            indexes = {loop.index: at for loop, at in zip(definition.loops, node.indices, strict=True)}
            return substitute(transform(definition.expr, in_place), indexes)

        self.statements = [
            replace(
                statement.map(lambda expr: transform(expr, in_place)),
                loops=tuple(replace(loop, stop=transform(loop.stop, in_place)) for loop in statement.loops),
            )
            for statement in self.statements
            if statement.target.name not in definitions
        ]

    def _move_links(self) -> None:
        """`p = inv_logit(eta)` and `eta = a + b * x` become `logit(p) = a + b * x`."""
        definitions = self._definitions()
        uses = Counter(name for statement in self.statements for name in reads(statement))
        used_once = {}
        for place, statement in enumerate(self.statements):
            match statement:
                case Define(expr=Call(function, (predictor,))) if function in LINKS:
                    is_read_once = (
                        isinstance(predictor, Ref) and predictor.name in definitions and uses[predictor.name] == 1
                    )
                    is_sum = isinstance(predictor, Call) and predictor.function in ("add", "subtract")
                    if is_read_once or (statement.loops and (is_sum or function != "exp")):
                        self.links[statement.target] = LINKS[function]
                        self.statements[place] = replace(statement, expr=predictor)
                    if is_read_once and isinstance(predictor, Ref):
                        used_once[predictor.name] = definitions[predictor.name]
        self._inline(used_once)

    def _drop_unused(self) -> None:
        """What is said in words goes, with all that only it uses."""
        definitions = self._definitions()
        graph = {s.target.name: set(reads(s)) for s in self.statements if s.target.name not in self.in_words}
        shown = reachable(graph.keys() - definitions.keys(), graph) - self.in_words.keys()
        self.statements = [statement for statement in self.statements if statement.target.name in shown]

    def _top_down(self) -> list[Statement]:
        """Each likelihood and what it reads, level by level. Then the priors, and last the derived quantities."""
        by_name = {statement.target.name: statement for statement in self.statements}
        outcomes = {variable.name for variable in self.declaration.variables if variable.role == "observed"}
        likelihoods = [name for name, statement in by_name.items() if _is_likelihood(statement, outcomes)]
        reached: dict[str, None] = {}
        for likelihood in likelihoods:
            pending = [likelihood]
            for name in pending:
                if name not in reached:
                    reached[name] = None
                    pending += (read for read in reads(by_name[name]) if read in by_name and read not in likelihoods)
        priors = [name for name in by_name if name in reached and self._is_prior(by_name[name], likelihoods)]
        order = dict.fromkeys([*(name for name in reached if name not in priors), *priors, *by_name])
        places = {name: place for place, name in enumerate(order)}
        return sorted(self.statements, key=lambda statement: places[statement.target.name])

    def _is_prior(self, statement: Statement, likelihoods: Sequence[str]) -> bool:
        """Whether it is a draw, and not a level of the hierarchy."""
        if not isinstance(statement, Draw) or statement.target.name in likelihoods:
            return False
        return not statement.loops or not reads(statement)


def _is_likelihood(statement: Statement, outcomes: Collection[str]) -> bool:
    if isinstance(statement, Factor):
        return statement.likelihood
    return isinstance(statement, CensoredTime) or statement.target.name in outcomes


def _without_open_limits(node: Expr) -> Expr:
    """A formula lists the rows in which a limit is missing."""
    match node:
        case Call("where", (Pick(Table(), _), Const(), limit)):
            return limit
    return node
