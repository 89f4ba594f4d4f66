"""The Gaussian field on a graph (thesis (1.24); Zhu, Lafferty and Ghahramani 2003)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, sums_by
from spinelearn._utils.checks import number
from spinelearn.learners.base.learner import Traits
from spinelearn.learners.base.scored import ScoredLearner, Task
from spinelearn.learners.laplacian.soft_labels import ACCURATE, default_pull
from spinelearn.solvers.laplacian.dirichlet import reach_of
from spinelearn.solvers.laplacian.engine import Engine
from spinelearn.solvers.laplacian.green import block_size, green_columns
from spinelearn.solvers.laplacian.sddm import SDDM


class GaussianField(ScoredLearner):
    """Score by the posterior mean of a field with density exp(-h'Lh / 2), observed as ±1 with variance `noise`.

    `noise` is in the inverse unit of the weights; by default it is 1 / (10 × a component's mean degree). As it goes
    to zero, the labels become those of `Harmonic`. Every observation counts.

    >>> from spinelearn import generators
    >>> learner = GaussianField(generators.path(3)[0], noise=0.5)
    >>> learner.learn_one(0, "a")
    >>> learner.variances().round(6)
    array([0.5, 1.5, 2.5])
    """

    method = "gaussian-field"
    traits = Traits(keeps_labels=False, counts_repeats=True, scale_invariant=False)

    def __init__(self, graph: Any, noise: float | None = None, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs, noise=None if noise is None else number("noise", noise))

    def variances(self, vertices: Any = None) -> Floats:
        """The posterior variance at `vertices`, or everywhere; infinite where no label reaches. One solve each."""
        rows = np.arange(self.graph.n_vertices) if vertices is None else self.graph.ids.rows(vertices)
        with self._exclusive():
            known, _, times = self._tally()
        engine, result = self._posterior(known, times)[0], np.full(len(rows), np.inf)
        reached = np.flatnonzero(reach_of(self.graph.components.of, known)[rows])
        for block in np.array_split(reached, len(reached) // block_size(engine) + 1):
            result[block] = green_columns(engine, rows[block], ACCURATE)[rows[block], np.arange(len(block))]
        return result / self.graph.unit

    def _posterior(self, rows: Rows, times: Array) -> tuple[Engine, Floats]:
        """The engine of the precision matrix, and each observation's part in its diagonal."""
        graph, noise = self.graph, self.params["noise"]
        pull = times * (default_pull(graph)[graph.components.of[rows]] if noise is None else 1 / (noise * graph.unit))
        return Engine(SDDM.of(graph, sums_by(rows, pull, graph.n_vertices)), self._threads), pull

    def _field(self, task: Task) -> Floats:
        engine, pull = self._posterior(task.rows, task.times)
        return engine.solve(task.scatter(pull[:, None] * (2 * task.one_hot - 1)), ACCURATE)
