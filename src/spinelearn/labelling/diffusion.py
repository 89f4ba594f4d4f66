"""Random walks that end with a fixed chance at each step, which `suggest`, `suspects` and `rank` share."""

import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn.graph.core import Graph
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM

FAINTEST = 1e-10  # of the largest weight: the least that an edge counts for, so that one solve spans all weights


class Diffusion:
    """Solves with L + `leak` D, whose inverse is personalised PageRank divided by degree."""

    def __init__(self, graph: Graph, leak: float, threads: int) -> None:
        matrix = SDDM.of(graph)
        if matrix.weights is not None:
            matrix = matrix._replace(weights=np.maximum(matrix.weights, FAINTEST))
        degrees = matrix.degrees()
        self.degrees = np.where(degrees > 0, degrees, 1.0)
        self.engine = Engine(matrix._replace(excess=leak * self.degrees), threads)

    def potentials(self, sources: Floats, error: float) -> Floats:
        """A column for each column of `sources`, with errors of about `error` times its largest entry."""
        return self.engine.solve(sources, Accuracy(error=error))
