"""The spectral graph transducer (thesis (1.23); Joachims 2003)."""

from typing import Any

import numpy as np

from spinelearn.arrays import Floats, sums_by
from spinelearn.checks import number
from spinelearn.graph.core import Graph
from spinelearn.learners.base import Traits
from spinelearn.learners.scored import ScoredLearner, Task
from spinelearn.learners.soft_labels import Balanced, default_pull
from spinelearn.solvers.engine import ConvergenceError

MOST_VECTORS = 300


class SpectralTransducer(ScoredLearner):
    """A relaxed ratio cut: minimise h'Lh + `c` Σ (h - target)² over the labels, for h of mean 0 and mean square 1.

    Each class stands against the rest, with targets sqrt(q / p) and -sqrt(p / q) for p labels of the class and q of
    others. `c` is in the unit of the weights; by default it is ten times a component's mean degree.
    """

    method = "spectral-transducer"
    traits = Traits(scale_invariant=False)
    tie = 1e-7

    def __init__(self, graph: Any, c: float | None = None, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs, c=None if c is None else number("c", c))

    def _field(self, task: Task) -> Floats:
        field, adjacency, c = np.zeros((task.n, task.k)), self.graph.adjacency, self.params["c"]
        order = np.argsort(task.component, kind="stable")
        members = np.split(order, np.cumsum(self.graph.components.sizes)[:-1])
        for component in np.flatnonzero(task.contested):
            rows, mine = members[component], task.home == component
            part, known, columns = (
                Graph(adjacency[rows][:, rows]),
                np.searchsorted(rows, task.rows[mine]),
                task.columns[mine],
            )
            pull = default_pull(part)[0] if c is None else c / part.unit
            inverse = Balanced(part, sums_by(known, np.full(len(known), pull), len(rows)), self._threads)
            present = np.unique(columns)
            for column in present[: 1 if len(present) == 2 else None]:
                ratio, b = np.sqrt(np.mean(columns != column) / np.mean(columns == column)), np.zeros(len(rows))
                b[known] = pull * np.where(columns == column, ratio, -1 / ratio)
                field[rows, column] = _on_sphere(inverse, b)
            if len(present) == 2:
                field[rows, present[1]] = -field[rows, present[0]]
            field[np.ix_(rows, np.setdiff1d(np.arange(task.k), present))] = field[rows].min()
        return field


def _on_sphere(inverse: Balanced, b: Floats) -> Floats:
    """The h of mean square 1 that minimises h'Ah - 2 b'h, where `inverse` applies A⁻¹.

    It is (I - λA⁻¹)⁻¹ A⁻¹b for some λ, which Lanczos's method on A⁻¹ reduces to a root in one variable.
    """
    from scipy.optimize import brentq

    first = inverse.solve(b[:, None])[:, 0]
    size, radius = np.linalg.norm(first), np.sqrt(len(b))
    basis, projected, last = first[None] / size, np.zeros((0, 0)), np.zeros(0)
    for j in range(MOST_VECTORS):
        image = inverse.solve(basis[j, :, None])[:, 0]
        projected = np.pad(projected, (0, 1))
        projected[j] = projected[:, j] = basis @ image
        values, vectors = np.linalg.eigh(projected)
        shares, weights = np.maximum(values / values[-1], 1e-300), size * vectors[0]

        def solution(log_slack: float, shares: Floats = shares, weights: Floats = weights) -> Floats:
            return weights / (1 - shares + shares * np.exp(log_slack))  # the slack is 1 - λ × the top eigenvalue

        root = brentq(lambda x: np.log(np.linalg.norm(solution(x)) / radius), -200, 200, xtol=1e-14)
        coordinates = vectors @ solution(root)
        for _ in range(2):
            image -= (basis @ image) @ basis
        if (
            np.linalg.norm(image) < 1e-9 * values[-1]
            or np.linalg.norm(coordinates - np.append(last, 0)) < 1e-9 * radius
        ):
            return coordinates @ basis
        basis, last = np.vstack([basis, image / np.linalg.norm(image)]), coordinates
    raise ConvergenceError(f"the spectral transducer did not converge in {MOST_VECTORS} Lanczos steps")
