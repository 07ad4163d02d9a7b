"""A case's rows, for students to look at and compute with."""

import pandas as pd

from ..errors import InputError
from ..registry.resolve import DataOptions, ModelLike, subject_of


def table(case: ModelLike) -> pd.DataFrame:
    """The columns that a case's model reads. If the data are not the study's own, the heading says so."""
    problem = subject_of(case).problem(None, DataOptions())
    values, labels = problem.inputs.values, problem.inputs.labels
    rows = [own for own in problem.declaration.variables if own.dims == ("row",) and own.name in values]
    if not rows:
        raise InputError(f"The data of {problem.name} are not rows. `bayesbio show {problem.name}` prints them.")
    frame = pd.DataFrame({own.name: values[own.name] for own in rows})
    for name in frame.columns.intersection(list(labels)):
        frame[name] = frame[name].map(dict(enumerate(labels[name])))
    frame.index += 1  # as results number them
    return frame.rename_axis(columns=f"{problem.data.origin} data" if problem.data.caveat else None)
