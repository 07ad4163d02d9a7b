"""A case's rows, for students to look at and compute with."""

import pandas as pd

from ..errors import InputError
from ..registry.resolve import DataOptions, ModelLike, subject_of


def table(case: ModelLike) -> pd.DataFrame:
    """Give the data of a case as a data frame.

    Parameters
    ----------
    case : str
        The name of a case whose data are rows.

    Returns
    -------
    pandas.DataFrame
        The columns that the case's model reads, with the rows numbered from 1. If the data are not those of the
        original study, the heading says so.

    Examples
    --------
    >>> from bayesbio.course import table
    >>> sorted(table("beetles").columns)
    ['dose', 'killed', 'n']
    """
    problem = subject_of(case).problem(None, DataOptions())
    values = problem.inputs.values
    labels = problem.inputs.labels
    variables = [
        variable for variable in problem.declaration.variables if variable.dims == ("row",) and variable.name in values
    ]
    if not variables:
        raise InputError(f"The data of {problem.name} are not rows. `bayesbio show {problem.name}` prints them.")
    frame = pd.DataFrame({variable.name: values[variable.name] for variable in variables})
    for name in frame.columns.intersection(list(labels)):
        frame[name] = frame[name].map(dict(enumerate(labels[name])))
    frame.index += 1  # as results number them
    return frame.rename_axis(columns=f"{problem.data.origin} data" if problem.data.caveat else None)
