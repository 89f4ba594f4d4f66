"""The Bayes vote on a spine whose labels are noisy (thesis 4.4.3)."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import number
from spinelearn.bounds.mistakes import noisy_spine_mistakes
from spinelearn.bounds.result import Bound
from spinelearn.learners.base.components import LabelledComponent, sum_over_components
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.base.traits import Traits
from spinelearn.learners.spines._comb import CombKernel
from spinelearn.learners.spines._labelled_spine import LabelledSpine
from spinelearn.learners.spines._window import WindowKernel
from spinelearn.learners.spines.compiled import CompiledLearner
from spinelearn.learners.spines.window_scores import WindowScores
from spinelearn.trees.spanning import linearize

SMALLEST_ALPHA = 1e-12  # float64 cannot tell 1 - alpha from 1 much below this
FEW_CLASSES = 8  # up to which sweeps over all labels are quicker than windows
FEW_ROWS = 16  # below one row in so many, they are not


class NoisySpine(CompiledLearner):
    """Predict the likeliest label on a spine whose observations may be wrong.

    The posterior is exact for two classes, and a trial costs O(log n). More are each set against the rest, then
    normalised. A trial then reads labels outwards until the rest cannot matter, however many classes there are: a few
    dozen labels by default, and more as `beta` nears 0.5. Every observation counts, also a contradictory one.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    alpha : float, default=0.02
        The chance that a step along the spine changes the class, in [1e-12, 0.5).
    beta : float, default=0.1
        The chance that an observation is wrong, in [0, 0.5). At 0 this is `Spine`, and a vertex with contradictory
        labels follows their majority.
    tree : {"strong", "dfs", "random"}, default="strong"
        The spanning tree, as in `linearize`. Only "dfs", the thesis's, depends on how the vertices are numbered.
    seed : int, default=0
        Draws the random tree, and breaks the ties in any tree but "dfs".
    n_jobs : int, optional
        The most threads for the set-up; by default, every core. No result depends on it.

    Raises
    ------
    ValueError
        If a parameter is outside its range.

    Notes
    -----
    Thesis section 4.4.3, with the mistake bound (4.19).

    Examples
    --------
    A net count of one "a" gives vertex 0 the chance 0.8, and its neighbour 0.8 × 0.9 + 0.2 × 0.1:

    >>> from spinelearn import NoisySpine, generators
    >>> learner = NoisySpine(generators.path(3)[0], alpha=0.1, beta=0.2)
    >>> learner.learn_many([0, 0, 0], ["a", "b", "a"])
    >>> {label: round(p, 2) for label, p in learner.predict_proba_one(1).items()}
    {'a': 0.74, 'b': 0.26}
    """

    method = "noisy-spine"
    traits = Traits(keeps_labels=False, counts_repeats=True, probabilities=True)

    def __init__(
        self,
        graph: Any,
        alpha: float = 0.02,
        beta: float = 0.1,
        tree: str = "strong",
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        alpha = number("alpha", alpha, SMALLEST_ALPHA, 0.5, "[)")
        beta = number("beta", beta, 0, 0.5, "[)")
        super().__init__(graph, alpha=alpha, beta=beta, tree=tree, seed=seed, n_jobs=n_jobs)

    def _build_kernel(self, saved: Saved | None) -> CombKernel:
        graph = self.graph
        if saved is None:
            order = linearize(graph, self.params["tree"], self.params["seed"], self.params["n_jobs"])
        else:
            order = saved.array("order", np.int32, (None,))
        if graph.n_components > 1:
            self._revealed.separate(graph.components.of)
        self._spine = LabelledSpine(order, graph.components)
        return CombKernel(self._revealed, self._spine, self.params["alpha"], self.params["beta"])

    @property
    def order(self) -> Rows:
        """The spine, as row numbers."""
        return self._spine.order()

    def mistake_bound(self, labels: Any, label_errors: int = 0) -> Bound:
        """Bound the mistakes of a fresh learner like this one, in any order, by (4.19).

        Parameters
        ----------
        labels : array-like
            The true label of every vertex, with at most two classes in a component.
        label_errors : int, default=0
            How many of the observations give the other class than `labels` does.

        Returns
        -------
        Bound
            The most mistakes, with the theorem that gives it.

        Raises
        ------
        NotApplicable
            If a component has more than two classes.
        """
        if self._has_grown():
            return super().mistake_bound(labels)
        rates = self.params["alpha"], self.params["beta"]
        position = np.argsort(self.order)

        def bound_on(part: LabelledComponent) -> Bound:
            part.require_two_classes()
            along_spine = part.codes[np.argsort(position[part.rows])]
            changes = np.count_nonzero(np.diff(along_spine))
            return noisy_spine_mistakes(part.n, int(changes), 0, *rates)

        clean = sum_over_components(self.graph, labels, bound_on, skip_uniform=not label_errors)
        noise = noisy_spine_mistakes(1, 0, label_errors, *rates) - noisy_spine_mistakes(1, 0, 0, *rates)
        return Bound(clean + noise, clean.theorem, np.inf if label_errors else clean.trivial)

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Any]:
        if self._additions is None:
            return self._posteriors(rows)
        codes = np.empty(len(rows), np.int32)
        by_spine = self._player.leaves_to_spines(rows)
        codes[by_spine], chances = self._posteriors(rows[by_spine])
        codes[~by_spine], shares = self._player.shares(rows[~by_spine])
        if isinstance(chances, WindowScores):
            return codes, chances.followed_by(codes[~by_spine], shares, np.argsort(~by_spine, kind="stable"))
        scores = np.empty((len(rows), self._revealed.n_classes))
        scores[by_spine] = chances
        scores[~by_spine] = shares.toarray()
        return codes, scores

    def _posteriors(self, rows: Rows) -> tuple[Rows, Floats | WindowScores]:
        if isinstance(self._kernel, CombKernel):
            return self._kernel.posteriors(rows)
        if len(rows) == 1 and self._additions is None:
            return self._kernel.dense_posterior(rows[0])
        if self._revealed.n_classes <= FEW_CLASSES and FEW_ROWS * len(rows) > self._built.n_vertices:
            return self._kernel.swept_posteriors(rows)
        scores = WindowScores.of(self._kernel, rows, self._built.components.of)
        return scores.codes[scores.place], scores

    def _make_room(self, n_classes: int) -> None:
        if isinstance(self._kernel, WindowKernel):
            return
        if n_classes <= 2:
            self._kernel.make_room()
            return
        kernel = WindowKernel(self._revealed, self._spine, self.params["alpha"], self.params["beta"])
        repeats = self._revealed.repeats()
        _count(kernel, repeats[repeats[:, 0] < self._built.n_vertices])
        self._play_with(kernel, self._additions)

    def _own_state(self) -> dict[str, Array]:
        return {"order": self.order}

    def _resume(self, saved: Saved, rows: Rows, codes: Rows, repeats: Array) -> None:
        if not np.isin(repeats[:, 0], rows).all():
            raise ValueError("the saved NoisySpine is damaged: it repeats the label of a vertex that has none")
        super()._resume(saved, rows, codes, repeats)
        _count(self._kernel, repeats)


def _count(kernel: CombKernel | WindowKernel, repeats: Array) -> None:
    """Tell `kernel` of the observations besides each row's latest."""
    if len(repeats):
        rows, codes, times = repeats.T
        kernel.count(rows.astype(np.int32), codes.astype(np.int32), times.copy())
