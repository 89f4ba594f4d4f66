"""Feature tables: a row for each point, with a column of ids and one of labels if wanted."""

from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn.io import cells, labels, names
from spinelearn.io.source import PathLike
from spinelearn.io.table import read_table


class Features(NamedTuple):
    ids: Array
    points: Floats
    labels: list[Any] | None  # the cells, blanks included


def read_features(
    path: PathLike, id_column: str | None, label_column: str | None, has_labels: bool, **options: Any
) -> Features:
    """Every other column is a feature. Without a column of ids, they are the row numbers, counted from 0."""
    table = read_table(path, names_needed=1, **options)
    everything, label = range(len(table.columns)), None
    if not len(table.columns[0]):
        raise table.error("there are no rows")
    if has_labels:
        named = (
            names.find(table.names, names.LABEL - {"y"}, everything)
            if label_column is None
            else [table.position(label_column)]
        )
        if len(named) != 1:
            raise table.error(f"say which column holds the labels; the columns are {table.describe()}")
        label = named[0]
    vertex = labels.id_column(table, label) if id_column is None else table.position(id_column)
    numbering = 0 if table.names and not table.names[0] else None  # as pandas writes its index
    vertex = numbering if vertex is None else vertex
    ids = np.arange(len(table.columns[0])) if vertex is None else labels.vertex_ids(table, vertex, None)
    seen: set[Any] = set()
    for row, name in enumerate(ids.tolist()):
        if name in seen:
            raise table.error(f"the id {name!r} is used twice", row)
        seen.add(name)
    used = [i for i in everything if i not in (vertex, label, numbering)]
    if not used:
        raise table.error(f"no column is left to hold features; the columns are {table.describe()}")
    points = np.column_stack(
        [cells.numbers(table, i, f"column {table.names[i] if table.names else i} value") for i in used]
    )
    if not np.isfinite(points).all():
        raise table.error("a feature is NaN or infinite", int(np.isfinite(points).all(axis=1).argmin()))
    return Features(ids, points, None if label is None else table.columns[label].to_pylist())
