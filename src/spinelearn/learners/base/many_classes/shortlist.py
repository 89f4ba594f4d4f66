"""Each vertex's best classes, read from columns that classes share."""

from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import parallel_map
from spinelearn.learners.base.many_classes._shortlist import keep_best
from spinelearn.learners.base.many_classes.colouring import Colouring

SCORES_PER_THREAD = 200_000


class Shortlist:
    """For each row, the `count` best of the classes that were offered, in `codes`, with -1 in free places.

    Scores within the row's `tolerance` tie, and then the class of lower `preference` goes first. If `bounded`, the
    `scores` are upper bounds, and each has a lower bound in `floors`.
    """

    def __init__(self, count: int, preference: Rows, tolerance: Floats, bounded: bool = False) -> None:
        self._preference = preference
        self._tolerance = tolerance
        self.codes = np.full((len(tolerance), count), -1, np.int32)
        self.scores = np.zeros(self.codes.shape)
        self.floors = np.zeros(self.codes.shape if bounded else (0, 0))

    def offer(self, scores: Floats, cell: Rows, owners: Rows, floors: Floats | None = None, threads: int = 1) -> None:
        """Row v offers the codes `owners[cell[v]]`, with `scores[v]`."""
        parts = max(1, min(threads, scores.size // SCORES_PER_THREAD))
        offered = scores, floors, cell, np.ascontiguousarray(owners), self._preference, self._tolerance

        def part(i: int) -> None:
            first = i * len(cell) // parts
            last = (i + 1) * len(cell) // parts
            keep_best(*offered, self.codes, self.scores, self.floors, first, last)

        parallel_map(part, range(parts), threads)


class SharedScores(NamedTuple):
    """`LazyScores` in which row v gives `columns[v]` to the codes `owners[cell[v]]`.

    Every other class has 0, or the least score of the row if that is lower.
    """

    columns: Floats
    cell: Rows
    owners: Rows
    preference: Rows
    tolerance: Floats

    @classmethod
    def of(
        cls, rows: Rows, settled: Rows, colouring: Colouring, columns: Floats, preference: Rows, tolerance: Floats
    ) -> "SharedScores":
        """From a method's `columns`, which are changed so that what needs no scores comes out right.

        `rows` and `settled` are the problem's, and its `settled_codes`.
        """
        # Each class gets one more cell, for the components that have no other class. There it has the score 1.
        sole_owners = np.full((len(preference), colouring.width), -1, np.int32)
        sole_owners[:, 0] = np.arange(len(preference))
        cell = np.where(settled >= 0, len(colouring.owners) + settled, colouring.cell)
        columns[colouring.cell < 0] = 0
        columns[settled >= 0, 0] = 1

        # A labelled vertex keeps its label.
        own = rows, colouring.colours
        scored = columns[own]
        columns[own] = -np.inf
        columns[own] = np.maximum(scored, columns[rows].max(axis=1) + 2 * tolerance[rows] + 1e-300)
        return cls(columns, cell, np.concatenate([colouring.owners, sole_owners]), preference, tolerance)

    def take(self, rows: Rows, axis: int) -> "SharedScores":
        return self._replace(
            columns=self.columns.take(rows, axis), cell=self.cell[rows], tolerance=self.tolerance[rows]
        )

    def top(self, count: int) -> tuple[Rows, Floats]:
        shortlist = Shortlist(count, self.preference, self.tolerance)
        shortlist.offer(self.columns, self.cell, self.owners)
        short = np.flatnonzero(shortlist.codes[:, -1] < 0)
        shortlist.scores[short] += (shortlist.codes[short] < 0) * self._least(short)
        return shortlist.codes, shortlist.scores

    def toarray(self) -> Floats:
        scores = np.empty((len(self.cell), len(self.preference)))
        scores[:] = self._least(slice(None))
        reached = np.flatnonzero(self.cell >= 0)
        write_columns(scores, reached, self.columns[reached], self.owners[self.cell[reached]])
        return scores

    def _least(self, rows: Array | slice) -> Floats:
        return self.columns[rows].min(axis=1, keepdims=True, initial=0)


def write_columns(scores: Floats, rows: Array, columns: Floats, codes: Rows) -> None:
    """Copy `columns[i]` to the places `codes[i]` of `scores[rows[i]]`, but for the code -1."""
    owned = codes >= 0
    scores[np.repeat(rows, owned.sum(axis=1)), codes[owned]] = columns[owned]
