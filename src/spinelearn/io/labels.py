"""Label files: a column of vertex ids and a column of labels."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, as_values, is_missing
from spinelearn.graph.core import Graph
from spinelearn.io import cells, names
from spinelearn.io.layout import is_number
from spinelearn.io.table import Table

NOT_AVAILABLE = frozenset(["na", "n/a", "#n/a", "nan", "null", "none", "?", "-"])


def id_column(table: Table, taken: int | None = None) -> int | None:
    """The column that its name marks as the vertex ids, if there is one."""
    free = [i for i in range(len(table.columns)) if i != taken]
    named = names.find(table.names, {"id", "node", "vertex"}, free) or names.find(table.names, names.VERTEX, free)
    return named[0] if named else None


def label_columns(table: Table, column: str | int | None) -> tuple[int, int]:
    """The positions of the ids and of the labels."""
    if len(table.columns) < 2:
        raise table.error("a label file needs two columns, a vertex and its label")
    label = None if column is None else table.position(column)
    vertex = id_column(table, label)
    free = [i for i in range(len(table.columns)) if i != label]
    if vertex is None:
        unlike_labels = [i for i in free if i not in names.find(table.names, names.LABEL, free)] or free
        numbers_rows = table.names and not table.names[0] and len(table.columns) > 2 and label is None
        vertex = unlike_labels[-1 if numbers_rows and len(unlike_labels) == 2 else 0]
    if label is None:
        others = [i for i in free if i != vertex and (not table.names or table.names[i] or len(free) == 2)]
        others = others if len(others) == 1 else names.find(table.names, names.LABEL, others)
        if len(others) != 1 or _repeats_ids(table, others[0], vertex):
            raise table.error(f"say which column holds the labels; the columns are {table.describe()}")
        label = others[0]
    return vertex, label


def _repeats_ids(table: Table, label: int, vertex: int) -> bool:
    """Gephi's "Label" column holds display names, not classes."""
    column = table.columns[label]
    return (
        len(table.columns) > 2
        and len(column) > 1
        and (column.equals(table.columns[vertex]) or (len(column) > 20 and len(column.unique()) == len(column)))
    )


def vertex_ids(table: Table, position: int, graph: Graph | None) -> Array:
    """The ids, in the graph's type where there is a graph."""
    textual = graph is not None and graph.n_vertices > 0 and isinstance(graph.vertices[0], str)
    integers = None if textual else cells.plain_integers(table.columns[position])
    if integers is not None:
        return integers
    cells.refuse_doubtful_comment(table)
    texts = cells.id_texts(table, position).to_pylist()
    if graph is None:
        return cells.typed(texts)
    return as_values([int(text) if not textual and cells.is_plain_integer(text) else text for text in texts], "ids")


def known_cells(column: Any) -> tuple[Array, Array]:
    """`known_labels` for a column of a table. Each distinct text is read once."""
    if not cells.is_text(column) or column.null_count:
        known, found = known_labels(column.to_pylist())
        return np.array(known, np.int64), found
    encoded = column.combine_chunks().dictionary_encode()
    kept, found = known_labels(encoded.dictionary.to_pylist())
    place = np.full(len(encoded.dictionary), -1)
    place[kept] = np.arange(len(kept))
    place = place.take(encoded.indices.to_numpy())
    return np.flatnonzero(place >= 0), found.take(place[place >= 0])


def known_labels(values: list[Any]) -> tuple[list[int], Array]:
    """The positions of the values that are labels, and those labels. Among numbers, NA and the like are blanks."""
    distinct = {value for value in set(values) if not is_missing(value) and value != ""}
    if all(isinstance(value, str) for value in distinct):
        words = {value for value in distinct if value.lower() in NOT_AVAILABLE}
        if distinct - words and all(map(is_number, distinct - words)):
            distinct -= words
        meaning = dict(zip(distinct, cells.typed(list(distinct)).tolist()))
    else:
        meaning = dict(zip(distinct, distinct))
    known = [i for i, value in enumerate(values) if value in meaning]
    return known, as_values([meaning[values[i]] for i in known], "labels")
