"""Graph regularisation (thesis (1.16); Belkin, Matveeva and Niyogi 2004)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats, sums_by
from spinelearn._utils.checks import number
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.base.traits import Traits
from spinelearn.learners.laplacian.soft_labels import ZeroMeanSolver, default_pull


class Regularized(ScoredLearner):
    """Trade the squared error on the labels against smoothness on the graph.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    gamma : float, default=None
        The weight of smoothness, in the inverse unit of the edge weights. None means 1 / (10 m × the mean degree), so
        that an observation outweighs a vertex's neighbours.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Notes
    -----
    Minimises (1/m) Σ (h - y)² + gamma h'Lh over h of mean zero, with y = ±1 for each class against the rest: thesis
    (1.16), and Belkin, Matveeva and Niyogi (2004). Each component has its own mean and its own m, the number of
    observations. Every observation counts.

    Examples
    --------
    On one edge, h = (t, -t) costs (t - 1)² + 4 gamma t², which is least at t = 1 / (1 + 4 gamma).

    >>> import spinelearn as sl
    >>> learner = sl.Regularized(sl.generators.path(2)[0], gamma=1)
    >>> learner.learn_many([0, 1], ["a", "b"])
    >>> learner.predict_many([0]).scores.round(6)
    array([[ 0.2, -0.2]])
    """

    method = "regularized"
    traits = Traits(keeps_labels=False, counts_repeats=True, scale_invariant=False)
    _separable = True

    def __init__(self, graph: Any, gamma: float | None = None, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs, gamma=None if gamma is None else number("gamma", gamma))

    def _scores(self, problem: Problem) -> Floats:
        graph = problem.graph
        gamma = self.params["gamma"]
        if gamma is None:
            pull = problem.times * default_pull(graph)[problem.observed_in]
        else:
            m = problem.counts.sum(axis=1)[problem.observed_in]
            pull = problem.times / (gamma * graph.unit * m)
        sides = problem.scatter(pull[:, None] * problem.signs)
        excess = sums_by(problem.rows, pull, problem.n)
        scores = ZeroMeanSolver(graph, excess, self._threads).solve(sides)
        # A lone vertex has no mean to keep: the constraint would erase what its own observations say.
        lone = graph.degrees == 0
        scores[lone] = sides[lone] / np.maximum(excess[lone, None], 1e-300)
        return scores
