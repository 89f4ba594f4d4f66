"""Labelling by minimum cuts (Blum and Chawla 2001): minimum p-seminorm interpolation at p = 1."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Rows, sums_by
from spinelearn._utils.parallel import cached_property, parallel_map, thread_count
from spinelearn.learners.base.components import Subgraphs
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.problem import Problem, independent_classes
from spinelearn.learners.base.saved import Saved
from spinelearn.solvers.flow.mincut import Cutter

TIE = 1e-9  # cuts this close, relatively, weigh the same


class MinCut(Learner):
    """Label the vertices so that the edges between classes weigh as little as possible.

    With few labels the lightest cut often just isolates them.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Notes
    -----
    Two classes get an exact minimum cut, as in Blum and Chawla (2001); it is the interpolation of thesis 5.3 at p = 1.
    Of several minimum cuts it takes the one that gives most to the class that wins ties. With k > 2 classes, each takes
    the least side of its minimum cut from the rest, and the class with the heaviest such cut takes what is left. The
    result weighs at most 2 - 2/k times the least possible.

    Examples
    --------
    The bridge is the only cut of one edge.

    >>> import spinelearn as sl
    >>> learner = sl.MinCut(sl.generators.barbell(4)[0])
    >>> learner.learn_many([0, 7], ["a", "b"])
    >>> "".join(learner.predict_many().labels)
    'aaaabbbb'
    """

    method = "mincut"

    def __init__(self, graph: Any, n_jobs: int | None = None) -> None:
        self._threads = thread_count(n_jobs)
        super().__init__(graph, n_jobs=n_jobs)

    def _prepare(self, saved: Saved | None) -> None:
        self._subgraphs = Subgraphs(self.graph)
        self._codes: Rows | None = None  # of every row, while the labels stay as they are

    @cached_property
    def _cutter(self) -> Cutter:
        return Cutter(self.graph)

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        self._codes = None
        self._revealed.record_many(rows, codes)

    def _predict_row(self, row: int) -> int:
        component = int(self.graph.components.of[row])
        if self._codes is not None or not self._subgraphs.is_small(component):
            return super()._predict_row(row)
        problem = Problem.in_component(self._subgraphs, component, self._revealed)
        return int(self._cut(problem, Cutter(problem.graph))[problem.original_rows.searchsorted(row)])

    def _predict_rows(self, rows: Rows) -> tuple[Rows, None]:
        if self._codes is None:
            self._codes = self._cut(Problem(self.graph, *self._revealed.observations()), self._cutter)
        return self._codes[rows], None

    def _cut(self, problem: Problem, cutter: Cutter) -> Rows:
        by_preference = self._revealed.by_preference(problem.codes)
        isolated = independent_classes(by_preference[::-1])[::-1]  # of two, the one that loses ties
        several = len(isolated) > 1

        def isolate(column: int) -> tuple[Array, Array | None]:
            """The rows on the class's side of its cut from the rest, and the cut's weight in each component."""
            own = problem.columns == column
            cut = cutter.separate(problem.rows[own], problem.rows[~own])
            weights = sums_by(problem.observed_in[own], cut.outflows(), len(problem.contested)) if several else None
            return np.flatnonzero(cut.side()), weights

        cuts = parallel_map(isolate, isolated.tolist(), self._threads)
        takes_the_rest = problem.some_class.copy()
        if several:
            weights = np.array([weights for _, weights in cuts])
            heaviest = (weights >= weights.max(axis=0) * (1 - TIE)).argmax(axis=0)
            takes_the_rest[problem.contested] = problem.codes[isolated[heaviest[problem.contested]]]
        elif problem.k:
            takes_the_rest[problem.contested] = problem.codes[by_preference[0]]
        codes = takes_the_rest[problem.component]
        for column, (side, _) in zip(isolated, cuts):
            codes[side] = problem.codes[column]
        return codes
