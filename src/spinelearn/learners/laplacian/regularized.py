"""Graph regularisation (thesis (1.16); Belkin, Matveeva and Niyogi 2004)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats, sums_by
from spinelearn._utils.checks import number
from spinelearn.learners.base.learner import Traits
from spinelearn.learners.base.scored import ScoredLearner, Task
from spinelearn.learners.laplacian.soft_labels import Balanced, default_pull


class Regularized(ScoredLearner):
    """Minimise (1/m) Σ (h - y)² + `gamma` h'Lh over h of mean zero, with y = ±1 for each class against the rest.

    Each component has its own m, the number of observations, and its own mean. `gamma` is in the inverse unit of the
    weights. By default it is 1 / (10 m × the mean degree), so that an observation outweighs a vertex's neighbours.
    """

    method = "regularized"
    traits = Traits(keeps_labels=False, counts_repeats=True, scale_invariant=False)

    def __init__(self, graph: Any, gamma: float | None = None, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs, gamma=None if gamma is None else number("gamma", gamma))

    def _field(self, task: Task) -> Floats:
        graph, gamma, targets = self.graph, self.params["gamma"], 2 * task.one_hot - 1
        if gamma is None:
            pull = task.times * default_pull(graph)[task.home]
        else:
            pull = task.times / (gamma * graph.unit * task.counts.sum(axis=1)[task.home])
        sides = task.scatter(pull[:, None] * targets)
        scores = Balanced(graph, sums_by(task.rows, pull, task.n), self._threads).solve(sides)
        # A lone vertex has no mean to keep: the constraint would erase what its own observations say.
        lone = graph.degrees == 0
        scores[lone] = sides[lone] / np.maximum(sums_by(task.rows, pull, task.n)[lone, None], 1e-300)
        return scores
