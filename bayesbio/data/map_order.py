"""A BUGS program, and `icar(row)`, take the first row to be the map's first area. This checks that it is."""

from collections.abc import Sequence

from bayesbio.data.dataset import Column, Dataset, Wanted, fold
from bayesbio.data.labels import spelled_out
from bayesbio.data.maps import Map, numbers_from
from bayesbio.errors import InputError


def ordered_by_rows(datasets: Sequence[Dataset], wanted: Wanted) -> tuple[list[Dataset], str]:
    """The sources, with a table of edges put in the order of the rows if a column of the data names their areas.

    The text says why rows cannot be matched to areas by position, or is empty if they can.
    """
    areas = next((dataset for dataset in datasets if isinstance(dataset, Map)), None)
    if areas is None or (labels := areas.labels) == numbers_from(1, len(labels)):
        return list(datasets), ""
    keys = list(map(_area_key, labels))
    first_labels = f"{', '.join(labels[:3])}, ..."
    columns = (column for dataset in datasets if dataset is not areas for column in dataset.columns)
    cells = {column: _keys_of(column) for column in columns if column.cells.shape == (len(labels),)}
    naming = [column for column in cells if sorted(cells[column]) == sorted(keys)]
    if any(cells[column] == keys for column in naming):
        return list(datasets), ""
    if any(fold(column.name) in wanted.names and _is_shuffled(cells[column]) for column in cells.keys() - naming):
        naming = []  # the model may take each row's area from that column, and then the rows' order says nothing
    if naming and areas.edges is not None:
        label_of = dict(zip(keys, labels, strict=True))
        reordered = areas.in_order([label_of[key] for key in cells[naming[0]]])
        return [reordered if dataset is areas else dataset for dataset in datasets], ""
    if naming:
        return list(datasets), (
            f"The rows of {naming[0].source} are not in the order of the map {areas.source}, as '{naming[0].name}' "
            f"shows. Put them in that order ({first_labels}), or name the column in a formula's spatial term."
        )
    if areas.edges is not None and not (keys[0].isdecimal() and keys == numbers_from(int(keys[0]), len(keys))):
        return list(datasets), (
            f"The map {areas.source} is a table of edges, so its areas ({first_labels}) have no order in which to "
            "match the rows. Give the data a column of these labels, or number the areas from 1."
        )
    return list(datasets), ""


def _keys_of(column: Column) -> list[str]:
    try:
        return [_area_key(label or "") for label in spelled_out(column)]
    except InputError:  # a column that the model does not use may hold anything
        return []


def _area_key(label: str) -> str:
    """A column that is not read as labels loses the zeros at the start of a code such as 01001."""
    return (label.lstrip("0") or "0") if label.isdecimal() else label


def _is_shuffled(keys: list[str]) -> bool:
    """Whether these are the numbers from 1 to n in another order."""
    in_order = numbers_from(1, len(keys))
    return keys != in_order and set(keys) == set(in_order)
