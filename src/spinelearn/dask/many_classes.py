"""Let classes that lie far apart share columns, just as in one process.

The parts find each vertex's cell. The graph of the cells has a vertex for each label, so the client colours that.
"""

import operator
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, sums_by
from spinelearn.dask._depths import HOP
from spinelearn.dask.known import Tally
from spinelearn.dask.methods import Given, Problem, leaking_poisson, poisson
from spinelearn.dask.parts import Field, Part, with_halo
from spinelearn.dask.tasks import aligned
from spinelearn.graph.core import graph_of_rows
from spinelearn.learners.base import problem as whole
from spinelearn.learners.base.decision import TIE, merge_classes
from spinelearn.learners.base.many_classes._colouring import move_to_senders
from spinelearn.learners.base.many_classes.colouring import MOST_SWEEPS, CellGraph, Cells, Colouring, MergedProblem
from spinelearn.learners.base.many_classes.shortlist import SharedScores
from spinelearn.learners.base.results import SortedScores

CELL_NEIGHBOURS = 64  # on average, beyond which classes mingle, and the graph of many cells is not fetched
FEW_ENTRIES = 10**6  # of that graph, which are fetched in any case


class Mingled(Exception):
    """The graph of the cells is not much smaller than the graph."""


class PartScores(SharedScores):
    def __reduce__(self) -> tuple[Any, ...]:
        return aligned, (PartScores, *self)


class Sharing(NamedTuple):
    """The vertices of `merged` and of `colouring` are the labels. `nearest` is the field of a label for each vertex."""

    problem: Problem
    merged: MergedProblem
    colouring: Colouring
    preference: Rows
    nearest: Field

    @classmethod
    def of(cls, problem: Problem, most_unowned: Callable[[whole.Problem], float]) -> "Sharing | None":
        """Or None, if every class needs a column."""
        graph = problem.graph
        m = len(problem.labels.rows)
        numbers = np.arange(m, dtype=np.int32)
        _, first, component = np.unique(problem.label_groups, return_index=True, return_inverse=True)
        stars = graph_of_rows(m, numbers, first[component])  # they have the labels' components
        among_labels = whole.Problem(stars, numbers, problem.labels.codes, np.ones(m, np.int64))
        preference = np.argsort(-problem.tally.counts.sum(axis=0), kind="stable").argsort().astype(np.int32)
        nearest = graph.tasks.map(_nearest, deque(graph.searches(problem.positions), maxlen=1).pop())
        try:
            unowned = most_unowned(among_labels)
            found = merge_classes(among_labels, preference, unowned, lambda some: PartedCells(some, problem, nearest))
        except Mingled:
            return None
        return found and cls(problem, *found, preference, nearest)

    def recoloured(self) -> Problem:
        """The problem whose classes are the columns."""
        problem = self.problem
        colours = np.zeros(len(problem.positions), np.int32)
        colours[self.merged.rows] = self.merged.columns
        labels = problem.labels._replace(codes=colours, classes=np.arange(self.merged.k))
        counts = np.zeros((len(problem.tally.counts), self.merged.k), np.int32)
        np.add.at(counts, (problem.label_groups, colours), 1)
        tally = Tally(problem.tally.components, counts)
        return problem._replace(labels=labels, tally=tally, given=problem.graph.deal(problem.positions, colours))

    def decided(self, columns: Field, scales: Floats) -> Field:
        """For each part, its codes and its scores. As `Decision.decide_among_many`."""
        problem = self.problem
        graph = problem.graph
        tasks = graph.tasks
        owners = tasks.submit(0, np.array, self.colouring.owners)
        cells = tasks.map(_at_vertices, self.nearest, by_label=tasks.submit(0, np.array, self.colouring.cell))
        given = graph.deal(problem.positions[self.merged.rows], self.merged.columns)
        if self.merged.entangled:
            halos = graph.borders(columns)
            for _ in range(MOST_SWEEPS):
                cells = tasks.map(_followed, graph.parts, columns, halos, cells, graph.borders(cells), given, of=owners)
        counts = problem.tally.counts
        settled = np.where(np.count_nonzero(counts, axis=1) == 1, counts.argmax(axis=1), -1).astype(np.int32)
        shared = {"owners": owners, "preference": self.preference, "settled": settled, "tolerance": TIE * scales}
        return tasks.map(_decided, columns, cells, problem.group, given, **shared)


def merged_poisson(sharing: Sharing) -> tuple[Field, Floats]:
    """As `poisson`, with a column for each colour."""
    problem = sharing.recoloured()
    if not sharing.merged.entangled:
        return poisson(problem)
    tasks = problem.graph.tasks
    contested = tasks.map(sharing.problem.tally.contested.take, problem.group)
    size = sum(tasks.gather(tasks.map(np.count_nonzero, contested)))
    return leaking_poisson(problem, size / (sharing.merged.unmerged.max() + 1))


class PartedCells(Cells):
    """The cells of a graph in parts, for the problem `among_labels`."""

    def __init__(self, among_labels: whole.Problem, problem: Problem, nearest: Field) -> None:
        self._parted = problem
        self._nearest = nearest
        super().__init__(among_labels)

    def _grow(self) -> CellGraph:
        graph = self._parted.graph
        tasks = graph.tasks
        rows = self._problem.rows
        m = len(rows)
        cells = tasks.map(_at_vertices, self._nearest, by_label=tasks.submit(0, np.array, self._cell))
        given = graph.deal(self._parted.positions[rows], np.arange(m))
        shares = tasks.map(_share, graph.parts, cells, graph.borders(cells), given, m=m)
        between = tasks.map(operator.getitem, shares, item=0)
        if sum(tasks.gather(tasks.map(operator.attrgetter("nnz"), between))) > max(CELL_NEIGHBOURS * m, FEW_ENTRIES):
            raise Mingled
        totals = graph.total(tasks.map(operator.getitem, shares, item=1))
        matrix, (label_degrees, sizes, volumes) = tasks.gather([graph.total(between), totals])
        return CellGraph(matrix, label_degrees, sizes, volumes.sum(), graph.entries)


def _nearest(depths: Array) -> Rows:
    """Or -1, where no label reaches."""
    return (depths % HOP).astype(np.int32)


def _at_vertices(nearest: Rows, by_label: Rows) -> Rows:
    return np.where(nearest >= 0, by_label.take(nearest), -1)


def _share(part: Part, cell: Rows, halo: list[Rows], given: Given, m: int) -> tuple[sp.csr_array, Floats]:
    """A part's weights between the cells; and for each, its share of the label's degree, the size and the volume."""
    tails = np.repeat(cell, part.neighbours)
    heads = with_halo(cell, halo).take(part.indices)
    crossing = np.flatnonzero(tails != heads)
    between = sp.csr_array((part.weights_of(crossing), (tails[crossing], heads[crossing])), shape=(m, m))
    degrees = part.degrees()
    rows, own_cells = given
    label_degrees = sums_by(own_cells, degrees[rows], m)
    sizes = np.bincount(cell + 1, minlength=m + 1)[1:]
    return between, np.array([label_degrees, sizes, sums_by(cell + 1, degrees, m + 1)[1:]])


def _followed(
    part: Part, columns: Array, halo: list[Array], cell: Rows, halo_cells: list[Rows], given: Given, owners: Rows
) -> Rows:
    """One sweep of `follow_scores`."""
    movable = cell >= 0
    movable[given[0]] = False
    scores = with_halo(columns, halo).astype(np.float64, copy=False)
    leading = columns.argmax(axis=1).astype(np.int32)
    cell = with_halo(cell, halo_cells)
    rows = np.flatnonzero(movable).astype(np.int32)
    move_to_senders(part.indptr, part.indices, part.weights, scores, leading, owners.copy(), rows, cell)
    return cell[: part.n]


def _decided(
    columns: Array,
    cell: Rows,
    group: Rows,
    given: Given,
    owners: Rows,
    preference: Rows,
    settled: Rows,
    tolerance: Floats,
) -> tuple[Rows, SortedScores]:
    rows, colours = given
    colouring = Colouring(colours, cell, owners)
    columns = columns.astype(np.float64)
    scores = PartScores.of(rows, settled[group], colouring, columns, preference.copy(), tolerance[group])
    codes = scores.top(1)[0].ravel()
    return codes, SortedScores(scores, np.arange(len(preference)), codes < 0, None)
