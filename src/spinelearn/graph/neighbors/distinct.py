"""Neighbours among the distinct rows of a matrix, so that repeated and empty rows cannot crowd out the others."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn.graph.neighbors.points import (
    MANY_COLUMNS,
    group_equal_rows,
    mostly_zero,
    stored_points,
    summarise,
    unit_rows,
    without_rounding_below_zero,
)
from spinelearn.graph.neighbors.search import Effort, Search
from spinelearn.graph.neighbors.vectors import Neighbors, Vectors


class DistinctSearch:
    """A search in which each group of equal rows stands as one point.

    A row of zeros is chosen by no other row, under the cosine, where it has no direction, and by default among many
    columns, where it would be the nearest to all. The metric "auto" is the cosine where most cells are zero, and
    otherwise Euclidean.
    """

    def __init__(self, X: Any, metric: Any, threads: int, effort: Effort) -> None:
        points = stored_points(X)
        summary = summarise(points, threads)
        self._counts = metric == "auto" and mostly_zero(points, summary.nonzeros.sum())
        self._cosine = self._counts or metric == "cosine"
        self._precomputed = metric == "precomputed"
        if self._precomputed and points.shape[0] != points.shape[1]:
            raise ValueError(f"metric='precomputed' needs a square matrix of distances, not shape {points.shape}")
        sets_empty_aside = self._cosine or (metric == "auto" and points.shape[1] >= MANY_COLUMNS)
        if self._cosine or metric == "auto":  # unit rows have the same neighbours by the Euclidean metric
            metric = "euclidean"
        if metric == "euclidean" and summary.nonzeros.any() and not 1e-290 < summary.squared_norms.max() < 1e307:
            size = "large" if summary.squared_norms.max() > 1 else "small"
            raise ValueError(f"X holds numbers that are too {size} for their squares to be computed: rescale it")

        self._groups, self._firsts = group_equal_rows(points, summary.fingerprints)
        self._sizes = np.bincount(self._groups)
        empty = (summary.nonzeros[self._firsts] == 0) & sets_empty_aside
        self._empty = empty & ~empty.all()
        self._searched = np.flatnonzero(~self._empty)
        rows = self._firsts[self._searched]
        distinct = points if len(rows) == len(self._groups) else points[rows]
        self._search = Search(self._prepared(distinct, summary.squared_norms[rows]), metric, threads, effort)

    def own(self, k: int) -> Neighbors:
        """For each row, one copy of each of the `k` nearest other points, and up to two copies of its own."""
        found = self._as_groups(self._search.own(k))
        if self._empty.any():
            found = self._with_empty_rows(found)
        return found if len(self._sizes) == len(self._groups) else self._for_every_copy(found)

    def of(self, queries: Any, k: int) -> Neighbors:
        """The `k` groups that are nearest to each query."""
        queries = stored_points(queries)
        summary = summarise(queries, self._search.threads)
        distances, groups = self._as_groups(self._search.of(self._prepared(queries, summary.squared_norms), k))
        if self._cosine or self._empty.any():
            empty = summary.nonzeros == 0
            if self._cosine:
                groups[empty] = -1
            if self._empty.any():
                groups[empty, 0] = self._empty.argmax()
                distances[empty, 0] = 0
        return Neighbors(distances, groups)

    def group_means(self, values: Floats) -> Floats:
        """The mean over each group of `values`, which has a row for each row of the matrix."""
        n = len(self._groups)
        if len(self._sizes) == n:
            return values
        return sp.csr_array((1 / self._sizes[self._groups], (self._groups, np.arange(n)))) @ values

    def _prepared(self, points: Any, squared_norms: Floats) -> Any:
        if self._cosine and sp.issparse(points):
            return unit_rows(points)
        if self._cosine:
            return Vectors(points, 1 / np.sqrt(np.where(squared_norms > 0, squared_norms, 1)))
        if not self._precomputed:
            return Vectors(points)
        points = points[:, self._firsts]
        if not sp.issparse(points):
            return without_rounding_below_zero(points)
        points.data = without_rounding_below_zero(points.data)
        return points

    def _as_groups(self, found: Neighbors) -> Neighbors:
        """The search's answer, in the metric that was asked for, and with groups for indices."""
        distances, indices = found
        if self._cosine:
            distances = np.where(distances < 1e-14, 0, distances**2 / 2)
        if self._counts:  # rows that share no word are not alike, even if no others are nearer
            indices = np.where(distances < 1 - 1e-9, indices, -1)
        if self._empty.any():
            indices = np.where(indices >= 0, self._searched[indices], -1)
        return Neighbors(without_rounding_below_zero(distances), indices)

    def _with_empty_rows(self, found: Neighbors) -> Neighbors:
        """`found` with a row for the empty group too, whose neighbours are the points nearest to the origin."""
        k = found.indices.shape[1]
        distances = np.zeros((len(self._sizes), k))
        indices = np.full(distances.shape, -1)
        distances[self._searched], indices[self._searched] = found
        if k and not self._cosine:
            origin = np.zeros((1, self._search.points.shape[1]))
            distances[self._empty], indices[self._empty] = self._as_groups(self._search.of(origin, k))
        return Neighbors(distances, indices)

    def _for_every_copy(self, found: Neighbors) -> Neighbors:
        """From neighbours of groups to neighbours of rows.

        The c-th copy of a point takes the c-th copy of each neighbour, counting round, so the edges are spread
        evenly. It also takes the first copy and the previous copy of its own point.
        """
        groups, sizes = self._groups, self._sizes
        rows_by_group = np.argsort(groups, kind="stable")
        starts = np.cumsum(sizes) - sizes
        copy_number = np.empty(len(groups), np.int64)
        copy_number[rows_by_group] = np.arange(len(groups)) - np.repeat(starts, sizes)

        def row_of(group: Array, copy: Array) -> Array:
            return rows_by_group[starts[group] + copy % sizes[group]]

        near_groups = found.indices[groups]
        others = np.where(near_groups >= 0, row_of(near_groups, copy_number[:, None]), -1)
        first = np.where(copy_number >= 1, self._firsts[groups], -1)
        previous = np.where(copy_number >= 2, row_of(groups, copy_number - 1), -1)
        distances = np.column_stack([np.zeros((len(groups), 2)), found.distances[groups]])
        return Neighbors(distances, np.column_stack([first, previous, others]))
