"""A sparse matrix times many columns at once, as in a step of diffusion along a graph's edges."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph._products import multiply
from spinelearn.graph.core import row_cuts

WORK_PER_THREAD = 3_000_000  # multiplications, counting a row or a column as several


def neighbour_sums(pattern: Any, entries: Array, field: Array, threads: int, out: Array | None = None) -> Array:
    """The matrix with these `entries`, times a field of any shape and of their type.

    `pattern` is a `Graph`, or a well-formed CSR matrix of any shape with fewer than 2³¹ columns. `out` saves the page
    faults of a new array. It is contiguous, like the result, and shares no memory with `field`.
    """
    indptr = pattern.indptr
    indices = pattern.indices.astype(np.int32, copy=False)
    n = len(indptr) - 1
    columns = np.ascontiguousarray(field, entries.dtype).reshape(len(field), -1)
    result = np.empty((n, *field.shape[1:]), entries.dtype) if out is None else out
    sums = result.reshape(n, columns.shape[1])
    work = (len(entries) + 4 * n) * (columns.shape[1] + 8)
    parts = max(1, min(threads, work // WORK_PER_THREAD))
    if parts == 1:
        multiply(indptr, indices, entries, columns, sums, 0, n)
        return result
    limits = row_cuts(indptr, parts)

    def part(i: int) -> None:
        multiply(indptr, indices, entries, columns, sums, limits[i], limits[i + 1])

    parallel_map(part, range(parts), parts)
    return result
