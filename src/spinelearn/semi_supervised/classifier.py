"""Any learner on a self-scaled nearest-neighbour graph, as a scikit-learn classifier."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.checks import integer
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.neighbors.graphs import graph_of_neighbors, neighbor_weights
from spinelearn.graph.neighbors.search import Search
from spinelearn.learners.base.results import Prediction
from spinelearn.learners.methods import METHODS, label
from spinelearn.semi_supervised.base import Transducer


class GraphClassifier(Transducer):
    """Semi-supervised classification with no scale to tune, in memory that is linear in the number of points.

    It builds `knn_graph(X, n_neighbors)`, which stays in `graph_`, and labels it by `method` with the parameters in
    the dict `params`. A new point takes the weighted mean of its neighbours' `label_distributions_`, which are
    one-hot for a method that gives no probabilities.

    >>> model = GraphClassifier(n_neighbors=2).fit([[0], [1], [2], [10], [11], [12]], ["a", -1, -1, -1, -1, "b"])
    >>> model.transduction_.tolist(), model.predict([[9]]).tolist()
    (['a', 'a', 'a', 'b', 'b', 'b'], ['b'])
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        n_neighbors: int = 10,
        metric: str = "euclidean",
        approximate: bool | None = None,
        params: dict[str, Any] | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method, self.n_neighbors, self.metric, self.approximate = method, n_neighbors, metric, approximate
        self.params, self.seed, self.n_jobs = params, seed, n_jobs

    def _transduce(self, X: Any, known: Rows, codes: Rows) -> tuple[Prediction, Floats, int]:
        self._search = Search(X, self.metric, thread_count(self.n_jobs), self.approximate)
        self.graph_ = graph_of_neighbors(*self._search.own(integer("n_neighbors", self.n_neighbors, 1)), weighted=True)
        params: dict[str, Any] = {"seed": self.seed, "n_jobs": self.n_jobs} | (self.params or {})
        if isinstance(params.get("priors"), dict):
            params["priors"] = {code: params["priors"][name] for code, name in enumerate(self.classes_.tolist())}
        prediction = label(self.graph_, known, codes, self.method, **params)
        chances = prediction.scores
        if not METHODS[self.method].traits.probabilities:
            reached = prediction.codes >= 0
            chances[reached] = prediction.codes[reached, None] == np.arange(len(self.classes_))
        return prediction, chances, 1

    def _votes(self, X: Any) -> Floats:
        distances, indices = self._search.of(X, self.n_neighbors)
        weights = neighbor_weights(distances, indices)
        weights[distances[:, 0] == 0] = distances[distances[:, 0] == 0] == 0  # a training point keeps its own answer
        return np.einsum("ij,ijk->ik", weights, self.label_distributions_[indices])
