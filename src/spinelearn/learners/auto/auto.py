"""The batch default: named kinds of evidence, weighed by how well they predict labels that are hidden."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.checks import random_seed
from spinelearn.learners.auto.embedding import embed
from spinelearn.learners.auto.feature_evidence import Features
from spinelearn.learners.auto.inference import Inference
from spinelearn.learners.auto.inputs import checked_base_scores, row_order
from spinelearn.learners.auto.walk import Walk
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.base.traits import Traits


class Auto(ScoredLearner):
    """Weigh the evidence of the edges and the features by how well it predicts the given labels.

    It is good from one label for each class up to half the graph, with nothing to tune. Its scores are calibrated
    probabilities, so the mean of a prediction's `confidence` estimates its accuracy. It refits after every new label:
    use `Committee` or `Harmonic` for a long stream.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    seed : int, default=0
        Seeds the random projections of the features. Without features nothing is random.
    n_jobs : int, default=None
        The number of threads. None means every usable core.
    features : array_like, sparse matrix or DataFrame of shape (n_vertices, n_features), default=None
        A row for each vertex, in the graph's order. A pandas DataFrame whose index holds the vertex ids is joined by
        id. Columns may hold text, have their own units and miss cells. Features also reach the vertices that no
        label reaches.
    base_scores : array_like or DataFrame of shape (n_vertices, n_classes), default=None
        Another model's probabilities, with rows as for `features`, and columns in the sorted order of the classes.
        That model may have been trained on the same labels.

    Raises
    ------
    ValueError
        If `features` or `base_scores` has the wrong number of rows, an unknown id or an infinite value.

    Notes
    -----
    The evidence includes harmonic scores (thesis 4.2), Poisson scores (Calder, Cook, Thorpe and Slepčev 2020) sharpened
    by diffusion, and ridge regression on plain and smoothed features. Each kind is computed with all labels, and
    without each of five folds of them. A softmax of the weighted sum is fitted to the hidden labels, starting from
    weights that suited other graphs.

    Examples
    --------
    Vertices 4 and 5 are joined to no label, but their features tell.

    >>> import spinelearn as sl
    >>> graph = sl.Graph.from_edges([0, 2], [1, 3], vertices=[4, 5])
    >>> learner = sl.Auto(graph, features=[[0.0], [0.1], [0.9], [1.0], [0.1], [0.9]])
    >>> learner.learn_many([0, 3], ["low", "high"])
    >>> learner.predict_many().labels.tolist()
    ['low', 'low', 'high', 'high', 'low', 'high']
    """

    method = "auto"
    traits = Traits(probabilities=True)

    def __init__(
        self,
        graph: Any,
        priors: Any = None,
        seed: int = 0,
        n_jobs: int | None = None,
        *,
        features: Any = None,
        base_scores: Any = None,
    ) -> None:
        self._given = features, base_scores
        super().__init__(graph, priors, n_jobs, seed=seed)

    def _prepare(self, saved: Saved | None) -> None:
        graph = self.graph
        seed = random_seed(self.params["seed"])
        features, base_scores = self._given
        del self._given
        embedding = None
        if saved is not None and "embedding" in saved:
            embedding = saved.array("embedding", np.float64, (graph.n_vertices, None)).clip(-2, 2).astype(np.float32)
        elif features is not None:
            order = row_order(graph, features, "features")
            embedding = np.ascontiguousarray(embed(features, seed, self._threads)[order])
        self._base_scores = None
        if saved is not None and "base_scores" in saved:
            self._base_scores = saved.array("base_scores", np.float64, (graph.n_vertices, None)).clip(0, 1)
        elif base_scores is not None:
            self._base_scores = checked_base_scores(graph, base_scores)
        self._walk = Walk(graph, self._threads)
        self._features = None if embedding is None else Features(self._walk, embedding, seed)
        super()._prepare(saved)

    def _own_state(self) -> dict[str, Array]:
        state = {}
        if self._features is not None:
            state["embedding"] = self._features.own.astype(np.float64)
        if self._base_scores is not None:
            state["base_scores"] = self._base_scores.copy()
        return state

    def _joins_components(self) -> bool:
        return self._features is not None or self._base_scores is not None

    def _scores(self, problem: Problem) -> Floats:
        inference, place = self._infer(problem)
        chances = inference.chances()
        return chances if (np.diff(place) > 0).all() else np.ascontiguousarray(chances[:, place])

    def _infer(self, problem: Problem, hold_all: bool = False) -> tuple[Inference, Array]:
        """The evidence, with rows and classes in sorted order, and the place in it of each of the problem's classes."""
        in_order = self._revealed.sorted_codes()
        if self._base_scores is not None and self._base_scores.shape[1] != len(in_order):
            raise ValueError(
                f"base_scores has {self._base_scores.shape[1]} columns, but the labels have {len(in_order)} classes: "
                "give a label of every class, and a column for each class in sorted order"
            )
        rank = np.zeros(self._revealed.n_classes, np.int64)
        rank[in_order] = np.arange(len(in_order))
        place = rank[problem.codes].argsort().argsort()
        order = problem.rows.argsort()
        classes = place[problem.columns[order]]
        return Inference(self._walk, problem.rows[order], classes, self._features, self._base_scores, hold_all), place
