"""Labelling by minimum cuts (Blum and Chawla 2001): minimum p-seminorm interpolation at p = 1."""

from functools import cached_property
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Rows, sums_by
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.scored import Task
from spinelearn.solvers.flow.mincut import Cutter


class MinCut(Learner):
    """Label the vertices so that the edges between classes weigh as little as possible.

    Two classes get an exact minimum cut. Of several minimum cuts it takes the one that gives most to the class
    revealed more often, or else to the one that sorts first. With k > 2 classes, each takes the least side of its
    minimum cut from the rest, and the class with the heaviest such cut takes what is left; the result weighs at most
    2 - 2/k times the least possible. With few labels the lightest cut often just isolates them.

    >>> from spinelearn import generators
    >>> learner = MinCut(generators.barbell(4)[0])
    >>> learner.learn_many([0, 7], ["a", "b"])
    >>> "".join(learner.predict_many().labels)
    'aaaabbbb'
    """

    method = "mincut"

    def __init__(self, graph: Any, n_jobs: int | None = None) -> None:
        super().__init__(graph, n_jobs=n_jobs)
        self._threads = thread_count(n_jobs)
        self._answer: Rows | None = None

    @cached_property
    def _cutter(self) -> Cutter:
        return Cutter(self.graph)

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        self._answer = None
        self._revealed.record_many(rows, codes)

    def _predict_rows(self, rows: Rows) -> tuple[Rows, None]:
        if self._answer is None:
            self._answer = self._cut(Task(self.graph, *self._tally()))
        return self._answer[rows], None

    def _cut(self, task: Task) -> Rows:
        preferred = np.lexsort((self._revealed.ranks[task.codes], -self._revealed.counts[task.codes]))

        def isolate(column: int) -> tuple[Array, Array | None]:
            own = task.columns == column
            cut = self._cutter.separate(task.rows[own], task.rows[~own])
            weight = sums_by(task.home[own], cut.outflows(), len(task.contested)) if task.k > 2 else None
            return cut.side().nonzero()[0], weight

        rest, cuts = task.sole.copy(), parallel_map(isolate, preferred[task.k == 2 :].tolist(), self._threads)
        if task.k == 2:  # the two cuts weigh the same
            rest[task.contested] = task.codes[preferred[0]]
        elif task.k:
            weights = np.array([weight for _, weight in cuts])
            heaviest = (weights >= weights.max(axis=0) * (1 - 1e-9)).argmax(axis=0)
            rest[task.contested] = task.codes[preferred[heaviest[task.contested]]]
        answer = rest[task.component]
        for column, (side, _) in zip(preferred[task.k == 2 :], cuts):
            answer[side] = task.codes[column]
        return answer
