"""The hypothesis of thesis Figure 5.2: the label of the nearest anchor, corrected by a learnt potential."""

from collections.abc import Iterator

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import parallel_map
from spinelearn.graph.core import Graph
from spinelearn.learners.base._revealed import RevealedLabels
from spinelearn.learners.base.components import Subgraphs
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.mistake_driven.base import Upcoming, with_rows
from spinelearn.learners.mistake_driven.pseudoinverse import Pseudoinverse
from spinelearn.solvers.plaplace.projection import Projection
from spinelearn.solvers.resistance.effective import CANCELLATION
from spinelearn.solvers.resistance.nearest import NearestAnchor

TIE = 1e-8
NONLINEAR_TIE = 1e-5
FEW_EDGES = 3000  # up to which classes gain nothing from threads


class Anchors:
    """The score of v is w(v) - w(anchor) + y(anchor), with y = ±1 and a potential w for each class.

    The anchors are each component's first trial and its mistakes. A subclass says which is nearest, and how w moves.
    """

    tie: float

    def __init__(self, graph: Graph, revealed: RevealedLabels) -> None:
        self._graph = graph
        self._revealed = revealed
        self.rows: list[int] = []  # of the anchors, oldest first
        self._anchor_class = np.full(graph.n_vertices, -1, np.int32)
        self._potential = np.zeros((0, graph.n_vertices))

    def _nearest_to(self, rows: Rows) -> Rows:
        """-1 where a component has no anchor. Of equally near ones, the oldest."""
        raise NotImplementedError

    def _project(self, row: int, anchor: int, misses: Floats, upcoming: Upcoming) -> None:
        """Raise each class's w(row) - w(anchor) by its miss."""
        raise NotImplementedError

    def _add(self, row: int, code: int) -> None:
        self._anchor_class[row] = code
        self.rows.append(row)

    def scores(self, rows: Rows) -> Floats:
        k = self._revealed.n_classes
        anchors = self._nearest_to(rows)
        signs = np.where(self._anchor_class[anchors, None] == np.arange(k), 1.0, -1.0)
        return (self._potential[:k, rows] - self._potential[:k, anchors]).T + signs

    def update(self, row: int, code: int, upcoming: Upcoming) -> None:
        rows = np.array([row], np.int32)
        anchor = int(self._nearest_to(rows)[0])
        if anchor == row or self._anchor_class[row] >= 0:
            self._anchor_class[row] = code
            return
        if anchor >= 0:
            scores = self.scores(rows)[0]
            if scores[code] > np.delete(scores, code).max(initial=-np.inf) + self.tie:
                return
            signs = np.where(np.arange(len(scores)) == code, 1.0, -1.0)
            self._project(row, anchor, signs - scores, upcoming)
        self._add(row, code)

    def make_room(self, n_classes: int) -> None:
        self._potential = with_rows(self._potential, n_classes)

    def arrays(self) -> dict[str, Array]:
        anchors = np.array(self.rows, np.int32)
        potential = self._potential[: self._revealed.n_classes].copy()
        return {"anchors": anchors, "anchor_codes": self._anchor_class[anchors], "potential": potential}

    def load(self, saved: Saved) -> None:
        n = self._graph.n_vertices
        k = self._revealed.n_classes
        anchors = saved.array("anchors", np.int32, (None,), n)
        self.rows = anchors.tolist()
        self._anchor_class[anchors] = saved.array("anchor_codes", np.int32, anchors.shape, k)
        self._potential = saved.array("potential", np.float64, (k, n))


class ResistanceAnchors(Anchors):
    """At p = 2, where both nearness and projection come from columns of L⁺."""

    tie = TIE

    def __init__(self, graph: Graph, revealed: RevealedLabels, threads: int) -> None:
        super().__init__(graph, revealed)
        self._inverse = Pseudoinverse(graph, threads)
        self._nearest = np.full(graph.n_vertices, -1, np.int32)
        self._distance = np.zeros(graph.n_vertices)  # the resistance from v to its nearest anchor, less L⁺(v, v)

    def _nearest_to(self, rows: Rows) -> Rows:
        return self._nearest[rows]

    def _project(self, row: int, anchor: int, misses: Floats, upcoming: Upcoming) -> None:
        inverse = self._inverse
        at_row, at_anchor = inverse.position(row), inverse.position(anchor)
        column = inverse.column(row, self._likely_columns(anchor, upcoming))
        step = column - inverse.column(anchor, self._likely_columns(anchor, upcoming))
        if step[at_row] - step[at_anchor] < CANCELLATION * np.abs(column).max():
            step = inverse.dipole(row, anchor)
        resistance = step[at_row] - step[at_anchor]
        changed = np.flatnonzero(misses)
        self._potential[inverse.cells(changed, row)] += misses[changed, None] * (step / resistance)

    def _likely_columns(self, anchor: int, upcoming: Upcoming) -> Iterator[int]:
        """`anchor`, then each upcoming row that the present hypothesis gets wrong, with its own anchor."""
        yield anchor
        wrong = self.scores(upcoming.rows).argmax(axis=1) != upcoming.codes
        for row in upcoming.rows[wrong].tolist():
            yield from (other for other in (row, int(self._nearest[row])) if other >= 0)

    def _add(self, row: int, code: int) -> None:
        members = self._inverse.members(row)
        at_row = self._inverse.position(row)
        column = self._inverse.column(row)
        distance = column[at_row] - 2 * column
        margin = self._inverse.resolution / 10 * abs(column[at_row])
        nearer = (self._nearest[members] < 0) | (distance < self._distance[members] - margin)
        nearer[at_row] = True
        captured = np.flatnonzero(nearer) if isinstance(members, slice) else members[nearer]
        super()._add(row, code)
        self._nearest[captured] = row
        self._distance[captured] = distance[nearer]

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"nearest": self._nearest + 1, "distance": self._distance.copy()}

    def load(self, saved: Saved) -> None:
        super().load(saved)
        n = self._graph.n_vertices
        self._nearest = saved.array("nearest", np.int32, (n,), n + 1) - 1
        self._distance = saved.array("distance", np.float64, (n,))
        component = self._graph.components.of
        if ((self._nearest >= 0) & (component[self._nearest] != component)).any():
            raise ValueError("the saved learner is damaged: an anchor lies in another component than its vertex")


class PResistanceAnchors(Anchors):
    """For p below 2, where each takes a nonlinear solve."""

    tie = NONLINEAR_TIE

    def __init__(self, graph: Graph, revealed: RevealedLabels, p: float, threads: int) -> None:
        super().__init__(graph, revealed)
        self._p = p
        self._threads = threads
        self._search = NearestAnchor(graph, p, threads)
        self._subgraphs = Subgraphs(graph)
        self._dual = np.zeros((0, graph.n_vertices))  # the gradient of half the squared seminorm at each class's w

    def _nearest_to(self, rows: Rows) -> Rows:
        return self._search.nearest(rows, self.rows)

    def _project(self, row: int, anchor: int, misses: Floats, upcoming: Upcoming) -> None:
        component = self._graph.components.of[row]
        members = self._subgraphs.rows(component)
        graph = self._subgraphs.graph(component)
        at_row, at_anchor = members.searchsorted([row, anchor]).tolist()
        scale = (graph.unit / self._graph.unit) ** (2 / self._p)  # of the dual, from the component's unit of weight
        changed = np.flatnonzero(np.abs(misses) > 1e-12)
        cells = np.ix_(changed, members)
        potentials = self._potential[cells]  # copies, so that an interrupt changes nothing
        duals = self._dual[cells] / scale
        problems = list(zip(potentials, duals, misses[changed]))
        are_mirrored = len(problems) == 2 and all(np.array_equal(ours, -theirs) for ours, theirs in zip(*problems))
        if are_mirrored:
            problems.pop()
        teams = min(self._threads, len(problems)) if graph.n_edges > FEW_EDGES else 1
        everyone = np.arange(len(members), dtype=np.int32)
        projection = Projection(graph, everyone, at_row, at_anchor, self._p, self._threads // max(teams, 1))
        parallel_map(lambda problem: projection.apply(*problem), problems, teams)
        if are_mirrored:
            potentials[1] = -potentials[0]
            duals[1] = -duals[0]
        self._potential[cells] = potentials
        self._dual[cells] = duals * scale

    def make_room(self, n_classes: int) -> None:
        super().make_room(n_classes)
        self._dual = with_rows(self._dual, n_classes)

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"dual": self._dual[: self._revealed.n_classes].copy()}

    def load(self, saved: Saved) -> None:
        super().load(saved)
        self._dual = saved.array("dual", np.float64, self._potential.shape)
