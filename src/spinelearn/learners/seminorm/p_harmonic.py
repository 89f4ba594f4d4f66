"""Each class's p-harmonic score, kept up to date only as far as a prediction needs."""

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.core import Graph
from spinelearn.learners.base.problem import independent_classes, with_mirror_image
from spinelearn.solvers.plaplace._free_components import FreeComponents
from spinelearn.solvers.plaplace.graph_map import GraphMap
from spinelearn.solvers.plaplace.interpolation import split_components
from spinelearn.solvers.plaplace.newton import Newton

EXACT = 1e-9  # a step this small settles even a tie
ROUGHEST = 0.02  # the largest step that may pass as settled
SAFETY = 4.0  # the error of a score is taken to be at most this many last steps
EXTRA_STEPS = 12  # beyond the certified gap, that go into settling close calls
ONLINE_STEPS = 52  # for one query, which asks for no certified gap
EDGES_PER_THREAD = 10_000  # from which on classes are solved side by side
CONTESTED = -2  # what `FreeComponents` gives as the class of a component between several


class PHarmonicScores:
    """`values[c]` interpolates 1 at the labels of class c and 0 at the others.

    The labels cut the graph into free components, each solved on its own. An old solution stays useful after new
    labels: by the comparison principle, a score moves by no more than the largest surprise on its component's boundary.
    """

    def __init__(self, graph: Graph, p: float, tolerance: float, threads: int, n_classes: int = 0) -> None:
        self.graph = graph
        self.p = p
        self.tolerance = tolerance
        self.threads = threads
        self._components = FreeComponents(graph)
        self.reset(n_classes)

    def reset(self, n_classes: int) -> None:
        n = self.graph.n_vertices
        self._solves = 0
        self._solved_in = np.zeros(n, np.int64)  # the solve that last set each row, or 0
        self._error = np.zeros(n)
        self.values = np.zeros((n_classes, n))

    def everywhere(self, labels: Rows) -> Floats:
        """Scores with a row for each vertex, solved afresh, so that they do not depend on earlier queries."""
        fresh = PHarmonicScores(self.graph, self.p, self.tolerance, self.threads, len(self.values))
        everyone = np.arange(len(labels), dtype=np.int32)
        contested, enclosed, enclosing_class = split_components(self._components, labels, everyone)
        if len(contested):
            fresh._solve(labels, contested, for_first_row=False)
        known = np.flatnonzero(labels >= 0)
        reached = enclosing_class >= 0
        fresh.values[labels[known], known] = 1
        fresh.values[enclosing_class[reached], enclosed[reached]] = 1
        return np.ascontiguousarray(fresh.values.T)

    def at(self, labels: Rows, row: int) -> Floats:
        """Scores of a free `row` that rank its classes as the exact ones do."""
        rows, _, boundary, (enclosing_class,) = self._components.explore(labels, np.array([row], np.int32))
        if enclosing_class != CONTESTED:
            return (np.arange(len(self.values)) == enclosing_class).astype(np.float64)
        if not self._winner_stands(labels, row, boundary):
            self._solve(labels, rows, for_first_row=True)
        return self.values[:, row].copy()

    def _winner_stands(self, labels: Rows, row: int, boundary: Rows) -> bool:
        """Whether no label that came since the last solve at `row` can have changed its top class."""
        if not self._solved_in[row]:
            return False
        newer = boundary[self._solved_in[boundary] == self._solved_in[row]]
        surprise = (labels[newer] == np.arange(len(self.values))[:, None]) - self.values[:, newer]
        scores = self.values[:, row]
        top = scores.argmax()
        lowest_top = scores[top] + surprise[top].min(initial=0)
        highest_rival = np.delete(scores + surprise.max(axis=1, initial=0), top).max()
        return bool(lowest_top - highest_rival > 4 * self._error[row])

    def _solve(self, labels: Rows, rows: Rows, for_first_row: bool) -> None:
        """Solve the free components `rows`, until the ranking at all of them, or at the first, is beyond doubt."""
        edges = GraphMap(self.graph, self._components, rows, self.threads)
        boundary_labels = labels[edges.boundary]
        present = np.flatnonzero(np.bincount(boundary_labels))
        solved = independent_classes(present)
        side_by_side = min(self.threads, len(solved)) if len(edges.a) > EDGES_PER_THREAD else 1
        warm = self._solved_in[rows[0]] > 0

        def begin(code: int) -> Newton:
            held = edges.holding((boundary_labels == code).astype(np.float64), self.threads // side_by_side)
            newton = Newton(held, self.p, self.values[code, rows] if warm else None)
            if not for_first_row:
                newton.converge(self.tolerance)
            return newton

        def scores_at(watched: slice) -> Floats:
            return with_mirror_image(np.column_stack([newton.x[watched] for newton in newtons]), total=1)

        newtons = parallel_map(begin, solved.tolist(), side_by_side)
        for _ in range(ONLINE_STEPS if for_first_row else EXTRA_STEPS):
            ranked = np.sort(scores_at(slice(1 if for_first_row else None)), axis=1)
            margin = (ranked[:, -1] - ranked[:, -2]).min()
            settled = max(EXACT, min(margin / 4 / SAFETY, ROUGHEST))
            unsettled = [newton for newton in newtons if newton.uncertainty > settled]
            if not unsettled:
                break
            parallel_map(Newton.step, unsettled, side_by_side)

        self._solved_in[rows] = 0  # until all is written, which an interrupt may prevent
        self.values[:, rows] = 0
        self.values[np.ix_(present, rows)] = np.clip(scores_at(slice(None)), 0, 1).T
        self._error[rows] = SAFETY * max(newton.uncertainty for newton in newtons)
        self._solves += 1
        self._solved_in[rows] = self._solves
