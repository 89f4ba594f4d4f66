"""Drop-in replacements for scikit-learn's label propagation and spreading."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats, Rows, real_array
from spinelearn._utils.checks import amount, integer, number, option
from spinelearn._utils.memory import require_dense
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph
from spinelearn.graph.neighbors.graphs import graph_of_neighbors
from spinelearn.graph.neighbors.search import Search
from spinelearn.learners.base.results import Prediction
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.laplacian.consistency import Consistency
from spinelearn.learners.laplacian.harmonic import Harmonic
from spinelearn.semi_supervised import rbf
from spinelearn.semi_supervised.base import QUERY_CELLS, Transducer


class _Propagation(Transducer):
    kernel: Any
    gamma: float
    n_neighbors: int
    max_iter: int
    tol: float
    n_jobs: int | None

    def _alpha(self) -> float | None:
        return None

    def _transduce(self, X: Any, known: Rows, codes: Rows) -> tuple[Prediction, Floats, int]:
        integer("max_iter", self.max_iter)
        amount("tol", self.tol)
        learner = self._learner(X, known, self._alpha())
        learner.learn_many(known, codes)
        prediction = learner.predict_many()
        return prediction, prediction.scores, learner.iterations

    def _learner(self, X: Any, known: Rows, alpha: float | None) -> ScoredLearner:
        if callable(self.kernel):
            graph = Graph(self.kernel(X, X))
            if graph.n_vertices != X.shape[0]:
                raise ValueError(f"the kernel gave a matrix for {graph.n_vertices} points, not {X.shape[0]}")
        elif option("kernel", self.kernel, ("rbf", "knn", "precomputed")) == "rbf":
            require_dense("kernel='rbf'", X.shape[0], 2.5, "use the sparse kernel='knn', or GraphClassifier")
            return rbf.rbf_learner(X, amount("gamma", self.gamma), known, alpha, self.n_jobs)
        elif self.kernel == "knn":
            self._search = Search(X, "euclidean", thread_count(self.n_jobs))
            graph = graph_of_neighbors(
                *self._search.own(integer("n_neighbors", self.n_neighbors, 1) - 1), weighted=False
            )
        else:
            graph = Graph(X)
        return Harmonic(graph, n_jobs=self.n_jobs) if alpha is None else Consistency(graph, alpha, n_jobs=self.n_jobs)

    def _votes(self, X: Any) -> Floats:
        distributions = self.label_distributions_
        if self.kernel == "knn":
            return distributions[self._search.of(X, self.n_neighbors)[1]].sum(axis=1)
        if self.kernel == "rbf":
            step = max(1, QUERY_CELLS // len(distributions))
            blocks = (rbf.weights_to(self.X_, X[i : i + step], self.gamma) for i in range(0, X.shape[0], step))
            return np.concatenate([weights @ distributions for weights in blocks])
        weights = self.kernel(self.X_, X).T if callable(self.kernel) else X
        if (real_array(sp.coo_array(weights).data if sp.issparse(weights) else weights, "the kernel") < 0).any():
            raise ValueError("Negative values in data: a kernel's entries are similarities")
        return np.asarray(weights @ distributions, np.float64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.kernel == "precomputed"
        return tags


class LabelPropagation(_Propagation):
    """scikit-learn's `LabelPropagation`, solved to its fixed point: the harmonic function.

    `kernel` is "rbf", "knn", a callable, or "precomputed", for which X holds the similarities to the training points.
    `max_iter` and `tol` are accepted, and never loosen the answer.

    >>> LabelPropagation().fit([[0], [1], [1.8], [2.7]], [0, -1, -1, 1]).transduction_
    array([0, 1, 1, 1])
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float = 20,
        n_neighbors: int = 7,
        max_iter: int = 1000,
        tol: float = 1e-3,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel, self.gamma, self.n_neighbors = kernel, gamma, n_neighbors
        self.max_iter, self.tol, self.n_jobs = max_iter, tol, n_jobs


class LabelSpreading(_Propagation):
    """scikit-learn's `LabelSpreading`, solved to its fixed point, with every row accurate however far its labels are.

    The other parameters are those of `LabelPropagation`.
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float = 20,
        n_neighbors: int = 7,
        alpha: float = 0.2,
        max_iter: int = 30,
        tol: float = 1e-3,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel, self.gamma, self.n_neighbors, self.alpha = kernel, gamma, n_neighbors, alpha
        self.max_iter, self.tol, self.n_jobs = max_iter, tol, n_jobs

    def _alpha(self) -> float:
        return number("alpha", self.alpha, 0, 1)
