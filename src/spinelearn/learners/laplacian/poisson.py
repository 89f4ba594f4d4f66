"""Poisson learning (Calder, Cook, Thorpe and Slepčev 2020)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn._utils.parallel import cached_property
from spinelearn.graph.core import Graph
from spinelearn.learners.base.decision import Answer
from spinelearn.learners.base.many_classes.colouring import MergedProblem
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.learners.laplacian.precision import FIRST_ERROR, LAST_ERROR, Effort, solve_scores
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.resistance.effective import graph_engine

LEAKS = 0.75  # the rate at which walks end among many classes, in units of one over a class's size
FADED = 1e-4  # of the highest potential


def poisson_scores(graph: Graph, engine: Engine, problem: Problem, effort: Effort = Effort.DECISIVE) -> Floats:
    """The potentials of the problem's sources, with a degree-weighted mean of zero on each component."""
    degrees = graph.degrees / graph.unit
    return solve_scores(engine, problem.sources, lambda x: problem.centred(x, degrees), effort, unbounded=True)


def _local_scores(problem: MergedProblem, threads: int) -> Floats:
    """Potentials that leak away within about one class's extent, so that far classes in a column add little.

    Where they would fade into the solver's error, far from all labels or behind bottlenecks, nothing leaks.
    """
    graph = problem.graph
    sources = problem.sources
    class_size = np.count_nonzero(problem.region) / (problem.unmerged.max() + 1)
    leak = np.where(problem.region, LEAKS / class_size * graph.degrees / graph.unit, 1)
    scores = Engine(SDDM.of(graph, leak), threads).solve(sources, Accuracy(error=FIRST_ERROR))
    highest = scores.max(axis=1)
    faded = problem.region & (highest < FADED * highest.max())
    if not faded.any():
        return scores
    return Engine(SDDM.of(graph, leak * ~faded), threads).solve(sources, Accuracy(error=FADED * FIRST_ERROR), scores)


class Poisson(ScoredLearner):
    """Let each label be a source of its class and a sink of the others, and score by the potentials.

    Unlike `Harmonic`, it stays informative down to one label for each class.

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
    Solves L u = Σ (y - mean y) δ for the u with a degree-weighted mean of zero, where L is in units of the largest
    weight: Calder, Cook, Thorpe and Slepčev (2020).

    Among 48 classes or more, on a graph with over a million pairs of a vertex and a class, those that lie far apart
    share a column of the solve. The current then also leaks to the ground, so that it reaches about as far as a class
    does. Labels and scores differ from those of the formula, and are mostly more accurate.

    Examples
    --------
    A current of 1/2 flows over two unit edges, so the potential falls by 1.

    >>> import spinelearn as sl
    >>> learner = sl.Poisson(sl.generators.path(3)[0])
    >>> learner.learn_many([0, 2], ["a", "b"])
    >>> learner.predict_many([0, 2]).scores.round(6)
    array([[ 0.5, -0.5],
           [-0.5,  0.5]])
    """

    method = "poisson"
    _separable = True

    def __init__(self, graph: Any, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs)

    @cached_property
    def _whole_engine(self) -> Engine:
        return graph_engine(self.graph, self._threads)

    def _answer(self, problem: Problem) -> Answer:
        graph = problem.graph
        engine = self._whole_engine if graph is self.graph else graph_engine(graph, self._threads)

        def score(posed: Problem) -> Floats:
            if isinstance(posed, MergedProblem) and posed.entangled:
                return _local_scores(posed, self._threads)
            return poisson_scores(graph, engine, posed)

        if self._decision.has_many_classes and not engine.uneven:
            return self._decision.decide_among_many(problem, score)
        answer = self._decision.decide(problem, score)
        if engine.uneven and problem.k and self.params["priors"] is None:
            self._settle_close_calls(problem, engine, answer)
        return answer

    def _settle_close_calls(self, problem: Problem, engine: Engine, answer: Answer) -> None:
        """A current across a faint edge makes huge potentials, beside which real leads elsewhere look like ties.

        Such rows are decided again by differences between classes, whose sources cancel exactly.
        """
        scores = answer.scores[:, problem.codes]
        tolerances = self._decision.tolerances(problem, answer.scores)
        near_top = scores >= (scores.max(axis=1) - tolerances)[:, None]
        near_top &= problem.at_vertices(problem.counts) > 0
        unlabelled = self._revealed.labels[problem.original_rows] < 0
        close = (near_top.sum(axis=1) > 1) & unlabelled
        leader = near_top.argmax(axis=1)
        for column in np.unique(leader[close]):
            rows = np.flatnonzero(close & (leader == column))
            leads, sizes = _leads_over(column, problem, engine)
            table = np.full((len(rows), self._revealed.n_classes), -np.inf)
            table[:, problem.codes] = np.where(near_top[rows], leads[rows], -np.inf)
            size = np.where(near_top[rows], sizes[problem.component[rows]], 0).max(axis=1)
            answer.codes[rows] = self._revealed.decide(problem.original_rows[rows], table, self._tie * size)


def _leads_over(column: int, problem: Problem, engine: Engine) -> tuple[Floats, Floats]:
    """Each class's potentials less those of `column`, and their mean magnitude on each component."""
    counts = problem.counts[problem.observed_in]
    totals = counts.sum(axis=1, keepdims=True)
    whole_sources = problem.one_hot * totals - counts  # as whole numbers, which do not round
    sources = problem.scatter(whole_sources - whole_sources[:, [column]])
    degrees = problem.graph.degrees / problem.graph.unit
    leads = problem.centred(engine.solve(sources, Accuracy(error=LAST_ERROR, entrywise=True)), degrees)
    leads /= problem.at_vertices(np.maximum(problem.counts.sum(axis=1, keepdims=True), 1))
    return leads, problem.means(np.abs(leads), degrees)
