"""Adjacency matrices: Matrix Market, NumPy's and SciPy's files, and tables."""

import inspect
import io
import re
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Rows
from spinelearn.graph import canonical
from spinelearn.graph.columns import are_of_edges
from spinelearn.graph.core import Graph
from spinelearn.graph.ids import VertexIds, number_ids
from spinelearn.io import containers
from spinelearn.io.formats import Source
from spinelearn.io.marks import is_number, normal_text, without_point
from spinelearn.io.source import FileError, PathLike, blamed_on
from spinelearn.io.tables import cells
from spinelearn.io.tables.table import Table

BANNER = re.compile(rb"\s*%+\s*MatrixMarket", re.IGNORECASE)
FREE_VERTICES = 10**6  # that a file may declare, besides 16 for each of its bytes


# The arrays that `read_labels` gave without seeing a graph, and that may count from 1, by their `id`.
UNCHECKED_IDS: WeakValueDictionary[int, Array] = WeakValueDictionary()


class _UnsettledIds(VertexIds):
    def rows(self, vertices: Any) -> Rows:
        if id(vertices) in UNCHECKED_IDS or id(getattr(vertices, "base", None)) in UNCHECKED_IDS:
            problem = "the label file's ids could count from 0 or from 1 for this Matrix Market graph"
            raise ValueError(f"{problem}: give read_graph first_id")
        return super().rows(vertices)


class UnsettledGraph(Graph):
    """A graph from a Matrix Market file. Its ids count from 0, but a label file for it may count from 1."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph._canonical._replace(ids=_UnsettledIds(graph.n_vertices)))


def read_matrix_market(source: Source, encoding: str) -> Graph:
    import scipy.io

    text = source.take_utf8(encoding)
    banner = BANNER.match(text)
    if banner is None:
        advice = "if this is an edge list, give format='edges' (--graph-format)"
        raise FileError(f"the %%MatrixMarket banner is missing: {advice}", source.path, 1)
    data = b"%%MatrixMarket" + text[banner.end() :].replace(b"\r", b"" if b"\n" in text else b"\n") + b"\n"
    with blamed_on(source.path, OverflowError, RuntimeError, TypeError):
        rows, columns, entries, _, field, _ = scipy.io.mminfo(io.BytesIO(data))
        check_size(max(rows, columns), len(data))
        if entries > len(data):
            raise ValueError(f"the header declares {entries:,} entries, but the file has only {len(data):,} bytes")
        if rows != columns:
            raise ValueError(f"an adjacency matrix must be square, not {rows} by {columns}")
        as_array = {"spmatrix": False} if "spmatrix" in inspect.signature(scipy.io.mmread).parameters else {}
        matrix = scipy.io.mmread(io.BytesIO(data), **as_array)  # SciPy 1.18 warns without it; 1.14 does not take it
        return Graph(matrix.astype(bool) if field == "pattern" else matrix)


def read_saved_matrix(source: Source) -> Graph:
    matrix = containers.read_array(source)
    with blamed_on(source.path, TypeError):
        check_size(max(matrix.shape, default=0), len(source.data))
        return Graph(matrix)


def check_size(n: int, size: int) -> None:
    if n > FREE_VERTICES + 16 * size:
        raise ValueError(f"it declares {n:,} vertices, far more than a file of {size:,} bytes can describe")


def is_adjacency(table: Table) -> bool:
    """Whether a table is a matrix, and no edge list. It is an error if it could as well be either."""
    table = _with_numbered_header(table)
    n = table.n_rows
    named_rows = len(table.columns) == n + 1 and (bool(table.names) or (n > 3 and not is_number(table.cell(0, 0))))
    if n < 2 or len(table.columns) != n + named_rows:
        return False
    if named_rows and table.names:
        rows = list(map(normal_text, table.head(0, n)))
        if set(rows) == set(table.names[1:]):
            return True
        if not table.saved_indexes() or not _same_vertices(rows, table.names[1:]):
            return False
    columns = [cells.as_floats(column) for column in table.columns[named_rows:]]
    if n == 2 or any(column is None for column in columns) or are_of_edges(table.names):
        return False
    matrix = np.array(columns)
    symmetric = np.array_equal(matrix, matrix.T)
    usual_diagonal = not matrix.diagonal().any() or (symmetric and (matrix.diagonal() == 1).all())
    if n == 3 and usual_diagonal and not (table.names and symmetric):
        advice = "give format='adjacency' or 'edges' (--graph-format)"
        raise table.error(f"this could be an adjacency matrix or a list of three edges: {advice}")
    return bool(usual_diagonal or n > 4 or (n == 4 and (symmetric or np.isin(matrix, (0, 1)).all())))


def _same_vertices(rows: list[Any], columns: list[str]) -> bool:
    """Whether the columns stand for the rows in order, under names that R has made up or mended: V1, X7, New.York."""
    mended = [re.sub(r"\W", ".", str(name)) for name in rows]
    made_up = columns == [f"{letter}{i + 1}" for letter in columns[0][:1] for i in range(len(rows))]
    return (made_up and columns[0] in ("V1", "X1")) or [name.removeprefix("X") for name in columns] == mended


def refuse_crosstab(table: Table) -> None:
    """A matrix whose rows and columns have different names would pass for a saved index and two columns of ids."""
    may_be_one = len(table.columns) > 8 or (len(table.columns) > 2 and table.saved_indexes() == [0])
    if not may_be_one or not table.n_rows or is_number(table.cell(0, 0)):
        return
    if not are_of_edges(table.names) and all(is_number(cell or "0") for cell in table.row(0)[1:]):
        advice = "give format='adjacency' (--graph-format), or the source and the target"
        raise table.error(f"this may be an adjacency table, but its rows and columns have different names: {advice}")


def _with_numbered_header(table: Table) -> Table:
    """pandas writes 0, 1, 2, ... above a matrix, or the vertices' own numbers."""
    if table.names or table.n_rows != len(table.columns) + 1:
        return table
    top = table.row(0)
    hollow = len(set(top)) == len(top) > 3 and all(table.cell(i + 1, i) in ("0", "0.0") for i in table.positions)
    return table.with_header() if hollow or top == list(map(str, table.positions)) else table


def from_table(table: Table, bipartite: bool) -> tuple[Graph, str]:
    """The graph of a matrix whose rows, columns or both may be named, and how it was read. A blank cell is 0."""
    table = _with_numbered_header(table)
    square = table.n_rows == len(table.columns)
    named_rows = table.n_rows > 0 and (not is_number(table.cell(0, 0) or "0") or (bool(table.names) and not square))
    named_rows |= bool(table.saved_indexes())
    values = table.positions[named_rows:]
    if not values or (table.n_rows != len(values) and not (bipartite or (named_rows and table.names))):
        raise table.error(f"an adjacency matrix must be square, not {table.n_rows} by {len(values)}")
    row_ids = cells.ids(table, 0).tolist() if named_rows else None
    column_ids = [without_point(table.names[i]) for i in values] if table.names else None
    if row_ids and column_ids and not bipartite and _same_vertices(row_ids, column_ids):
        column_ids = row_ids
    if bipartite:
        row_ids = [f"row:{name}" for name in row_ids or range(table.n_rows)]
        column_ids = [f"column:{name}" for name in column_ids or range(len(values))]
    sides = [row_ids or column_ids or range(table.n_rows), column_ids or row_ids or range(table.n_rows)]
    if any(len(set(side)) < len(side) for side in sides):
        raise table.error("two rows or two columns of the adjacency matrix have the same name")
    ids, (rank,) = number_ids([cells.typed([str(name) for side in sides for name in side])])
    matrix = sp.coo_array(np.column_stack([cells.numbers(table, i, "entry", blank=0) for i in values]))
    with blamed_on(table.path):
        graph = Graph(canonical.from_rows(ids, rank[matrix.row], rank[table.n_rows + matrix.col], matrix.data))
    return graph, f"an adjacency table, {table.account({'ids': [0] * named_rows, 'columns': list(values)})}"


def first_id(graph: Graph, vertices: Array, path: PathLike) -> int:
    """Whether a label file for an `UnsettledGraph` counts from 0 or from 1. It is an error if its ids fit both."""
    listed = set(vertices.tolist()) & {0, graph.n_vertices}
    if listed == {graph.n_vertices}:
        return 1
    if listed == {0} or vertices.dtype.kind != "i" or len(vertices) == 0:
        return 0
    problem = "could count from 0 or from 1" if not listed else f"run from 0 to {graph.n_vertices}, which is too many"
    raise FileError(f"its ids {problem} for the Matrix Market file: give read_graph first_id (--first-id)", path)
