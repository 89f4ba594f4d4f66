"""From a graph and its labels, as arrays, to the chance of each class at each vertex."""

from collections.abc import Callable
from functools import partial

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import cached_property
from spinelearn.learners.auto import rule
from spinelearn.learners.auto.constants import CONSTANTS
from spinelearn.learners.auto.feature_evidence import Features, base_evidence
from spinelearn.learners.auto.folds import Folds
from spinelearn.learners.auto.graph_evidence import GraphEvidence
from spinelearn.learners.auto.walk import SMALL, Field, Walk

BLAS_THREADS = 1  # more would spin between its small calls, and take the cores from the solver
PRIOR_COUNT = 2  # labels that each class is taken to have beside its own
MURKY = 0.65  # the clarity below which a random graph's cuts are as sparse
IDLE_WEIGHT = 0.15  # of all vertex data, whose scores are of size 1: chance gives less
BLOCK = 2**16  # scores that are weighed at a time


class Inference:
    """All the evidence about one graph from one set of labels.

    Vertex `rows[i]` has class `classes[i]`. Rows are distinct, and every class from 0 to k - 1 occurs, with k ≥ 2.
    `base_scores` has a row of probabilities for each vertex. With those or with `features`, all classes compete
    everywhere; otherwise only those of a vertex's component do. `priors` are the classes' known shares.
    If `hold_all`, `held_out` covers every label that it can, however many there are. `unmerged` is as in `Folds`.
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
        unmerged: Array | None = None,
    ) -> None:
        self.walk = walk
        self._joined = features is not None or base_scores is not None
        with native_call(BLAS_THREADS):
            folds = self.folds = Folds(walk, rows, classes, hold_all, unmerged)
            graph = GraphEvidence(folds, self._joined, priors)
            self._evidence = graph.kinds
            self.context = graph.context | {"priors": float(priors is not None)}
            if features is not None:
                kinds, context = features.evidence(folds)
                self._evidence |= kinds
                self.context |= context
            if base_scores is not None:
                kinds, context = base_evidence(walk, base_scores, folds)
                self._evidence |= kinds
                self.context |= context
        self._complete_context()
        self.kinds = [*self._evidence, "frequency"]
        self.log_mass = graph.log_mass

        # Rows for each component. Every view counts all labels, or a hidden one would count against itself.
        counts = folds.local_counts
        self._rivals: Array = np.ones(counts.shape, bool) if self._joined else counts > 0
        counts = np.broadcast_to(folds.counts, counts[:, -1].shape) if self._joined else counts[:, -1]
        self.frequency = np.log(counts + PRIOR_COUNT, dtype=walk.dtype)
        self._held, self.examples = self._hidden_labels()

    def chances(self) -> Field:
        """A row for each vertex, and a column for each class. A labelled vertex is certain."""
        folds = self.folds
        with native_call(BLAS_THREADS):
            fit = self._validated
            means, variances = self._moments(fit)
            bias, shift = rule.bias_and_shift(self.examples, fit, means, variances)
            corrections = rule.Corrections(self.frequency, self.log_mass, bias, rule.log_territory(means))
            if folds.is_merged:  # a shared column's totals say nothing of the one class that it stands for
                corrections = corrections._replace(bias=np.zeros_like(bias), territory=np.zeros_like(means))
            context = self.context | {"shift": shift}
            weights, offsets = self._for_unlabelled(fit, corrections, context)
            if self._joined and not folds.reached.all():  # there the edges cannot tell the class, however good they are
                context |= self._alone(1.0)
                alone = self._for_unlabelled(self._fit(context), corrections, context)
                weights, offsets = (np.where(folds.reached[:, None], *pair) for pair in zip((weights, offsets), alone))
            chances = self._weigh(self.walk.map, partial(_chances, noise=fit.noise), weights, offsets)
        return self.walk.with_rows(chances, folds.rows, folds.one_hot[:, -1])

    def heeds_vertex_data(self) -> bool:
        """Whether features or base scores count, by their agreement with the edges or by the hidden labels."""
        is_theirs = [rule.SOURCE_OF[kind] in rule.VERTEX_DATA for kind in self.kinds]
        return bool(np.abs(self._validated.weights[is_theirs]).sum() > IDLE_WEIGHT)

    def held_out(self) -> Floats:
        """A row for each label: the chances that the other folds give its vertex, or NaN if it was never hidden."""
        with native_call(BLAS_THREADS):
            fit = self._validated
            odds = rule.odds_of(self.examples.evidence, fit.weights).astype(np.float64)
        chances = np.full((len(self.folds.rows), self.folds.k), np.nan)
        chances[self._held] = rule.chances_of(odds, self.examples.rivals, fit.noise).T
        return chances

    def examples_at(self, rows: Array, truth: Array) -> rule.Examples:
        """The evidence of all labels at some vertices."""
        component = self.walk.component[rows]
        tables = [self.walk.gather(kind.everywhere, rows) for kind in self._evidence.values()]
        return self._examples([*tables, self.frequency[component]], self._rivals[component, -1], truth)

    def _hidden_labels(self) -> tuple[Array, rule.Examples]:
        """Those whose class still competes without their fold, and their evidence."""
        folds = self.folds
        component = folds.component[folds.held]
        truth = folds.classes[folds.held]
        rivals = self._rivals[component, folds.fold[folds.held]]
        usable = rivals[np.arange(len(truth)), truth]
        tables = [*(kind.hidden for kind in self._evidence.values()), self.frequency[component]]
        return folds.held[usable], self._examples([table[usable] for table in tables], rivals[usable], truth[usable])

    def _examples(self, tables: list[Array], rivals: Array, truth: Array) -> rule.Examples:
        evidence: Array = np.array([table.T for table in tables], self.walk.dtype, order="C")
        return rule.Examples(evidence, np.ascontiguousarray(rivals.T), truth)

    @cached_property
    def _validated(self) -> rule.Fit:
        return self._fit(self.context)

    def _fit(self, context: rule.Context) -> rule.Fit:
        return rule.fit_weights(self.examples, rule.prior_of(self.kinds, context, CONSTANTS))

    def _moments(self, fit: rule.Fit) -> tuple[Array, Array]:
        """The mean and the variance of each class's chance, over the unlabelled vertices that have any."""
        everywhere = self._weigh(self.walk.total, _powers, fit.weights[None, :-1], fit.weights[-1] * self.frequency)
        labelled = self.examples_at(self.folds.rows, self.folds.classes)
        at_labels = _sums(rule.odds_of(labelled.evidence, fit.weights), labelled.rivals)
        sums, squares = np.maximum(everywhere - at_labels, 0)
        count = max(sums.sum(), 1)
        return sums / count, np.maximum(squares / count - (sums / count) ** 2, 0)

    def _for_unlabelled(
        self, fit: rule.Fit, corrections: rule.Corrections, context: rule.Context
    ) -> tuple[Floats, Floats]:
        """Rows that broadcast over the components: the weights of the evidence, and what is added for each class."""
        weights, amounts = rule.for_unlabelled(fit.weights, self.kinds, context, CONSTANTS)
        offsets = weights[-1] * self.frequency + sum(amount * each for amount, each in zip(amounts, corrections))
        return weights[None, :-1], offsets

    def _weigh(
        self, apply: Callable[..., Field], function: Callable[..., Array], weights: Floats, offsets: Floats
    ) -> Field:
        """Apply a function of the evidence, by `Walk.map` or `Walk.total`."""
        fields = [kind.everywhere for kind in self._evidence.values()]
        dtype = self.walk.dtype
        rivals = {} if self._rivals[:, -1].all() else {"rivals": self._rivals[:, -1]}
        return apply(function, *fields, weights=weights.astype(dtype), offsets=offsets.astype(dtype), **rivals)

    def _complete_context(self) -> None:
        context = self.context
        counts = self.folds.unmerged_counts
        mesh = float(self.walk.is_mesh)
        context["one"] = 1.0
        context["mesh"] = mesh
        context["network"] = 1 - mesh
        context["triangles"] = float(self.walk.has_triangles)
        context["no triangles"] = 1 - context["triangles"]
        context["scarce"] = len(counts) / counts.sum()
        context["plenty"] = counts.sum() / (counts.sum() + 30 * len(counts))
        context["wanting"] = 1 - context["plenty"]
        context["equal"] = float(counts.min() == counts.max())
        context["biased"] = max(context["crowded"], context["hubs"])
        context["even"] *= 1 - mesh
        context["uneven"] *= 1 - mesh
        context["few classes"] = 1 / (len(counts) - 1)
        context["many classes"] = len(counts) / (len(counts) + 20)
        context["unvalidated"] = float(not len(self.folds.held))
        context["small"] = SMALL / (SMALL + self.walk.n)
        context["flat"] = (1 - context["spread"]) ** 2
        # Where degrees are even and neighbours nearly equal, the edges were made from the features, and say it all.
        context["features redundant"] = context.get("features smooth", 0.0) * min(3 * context["even"], 1.0)
        # Without triangles or sparse cuts, edges seldom tell classes, and what does not agree with them may.
        murky = context["no triangles"] * float(rule.logistic((MURKY - context.get("clear", np.inf)) / 0.08))
        context |= self._alone(murky)
        context["features idle"] = (1 - murky) * (1 - context.get("features agree", 1.0))

    def _alone(self, murky: float) -> dict[str, float]:
        """How far features and base scores count by themselves, if the edges are useless with the chance `murky`."""
        agreements = {"features alone": "features agree", "base alone": "base agrees"}
        return {name: murky * (1 - self.context[term]) for name, term in agreements.items() if term in self.context}


def _odds(tables: tuple[Array, ...], weights: Array, offsets: Array) -> Array:
    """A row for each class, and a column for each vertex."""
    odds = np.empty(tables[0].shape[::-1], weights.dtype)
    odds[:] = offsets.T
    for table, weight in zip(tables, weights.T):
        odds += weight * table.T
    return odds


def _chances(*tables: Array, weights: Array, offsets: Array, noise: float, rivals: Array | None = None) -> Floats:
    odds = _odds(tables, weights, offsets)
    chances = np.empty(tables[0].shape)
    size = max(BLOCK // len(odds), 1)
    for start in range(0, len(chances), size):
        block = slice(start, start + size)
        competing = None if rivals is None else rivals[block].T
        chances[block] = rule.chances_of(odds[:, block].astype(np.float64), competing, noise).T
    return chances


def _powers(*tables: Array, weights: Array, offsets: Array, rivals: Array | None = None) -> Floats:
    return _sums(_odds(tables, weights, offsets), None if rivals is None else rivals.T)


def _sums(odds: Array, rivals: Array | None) -> Floats:
    """For each class, the sum of its chances and that of their squares."""
    chances = rule.chances_of(odds, rivals, 0.0)
    if rivals is not None:
        chances *= rivals
    return np.array([chances.sum(axis=1), np.einsum("ki,ki->k", chances, chances)], np.float64)
