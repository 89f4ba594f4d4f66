"""From a user's matrix to an `SDDM`: checked, copied, and split into weights and excess."""

import os
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Offsets, Rows
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph import canonical
from spinelearn.graph.core import Graph
from spinelearn.solvers.laplacian import _sddm
from spinelearn.solvers.laplacian.sddm import SDDM, row_ranges

EPSILON = float(np.finfo(np.float64).eps)
EPSILON_32 = float(np.finfo(np.float32).eps)
SAMPLE = 200  # entries that suggest whether the weights are all equal


class Survey(NamedTuple):
    """What a pass finds in the nonzeros off the diagonal of some rows, whose negatives are the weights."""

    entries: int
    lightest: float
    heaviest: float
    largest_column: int  # of any entry, read as unsigned
    balance: int  # the sum of their signed hashes


class Split(NamedTuple):
    """A matrix without its diagonal. Without `weights`, all weigh `survey.lightest`."""

    indptr: Offsets
    indices: Rows
    weights: Floats | None
    diagonal: Floats  # set only where the row's sum is not 0
    row_sums: Floats
    survey: Survey


def rounding_of(values: Any) -> float:
    """The relative rounding that the type of `values` implies."""
    dtype = getattr(values, "dtype", None)
    return max(float(np.finfo(dtype).eps), EPSILON) if isinstance(dtype, np.dtype) and dtype.kind == "f" else EPSILON


def as_sddm(matrix: Any, threads: int) -> tuple[SDDM, float, float]:
    """`matrix` as weights and excess; the unit of these; and the rounding that it has suffered."""
    matrix = canonical.square_matrix(matrix)
    if matrix.format == "coo":
        matrix = sp.csr_array((matrix.data, (matrix.row, matrix.col)), shape=matrix.shape)
    indptr, indices, weights, diagonal, excess, survey = _split(*_csr_arrays(matrix, threads), threads)
    if survey.largest_column >= max(len(excess), 1):
        index = np.uint32(survey.largest_column).astype(np.int32)
        raise ValueError(f"malformed sparse matrix: index {index} is out of range")
    rows = np.flatnonzero(excess != 0)
    for row in rows[~np.isfinite(excess[rows])]:
        raise ValueError(f"the matrix must be finite, but row {row} is not")
    rounding = rounding_of(matrix)
    heaviest = survey.heaviest
    asymmetry = 0.0
    if survey.lightest < 0 or survey.balance:
        weights = np.full(len(indices), survey.lightest) if weights is None else weights
        graph, asymmetry = _symmetrised(sp.csr_array((weights, indices, indptr), shape=matrix.shape), rounding)
        indptr, indices, weights, heaviest = graph.indptr, graph.indices, graph.weights, graph.unit
    lengths = indptr[1:][rows] - indptr[rows]
    excess[rows], rounding = _excess(rows, excess[rows], diagonal[rows], lengths, rounding, asymmetry)
    if heaviest == 1 or (weights is not None and 1e-3 < heaviest < 1e3):
        return SDDM(indptr, indices, weights, excess), 1.0, rounding
    return SDDM(indptr, indices, None if weights is None else weights / heaviest, excess / heaviest), heaviest, rounding


def _csr_arrays(matrix: Any, threads: int) -> tuple[Offsets, Rows, Floats]:
    """In the types that `_split` reads. Its own pass checks the range of 32-bit indices."""
    n = matrix.shape[0]
    indptr = canonical.checked_indptr(n, matrix.indptr, len(matrix.indices))
    indices = matrix.indices[: indptr[-1]]
    if indices.dtype != np.int32 or indices.ndim != 1:
        indices = canonical.checked_rows(indices, n, threads)
    if matrix.dtype.kind not in "biuf" or matrix.data[: len(indices)].shape != indices.shape:
        raise ValueError(f"the matrix must hold one real number for each index, not {matrix.data.shape} {matrix.dtype}")
    return indptr, np.ascontiguousarray(indices), np.ascontiguousarray(matrix.data[: len(indices)], np.float64)


def _split(indptr: Offsets, indices: Rows, data: Floats, threads: int) -> Split:
    """One pass will do if each row has its diagonal and no zeros, and a sample shows whether weights differ."""
    ranges = row_ranges(indptr, threads)
    counts = [max(int(indptr[last] - indptr[first]) - (last - first), 0) for first, last in ranges]
    sample = data[:: len(data) // SAMPLE + 1]
    weighted = _differ(sample[sample < 0])
    key = int.from_bytes(os.urandom(8))
    n = len(indptr) - 1
    while True:
        places = [0, *accumulate(counts)]
        weights = np.empty(places[-1]) if weighted else None
        arrays = np.zeros(n + 1, indptr.dtype), np.empty(places[-1], np.int32), weights, np.empty(n), np.empty(n)
        tasks = [
            partial(_sddm.split, indptr, indices, data, key, *arrays, first, last, start, stop)
            for (first, last), (start, stop) in zip(ranges, pairwise(places))
        ]
        parts = parallel_map(lambda task: Survey(*task()), tasks, threads)
        survey = _joined(parts)
        found = [part.entries for part in parts], survey.lightest < survey.heaviest
        if found == (counts, weighted):
            return Split(*arrays, survey)
        counts, weighted = found


def _differ(values: Floats) -> bool:
    return bool(np.count_nonzero(values != values[:1]))


def _joined(parts: list[Survey]) -> Survey:
    filled = [part for part in parts if part.entries]
    return Survey(
        sum(part.entries for part in filled),
        min((part.lightest for part in filled), default=1.0),
        max((part.heaviest for part in filled), default=1.0),
        max(part.largest_column for part in parts),
        sum(part.balance for part in parts) % 2**64,
    )


def _symmetrised(weights: sp.csr_array, rounding: float) -> tuple[Graph, float]:
    """The graph of weights that may be unsorted, repeated, or unsymmetric by rounding; and their relative asymmetry."""
    weights.sum_duplicates()
    for i, j in zip(*(weights < 0).nonzero()):
        raise ValueError(
            f"the matrix is not SDDM: the entry at ({i}, {j}) is positive; for an adjacency matrix, pass Graph(matrix)"
        )
    differences = abs(weights - weights.T)
    for i, j in zip(*(differences > 64 * max(rounding, EPSILON_32) * weights).nonzero()):
        raise ValueError(f"the matrix is not SDDM: the entry at ({i}, {j}) is unlike its mirror image")
    shares = differences.sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)
    return Graph(weights), float(shares.max(initial=0))


def _excess(
    rows: Array, row_sums: Floats, diagonal: Floats, lengths: Rows, rounding: float, asymmetry: float
) -> tuple[Floats, float]:
    """The sums of `rows`, with those that are only rounding set to 0; and the rounding that they show.

    A row that sums to less than 0 proves rounding, whatever the type of the matrix says, and shows its size. Without
    that proof a small excess is believed, as it may be all that keeps the matrix regular.
    """
    size = np.abs(diagonal)
    if not asymmetry and (row_sums > 8 * max(rounding, EPSILON_32) * (size * lengths)).all():
        return row_sums, rounding

    def noise(epsilon: float) -> Floats:
        """The most that rounding can leave in each row's sum."""
        return size * (epsilon * lengths + (4 * epsilon + asymmetry))

    bound = noise(rounding)
    deficient = row_sums < -bound
    if asymmetry > 64 * rounding or deficient.any():
        rounding = max(rounding, EPSILON_32)
        bound = noise(rounding)
        deficient = row_sums < -bound
    for row, total in zip(rows[deficient], row_sums[deficient]):
        raise ValueError(f"the matrix is not SDDM: row {row} sums to {total:g}, so its diagonal does not dominate")
    likely = max(4 * rounding, asymmetry, 1e-13)
    if rounding > EPSILON:
        short = row_sums < 0
        likely = max(likely, 4 * (-row_sums[short] / size[short]).max(initial=0))
    row_sums[row_sums <= np.minimum(bound, likely * size)] = 0
    return row_sums, rounding
