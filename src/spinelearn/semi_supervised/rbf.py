"""Propagation and spreading under the kernel exp(-gamma |x - z|²), whose entries often lie far below float64's range.

The kernel is handled by its logarithms, and entries that cannot move any score by 1e-10 or so are left out.
"""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.dense import gram_matrix
from spinelearn.graph import canonical
from spinelearn.graph.core import Graph
from spinelearn.graph.ids import VertexIds
from spinelearn.learners.base.scored import ScoredLearner, Task
from spinelearn.learners.laplacian.consistency import Consistency
from spinelearn.learners.laplacian.harmonic import Harmonic
from spinelearn.semi_supervised import _rbf
from spinelearn.solvers.laplacian import multiscale, spreading

NEGLIGIBLE = 24.0  # the logarithm of a ratio, to which that of the number of points is added


class LogHarmonic(Harmonic):
    logs: Floats

    def _field(self, task: Task) -> Floats:
        field, self.iterations = multiscale.extend(self.graph, self.logs, task.rows, task.one_hot, self._threads)
        return field


class LogConsistency(Consistency):
    logs: Floats
    log_degrees: Floats

    def _field(self, task: Task) -> Floats:
        graph, sources, held = self.graph, task.scatter(task.one_hot), np.zeros(task.n, bool)
        return spreading.push(
            graph.indptr, graph.indices, self.logs, self.log_degrees, sources, self.params["alpha"], held
        )


def centred(points: Any, train: Any) -> Any:
    """Distances come from dot products, in which a large offset would swamp them."""
    return points if sp.issparse(points) or sp.issparse(train) else points - train.mean(axis=0)


def dots(a: Any, b: Any) -> Floats:
    product = a @ b.T
    return product.toarray() if sp.issparse(product) else np.asarray(product)


def rbf_learner(X: Any, gamma: float, known: Rows, alpha: float | None, n_jobs: int | None) -> ScoredLearner:
    """A learner for labels at `known`: harmonic if `alpha` is None, else spreading."""
    X, n = centred(X, X), X.shape[0]
    if not np.isfinite(8 * gamma * float(_squared_norms(X).max())):
        raise ValueError("squared distances times gamma overflow float64: scale X down")
    logs = gram_matrix(dots, X)
    top, margin = _rbf.to_logs(logs, gamma), NEGLIGIBLE + math.log(n)
    start, never = np.full(n, -np.inf), np.full(n, np.inf)
    if alpha is None or n == 1:
        start[known] = np.inf
        indptr, indices, logs = _rbf.select(logs, _rbf.best_paths(logs, start, None) - margin, never, np.zeros(n))
    else:
        degrees = _rbf.log_degrees(logs, top)
        start[known] = -degrees[known] / 2
        size = _rbf.best_paths(logs, start, math.log(alpha) - degrees)  # roughly the logarithm of score / sqrt(degree)
        indptr, indices, logs = _rbf.select(logs, top - margin, size + degrees - math.log(alpha) - margin, size)
    plain = not len(logs) or np.ptp(logs) < math.log(multiscale.WIDEST_PLAIN)
    weights = np.exp(logs - logs.max(initial=-np.inf)) if plain else None
    graph = Graph(canonical.from_csr(VertexIds(n), indptr, indices, weights))
    if plain:
        return Harmonic(graph, n_jobs=n_jobs) if alpha is None else Consistency(graph, alpha, n_jobs=n_jobs)
    if alpha is None:
        harmonic = LogHarmonic(graph, n_jobs=n_jobs)
        harmonic.logs = logs
        return harmonic
    consistency = LogConsistency(graph, alpha, n_jobs=n_jobs)
    consistency.logs, consistency.log_degrees = logs, degrees
    return consistency


def weights_to(train: Any, queries: Any, gamma: float) -> Floats:
    """The kernel from `queries` to `train`, with each row scaled so that its largest entry is 1."""
    queries, train = centred(queries, train), centred(train, train) if not sp.issparse(queries) else train
    logs = 2 * dots(queries, train) - _squared_norms(train)
    logs -= logs.max(axis=1, keepdims=True)
    logs *= gamma
    return np.exp(np.maximum(logs, -700, out=logs), out=logs)


def _squared_norms(X: Any) -> Floats:
    return np.asarray(X.multiply(X).sum(axis=1)).ravel() if sp.issparse(X) else np.einsum("ij,ij->i", X, X)
