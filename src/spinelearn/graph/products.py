"""One step of diffusion along a graph's edges, for many columns at once."""

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph._products import multiply
from spinelearn.graph.core import Graph, row_cuts

WORK_PER_THREAD = 3_000_000  # multiplications, counting a row or a column as several


def neighbour_sums(graph: Graph, entries: Array, field: Array, threads: int, out: Array | None = None) -> Array:
    """The matrix with the pattern of `graph` and these `entries`, times a field of any shape and of their type.

    `out` saves the page faults of a new array. It is contiguous, like the result, and shares no memory with `field`.
    """
    columns = np.ascontiguousarray(field, entries.dtype).reshape(len(field), -1)
    sums = np.empty_like(columns) if out is None else out.reshape(columns.shape)
    work = (len(entries) + 4 * len(field)) * (columns.shape[1] + 8)
    parts = max(1, min(threads, work // WORK_PER_THREAD))
    if parts == 1:
        multiply(graph.indptr, graph.indices, entries, columns, sums, 0, len(sums))
        return sums.reshape(field.shape)
    limits = row_cuts(graph.indptr, parts)

    def part(i: int) -> None:
        multiply(graph.indptr, graph.indices, entries, columns, sums, limits[i], limits[i + 1])

    parallel_map(part, range(parts), parts)
    return sums.reshape(field.shape)
