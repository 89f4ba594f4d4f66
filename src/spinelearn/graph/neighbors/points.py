"""Matrices with a row for each point, dense or CSR."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils import _factorize
from spinelearn._utils.arrays import Array, Floats, real_array, well_formed
from spinelearn._utils.dense import WORK, blocks
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.neighbors._dense import DenseRows

MANY_COLUMNS = 32  # from which a row is taken for one vector, such as an image, and not for a list of measurements


def as_matrix(X: Any, name: str = "X") -> Any:
    """`X` as an array or a CSR matrix that is not empty."""
    matrix = sp.csr_matrix(well_formed(X, name)) if sp.issparse(X) else np.asarray(X)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"{name} must have a row for each point and at least one column, not shape {matrix.shape}")
    return matrix


def stored_points(X: Any) -> Any:
    """`X` as the kernels read it: canonical CSR of float64, or an array in the least precision that holds it."""
    points = as_matrix(X)
    if points.dtype.kind not in "biufO":
        raise TypeError(f"X must hold real numbers, not {points.dtype}")
    if not sp.issparse(points):
        exact = (dtype for dtype in (np.uint8, np.float16, np.float32) if np.can_cast(points.dtype, dtype))
        return np.require(points, next(exact, np.float64), ["C", "A"])
    points = points.astype(np.float64)
    points.sum_duplicates()
    points.eliminate_zeros()
    return points


def checked_points(X: Any) -> Any:
    """`X` as a finite float64 matrix."""
    points = stored_points(X)
    if sp.issparse(points):
        real_array(points.data, "X")
        return points
    return real_array(points, "X")


class Summary(NamedTuple):
    """What one pass over a matrix tells of each row."""

    squared_norms: Floats
    fingerprints: Floats  # equal for equal rows, and seldom for others
    nonzeros: Array


def summarise(points: Any, threads: int) -> Summary:
    """The summary of `stored_points`, which must be finite."""
    n, width = points.shape
    if sp.issparse(points):
        real_array(points.data, "X")
        directed = sp.csr_matrix(
            (points.data * np.sin(points.indices + 1.0), points.indices, points.indptr), (n, width)
        )
        return Summary(squared_norms(points), np.asarray(directed.sum(axis=1)).ravel(), np.diff(points.indptr))
    kernel = DenseRows(points, np.ones(n))
    direction = np.sin(np.arange(width) + 1.0)
    found = np.empty((n, 3))
    parallel_map(lambda rows: kernel.summarise(rows.start, direction, found[rows]), stretches(n, width), threads)
    summary = Summary(*found.T)
    for row in np.flatnonzero(~np.isfinite(summary.squared_norms)):
        real_array(points[row], "X")
    return summary


def stretches(count: int, work_each: int) -> list[slice]:
    """range(`count`) in parts of about a millisecond's work, for threads to share."""
    return list(blocks(count, work_each * (WORK // 2**21)))


def dense(matrix: Any) -> Array:
    return matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)


def mostly_zero(points: Any, nonzeros: int | None = None) -> bool:
    """Whether there are many columns, and nine cells in ten are zero, as in word counts."""
    n, width = points.shape
    if width < MANY_COLUMNS:
        return False
    if nonzeros is None:
        nonzeros = int(np.count_nonzero((points.data if sp.issparse(points) else points) != 0))
    return bool(nonzeros < 0.1 * n * width)


def squared_norms(points: Any) -> Floats:
    if sp.issparse(points):
        return np.asarray(points.multiply(points).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", points, points)


def unit_rows(points: Any) -> Any:
    """A copy with each row scaled to length 1. A row of zeros stays so."""
    norms = np.sqrt(squared_norms(points))
    norms[norms == 0] = 1
    if sp.issparse(points):
        scaled = points.data * np.repeat(1 / norms, np.diff(points.indptr))
        return sp.csr_matrix((scaled, points.indices, points.indptr), points.shape, copy=True)
    return points / norms[:, None]


def group_equal_rows(points: Any, fingerprints: Floats) -> tuple[Array, Array]:
    """The number of each row's group, in order of first appearance, and the first row of each group."""
    first_copy = np.arange(len(fingerprints))
    ordered = np.sort(fingerprints)
    if (ordered[1:] > ordered[:-1]).all():
        return first_copy, first_copy
    _, kind, counts = np.unique(fingerprints, return_inverse=True, return_counts=True)
    suspects = np.flatnonzero(counts[kind] > 1)
    alike = points[suspects]
    if sp.issparse(alike):
        rows = (slice(start, stop) for start, stop in pairwise(alike.indptr.tolist()))
        codes, firsts = _factorize.of_objects(
            [alike.indices[row].tobytes() + alike.data[row].tobytes() for row in rows]
        )
    else:
        codes, firsts = _factorize.of_bytes(alike.ravel().view(np.uint8), len(alike), points[0].nbytes)
    first_copy[suspects] = suspects[firsts[codes]]
    firsts, groups = np.unique(first_copy, return_inverse=True)
    return groups, firsts


def without_rounding_below_zero(distances: Floats) -> Floats:
    """Distances that come from dot products may fall just below zero. One that is really negative is an error."""
    lowest = distances.min(initial=0)
    if lowest >= 0:
        return distances
    if lowest < -max(1e-3 * distances.max(), 1e-5):
        raise ValueError(f"distances must not be negative, but one is {lowest:g}: are they similarities?")
    return np.maximum(distances, 0)
