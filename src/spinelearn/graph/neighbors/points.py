"""Matrices with a row for each point, dense or CSR."""

from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils import _factorize
from spinelearn._utils.arrays import Array, Floats, Rows, real_array

MANY_COLUMNS = 32  # from which a row is taken for one vector, such as an image, and not for a list of measurements


def as_matrix(X: Any) -> Any:
    """`X` as an array or a CSR matrix that is not empty."""
    matrix = sp.csr_matrix(X) if sp.issparse(X) else np.asarray(X)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"X must have a row for each point and at least one column, not shape {matrix.shape}")
    return matrix


def checked_points(X: Any) -> Any:
    """`X` as a finite float64 matrix."""
    points = as_matrix(X)
    if sp.issparse(points):
        real_array(points.data, "X")
        return points.astype(np.float64, copy=False)
    if points.dtype.kind == "O":
        points = points.astype(np.float64)
    return np.ascontiguousarray(real_array(points, "X"))


def dense(matrix: Any) -> Array:
    return matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)


def mostly_zero(points: Any) -> bool:
    """Whether there are many columns, and nine cells in ten are zero, as in word counts."""
    n, width = points.shape
    if width < MANY_COLUMNS:
        return False
    cells = points.data if sp.issparse(points) else points
    return bool(np.count_nonzero(cells != 0) < 0.1 * n * width)


def squared_norms(points: Any) -> Floats:
    if sp.issparse(points):
        return np.asarray(points.multiply(points).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", points, points)


def empty_rows(points: Any) -> Array:
    """The mask of the rows that are all zero."""
    return (points != 0).getnnz(axis=1) == 0 if sp.issparse(points) else ~points.any(axis=1)


def unit_rows(points: Any) -> Any:
    """A copy with each row scaled to length 1. A row of zeros stays so."""
    norms = np.sqrt(squared_norms(points))
    norms[norms == 0] = 1
    if sp.issparse(points):
        return sp.csr_matrix(sp.diags_array(1 / norms) @ points)
    return points / norms[:, None]


def group_equal_rows(points: Any) -> tuple[Rows, Array]:
    """The number of each row's group, in order of first appearance, and the first row of each group."""
    if not sp.issparse(points):
        points = np.ascontiguousarray(points, np.float64)
        checksums = np.sort(np.einsum("ij->i", points.view(np.uint64)))
        if (checksums[1:] != checksums[:-1]).all():  # the usual case, found several times faster than by hashing
            return np.arange(len(points), dtype=np.int32), np.arange(len(points))
        return _factorize.of_bytes(points.ravel().view(np.uint8), len(points), points[0].nbytes)
    points = points.copy()
    points.sum_duplicates()
    points.eliminate_zeros()
    rows = (slice(start, stop) for start, stop in pairwise(points.indptr.tolist()))
    return _factorize.of_objects([points.indices[row].tobytes() + points.data[row].tobytes() for row in rows])


def without_rounding_below_zero(distances: Floats) -> Floats:
    """Distances that come from dot products may fall just below zero. One that is really negative is an error."""
    lowest = distances.min(initial=0)
    if lowest >= 0:
        return distances
    if lowest < -max(1e-3 * distances.max(), 1e-5):
        raise ValueError(f"distances must not be negative, but one is {lowest:g}: are they similarities?")
    return np.maximum(distances, 0)
