"""Each class's p-harmonic score, kept up to date only as far as a prediction needs."""

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.core import Graph
from spinelearn.solvers.plaplace._free_components import FreeComponents
from spinelearn.solvers.plaplace.graph_map import GraphMap
from spinelearn.solvers.plaplace.interpolation import split_pieces
from spinelearn.solvers.plaplace.newton import Newton

EXACT = 1e-9  # a step this small settles even a tie
SAFETY = 4.0  # the error of a score is taken to be at most this many last steps
EXTRA_STEPS = 12  # beyond the certified gap, that go into settling close calls


class PFields:
    """`values[c]` interpolates 1 at the labels of class c and 0 at the others.

    Labels cut the graph into pieces, each solved on its own. A piece's old solution stays useful after new labels:
    by the comparison principle, a score moves by no more than the largest surprise on the piece's rim.
    """

    def __init__(self, graph: Graph, p: float, tolerance: float, threads: int) -> None:
        self.graph, self.p, self.tolerance, self.threads = graph, p, tolerance, threads
        self._explorer = FreeComponents(graph)
        self.reset(0)

    def reset(self, n_classes: int) -> None:
        n = self.graph.n_vertices
        self._stamp, self._solves = np.zeros(n, np.int64), 0  # the solve that last set each row, or 0
        self._error = np.zeros(n)
        self.values = np.zeros((n_classes, n))

    def everywhere(self, labels: Rows) -> Floats:
        """Scores with a row for each vertex, solved afresh, so that they do not depend on earlier queries."""
        fresh = PFields(self.graph, self.p, self.tolerance, self.threads)
        fresh.reset(len(self.values))
        rows, plain, sole = split_pieces(self._explorer, labels, np.arange(len(labels), dtype=np.int32))
        if len(rows):
            fresh._solve(labels, rows, slice(None))
        known = np.flatnonzero(labels >= 0)
        fresh.values[labels[known], known] = fresh.values[sole[sole >= 0], plain[sole >= 0]] = 1
        return np.ascontiguousarray(fresh.values.T)

    def at(self, labels: Rows, row: int) -> Floats:
        """Scores of a free `row` that rank its classes as the exact ones do."""
        rows, _, rim, (sole,) = self._explorer.explore(labels, np.array([row], np.int32))
        if sole != -2:
            return (np.arange(len(self.values)) == sole).astype(np.float64)
        if self._stamp[row]:
            newer = rim[self._stamp[rim] == self._stamp[row]]
            surprise = (labels[newer] == np.arange(len(self.values))[:, None]) - self.values[:, newer]
            scores, top = self.values[:, row], self.values[:, row].argmax()
            highest = np.delete(scores + surprise.max(axis=1, initial=0), top).max()
            if scores[top] + surprise[top].min(initial=0) - highest > 4 * self._error[row]:
                return scores.copy()
        self._solve(labels, rows, slice(0, 1))
        return self.values[:, row].copy()

    def _solve(self, labels: Rows, rows: Rows, watched: slice) -> None:
        """Solve the pieces `rows`, until the ranking at `rows[watched]` is beyond doubt."""
        edges, warm = GraphMap(self.graph, self._explorer, rows, self.threads), self._stamp[rows[0]] > 0
        present = np.flatnonzero(np.bincount(labels[edges.rim]))
        solved = present[:1] if len(present) == 2 else present  # two classes mirror each other
        lanes = min(self.threads, len(solved)) if len(edges.a) > 10_000 else 1
        online = watched != slice(None)

        def begin(code: int) -> Newton:
            held = edges.holding((labels[edges.rim] == code).astype(np.float64), self.threads // lanes)
            newton = Newton(held, self.p, self.values[code, rows] if warm else None)
            if not online:
                newton.converge(self.tolerance)
            return newton

        newtons = parallel_map(begin, solved.tolist(), lanes)
        for _ in range(EXTRA_STEPS + 40 * online):
            table = np.array([newton.x[watched] for newton in newtons])
            margin = (
                np.abs(2 * table - 1).min() if len(solved) == 1 else np.diff(np.sort(table, axis=0)[-2:], axis=0).min()
            )
            loose = [newton for newton in newtons if newton.uncertainty > max(EXACT, min(margin / 4 / SAFETY, 0.02))]
            if not loose:
                break
            parallel_map(Newton.step, loose, lanes)
        self._stamp[rows] = 0
        self.values[:, rows] = 0
        for code, newton in zip(solved, newtons):
            self.values[code, rows] = np.clip(newton.x, 0, 1)
        if len(present) == 2:
            self.values[present[1], rows] = 1 - self.values[present[0], rows]
        self._error[rows] = SAFETY * max(newton.uncertainty for newton in newtons)
        self._solves += 1
        self._stamp[rows] = self._solves
