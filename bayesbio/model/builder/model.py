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

    Declare its parts in order with `data`, `index`, `parameter`, `observe` and `derive`. Each returns a term that later
    statements can use. The model holds no data: give them to `bb.fit`. `bb.formula` and `bb.read_bugs` make models too.

    Parameters
    ----------
    name : str, optional
        The title of the model in tables and reports.

    Examples
    --------
    >>> model = bb.Model("response")
    >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
    >>> n = model.data("n", dims=())
    >>> y = model.observe("y", bb.dist.Binomial(n=n, p=theta), dims=())
    >>> model
    response
      theta ~ Beta(alpha=1, beta=1)
      y ~ Binomial(n=n, p=theta)
    >>> fit = bb.fit(model, data={"n": 18, "y": 5}, progress=False)
    >>> round(float(fit.summary().loc["theta", "mean"]), 2)
    0.3
    """

    provisional = False  # whether the data may still change its parameters and their shapes

    def __init__(self, name: str = "model") -> None:
        self.declaration = Declaration(name)

    @classmethod
    def of(cls, declaration: Declaration) -> Self:
        """The model that has a given declaration. The front ends make their models in this way.

        Parameters
        ----------
        declaration : Declaration
            The variables and statements, in index notation.

        Returns
        -------
        Model
            A new model.

        Examples
        --------
        >>> model = bb.Model("response")
        >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
        >>> bb.Model.of(model.declaration).name
        'response'
        """
        model = cls()
        model.declaration = declaration
        return model

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a model that `to_json` wrote.

        Parameters
        ----------
        text : str
            The JSON text itself, not the name of a file.

        Returns
        -------
        Model
            The model that was written.

        Examples
        --------
        >>> model = bb.Model("response")
        >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
        >>> bb.Model.from_json(model.to_json())
        response
          theta ~ Beta(alpha=1, beta=1)
        """
        return cls.of(from_json(text))

    def to_json(self) -> str:
        """Write the model as JSON text, without any data.

        Returns
        -------
        str
            Text that `Model.from_json` reads.

        Examples
        --------
        >>> model = bb.Model("response")
        >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
        >>> text = model.to_json()
        >>> bb.Model.from_json(text).name
        'response'
        """
        return to_json(self.declaration)

    @property
    def name(self) -> str:
        """The title of the model in tables and reports."""
        return self.declaration.name

    def to_latex(self) -> str:
        r"""Write the model's equations, and the meanings of its symbols, as LaTeX for a paper.

        A formula's levels, knots and default priors come from the data, so use `fit.model.to_latex()` for one.

        Returns
        -------
        str
            An `align*` environment and a list. The document must load the package amsmath.

        Examples
        --------
        >>> model = bb.Model("response")
        >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
        >>> print(model.to_latex().splitlines()[3].strip())
        \theta & \sim \text{Beta}(1, 1)
        """
        from ..notation.equations import written
        from ..notation.latex import model_latex

        return model_latex(written(self.declaration))

    def __repr__(self) -> str:
        from ..notation.equations import written
        from ..notation.text import WIDTH, equation_lines

        equations = written(self.declaration).equations
        return "\n  ".join([self.name, *(line for each in equations for line in equation_lines(each, WIDTH - 2))])

    def _repr_html_(self) -> str:
        from html import escape

        from ..notation.equations import written
        from ..notation.mathml import equations_html, glossary_html

        model = written(self.declaration)
        return f"<p><b>{escape(self.name)}</b></p>{equations_html(model.equations)}{glossary_html(model.glossary)}"

    def __getitem__(self, name: str) -> Term:
        """A quantity that is already declared.

        Parameters
        ----------
        name : str
            Its name.

        Returns
        -------
        Term
            The quantity, for use in later statements.

        Examples
        --------
        >>> model = bb.formula("died ~ age", family="binomial")
        >>> odds_ratio = model.derive("odds_ratio", bb.fn.exp(model["beta_age"]))
        """
        variable = self._variable(name)
        dims = variable.dims or ()
        return Term(Ref(name, tuple(map(Index, dims))), dims, positions_in=name if variable.role == "index" else "")

    def data(self, name: str, *, dims: Dims = ROW, description: str = "", unit: str = "") -> Term:
        """Declare a covariate or a constant, whose values come from the data.

        Parameters
        ----------
        name : str
            The name of its column in the data.
        dims : str, int or a sequence of them, optional
            Its dimensions. The default is one value for each row. `()` is a single number, and "patient" is one value
            for each patient.
        description : str, optional
            What the quantity means, for tables and figures.
        unit : str, optional
            Its unit of measurement, such as "mmHg", for tables and figures.

        Returns
        -------
        Term
            The covariate, for use in later statements.

        Examples
        --------
        >>> model = bb.Model()
        >>> model.data("age", unit="years").dims
        ('row',)
        >>> model.data("n", dims=()).dims
        ()
        """
        return self._add(Variable(name, "data", _dims(dims), description, unit))

    def index(self, name: str, *, dims: Dims = ROW, description: str = "") -> Term:
        """Declare a column of group labels, such as patients or centres.

        It also defines a dimension of the same name, with one position for each distinct label.

        Parameters
        ----------
        name : str
            The name of the column in the data, and of the new dimension.
        dims : str, int or a sequence of them, optional
            The dimensions of the column itself. The default is one label for each row.
        description : str, optional
            What the quantity means, for tables and figures.

        Returns
        -------
        Term
            The group of each row, for use as a subscript.

        Examples
        --------
        A random effect for each centre, and the effect that applies to each row.

        >>> model = bb.Model()
        >>> centre = model.index("centre")
        >>> effect = model.parameter("effect", bb.dist.Normal(mean=0, sd=1), dims="centre")
        >>> effect[centre].dims
        ('row',)
        """
        self._check_dimension(name)
        return self._add(Variable(name, "index", _dims(dims), description))

    def dimension(self, name: str, labels: Sequence[Any] | int) -> Term:
        """Declare a dimension whose labels do not come from the data.

        Parameters
        ----------
        name : str
            The name of the dimension.
        labels : sequence or int
            Its labels, or its length. With a length, the labels are 0, 1 and so on.

        Returns
        -------
        Term
            The position along the dimension, counted from 0.

        Examples
        --------
        >>> model = bb.Model()
        >>> arm = model.dimension("arm", ["placebo", "active"])
        >>> risk = model.parameter("risk", bb.dist.Beta(alpha=1, beta=1), dims="arm")
        >>> difference = model.derive("difference", risk["active"] - risk["placebo"])
        """
        self._check_dimension(name)
        texts = tuple(map(str, range(labels) if isinstance(labels, int) else labels))
        if not texts or len(set(texts)) < len(texts):
            raise InputError(f"The dimension '{name}' needs at least one label, and no label twice.")
        self.declaration = replace(self.declaration, labels={**self.declaration.labels, name: texts})
        return self.position(name)

    def position(self, dim: str = ROW) -> Term:
        """The position along a dimension, counted from 0.

        Parameters
        ----------
        dim : str, optional
            The dimension. The default is the rows of the data.

        Returns
        -------
        Term
            The numbers 0, 1 and so on, along that dimension.

        Examples
        --------
        A corner constraint, which sets the effect of the first arm to zero.

        >>> model = bb.Model()
        >>> arm = model.index("arm")
        >>> effect = model.parameter("effect", bb.dist.Normal(mean=0, sd=1), dims="arm")
        >>> bb.fn.where(model.position("arm") == 0, 0, effect).dims
        ('arm',)
        """
        return Term(Index(dim), (dim,))

    def parameter(
        self, name: str, prior: Dist, *, dims: Dims | None = None, description: str = "", unit: str = ""
    ) -> Term:
        """Declare an unknown parameter and its prior.

        Parameters
        ----------
        name : str
            Its name in the results.
        prior : Dist
            Its prior distribution, whose arguments may be other parameters.
        dims : str, int or a sequence of them, optional
            Its dimensions. The default is those of the prior's arguments, so a prior with plain numbers gives a single
            number. An integer gives a vector of that length.
        description : str, optional
            What the quantity means, for tables and figures.
        unit : str, optional
            Its unit of measurement, such as "mmHg", for tables and figures.

        Returns
        -------
        Term
            The parameter, for use in later statements.

        Examples
        --------
        >>> model = bb.Model("centres")
        >>> sd = model.parameter("sd", bb.dist.HalfNormal(sd=1))
        >>> effect = model.parameter("effect", bb.dist.Normal(mean=0, sd=sd), dims="centre")
        >>> model
        centres
          sd ~ HalfNormal(sd=1)
          effect[j] ~ Normal(mean=0, sd=sd)  for each centre j
        """
        self._check_distribution(name, prior)
        parameter_dims = prior.batch_dims() + prior.event_dims() if dims is None else _dims(dims)
        return self._draw(Variable(name, "parameter", parameter_dims, description, unit), prior)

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
        """Declare an outcome in the data and its likelihood.

        A missing value is predicted, unless it is censored.

        Parameters
        ----------
        name : str
            The name of its column in the data.
        likelihood : Dist
            Its distribution, given the parameters.
        dims : str, int or a sequence of them, optional
            Its dimensions. The default is one value for each row. `()` is a single number.
        censored : tuple of (lower, upper), optional
            Where the outcome is missing, it is known to lie above `lower` and at or below `upper`. A bound that is
            None, missing or infinite is open.
        description : str, optional
            What the quantity means, for tables and figures.
        unit : str, optional
            Its unit of measurement, such as "mmHg", for tables and figures.

        Returns
        -------
        Term
            The outcome, for use in later statements.

        Examples
        --------
        Survival times. Where `time` is missing, the patient was still alive at `last_seen`.

        >>> model = bb.Model("survival")
        >>> hazard = model.parameter("hazard", bb.dist.Gamma(shape=1, rate=1))
        >>> last_seen = model.data("last_seen")
        >>> time = model.observe("time", bb.dist.Exponential(rate=hazard), censored=(last_seen, None))
        """
        self._check_distribution(name, likelihood)
        outcome_dims = (ROW, *likelihood.event_dims()) if dims is None else _dims(dims)
        return self._draw(Variable(name, "observed", outcome_dims, description, unit), likelihood, censored)

    def derive(self, name: str, value: Like, *, description: str = "", unit: str = "", reported: bool = True) -> Term:
        """Declare a function of the parameters and data, such as an odds ratio.

        Parameters
        ----------
        name : str
            Its name in the results.
        value : Term
            Its formula, which also gives its dimensions.
        description : str, optional
            What the quantity means, for tables and figures.
        unit : str, optional
            Its unit of measurement, such as "mmHg", for tables and figures.
        reported : bool, optional
            With False, it is left out of the results and only feeds the rest of the model.

        Returns
        -------
        Term
            The derived quantity, for use in later statements.

        Examples
        --------
        >>> model = bb.Model("response")
        >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
        >>> odds = model.derive("odds", theta / (1 - theta))
        >>> model
        response
          theta ~ Beta(alpha=1, beta=1)
          odds = theta / (1 - theta)
        """
        term = as_term(value)
        target = Ref(name, tuple(map(Index, term.dims)))
        statement = Define(target=target, loops=loops_over(term.dims), expr=term.expr)
        variable = Variable(name, "derived" if reported else "prepared", term.dims, description, unit)
        return self._add(variable, statement, set(term.ties))

    def factor(self, name: str, log_density: Like, *, prior: bool = False) -> None:
        """Add a term to the log likelihood or to the log prior, where no distribution in `dist` fits.

        Parameters
        ----------
        name : str
            A name for the term.
        log_density : Term
            The logarithm of the factor. All its elements are added.
        prior : bool, optional
            With True, the term belongs to the log prior.

        Examples
        --------
        The likelihood of a constant hazard, from 7 deaths in 120 years at risk.

        >>> model = bb.Model("deaths")
        >>> hazard = model.parameter("hazard", bb.dist.Gamma(shape=1, rate=1))
        >>> model.factor("deaths", 7 * bb.fn.log(hazard) - 120 * hazard)
        """
        term = as_term(log_density)
        self._check_name(name)
        target = Ref(name, tuple(map(Index, term.dims)))
        self._extend(
            (), Factor(target=target, loops=loops_over(term.dims), expr=term.expr, likelihood=not prior), set(term.ties)
        )

    def extend(self, variables: Sequence[Variable], statements: Sequence[Statement] = ()) -> None:
        """Add variables and statements that are already in index notation, such as those of another model.

        Parameters
        ----------
        variables : sequence of Variable
            The new variables, whose names must not be in use.
        statements : sequence of Statement, optional
            The statements that define them.

        Examples
        --------
        >>> model = bb.Model("response")
        >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
        >>> larger = bb.Model("larger")
        >>> larger.extend(model.declaration.variables, model.declaration.statements)
        >>> larger
        larger
          theta ~ Beta(alpha=1, beta=1)
        """
        for variable in variables:
            self._check_name(variable.name)
        old = self.declaration
        self.declaration = replace(
            old, variables=(*old.variables, *variables), statements=(*old.statements, *statements)
        )

    def needs(self) -> list[Need]:
        """What the model asks of the data.

        Returns
        -------
        list of Need
            For each name, the kind of values that it takes and whether it is required.

        Examples
        --------
        >>> model = bb.formula("sbp ~ age + (1 | clinic)")
        >>> sorted(need.name for need in model.needs())
        ['age', 'clinic', 'sbp']
        """
        needs = needs_of(self.declaration)
        for_figures = [Need(MAP_LABELS, "group", required=False), Need(MAP_OUTLINE, required=False)]
        return needs + for_figures * ({"adj", "num"} <= {need.name for need in needs})

    def suited_to(self, inputs: Inputs) -> Model:
        """The model, with whatever its source left open settled by the data. `bb.fit` calls this for you.

        A formula leaves open its factors' levels, its knots and its default priors. A BUGS program may leave open the
        shapes of its arrays. A model that was declared in Python leaves nothing open.

        Parameters
        ----------
        inputs : Inputs
            The data, as `bayesbio.data.load` gives them.

        Returns
        -------
        Model
            The model for these data.

        Examples
        --------
        >>> from bayesbio.data import load
        >>> model = bb.formula("sbp ~ age")
        >>> inputs = load([{"sbp": [118, 131, 142], "age": [35, 50, 68]}], model.needs()).inputs
        >>> model.provisional, model.suited_to(inputs).provisional
        (True, False)
        """
        return self

    def attached_data(self) -> Mapping[str, object] | None:
        """The data that a BUGS file holds under the heading "Data". They are used when no others are given.

        Returns
        -------
        mapping or None
            The columns by name, or None if the model's text holds no data.

        Examples
        --------
        >>> lines = ["model { y ~ dbin(p, n)  p ~ dbeta(1, 1) }", "Data", "list(y = 5, n = 18)"]
        >>> model = bb.parse_bugs("\\n".join(lines))
        >>> list(model.attached_data())
        ['y', 'n']
        """
        return None

    def copy(self, name: str | None = None) -> Self:
        """A copy of the model. Statements that are added to it leave this one unchanged.

        Parameters
        ----------
        name : str, optional
            The name of the copy. The default is this model's name.

        Returns
        -------
        Model
            The copy.

        Examples
        --------
        >>> model = bb.Model("response")
        >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
        >>> larger = model.copy("with the odds")
        >>> odds = larger.derive("odds", theta / (1 - theta))
        >>> model
        response
          theta ~ Beta(alpha=1, beta=1)
        """
        return self._changed(name=name or self.name)

    def with_priors(self, priors: Mapping[str, Dist] = {}, /, **named: Dist) -> Self:
        """A new model that differs only in some priors.

        Parameters
        ----------
        priors : mapping of str to Dist, optional
            The new priors by parameter. Use this for a name that cannot be a keyword, such as `lambda`.
        **named : Dist
            The new priors, as keywords.

        Returns
        -------
        Model
            The new model. This one is unchanged.

        Examples
        --------
        >>> model = bb.Model("response")
        >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
        >>> model.with_priors(theta=bb.dist.Beta(alpha=2, beta=8))
        response
          theta ~ Beta(alpha=2, beta=8)
        """
        return self._with_distributions({**priors, **named}, "parameter")

    def with_likelihood(self, likelihoods: Mapping[str, Dist] = {}, /, **named: Dist) -> Self:
        """A new model that differs only in the distributions of some outcomes.

        Parameters
        ----------
        likelihoods : mapping of str to Dist, optional
            The new distributions by outcome. Use this for a name that cannot be a keyword.
        **named : Dist
            The new distributions, as keywords.

        Returns
        -------
        Model
            The new model, with the same censoring. This one is unchanged.

        Examples
        --------
        >>> model = bb.Model("counts")
        >>> rate = model.parameter("rate", bb.dist.Gamma(shape=1, rate=1))
        >>> y = model.observe("y", bb.dist.Poisson(mean=rate))
        >>> model.with_likelihood(y=bb.dist.NegativeBinomial(size=2, mean=rate))
        counts
          rate ~ Gamma(shape=1, rate=1)
          y[i] ~ NegativeBinomial(size=2, mean=rate)  for each row i
        """
        return self._with_distributions({**likelihoods, **named}, "observed")

    def without(self, *names: str) -> Self:
        """A new model without some quantities.

        Parameters
        ----------
        *names : str
            The quantities to remove. Nothing that remains may use them.

        Returns
        -------
        Model
            The new model. This one is unchanged.

        Examples
        --------
        >>> model = bb.Model("response")
        >>> theta = model.parameter("theta", bb.dist.Beta(alpha=1, beta=1))
        >>> odds = model.derive("odds", theta / (1 - theta))
        >>> model.without("odds")
        response
          theta ~ Beta(alpha=1, beta=1)
        """
        declaration = self.declaration
        known = [variable.name for variable in declaration.variables] + [
            statement.target.name for statement in declaration.statements
        ]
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
        drawn = {statement.target.name for statement in self.declaration.statements if isinstance(statement, Draw)}
        allowed = [
            variable.name
            for variable in self.declaration.variables
            if variable.role in (role, "node") and variable.name in drawn
        ]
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
            raise unknown("quantity", name, (declared.name for declared in self.declaration.variables))
        return variable

    def _check_name(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"A name must be text, not {name!r}.")
        if self.declaration.variable(name) or any(
            statement.target.name == name for statement in self.declaration.statements
        ):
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
    batch = dims[: len(dims) - dist.rank]
    event = dims[len(dims) - dist.rank :]
    return Draw(
        target=Ref(name, tuple(map(Index, dims))),
        loops=loops_over(batch),
        event=loops_over(event),
        distribution=dist.attach(name, batch, event, ties),
    )
