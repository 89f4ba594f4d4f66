"""From a method's scores to labels: ties, priors, and the components that need no scores."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.memory import require_memory
from spinelearn.graph.core import Graph
from spinelearn.learners.base import priors as class_priors
from spinelearn.learners.base._revealed import RevealedLabels
from spinelearn.learners.base.components import Subgraphs
from spinelearn.learners.base.many_classes.colouring import (
    FEWEST_COLOURS,
    UNOWNED,
    Cells,
    Colouring,
    MergedProblem,
    by_component,
    follow_scores,
)
from spinelearn.learners.base.many_classes.shortlist import SharedScores
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.traits import Traits
from spinelearn.solvers.laplacian.spreading import normalised

TIE = 1e-9  # scores this close, for their size, are equal
SCORE_COPIES = 4  # of all scores, that even the leanest method holds at one time
MANY_CLASSES = 2 * FEWEST_COLOURS
MANY_SCORES = 2**20  # vertices × classes, from which on scores are worth sparing
OVERLAP = 2e-3  # of a colouring, up to which its labels are as accurate as those from a column for each class


def require_scores_fit(n: int, n_classes: int) -> None:
    """Refuse at once a job that the system would kill later."""
    if n * n_classes > MANY_SCORES:
        what = f"scoring {n_classes:,} classes at {n:,} vertices"
        alternative = "the methods 'harmonic' (without priors), 'committee', 'spine' and 'shazoo' take any number"
        require_memory(what, 8 * SCORE_COPIES * n * n_classes, alternative)


def are_many(n_classes: int, n: int) -> bool:
    """Whether this many classes on `n` vertices are worth merging."""
    return n_classes >= MANY_CLASSES and n_classes * n >= MANY_SCORES


def merge_classes(
    problem: Problem, preference: Rows, unowned: float, cells: Callable[[Problem], Cells] = Cells
) -> tuple[MergedProblem, Colouring] | None:
    """The problem in which classes that lie far apart are one, unless they mingle too much for that."""
    colouring = by_component(problem, preference)
    shared = None
    if colouring.width >= MANY_CLASSES:
        shared = cells(problem).colouring(OVERLAP, colouring.width // 2, unowned)
    if shared is None and 2 * colouring.width > len(preference):
        return None
    colouring = shared or colouring
    return MergedProblem(problem, colouring, preference, entangled=shared is not None), colouring


def top_columns(chances: Floats, frequencies: Floats) -> Rows:
    """Each row's likeliest class by the learners' tie rule, for sorted classes that were revealed this often."""
    k = len(frequencies)
    _, rank = np.unique(frequencies, return_inverse=True)
    revealed = RevealedLabels(1, counts_repeats=True)
    revealed.admit(list(range(k)))
    revealed.add_repeats(np.column_stack([np.zeros(k), np.arange(k), rank + 1]).astype(np.int64))
    return revealed.decide(np.zeros(len(chances), np.int32), np.ascontiguousarray(chances), np.full(len(chances), TIE))


class Answer(NamedTuple):
    """A code for each vertex of a problem, and scores with a column for each code.

    The scores are an array, or have a method `take` that gives `LazyScores` for some rows.
    """

    codes: Rows
    scores: Any


Solve = Callable[[Problem], Answer]


class Decision:
    """Decides for one learner, and keeps the answer until the labels change.

    Scores are probabilities if `traits` says so. Otherwise they lie around 0, or, if `signed`, they estimate 1 for
    the class and -1 for any other. If `joined`, labels reach across components, and all classes compete everywhere.
    """

    def __init__(
        self,
        graph: Graph,
        revealed: RevealedLabels,
        traits: Traits,
        priors: Any = None,
        tie: float = TIE,
        signed: bool = False,
        joined: bool = False,
    ) -> None:
        self.graph = graph
        self.subgraphs = Subgraphs(graph)
        self.tie = tie
        self._revealed = revealed
        self._traits = traits
        self._priors = priors
        self._signed = signed
        self._joined = joined
        self._kept: tuple[int, Answer] | None = None  # with the version of the labels that it answers
        if graph.n_components > 1 and not joined:
            revealed.separate(graph.components.of)

    @property
    def is_local(self) -> bool:
        """Whether one row is worth deciding by itself. Priors tie all rows together, and a kept answer is quicker."""
        return self._priors is None and (self._kept is None or self._kept[0] != self._revealed.version)

    @property
    def has_many_classes(self) -> bool:
        """Whether to keep only the scores of a few classes at each vertex. Priors and features need them all."""
        is_large = are_many(self._revealed.n_classes, self.graph.n_vertices)
        return is_large and self._priors is None and not self._joined

    def preference(self) -> Rows:
        """For each code, how many classes win a tie against it."""
        return self._revealed.by_preference(np.arange(self._revealed.n_classes)).argsort().astype(np.int32)

    def forget(self) -> None:
        """Drop the kept answer."""
        self._kept = None

    def obvious(self, row: int) -> int | None:
        """The code of `row`, if it takes no scores."""
        if self._traits.keeps_labels and self._revealed.labels[row] >= 0:
            return int(self._revealed.labels[row])
        rivals = self._revealed.rivals(row)
        if len(rivals) > 1:
            return None
        return rivals[0] if rivals else -1

    def winner(self, row: int, scores: Floats) -> int:
        """The class that one row's `scores`, of size about 1 and with a column for each code, choose."""
        rows = np.array([row], np.int32)
        return int(self._revealed.decide(rows, np.ascontiguousarray(scores[None]), np.full(1, self.tie))[0])

    def everywhere(self, solve: Solve) -> Answer:
        """The answer for the whole graph, which must not be changed."""
        version = self._revealed.version
        if self._kept is None or self._kept[0] != version:
            self.forget()  # frees the old scores first
            self._kept = version, solve(Problem(self.graph, *self._revealed.observations(), joined=self._joined))
        return self._kept[1]

    def at_rows(self, rows: Rows, solve: Solve) -> tuple[Rows, Any]:
        codes, scores = self.everywhere(solve)
        return codes[rows], scores.take(rows, axis=0)

    def at_row(self, row: int, solve: Solve, separable: bool = False) -> int:
        """The code of `row`. If `solve` is `separable` into components, a small one is solved alone."""
        code = self.obvious(row)
        if code is not None:
            return code
        component = int(self.graph.components.of[row])
        if separable and self.is_local and not self.has_many_classes and self.subgraphs.is_small(component):
            problem = Problem.in_component(self.subgraphs, component, self._revealed)
            return int(solve(problem).codes[problem.original_rows.searchsorted(row)])
        return int(self.everywhere(solve).codes[row])

    def decide(self, problem: Problem, score: Callable[[Problem], Floats]) -> Answer:
        """The answer to `problem`, where `score` gives a new array with a column for each of `problem.codes`."""
        require_scores_fit(problem.n, self._revealed.n_classes)
        scores = score(problem) if problem.k else np.zeros((problem.n, 0))
        if self._traits.probabilities:
            scores = normalised(scores)
        if problem.k and self._priors is not None:
            self._shift_to_priors(problem, scores)
        scores = self._for_all_classes(problem, scores)
        codes = self._revealed.decide(problem.original_rows, scores, self.tolerances(problem, scores))
        if self._traits.keeps_labels:
            labels = self._revealed.labels[problem.original_rows]
            codes = np.where(labels >= 0, labels, codes)
        return Answer(codes, scores)

    def decide_among_many(
        self, problem: Problem, score: Callable[[Problem], Floats], unowned: float = UNOWNED
    ) -> Answer:
        """`decide`, where classes that lie far apart are scored as one, and the nearest of them gets that score.

        Unless the classes are too entangled for that, `score` is given a `MergedProblem`. `unowned` is as in `Cells`.
        """
        preference = self.preference()
        found = merge_classes(problem, preference, unowned)
        if found is None:
            return self.decide(problem, score)
        merged, colouring = found
        require_scores_fit(problem.n, colouring.width)
        columns = score(merged) if problem.k else np.zeros((problem.n, colouring.width))
        if merged.entangled:
            follow_scores(problem, colouring, columns)
        tolerance = self.tolerances(problem, columns)
        scores = SharedScores.of(problem.rows, problem.settled_codes(), colouring, columns, preference, tolerance)
        codes, _ = scores.top(1)
        return Answer(codes.ravel(), scores)

    def tolerances(self, problem: Problem, scores: Floats) -> Floats:
        """For each row, how close two scores must be to tie. Those around 0 have the scale of their component."""
        if self._traits.probabilities or self._signed or not scores.size:
            return np.full(problem.n, self.tie)
        if len(problem.contested) == 1:
            return np.full(problem.n, self.tie * max(scores.max(), -scores.min()))
        largest = np.zeros(len(problem.contested))
        np.maximum.at(largest, problem.component, np.abs(scores).max(axis=1))
        return self.tie * largest[problem.component]

    def _for_all_classes(self, problem: Problem, scores: Floats) -> Floats:
        """`scores` with a column for each code, and with rows for the components that are not contested."""
        n_classes = self._revealed.n_classes
        against = -1.0 if self._signed else 0.0
        if problem.k < n_classes:
            narrow = scores
            scores = np.full((problem.n, n_classes), against)
            scores[:, problem.codes] = narrow
        if not problem.contested.all():
            settled = np.flatnonzero(~problem.region)
            only_class = problem.some_class[problem.component[settled]]
            scores[settled] = np.where(only_class[:, None] == np.arange(n_classes), 1.0, against)
            if self._signed and problem.k:  # most such scores are negative, so 0 would rank high
                scores[settled[only_class < 0]] = np.median(scores[problem.region][:, problem.codes], axis=0).min()
        return scores

    def _shift_to_priors(self, problem: Problem, scores: Floats) -> None:
        """Shift each class's scores, in place, until it wins its share of the vertices."""
        revealed = self._revealed
        present = revealed.sorted_codes()
        shares = np.zeros(revealed.n_classes)
        classes = [revealed.classes[code] for code in present]
        shares[present] = class_priors.shares_of(self._priors, classes, revealed.counts[present])

        # Vertices whose class is fixed already count towards its share.
        undecided = problem.region & ((revealed.labels < 0) | (not self._traits.keeps_labels))
        fixed = np.where(problem.region, revealed.labels, problem.some_class[problem.component])[~undecided]
        taken = np.bincount(fixed[fixed >= 0], minlength=len(shares))
        wanted = np.maximum(shares * (taken.sum() + undecided.sum()) - taken, 0)[problem.codes]
        if not wanted.any() or not undecided.any():
            return

        competing = problem.counts[problem.component[undecided]] > 0
        if self._traits.probabilities:
            logs = np.where(competing, np.log(np.maximum(scores[undecided], 1e-300)), -np.inf)
            logs += class_priors.offsets_for(logs, wanted)
            scores[undecided] = normalised(np.exp(logs - logs.max(axis=1, keepdims=True)))
        else:
            values = scores[undecided]
            size = np.abs(values).max() or 1.0
            values += size * class_priors.offsets_for(np.where(competing, values / size, -np.inf), wanted)
            scores[undecided] = np.where(competing, values, values.min(axis=1, keepdims=True))
