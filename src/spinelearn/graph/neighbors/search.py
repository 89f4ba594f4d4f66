"""Nearest-neighbour search among feature vectors."""

from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.checks import optional_module
from spinelearn._utils.dense import WORK, blocks
from spinelearn._utils.parallel import cached_property, parallel_map
from spinelearn.graph.neighbors import _nearest
from spinelearn.graph.neighbors.native import native_call, with_openmp
from spinelearn.graph.neighbors.points import dense

TREE_DIMENSIONS = 12  # up to which a k-d tree beats brute force
BRUTE_FORCE_LIMIT = 2e13  # points² × dimensions, past which an approximate index takes over if it is installed
SPARE = 6  # candidates beyond k that float32 keeps, for float64 to choose among
BLOCK = 2048  # rows and columns of dot products that are computed at once
QUERIES = 20_000  # in one call to an index
FEW_POINTS = 2000  # up to which neither threads nor a better order of the queries pay

Pairs = tuple[Array, Array, Floats]  # one end, the other end, their distance


class Neighbors(NamedTuple):
    """A row for each query, nearest first. An index of -1 stands for no neighbour."""

    distances: Floats
    indices: Array


class Search:
    """Finds neighbours among `points` by a k-d tree, by brute force, by Faiss or by scikit-learn, as suits them.

    `approximate` = None uses Faiss only where brute force would take minutes.
    """

    def __init__(self, points: Any, metric: Any, threads: int, approximate: bool | None = False) -> None:
        self.points: Any = points if sp.issparse(points) else np.ascontiguousarray(points)
        self.metric = metric
        self.threads = threads
        self.n, dimension = points.shape
        self._dense_euclidean = metric == "euclidean" and not sp.issparse(points)
        if approximate is None:
            slow = dimension > TREE_DIMENSIONS and self.n**2 * dimension > BRUTE_FORCE_LIMIT
            approximate = self._dense_euclidean and slow and find_spec("faiss") is not None
        if approximate and not self._dense_euclidean:
            raise ValueError("the approximate index needs dense features and the Euclidean or the cosine metric")
        self._approximate = approximate
        self._by_tree = self._dense_euclidean and dimension <= TREE_DIMENSIONS and not approximate

    def own(self, k: int) -> Neighbors:
        """Each point's `k` nearest others, or all others if there are fewer."""
        k = min(k, self.n - 1)
        if k == 0:
            return Neighbors(np.empty((self.n, 0)), np.empty((self.n, 0), np.int64))
        if self._by_tree and self.n >= FEW_POINTS:
            return self._own_in_tree_order(k)
        if self._dense_euclidean and not self._by_tree and not self._approximate and self.n > k + SPARE + 1:
            return self._own_by_brute_force(k)
        return without_self(self.of(self.points, k + 1), np.arange(self.n), k)

    def of(self, queries: Any, k: int) -> Neighbors:
        """The `k` points that are nearest to each of `queries`."""
        if self._dense_euclidean:
            queries = dense(queries)
        parts = [self._query(queries[rows], min(k, self.n)) for rows in self._query_blocks(queries.shape[0])]
        return Neighbors(*map(np.concatenate, zip(*parts)))

    def within(self, radius: float) -> Pairs:
        """The pairs of points within `radius`, each at least one way round."""
        parts = self._pairs_by_trees(radius) if self._by_tree else self._pairs_by_scanning(radius)
        source, target, distances = map(np.concatenate, zip(*parts))
        return source, target, distances

    def _query_blocks(self, count: int) -> Iterator[slice]:
        """The queries for each call into a library. Ctrl-C is heard between calls."""
        if self._by_tree or self._approximate:
            return blocks(count, WORK // QUERIES)
        width = self.points.nnz // self.n if sp.issparse(self.points) else self.points.shape[1]
        return blocks(count, min(self.n * (width + 30), WORK // 256))

    def _query(self, queries: Any, k: int) -> Neighbors:
        if self._by_tree:
            workers = self.threads if len(queries) > 1000 else 1
            return Neighbors(*self._tree.query(queries, range(1, k + 1), workers=workers))
        if self._approximate:
            _, chosen = with_openmp(partial(self._faiss_index.search, self._as_float32(queries), k), self.threads)
            return self._with_exact_distances(queries, chosen)
        found = Neighbors(
            *with_openmp(partial(self._sklearn_index.kneighbors, self._shifted(queries), k), self.threads)
        )
        return self._with_exact_distances(queries, found.indices) if self._dense_euclidean else found

    def _with_exact_distances(self, queries: Floats, chosen: Array) -> Neighbors:
        """The `chosen` points of each query, sorted by their true distance and then by index."""
        chosen = np.sort(chosen.astype(np.int64), axis=1)
        queries = np.ascontiguousarray(queries)
        threads = self.threads if chosen.size * queries.shape[1] > 10**6 else 1
        jobs = list(zip(np.array_split(queries, threads), np.array_split(chosen, threads)))
        parts = parallel_map(lambda job: _nearest.distances(job[0], self.points, job[1]), jobs, threads)
        distances = np.concatenate(parts)
        order = np.argsort(distances, axis=1, kind="stable")
        return Neighbors(np.take_along_axis(distances, order, axis=1), np.take_along_axis(chosen, order, axis=1))

    # A k-d tree, for few dimensions

    @cached_property
    def _tree(self) -> Any:
        return _tree_of(self.points)

    def _own_in_tree_order(self, k: int) -> Neighbors:
        """In the tree's order near points follow each other, so their queries meet the same leaves."""
        order = self._tree.indices
        found = without_self(self.of(self.points.take(order, axis=0), k + 1), order, k)
        position = np.empty_like(order)
        position[order] = np.arange(self.n)
        return Neighbors(found.distances.take(position, axis=0), found.indices.take(position, axis=0))

    def _pairs_by_trees(self, radius: float) -> list[Pairs]:
        """Points go into compact groups, so that most pairs of groups are dismissed at once."""
        count = max(-(-self.n // QUERIES), self.threads if self.n > FEW_POINTS else 1)
        groups = np.array_split(self._tree.indices, count) if count > 1 else [np.arange(self.n)]
        trees = parallel_map(lambda rows: _tree_of(self.points[rows]), groups, self.threads)

        def pairs(both: tuple[int, int]) -> Pairs:
            i, j = both
            if i != j:
                found = trees[i].sparse_distance_matrix(trees[j], radius, output_type="ndarray")
                return groups[i][found["i"]], groups[j][found["j"]], found["v"]
            a, b = np.ascontiguousarray(trees[i].query_pairs(radius, output_type="ndarray").T, np.int64)
            points = trees[i].data
            distances = _nearest.distances(points.take(a, axis=0), points, b[:, None])
            return groups[i][a], groups[i][b], distances[:, 0]

        return parallel_map(pairs, list(combinations_with_replacement(range(count), 2)), self.threads)

    # Dot products in float32, for many dimensions

    @cached_property
    def _centre(self) -> Floats:
        return self.points.mean(axis=0)

    @cached_property
    def _scale(self) -> float:
        above = self.points.max(axis=0) - self._centre
        below = self._centre - self.points.min(axis=0)
        return float(max(above.max(), below.max())) or 1.0

    def _as_float32(self, points: Floats) -> Array:
        """Centred and scaled, so that dot products neither swamp the distances nor overflow."""
        return ((points - self._centre) / self._scale).astype(np.float32)

    def _own_by_brute_force(self, k: int) -> Neighbors:
        """Half of all dot products, in float32. A point whose answer that rounding leaves in doubt is redone."""
        points = self._as_float32(self.points)
        norms = np.einsum("ij,ij->i", points, points)
        farthest = np.full(self.n, np.inf, np.float32)  # the squared distance of each point's farthest candidate
        heaps = np.empty((self.n, k + SPARE, 2), np.int32)  # pairs of a float32's bits and an index
        heaps[:, :, 0] = np.float32(np.inf).view(np.int32)
        heaps[:, :, 1] = -1
        for i, j in combinations_with_replacement(range(0, self.n, BLOCK), 2):
            with native_call(self.threads):
                dots = points[i : i + BLOCK] @ points[j : j + BLOCK].T
            _nearest.offer(dots, i, j, norms, heaps, farthest)

        candidates = self._with_exact_distances(self.points, heaps[:, :, 1])
        distances = candidates.distances[:, :k].copy()
        indices = candidates.indices[:, :k].copy()
        radius = distances[:, -1] / self._scale
        rounding = 2e-7 * (4 + points.shape[1] ** 0.5) * (np.sqrt(norms) + radius) ** 2
        doubtful = np.flatnonzero((radius**2 > farthest - rounding) & (radius > 0))
        if len(doubtful):
            distances[doubtful], indices[doubtful] = without_self(self.of(self.points[doubtful], k + 1), doubtful, k)
        return Neighbors(distances, indices)

    @cached_property
    def _faiss_index(self) -> Any:
        """Points are sorted into about 2 sqrt(n) cells, of which a query searches the nearest 24."""
        with native_call():
            faiss = optional_module("faiss", "approximate", "approximate search")
        points = self._as_float32(self.points)
        cells = max(1, min(int(2 * self.n**0.5), self.n // 40))
        index = faiss.index_factory(points.shape[1], f"IVF{cells},Flat")
        index.cp.max_points_per_centroid = 50
        index.cp.min_points_per_centroid = 1
        index.nprobe = 24
        with_openmp(partial(index.train, points), self.threads)
        with_openmp(partial(index.add, points), self.threads)
        return index

    # scikit-learn, for all else

    @cached_property
    def _sklearn_index(self) -> Any:
        with native_call():
            from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(metric=self.metric, n_jobs=self.threads).fit(self._shifted(self.points))

    def _shifted(self, points: Any) -> Any:
        """scikit-learn takes Euclidean distances from dot products, in which a large offset would swamp them."""
        return points - self.points[0] if self._dense_euclidean else points

    def _pairs_by_scanning(self, radius: float) -> Iterator[Pairs]:
        for rows in self._query_blocks(self.n):
            scan = partial(self._sklearn_index.radius_neighbors, self._shifted(self.points[rows]), radius)
            distances, others = with_openmp(scan, self.threads)
            own = np.repeat(np.arange(len(others)) + rows.start, [len(row) for row in others])
            yield own, np.concatenate(others), np.concatenate(distances)


def _tree_of(points: Floats) -> Any:
    return _tree_class()(points, leafsize=24, balanced_tree=False)


@cache
def _tree_class() -> Any:
    with native_call():
        from scipy.spatial import KDTree

    return KDTree


def without_self(found: Neighbors, own: Array, k: int) -> Neighbors:
    """The first `k` of each row that are not its `own` index. A row with fewer ends in index -1."""
    distances, indices = found
    is_self = indices == own[:, None]
    if indices.shape[1] > k and is_self[:, 0].all() and np.count_nonzero(is_self) == len(own):
        return Neighbors(distances[:, 1 : k + 1], indices[:, 1 : k + 1])
    self_last = np.argsort(is_self, axis=1, kind="stable")[:, :k]
    indices = np.where(is_self, -1, indices)
    return Neighbors(np.take_along_axis(distances, self_last, axis=1), np.take_along_axis(indices, self_last, axis=1))
