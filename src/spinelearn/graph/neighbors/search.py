"""Nearest-neighbour search among feature vectors: the choice of a method."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.dense import WORK, blocks
from spinelearn._utils.native import native_call, with_openmp
from spinelearn._utils.parallel import cached_property, parallel_map
from spinelearn.graph.neighbors import exact
from spinelearn.graph.neighbors.approximate import ApproximateSearch
from spinelearn.graph.neighbors.points import dense, stored_points
from spinelearn.graph.neighbors.vectors import Neighbors, Vectors, without_self

TREE_DIMENSIONS = 12  # up to which a k-d tree beats brute force
EXACT_POINTS = 15_000  # up to which the search is exact by default
POINTS_PER_NEIGHBOR = 100  # up to which the search is always exact
TREE_QUERIES = 1000  # in one call to a tree
GROUP_POINTS = 20_000  # in one tree, in the search for pairs
FEW_POINTS = 2000  # up to which neither threads nor a better order of the queries pay

Pairs = tuple[Array, Array, Floats]  # one end, the other end, their distance


class Effort(NamedTuple):
    """How a search may be approximate."""

    approximate: bool | None = False  # None is for many points only
    recall: float = 0.99
    seed: int = 0


EXACT = Effort()


class Search:
    """Finds neighbours among `points` by a k-d tree, by brute force, by cells or by scikit-learn, as suits them.

    With the Euclidean metric, `points` and queries may be `Vectors`.
    """

    def __init__(self, points: Any, metric: Any, threads: int, effort: Effort = EXACT) -> None:
        self._vectors = points if isinstance(points, Vectors) else Vectors(stored_points(points))
        self.points = self._vectors.values
        self.metric = metric
        self.threads = threads
        self.n, dimension = self.points.shape
        self._effort = effort
        self._index: ApproximateSearch | None = None
        self._euclidean = metric == "euclidean"
        if effort.approximate and not self._euclidean:
            raise ValueError("approximate search needs the Euclidean or the cosine metric")
        dense_euclidean = self._euclidean and not sp.issparse(self.points)
        self._by_tree = dense_euclidean and dimension <= TREE_DIMENSIONS and not effort.approximate
        approximate = self.n > EXACT_POINTS if effort.approximate is None else effort.approximate
        self._approximate = dense_euclidean and approximate and effort.recall < 1

    def own(self, k: int) -> Neighbors:
        """Each point's `k` nearest others, or all others if there are fewer."""
        k = min(k, self.n - 1)
        if k == 0:
            return Neighbors(np.empty((self.n, 0)), np.empty((self.n, 0), np.int64))
        if self._by_tree and self.n >= FEW_POINTS:
            return self._own_in_tree_order(k)
        if self._by_tree or not self._euclidean:
            found = self.of(self._vectors, k + 1)
        elif self._by_cells(k):
            found = self._index_for(k + 1).own(k + 1)
        else:
            found = exact.own(self._vectors, k + 1, self.threads)
        return without_self(found, np.arange(self.n), k)

    def of(self, queries: Any, k: int) -> Neighbors:
        """The `k` points that are nearest to each of `queries`."""
        k = min(k, self.n)
        if not isinstance(queries, Vectors):
            queries = Vectors(stored_points(queries))
        if not self._euclidean:
            return self._of_sklearn(queries.widened(), k)
        if sp.issparse(queries.values) != sp.issparse(self.points):
            converted = sp.csr_matrix(queries.widened()) if sp.issparse(self.points) else dense(queries.values)
            queries = Vectors(converted)
        if self._by_tree:
            return self._of_tree(queries.widened(), k)
        if self._by_cells(k):
            return self._index_for(k + 1).of(queries, k)
        return exact.of(queries, self._vectors, k, self.threads)

    def within(self, radius: float) -> Pairs:
        """The pairs of float64 points within `radius`, each at least one way round."""
        parts = self._pairs_by_trees(radius) if self._by_tree else self._pairs_by_scanning(radius)
        source, target, distances = map(np.concatenate, zip(*parts))
        return source, target, distances

    # Cells, for many points

    def _by_cells(self, k: int) -> bool:
        return bool(self._approximate and self.n > POINTS_PER_NEIGHBOR * k)

    def _index_for(self, k: int) -> ApproximateSearch:
        if self._index is None:
            self._index = ApproximateSearch(self._vectors, k, self._effort.recall, self._effort.seed, self.threads)
        return self._index

    # A k-d tree, for few dimensions

    @cached_property
    def _tree(self) -> Any:
        return _tree_of(self._vectors.widened())

    def _of_tree(self, queries: Floats, k: int) -> Neighbors:
        query = partial(self._tree.query, k=range(1, k + 1))
        parts = [queries[start : start + TREE_QUERIES] for start in range(0, len(queries), TREE_QUERIES)]
        return _joined(parallel_map(query, parts, self.threads))

    def _own_in_tree_order(self, k: int) -> Neighbors:
        """In the tree's order near points follow each other, so their queries meet the same leaves."""
        tree = self._tree
        found = Neighbors(np.empty((self.n, k)), np.empty((self.n, k), np.int64))

        def fill(start: int) -> None:
            rows = tree.indices[start : start + TREE_QUERIES]
            nearest = Neighbors(*tree.query(tree.data.take(rows, axis=0), range(1, k + 2)))
            found.distances[rows], found.indices[rows] = without_self(nearest, rows, k)

        parallel_map(fill, range(0, self.n, TREE_QUERIES), self.threads)
        return found

    def _pairs_by_trees(self, radius: float) -> list[Pairs]:
        """Points go into compact groups, so that most pairs of groups are dismissed at once."""
        count = max(-(-self.n // GROUP_POINTS), self.threads if self.n > FEW_POINTS else 1)
        groups = np.array_split(self._tree.indices, count) if count > 1 else [np.arange(self.n)]
        trees = parallel_map(lambda rows: _tree_of(self._tree.data[rows]), groups, self.threads)

        def pairs(both: tuple[int, int]) -> Pairs:
            i, j = both
            if i != j:
                found = trees[i].sparse_distance_matrix(trees[j], radius, output_type="ndarray")
                return groups[i][found["i"]], groups[j][found["j"]], found["v"]
            a, b = np.ascontiguousarray(trees[i].query_pairs(radius, output_type="ndarray").T, np.int64)
            points = trees[i].data
            distances = Vectors(points.take(a, axis=0)).distances_to(Vectors(points), b[:, None], 1)
            return groups[i][a], groups[i][b], distances[:, 0]

        return parallel_map(pairs, list(combinations_with_replacement(range(count), 2)), self.threads)

    # scikit-learn, for all else

    @cached_property
    def _sklearn_index(self) -> Any:
        with native_call():
            from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(metric=self.metric, n_jobs=self.threads).fit(self._shifted(self._vectors.widened()))

    def _query_blocks(self, count: int) -> Iterator[slice]:
        """The queries for each call into scikit-learn. Ctrl-C is heard between calls."""
        return blocks(count, min(self.n * (self._vectors.width + 30), WORK // 256))

    def _of_sklearn(self, queries: Any, k: int) -> Neighbors:
        index = self._sklearn_index
        parts = self._query_blocks(queries.shape[0])
        return _joined([with_openmp(partial(index.kneighbors, queries[rows], k), self.threads) for rows in parts])

    def _shifted(self, points: Any) -> Any:
        """scikit-learn takes Euclidean distances from dot products, in which a large offset would swamp them."""
        return points - self.points[0] if self._euclidean and not sp.issparse(points) else points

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


def _joined(parts: list[Any]) -> Neighbors:
    return Neighbors(*map(np.concatenate, zip(*parts)))
