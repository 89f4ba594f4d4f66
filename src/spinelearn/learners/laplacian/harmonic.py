"""Minimum 2-seminorm interpolation (thesis 4.2), plain and with a support tree (4.5)."""

from functools import cached_property
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.bounds.cover_search import covers, interpolation_mistakes, least_over
from spinelearn.bounds.mistakes import support_tree_cover_mistakes, support_tree_mistakes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import Graph
from spinelearn.learners.base.guarantees import Part
from spinelearn.learners.base.learner import Traits
from spinelearn.learners.base.scored import Effort, ScoredLearner, Task, solve_scores
from spinelearn.learners.laplacian._absorb import Absorber
from spinelearn.learners.laplacian.conditioned import Conditioned
from spinelearn.learners.spines._labelled_spine import LabelledSpine
from spinelearn.solvers.laplacian import multiscale
from spinelearn.solvers.laplacian.dirichlet import Dirichlet, reach_of
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.trees.spanning import linearize
from spinelearn.trees.support import with_support_tree

LOOK_AHEAD = 64  # trials among which to find rows that share a solve


def harmonic_field(
    medium: Graph, rows: Rows, values: Floats, threads: int, effort: Effort = Effort.DECISIVE
) -> tuple[Floats, int]:
    """The harmonic extension of `values`, with 0 where none of `rows` reaches, and the steps that it took."""
    if multiscale.is_multiscale(medium):
        return multiscale.extend(medium, np.log(medium.adjacency.data), rows, values, threads)
    problem = Dirichlet(SDDM.of(medium), rows, reach_of(medium.components.of, rows), threads)
    field = np.zeros((medium.n_vertices, values.shape[1]))
    field[problem.free] = solve_scores(problem.engine, problem.inflow(values), lambda x: x, effort)
    field[rows] = values
    return field, problem.engine.steps


class Harmonic(ScoredLearner):
    """Score each class by the chance that a random walk from the vertex meets it first (Zhu et al. 2003).

    Online, each prediction is the one that a fresh solve would give, at a fraction of its cost. With few labels the
    scores are nearly constant and one class takes all: prefer `Auto`, or give `priors`.

    >>> from spinelearn import generators
    >>> learner = Harmonic(generators.path(5)[0])
    >>> learner.learn_many([0, 4], ["a", "b"])
    >>> learner.predict_many().scores[:, 1].round(6)
    array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    """

    method = "harmonic"
    traits = Traits(probabilities=True)
    _conditioned: Conditioned | None = None

    def __init__(self, graph: Any, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs)

    @cached_property
    def _medium(self) -> Graph:
        """The graph that walks move on. Its first rows are those of `graph`."""
        return self.graph

    @cached_property
    def _absorber(self) -> Absorber:
        return Absorber(self._revealed, SDDM.of(self._medium), self.tie)

    @cached_property
    def _multiscale(self) -> bool:
        return multiscale.is_multiscale(self._medium)

    def _bound_on(self, part: Part) -> Bound:
        return interpolation_mistakes(part.graph, part.cut)

    def _field(self, task: Task) -> Floats:
        field, self.iterations = harmonic_field(self._medium, task.rows, task.one_hot, self._threads)
        return field[: task.n]

    def _predict_row(self, row: int) -> int:
        if self._priors is not None or self._answer is not None:
            return super()._predict_row(row)
        rows, guess = np.array([row], np.int32), np.empty(1, np.int32)
        return int(guess[0]) if self._absorber.play(rows, None, guess, 0) else self._by_solving(row, [])

    def _play(self, rows: Rows, codes: Rows) -> Rows:
        if self._priors is not None:
            return super()._play(rows, codes)
        guesses, t, self._answer = np.empty(len(rows), np.int32), 0, None
        while (t := self._absorber.play(rows, codes, guesses, t)) < len(rows):
            guesses[t] = self._by_solving(int(rows[t]), rows[t + 1 : t + LOOK_AHEAD].tolist())
            self._learn_row(rows[t], codes[t])
            t += 1
        return guesses

    def _by_solving(self, row: int, upcoming: list[int]) -> int:
        labels, medium = self._revealed.labels, self._medium
        if self._multiscale:
            return super()._predict_row(row)
        known, self._conditioned = self._conditioned, None
        if known is None or not known.catch_up(labels, row):
            known = Conditioned(SDDM.of(medium), medium.components.of, labels, len(self._classes), self._threads)
        scores, error = known.scores(row, upcoming)
        second, top = np.sort(scores)[-2:]
        if top - second > error:
            self._conditioned = known
            return int(scores.argmax())
        return super()._predict_row(row)


class SupportTree(Harmonic):
    """`Harmonic` on the graph plus a light binary tree over its spine.

    The tree bounds the resistance between any two vertices by about log² n, so mistakes grow only with the logarithm
    of a long graph's size, and clusters still help. `tree` chooses the spine, as in `linearize`.
    """

    method = "support-tree"

    def __init__(
        self, graph: Any, tree: str = "dfs", priors: Any = None, seed: int = 0, n_jobs: int | None = None
    ) -> None:
        ScoredLearner.__init__(self, graph, priors, n_jobs, tree=tree, seed=seed)
        order = self._saved_or("order", np.int32, (None,), lambda: linearize(self.graph, tree, seed, n_jobs))
        self.order = LabelledSpine(order, self.graph.components).order()

    @cached_property
    def _medium(self) -> Graph:
        return with_support_tree(self.graph, self.order)

    def _bound_on(self, part: Part) -> Bound:
        if part.graph.weights is not None:
            raise NotApplicable("(4.36) and (4.37) are for an unweighted graph")
        cut = part.cut
        clustered = least_over(covers(part.graph), lambda sets, rho: support_tree_cover_mistakes(sets, rho, cut))
        return min(clustered, support_tree_mistakes(part.n, part.edges_cut))

    def _own_state(self) -> dict[str, Array]:
        return {"order": self.order.copy()}
