"""Propagation and spreading under the kernels whose entries fit in float64: neighbours, callables and matrices."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats, real_array, well_formed
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph
from spinelearn.graph.neighbors.graphs import graph_of_neighbors
from spinelearn.graph.neighbors.search import Search
from spinelearn.learners.laplacian.consistency import Consistency
from spinelearn.learners.laplacian.harmonic import Harmonic
from spinelearn.semi_supervised.base import Known, Transduction
from spinelearn.semi_supervised.directed import spread_directed


class Affinity(Protocol):
    """A kernel on a set of training points."""

    def propagate(self, known: Known) -> Transduction:
        """The harmonic function."""

    def spread(self, known: Known, alpha: float) -> Transduction:
        """The fixed point of label spreading."""

    def votes(self, queries: Any, distributions: Floats) -> Floats:
        """The kernel from `queries` to the training points, times `distributions`, with each row on any scale."""


class NeighborAffinity:
    """1 from each point to its `k` nearest, of which it is one itself."""

    def __init__(self, X: Any, k: int, n_jobs: int | None) -> None:
        self._search = Search(X, "euclidean", thread_count(n_jobs))
        self._k = k
        self._n_jobs = n_jobs

    def propagate(self, known: Known) -> Transduction:
        graph = graph_of_neighbors(self._search.own(self._k - 1), False, self._search.threads)
        return transduction_by(Harmonic(graph, n_jobs=self._n_jobs), known)

    def spread(self, known: Known, alpha: float) -> Transduction:
        chosen = self._search.own(self._k - 1).indices
        n, k = chosen.shape
        matrix = sp.csr_array((np.ones(n * k), chosen.ravel(), k * np.arange(n + 1)), shape=(n, n))
        return Transduction(spread_directed(matrix, known.sources(n), alpha, self._search.threads))

    def votes(self, queries: Any, distributions: Floats) -> Floats:
        return distributions[self._search.of(queries, self._k).indices].sum(axis=1)


class GivenAffinity:
    """The user's `kernel`, or without one, similarities in place of the points."""

    def __init__(self, X: Any, kernel: Callable[[Any, Any], Any] | None, n_jobs: int | None) -> None:
        self._X = X
        self._kernel = kernel
        self._n_jobs = n_jobs

    def propagate(self, known: Known) -> Transduction:
        return transduction_by(Harmonic(self._graph(self._between(self._X)), n_jobs=self._n_jobs), known)

    def spread(self, known: Known, alpha: float) -> Transduction:
        matrix = self._between(self._X)
        graph = self._graph(matrix)
        if self._kernel is not None and _is_directed(matrix):
            sources = known.sources(graph.n_vertices)
            return Transduction(spread_directed(sp.csr_array(matrix), sources, alpha, thread_count(self._n_jobs)))
        return transduction_by(Consistency(graph, alpha, n_jobs=self._n_jobs), known)

    def votes(self, queries: Any, distributions: Floats) -> Floats:
        weights = queries if self._kernel is None else self._between(queries).T
        if (real_array(sp.coo_array(weights).data if sp.issparse(weights) else weights, "the kernel") < 0).any():
            raise ValueError("Negative values in data: a kernel's entries are similarities")
        return np.asarray(weights @ distributions, np.float64)

    def _between(self, points: Any) -> Any:
        """The kernel from the training points to `points`."""
        if self._kernel is None:
            return points
        with native_call(thread_count(self._n_jobs)):
            return well_formed(self._kernel(self._X, points), "the kernel")

    def _graph(self, matrix: Any) -> Graph:
        graph = Graph(matrix)
        if graph.n_vertices != self._X.shape[0]:
            raise ValueError(f"the kernel gave a matrix for {graph.n_vertices} points, not {self._X.shape[0]}")
        return graph


def transduction_by(learner: Harmonic | Consistency, known: Known) -> Transduction:
    learner.learn_many(known.rows, known.codes)
    prediction = learner.predict_many()
    return Transduction(prediction.scores, prediction.codes, learner.iterations)


def _is_directed(matrix: Any) -> bool:
    """Whether a matrix differs from its transpose by more than rounding, judged by its action on one vector."""
    matrix = matrix if sp.issparse(matrix) else np.asarray(matrix)
    probe = np.random.default_rng(0).random(matrix.shape[0])
    with native_call():
        return not np.allclose(matrix @ probe, probe @ matrix, rtol=1e-4, atol=0)
