"""Linear systems in which labels pull on their vertices and do not fix them."""

import numpy as np

from spinelearn._utils.arrays import Floats, sums_by
from spinelearn.graph.core import Graph
from spinelearn.learners.base.scored import LAST_ERROR
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM

ACCURATE = Accuracy(error=LAST_ERROR)


def default_pull(graph: Graph) -> Floats:
    """For each component, ten times its mean degree, in units of the largest weight: a label outweighs neighbours."""
    mean = graph.components.means(graph.degrees / graph.unit)
    return 10 * np.where(mean > 0, mean, 1)


class Balanced:
    """Minimises h'(L + diag(`excess`))h - 2 b'h over h with mean zero on each component that has excess."""

    def __init__(self, graph: Graph, excess: Floats, threads: int) -> None:
        self._engine, self._component = Engine(SDDM.of(graph, excess), threads), graph.components.of
        self._held = (sums_by(self._component, excess) > 0)[self._component]
        # The direction in which the constraint's multiplier acts, scaled to sum to 1 on each component.
        self._direction = self._engine.solve(self._held[:, None].astype(np.float64), ACCURATE)[:, 0]
        self._direction /= np.where(self._held, sums_by(self._component, self._direction)[self._component], 1)

    def solve(self, b: Floats, error: float = LAST_ERROR) -> Floats:
        x = self._engine.solve(b, Accuracy(error=error))
        for column in x.T:
            column -= self._direction * sums_by(self._component, column)[self._component]
        return x
