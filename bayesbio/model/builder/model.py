"""`Model`: declares statements one call at a time."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from ...errors import InputError, unknown
from ..binding.layout import needs_of
from ..inputs import MAP_LABELS, MAP_OUTLINE, Inputs, Need
from ..ir.expressions import Index, Ref
from ..ir.notation import describe_model
from ..ir.serialise import from_json, to_json
from ..ir.statements import ROW, Declaration, Define, Draw, Factor, Statement, Variable
from .dist import Dist
from .term import Like, Term, as_term, distinct, loops_over

type Dims = str | int | Sequence[str | int]


def _dims(dims: Dims) -> tuple[str, ...]:
    listed = [dims] if isinstance(dims, str | int) else dims
    if bad := [dim for dim in listed if not isinstance(dim, str | int) or (isinstance(dim, int) and dim < 1)]:
        raise InputError(f"A dimension is a name or a positive length, not {bad[0]!r}.")
    return distinct([f"#{dim}" if isinstance(dim, int) else dim for dim in listed])


class Model:
    """A Bayesian model, declared once for every backend.

    >>> model = Model("coin")
    >>> theta = model.parameter("theta", dist.Beta(alpha=1, beta=1))
    >>> model.observe("heads", dist.Binomial(n=model.data("n", dims=()), p=theta), dims=())

    `description` and `unit` label tables and figures.
    """

    provisional = False  # whether the data may still change its parameters and their shapes

    def __init__(self, name: str = "model") -> None:
        self.declaration = Declaration(name)

    @classmethod
    def of(cls, declaration: Declaration) -> Self:
        model = cls()
        model.declaration = declaration
        return model

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.of(from_json(text))

    def to_json(self) -> str:
        return to_json(self.declaration)

    @property
    def name(self) -> str:
        return self.declaration.name

    def __repr__(self) -> str:
        return "\n".join(
            [self.name, *(f"  {text}  {loops}".rstrip() for text, loops in describe_model(self.declaration))]
        )

    def _repr_html_(self) -> str:
        from html import escape

        from ..ir.mathml import glossary_html, statements_html

        return f"<p><b>{escape(self.name)}</b></p>{statements_html(self.declaration)}{glossary_html(self.declaration)}"

    def __getitem__(self, name: str) -> Term:
        """A quantity that is already declared."""
        variable = self._variable(name)
        dims = variable.dims or ()
        return Term(Ref(name, tuple(map(Index, dims))), dims, positions_in=name if variable.role == "index" else "")

    def data(self, name: str, *, dims: Dims = ROW, description: str = "", unit: str = "") -> Term:
        """A covariate or constant from the data. It has one value for each row unless `dims` says otherwise."""
        return self._add(Variable(name, "data", _dims(dims), description, unit))

    def index(self, name: str, *, dims: Dims = ROW, description: str = "") -> Term:
        """A column of group labels. It defines the dimension `name`, and indexes whatever runs over that."""
        self._check_dimension(name)
        return self._add(Variable(name, "index", _dims(dims), description))

    def dimension(self, name: str, labels: Sequence[Any] | int) -> Term:
        """A dimension with fixed labels, or with a length. Returns the position along it, from 0."""
        self._check_dimension(name)
        texts = tuple(map(str, range(labels) if isinstance(labels, int) else labels))
        if not texts or len(set(texts)) < len(texts):
            raise InputError(f"The dimension '{name}' needs at least one label, and no label twice.")
        self.declaration = replace(self.declaration, labels={**self.declaration.labels, name: texts})
        return self.position(name)

    def position(self, dim: str = ROW) -> Term:
        """The position along a dimension, from 0."""
        return Term(Index(dim), (dim,))

    def parameter(
        self, name: str, prior: Dist, *, dims: Dims | None = None, description: str = "", unit: str = ""
    ) -> Term:
        """An unknown with its prior. Its dimensions are those of the prior unless `dims` gives them."""
        self._check_distribution(name, prior)
        own = prior.batch_dims() + prior.event_dims() if dims is None else _dims(dims)
        return self._draw(Variable(name, "parameter", own, description, unit), prior)

    def observe(
        self,
        name: str,
        likelihood: Dist,
        *,
        dims: Dims | None = None,
        censored: tuple[Like | None, Like | None] = (None, None),
        description: str = "",
        unit: str = "",
    ) -> Term:
        """An outcome in the data, with one value for each row unless `dims` says otherwise.

        A missing value is predicted. If `censored=(lower, upper)` has a bound there, the value is known to lie above
        `lower` and at or below `upper`; a bound that is None or missing is open.
        """
        self._check_distribution(name, likelihood)
        own = (ROW, *likelihood.event_dims()) if dims is None else _dims(dims)
        return self._draw(Variable(name, "observed", own, description, unit), likelihood, censored)

    def derive(self, name: str, value: Like, *, description: str = "", unit: str = "", reported: bool = True) -> Term:
        """A function of the parameters and data. With `reported=False` it only feeds the rest of the model."""
        term = as_term(value)
        target = Ref(name, tuple(map(Index, term.dims)))
        statement = Define(target=target, loops=loops_over(term.dims), expr=term.expr)
        variable = Variable(name, "derived" if reported else "prepared", term.dims, description, unit)
        return self._add(variable, statement, set(term.ties))

    def factor(self, name: str, log_density: Like, *, prior: bool = False) -> None:
        """Add every element of a term to the log likelihood or, with `prior=True`, to the log prior."""
        term = as_term(log_density)
        self._check_name(name)
        target = Ref(name, tuple(map(Index, term.dims)))
        self._extend(
            (), Factor(target=target, loops=loops_over(term.dims), expr=term.expr, likelihood=not prior), set(term.ties)
        )

    def extend(self, variables: Sequence[Variable], statements: Sequence[Statement] = ()) -> None:
        """Add what has been written in index notation."""
        for variable in variables:
            self._check_name(variable.name)
        old = self.declaration
        self.declaration = replace(
            old, variables=(*old.variables, *variables), statements=(*old.statements, *statements)
        )

    def needs(self) -> list[Need]:
        """What the model asks of the data."""
        needs = needs_of(self.declaration)
        for_figures = [Need(MAP_LABELS, "group", required=False), Need(MAP_OUTLINE, required=False)]
        return needs + for_figures * ({"adj", "num"} <= {need.name for need in needs})

    def suited_to(self, inputs: Inputs) -> Model:
        """The model, with whatever its source left open settled by the data. Python leaves nothing open."""
        return self

    def attached_data(self) -> Mapping[str, object] | None:
        """The data that the model's source text holds, for use when none are given."""
        return None

    def copy(self, name: str | None = None) -> Self:
        """A model that starts as this one and can be added to."""
        return self._changed(name=name or self.name)

    def with_priors(self, priors: Mapping[str, Dist] = {}, /, **named: Dist) -> Self:
        """A new model that differs only in these priors. Give a name such as `lambda` in a dict."""
        return self._with_distributions({**priors, **named}, "parameter")

    def with_likelihood(self, likelihoods: Mapping[str, Dist] = {}, /, **named: Dist) -> Self:
        """A new model that differs only in the distributions of these outcomes."""
        return self._with_distributions({**likelihoods, **named}, "observed")

    def without(self, *names: str) -> Self:
        """A new model without these quantities, which nothing that remains may use."""
        declaration = self.declaration
        known = [variable.name for variable in declaration.variables] + [s.target.name for s in declaration.statements]
        if absent := [name for name in names if name not in known]:
            raise unknown("quantity", absent[0], known)
        variables = tuple(variable for variable in declaration.variables if variable.name not in names)
        statements = tuple(statement for statement in declaration.statements if statement.target.name not in names)
        return self._changed(variables=variables, statements=statements)

    def _changed(self, **fields: Any) -> Self:
        changed = copy.copy(self)
        changed.declaration = replace(self.declaration, **fields)
        return changed

    def _with_distributions(self, changes: Mapping[str, Dist], role: str) -> Self:
        drawn = {s.target.name for s in self.declaration.statements if isinstance(s, Draw)}
        allowed = [v.name for v in self.declaration.variables if v.role in (role, "node") and v.name in drawn]
        ties: set[tuple[str, str]] = set()
        statements = list(self.declaration.statements)
        for name, dist in changes.items():
            if name not in allowed:
                raise unknown("parameter" if role == "parameter" else "outcome", name, allowed)
            self._check_distribution(name, dist)
            for position, old in enumerate(statements):
                if isinstance(old, Draw) and old.target.name == name:
                    dims = self._variable(name).dims
                    if dims is None:  # from BUGS: its loops stay as they are
                        statements[position] = replace(old, distribution=dist.attach(name, (), (), ties))
                    else:
                        statements[position] = replace(_draw(name, dims, dist, ties), censored=old.censored)
        equal_sizes = self.declaration.equal_sizes + tuple(sorted(ties))
        return self._changed(statements=tuple(statements), equal_sizes=equal_sizes)

    def _draw(self, variable: Variable, dist: Dist, censored: tuple[Like | None, Like | None] = (None, None)) -> Term:
        ties: set[tuple[str, str]] = set()
        dims = variable.dims or ()
        interval = Dist("Flat").truncated(lower=censored[0], upper=censored[1]).attach(variable.name, dims, (), ties)
        statement = replace(_draw(variable.name, dims, dist, ties), censored=(interval.lower, interval.upper))
        return self._add(variable, statement, ties)

    def _add(
        self, variable: Variable, statement: Statement | None = None, ties: set[tuple[str, str]] | None = None
    ) -> Term:
        self._check_name(variable.name)
        if variable.role in ("parameter", "derived") and set(variable.name) & set("[]/"):
            raise InputError(f"The name '{variable.name}' may not hold a bracket or a slash.")
        self._extend((variable,), statement, ties or set())
        return self[variable.name]

    def _extend(self, variables: tuple[Variable, ...], statement: Statement | None, ties: set[tuple[str, str]]) -> None:
        old = self.declaration
        self.declaration = replace(
            old,
            variables=old.variables + variables,
            statements=old.statements + (() if statement is None else (statement,)),
            equal_sizes=old.equal_sizes + tuple(sorted(pair for pair in ties if pair[0] != pair[1])),
        )

    def _variable(self, name: str) -> Variable:
        if (variable := self.declaration.variable(name)) is None:
            raise unknown("quantity", name, (each.name for each in self.declaration.variables))
        return variable

    def _check_name(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"A name must be text, not {name!r}.")
        if self.declaration.variable(name) or any(s.target.name == name for s in self.declaration.statements):
            raise InputError(f"'{name}' is already declared. Use model[{name!r}] to refer to it.")

    def _check_dimension(self, name: str) -> None:
        if name == ROW or name in self.declaration.labels or name.startswith(("#", "@")) or name.endswith("'"):
            raise InputError(f"A new dimension cannot be called '{name}'.")

    @staticmethod
    def _check_distribution(name: str, dist: object) -> None:
        if not isinstance(dist, Dist):
            raise InputError(f"{name} needs a distribution, such as dist.Normal(mean=0, sd=10), not {dist!r}.")


def _draw(name: str, dims: tuple[str, ...], dist: Dist, ties: set[tuple[str, str]]) -> Draw:
    if len(dims) < dist.rank:
        raise InputError(f"{name} needs {dist.rank} dimension(s) of its own to have the {dist.family} distribution.")
    batch, event = dims[: len(dims) - dist.rank], dims[len(dims) - dist.rank :]
    return Draw(
        target=Ref(name, tuple(map(Index, dims))),
        loops=loops_over(batch),
        event=loops_over(event),
        distribution=dist.attach(name, batch, event, ties),
    )
