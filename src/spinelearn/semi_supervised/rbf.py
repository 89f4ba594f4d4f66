"""Propagation and spreading under the kernel exp(-gamma |x - z|²), whose entries often lie far below float64's range.

The kernel is handled by its logarithms, and entries that cannot move any score by 1e-10 or so are left out.
"""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.dense import gram_matrix
from spinelearn._utils.memory import require_dense
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import thread_count
from spinelearn.graph import canonical
from spinelearn.graph.core import Graph
from spinelearn.graph.ids import VertexIds
from spinelearn.graph.neighbors.points import dense, squared_norms
from spinelearn.learners.laplacian.consistency import Consistency
from spinelearn.learners.laplacian.harmonic import Harmonic
from spinelearn.semi_supervised import _rbf
from spinelearn.semi_supervised.affinities import transduction_by
from spinelearn.semi_supervised.base import Known, Transduction
from spinelearn.solvers.laplacian import multiscale, spreading

NEGLIGIBLE = 24.0  # the logarithm of a ratio, to which that of the number of points is added
QUERY_CELLS = 2**24  # of the kernel to new points, at once


class RbfAffinity:
    """The kernel on the training points `X`. See `Affinity`."""

    def __init__(self, X: Any, gamma: float, n_jobs: int | None) -> None:
        self._n = X.shape[0]
        require_dense("kernel='rbf'", self._n, 2.5, "use the sparse kernel='knn', or GraphClassifier")
        self._X = X
        self._gamma = gamma
        self._n_jobs = n_jobs
        self._margin = NEGLIGIBLE + math.log(self._n)

    def propagate(self, known: Known) -> Transduction:
        graph, logs = self._entries_for_propagation(known)
        if _fit_in_float64(logs):
            return transduction_by(Harmonic(graph, n_jobs=self._n_jobs), known)
        field, steps = multiscale.extend(graph, logs, known.rows, known.one_hot, thread_count(self._n_jobs))
        return Transduction(field, steps=steps)

    def spread(self, known: Known, alpha: float) -> Transduction:
        if self._n == 1:
            return self.propagate(known)
        graph, logs, log_degrees = self._entries_for_spreading(known, alpha)
        if _fit_in_float64(logs):
            return transduction_by(Consistency(graph, alpha, n_jobs=self._n_jobs), known)
        sources = known.sources(self._n)
        held = np.zeros(self._n, bool)
        return Transduction(spreading.push(graph.indptr, graph.indices, logs, log_degrees, sources, alpha, held))

    def votes(self, queries: Any, distributions: Floats) -> Floats:
        train = self._centred(self._X)
        norms = squared_norms(train)
        step = max(1, QUERY_CELLS // self._n)
        parts = []
        for start in range(0, queries.shape[0], step):
            logs = 2 * self._dots(self._centred(queries[start : start + step]), train) - norms
            logs -= logs.max(axis=1, keepdims=True)  # each row's largest weight becomes 1
            logs *= self._gamma
            weights = np.exp(np.maximum(logs, -700, out=logs), out=logs)
            parts.append(weights @ distributions)
        return np.concatenate(parts)

    def _entries_for_propagation(self, known: Known) -> tuple[Graph, Floats]:
        """An entry matters unless it is far weaker than the weakest link on the best path from its end to a label."""
        logs, _ = self._log_kernel()
        start = np.full(self._n, -np.inf)
        start[known.rows] = np.inf
        floor = _rbf.best_paths(logs, start, None) - self._margin
        return _graph_and_logs(*_rbf.select(logs, floor, np.full(self._n, np.inf), np.zeros(self._n)))

    def _entries_for_spreading(self, known: Known, alpha: float) -> tuple[Graph, Floats, Floats]:
        """An entry matters if it adds to a degree or to a score. Also returns the logarithms of the degrees."""
        logs, row_maxima = self._log_kernel()
        log_degrees = _rbf.log_degrees(logs, row_maxima)
        start = np.full(self._n, -np.inf)
        start[known.rows] = -log_degrees[known.rows] / 2
        size = _rbf.best_paths(logs, start, math.log(alpha) - log_degrees)  # about log(score / sqrt(degree))
        need = size + log_degrees - math.log(alpha) - self._margin
        graph, logs = _graph_and_logs(*_rbf.select(logs, row_maxima - self._margin, need, size))
        return graph, logs, log_degrees

    def _log_kernel(self) -> tuple[Floats, Floats]:
        """The logarithms of all entries, with -inf on the diagonal, and the largest of each row."""
        X = self._centred(self._X)
        if not np.isfinite(8 * self._gamma * float(squared_norms(X).max())):
            raise ValueError("squared distances times gamma overflow float64: scale X down")
        logs = gram_matrix(self._dots, X)
        return logs, _rbf.to_logs(logs, self._gamma)

    def _centred(self, points: Any) -> Any:
        """Distances come from dot products, in which a large offset would swamp them."""
        return points if sp.issparse(self._X) else dense(points) - self._X.mean(axis=0)

    def _dots(self, a: Any, b: Any) -> Floats:
        with native_call(thread_count(self._n_jobs)):
            return dense(a @ b.T)


def _fit_in_float64(logs: Floats) -> bool:
    """Whether the weights are close enough to each other for an ordinary solve."""
    return not len(logs) or bool(np.ptp(logs) < math.log(multiscale.WIDEST_PLAIN))


def _graph_and_logs(indptr: Array, indices: Rows, logs: Floats) -> tuple[Graph, Floats]:
    """The graph has the weights too, if they fit."""
    weights = np.exp(logs - logs.max(initial=-np.inf)) if _fit_in_float64(logs) else None
    return Graph(canonical.from_csr(VertexIds(len(indptr) - 1), indptr, indices, weights)), logs
