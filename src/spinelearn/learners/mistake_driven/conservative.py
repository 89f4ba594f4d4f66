"""The base of learners that keep a hypothesis, and change it only when a label contradicts it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.learners.base.learner import Traits
from spinelearn.learners.base.scored import ScoredLearner, Task
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.green import GreenCache
from spinelearn.solvers.resistance.effective import graph_engine

LOOK_AHEAD = 512  # trials among which to find rows that share a solve
COLUMNS = Accuracy(error=1e-11)


class ConservativeLearner(ScoredLearner):
    """A subclass gives `_scores` and `_update`. Labels are taken one by one, also in `learn_many`."""

    traits = Traits(depends_on_order=True)
    tie = 1e-8

    def __init__(self, graph: Any, priors: Any, n_jobs: int | None, **params: Any) -> None:
        super().__init__(graph, priors, n_jobs, **params)
        self._coming: tuple[Rows, Rows] = np.empty(0, np.int32), np.empty(0, np.int32)

    def _scores(self, rows: Rows) -> Floats:
        """A column for each code."""
        raise NotImplementedError

    def _update(self, row: int, code: int) -> None:
        """Change the hypothesis if need be, all at once or not at all. The ledger does not hold the label yet."""
        raise NotImplementedError

    @cached_property
    def _green(self) -> GreenCache:
        """Columns of L⁺, in units of the largest weight."""
        return GreenCache(graph_engine(self.graph, self._threads), COLUMNS, blocks=4)

    def _likely_mistakes(self) -> Iterator[int]:
        """The coming rows that the present hypothesis gets wrong."""
        rows, codes = self._coming
        scores = self._scores(rows)
        yield from rows[scores.argmax(axis=1) != codes].tolist()

    def _field(self, task: Task) -> Floats:
        rows, field = np.flatnonzero(task.region).astype(np.int32), np.zeros((task.n, task.k))
        scores = self._scores(rows)[:, task.codes]
        field[rows] = np.where(task.counts[task.component[rows]] > 0, scores, scores.min(axis=1, keepdims=True))
        return field

    def _tolerances(self, task: Task, scores: Floats) -> Floats:
        return np.full(task.n, self.tie)

    def _predict_row(self, row: int) -> int:
        if self._priors is not None or self._obvious(row) is not None:
            return super()._predict_row(row)
        return self._winner(row, self._scores(np.array([row], np.int32))[0])

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        self._stream(rows, codes, guessing=False)

    def _play(self, rows: Rows, codes: Rows) -> Rows:
        return self._stream(rows, codes, guessing=True)

    def _stream(self, rows: Rows, codes: Rows, guessing: bool) -> Rows:
        guesses = np.full(len(rows), -1, np.int32)
        for t, (row, code) in enumerate(zip(rows.tolist(), codes.tolist())):
            if guessing:
                guesses[t] = self._predict_row(row)
            self._answer, self._coming = None, (rows[t + 1 : t + LOOK_AHEAD], codes[t + 1 : t + LOOK_AHEAD])
            self._update(row, code)
            self._revealed.record_one(row, code)
        return guesses

    def _resume(self, rows: Rows, codes: Rows, repeats: Array) -> None:
        self._revealed.record_many(rows, codes)
