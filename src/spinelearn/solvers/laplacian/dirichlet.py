"""Harmonic extension: values that are given on some vertices, and the weighted mean of the neighbours elsewhere."""

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.sddm import SDDM


class Dirichlet:
    """The problem of extending values from `fixed` to the other rows in the mask `region`.

    `region` must be a union of components that each hold a fixed row.
    """

    def __init__(self, matrix: SDDM, fixed: Rows, region: Array, threads: int, seed: int = 0) -> None:
        free = region.copy()
        free[fixed] = False
        self.matrix = matrix
        self.fixed = fixed
        self.free = np.flatnonzero(free).astype(np.int32)
        self.rank = matrix.ranks(self.free)  # each row's position in `free`, or -1
        self.engine = Engine(matrix.restricted(self.free, threads, self.rank), threads, seed)

    def inflow(self, values: Floats) -> Floats:
        """The right-hand side for `values`, which has a row for each fixed vertex."""
        return self.matrix.inflow(self.rank, len(self.free), self.fixed, values)

    def extend(self, values: Floats, accuracy: Accuracy, guess: Floats | None = None) -> Floats:
        """The values on `free`."""
        return self.engine.solve(self.inflow(values), accuracy, guess)


def reach_of(component: Rows, rows: Rows) -> Array:
    """The mask of the vertices that share a component with one of `rows`."""
    touched = np.zeros(int(component.max(initial=-1)) + 1, bool)
    touched[component[rows]] = True
    return touched[component]
