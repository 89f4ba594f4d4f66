"""Any learner on a self-scaled nearest-neighbour graph, as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from spinelearn._utils.arrays import Floats, well_formed
from spinelearn._utils.checks import integer, random_seed
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.neighbors.columns import columns_of, is_table
from spinelearn.graph.neighbors.distinct import DistinctSearch
from spinelearn.graph.neighbors.features import FeatureEncoder
from spinelearn.graph.neighbors.graphs import graph_of_neighbors, neighbor_weights
from spinelearn.graph.neighbors.points import mostly_zero
from spinelearn.graph.neighbors.search import Effort
from spinelearn.learners.methods import make_learner
from spinelearn.semi_supervised.base import Known, Transducer, Transduction
from spinelearn.solvers.laplacian.dirichlet import reach_of


class GraphClassifier(Transducer):
    """Semi-supervised classification of a table or of vectors, with nothing to prepare or tune.

    It joins each row to its nearest others, as `knn_graph` does, and labels that graph. Its memory is linear in the
    number of rows. A new point takes the weighted mean of its neighbours' label distributions.

    Parameters
    ----------
    method : str, default="auto"
        Any method that `label` takes.
    n_neighbors : int, default=10
        The neighbours that each row chooses.
    metric : str or callable, default="auto"
        With "auto", X may be a table with any units, text columns and missing cells: see the Notes. With any metric
        of scikit-learn's ``NearestNeighbors``, X must be finite numbers, and is taken as it is.
    approximate : bool, optional
        Whether the search may miss one neighbour in a hundred, as in `knn_graph`. By default only among many rows.
    params : dict, optional
        Parameters of `method`.
    seed : int, default=0
        The seed of a randomised method, and of an approximate search.
    n_jobs : int, optional
        The most threads to use. By default, all that are allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (k,)
        The sorted classes, without -1.
    transduction_ : ndarray of shape (n,)
        The label of each training point, or -1 where no label reaches.
    label_distributions_ : ndarray of shape (n, k)
        The chance of each class for each training point, or the class frequencies where no label reaches.
    class_frequencies_ : ndarray of shape (k,)
        The share of each class among the given labels.
    graph_ : Graph
        The graph of the training points.
    X_ : ndarray or sparse matrix
        The training points, as they were searched.
    n_iter_ : int
        Always 1.

    Notes
    -----
    Under the metric "auto", each column is scaled by itself, a missing number is estimated from the rest of its row,
    and text stands for categories, unless nearly every row has its own. Prose counts by its words if no other column
    varies. A column with few values is weighted down until it no longer splits the graph. Where 32 columns or more
    evidently share a unit, as pixels and embeddings do, they are left as they are; word counts are compared by the
    cosine, and `Auto` also gets them as `features`.

    A method that gives no probabilities has one-hot label distributions. `spinelearn.save` takes a fitted classifier.

    Examples
    --------
    >>> from spinelearn.semi_supervised import GraphClassifier
    >>> model = GraphClassifier(n_neighbors=2).fit([[0], [1], [2], [10], [11], [12]], ["a", -1, -1, -1, -1, "b"])
    >>> model.transduction_.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    >>> model.predict([[9]]).tolist()
    ['b']
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        n_neighbors: int = 10,
        metric: str = "auto",
        approximate: bool | None = None,
        params: dict[str, Any] | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.approximate = approximate
        self.params = params
        self.seed = seed
        self.n_jobs = n_jobs

    def _points(self, X: Any, reset: bool) -> Any:
        if self.metric != "auto":
            points = super()._points(X, reset)
            if reset:
                self._given = points
            return points
        if not isinstance(X, Mapping):  # which scikit-learn does not know
            checks = {"accept_sparse": "csr", "dtype": None, "ensure_all_finite": False}
            X = validate_data(self, well_formed(X, "X"), reset=reset, skip_check_array=is_table(X), **checks)
        if not reset:
            return self._encoder.transform(X)
        self._encoder: FeatureEncoder = FeatureEncoder()
        with native_call(thread_count(self.n_jobs)):
            points = self._encoder.fit_transform(X)
        # What `save` writes. Pixels and embeddings are their own encoding, and are not kept twice.
        if is_table(X):
            self._given = {name: column.copy() for name, column in columns_of(X).items()}
        else:
            self._given = X if points is X else X.copy()
        return points

    def _search_in(self, X: Any) -> DistinctSearch:
        effort = Effort(self.approximate, seed=random_seed(self.seed))
        return DistinctSearch(X, self.metric, thread_count(self.n_jobs), effort)

    def _transduce(self, X: Any, known: Known) -> Transduction:
        k = integer("n_neighbors", self.n_neighbors, 1)
        self._search = self._search_in(X)
        self.graph_ = graph_of_neighbors(self._search.own(k), True, thread_count(self.n_jobs))
        params: dict[str, Any] = {"seed": self.seed, "n_jobs": self.n_jobs} | (self.params or {})
        if isinstance(params.get("priors"), dict):
            params["priors"] = {code: params["priors"][name] for code, name in enumerate(self.classes_.tolist())}
        if self.method == "auto" and self.metric in ("auto", "cosine") and mostly_zero(X):
            params.setdefault("features", X)  # neighbours keep little of what word counts say, and much of the rest
        learner = make_learner(self.graph_, self.method, **params)
        learner.learn_many(known.rows, known.codes)
        prediction = learner.predict_many()
        if params.get("features") is not None:  # which say nothing of an empty row
            empty = np.ravel(np.abs(X).sum(axis=1)) == 0
            prediction.codes[empty & ~reach_of(self.graph_.components.of, known.rows)] = -1
        if learner.traits.probabilities:
            return Transduction(prediction.scores, prediction.codes)
        one_hot = prediction.codes[:, None] == np.arange(len(self.classes_))
        return Transduction(one_hot.astype(np.float64), prediction.codes)

    def _votes(self, X: Any) -> Floats:
        neighbors = self._search.of(X, self.n_neighbors)
        weights = neighbor_weights(neighbors)
        same = (neighbors.distances == 0) & (neighbors.indices >= 0)
        weights = np.where(same[:, :1], same, weights)  # a training point keeps its own answer
        distributions = self._search.group_means(self.label_distributions_)
        return np.einsum("ij,ijk->ik", weights, distributions[neighbors.indices])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self.metric == "auto"
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags
