"""The batch default: named kinds of evidence, weighed by how well they predict labels that are hidden."""

from typing import Any, Self

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, as_values
from spinelearn._utils.checks import random_seed
from spinelearn._utils.parallel import cached_property
from spinelearn.graph._additions import Staged
from spinelearn.graph.core import Graph
from spinelearn.graph.ids import VertexIds
from spinelearn.learners.auto import inputs
from spinelearn.learners.auto.feature_evidence import Features
from spinelearn.learners.auto.folds import count_folds
from spinelearn.learners.auto.inference import Inference
from spinelearn.learners.auto.walk import Walk
from spinelearn.learners.base.decision import Answer
from spinelearn.learners.base.footprints import Layout
from spinelearn.learners.base.many_classes.colouring import UNOWNED, MergedProblem
from spinelearn.learners.base.priors import shares_of
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.base.traits import Traits

SCARCE_UNOWNED = 3e-4  # what a colouring may leave unowned, with one label for each class


def most_unowned(problem: Problem) -> float:
    """Where classes mingle, one with few labels needs to be weighed by itself, or a rival takes its cluster."""
    scarcity = np.mean(1 / np.bincount(problem.columns)) if problem.k else 1.0
    return float(min(SCARCE_UNOWNED / scarcity**3, UNOWNED))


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
        id. Columns may hold categories or prose, have their own units and miss cells. Features also reach the vertices
        that no label reaches.
    base_scores : array_like or DataFrame of shape (n_vertices, n_classes), default=None
        Another model's probabilities, with rows as for `features`, and columns in the sorted order of the classes.
        That model may have been trained on the same labels.

    Raises
    ------
    ValueError
        If `features` or `base_scores` has the wrong number of rows, an unknown id or an infinite value.

    Notes
    -----
    The evidence includes harmonic scores (thesis 4.2), the same sharpened by diffusion as in Poisson MBO (Calder, Cook,
    Thorpe and Slepčev 2020), kernel ridge regression on plain and smoothed features, and linear models on the columns.
    Each kind is computed with all labels, and without each fold of them. A softmax of the weighted sum is fitted to the
    hidden labels, starting from weights that suited other graphs.

    Among many classes, and without features, base scores or priors, those that lie far apart are weighed as one.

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
        random_seed(self.params["seed"])
        ids = self.graph.ids
        features, base_scores = self.__dict__.pop("_given")
        if saved is not None:
            features = inputs.saved_features(saved)
            if "base_scores" in saved:
                base_scores = saved.array("base_scores", np.float64, (ids.n, None))
        # Each is empty, or has the rows of the built graph and then those of each addition.
        self._feature_rows = [] if features is None else [inputs.checked_features(ids, features)]
        self._base_rows = [] if base_scores is None else [inputs.checked_base_scores(ids, base_scores)]
        self._walk = Walk(self.graph, self._threads)
        super()._prepare(saved)

    @cached_property
    def _features(self) -> Features | None:
        if not self._feature_rows:
            return None
        seed = random_seed(self.params["seed"])
        return Features(self._walk, self._feature_rows[0], seed)

    def _own_state(self) -> dict[str, Array]:
        state = inputs.arrays_of(inputs.stacked(self._feature_rows)) if self._feature_rows else {}
        if self._base_rows:
            state["base_scores"] = np.concatenate(self._base_rows)
        return state

    def _take_vertex_data(self, staged: Staged, features: Any, base_scores: Any) -> None:
        ids = VertexIds(len(staged.new_rows), as_values(list(staged.new_rows), "vertices"))
        taken = []
        for name, given, kept, check in (
            ("features", features, self._feature_rows, inputs.checked_features),
            ("base_scores", base_scores, self._base_rows, inputs.checked_base_scores),
        ):
            if given is None and kept and ids.n:
                raise ValueError(
                    f"this Auto was built with {name}, so the new vertex {ids.name(0)} needs a row of them"
                )
            if given is not None and not kept:
                raise ValueError(f"this Auto was built without {name}, so it takes none")
            if given is not None and (ids.n or np.shape(given)[:1] != (0,)):
                taken.append((kept, check(ids, given, kept[0])))
        for kept, rows in taken:
            kept.append(rows)

    def _on_graph(self, graph: Graph) -> Self:
        features = inputs.stacked(self._feature_rows) if self._feature_rows else None
        base_scores = inputs.stacked(self._base_rows) if self._base_rows else None
        return type(self)(graph, **self.params, features=features, base_scores=base_scores)

    def _feature_vectors(self) -> Array | None:
        return None if self._features is None else self._features.smoothed

    def _held_out_chances(self) -> Array | None:
        if not self._joins_components():
            return None
        problem = Problem(self.graph, *self._revealed.observations(), joined=True)
        inference, _ = self._infer(problem, hold_all=True)
        return inference.held_out()

    def _joins_components(self) -> bool:
        return bool(self._feature_rows or self._base_rows)

    def _layout(self, problem: Problem) -> Layout:
        walk = self._walk
        counts = np.bincount(problem.columns)
        n_parts, n_folds = count_folds(walk, counts, problem.k)
        n_groups = int(np.minimum(counts, min(n_folds + 1, n_parts)).sum())
        return Layout(n_folds + 1, min(n_groups, walk.width), walk.dtype is np.float64, walk.is_mesh)

    def _answer(self, problem: Problem) -> Answer:
        if self._decision.has_many_classes:
            return self._decision.decide_among_many(problem, self._scores, most_unowned(problem))
        return super()._answer(problem)

    def _scores(self, problem: Problem) -> Floats:
        if isinstance(problem, MergedProblem):
            return Inference(self._walk, problem.rows, problem.columns, unmerged=problem.unmerged).chances()
        inference, place = self._infer(problem)
        chances = inference.chances()
        if (np.diff(place) < 0).any():
            chances = np.ascontiguousarray(chances[:, place])
        if self._joins_components() and self.graph.n_components > 1 and not inference.heeds_vertex_data():
            self._leave_to_edges(chances, problem.codes)
        return chances

    def _leave_to_edges(self, chances: Floats, codes: Rows) -> None:
        """Overwrite the contested components with the answer of no vertex data, where each is a problem of its own.

        Labels in other components would otherwise dilute their validation, for the sake of data that says nothing.
        """
        problem = Problem(self.graph, *self._revealed.observations())
        if problem.k:
            inference, place = self._infer(problem, with_vertex_data=False)
            cells = np.ix_(problem.region, codes.searchsorted(problem.codes))
            chances[problem.region] = 0
            chances[cells] = inference.chances()[np.ix_(problem.region, place)]

    def _infer(
        self, problem: Problem, with_vertex_data: bool = True, hold_all: bool = False
    ) -> tuple[Inference, Array]:
        """The evidence, with rows and classes in sorted order, and the place in it of each of the problem's classes."""
        in_order = self._revealed.sorted_codes()
        features = self._features if with_vertex_data else None
        base_scores = self._base_rows[0] if with_vertex_data and self._base_rows else None
        if base_scores is not None and base_scores.shape[1] != len(in_order):
            raise ValueError(
                f"base_scores has {base_scores.shape[1]} columns, but the labels have {len(in_order)} classes: "
                "give a label of every class, and a column for each class in sorted order"
            )
        rank = np.zeros(self._revealed.n_classes, np.int64)
        rank[in_order] = np.arange(len(in_order))
        place = rank[problem.codes].argsort().argsort()
        order = problem.rows.argsort()
        classes = place[problem.columns[order]]
        shares = self._shares(in_order)
        if shares is not None:
            shares = shares[np.sort(rank[problem.codes])] + 1e-9
            shares /= shares.sum()
        return Inference(self._walk, problem.rows[order], classes, features, base_scores, shares, hold_all), place

    def _shares(self, codes: Array) -> Floats | None:
        """What `priors` gives each of these classes, which are all that have been revealed, in sorted order."""
        if self.params["priors"] is None:
            return None
        classes = [self._revealed.classes[code] for code in codes]
        return shares_of(self.params["priors"], classes, self._revealed.counts[codes])
