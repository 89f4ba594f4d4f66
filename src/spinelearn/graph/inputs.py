"""The objects that `Graph` takes. None of the libraries that they come from is imported here."""

import sys
import warnings
from itertools import chain
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, as_values, factorize
from spinelearn.graph import _networkx, canonical, columns, names
from spinelearn.graph.canonical import Adjacency
from spinelearn.graph.ids import VertexIds, number_ids

FROM_EDGES = "name the columns yourself, with Graph.from_edges(source, target, weight)"


def from_any(value: Any, threads: int) -> Adjacency:
    """The adjacency of a matrix, a table, an `edge_index` or another library's graph."""
    if _is_graph_of("networkx", value):
        nodes, source, target, weights = _networkx.edges(value, "weight", 1)
        ids = VertexIds(len(nodes), as_values(nodes, "nodes"))
        return canonical.from_rows(ids, source, target, canonical.as_weights(weights))
    if _is_graph_of("igraph", value):
        return _from_igraph(value)
    if is_table(value):
        return _from_table(value, threads)
    if hasattr(value, "edge_index"):  # PyTorch Geometric's Data
        weight = getattr(value, "edge_weight", None)
        return _from_edge_index(_as_array(value.edge_index), getattr(value, "num_nodes", None), weight, threads)
    if hasattr(value, "__array__") and _is_edge_index(value):
        return _from_edge_index(_as_array(value), None, None, threads)
    return canonical.from_matrix(value, threads=threads)


def from_edges(source: Any, target: Any, weight: Any = None, vertices: Any = None, threads: int = 1) -> Adjacency:
    """The adjacency of an edge list of ids."""
    extra = np.empty(0, np.int64) if vertices is None else as_values(vertices, "vertices")
    ids, (a, b, _) = number_ids([as_values(source, "source"), as_values(target, "target"), extra], threads)
    return canonical.from_rows(ids, a, b, None if weight is None else canonical.as_weights(weight), threads)


def _is_graph_of(library: str, value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), "Graph", ()))


def _from_igraph(graph: Any) -> Adjacency:
    """As with networkx, parallel edges add, and an edge without a `weight` weighs 1."""
    ids = None
    if "name" in graph.vs.attributes():
        ids = as_values(graph.vs["name"], "the vertices' names")
        if None in graph.vs["name"] or len(factorize(ids)[1]) < len(ids):
            raise ValueError("the attribute 'name' gives the ids, so each vertex needs its own: mend it, or delete it")
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32, 2 * graph.ecount()).reshape(-1, 2)
    if not graph.is_directed():
        ends.sort(axis=1)
    weights: Array = np.ones(len(ends))
    if "weight" in graph.es.attributes():
        weights = canonical.as_weights([1 if weight is None else weight for weight in graph.es["weight"]])
    return canonical.from_rows(VertexIds(graph.vcount(), ids), ends[:, 0].copy(), ends[:, 1].copy(), weights)


def _as_array(tensor: Any) -> Array:
    return np.asarray(tensor.detach().cpu() if hasattr(tensor, "detach") else tensor)


def _is_edge_index(value: Any) -> bool:
    """Whether an array or tensor is two rows of integers. Two columns of them might also be a matrix."""
    shape = tuple(getattr(value, "shape", ()))
    if len(shape) != 2 or shape[0] != 2 or (array := _as_array(value)).dtype.kind not in "iu":
        return False
    if shape[1] != 2:
        return True
    if array.tolist() != [[0, 1], [1, 0]]:  # which is the same graph either way
        advice = "give floats for a matrix, or use Graph.from_edges(*edge_index)"
        if not isinstance(value, np.ndarray):
            raise ValueError(f"a 2 x 2 tensor of integers could be a matrix or an edge_index: {advice}")
        warnings.warn(f"a 2 x 2 array of integers is read as a matrix, not as an edge_index: {advice}", stacklevel=4)
    return False


def _from_edge_index(ends: Array, n: int | None, weight: Any, threads: int) -> Adjacency:
    """The vertices are 0 to `n` - 1, or else to the highest that an edge names."""
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise ValueError(f"an edge_index is two rows of integers, not {ends.dtype} of shape {ends.shape}")
    lowest, highest = (int(ends.min()), int(ends.max())) if ends.size else (0, -1)
    limit = canonical.MAX_VERTICES if n is None else min(n, canonical.MAX_VERTICES)
    if lowest < 0 or highest >= limit:
        raise ValueError(
            f"an edge_index holds rows from 0 to {limit - 1:,}, not {lowest if lowest < 0 else highest}: "
            "use Graph.from_edges for other ids"
        )
    source, target = np.array(ends, np.int32, order="C")
    ids = VertexIds(highest + 1 if n is None else limit)
    return canonical.from_rows(ids, source, target, None if weight is None else _as_array(weight), threads)


def is_table(value: Any) -> bool:
    """Whether `value` is a pandas, Polars or Arrow table."""
    return hasattr(value, "shape") and hasattr(value, "columns")  # a lazy one has no shape, and warns about the other


def column_labels(table: Any) -> list[Any]:
    return list(getattr(table, "column_names", table.columns))


def _from_table(table: Any, threads: int) -> Adjacency:
    """A table of edges, unless it is square and its names do not say so."""
    labels = column_labels(table)
    if table.shape[0] == table.shape[1]:
        titles = list(map(str, labels))
        rows = [str(name) for name in table.index] if hasattr(table, "iloc") else None
        if set(rows or []) == set(titles) or not _is_square_edge_list(titles):
            return canonical.from_matrix(table) if rows is None else _from_adjacency_frame(table, rows)
    source, target, *weight = (table[label] for label in edge_columns(table, labels))
    return from_edges(source, target, weight[0] if weight else None, None, threads)


def _is_square_edge_list(titles: list[str]) -> bool:
    """Whether the header of a square table names the parts of an edge, and not vertices such as gene1 to gene3."""
    stems = list(map(names.stem, titles))
    if len(titles) == 3 and stems.count("weight") == 1:
        return True
    is_narrow = len(titles) == 2 or (len(titles) <= 4 and len(set(stems)) > 1)
    return (is_narrow or columns.are_of_edges(titles)) and bool(columns.named_ends(titles, list(range(len(titles)))))


def edge_columns(table: Any, labels: list[Any]) -> list[Any]:
    """Those of a table's column `labels` that stand for the source, the target and, if there is one, the weight."""
    if len(set(labels)) < len(labels):
        raise ValueError(f"two columns of the table have the same name: {FROM_EDGES}")
    titles = [str(label).strip() for label in labels]

    def numbers(position: int, kinds: str, n_rows: int | None = None) -> Array | None:
        values = np.asarray(table[labels[position]][:n_rows])
        return values if values.dtype.kind in kinds else None

    def head(position: int) -> Array | None:
        return numbers(position, "iuf", columns.HEAD_ROWS)

    n_indexes = len(columns.saved_indexes(titles))
    free = list(range(n_indexes if len(titles) - n_indexes >= 2 else 0, len(titles)))
    ends = columns.named_ends(titles, free) or columns.possible_ends(titles, free)
    if len(ends) != 2:
        found = columns.listing(titles, range(len(titles)))
        raise ValueError(f"a table of edges needs columns named source and target, but has {found}: {FROM_EDGES}")
    if columns.differ_in_kind(titles, ends, lambda end: numbers(end, "i") if table.shape[0] else None):
        source, target = (factorize(as_values(table[labels[end]], titles[end]))[1].tolist() for end in ends)
        if not source or not set(source).isdisjoint(target):  # the empty header of a Dask table cannot tell
            found = columns.listing(titles, ends)
            raise ValueError(f"the columns {found} share ids, but may name two kinds of vertex: {FROM_EDGES}")
    others = [i for i in free if i not in ends]
    weight = columns.weight_column(titles, ends, others, lambda i: head(i) is not None, head, FROM_EDGES)
    return [labels[i] for i in (*ends, weight) if i is not None]


def _from_adjacency_frame(frame: Any, rows: list[str]) -> Adjacency:
    """A square pandas table. `rows` is its index as text: read_csv makes numbers of that, but not of the header."""
    position = {str(name): column for column, name in enumerate(frame.columns)}
    if position.keys() == set(rows) and len(position) == len(rows):
        matrix = frame.to_numpy(np.float64)[:, [position[name] for name in rows]]
        return canonical.from_matrix(matrix, as_values(frame.index.tolist(), "the index"))
    numbered = [str(row) for row in range(len(rows))]
    if numbered in (rows, list(position)):
        return canonical.from_matrix(frame)
    odd = sorted(position.keys() ^ set(rows))
    cause = f"{odd[0]!r} is on one side only" if odd else "a name is repeated"
    raise ValueError(f"an adjacency table's index and columns must name the same vertices, once each, but {cause}")
