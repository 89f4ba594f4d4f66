"""Harmonic prediction by a fresh linear solve after every label."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats
from spinelearn.learners.laplacian import harmonic
from spinelearn.reference.base import Reference
from spinelearn.reference.laplacian import LaplacianSolver


class Harmonic(Reference):
    """Predict as `spinelearn.Harmonic` does, by a fresh linear solve after every label.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.

    Notes
    -----
    The harmonic functions of Zhu, Ghahramani and Lafferty (2003).

    Examples
    --------
    >>> from spinelearn import generators, reference
    >>> learner = reference.Harmonic(generators.path(4)[0])
    >>> learner.learn_many([0, 3], ["a", "b"])
    >>> learner.predict_many().labels.tolist()
    ['a', 'a', 'b', 'b']
    """

    method = "harmonic"
    traits = harmonic.Harmonic.traits

    def __init__(self, graph: Any) -> None:
        super().__init__(graph)
        self._revealed.separate(self.graph.components.of)
        self._field: Floats | None = None

    def _take(self, row: int, code: int) -> None:
        self._field = None

    def _scores(self, row: int) -> dict[int, float]:
        if self._field is None:
            labels = self._revealed.labels
            adjacency = self.graph.adjacency
            field = 1.0 * (labels[:, None] == np.arange(len(self._revealed.classes)))
            free = np.flatnonzero(labels < 0)
            if len(free) and self._revealed.classes:
                matrix = (sp.diags_array(self.graph.degrees) - adjacency)[free][:, free]
                field[free] = LaplacianSolver(matrix).solve(adjacency[free] @ field, rtol=1e-13)
            self._field = field
        return {code: max(self._field[row, code], 0) for code in self._revealed.rivals(row)}
