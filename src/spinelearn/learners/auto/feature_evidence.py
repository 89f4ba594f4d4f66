"""The kinds of evidence that come from the vertices' features, or from another model's scores."""

from collections.abc import Callable
from functools import partial
from operator import call
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import cached_property, parallel_map
from spinelearn.learners.auto.embedding import COLUMNS, embed, unit_rows
from spinelearn.learners.auto.encoding import encode
from spinelearn.learners.auto.folds import Evidence, Folds, soft_labels
from spinelearn.learners.auto.kernel_ridge import kernel_ridge, solve_ridge
from spinelearn.learners.auto.linear_models import LinearModels
from spinelearn.learners.auto.walk import Walk

HOPS = 10  # of personalised PageRank
RESTART = 0.1
ROUNDS = 3  # of self-training
SHARPNESS = 2.0  # of its soft labels
LABEL_SHARE = 0.3  # the weight of all labels in it, beside 1 for all vertices
SELF_RIDGE = 0.03
FAINT_AGREEMENT = 0.02  # the correlation along edges at which features count as half agreeing with the graph
MANY_LABELS = 2 * COLUMNS  # from fewer, little can be learnt beyond the embedding
QUIET_ODDS = 0.5  # the spread of the log-odds of naive Bayes at which it counts as half heard
WORTH_A_THREAD = 10**5  # entries of the embedding
FLOOR = 0.02  # the share of base scores that is spread evenly, so that none is infinitely sure


class Features:
    """The features' columns, their embedding, and what the graph makes of it. It keeps nothing of any labels."""

    def __init__(self, walk: Walk, features: Any, seed: int = 0) -> None:
        self.walk = walk
        with native_call(1):
            table, words, design = encode(features)
            self.own, self._lengths = self._embedding(table, words, seed)
            self._linear = LinearModels(design)
        self._is_wide = sp.issparse(design) or design.shape[1] > COLUMNS

    def _embedding(self, table: Any, words: Any, seed: int) -> tuple[Array, Array]:
        """Of the words, if neighbours share them clearly, or more than the table. Mixed, one would drown the other."""
        embedded = partial(embed, guide=self._guided, seed=seed, threads=self.walk.threads)
        if words is None:
            return embedded(table)
        choices = embedded(table), embedded(words)
        of_table, of_words = (_correlation(own, self.walk.step(own)) for own, _ in choices)
        return choices[of_words > min(of_table, FAINT_AGREEMENT)]

    def _guided(self, columns: Array) -> Array:
        """As far as neighbours are alike, what they share makes the better embedding."""
        around = self.walk.step(columns)
        agreement = _agreement(_correlation(columns, around))
        around += self.walk.step(around)
        around *= 0.4 * agreement
        around += (1 - 0.8 * agreement) * columns
        return around

    @cached_property
    def around(self) -> Array:
        """The mean over each vertex's neighbours."""
        return self.walk.step(self.own)

    @cached_property
    def smoothed(self) -> Array:
        """Personalised PageRank of the embedding, in centred rows of length 1."""
        columns = self.walk.smoothed(self.own, HOPS, RESTART)
        columns -= columns.mean(axis=0)
        return unit_rows(columns)

    def evidence(self, folds: Folds) -> tuple[dict[str, Evidence], dict[str, float]]:
        """The kinds by name, and their context."""
        smoothed = self.smoothed
        alone = np.hstack([self.own, self._lengths / 2])
        popularity = self.walk.popularity[:, None].astype(np.float32) / 2
        around = _standardised(self.around.copy())
        side_by_side = np.hstack([alone, around, _standardised(self.walk.step(around)), popularity])
        context = self._context()

        def with_self_training(name: str, columns: Array, scores: Array) -> dict[str, Evidence]:
            trained = _self_trained(columns, scores, folds)
            return {name: _of_unit_spread(scores, folds), f"{name}, self-trained": _of_unit_spread(trained, folds)}

        def by_columns() -> dict[str, Evidence]:
            kinds = {}
            kinds["telling columns"], context["columns stand out"] = self._by_naive_bayes(folds)
            if self._is_wide and len(folds.rows) >= MANY_LABELS:
                kinds["all columns"] = _of_unit_spread(self._linear.ridge(folds), folds)
            return kinds

        jobs: list[Callable[[], dict[str, Evidence]]] = [
            lambda: with_self_training("smoothed features", smoothed, kernel_ridge(smoothed, folds, 0.5, 0.5)),
            lambda: with_self_training("own features", self.own, kernel_ridge(alone, folds, 1.0, 0.5)),
            lambda: {"features side by side": _of_unit_spread(kernel_ridge(side_by_side, folds, 4.0, 0.2), folds)},
            by_columns,
        ]
        threads = self.walk.threads if self.own.size > WORTH_A_THREAD else 1
        return {name: kind for made in parallel_map(call, jobs, threads) for name, kind in made.items()}, context

    def _by_naive_bayes(self, folds: Folds) -> tuple[Evidence, float]:
        """The evidence; and near 1 if a few columns tell much, or near 0 if all do or none does."""
        odds, tells = self._linear.naive_bayes(folds)
        spreads = _spreads(odds)
        sizes = spreads + QUIET_ODDS  # correlated columns make the odds far too large
        odds /= sizes
        return folds.evidence(np.arcsinh, odds), float((1 - tells.mean()) * spreads[-1, 0] / sizes[-1, 0])

    def _context(self) -> dict[str, float]:
        if np.abs(self.own).max() < 1e-3:  # every vertex has the same features
            return {}
        correlation = _correlation(self.own, self.around)
        few_columns = float(np.exp(-self.own.shape[1] / 30))
        return {
            "features agree": _agreement(correlation),
            "features smooth": correlation**2,
            "few columns": few_columns,
            "many columns": 1 - few_columns,
            "uneven texts": min(float(np.square(self._lengths).sum()) / len(self.own), 1.0),
        }


def base_evidence(walk: Walk, chances: Floats, folds: Folds) -> tuple[dict[str, Evidence], dict[str, float]]:
    """Evidence and context from another model's probabilities, which have a column for each class.

    A model that was trained on the given labels is too good at them. Its scores there are then left out, so that
    validation cannot be taken in.
    """
    floored = (1 - FLOOR) * chances + FLOOR / folds.k
    logs = np.log(floored)
    logs -= logs.mean(axis=1, keepdims=True)
    if _was_trained_on(chances, folds):
        others = np.delete(np.arange(walk.n), folds.rows)
        logs[folds.rows] = logs[others].mean(axis=0)
        floored[folds.rows] = floored[others].mean(axis=0)
    own = _standardised(logs) * np.sqrt(folds.k)
    floored -= floored.mean(axis=0)
    smoothed = np.arcsinh(_standardised(walk.smoothed(floored, HOPS, RESTART)) * np.sqrt(folds.k))
    held = folds.rows[folds.held]
    kinds = {"base scores": Evidence(own[held], own), "smoothed base scores": Evidence(smoothed[held], smoothed)}
    return kinds, {"base agrees": _agreement(_correlation(own, walk.step(own)))}


def _was_trained_on(chances: Floats, folds: Folds) -> bool:
    """Whether the given labels get clearly more probability than the likeliest class gets at other vertices."""
    others = np.delete(chances.max(axis=1), folds.rows)
    if not len(others):
        return False
    given = chances[folds.rows, folds.classes]
    return bool(given.mean() - others.mean() > others.std() / np.sqrt(len(given)))


def _self_trained(columns: Array, scores: Array, folds: Folds) -> Array:
    """Fit the soft labels of all vertices by ridge regression, a few times: classes then settle on dense regions."""
    n = len(columns)
    extra = LABEL_SHARE * n / len(folds.rows)
    labelled = columns[folds.rows]
    gram = columns.T @ columns + extra * (labelled.T @ labelled)
    inverse = solve_ridge(gram, SELF_RIDGE * n, np.eye(len(gram), dtype=np.float32))
    scores = scores - _means(scores)
    for _ in range(ROUNDS):
        soft = folds.clamp(soft_labels(scores, SHARPNESS / _spreads(scores)))
        soft -= _means(soft)
        soft = soft.reshape(n, -1)
        weights = inverse @ (columns.T @ soft + extra * (labelled.T @ soft[folds.rows]))
        scores = (columns @ weights).reshape(scores.shape)
    return scores


def _of_unit_spread(scores: Array, folds: Folds) -> Evidence:
    return folds.evidence(np.asarray, scores / _spreads(scores))


def _means(field: Array) -> Array:
    n = len(field)
    return (np.full(n, 1 / n, field.dtype) @ field.reshape(n, -1)).reshape(field.shape[1:])


def _spreads(field: Array) -> Array:
    """For each view and class, the root of the classes' mean variance in that view."""
    variances = _means(np.square(field - _means(field))).mean(axis=1, keepdims=True)
    return np.sqrt(np.maximum(variances, 1e-8)).repeat(field.shape[2], axis=1)


def _standardised(columns: Array) -> Array:
    """Centred columns whose rows have a root mean square length of 1. Works in place."""
    columns -= columns.mean(axis=0)
    columns /= max(np.sqrt(np.einsum("ij,ij->", columns, columns) / len(columns)), 1e-5)
    return columns


def _agreement(correlation: float) -> float:
    """From 0 where neighbours are no more alike than other vertices, to 1 where they clearly are."""
    return correlation / (correlation + FAINT_AGREEMENT)


def _correlation(own: Array, around: Array) -> float:
    """Of centred columns with their means over the neighbours, less what chance could give, and at least 0."""
    products = np.einsum("ij,ij->i", own, around)
    beyond_chance = products.mean() - 3 * products.std() * np.sqrt(2 / len(own))
    return max(float(beyond_chance), 0.0) / max(float(np.einsum("ij,ij->", own, own)) / len(own), 1e-10)
