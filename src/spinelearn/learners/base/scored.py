"""The base of learners that score every class at every vertex."""

from collections.abc import Callable
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph
from spinelearn.learners.base import priors as class_priors
from spinelearn.learners.base._revealed import least_margin
from spinelearn.learners.base.learner import Learner
from spinelearn.solvers.laplacian.engine import Accuracy, Engine
from spinelearn.solvers.laplacian.spreading import normalised

TIE = 1e-9  # scores this close, beside the largest in their component, are equal
FIRST_ERROR, LAST_ERROR = 1e-6, 1e-12


class Task:
    """The observations in contested components: those where more than one class has been revealed.

    `columns` are positions in `codes`, the classes that they involve.
    """

    def __init__(self, graph: Graph, rows: Rows, codes: Array, times: Array) -> None:
        self.component, count = graph.components.of, graph.n_components
        home = self.component[rows]
        self.sole = np.full(count, -1, np.int32)  # a class that each component has revealed
        self.sole[home] = codes
        self.contested = np.zeros(count, bool)
        self.contested[home[self.sole[home] != codes]] = True
        keep = self.contested[home]
        self.rows, self.times, self.home = rows[keep], times[keep], home[keep]
        self.codes = np.bincount(codes[keep]).nonzero()[0].astype(np.int32)
        self.columns = self.codes.searchsorted(codes[keep])
        self.n, self.k = graph.n_vertices, len(self.codes)

    @cached_property
    def region(self) -> Array:
        """The mask of the vertices in contested components."""
        return self.contested[self.component]

    @cached_property
    def counts(self) -> Floats:
        """How often each class has been revealed in each component."""
        return self.by_component(self.one_hot * self.times[:, None], self.home)

    @cached_property
    def one_hot(self) -> Floats:
        """A row for each observation."""
        return (self.columns[:, None] == np.arange(self.k)).astype(np.float64)

    @property
    def sources(self) -> Floats:
        """A row for each vertex: its label less the mean label of its component, or 0."""
        counts = self.counts[self.home]
        return self.scatter(self.one_hot - counts / counts.sum(axis=1, keepdims=True))

    def by_component(self, values: Floats, component: Rows | None = None, weights: Floats | None = None) -> Floats:
        """Sums, or weighted sums, of the rows of `values` in each component."""
        if len(self.contested) == 1:
            return (np.einsum("ij->j", values) if weights is None else np.einsum("i,ij->j", weights, values))[None]
        component = self.component if component is None else component
        entries = np.ones(len(component)) if weights is None else weights, component, np.arange(len(component) + 1)
        return sp.csc_array(entries, shape=(len(self.contested), len(component))) @ values

    def means(self, values: Floats, weights: Floats | None = None) -> Floats:
        """Means, or weighted means, of the rows of `values` in each component."""
        totals = np.bincount(self.component, weights, len(self.contested))
        return self.by_component(values, weights=weights) / np.where(totals > 0, totals, 1)[:, None]

    def at_vertices(self, values: Floats) -> Floats:
        """Rows that broadcast over the vertices, from a row for each component."""
        return values if len(values) == 1 else values[self.component]

    def centred(self, values: Floats, weights: Floats | None = None) -> Floats:
        """`values` less their `means`. Works in place."""
        values -= self.at_vertices(self.means(values, weights))
        return values

    def softmax(self, odds: Floats) -> Floats:
        """Each row's chances for the classes of its component, in a new array; 0 outside the region."""
        chances = odds.copy() if self.counts.all() else np.where(self.counts[self.component] > 0, odds, -np.inf)
        top = np.full(self.n, -1e300)
        for column in chances.T:  # much quicker than a reduction along short rows
            np.maximum(top, column, out=top)
        chances -= top[:, None]
        return normalised(np.exp(chances, out=chances))

    def scatter(self, values: Floats) -> Floats:
        """A row for each vertex, from a row for each observation."""
        full = np.zeros((self.n, values.shape[1]))
        np.add.at(full, self.rows, values)
        return full


class Effort(Enum):
    """How far a solve goes."""

    ROUGH = "the first accuracy"
    PLAIN = "the same, but the last where that is cheap, so that ties stay ties"
    DECISIVE = "on until the error is below every row's winning margin"


def solve_scores(engine: Engine, b: Floats, finish: Callable[[Floats], Floats], effort: Effort) -> Floats:
    """`finish(x)` for the solution x."""
    quick = (b.size > 100_000 or effort is Effort.ROUGH) and not engine.uneven
    error, x = FIRST_ERROR if quick else LAST_ERROR, None
    while True:
        x = engine.solve(b, Accuracy(error=error), x)
        scores = finish(x)
        margin = least_margin(scores) if effort is Effort.DECISIVE else np.inf
        if error <= max(LAST_ERROR, margin / 2):
            return scores
        error = max(LAST_ERROR, margin / 8)


class ScoredLearner(Learner):
    """A subclass gives `_field`. It is called when a prediction needs it, and only for contested components."""

    tie = TIE
    iterations = 0  # of conjugate gradients in the latest fit, where a method reports them

    def __init__(self, graph: Any, priors: Any, n_jobs: int | None, **params: Any) -> None:
        self._priors, self._threads = class_priors.checked_priors(priors), thread_count(n_jobs)
        super().__init__(graph, **params, priors=self._priors, n_jobs=n_jobs)
        self._separate_components()
        self._answer: tuple[Rows, Floats] | None = None  # for every row, while the labels stay as they are

    def _field(self, task: Task) -> Floats:
        """A new array of scores, with a row for each vertex and a column for each of `task.codes`."""
        raise NotImplementedError

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        self._answer = None
        self._revealed.record_many(rows, codes)

    def _predict_row(self, row: int) -> int:
        code = self._obvious(row)
        return int(self._answered()[0][row]) if code is None else code

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Floats]:
        codes, scores = self._answered()
        return codes[rows], scores.take(rows, axis=0)

    def _obvious(self, row: int) -> int | None:
        """The prediction, if it takes no scores."""
        if self.traits.keeps_labels and self._revealed.labels[row] >= 0:
            return int(self._revealed.labels[row])
        rivals = self._revealed.rivals(row)
        return None if len(rivals) > 1 else rivals[0] if rivals else -1

    def _winner(self, row: int, scores: Floats) -> int:
        """The class that one row's `scores`, of size about 1, choose."""
        rows = np.array([row], np.int32)
        return int(self._revealed.decide(rows, np.ascontiguousarray(scores[None]), np.full(1, self.tie))[0])

    def _answered(self) -> tuple[Rows, Floats]:
        if self._answer is None or self._answer[1].shape[1] != len(self._classes):
            self._answer = self._decide(Task(self.graph, *self._tally()))
        return self._answer

    def _decide(self, task: Task) -> tuple[Rows, Floats]:
        n, everyone = task.n, np.arange(task.n, dtype=np.int32)
        scores = self._field(task) if task.k else np.zeros((n, 0))
        if self.traits.probabilities:
            scores = normalised(scores)
        if task.k and self._priors is not None:
            self._apply_priors(task, scores)
        if task.k < len(self._classes):
            narrow, scores = scores, np.zeros((n, len(self._classes)))
            scores[:, task.codes] = narrow
        if not task.contested.all():
            settled = np.flatnonzero(~task.region)
            scores[settled] = task.sole[task.component[settled], None] == np.arange(scores.shape[1])
        codes = self._revealed.decide(everyone, scores, self._tolerances(task, scores))
        if self.traits.keeps_labels:
            codes = np.where(self._revealed.labels >= 0, self._revealed.labels, codes)
        return codes, scores

    def _tolerances(self, task: Task, scores: Floats) -> Floats:
        if self.traits.probabilities or not scores.size:
            return np.full(task.n, self.tie)
        if len(task.contested) == 1:
            return np.full(task.n, self.tie * max(scores.max(), -scores.min()))
        sizes = np.zeros(len(task.contested))
        np.maximum.at(sizes, task.component, np.abs(scores).max(axis=1))
        return self.tie * sizes[task.component]

    def _apply_priors(self, task: Task, scores: Floats) -> None:
        standing, shares = self._standing(), np.zeros(len(self._classes))
        classes = [self._classes[code] for code in standing]
        shares[standing] = class_priors.shares_of(self._priors, classes, self._revealed.counts[standing])
        open_rows = task.region & ((self._revealed.labels < 0) | (not self.traits.keeps_labels))
        decided = np.where(task.region, self._revealed.labels, task.sole[task.component])[~open_rows]
        decided = np.bincount(decided[decided >= 0], minlength=len(shares))
        wanted = np.maximum(shares * (decided.sum() + open_rows.sum()) - decided, 0)[task.codes]
        if not wanted.any() or not open_rows.any():
            return
        values = np.log(np.maximum(scores[open_rows], 1e-300)) if self.traits.probabilities else scores[open_rows]
        size = 1.0 if self.traits.probabilities else np.abs(values).max() or 1.0
        present = task.counts[task.component[open_rows]] > 0
        values += size * class_priors.offsets_for(np.where(present, values / size, -np.inf), wanted)
        if self.traits.probabilities:
            values = np.where(present, values, -np.inf)
            scores[open_rows] = normalised(np.exp(values - values.max(axis=1, keepdims=True)))
        else:
            scores[open_rows] = np.where(present, values, values.min(axis=1, keepdims=True))
