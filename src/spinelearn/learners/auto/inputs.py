"""Features and base scores as users give them, checked and put in the order of the graph's rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, plain, real_array
from spinelearn.graph.core import Graph


def row_order(graph: Graph, table: Any, name: str) -> Array | slice:
    """The row of `table` for each row of `graph`: by id if a pandas index has the ids, and otherwise by position."""
    n = graph.n_vertices
    index = getattr(table, "index", None)
    if index is None or not hasattr(index, "is_unique") or _is_positional(graph, index):
        count = _count_rows(table, name)
        if count != n:
            raise ValueError(f"{name} has {count:,} rows, but the graph has {n:,} vertices: give one row for each")
        return slice(None)
    ids = index.to_numpy()
    unknown = graph.ids.absent(ids)
    if unknown:
        raise ValueError(
            f"the index of {name} has the id {plain(unknown[0])!r}, which is not a vertex of the graph; "
            "if the rows are in the graph's order, drop the index with reset_index(drop=True)"
        )
    rows = graph.ids.rows(ids)
    counts = np.bincount(rows, minlength=n)
    if (counts > 1).any():
        raise ValueError(f"{name} has more than one row for vertex {graph.ids.name(int(counts.argmax()))}")
    if len(rows) < n:
        missing = graph.ids.name(int(counts.argmin()))
        raise ValueError(
            f"{name} has {len(rows):,} rows, but the graph has {n:,} vertices: none is for vertex {missing}"
        )
    return np.argsort(rows)


def _is_positional(graph: Graph, index: Any) -> bool:
    """Whether `index` only counts the rows from 0, and the graph's ids are other than those numbers."""
    counting = np.arange(len(index))
    if index.name is not None or index.dtype.kind not in "iu" or not np.array_equal(index, counting):
        return False
    return len(index) != graph.n_vertices or bool(graph.ids.absent(counting))


def _count_rows(table: Any, name: str) -> int:
    if isinstance(table, Mapping) and table:
        table = next(iter(table.values()))
    if isinstance(table, str | bytes) or not (sp.issparse(table) or np.iterable(table)):
        raise TypeError(f"{name} must be an array, a sparse matrix or a DataFrame, not {type(table).__name__}")
    return int(table.shape[0]) if hasattr(table, "shape") else len(table)


def checked_base_scores(graph: Graph, base_scores: Any) -> Floats:
    """A new array of probabilities in the graph's order. A row of zeros becomes an even one."""
    order = row_order(graph, base_scores, "base_scores")
    scores = real_array(base_scores.toarray() if sp.issparse(base_scores) else np.asarray(base_scores), "base_scores")
    if scores.ndim != 2 or scores.shape[1] < 2:
        raise ValueError(
            f"base_scores must have a column for each class, as predict_proba gives, not shape {scores.shape}"
        )
    scores = scores[order]
    if (scores < 0).any():
        vertex = graph.ids.name(int((scores < 0).any(axis=1).argmax()))
        raise ValueError(f"base_scores must be probabilities, but vertex {vertex} has a negative one")
    scores = np.where(scores.any(axis=1, keepdims=True), scores, 1.0)
    scores /= scores.max(axis=1, keepdims=True)
    return scores / scores.sum(axis=1, keepdims=True)
