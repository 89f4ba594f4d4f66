"""Graph regularisation (thesis (1.16); Belkin, Matveeva and Niyogi 2004)."""

from typing import Any

import numpy as np

from spinelearn.arrays import Floats, sums_by
from spinelearn.checks import number
from spinelearn.learners.base import Traits
from spinelearn.learners.scored import LAST_ERROR, ScoredLearner, Task
from spinelearn.solvers.engine import Accuracy, Engine
from spinelearn.solvers.network import Network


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
        graph, gamma = self.graph, self.params["gamma"]
        if gamma is None:
            mean_degree = sums_by(task.component, graph.degrees / graph.unit) / graph.components.sizes
            pull = task.times * 10 * np.where(mean_degree > 0, mean_degree, 1)[task.home]
        else:
            pull = task.times / (gamma * graph.unit * task.counts.sum(axis=1)[task.home])
        engine = Engine(Network.of(graph, sums_by(task.rows, pull, task.n)), self._threads)
        sides = np.column_stack([task.scatter(pull[:, None] * (2 * task.one_hot - 1)), task.region])
        x = engine.solve(sides, Accuracy(error=LAST_ERROR))
        sums = task.by_component(x)  # the last column is the direction in which the constraint's multiplier acts
        scores = (
            x[:, :-1] - x[:, -1:] * (sums[:, :-1] / np.where(task.contested, sums[:, -1], 1)[:, None])[task.component]
        )
        # A lone vertex has no mean to keep: the constraint would erase what its own observations say.
        return np.where((graph.degrees == 0)[:, None], x[:, :-1], scores)
