"""Harmonic labels among many classes, from columns that they share, with a proof for each label.

A column's score bounds that of each of its classes from above, and a second, rough solve bounds the nearest one's from
below. Where those bounds leave a label in doubt, the classes in question get columns of their own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.memory import require_memory
from spinelearn._utils.parallel import cached_property
from spinelearn.learners.base.decision import TIE
from spinelearn.learners.base.many_classes.colouring import FEWEST_COLOURS, STEP, Border, Cells, Colouring, by_component
from spinelearn.learners.base.many_classes.shortlist import Shortlist, write_columns
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.laplacian import _fence
from spinelearn.learners.laplacian.precision import LAST_ERROR
from spinelearn.solvers.laplacian.dirichlet import Dirichlet
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.sddm import SDDM

KEPT = 10  # classes of each vertex, which `top` gives without another solve
ERROR = 1e-7  # of a first solve
OVERLAP = 5e-7  # at which a mesh of USUAL_SIZE has a few vertices in doubt; a larger one gets less
USUAL_SIZE = 100_000
TIE_OVERLAP = 1e-14  # at which the bounds are close enough to prove a tie
ROUGHEST = 1e-2  # error of the solve for a lower bound
MOST_ALONE = 5  # times the shared columns: classes to solve for alone, beyond which more colours are cheaper


class Columns:
    """Solves a problem's columns a block at a time. Results have a row for each of the `free` vertices."""

    def __init__(self, problem: Problem, threads: int) -> None:
        self.dirichlet = Dirichlet(SDDM.of(problem.graph), problem.rows, problem.region, threads)
        self.free = self.dirichlet.free
        self.first_error = LAST_ERROR if self.dirichlet.engine.uneven else ERROR
        self._block = STEP * min(threads, 4)

    def blocks(self, colours: Array, error: float) -> Iterator[tuple[slice, Floats, Floats]]:
        """Ranges of colours, with their values at the labels and their scores. A label of colour -1 is in none."""
        width = int(colours.max(initial=-1)) + 1
        for first in range(0, width, self._block):
            last = min(first + self._block, width)
            values = (colours[:, None] == np.arange(first, last)).astype(np.float64)
            yield slice(first, last), values, self.dirichlet.extend(values, Accuracy(error=error))


class Contest:
    """Finds the best classes at the unlabelled vertices of a problem's contested components."""

    def __init__(self, problem: Problem, preference: Rows, threads: int) -> None:
        self.columns = Columns(problem, threads)
        self._problem = problem
        self._preference = preference
        self._threads = threads

    def shortlist(self) -> Shortlist:
        """A row for each free vertex, with its exact label first."""
        unshared = by_component(self._problem, self._preference)
        if unshared.width >= 2 * FEWEST_COLOURS and len(self.columns.free):
            cells = Cells(self._problem)
            usual = OVERLAP * min(USUAL_SIZE / self._problem.n, 1)
            for overlap, error in (usual, self.columns.first_error), (TIE_OVERLAP, LAST_ERROR):
                colouring = cells.colouring(overlap, unshared.width // 2)
                if colouring is None:
                    break
                shortlist = self._sweep(colouring, error, cells.border)
                if self._settle(shortlist, error, MOST_ALONE * colouring.width):
                    return shortlist
        return self._sweep(unshared, LAST_ERROR)

    def _sweep(self, colouring: Colouring, error: float, border: Border | None = None) -> Shortlist:
        """The best of all columns; with lower bounds, if the `border` between the colouring's cells is given."""
        cell = colouring.cell[self.columns.free]
        shortlist = Shortlist(KEPT, self._preference, np.full(len(cell), TIE), bounded=border is not None)
        for block, values, scores in self.columns.blocks(colouring.colours, error):
            part = colouring._replace(owners=np.ascontiguousarray(colouring.owners[:, block]))
            floors = None if border is None else self._floors(part, border, values, scores, error)
            shortlist.offer(scores, cell, part.owners, floors, self._threads)
        return shortlist

    def _floors(self, colouring: Colouring, border: Border, values: Floats, scores: Floats, error: float) -> Floats:
        """Lower bounds on the scores of the classes that some columns stand for."""
        _, cell, owners = colouring
        dirichlet = self.columns.dirichlet
        sources = _fence.crossings(*border, cell, dirichlet.rank, owners, values, scores)
        # The bounds take off no more than the scores along the fences, so only those need the absolute error.
        largest = scores.max(where=sources > 0, initial=error)
        rough = LAST_ERROR if dirichlet.engine.uneven else min(error / largest, ROUGHEST)
        floors = dirichlet.engine.solve(sources, Accuracy(error=rough))
        margin = rough * floors.max(initial=1e-200)
        _fence.lower_bounds(scores, sources, floors, margin, cell[dirichlet.free], owners, len(self._preference))
        return floors

    def _settle(self, shortlist: Shortlist, error: float, most_alone: int) -> bool:
        """Prove each row's first class, or put the right one there. Returns whether `most_alone` columns sufficed."""
        scores = shortlist.scores
        lead = shortlist.floors[:, 0] - np.maximum(scores[:, 1], scores[:, 0] / 2)
        rows = np.flatnonzero(lead <= 4 * error + KEPT * TIE)
        codes = shortlist.codes[rows]
        shared = scores[rows] + error
        upper = shared.copy()
        lower = shortlist.floors[rows] - error
        solved = codes < 0
        for depth in 2, KEPT, 0:
            ranked = Shortlist(KEPT, self._preference, np.full(len(rows), TIE), bounded=True)
            ranked.offer(upper, np.arange(len(rows), dtype=np.int32), codes, lower)
            unlisted = np.maximum((shared - lower).max(axis=1), shared[:, -1])  # bounds every class that is not listed
            doubtful = ~self._is_proved(ranked, unlisted)
            if not doubtful.any():
                shortlist.codes[rows] = ranked.codes
                scores[rows] = ranked.scores
                return True
            contending = ~solved & doubtful[:, None] & (upper >= ranked.floors[:, :1] - TIE)
            alone = np.unique(codes[:, :depth][contending[:, :depth]])
            most_alone -= len(alone)
            if most_alone < 0:
                break
            for places, exact in self._alone(alone, rows, codes):
                upper[places] = lower[places] = exact
                solved[places] = True
        return False

    def _is_proved(self, ranked: Shortlist, unlisted: Floats) -> Array:
        """Whether the tie rule gives each row's first class, whatever the scores are within their bounds."""
        floor = ranked.floors[:, :1]
        preference = self._preference[ranked.codes]
        needed = np.where(preference[:, 1:] < preference[:, :1], TIE, -TIE)
        return (floor - ranked.scores[:, 1:] > needed).all(axis=1) & (floor[:, 0] - unlisted > TIE)

    def _alone(self, alone: Rows, rows: Array, codes: Rows) -> Iterator[tuple[tuple[Array, Array], Floats]]:
        """The places in `codes` of the classes `alone`, and their exact scores there. `codes` is for these `rows`."""
        column = np.full(len(self._preference) + 1, -1)  # the last is for the code -1
        column[alone] = np.arange(len(alone))
        wanted = column[codes]
        problem = self._problem
        for block, _, scores in self.columns.blocks(column[problem.codes[problem.columns]], LAST_ERROR):
            at, place = np.nonzero((block.start <= wanted) & (wanted < block.stop))
            yield (at, place), scores[rows[at], wanted[at, place] - block.start]


class HarmonicScores:
    """The `KEPT` best classes at each vertex of a problem, in `codes` and `scores`. All others are solved on demand."""

    def __init__(self, problem: Problem, preference: Rows, threads: int) -> None:
        self._problem = problem
        self._preference = preference
        self._threads = threads
        self.codes = np.full((problem.n, KEPT), -1, np.int32)
        self.scores = np.zeros(self.codes.shape)
        self.codes[:, 0] = self._fixed_codes()
        self.scores[:, 0] = self.codes[:, 0] >= 0
        self.steps = 0
        if problem.k:
            contest = Contest(problem, preference, threads)
            shortlist = contest.shortlist()
            self.codes[contest.columns.free] = shortlist.codes
            self.scores[contest.columns.free] = shortlist.scores.clip(0, 1, out=shortlist.scores)
            self.steps = contest.columns.dirichlet.engine.steps

    def take(self, rows: Rows, axis: int) -> "RowsOf":
        return RowsOf(self, rows)

    @cached_property
    def whole(self) -> Floats:
        """`solve_all`, kept for callers that ask for a few rows at a time."""
        return self.solve_all()

    def solve_all(self) -> Floats:
        """A row for each vertex, and a column for each code."""
        problem = self._problem
        n_classes = len(self._preference)
        require_memory(f"scoring {n_classes:,} classes at {problem.n:,} vertices", 8 * problem.n * n_classes, "use top")
        scores = np.zeros((problem.n, n_classes))
        fixed = self._fixed_codes()
        scores[fixed >= 0, fixed[fixed >= 0]] = 1
        if problem.k:
            columns = Columns(problem, self._threads)
            colours, cell, owners = by_component(problem, self._preference)
            for block, _, found in columns.blocks(colours, columns.first_error / 10):
                write_columns(scores, columns.free, found.clip(0, 1), owners[:, block][cell[columns.free]])
        return scores

    def _fixed_codes(self) -> Rows:
        """The code of each vertex that needs no solve, or -1."""
        problem = self._problem
        codes = problem.settled_codes()
        codes[problem.rows] = problem.codes[problem.columns]
        return codes


class RowsOf(NamedTuple):
    """`LazyScores` for some rows of `HarmonicScores`."""

    source: HarmonicScores
    rows: Rows

    def top(self, count: int) -> tuple[Rows, Floats] | None:
        if count > KEPT:
            return None
        return self.source.codes[self.rows, :count], self.source.scores[self.rows, :count]

    def toarray(self) -> Floats:
        if np.array_equal(self.rows, np.arange(len(self.source.codes))):
            return self.source.solve_all()
        return self.source.whole[self.rows]
