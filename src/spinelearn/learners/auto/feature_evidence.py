"""The kinds of evidence that come from the vertices' features, or from another model's scores."""

from functools import partial

import numpy as np
import scipy.linalg

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.parallel import cached_property
from spinelearn.learners.auto.embedding import unit_rows
from spinelearn.learners.auto.folds import Evidence, Folds, Place, soft_labels
from spinelearn.learners.auto.walk import Walk

HOPS = 10  # of personalised PageRank
RESTART = 0.1
RIDGE = 1.0  # for each block of columns whose rows have length 1
RANDOM_UNITS = 256
ROUNDS = 3  # of self-training
SHARPNESS = 3.0  # of its soft labels
LABEL_SHARE = 0.2  # the weight of all labels in it, beside 1 for all vertices
SELF_RIDGE = 0.02
FAINT_AGREEMENT = 0.02  # the correlation along edges at which features count as half agreeing with the graph
FLOOR = 0.02  # the share of base scores that is spread evenly, so that none is infinitely sure


class Features:
    """An embedding of the features, and what the graph makes of it. Nothing here depends on labels."""

    def __init__(self, walk: Walk, embedding: Array, seed: int) -> None:
        self.walk = walk
        self.own = embedding
        self.seed = seed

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

    @cached_property
    def side_by_side(self) -> Array:
        """All of these and the degree, and random rectified units of them, with which a linear model can bend."""
        popularity = self.walk.popularity[:, None].astype(np.float32) / 2
        linear = np.hstack([self.own, _standardised(self.around.copy()), self.smoothed, popularity])
        rng = np.random.default_rng(self.seed)
        units = linear @ rng.standard_normal((linear.shape[1], RANDOM_UNITS), np.float32)
        units += rng.standard_normal(RANDOM_UNITS, np.float32)
        np.abs(units, out=units)
        return np.hstack([linear, _standardised(units)])

    def evidence(self, folds: Folds) -> dict[str, Evidence]:
        own = _ridge(self.own, folds, 3 * RIDGE)
        smoothed = _ridge(self.smoothed, folds, RIDGE)
        trained = _self_trained(self.smoothed, smoothed, folds)
        fields = {
            "own features": own,
            "own features, self-trained": _self_trained(self.own, own, folds),
            "smoothed features, self-trained": trained,
            "features side by side": _ridge(self.side_by_side, folds, 3 * RIDGE),
        }
        return {name: partial(Place.of, field=field) for name, field in fields.items()}

    def context(self) -> dict[str, float]:
        if np.abs(self.own).max() < 1e-3:  # every vertex has the same features
            return {}
        correlation = _correlation(self.own, self.around)
        return {"features agree": _agreement(correlation), "features smooth": correlation**2}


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
    kinds: dict[str, Evidence] = {
        "base scores": lambda at: own[at.rows].T,
        "smoothed base scores": lambda at: smoothed[at.rows].T,
    }
    return kinds, {"base agrees": _agreement(_correlation(own, walk.step(own)))}


def _was_trained_on(chances: Floats, folds: Folds) -> bool:
    """Whether the given labels get clearly more probability than the likeliest class gets at other vertices."""
    others = np.delete(chances.max(axis=1), folds.rows)
    if not len(others):
        return False
    given = chances[folds.rows, folds.classes]
    return bool(given.mean() - others.mean() > others.std() / np.sqrt(len(given)))


def _ridge(columns: Array, folds: Folds, penalty: float) -> Array:
    """For each view, the scores of ridge regression in which all classes weigh the same."""
    root = np.sqrt(folds.counts.mean() / folds.counts[folds.classes]).astype(np.float32)[:, None]
    mean = (root[:, 0] ** 2 / (len(root) + 3 * folds.k)) @ columns[folds.rows]
    design = (columns[folds.rows] - mean) * root
    targets = (folds.one_hot[:, -1] - 1 / folds.k).astype(np.float32) * root
    weights = np.empty((columns.shape[1], folds.n_views, folds.k), np.float32)
    few_labels = len(design) < columns.shape[1]
    gram = design @ design.T if few_labels else design.T @ design
    for view, shown in enumerate(folds.shown.T):
        if few_labels:
            weights[:, view] = design[shown].T @ _solve(gram[np.ix_(shown, shown)], penalty, targets[shown])
        else:
            hidden = design[~shown]
            weights[:, view] = _solve(gram - hidden.T @ hidden, penalty, design.T @ (targets * shown[:, None]))
    return _evened((columns @ weights.reshape(len(weights), -1)).reshape(-1, folds.n_views, folds.k))


def _self_trained(columns: Array, scores: Array, folds: Folds) -> Array:
    """Fit the soft labels of all vertices by ridge regression, a few times: classes then settle on dense regions."""
    n = len(columns)
    extra = LABEL_SHARE * n / len(folds.rows)
    labelled = columns[folds.rows]
    gram = columns.T @ columns + extra * (labelled.T @ labelled)
    inverse = _solve(gram, SELF_RIDGE * n, np.eye(len(gram), dtype=np.float32))
    for _ in range(ROUNDS):
        soft = folds.clamp(soft_labels(SHARPNESS * scores)).reshape(n, -1)
        soft -= soft.mean(axis=0)
        weights = inverse @ (columns.T @ soft + extra * (labelled.T @ soft[folds.rows]))
        scores = _evened((columns @ weights).reshape(scores.shape))
    return scores


def _solve(gram: Array, penalty: float, right: Array) -> Array:
    """(`gram` + `penalty` I)⁻¹ `right`."""
    matrix = gram.astype(np.float64)
    matrix.flat[:: len(matrix) + 1] += penalty + 1e-6 * np.trace(gram)  # more than rounding can have taken away
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(matrix, check_finite=False), right).astype(np.float32)


def _evened(field: Array) -> Array:
    """Each class centred, and each view scaled to a root mean square of 1. Works in place."""
    columns = field.reshape(len(field), -1)
    columns -= np.full(len(field), 1 / len(field), field.dtype) @ columns
    squares = np.einsum("ij,ij->j", columns, columns).reshape(field.shape[1:]).mean(axis=1, keepdims=True) / len(field)
    columns /= np.sqrt(np.maximum(squares, 1e-10)).repeat(field.shape[2])
    return field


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
