"""The best classes at each vertex, by the cheapest of the ways to find them, and all other scores on demand."""

import math
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.memory import free_bytes, require_memory
from spinelearn._utils.parallel import cached_property
from spinelearn.learners.base.decision import MANY_CLASSES, SCORE_COPIES
from spinelearn.learners.base.many_classes.colouring import by_component
from spinelearn.learners.base.many_classes.shortlist import Shortlist, write_columns
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.laplacian.many_classes.certified import KEPT, Columns, Contest
from spinelearn.learners.laplacian.many_classes.eliminated import Elimination
from spinelearn.learners.laplacian.precision import LAST_ERROR
from spinelearn.solvers.laplacian.spreading import normalised

MOST_BYTES = 2**32  # for an elimination, or for all scores of classes that share no columns
COLUMN_PRODUCTS = 400  # of an elimination, that take as long as solving one column does, for each row and entry
SCARCE = 130  # vertices for each label. With fewer, a solve's steps fall as the root of that number
SHARED_COLUMNS = 400  # that shared columns and their proof take, as a rule, where eliminating is not cheap


def _column_cost(problem: Problem) -> float:
    """The time to solve for one column, in products of an elimination."""
    scarcity = min(problem.n / len(problem.rows) / SCARCE, 1)
    return COLUMN_PRODUCTS * math.sqrt(scarcity) * (problem.n + len(problem.graph.indices))


def _best_classes(problem: Problem, free: Rows, preference: Rows, threads: int) -> Shortlist | None:
    """A row for each of the `free` vertices, with its exact label first; or None if one plain solve is better."""
    contest = Contest(problem, preference, threads)
    unshared = by_component(problem, preference)
    most_bytes = min(MOST_BYTES, free_bytes() / 2)
    if unshared.width >= MANY_CLASSES:
        column_cost = _column_cost(problem)
        elimination = Elimination.of(problem, free, unshared.width * column_cost, most_bytes)
        if elimination is None or elimination.fronts.products > SHARED_COLUMNS * column_cost:
            shortlist = contest.from_shared_columns(unshared.width)
            if shortlist is not None:
                return shortlist
        if elimination is not None:
            return elimination.shortlist(KEPT, preference, threads)
    n_classes = len(preference)
    plain_fits = 8 * SCORE_COPIES * problem.n * n_classes <= most_bytes
    return None if plain_fits and 2 * unshared.width > n_classes else contest.sweep(unshared, LAST_ERROR)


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

    @classmethod
    def of(cls, problem: Problem, preference: Rows, threads: int) -> "HarmonicScores | None":
        """With the contested vertices filled in; or None if one plain solve is the better way."""
        is_free = problem.region.copy()
        is_free[problem.rows] = False
        free = np.flatnonzero(is_free).astype(np.int32)
        if not len(free):
            return cls(problem, preference, threads)
        shortlist = _best_classes(problem, free, preference, threads)
        if shortlist is None:
            return None
        found = cls(problem, preference, threads)
        found.codes[free] = shortlist.codes
        found.scores[free] = shortlist.scores.clip(0, 1, out=shortlist.scores)
        return found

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
            for block, _, found in columns.blocks(colours, max(columns.first_error / 100, LAST_ERROR)):
                write_columns(scores, columns.free, found, owners[:, block][cell[columns.free]])
        return normalised(scores)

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
