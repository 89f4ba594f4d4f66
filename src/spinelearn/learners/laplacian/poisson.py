"""Poisson learning (Calder, Cook, Thorpe and Slepčev 2020)."""

from functools import cached_property
from typing import Any

from spinelearn._utils.arrays import Floats
from spinelearn.graph.core import Graph
from spinelearn.learners.base.scored import Effort, ScoredLearner, Task, solve_scores
from spinelearn.solvers.laplacian.engine import Engine
from spinelearn.solvers.resistance.effective import graph_engine


def poisson_field(graph: Graph, engine: Engine, task: Task, effort: Effort = Effort.DECISIVE) -> Floats:
    degrees = graph.degrees / graph.unit
    return solve_scores(engine, task.sources, lambda x: task.centred(x, degrees), effort)


class Poisson(ScoredLearner):
    """Let each label be a source of its class and a sink of the others, and score by the potentials.

    Solves L u = Σ (y - mean y) δ with a degree-weighted mean of zero, in units of the largest weight. Unlike
    `Harmonic`, it stays informative down to one label for each class.

    >>> from spinelearn import generators
    >>> learner = Poisson(generators.path(3)[0])
    >>> learner.learn_many([0, 2], ["a", "b"])
    >>> learner.predict_many([2]).scores.round(6)
    array([[-0.5,  0.5]])
    """

    method = "poisson"

    def __init__(self, graph: Any, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs)

    @cached_property
    def _engine(self) -> Engine:
        return graph_engine(self.graph, self._threads)

    def _field(self, task: Task) -> Floats:
        return poisson_field(self.graph, self._engine, task)
