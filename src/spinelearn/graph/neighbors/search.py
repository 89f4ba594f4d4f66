"""Nearest-neighbour search among feature vectors."""

from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, real_array
from spinelearn._utils.checks import optional_module
from spinelearn._utils.dense import WORK, blocks
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.neighbors import _nearest

TREE_DIMENSIONS = 12  # up to which a k-d tree beats brute force
BRUTE_FORCE_LIMIT = 2e13  # points² × dimensions, past which an approximate index takes over if it is installed
SPARE = 6  # candidates beyond k that float32 keeps, for float64 to choose among
BLOCK = 2048
QUERIES = 20_000  # in one call to an index


def checked_points(X: Any) -> Any:
    """`X` as a float64 matrix, dense or CSR."""
    points = sp.csr_matrix(X, dtype=np.float64) if sp.issparse(X) else np.asarray(X)
    if points.ndim != 2 or 0 in points.shape:
        raise ValueError(f"X must have a row for each point and at least one column, not shape {points.shape}")
    if sp.issparse(points):
        real_array(points.data, "X")
        return points
    return np.ascontiguousarray(real_array(points.astype(np.float64) if points.dtype.kind == "O" else points, "X"))


class Search:
    """`approximate` = None uses the approximate index only where brute force would take minutes."""

    def __init__(self, points: Any, metric: str, threads: int, approximate: bool | None = False) -> None:
        self.points, self.metric, self.threads, (self.n, dimension) = points, metric, threads, points.shape
        self._plain = metric == "euclidean" and not sp.issparse(points)
        if approximate and not self._plain:
            raise ValueError("the approximate index needs dense features and the Euclidean metric")
        large = dimension > TREE_DIMENSIONS and self.n**2 * dimension > BRUTE_FORCE_LIMIT
        self._approximate = self._plain and large and find_spec("faiss") if approximate is None else approximate
        self._low = self._plain and dimension <= TREE_DIMENSIONS

    def own(self, k: int) -> tuple[Floats, Array]:
        """Distances and indices of each point's `k` nearest others, nearest first; fewer if there are fewer."""
        k = min(k, self.n - 1)
        if k == 0:
            return np.empty((self.n, 0)), np.empty((self.n, 0), np.int64)
        if self._plain and not self._low and not self._approximate and self.n > k + SPARE + 1:
            return self._by_brute_force(k)
        if not self._low or self._approximate or self.n < 2000:
            return without_self(*self.of(self.points, k + 1), np.arange(self.n), k)
        order = self._tree.indices  # near points follow each other, and meet the same leaves
        distances, indices = without_self(*self.of(self.points.take(order, axis=0), k + 1), order, k)
        rank = np.empty_like(order)
        rank[order] = np.arange(self.n)
        return distances.take(rank, axis=0), indices.take(rank, axis=0)

    def of(self, queries: Any, k: int) -> tuple[Floats, Array]:
        """The same for the points nearest to each of `queries`."""
        k = min(k, self.n)
        queries = queries.toarray() if self._plain and sp.issparse(queries) else queries
        parts = [self._query(queries[rows], k) for rows in self._stretches(queries.shape[0])]
        return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])

    def within(self, radius: float) -> tuple[Array, Array, Floats]:
        """Pairs of points within `radius`, each at least one way round, and their distances."""
        parts = self._pairs_by_trees(radius) if self._low else self._pairs_by_scanning(radius)
        a, b, distances = map(np.concatenate, zip(*parts))
        return a, b, distances

    def _pairs_by_trees(self, radius: float) -> list[tuple[Array, Array, Floats]]:
        """Points go into compact groups, so that most pairs of groups are dismissed at once."""
        count = max(-(-self.n // QUERIES), self.threads if self.n > 2000 else 1)
        groups = np.array_split(self._tree.indices, count) if count > 1 else [np.arange(self.n)]
        trees = parallel_map(lambda rows: _tree_of(self.points[rows]), groups, self.threads)

        def pairs(both: tuple[int, int]) -> tuple[Array, Array, Floats]:
            i, j = both
            if i != j:
                found = trees[i].sparse_distance_matrix(trees[j], radius, output_type="ndarray")
                return groups[i][found["i"]], groups[j][found["j"]], found["v"]
            a, b = np.ascontiguousarray(trees[i].query_pairs(radius, output_type="ndarray").T, np.int64)
            points = trees[i].data
            return groups[i][a], groups[i][b], _nearest.distances(points.take(a, axis=0), points, b[:, None])[:, 0]

        return parallel_map(pairs, list(combinations_with_replacement(range(count), 2)), self.threads)

    def _pairs_by_scanning(self, radius: float) -> Iterator[tuple[Array, Array, Floats]]:
        for rows in self._stretches(self.n):
            queries = self.points[rows] - self.points[0] if self._plain else self.points[rows]
            distances, others = self._general.radius_neighbors(queries, radius)
            own = np.repeat(np.arange(len(others)) + rows.start, [len(row) for row in others])
            yield own, np.concatenate(others), np.concatenate(distances)

    def _stretches(self, count: int) -> Iterator[slice]:
        """Of queries for one call into a library, between which Ctrl-C is heard."""
        width = self.points.nnz // self.n if sp.issparse(self.points) else self.points.shape[1]
        indexed = self._low or self._approximate
        return blocks(count, WORK // QUERIES if indexed else min(self.n * (width + 30), WORK // 256))

    @cached_property
    def _frame(self) -> tuple[Floats, float]:
        """A centre and a scale that keep dot products from swamping the distances or overflowing."""
        centre = self.points.mean(axis=0)
        return centre, float(
            max((self.points.max(axis=0) - centre).max(), (centre - self.points.min(axis=0)).max())
        ) or 1.0

    def _framed(self, points: Floats, dtype: Any) -> Array:
        return ((points - self._frame[0]) / self._frame[1]).astype(dtype, copy=False)

    @cached_property
    def _general(self) -> Any:
        from sklearn.neighbors import NearestNeighbors

        points = self.points - self.points[0] if self._plain else self.points
        return NearestNeighbors(metric=self.metric, n_jobs=self.threads).fit(points)

    @cached_property
    def _tree(self) -> Any:
        return _tree_of(self.points)

    @cached_property
    def _cells(self) -> Any:
        """Points are sorted into about 2 sqrt(n) cells, of which a query searches the nearest 24."""
        faiss, points = (
            optional_module("faiss", "approximate", "approximate search"),
            self._framed(self.points, np.float32),
        )
        index = faiss.index_factory(points.shape[1], f"IVF{max(1, min(int(2 * self.n**0.5), self.n // 40))},Flat")
        index.cp.max_points_per_centroid, index.cp.min_points_per_centroid, index.nprobe = 50, 1, 24
        index.train(points)
        index.add(points)
        return index

    def _query(self, queries: Any, k: int) -> tuple[Floats, Array]:
        if self._approximate:
            return self._measured(queries, self._cells.search(self._framed(queries, np.float32), k)[1])
        if self._low:
            return self._tree.query(queries, range(1, k + 1), workers=self.threads if len(queries) > 1000 else 1)
        if self._plain:
            return self._measured(queries, self._general.kneighbors(queries - self.points[0], k, return_distance=False))
        return self._general.kneighbors(queries, k)

    def _measured(self, queries: Floats, chosen: Array) -> tuple[Floats, Array]:
        """Exact distances to `chosen`, with both sorted by distance and then by index."""
        chosen, queries = np.sort(chosen.astype(np.int64), axis=1), np.ascontiguousarray(queries)
        parts = self.threads if chosen.size * queries.shape[1] > 10**6 else 1
        jobs = list(zip(np.array_split(queries, parts), np.array_split(chosen, parts)))
        found = np.concatenate(parallel_map(lambda job: _nearest.distances(job[0], self.points, job[1]), jobs, parts))
        order = np.argsort(found, axis=1, kind="stable")
        return np.take_along_axis(found, order, axis=1), np.take_along_axis(chosen, order, axis=1)

    def _by_brute_force(self, k: int) -> tuple[Floats, Array]:
        """Half of all dot products, in float32. A point whose answer that rounding leaves in doubt is redone."""
        points = self._framed(self.points, np.float32)
        norms, worst = np.einsum("ij,ij->i", points, points), np.full(self.n, np.inf, np.float32)
        heaps = np.empty((self.n, k + SPARE, 2), np.int32)
        heaps[:, :, 0], heaps[:, :, 1] = worst[:1].view(np.int32), -1
        for i in range(0, self.n, BLOCK):
            for j in range(i, self.n, BLOCK):
                _nearest.offer(points[i : i + BLOCK] @ points[j : j + BLOCK].T, i, j, norms, heaps, worst)
        distances, indices = (found[:, :k].copy() for found in self._measured(self.points, heaps[:, :, 1]))
        reach = distances[:, -1] / self._frame[1]
        rounding = 2e-7 * (4 + points.shape[1] ** 0.5) * (np.sqrt(norms) + reach) ** 2
        doubtful = np.flatnonzero((reach**2 > worst - rounding) & (reach > 0))
        if len(doubtful):
            distances[doubtful], indices[doubtful] = without_self(*self.of(self.points[doubtful], k + 1), doubtful, k)
        return distances, indices


def _tree_of(points: Floats) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, leafsize=24, balanced_tree=False)


def without_self(distances: Floats, indices: Array, own: Array, k: int) -> tuple[Floats, Array]:
    """The first `k` of each row that are not its `own` index. A row with fewer ends in index -1."""
    is_self = indices == own[:, None]
    if indices.shape[1] > k and is_self[:, 0].all() and np.count_nonzero(is_self) == len(own):
        return distances[:, 1 : k + 1], indices[:, 1 : k + 1]
    order = np.argsort(is_self, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, axis=1), np.take_along_axis(
        np.where(is_self, -1, indices), order, axis=1
    )
