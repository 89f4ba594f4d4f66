"""Check and copy a user's graph, and bring it into the canonical form on which every kernel relies.

That form is symmetric CSR with sorted rows, and no loops, repeats or zeros.
"""

import os
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Offsets, Rows, as_values, factorize, frozen, offset_type
from spinelearn._utils.checks import number
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn._utils.ranges import LONGEST, copied, extremes, ranges
from spinelearn.graph import _csr, building
from spinelearn.graph.ids import MAX_VERTICES as MAX_VERTICES
from spinelearn.graph.ids import VertexIds


class Adjacency(NamedTuple):
    """A graph in canonical form. `weights` is None where all edges weigh `unit`, the largest weight."""

    ids: VertexIds
    indptr: Offsets
    indices: Rows
    weights: Floats | None
    unit: float


def from_matrix(adjacency: Any, names: Array | None = None, threads: int = 1) -> Adjacency:
    """The adjacency of a square matrix, dense or sparse."""
    matrix = square_matrix(adjacency)
    ids = VertexIds(matrix.shape[0], names)
    if matrix.format in ("csr", "csc"):  # the two directions merge, so a transpose is the same graph
        return from_csr(ids, matrix.indptr, matrix.indices, matrix.data, threads)
    weight = None if matrix.dtype == bool and matrix.data.all() else matrix.data
    return from_rows(
        ids, checked_rows(matrix.row, ids.n, threads), checked_rows(matrix.col, ids.n, threads), weight, threads
    )


def square_matrix(matrix: Any) -> Any:
    """`matrix` in CSR, CSC or COO format, once its shape and size have passed. Its arrays are still unchecked."""
    if not sp.issparse(matrix):
        kind = type(matrix).__name__
        matrix = np.asarray(matrix)
        if matrix.ndim == 0 or matrix.dtype.kind not in "biufc":
            raise TypeError(
                "expected a Graph, a networkx or igraph graph, a DataFrame or Table of edges, an edge_index "
                f"or a square matrix of numbers, not this {kind}"
            )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"the matrix must be square, not of shape {matrix.shape}: "
            "use Graph.from_edges for an edge list, or knn_graph for features"
        )
    if matrix.shape[0] > MAX_VERTICES:
        raise ValueError(f"the graph has {matrix.shape[0]:,} vertices; the limit is {MAX_VERTICES:,}")
    if not sp.issparse(matrix):
        return _compressed(matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix)
    return matrix if matrix.format in ("csr", "csc", "coo") else matrix.tocoo()


def _compressed(matrix: Array) -> sp.csr_array:
    """SciPy's own conversion goes by way of 64-bit coordinates, in one call that Ctrl-C cannot stop."""
    n = len(matrix)
    step = max(1, LONGEST // max(n, 1))
    parts = [slice(start, start + step) for start in range(0, n, step)]
    indptr = np.concatenate([[0], *(np.count_nonzero(matrix[rows], axis=1) for rows in parts)]).cumsum()
    data = np.empty(indptr[-1], matrix.dtype)
    indices = np.empty(indptr[-1], np.int32)
    for rows in parts:
        stored = matrix[rows] != 0
        entries = slice(indptr[rows.start], indptr[min(rows.stop, n)])
        data[entries] = matrix[rows][stored]
        indices[entries] = np.broadcast_to(np.arange(n, dtype=np.int32), stored.shape)[stored]
    return sp.csr_array((data, indices, indptr.astype(offset_type(len(data)))), shape=(n, n))


def checked_indptr(n: int, indptr: Array, entries: int) -> Offsets:
    """A copy of the offsets of a CSR matrix, by which kernels can walk safely."""
    _check_indptr(n, indptr, entries)
    return indptr.astype(offset_type(indptr[-1]))


def _check_indptr(n: int, indptr: Array, entries: int) -> None:
    if np.shape(indptr) != (n + 1,) or indptr.dtype.kind not in "iu":
        raise ValueError("malformed sparse matrix: indptr must be a vector of n + 1 integers")
    if indptr[0] != 0 or (indptr[1:] < indptr[:-1]).any() or indptr[-1] > entries:
        raise ValueError("malformed sparse matrix: indptr must rise from 0 to len(indices)")


def from_csr(ids: VertexIds, indptr: Array, indices: Array, data: Array | None, threads: int = 1) -> Adjacency:
    """The adjacency of unchecked CSR arrays. Without `data`, every entry weighs 1."""
    indptr = checked_indptr(ids.n, indptr, len(indices))
    indices = checked_rows(indices[: indptr[-1]], ids.n, threads)

    def ends(entry: int) -> tuple[int, int]:
        return int(np.searchsorted(indptr, entry, side="right")) - 1, indices[entry]

    if data is not None:
        data = data[: len(indices)]
        if data.dtype == bool and data.all() and len(data) == len(indices):
            data = None
    low, high = (1.0, 1.0) if data is None else weight_range(data, len(indices), ids, ends, threads)
    weights = None if data is None or low == high else copied(data, np.float64, threads)
    if low > 0 and is_canonical(indptr, indices, weights, threads):
        return from_canonical(ids, indptr, indices, weights, high)
    return from_rows(ids, np.repeat(np.arange(ids.n, dtype=np.int32), np.diff(indptr)), indices, data, threads)


def is_canonical(indptr: Offsets, indices: Rows, weights: Floats | None, threads: int = 1) -> bool:
    """Whether the rows are sorted, free of loops and repeats, and symmetric. The arrays must be safe to walk.

    Symmetry is checked without jumping about: the hashes of the two triangles must have the same sum. The hash has a
    secret key, so an unsymmetric matrix passes with a chance of about 2^-64.
    """
    key = int.from_bytes(os.urandom(8))
    parts = list(pairwise(row_cuts(indptr, len(ranges(len(indices), 4 * threads))).tolist()))
    sums = parallel_map(lambda rows: _csr.imbalance(indptr, indices, weights, key, *rows), parts, threads)
    return None not in sums and sum(filter(None, sums)) % 2**64 == 0


def row_cuts(indptr: Offsets, parts: int) -> Array:
    """Bounds of `parts` ranges of CSR rows with about equally many entries."""
    offset = indptr.dtype.type  # to search for another type would copy `indptr`
    inner = [indptr.searchsorted(offset(i * int(indptr[-1]) // parts)) for i in range(1, parts)]
    return np.array([0, *inner, len(indptr) - 1], np.int64)


def from_rows(ids: VertexIds, source: Rows, target: Rows, weight: Array | None, threads: int = 1) -> Adjacency:
    """The graph of an edge list whose ends are valid rows."""
    weight = checked_weights(ids, source, target, weight, threads)
    indptr, indices, weights = building.from_edges(ids.n, source, target, weight, threads)
    if weights is None or len(weights) == 0:
        return from_canonical(ids, indptr, indices, None, 1.0)
    lightest, unit = merged_weight_range(ids, indices, weights, threads)
    return from_canonical(ids, indptr, indices, None if lightest == unit else weights, unit)


def checked_weights(ids: VertexIds, source: Rows, target: Rows, weight: Array | None, threads: int) -> Floats | None:
    """The weights of an edge list as float64, once they and the list's lengths have passed."""
    if len(source) != len(target):
        raise ValueError(f"source has {len(source)} entries but target has {len(target)}")
    if weight is None:
        return None
    weight_range(weight, len(source), ids, lambda entry: (source[entry], target[entry]), threads)
    return np.ascontiguousarray(weight, np.float64)


def merged_weight_range(ids: VertexIds, indices: Rows, weights: Floats, threads: int) -> tuple[float, float]:
    """The least and the largest weight, once repeats have been added up."""
    low, high = map(float, extremes(weights, threads))
    if high == np.inf:
        raise ValueError(f"repeated edges at vertex {ids.name(indices[weights.argmax()])} add up to an infinite weight")
    return low, high


def from_saved(ids: Array | None, indptr: Array, indices: Array, weights: Array | None, unit: float) -> Adjacency:
    """An adjacency from a file's read-only arrays, which are checked but not copied."""
    n = len(indptr) - 1
    unit = number("unit", unit)
    _check_indptr(n, indptr, len(indices))
    threads = thread_count(None)
    _check_range(indices, n, threads)
    names = VertexIds(n, ids)
    if weights is not None and (weights.shape != indices.shape or not 0 < weights.min() < weights.max() == unit):
        raise ValueError("its weights are out of range")
    if ids is not None and (ids.shape != (n,) or len(factorize(ids)[1]) != n):
        raise ValueError("its vertex ids are not distinct")
    if indptr[-1] != len(indices) or not is_canonical(indptr, indices, weights, threads):
        raise ValueError("its adjacency is not sorted and symmetric")
    return from_canonical(names, indptr, indices, weights, unit)


def from_canonical(ids: VertexIds, indptr: Offsets, indices: Rows, weights: Floats | None, unit: float) -> Adjacency:
    """Takes over arrays that are canonical already and that nobody else holds, and makes them read-only."""
    return Adjacency(ids, frozen(indptr), frozen(indices), None if weights is None else frozen(weights), unit)


def as_weights(weight: Any) -> Array:
    """A sequence of weights as an array of numbers."""
    values = as_values(weight, "weight")
    if values.dtype.kind != "O":
        return values
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"edge weights must be numbers: {error}") from None


def weight_range(
    weight: Array, m: int, ids: VertexIds, ends: Callable[[int], tuple[int, int]], threads: int = 1
) -> tuple[float, float]:
    """The least and the largest of `m` valid weights. `ends` gives an entry's rows, for the message."""
    if weight.dtype.kind not in "biuf":
        raise TypeError(f"edge weights must be real numbers, not {weight.dtype}")
    if weight.shape != (m,):
        raise ValueError(f"there are {m} edges but {len(weight)} weights")
    if m == 0:
        return 1.0, 1.0
    low, high = map(float, extremes(weight, threads))
    if not 0 <= low <= high < np.inf:
        entry = int(np.argmin((weight >= 0) & (weight <= np.finfo(np.float64).max)))
        a, b = ends(entry)
        raise ValueError(
            f"edge ({ids.name(a)}, {ids.name(b)}) has weight {weight[entry]}: "
            "weights are similarities, and must be finite and not negative"
        )
    return low, high


def checked_rows(indices: Array, n: int, threads: int) -> Rows:
    """A copy of `indices`, which must lie in range(n)."""
    _check_range(indices, n, threads)
    return copied(indices, np.int32, threads)


def _check_range(indices: Array, n: int, threads: int) -> None:
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise ValueError("malformed sparse matrix: its indices must be a vector of integers")
    low, high = extremes(indices, threads) if len(indices) else (0, -1)
    if low < 0 or high >= n:
        raise ValueError(f"malformed sparse matrix: index {indices[(indices < 0) | (indices >= n)][0]} is out of range")
