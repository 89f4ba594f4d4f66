"""Harmonic labels among many classes, from columns that they share, with a proof for each label.

A column's score bounds that of each of its classes from above, and a second, rough solve bounds the nearest one's from
below. Where those bounds leave a label in doubt, the leading class gets a column of its own, and as a last resort the
vertex does.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import cached_property
from spinelearn.learners.base.decision import TIE
from spinelearn.learners.base.many_classes.colouring import STEP, Border, Cells, Colouring
from spinelearn.learners.base.many_classes.shortlist import Shortlist
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.laplacian.many_classes import _fence
from spinelearn.learners.laplacian.precision import FIRST_ERROR, LAST_ERROR
from spinelearn.solvers.laplacian.dirichlet import Dirichlet
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.sddm import SDDM

KEPT = 10  # classes of each vertex, which `top` gives without another solve
OVERLAP = 1e-6  # at which a mesh of USUAL_SIZE has a few vertices in doubt; a larger one gets less
USUAL_SIZE = 100_000
ROUGHEST = 1e-2  # error of the solve for a lower bound
SLOW = 50  # steps of a solve, beyond which a factor pays for the later ones


class Columns:
    """Solves a problem's columns a block at a time. Results have a row for each of the `free` vertices."""

    def __init__(self, problem: Problem, threads: int) -> None:
        self.dirichlet = Dirichlet(SDDM.of(problem.graph), problem.rows, problem.region, threads)
        self.free = self.dirichlet.free
        self.first_error = LAST_ERROR if self.dirichlet.engine.uneven else FIRST_ERROR
        self._always_factored = True
        self._block = STEP * min(threads, 4)

    def uncertainty(self, error: float) -> float:
        """How far a score may be off after a solve to this estimated `error`. The last one defines what is exact."""
        if error <= LAST_ERROR:
            return 0.0
        return error * (2 if self._always_factored else 20)  # without a factor, estimates are often too low

    def blocks(self, colours: Array, error: float) -> Iterator[tuple[slice, Floats, Floats]]:
        """Ranges of colours, with their values at the labels and their scores. A label of colour -1 is in none."""
        width = int(colours.max(initial=-1)) + 1
        for first in range(0, width, self._block):
            last = min(first + self._block, width)
            values = (colours[:, None] == np.arange(first, last)).astype(np.float64)
            scores = self.dirichlet.extend(values, Accuracy(error=error))
            self._always_factored &= self.dirichlet.engine.factored
            if self.dirichlet.engine.steps > SLOW:  # the engine cannot know that more blocks are to come
                self.dirichlet.engine.factor()
            yield slice(first, last), values, scores


class Bounds:
    """`lower` and `upper` bounds on the scores of the `codes`, in the `rows` of a shortlist that lack a clear lead."""

    def __init__(self, shortlist: Shortlist, uncertainty: float, preference: Rows) -> None:
        self._shortlist = shortlist
        self._preference = preference
        self._uncertainty = uncertainty
        scores = shortlist.scores
        lead = shortlist.floors[:, 0] - np.maximum(scores[:, 1], scores[:, 0] / 2)
        self.rows = np.flatnonzero(lead <= 2 * uncertainty + KEPT * TIE)
        self.codes = shortlist.codes[self.rows]
        self._columns = scores[self.rows] + uncertainty
        self.upper = self._columns.copy()
        self.lower = shortlist.floors[self.rows] - uncertainty

    def _ranked(self) -> Shortlist:
        """In the order of the upper bounds."""
        ranked = Shortlist(KEPT, self._preference, np.full(len(self.rows), TIE), bounded=True)
        ranked.offer(self.upper, np.arange(len(self.rows), dtype=np.int32), self.codes, self.lower)
        return ranked

    def doubtful(self) -> Array:
        """Whether some scores within the bounds would give a row another label."""
        ranked = self._ranked()
        preference = self._preference[ranked.codes]
        needed = np.where(preference[:, 1:] < preference[:, :1], TIE, -TIE)
        beats_listed = (ranked.floors[:, :1] - ranked.scores[:, 1:] > needed).all(axis=1)
        # A class that is not listed has part of a listed column, or is in a column below the last.
        unlisted = np.maximum((self._columns - self.lower).max(axis=1), self._columns[:, -1])
        return ~(beats_listed & (ranked.floors[:, 0] - unlisted > TIE))

    def leaders(self) -> tuple[Rows, float]:
        """The classes whose own scores will likely settle the doubtful rows, and the error that will likely do.

        Upper bounds are much closer than lower ones, so the second class matters only in a near tie.
        """
        doubtful = self.doubtful()
        margins = self.upper[doubtful, 0] - self.upper[doubtful, 1]
        seconds = self.codes[doubtful, 1][margins < 2 * self._uncertainty + TIE]
        error = margins.min(initial=1) / 50
        return np.union1d(self.codes[doubtful, 0], seconds[seconds >= 0]), error if error > TIE else LAST_ERROR

    def narrowed(self) -> Shortlist:
        """The whole shortlist, changed to agree with the bounds."""
        ranked = self._ranked()
        self._shortlist.codes[self.rows] = ranked.codes
        self._shortlist.scores[self.rows] = ranked.scores
        return self._shortlist


class Contest:
    """Finds the best classes at the unlabelled vertices of a problem's contested components."""

    def __init__(self, problem: Problem, preference: Rows, threads: int) -> None:
        self._problem = problem
        self._preference = preference
        self._threads = threads

    @cached_property
    def columns(self) -> Columns:
        return Columns(self._problem, self._threads)

    def from_shared_columns(self, most_columns: int) -> Shortlist | None:
        """A row for each free vertex, with its exact label first; or None if that would take about `most_columns`."""
        cells = Cells(self._problem)
        colouring = cells.colouring(OVERLAP * min(USUAL_SIZE / self._problem.n, 1), most_columns // 2)
        if colouring is None:
            return None
        self.columns.dirichlet.engine.factor()  # many blocks are to come
        first_error = self.columns.first_error
        first_round = self.sweep(colouring, first_error, cells.border)
        bounds = Bounds(first_round, self.columns.uncertainty(first_error), self._preference)
        alone, error = bounds.leaders()
        self._solve_alone(alone, min(error, first_error), bounds)
        shortlist = bounds.narrowed()
        doubtful = bounds.rows[bounds.doubtful()]
        return shortlist if len(doubtful) <= most_columns and self._solve_rows(doubtful, shortlist) else None

    def sweep(self, colouring: Colouring, error: float, border: Border | None = None) -> Shortlist:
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
        margin = max(self.columns.uncertainty(rough) / 2, rough) * floors.max() + 1e-200
        _fence.lower_bounds(scores, sources, floors, margin, cell[dirichlet.free], owners, len(self._preference))
        return floors

    def _solve_alone(self, alone: Rows, error: float, bounds: Bounds) -> None:
        """Narrow the bounds of these classes, with a column for each."""
        column = np.full(len(self._preference) + 1, -1)  # the last is for the code -1
        column[alone] = np.arange(len(alone))
        wanted = column[bounds.codes]
        problem = self._problem
        for block, _, scores in self.columns.blocks(column[problem.codes[problem.columns]], error):
            at, place = np.nonzero((block.start <= wanted) & (wanted < block.stop))
            found = scores[bounds.rows[at], wanted[at, place] - block.start]
            bounds.lower[at, place] = found - self.columns.uncertainty(error)
            bounds.upper[at, place] = found + self.columns.uncertainty(error)

    def _solve_rows(self, rows: Array, shortlist: Shortlist) -> bool:
        """Fill these rows anew, each from one solve for all its scores. Returns whether those were accurate.

        A current that enters at a vertex leaves by the labels of each class in proportion to its score there.
        """
        problem = self._problem
        dirichlet = self.columns.dirichlet
        n_classes = len(self._preference)
        members = sp.csr_array(
            (np.ones(len(problem.rows)), (problem.codes[problem.columns], np.arange(len(problem.rows)))),
            shape=(n_classes, len(problem.rows)),
        )
        for first in range(0, len(rows), STEP):
            block = rows[first : first + STEP]
            currents = np.zeros((len(dirichlet.free), len(block)))
            currents[block, np.arange(len(block))] = 1
            potentials = np.zeros((problem.n, len(block)))
            potentials[dirichlet.free] = dirichlet.engine.solve(currents, Accuracy(error=LAST_ERROR, entrywise=True))
            scores = (members @ (problem.graph.adjacency[problem.rows] @ potentials)).T / problem.graph.unit
            if np.abs(scores.sum(axis=1) - 1).max() > TIE / 2:
                return False
            exact = Shortlist(KEPT, self._preference, np.full(len(block), TIE))
            every_code = np.arange(n_classes, dtype=np.int32)[None]
            exact.offer(np.ascontiguousarray(scores), np.zeros(len(block), np.int32), every_code)
            shortlist.codes[block] = exact.codes
            shortlist.scores[block] = exact.scores
        return True
