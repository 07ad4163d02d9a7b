"""The user's own initial values."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..data import Source, read, to_numbers
from ..errors import InputError, unknown
from ..model.binding.bound import Bound
from ..model.binding.dependencies import written
from ..model.evaluation.run import run
from ..model.inputs import Array
from ..model.ir.statements import Define, Draw
from ..model.lowering.program import Program
from ..model.tables.densities import is_discrete
from .quantities import random_elements

type Inits = Mapping[str, Array]  # for one chain, by declared name; NaN leaves an element to us


def read_inits(sources: Sequence[Source], bound: Bound) -> tuple[Inits, ...]:
    """One source for each chain. An engine would accept a misspelt name in silence."""
    known, chains = random_elements(bound), []
    for source in sources:
        values = {name: to_numbers(column) for name, column in read(source).items() if not name.startswith(".RNG")}
        for name, array in values.items():
            if name not in bound.shapes:
                raise unknown("parameter in the initial values", name, known)
            if array.size != np.prod(bound.shapes[name]) or (array.ndim > 1 and array.shape != bound.shapes[name]):
                raise InputError(
                    f"The initial values of {name} have the shape {array.shape}, not {bound.shapes[name]}."
                )
        chains.append({name: array.ravel() for name, array in values.items() if name in known})
    return tuple(chains)


def overlay(points: dict[str, Array], inits: Sequence[Inits], bound: Bound, program: Program) -> dict[str, Array]:
    """Our starting points, with the user's values wherever these are sampled as declared. The chains take turns."""
    result = {name: np.array(values) for name, values in points.items()}
    for name, values in result.items():
        copy = next(
            (s for s in bound.statements if isinstance(s, Define) and getattr(s.expr, "name", "") == name), None
        )
        declared, elements = name, np.arange(values[0].size)
        if bound.declaration.variable(name) is None and copy is not None and bound.count(copy) == values[0].size:
            declared, elements = copy.target.name, written(copy, bound.constants, bound.shapes).ravel()
        whole = any(
            isinstance(s, Draw) and s.target.name == name and is_discrete(s.distribution) for s in bound.statements
        )
        for chain, ours in enumerate(values):
            if (given := inits[chain % len(inits)].get(declared)) is not None:
                theirs = given[elements].reshape(np.shape(ours))
                if whole and np.nan_to_num(theirs % 1).any():
                    raise InputError(f"The initial values of {declared} must be whole numbers.")
                # A touch of our own start keeps a value that is on the edge of its support inside it.
                values[chain] = np.where(np.isnan(theirs), ours, theirs + (0 if whole else 1e-6) * (ours - theirs))
    for source, terms in run(program, result).terms:
        if not np.isfinite(terms).all():
            raise InputError(
                f"The initial values make the density of {bound.declared_name(source.target.name)} zero or undefined."
            )
    return result
