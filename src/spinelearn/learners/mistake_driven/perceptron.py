"""The kernel Perceptron on a graph (Table 6.1, row A; Herbster and Pontil 2007)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import cached_property
from spinelearn.bounds.mistakes import perceptron_mistakes
from spinelearn.bounds.result import Bound
from spinelearn.graph.core import Graph
from spinelearn.learners.base._revealed import RevealedLabels
from spinelearn.learners.base.components import sum_over_components
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.mistake_driven.base import MistakeDrivenLearner, Upcoming, with_rows
from spinelearn.learners.mistake_driven.pseudoinverse import Pseudoinverse
from spinelearn.solvers.flow.paths import diameter_bounds


class KernelSum:
    """For each class, the sum of the kernel's columns at its mistakes, each with the sign that was right."""

    def __init__(self, graph: Graph, revealed: RevealedLabels, threads: int) -> None:
        self._graph = graph
        self._revealed = revealed
        self._inverse = Pseudoinverse(graph, threads)
        # A row for each class, and then one for any class yet to come, to which every label so far says "no".
        self._sums = np.zeros((1, graph.n_vertices))
        self.tie = self._inverse.resolution

    @cached_property
    def diameters(self) -> Floats:
        """R for each component, in units of the largest weight: no resistance exceeds the shortest path's."""
        _, upper_bounds = diameter_bounds(self._graph, 1)
        return np.maximum(upper_bounds, 1)

    def scores(self, rows: Rows) -> Floats:
        return self._sums[: self._revealed.n_classes, rows].T

    def update(self, row: int, code: int, upcoming: Upcoming) -> None:
        signs = self._signs(code)[:, 0]
        wrong = np.flatnonzero(signs * self._sums[: len(signs), row] <= self.tie)
        if not len(wrong):
            return
        column = self._inverse.column(row, self._likely_mistakes(upcoming))
        kernel = column / self.diameters[self._graph.components.of[row]] + 1
        self._sums[self._inverse.cells(wrong, row)] += signs[wrong, None] * kernel

    def _signs(self, codes: Any) -> Floats:
        return np.where(np.arange(self._revealed.n_classes + 1)[:, None] == codes, 1.0, -1.0)

    def _likely_mistakes(self, upcoming: Upcoming) -> Iterator[int]:
        scores = self._sums[: self._revealed.n_classes + 1, upcoming.rows]
        scores -= np.round(scores)  # the constant term comes and goes
        wrong = (self._signs(upcoming.codes) * scores <= self.tie).any(axis=0)
        yield from upcoming.rows[:2].tolist() + upcoming.rows[wrong].tolist()

    def make_room(self, n_classes: int) -> None:
        to_come = self._revealed.n_classes
        self._sums = with_rows(self._sums, n_classes + 1)
        self._sums[to_come + 1 : n_classes + 1] = self._sums[to_come]

    def arrays(self) -> dict[str, Array]:
        return {"hypothesis": self._sums[: self._revealed.n_classes + 1].copy()}

    def load(self, saved: Saved) -> None:
        self._sums = saved.array("hypothesis", np.float64, (self._revealed.n_classes + 1, self._graph.n_vertices))


class Perceptron(MistakeDrivenLearner):
    """Run the kernel Perceptron on the graph, for each class against the rest.

    Each update costs one linear solve. A revealed vertex keeps its label.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.
    n_jobs : int, default=None
        The number of threads. None means every usable core.
    seed : int, default=0
        Draws the order in which the labels of a batch are taken.

    Notes
    -----
    The kernel is L⁺ + R, where R bounds the resistance diameter, and scores are in units of R: row A of thesis Table
    6.1, and Herbster and Pontil (2007). With two classes it makes at most 8 cut R + 2 mistakes.

    Examples
    --------
    >>> import spinelearn as sl
    >>> learner = sl.Perceptron(sl.generators.path(4)[0])
    >>> learner.run([0, 3, 1, 2], ["a", "b", "a", "b"]).predictions.tolist()
    [None, 'a', 'a', 'b']
    """

    method = "perceptron"
    _hypothesis: KernelSum

    def __init__(self, graph: Any, priors: Any = None, n_jobs: int | None = None, seed: int = 0) -> None:
        super().__init__(graph, priors, n_jobs, seed)

    @property
    def diameters(self) -> Floats:
        """R for each component."""
        return self._hypothesis.diameters / self.graph.unit

    def _new_hypothesis(self) -> KernelSum:
        return KernelSum(self.graph, self._revealed, self._threads)

    def _mistake_bound(self, labels: Any) -> Bound:
        diameters = self.diameters
        return sum_over_components(
            self.graph, labels, lambda part: perceptron_mistakes(part.cut, diameters[part.index])
        )
