"""The objects that `Graph` takes. None of the libraries that they come from is imported here."""

import re
import sys
import warnings
from itertools import chain
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, as_values, factorize
from spinelearn.graph import _networkx, canonical
from spinelearn.graph.canonical import Adjacency
from spinelearn.graph.ids import VertexIds, number_ids

END_NAMES = [("source", "target"), ("src", "dst"), ("from", "to"), ("source", "destination"), ("u", "v")]
WEIGHT_NAMES = {"weight", "weights", "w", "value", "similarity", "strength", "count", "score"}
IGNORED_NAMES = {"", "index", "key", "time", "timestamp", "date", "year", "type", "width", "distance", "length"}
FROM_EDGES = "name the columns yourself, with Graph.from_edges(source, target, weight)"


def from_any(value: Any, threads: int) -> Adjacency:
    """The adjacency of a matrix, a table, an `edge_index` or another library's graph."""
    if _is_graph_of("networkx", value):
        nodes, source, target, weights = _networkx.edges(value, "weight", 1)
        ids = VertexIds(len(nodes), as_values(nodes, "nodes"))
        return canonical.from_rows(ids, source, target, canonical.as_weights(weights))
    if _is_graph_of("igraph", value):
        return _from_igraph(value)
    if hasattr(value, "columns") and hasattr(value, "shape"):
        return _from_table(value, threads)
    if hasattr(value, "edge_index"):  # PyTorch Geometric's Data
        weight = getattr(value, "edge_weight", None)
        return _from_edge_index(_as_array(value.edge_index), getattr(value, "num_nodes", None), weight, threads)
    if hasattr(value, "__array__") and _is_edge_index(value):
        return _from_edge_index(_as_array(value), None, None, threads)
    return canonical.from_matrix(value, threads=threads)


def from_edges(source: Any, target: Any, weight: Any = None, vertices: Any = None, threads: int = 1) -> Adjacency:
    """The adjacency of an edge list of ids."""
    extra = as_values([] if vertices is None else vertices, "vertices")
    ids, (a, b, _) = number_ids([as_values(source, "source"), as_values(target, "target"), extra], threads)
    return canonical.from_rows(ids, a, b, None if weight is None else canonical.as_weights(weight), threads)


def _is_graph_of(library: str, value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), "Graph", ()))


def _from_igraph(graph: Any) -> Adjacency:
    """As with networkx, parallel edges add, and an edge without a `weight` weighs 1."""
    names = None
    if "name" in graph.vs.attributes():
        names = as_values(graph.vs["name"], "the vertices' names")
        if None in graph.vs["name"] or len(factorize(names)[1]) < len(names):
            raise ValueError("the attribute 'name' gives the ids, so each vertex needs its own: mend it, or delete it")
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32, 2 * graph.ecount()).reshape(-1, 2)
    if not graph.is_directed():
        ends.sort(axis=1)
    weights: Array = np.ones(len(ends))
    if "weight" in graph.es.attributes():
        weights = canonical.as_weights([1 if weight is None else weight for weight in graph.es["weight"]])
    return canonical.from_rows(VertexIds(graph.vcount(), names), ends[:, 0].copy(), ends[:, 1].copy(), weights)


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


def _from_table(table: Any, threads: int) -> Adjacency:
    """A pandas, Polars or Arrow table: of edges if its names say so or two columns can be ends, else a matrix."""
    names = list(getattr(table, "column_names", table.columns))
    is_square = table.shape[0] == table.shape[1]
    rows = [str(name) for name in table.index] if is_square and hasattr(table, "iloc") else None
    is_adjacency = rows is not None and set(rows) == set(map(str, names))
    ends = _named_ends(names)
    unweighted = [name for name in names if _stem(name) != "weight"]
    has_weight = len(names) == 3 and len(unweighted) == 2
    if is_adjacency or (is_square and ends is None and not has_weight):
        return canonical.from_matrix(table) if rows is None else _from_adjacency_frame(table, rows)
    if len(set(names)) < len(names):
        raise ValueError(f"two columns of the table have the same name: {FROM_EDGES}")
    if ends is None:
        return _from_two_columns(table, unweighted if has_weight else names)
    return from_edges(*(table[name] for name in edge_columns(table, names)))


def edge_columns(table: Any, names: list[Any]) -> list[Any]:
    """Those of a table's column `names` that stand for the source, the target and, if there is one, the weight."""
    ends = _named_ends(names)
    if ends is None:
        raise ValueError(f"the edges need columns named source and target, but there are only {names}")
    weight = _weight_column(table, [name for name in names if name not in ends])
    return ends if weight is None else [*ends, weight]


def _stem(name: Any) -> str:
    """A column's name without case, digits or filler: "FromNodeId" gives "from", and "node_1" nothing."""
    return re.sub(r"[\W\d_]|node|vertex|edge|column|unnamed|id$", "", str(name).lower())


def _named_ends(names: list[Any]) -> list[Any] | None:
    """The columns that are named like a source and a target, if there is one of each."""
    stems = list(map(_stem, names))
    for pair in END_NAMES:
        if all(stems.count(stem) == 1 for stem in pair):
            return [names[stems.index(stem)] for stem in pair]
    twins = [name for name in names if re.fullmatch(r"(node|vertex|id)[ _]?[12ab]", str(name).lower())]
    return twins if len(twins) == 2 else None


def _from_two_columns(table: Any, names: list[Any]) -> Adjacency:
    """The columns `names` are the ends, and any other is the weight.

    Numbers under unlike names, such as user_id and item_id, may stand for two kinds of vertex.
    """
    if len(names) != 2:
        raise ValueError(f"the table is not square, and has no columns named source and target: {FROM_EDGES}")
    source, target = (as_values(table[name], str(name)) for name in names)
    if _stem(names[0]) != _stem(names[1]) and source.dtype.kind in "iuf" and np.isin(source, target).any():
        raise ValueError(f"the columns {names} share ids, but may name two kinds of vertex: {FROM_EDGES}")
    others = [name for name in getattr(table, "column_names", table.columns) if name not in names]
    return from_edges(source, target, *(table[name] for name in others))


def _weight_column(table: Any, others: list[Any]) -> Any:
    """The column that is named as a weight, or None. A number under an unknown name is the user's call."""
    named = [name for name in others if _stem(name) == "weight"]
    named = named or [name for name in others if _stem(name) in WEIGHT_NAMES]
    if len(named) == 1:
        return named[0]
    unknown = [name for name in others if _stem(name) not in IGNORED_NAMES or str(name)[-1:].isdigit()]
    doubtful = named or [name for name in unknown if np.asarray(table[name][:100]).dtype.kind in "iuf"]
    if doubtful:
        raise ValueError(f"the weight may or may not be in {doubtful}: {FROM_EDGES}")
    return None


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
