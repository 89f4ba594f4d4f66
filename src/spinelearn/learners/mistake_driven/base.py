"""The base of learners that keep a hypothesis, and change it only when a label contradicts it."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import random_seed
from spinelearn._utils.parallel import thread_count
from spinelearn.learners.base.decision import Answer, Decision
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.priors import checked_priors
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.base.traits import Traits

LOOK_AHEAD = 512  # trials among which to find rows that share a solve


class Upcoming(NamedTuple):
    """The next few labels. They only tell which linear solves are worth doing together."""

    rows: Rows
    codes: Rows


class Hypothesis(Protocol):
    """Scores that estimate 1 for a vertex's class and -1 for any other."""

    tie: float  # scores this close are equal

    def scores(self, rows: Rows) -> Floats:
        """A column for each code."""

    def update(self, row: int, code: int, upcoming: Upcoming) -> None:
        """Change if this label calls for it."""

    def make_room(self, n_classes: int) -> None: ...

    def arrays(self) -> dict[str, Array]: ...

    def load(self, saved: Saved) -> None: ...


def with_rows(table: Floats, count: int) -> Floats:
    """`table` with at least `count` rows, the new ones 0. It doubles, so that a new class costs little."""
    return table if count <= len(table) else np.pad(table, ((0, max(count - len(table), len(table))), (0, 0)))


class MistakeDrivenLearner(Learner):
    """A subclass gives `_new_hypothesis`. A batch is one pass over its labels, in an order that the seed draws."""

    traits = Traits(depends_on_order=True)

    def __init__(self, graph: Any, priors: Any, n_jobs: int | None, seed: int, **params: Any) -> None:
        self._threads = thread_count(n_jobs)
        self._seed = random_seed(seed)
        super().__init__(graph, **params, priors=checked_priors(priors), n_jobs=n_jobs, seed=seed)

    def _new_hypothesis(self) -> Any:
        raise NotImplementedError

    def _prepare(self, saved: Saved | None) -> None:
        self._hypothesis: Hypothesis = self._new_hypothesis()
        priors = self.params["priors"]
        self._decision = Decision(self.graph, self._revealed, self.traits, priors, self._hypothesis.tie, signed=True)

    def _scores(self, problem: Problem) -> Floats:
        rows = np.flatnonzero(problem.region).astype(np.int32)
        found = self._hypothesis.scores(rows)[:, problem.codes]
        competing = problem.counts[problem.component[rows]] > 0
        scores = np.zeros((problem.n, problem.k))
        scores[rows] = np.where(competing, found, found.min(axis=1, keepdims=True))
        return scores

    def _answer(self, problem: Problem) -> Answer:
        return self._decision.decide(problem, self._scores)

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Floats]:
        return self._decision.at_rows(rows, self._answer)

    def _predict_row(self, row: int) -> int:
        if self._decision.is_local and self._decision.obvious(row) is None:
            return self._decision.winner(row, self._hypothesis.scores(np.array([row], np.int32))[0])
        return self._decision.at_row(row, self._answer)

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        # One pass over labels that come sorted by class would remember little but the last.
        _, by_row = np.unique(rows, return_index=True)
        order = np.random.default_rng(self._seed).permutation(by_row) if len(by_row) > 1 else by_row
        rows, codes = rows[order], codes[order]
        for trial in range(len(rows)):
            self._learn_trial(rows, codes, trial)

    def _play(self, rows: Rows, codes: Rows) -> Rows:
        guesses = np.empty(len(rows), np.int32)
        for trial, row in enumerate(rows.tolist()):
            guesses[trial] = self._predict_row(row)
            self._learn_trial(rows, codes, trial)
        return guesses

    def _learn_trial(self, rows: Rows, codes: Rows, trial: int) -> None:
        row, code = int(rows[trial]), int(codes[trial])
        ahead = slice(trial + 1, trial + LOOK_AHEAD)
        self._decision.forget()
        self._hypothesis.update(row, code, Upcoming(rows[ahead], codes[ahead]))
        self._revealed.record_one(row, code)

    def _make_room(self, n_classes: int) -> None:
        self._hypothesis.make_room(n_classes)

    def _own_state(self) -> dict[str, Array]:
        return self._hypothesis.arrays()

    def _resume(self, saved: Saved, rows: Rows, codes: Rows, repeats: Array) -> None:
        self._revealed.record_many(rows, codes)
        self._hypothesis.load(saved)
