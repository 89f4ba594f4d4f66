"""Which classes may share a column of a solve, and which of them a column stands for at each vertex."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph import _csr
from spinelearn.learners.base.many_classes._colouring import Palette, move_to_senders
from spinelearn.learners.base.problem import Problem

STEP = 12  # colours are counted in blocks of the solver's width
FEWEST_COLOURS = 24
HORIZON = 6.0  # how far a class is seen beyond the distance that the allowed overlap calls for
UNOWNED = 0.06  # of the edges' weight, that may lead to a class which no column stands for where they start
MOST_SWEEPS = 3  # in which vertices change cells
SEARCH_BUDGET = 0.1  # steps for each entry of the graph and each class: under a tenth of the time of a plain solve
FREE_STEPS = 300_000  # which take a few milliseconds


class Colouring(NamedTuple):
    """Label i goes into column `colours[i]`. At vertex v, column j stands for the code `owners[cell[v], j]`.

    A cell is -1 outside the contested components, and an owner is -1 where a column has no label in the component.
    """

    colours: Rows
    cell: Rows
    owners: Rows

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.owners.shape[1])


class MergedProblem(Problem):
    """A problem whose classes are the columns of a colouring, and whose `codes` mean nothing.

    Observation i was of the class `unmerged[i]`, in a numbering from 0 that the order of arrival does not affect. It
    is `entangled` if two classes of one component have the same column.
    """

    def __init__(self, problem: Problem, colouring: Colouring, preference: Rows, entangled: bool) -> None:
        super().__init__(problem.graph, problem.rows, preference[problem.codes[problem.columns]], problem.times)
        self.entangled = entangled
        self.unmerged = self.columns
        self.columns = colouring.colours
        self.k = colouring.width
        self.codes = np.arange(self.k, dtype=np.int32)


def by_component(problem: Problem, preference: Rows) -> Colouring:
    """Each component numbers its own classes, the preferred first. Columns are shared, but no score changes."""
    n_classes = len(preference)
    place = np.where(problem.contested, problem.contested.cumsum() - 1, -1)  # among the contested components
    codes = problem.codes[problem.columns]
    pairs = place[problem.observed_in] * n_classes + preference[codes]
    distinct, which = np.unique(pairs, return_inverse=True)
    first_in_component = distinct.searchsorted(distinct - distinct % n_classes)
    colours = (np.arange(len(distinct)) - first_in_component)[which].astype(np.int32)
    owners = np.full((np.count_nonzero(problem.contested), colours.max(initial=1) + 1), -1, np.int32)
    owners[place[problem.observed_in], colours] = codes
    return Colouring(colours, place[problem.component].astype(np.int32), owners)


def follow_scores(problem: Problem, colouring: Colouring, scores: Floats) -> None:
    """Move vertices between cells, in place, until each one's highest column stands for the class that fills it.

    Hops alone put a vertex in a far class's cell wherever one stray edge leads there.
    """
    graph = problem.graph
    movable = problem.region.copy()
    movable[problem.rows] = False
    rows = np.flatnonzero(movable).astype(np.int32)
    leading = scores.argmax(axis=1).astype(np.int32)
    edges = graph.indptr, graph.indices, graph.weights
    for _ in range(MOST_SWEEPS):
        if not move_to_senders(*edges, scores, leading, colouring.owners, rows, colouring.cell):
            break


class Border(NamedTuple):
    """The entries of a graph that join two cells, with weights in units of the largest."""

    tails: Rows
    heads: Rows
    weights: Floats


class CellGraph(NamedTuple):
    """All that a colouring needs to know of a graph. Weights are in units of the largest."""

    between: sp.csr_array  # the weight from each cell to each other
    label_degrees: Floats
    sizes: Array  # of the cells
    volume: float  # of them all
    entries: int  # of the whole graph


class Cells:
    """The contested components, cut into a cell around each label: the vertices that are fewest hops from it.

    A walk in a cell ends at its label or steps into another cell, with chances in proportion to the weights. The
    distance from a cell to a class is minus the logarithm of the chance of the likeliest path. The overlap of a
    colouring is that chance for the nearest earlier class of the cell's own colour, averaged over the vertices. An
    edge is unowned if it leads to a cell whose class no column stands for where it starts.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._cell = np.full(problem.n, -1, np.int32)
        self._cell[problem.rows] = np.arange(len(problem.rows))
        between, label_degrees, sizes, self._volume, entries = self._grow()
        self._shares = sizes / sizes.sum()
        exits = between.sum(axis=1) + label_degrees
        self._between = between.tocoo()
        self._indptr = between.indptr.astype(problem.graph.indptr.dtype)
        self._indices = between.indices.astype(np.int32)
        with np.errstate(all="ignore"):  # a weight that underflows is no way out
            lengths = np.log(exits[between.indices] / between.data)
        self._lengths = np.fmax(lengths, 1e-3).astype(np.float32)

        # Classes take their colours as a front passes over them, which packs each colour tightly.
        _, _, sweep = _csr.breadth_first(self._indptr, self._indices)
        _, first_met = np.unique(problem.columns[sweep], return_index=True)
        self._order = first_met.argsort().tolist()
        by_class = problem.columns.argsort(kind="stable").astype(np.int32)
        self._members = np.split(by_class, np.bincount(problem.columns).cumsum()[:-1])
        self._steps_left = max(SEARCH_BUDGET * entries * problem.k, FREE_STEPS)

    def _grow(self) -> CellGraph:
        """Let each cell grow from its label, and find the `border`."""
        problem = self._problem
        graph = problem.graph
        m = len(problem.rows)
        _csr.fill_from_nearest(graph.indptr, graph.indices, self._cell)
        tails = np.repeat(np.arange(problem.n, dtype=np.int32), np.diff(graph.indptr))
        entries = np.flatnonzero(self._cell.take(tails) != self._cell.take(graph.indices))
        weights = np.ones(len(entries)) if graph.weights is None else graph.weights[entries] / graph.unit
        self.border = Border(tails[entries], graph.indices[entries], weights)
        ends = self._cell[self.border.tails], self._cell[self.border.heads]
        return CellGraph(
            between=sp.csr_array((weights, ends), shape=(m, m)),
            label_degrees=graph.degrees[problem.rows] / graph.unit,
            sizes=np.bincount(self._cell + 1)[1:],
            volume=graph.degrees[problem.region].sum() / graph.unit,
            entries=len(graph.indices),
        )

    def colouring(self, overlap: float, most_colours: int, unowned: float = UNOWNED) -> Colouring | None:
        """One with about the fewest colours within `overlap`, and with at most the share `unowned`; or None."""
        width = FEWEST_COLOURS
        while width <= most_colours and self._steps_left > 0:
            found = self._with_width(width, overlap, unowned)
            if found is not None:
                return found
            width += STEP * (1 + width // (8 * STEP))
        return None

    def _with_width(self, width: int, overlap: float, unowned: float) -> Colouring | None:
        problem = self._problem
        palette = Palette(self._indptr, self._indices, self._lengths, self._shares, width, HORIZON - math.log(overlap))
        colours = np.empty(problem.k, np.int32)
        for taken, column in enumerate(self._order, 1):
            colours[column] = palette.take(problem.codes[column], self._members[column])
            steps = palette.steps * max(width / taken, 1)  # the first class of every colour searches about as far
            if palette.overlap > overlap or steps > self._steps_left:
                self._steps_left -= steps
                return None
        self._steps_left -= palette.steps
        met = problem.columns[self._between.col]
        is_unowned = palette.owners[colours[met], self._between.row] != problem.codes[met]
        if self._between.data[is_unowned].sum() > unowned * self._volume:
            return None
        for owners in palette.owners:
            _csr.fill_from_nearest(self._indptr, self._indices, owners)
        return Colouring(colours[problem.columns], self._cell, np.ascontiguousarray(palette.owners.T))
