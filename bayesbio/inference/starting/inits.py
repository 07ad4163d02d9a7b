"""The user's own initial values."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...compiler.rewrites.pieces import copies_of
from ...data import Source, read, to_numbers
from ...errors import InputError, unknown
from ...model.binding.bound import Bound
from ...model.evaluation.run import run
from ...model.ir.statements import Draw
from ...model.lowering.program import Program
from ...model.tables.densities import is_discrete
from ...numerics.arrays import Array
from ..quantities import random_elements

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
    result = {name: np.array(values, order="C") for name, values in points.items()}
    for name, values in result.items():
        whole = any(
            isinstance(s, Draw) and s.target.name == name and is_discrete(s.distribution) for s in bound.statements
        )
        for chain, start in enumerate(values.reshape(len(values), -1)):
            for declared, there, here in copies_of(name, bound):
                if (given := inits[chain % len(inits)].get(declared)) is None:
                    continue
                if whole and np.nan_to_num(given[there] % 1).any():
                    raise InputError(f"The initial values of {declared} must be whole numbers.")
                # A touch of our own start keeps a value that is on the edge of its support inside it.
                requested = given[there] + (0 if whole else 1e-6) * (start[here] - given[there])
                start[here] = np.where(np.isnan(requested), start[here], requested)
    for source, terms in run(program, result).terms:
        if not np.isfinite(terms).all():
            raise InputError(
                f"The initial values make the density of {bound.declared_name(source.target.name)} zero or undefined."
            )
    return result
