"""The Gaussian field on a graph (thesis (1.24); Zhu, Lafferty and Ghahramani 2003)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, sums_by
from spinelearn._utils.checks import number
from spinelearn.graph.core import Graph
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.base.traits import Traits
from spinelearn.learners.laplacian.soft_labels import ACCURATE, default_pull
from spinelearn.solvers.laplacian.dirichlet import reach_of
from spinelearn.solvers.laplacian.engine import Engine
from spinelearn.solvers.laplacian.green import block_size, green_columns
from spinelearn.solvers.laplacian.sddm import SDDM


class GaussianField(ScoredLearner):
    """Score by the posterior mean of a Gaussian field on the graph that is observed with noise.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    noise : float, default=None
        The variance of an observation, in the inverse unit of the weights. None means 1 / (10 × a component's mean
        degree). As it goes to zero, the labels become those of `Harmonic`.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Notes
    -----
    The field has the density exp(-h'Lh / 2), and is observed as ±1 for each class against the rest: thesis (1.24),
    and Zhu, Lafferty and Ghahramani (2003). Every observation counts.

    Examples
    --------
    The variance is the noise plus the resistance to the one label.

    >>> import spinelearn as sl
    >>> learner = sl.GaussianField(sl.generators.path(3)[0], noise=0.5)
    >>> learner.learn_one(0, "a")
    >>> learner.variances().round(6)
    array([0.5, 1.5, 2.5])
    """

    method = "gaussian-field"
    traits = Traits(keeps_labels=False, counts_repeats=True, scale_invariant=False)
    _signed = True
    _separable = True

    def __init__(self, graph: Any, noise: float | None = None, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs, noise=None if noise is None else number("noise", noise))

    def variances(self, vertices: Any = None) -> Floats:
        """Compute posterior variances, at one linear solve each.

        Parameters
        ----------
        vertices : array_like of shape (m,), default=None
            Vertex ids. None means every vertex.

        Returns
        -------
        ndarray of shape (m,)
            The variances, which are infinite where no label reaches.
        """
        with self._lock:
            graph = self.graph
            known, _, times = self._revealed.observations()
        rows = np.arange(graph.n_vertices) if vertices is None else graph.ids.rows(vertices)
        engine = self._precision(graph, known, self._pull(graph, known, times))
        reached = np.flatnonzero(reach_of(graph.components.of, known)[rows])
        variances = np.full(len(rows), np.inf)
        for block in np.array_split(reached, len(reached) // block_size(engine) + 1):
            columns = green_columns(engine, rows[block], ACCURATE)
            variances[block] = columns[rows[block], np.arange(len(block))]
        return variances / graph.unit

    def _pull(self, graph: Graph, rows: Rows, times: Array) -> Floats:
        """Each observation's part in the diagonal of the precision matrix."""
        noise = self.params["noise"]
        return times * (default_pull(graph)[graph.components.of[rows]] if noise is None else 1 / (noise * graph.unit))

    def _precision(self, graph: Graph, rows: Rows, pull: Floats) -> Engine:
        return Engine(SDDM.of(graph, sums_by(rows, pull, graph.n_vertices)), self._threads)

    def _scores(self, problem: Problem) -> Floats:
        pull = self._pull(problem.graph, problem.rows, problem.times)
        sides = problem.scatter(pull[:, None] * problem.signs)
        return self._precision(problem.graph, problem.rows, pull).solve(sides, ACCURATE)
