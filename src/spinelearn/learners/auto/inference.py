"""From a graph and its labels, as arrays, to the chance of each class at each vertex."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.native import native_call
from spinelearn.learners.auto import rule
from spinelearn.learners.auto.constants import CONSTANTS
from spinelearn.learners.auto.feature_evidence import Features, base_evidence
from spinelearn.learners.auto.folds import Folds, Place
from spinelearn.learners.auto.graph_evidence import GraphEvidence, alarm
from spinelearn.learners.auto.walk import Walk
from spinelearn.solvers.laplacian.dirichlet import reach_of

BLAS_THREADS = 1  # more would spin between its small calls, and take the cores from the solver
MURKY = 0.65  # the clarity below which a random graph's cuts are as sparse
BLOCK = 2**17  # scores that are weighed at a time


class Inference:
    """All the evidence about one graph from one set of labels.

    Vertex `rows[i]` has class `classes[i]`. Rows are distinct and ascending, and every class from 0 to k - 1 occurs,
    with k ≥ 2. `base_scores` has a row of probabilities for each vertex. With those or with `features`, all classes
    compete everywhere; otherwise only those of a vertex's component do. `priors` are the classes' known shares.
    If `hold_all`, `held_out` covers every label that it can, however many there are.
    """

    def __init__(
        self,
        walk: Walk,
        rows: Rows,
        classes: Array,
        features: Features | None = None,
        base_scores: Floats | None = None,
        priors: Floats | None = None,
        hold_all: bool = False,
    ) -> None:
        self.walk = walk
        self._joined = features is not None or base_scores is not None
        with native_call(BLAS_THREADS):
            self.folds = Folds(walk, rows, classes, hold_all)
            graph = GraphEvidence(self.folds, self._joined, priors)
            self._present = graph.counts > 0
            self.kinds = graph.kinds
            self.context = graph.context
            if features is not None:
                self.kinds |= features.evidence(self.folds)
                self.context |= features.context()
            if base_scores is not None:
                kinds, context = base_evidence(walk, base_scores, self.folds)
                self.kinds |= kinds
                self.context |= context
            self._held = self._usable_labels()
            self.examples = self.examples_at(rows[self._held], classes[self._held], self.folds.fold[self._held])
            self._complete_context()

    def chances(self) -> Floats:
        """A row for each vertex, and a column for each class. A labelled vertex is certain."""
        folds = self.folds
        chances = np.empty((self.walk.n, folds.k))
        size = max(BLOCK // folds.k, 1)
        with native_call(BLAS_THREADS):
            self._weigh(self.context, [slice(start, start + size) for start in range(0, self.walk.n, size)], chances)
            if self._joined:  # where no label reaches, the edges cannot tell the class, however well they do elsewhere
                unreached = np.flatnonzero(~reach_of(self.walk.component, folds.rows))
                if len(unreached):
                    blocks = [unreached[start : start + size] for start in range(0, len(unreached), size)]
                    self._weigh(self.context | self._alone(1.0), blocks, chances)
        chances[folds.rows] = folds.one_hot[:, -1]
        return chances

    def _weigh(self, context: rule.Context, blocks: Sequence[slice | Array], chances: Floats) -> None:
        """Fill these blocks of rows of `chances`, by the weights that the context and the hidden labels give."""
        prior = rule.prior_of(list(self.kinds), context, CONSTANTS)
        weights, noise, _ = rule.fit_weights(self.examples, prior, list(self.kinds))
        weights = prior.for_unlabelled(weights)
        for rows in blocks:
            place = self.folds.place(rows)
            odds: Array = np.zeros(chances[rows].T.shape, self.walk.dtype)
            for weight, evidence in zip(weights.tolist(), self.kinds.values()):
                odds += weight * evidence(place)
            rivals = None if self._joined or self._present.all() else self._rivals(place, odds.shape[1])
            chances[rows] = rule.chances_of(odds.astype(np.float64), rivals, noise).T

    def held_out(self) -> Floats:
        """A row for each label: the chances that the other folds give its vertex, or NaN if it was never hidden."""
        with native_call(BLAS_THREADS):
            prior = rule.prior_of(list(self.kinds), self.context, CONSTANTS)
            weights, noise, _ = rule.fit_weights(self.examples, prior, list(self.kinds))
            odds = rule.odds_of(self.examples.evidence, weights).astype(np.float64)
        chances = np.full((len(self.folds.rows), self.folds.k), np.nan)
        chances[self._held] = rule.chances_of(odds, self.examples.rivals, noise).T
        return chances

    def examples_at(self, rows: Array, truth: Array, views: Array | int = -1) -> rule.Examples:
        """The evidence at some vertices, each in its view."""
        place = self.folds.place(rows, views)
        evidence: Array = np.empty((len(self.kinds), self.folds.k, len(rows)), self.walk.dtype)
        for table, kind in zip(evidence, self.kinds.values()):
            table[:] = kind(place)
        return rule.Examples(evidence, self._rivals(place, len(rows)), truth)

    def _rivals(self, place: Place, count: int) -> Array:
        """Which classes compete, with a column for each vertex."""
        rivals = np.ones((self.folds.k, count), bool)
        if not self._joined:
            rivals[:] = place.of_components(self._present)
        return rivals

    def _usable_labels(self) -> Array:
        """The hidden labels whose class still competes without their fold."""
        folds = self.folds
        held = folds.held
        if self._joined:
            return held
        return held[self._present[self.walk.component[folds.rows[held]], folds.fold[held], folds.classes[held]]]

    def _complete_context(self) -> None:
        context = self.context
        mesh = float(self.walk.is_mesh)
        m = len(self.folds.rows)
        context["one"] = 1.0
        context["mesh"] = mesh
        context["network"] = 1 - mesh
        context["even"] *= 1 - mesh
        context["even spread"] = context["even"] * context["spread"]
        context["very even"] = context["even"] ** 4 * 4
        context["scarce"] = self.folds.k / m
        context["scarce spread"] = context["scarce"] * context["spread"]
        context["priors"] = float("priors" in self.kinds)
        context["mesh scarce"] = mesh * context["scarce"]
        context["shift"] = self._shift()
        context["mesh shift"] = mesh * context["shift"]
        # Where degrees are even and neighbours nearly equal, the edges were made from the features, and say it all.
        context["features redundant"] = context.get("features smooth", 0.0) * min(3 * context["even"], 1.0)
        # Without triangles or sparse cuts, edges seldom tell classes, and what does not agree with them may.
        no_triangles = self.walk.weighted is self.walk.graph
        murky = no_triangles * float(expit((MURKY - context.get("clear", np.inf)) / 0.08))
        context |= self._alone(murky)

    def _alone(self, murky: float) -> dict[str, float]:
        """How far features and base scores count by themselves, if the edges are useless with the chance `murky`."""
        agreements = {"features alone": "features agree", "base alone": "base agrees"}
        return {name: murky * (1 - self.context[term]) for name, term in agreements.items() if term in self.context}

    def _shift(self) -> float:
        """From 0 where the hidden labels look like a random sample of the vertices, to 1 where they clearly are none.

        In a random sample, each class's evidence has the same mean as it has at the unlabelled vertices.
        """
        folds = self.folds
        n_unlabelled = self.walk.n - len(folds.rows)
        if not len(self._held) or not n_unlabelled:
            return 0.0
        weights: Array = np.full(self.walk.n, 1 / n_unlabelled, self.walk.dtype)
        weights[folds.rows] = 0
        name = "contrast" if self.walk.is_mesh else "clusters"
        hidden = self.examples.evidence[list(self.kinds).index(name)]
        views = folds.fold[self._held]
        total = np.zeros(folds.k)
        for view in np.unique(views):
            everywhere = self.kinds[name](folds.place(slice(None), view))
            means = everywhere @ weights
            deviations = np.sqrt(np.maximum(np.square(everywhere) @ weights - means**2, 1e-6))
            total += (hidden[:, views == view] - means[:, None]).sum(axis=1) / deviations
        difference = total / len(views)
        # A tenth of a standard deviation does not count, however many labels show it.
        return alarm(np.mean(difference**2) / (1 / len(views) + 0.01))
