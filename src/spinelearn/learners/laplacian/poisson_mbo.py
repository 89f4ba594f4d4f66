"""Poisson MBO (Calder, Cook, Thorpe and Slepčev 2020): a sparse cut into classes of known sizes."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.checks import integer
from spinelearn._utils.parallel import cached_property
from spinelearn.graph.core import Graph
from spinelearn.graph.products import neighbour_sums
from spinelearn.learners.base.priors import offsets_for, shares_of
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.laplacian.poisson import poisson_scores
from spinelearn.learners.laplacian.precision import Effort
from spinelearn.solvers.laplacian.engine import Engine
from spinelearn.solvers.resistance.effective import graph_engine

SETTLED = 1e-3  # the share of the vertices that may still change class in the last round
LEAST_SCORE = 1e-9
LARGE = 10_000  # scores, from which on single precision is used


class PoissonMBO(ScoredLearner):
    """Start from `Poisson`, and then diffuse and threshold by turns, while each class keeps its share.

    Class borders move to sparse cuts. With true shares and very few labels, it gains several points on `Poisson` on
    the neighbour graphs of embeddings. With wrong shares it loses, and `Auto` is the better choice.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. None also aims at the shares among the labels.
    rounds : int, default=20
        The most times to diffuse and threshold. It stops sooner once nearly all labels stay.
    steps : int, default=40
        The steps of the heat equation in each round.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Raises
    ------
    ValueError
        If `rounds` or `steps` is below 1.

    Notes
    -----
    Algorithm 2 of Calder, Cook, Thorpe and Slepčev (2020), with μ = 1. A step is u ← u - (L u - b) / (the largest
    degree), for the sources b of `Poisson`. A threshold gives each vertex the class whose u, less the least u
    and times a weight, is the largest; the weights give each class its share. Scores are the last such products.

    Examples
    --------
    The first class must get 3 vertices of a path of 10.

    >>> import spinelearn as sl
    >>> learner = sl.PoissonMBO(sl.generators.path(10)[0], priors=[0.3, 0.7])
    >>> learner.learn_many([0, 9], ["a", "b"])
    >>> "".join(learner.predict_many().labels)
    'aaabbbbbbb'
    """

    method = "poisson-mbo"

    def __init__(
        self, graph: Any, priors: Any = None, rounds: int = 20, steps: int = 40, n_jobs: int | None = None
    ) -> None:
        rounds = integer("rounds", rounds, minimum=1)
        steps = integer("steps", steps, minimum=1)
        super().__init__(graph, priors, n_jobs, rounds=rounds, steps=steps)

    @cached_property
    def _engine(self) -> Engine:
        return graph_engine(self.graph, self._threads)

    def _scores(self, problem: Problem) -> Floats:
        # Classes are taken in sorted order, so that the order of the labels cannot decide a tie.
        present = self._revealed.sorted_codes()
        classes = [self._revealed.classes[code] for code in present]
        shares = shares_of(self.params["priors"] or "labels", classes, self._revealed.counts[present])
        contested = np.isin(present, problem.codes)
        columns = problem.codes.searchsorted(present[contested])
        threshold = _Threshold(problem, columns, shares[contested])

        dtype = np.float32 if problem.n * problem.k >= LARGE else np.float64
        heat = _Heat(self.graph, dtype, self._threads)
        sources = problem.sources[:, columns].astype(dtype)
        from_sources = heat.run(np.zeros_like(sources), self.params["steps"], sources)
        scores = poisson_scores(self.graph, self._engine, problem, Effort.PLAIN)[:, columns]
        winners = threshold.winners(scores)
        for _ in range(self.params["rounds"]):
            members = np.eye(problem.k, dtype=dtype)[winners]
            scores = (heat.run(members, self.params["steps"]) + from_sources).astype(np.float64)
            threshold.weigh(scores)
            before = winners
            winners = threshold.winners(scores)
            if np.count_nonzero(winners != before) <= SETTLED * problem.n:
                break
        scores = np.where(threshold.competing, scores, scores.min(axis=1, keepdims=True) - 1)
        return np.ascontiguousarray(scores[:, np.argsort(columns)])


class _Heat:
    """Explicit steps of the heat equation, each as long as stability allows."""

    def __init__(self, graph: Graph, dtype: type, threads: int) -> None:
        self._graph = graph
        self._threads = threads
        degrees = graph.degrees / graph.unit
        self._time = 1 / float(degrees.max())
        weights = np.ones(len(graph.indices)) if graph.weights is None else graph.weights / graph.unit
        self._flows: Array = (self._time * weights).astype(dtype)
        self._stays: Array = (1 - self._time * degrees).astype(dtype)[:, None]

    def run(self, field: Array, steps: int, sources: Array | None = None) -> Array:
        """`field` after some steps. It is overwritten."""
        stays = np.repeat(self._stays, field.shape[1], axis=1)  # quicker than broadcasting along short rows
        for _ in range(steps):
            inflow = neighbour_sums(self._graph, self._flows, field, self._threads)
            field *= stays
            field += inflow
            if sources is not None:
                field += self._time * sources
        return field


class _Threshold:
    """Gives each vertex a class of its component, and each class its share of the vertices in contested ones."""

    def __init__(self, problem: Problem, columns: Array, shares: Floats) -> None:
        self.competing = problem.counts[:, columns][problem.component] > 0
        self._region = problem.region
        shares = shares if shares.any() else np.ones(len(shares))
        self._sizes = shares / shares.sum() * np.count_nonzero(problem.region)

    def winners(self, scores: Floats) -> Array:
        return np.where(self.competing, scores, -np.inf).argmax(axis=1)

    def weigh(self, scores: Floats) -> None:
        """Make `scores` positive, and scale each column until it wins its share. Works in place."""
        scores -= scores.min() - LEAST_SCORE
        sizes = np.bincount(self.winners(scores)[self._region], minlength=len(self._sizes))
        if np.abs(sizes - self._sizes).max() >= 0.99:  # or whole vertices can come no closer
            logs = np.where(self.competing, np.log(scores), -np.inf)
            offsets = offsets_for(logs[self._region], self._sizes)
            scores *= np.exp(offsets - offsets.max())
