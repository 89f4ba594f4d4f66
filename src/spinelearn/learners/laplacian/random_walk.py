"""Labels by the class that a random walk meets first: one solve in a batch, and mostly local work online."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.parallel import cached_property, thread_count
from spinelearn.graph.core import Graph
from spinelearn.learners.base.decision import Answer, Decision
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.priors import checked_priors
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.base.traits import Traits
from spinelearn.learners.laplacian._push import Push
from spinelearn.learners.laplacian.conditioned import ConditionedField, ScoreBounds
from spinelearn.learners.laplacian.many_classes.scores import HarmonicScores
from spinelearn.learners.laplacian.precision import Effort, solve_scores
from spinelearn.solvers.laplacian import multiscale
from spinelearn.solvers.laplacian.dirichlet import Dirichlet, reach_of
from spinelearn.solvers.laplacian.green import BLOCK_BYTES
from spinelearn.solvers.laplacian.sddm import SDDM

LOOK_AHEAD = 64  # trials among which to find rows that share a solve
STRETCH = 0.1  # the most trials that share bounds on their scores, as a share of the labels so far
MOST_UNDECIDED = 0.12  # the share of the vertices that bounds may leave open, and still beat conditioning
SHORTEST_STRETCH = 5  # trials for each column that the bounds cost


def harmonic_scores(
    graph: Graph, rows: Rows, values: Floats, threads: int, effort: Effort = Effort.DECISIVE
) -> tuple[Floats, int]:
    """The harmonic extension of `values`, with 0 where none of `rows` reaches, and the steps that it took."""
    if multiscale.is_multiscale(graph):
        return multiscale.extend(graph, np.log(graph.adjacency.data), rows, values, threads)
    problem = Dirichlet(SDDM.of(graph), rows, reach_of(graph.components.of, rows), threads)
    scores = np.zeros((graph.n_vertices, values.shape[1]))
    scores[problem.free] = solve_scores(problem.engine, problem.inflow(values), lambda x: x, effort)
    scores[rows] = values
    return scores, problem.engine.steps


class RandomWalkLearner(Learner):
    """A subclass gives `_walk_graph`, on which walks move. Its first rows are those of `graph`.

    One prediction tries three ways, the cheapest first: pushing the walk out from the vertex, conditioning a field that
    was solved before, and a fresh solve. All give the same label. In a run, bounds on the scores shorten the pushing.
    """

    traits = Traits(probabilities=True)
    iterations = 0  # of conjugate gradients in the latest solve

    def __init__(self, graph: Any, priors: Any, n_jobs: int | None, **params: Any) -> None:
        self._threads = thread_count(n_jobs)
        super().__init__(graph, **params, priors=checked_priors(priors), n_jobs=n_jobs)

    @property
    def _walk_graph(self) -> Graph:
        raise NotImplementedError

    def _prepare(self, saved: Saved | None) -> None:
        self._decision = Decision(self.graph, self._revealed, self.traits, self.params["priors"])
        self._push: Push | None = None
        self._stretch = STRETCH
        self._conditioned: ConditionedField | None = None

    def _scores(self, problem: Problem) -> Floats:
        scores, self.iterations = harmonic_scores(self._walk_graph, problem.rows, problem.one_hot, self._threads)
        return scores[: problem.n]

    def _answer(self, problem: Problem) -> Answer:
        if self._decision.has_many_classes and not self._is_multiscale:
            walked = Problem(self._walk_graph, *self._revealed.observations())
            scores = HarmonicScores.of(walked, self._decision.preference(), self._threads)
            if scores is not None:
                self.iterations = 0
                return Answer(scores.codes[: problem.n, 0], scores)
        return self._decision.decide(problem, self._scores)

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Any]:
        return self._decision.at_rows(rows, self._answer)

    def _predict_row(self, row: int) -> int:
        if not self._decision.is_local:
            return self._decision.at_row(row, self._answer)
        guess = np.empty(1, np.int32)
        played = self._pusher().play(np.array([row], np.int32), None, guess, 0)
        return int(guess[0]) if played else self._by_solving(row, [])

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        push = self._push
        self._push = None  # an interrupt must not leave it behind the labels
        self._revealed.record_many(rows, codes)
        if push is not None:
            push.note_labels(rows)
        self._push = push

    def _play(self, rows: Rows, codes: Rows) -> Rows:
        if self.params["priors"] is not None:
            return super()._play(rows, codes)
        guesses = np.empty(len(rows), np.int32)
        t = 0
        while t < len(rows):
            t, end, bounds = self._begin_stretch(rows, codes, guesses, t)
            while (t := self._pusher().play(rows[:end], codes, guesses, t, bounds)) < end:
                row = int(rows[t])
                upcoming = rows[t + 1 : t + LOOK_AHEAD].tolist()
                guesses[t] = self._within_bounds(row, bounds) if bounds else self._by_solving(row, upcoming)
                self._learn_row(row, codes[t])
                t += 1
        return guesses

    def _begin_stretch(self, rows: Rows, codes: Rows, guesses: Rows, t: int) -> tuple[int, int, ScoreBounds | None]:
        """Play on from trial `t` while pushing is cheap. Returns the next trial, the stretch's end, and its bounds."""
        push = self._pusher()
        k = self._revealed.n_classes
        price = k + 3  # of bounds, in solves of one column
        shortest = SHORTEST_STRETCH * price
        length = min(int(self._stretch * push.n_labelled), len(rows) - t)
        end = min(t + max(length, shortest), len(rows))
        if length < shortest or 8 * k * self._walk_graph.n_vertices > BLOCK_BYTES or self._is_multiscale:
            return t, end, None
        t = push.attempt(rows[:end], codes, guesses, t, 1.5 * price * push.solve_cost)
        upcoming = rows[t : t + length]
        if t == end or len(upcoming) < shortest:
            return t, end, None
        bounds = ScoreBounds(self._walk_graph, self._revealed.labels, k, upcoming, self._threads)
        self._stretch = min(STRETCH, self._stretch * MOST_UNDECIDED / 2 / bounds.undecided)
        return t, t + len(upcoming), bounds if bounds.undecided <= MOST_UNDECIDED else None

    def _within_bounds(self, row: int, bounds: ScoreBounds) -> int:
        winner = bounds.winner(self._revealed.labels, row, self._decision.tie)
        return self._decision.at_row(row, self._answer) if winner is None else winner

    def _pusher(self) -> Push:
        if self._push is None:
            self._push = Push(self._revealed, SDDM.of(self._walk_graph), self._decision.tie)
        return self._push

    @cached_property
    def _is_multiscale(self) -> bool:
        return multiscale.is_multiscale(self._walk_graph)

    def _by_solving(self, row: int, upcoming: list[int]) -> int:
        if self._is_multiscale:
            return self._decision.at_row(row, self._answer)
        labels = self._revealed.labels
        field = self._conditioned
        self._conditioned = None  # until it has proved accurate enough
        if field is None or not field.catch_up(labels, row):
            field = ConditionedField(self._walk_graph, labels, self._revealed.n_classes, self._threads)
        scores, error = field.scores(row, upcoming)
        second, top = np.sort(scores)[-2:]
        if top - second <= error:
            return self._decision.at_row(row, self._answer)
        self._conditioned = field
        return int(scores.argmax())
