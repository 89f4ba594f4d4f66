"""Minimum 2-seminorm interpolation (thesis 4.2)."""

from typing import Any

from spinelearn.bounds.cover_search import interpolation_mistakes
from spinelearn.bounds.result import Bound
from spinelearn.graph.core import Graph
from spinelearn.learners.base.components import sum_over_components
from spinelearn.learners.laplacian.random_walk import RandomWalkLearner


class Harmonic(RandomWalkLearner):
    """Score each class by the chance that a random walk from the vertex meets it first.

    Online, each prediction is the one that a fresh solve would give, at a fraction of its cost. With few labels the
    scores are nearly constant and one class takes all: prefer `Auto`, or give `priors`.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Notes
    -----
    The scores of a class are the u of least u'Lu that is 1 at its labels and 0 at the others: thesis 4.2, and Zhu,
    Ghahramani and Lafferty (2003). The mistake bound is (4.32).

    Among many classes, labels and `Prediction.scores` stay exact. A graph with small separators, such as a mesh, is
    eliminated, and `Prediction.top` may leave out a class whose score is below 0.001. On other graphs, classes that lie
    far apart share a column of the solve, and `top` and `confidence` give close upper bounds.

    Examples
    --------
    On a path, the scores fall in a straight line from one label to the next.

    >>> import spinelearn as sl
    >>> learner = sl.Harmonic(sl.generators.path(5)[0])
    >>> learner.learn_many([0, 4], ["a", "b"])
    >>> learner.predict_many().scores[:, 1].round(6)
    array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    """

    method = "harmonic"

    def __init__(self, graph: Any, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs)

    @property
    def _walk_graph(self) -> Graph:
        return self.graph

    def _mistake_bound(self, labels: Any) -> Bound:
        return sum_over_components(self.graph, labels, lambda part: interpolation_mistakes(part.graph, part.cut))
