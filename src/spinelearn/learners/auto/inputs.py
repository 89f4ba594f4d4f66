"""Features and base scores as users give them: checked, put in the order of the vertices, extended and saved."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, as_values, plain, real_array, well_formed
from spinelearn.graph.ids import VertexIds
from spinelearn.graph.neighbors.columns import as_text, columns_of, is_serial_text, is_table, typed
from spinelearn.graph.neighbors.points import as_matrix, dense
from spinelearn.learners.base.saved import Saved

Table = Any  # a dense or CSR matrix of numbers; or columns by name, each of numbers, vectors or text


def checked_features(ids: VertexIds, features: Any, like: Table = None) -> Table:
    """A copy of `features` with a row for each of `ids`. They must have the columns of `like`, if that is given."""
    order = _row_order(ids, features, "features")
    if not is_table(features):
        features = as_matrix(features if np.ndim(features) != 1 else np.reshape(features, (-1, 1)), "features")
        if features.dtype.kind in "biuf" and not isinstance(like, dict):
            matrix = sp.csr_array(features, copy=True) if sp.issparse(features) else np.array(features)
            _refuse_infinity(matrix, ids)
            if like is not None and matrix.shape[1] != like.shape[1]:
                raise ValueError(f"features has {matrix.shape[1]} columns, but the learner's have {like.shape[1]}")
            return matrix
    given = {str(name): values[order] for name, values in columns_of(features).items()}
    if like is not None and not isinstance(like, dict):
        return checked_features(ids, np.column_stack([typed(*column) for column in given.items()]).astype(float), like)
    if like is not None and given.keys() != like.keys():
        if is_table(features) or len(given) != len(like):
            raise ValueError(f"the columns of features differ from the learner's: {sorted(given.keys() ^ like.keys())}")
        given = dict(zip(like, given.values()))
    columns = {}
    for name, values in given.items():
        is_text = is_serial_text(values) if like is None else like[name].dtype == object
        columns[name] = column = np.array(as_text(values) if is_text else typed(name, values), order="C")
        if like is not None and (column.dtype != like[name].dtype or column.shape[1:] != like[name].shape[1:]):
            raise ValueError(f"column {name!r} of features holds another kind of value than the learner's")
        if column.dtype != object:
            _refuse_infinity(column.reshape(len(column), -1), ids, name)
    return columns


def checked_base_scores(ids: VertexIds, base_scores: Any, like: Floats | None = None) -> Floats:
    """A new array of probabilities with a row for each of `ids`. A row of zeros becomes an even one."""
    order = _row_order(ids, base_scores, "base_scores")
    scores = real_array(dense(well_formed(base_scores, "base_scores")), "base_scores")
    if scores.ndim != 2 or scores.shape[1] < 2 or (like is not None and scores.shape[1] != like.shape[1]):
        raise ValueError(f"base_scores must have a column for each class, but its shape is {scores.shape}")
    scores = np.ascontiguousarray(scores[order])
    negative = (scores < 0).any(axis=1)
    if negative.any():
        vertex = ids.name(int(negative.argmax()))
        raise ValueError(f"base_scores must be probabilities, but vertex {vertex} has one below 0")
    scores = np.where(scores.any(axis=1, keepdims=True), scores, 1.0)
    scores /= scores.max(axis=1, keepdims=True)  # so that the sum cannot overflow
    return scores / scores.sum(axis=1, keepdims=True)


def stacked(tables: list[Table]) -> Table:
    """The rows of all `tables`, which have the same columns."""
    if len(tables) == 1:
        return tables[0]
    if isinstance(tables[0], dict):
        return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    if sp.issparse(tables[0]):
        return sp.csr_array(sp.vstack([sp.csr_array(table) for table in tables], "csr"))
    return np.concatenate([table.toarray() if sp.issparse(table) else table for table in tables])


def _row_order(ids: VertexIds, table: Any, name: str) -> Array | slice:
    """The row of `table` for each vertex: by id if a pandas index has the ids, and otherwise by position."""
    index = getattr(table, "index", None)
    if index is None or not hasattr(index, "is_unique") or _is_positional(ids, index):
        count = _count_rows(table, name)
        if count != ids.n:
            raise ValueError(f"{name} has {count:,} rows for {ids.n:,} vertices: give one row for each")
        return slice(None)
    wanted = as_values(index.to_numpy(), name)
    unknown = ids.absent(wanted)
    if unknown:
        raise ValueError(
            f"the index of {name} has the unknown vertex id {plain(unknown[0])!r}; "
            "if the rows are in the order of the vertices, drop the index with reset_index(drop=True)"
        )
    rows = ids.rows(wanted)
    counts = np.bincount(rows, minlength=ids.n)
    if (counts > 1).any():
        raise ValueError(f"{name} has more than one row for vertex {ids.name(int(counts.argmax()))}")
    if len(rows) < ids.n:
        missing = ids.name(int(counts.argmin()))
        raise ValueError(f"{name} has {len(rows):,} rows for {ids.n:,} vertices: none is for vertex {missing}")
    return np.argsort(rows)


def _is_positional(ids: VertexIds, index: Any) -> bool:
    """Whether `index` only counts the rows from 0, and the ids are other than those numbers."""
    counting = np.arange(len(index))
    if index.name is not None or index.dtype.kind not in "iu" or not np.array_equal(index, counting):
        return False
    return len(index) != ids.n or bool(ids.absent(counting))


def _count_rows(table: Any, name: str) -> int:
    if isinstance(table, Mapping) and table:
        table = next(iter(table.values()))
    if isinstance(table, str | bytes) or not (getattr(table, "shape", None) or np.iterable(table)):
        raise TypeError(f"{name} must be an array, a sparse matrix or a DataFrame, not {type(table).__name__}")
    return int(table.shape[0]) if hasattr(table, "shape") else len(table)


def _refuse_infinity(matrix: Any, ids: VertexIds, column: Any = None) -> None:
    if np.isinf(matrix.data if sp.issparse(matrix) else matrix).any():
        rows, columns = (abs(matrix) == np.inf).nonzero()
        raise ValueError(
            f"features has an infinite value for vertex {ids.name(int(rows[0]))}, in column "
            f"{int(columns[0]) if column is None else column!r}: make it finite, or leave the cell empty"
        )


def arrays_of(table: Table) -> dict[str, Array]:
    """`table` as arrays to save. Its layout and its text are JSON, with a number for each character."""
    if isinstance(table, dict):
        blocks = [values.ravel() for values in table.values() if values.dtype != object]
        numbers = np.concatenate([np.empty(0), *blocks])
        layout: Any = {
            name: {"text": values.tolist()} if values.dtype == object else {"shape": values.shape[1:]}
            for name, values in table.items()
        }
    else:
        numbers = (table.data if sp.issparse(table) else table.ravel()).astype(np.float64)
        layout = table.shape[1]
    missing = np.flatnonzero(np.isnan(numbers)).astype(np.int64)
    numbers[missing] = 0
    characters = np.frombuffer(json.dumps(layout).encode(), np.uint8).astype(np.int32)
    arrays = {"feature_layout": characters, "feature_numbers": numbers, "feature_missing": missing}
    if sp.issparse(table):
        arrays["feature_rows"] = np.repeat(np.arange(table.shape[0], dtype=np.int32), np.diff(table.indptr))
        arrays["feature_columns"] = table.indices.astype(np.int64)
    return arrays


def saved_features(saved: Saved) -> Table:
    """What `arrays_of` was given, or None. It is yet to be checked."""
    if "feature_layout" not in saved:
        return None
    n = saved.graph.n_vertices
    characters = saved.array("feature_layout", np.int32, (None,), 128)
    numbers = saved.array("feature_numbers", np.float64, (None,))
    numbers[saved.array("feature_missing", np.int64, (None,), len(numbers))] = np.nan
    try:
        layout = json.loads(characters.astype(np.uint8).tobytes())
        if "feature_rows" in saved:
            rows = saved.array("feature_rows", np.int32, numbers.shape, n)
            columns = saved.array("feature_columns", np.int64, numbers.shape, layout)
            return sp.csr_array((numbers, (rows, columns)), shape=(n, layout))
        if isinstance(layout, int):
            return numbers.reshape(n, layout)
        table = {}
        for name, column in layout.items():
            if "text" in column:
                table[name] = np.array(column["text"], object)
            else:
                block, numbers = np.split(numbers, [n * int(np.prod(column["shape"]))])
                table[name] = block.reshape(n, *column["shape"])
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise ValueError("the saved Auto is damaged: its features do not fit") from None
    return table
