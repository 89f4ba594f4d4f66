"""Linear systems in which labels pull on their vertices and do not fix them."""

import numpy as np

from spinelearn._utils.arrays import Floats, sums_by
from spinelearn.graph.core import Graph
from spinelearn.learners.laplacian.precision import LAST_ERROR
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM

ACCURATE = Accuracy(error=LAST_ERROR)


def default_pull(graph: Graph) -> Floats:
    """For each component, ten times its mean degree, in units of the largest weight: a label outweighs neighbours."""
    mean = graph.components.means(graph.degrees / graph.unit)
    return 10 * np.where(mean > 0, mean, 1)


class ZeroMeanSolver:
    """Minimises h'(L + diag(`excess`))h - 2 b'h over h with mean zero on each component that has excess."""

    def __init__(self, graph: Graph, excess: Floats, threads: int) -> None:
        self._engine = Engine(SDDM.of(graph, excess), threads)
        self._component = graph.components.of
        constrained = self._component_sums(excess) > 0
        # The direction in which the constraint's multiplier acts, scaled to sum to 1 on each component.
        self._direction = self._engine.solve(constrained[:, None].astype(np.float64), ACCURATE)[:, 0]
        self._direction /= np.where(constrained, self._component_sums(self._direction), 1)

    def _component_sums(self, values: Floats) -> Floats:
        """At each vertex, the sum over its component."""
        return sums_by(self._component, values)[self._component]

    def solve(self, b: Floats, error: float = LAST_ERROR) -> Floats:
        x = self._engine.solve(b, Accuracy(error=error))
        for column in x.T:
            column -= self._direction * self._component_sums(column)
        return x
