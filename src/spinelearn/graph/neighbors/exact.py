"""Exact Euclidean neighbours by brute force, from blocks of dot products, among dense or sparse rows."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.neighbors._nearest import Shortlists, SparseRows, offer
from spinelearn.graph.neighbors.points import squared_norms
from spinelearn.graph.neighbors.vectors import SPARE, Frame, Neighbors, Vectors, scale_for

BLOCK = 1024  # rows and columns of dot products that are computed at once
FEW_QUERIES = 2  # up to which differences are faster than moving all points into a frame
COMMON = 0.2  # the share of sparse rows from which a column is multiplied faster as a dense one


def own(points: Vectors, k: int, threads: int) -> Neighbors:
    """Each point's `k` nearest, itself among them, from half of all dot products.

    Dense rows are multiplied in float32, and a point whose answer that rounding leaves in doubt is redone.
    """
    sparse = sp.issparse(points.values)
    blocks = _Blocks.of(points, np.float64 if sparse else np.float32)
    lists = _shortlists(blocks, blocks, k + SPARE, threads)
    found = points.nearest_among(points, lists.indices, k, threads)
    if sparse:
        return found
    with np.errstate(over="ignore", invalid="ignore"):
        radius = found.distances[:, -1] * blocks.frame.scale
        rounding = 2e-7 * (4 + points.width**0.5) * (np.sqrt(blocks.norms) + radius) ** 2
        certain = (radius**2 < lists.squared_distances[:, -1] - rounding) | (radius == 0)
    doubtful = np.flatnonzero(~certain)
    if len(doubtful):
        found.distances[doubtful], found.indices[doubtful] = of(points.take(doubtful), points, k, threads)
    return found


def of(queries: Vectors, points: Vectors, k: int, threads: int) -> Neighbors:
    """The `k` points that are nearest to each query, from dot products in float64."""
    if queries.n <= FEW_QUERIES and not sp.issparse(points.values):
        return _by_differences(queries, points, k)
    blocks = _Blocks.of(points, np.float64)
    lists = _shortlists(blocks.alike(queries), blocks, k + SPARE, threads)
    return queries.nearest_among(points, lists.indices, k, threads)


def _by_differences(queries: Vectors, points: Vectors, k: int) -> Neighbors:
    distances = queries.distances_to(points, np.tile(np.arange(points.n, dtype=np.int64), (queries.n, 1)), 1)
    near = np.flatnonzero((distances <= np.partition(distances, k - 1)[:, k - 1 : k]).any(axis=0))
    indices = near[np.argsort(distances[:, near], kind="stable")[:, :k]]
    return Neighbors(np.take_along_axis(distances, indices, axis=1), indices)


class _Blocks:
    """Points in a frame, widened a block at a time. Of sparse rows, only the `common` columns become dense."""

    def __init__(self, points: Vectors, dtype: Any, common: Array | None, frame: Frame | None = None) -> None:
        self.n = points.n
        self.norms = np.zeros(self.n, dtype)  # squared, of the rows that `dense` has given
        self.rare: Any = None
        self._dtype = dtype
        self._common = common
        dense = points if common is None else Vectors(points.values[:, common].toarray(order="C"))
        self._kernel = dense.kernel()
        if frame is None:
            frame = dense.frame()
            if common is not None:
                frame = Frame(frame.origin, scale_for(abs(points.values.data[:: 1 + points.values.nnz // 1000])))
        self.frame = frame
        if common is not None:
            self.rare = points.values[:, ~common] * frame.scale
            self.rare_rows = SparseRows(self.rare)
            self._rare_norms = squared_norms(self.rare)

    @classmethod
    def of(cls, points: Vectors, dtype: Any) -> "_Blocks":
        if not sp.issparse(points.values):
            return cls(points, dtype, None)
        counts = np.bincount(points.values.indices, minlength=points.values.shape[1])
        common = counts >= COMMON * points.n
        common[0] = True  # so that no dense block is empty
        return cls(points, dtype, common)

    def alike(self, queries: Vectors) -> "_Blocks":
        return _Blocks(queries, self._dtype, self._common, self.frame)

    def dense(self, first: int) -> tuple[Floats, Floats]:
        """The dense columns of the block that starts at row `first`, and the squared norms of its whole rows."""
        block = np.empty((min(BLOCK, self.n - first), len(self.frame.origin)), self._dtype)
        self._kernel.move(first, *self.frame, block)
        norms = squared_norms(block)
        if self.rare is not None:
            norms += self._rare_norms[first : first + BLOCK]
        self.norms[first : first + BLOCK] = norms
        return block, norms


def _shortlists(queries: _Blocks, points: _Blocks, length: int, threads: int) -> Shortlists:
    """Each thread multiplies blocks of its own. If the queries are the points, one triangle serves both."""
    lists = Shortlists(queries.n, length)

    def compare(first_point: int, block: Floats, norms: Floats, index: SparseRows | None, first_query: int) -> None:
        query_block, query_norms = queries.dense(first_query)
        with np.errstate(over="ignore", invalid="ignore"):  # an outlier that float32 cannot hold is redone
            dots = query_block @ block.T
        if index is not None:
            queries.rare_rows.add_products(first_query, index, dots)
        offer(
            lists, dots, first_query, query_norms, first_point, norms, queries is points and first_query != first_point
        )

    for first in range(0, points.n, BLOCK):
        index = None if points.rare is None else SparseRows(points.rare[first : first + BLOCK].tocsc())
        starts = range(first if queries is points else 0, queries.n, BLOCK)
        with native_call(1 if len(starts) > 1 else threads):
            parallel_map(partial(compare, first, *points.dense(first), index), starts, threads)
    return lists
