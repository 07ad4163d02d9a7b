"""A BUGS program does not say which nodes are data. These checks find data that give a node the wrong role."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..compiler.structure.graph import VariableGraph
from ..data import Column, Loaded
from ..data.dataset import fold
from ..errors import InputError
from ..model.binding.bound import Bound
from ..model.inputs import MAP_LABELS, MAP_OUTLINE, Inputs
from ..model.ir.statements import Declaration, Define, Draw, Factor

_NOT_OUTCOMES = {"adj", "num", "weights", "sumNumNeigh", MAP_LABELS, MAP_OUTLINE, "row.names"}
_NOT_FROM_A_FILE = ("the given values", "the data frame", "--set")


def without_blank_outcomes(inputs: Inputs, declaration: Declaration, set_names: Collection[str]) -> Inputs:
    """`--set y=NA` says that no element of the node y is observed."""
    vectors = {
        statement.target.name
        for statement in declaration.statements
        if isinstance(statement, Draw) and statement.target.indices
    }
    nodes = {variable.name for variable in declaration.variables if variable.role == "node"} & vectors
    blank = {name for name in nodes.intersection(set_names) if np.isnan(inputs.values[name]).all()}
    kept = {name: values for name, values in inputs.values.items() if name not in blank or values.ndim}
    return replace(inputs, values=kept)


class Roles:
    """The program's graph, by name, beside the names that the data give."""

    def __init__(self, declaration: Declaration, loaded: Loaded) -> None:
        self.loaded = loaded
        self.given = set(loaded.used)
        nodes = {variable.name for variable in declaration.variables if variable.role == "node"}
        statements = declaration.statements if nodes else ()
        self.graph = graph = VariableGraph(statements)
        self.factors = {statement.target.name for statement in statements if isinstance(statement, Factor)}
        deterministic = {statement.target.name for statement in statements if isinstance(statement, Define)}
        stochastic = dict.fromkeys(
            statement.target.name
            for statement in statements
            if isinstance(statement, Draw) and statement.target.name in nodes
        )
        self.stochastic = set(stochastic)
        ancestors = graph.ancestors(
            parent for name in (*stochastic, *self.factors) for parent in graph.needs[name] - {name}
        )
        descendants = graph.descendants(user for name in stochastic for user in graph.users[name])
        # No other distribution depends on an outcome, and a top-level parameter depends on none.
        self.outcomes = [name for name in stochastic if name not in ancestors and name not in deterministic]
        self.top_level = {name for name in stochastic if name in ancestors and name not in descendants}

    def refuse_initial_values(self) -> None:
        """A file or list of nothing but parameters holds initial values. As data they would fix the parameters."""
        names_by_list: dict[tuple[str, int], list[str]] = {}
        for name, columns in self.loaded.used.items():
            for column in columns:
                names_by_list.setdefault((column.source, column.list_number), []).append(name)
        for (source, _), names in names_by_list.items():
            only_parameters = self.stochastic.issuperset(names) and set(names).isdisjoint(self.outcomes)
            is_table = any(column.untyped for name in names for column in self.loaded.used[name])
            if (
                only_parameters
                and not is_table
                and source not in _NOT_FROM_A_FILE
                and (fixed := self._fixed_parameters(names))
            ):
                raise InputError(
                    f"{source} gives {', '.join(names)} apart from the other data, and the model has a prior for "
                    f"{fixed[0]}, so these look like initial values. As data they would fix {fixed[0]}. Give them "
                    f"with --inits, or put a line 'Inits' above them. To fix a parameter, use --set {fixed[0]}=VALUE."
                )

    def _fixed_parameters(self, names: Collection[str]) -> list[str]:
        """A covariate may have a distribution too, but it has as many values as an outcome has rows."""
        values = self.loaded.inputs.values
        rows = {len(values[name]) for name in self.outcomes if name in values and values[name].size > 1}
        return [name for name in names if name in self.top_level and len(np.atleast_1d(values[name])) not in rows]

    def notes(self) -> list[str]:
        in_files = [name for name, columns in self.loaded.used.items() if columns[0].source != "--set"]
        return [
            f"{name} has a prior, but the data give its value, so it is fixed and not estimated."
            for name in self._fixed_parameters(in_files)
            if not np.isnan(self.loaded.inputs.values[name]).any()
        ]

    def refuse_misnamed_outcome(self, bound: Bound) -> None:
        """An outcome without data is predicted. That is a slip if the data hold something unused that could be it."""
        unused = [column for column in self.loaded.unused if column.name not in _NOT_OUTCOMES]
        absent = [name for name in self.outcomes if name not in self.given]
        if not unused or not absent:
            return
        observed = {
            bound.declared_name(statement.target.name)
            for statement in bound.statements
            if bound.is_likelihood(statement)
        }
        informed = self.graph.ancestors(observed)
        for name in absent:
            ancestors = self.graph.ancestors(self.graph.needs[name]) & self.stochastic
            same_size = [column for column in unused if column.cells.size == math.prod(bound.shapes[name])]
            candidates = [column for column in same_size if _simplified(column.name) == _simplified(name)]
            if not observed and ancestors:
                candidates = candidates or same_size or unused
            elif (ancestors & self.top_level) - informed - self.given and math.prod(bound.shapes[name]) > 1:
                candidates = candidates or same_size  # some parameter would keep its prior
            if candidates:
                raise _misnamed(name, candidates)


def _simplified(name: str) -> str:
    return fold(name).replace("_", "")


def _misnamed(outcome: str, unused: list[Column]) -> InputError:
    names = list(dict.fromkeys(column.name for column in unused))
    listed = ", ".join(f"'{name}'" for name in names[:8]) + ", ..." * (len(names) > 8)
    return InputError(
        f"The data have no '{outcome}', so that outcome is not observed, and the model does not use {listed} in "
        f"{unused[0].source}. If {'that' if len(names) == 1 else 'one of these'} is the outcome, say "
        f"--column {outcome}={names[0] if len(names) == 1 else 'COLUMN'}. To leave it unobserved on purpose, "
        f"as for a run of the prior alone, say --set {outcome}=NA."
    )
