"""Scores turned into soft labels and diffused, a few times: the borders between classes then settle on sparse cuts.

The functions at the end work on rows, and are at the top level so that they can be sent to a cluster.
"""

from functools import partial

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn.learners.auto.folds import Folds, class_sums, reciprocal, soft_labels
from spinelearn.learners.auto.walk import Field

PULL = 0.6  # the part of its share that a class's scores lose in a round, around hubs
SHRINKAGE = 0.3  # the power of its share by which they are divided there
TINY_SHARE = 5e-3  # of an equal share, below which a class is favoured no further
SHARPNESS = (0.8, 1.2, 1.6, 2.0)  # of the soft labels in each round of diffusion
MOST_HOPS = 3  # in a round
SHARED_ROUNDS = 6  # where the shares of the classes are known
SHARE_STEPS = 8
ANCHOR = 0.2  # the weight that the first scores keep in those rounds


class Diffusion:
    """Rounds of diffusion in every view of `folds`."""

    def __init__(self, folds: Folds) -> None:
        self.folds = folds
        self.walk = walk = folds.walk
        self._present: Array = folds.local_counts > 0
        self._ones = np.ones_like(folds.local_counts)
        # Diffusion must not reach across a whole class.
        neighbours = walk.neighbours[folds.reached[walk.component]]
        class_size = max(len(neighbours) / len(folds.unmerged_counts), 1)
        self._hops = int(np.clip(np.log(class_size) / np.log(max(neighbours.mean(), 2)), 1, MOST_HOPS))

    def settled(self, scores: Field, uneven: float) -> tuple[Field, Array]:
        """Scores, and the factor that brings their mean size to 1.

        Around hubs, one class would take all, unless large classes are held back. Where degrees are even, so that
        `uneven` is 0, they are left alone, and find their own sizes.
        """
        walk = self.walk
        scale = self._ones
        for sharpness in SHARPNESS:
            scores = walk.step(self.folds.clamp(self._soft(scores, sharpness * scale)), self._hops)
            shares = walk.means(scores)
            gain = self._present * (shares + TINY_SHARE / self.folds.k) ** (-SHRINKAGE * uneven)
            scores, scale = self._centred(scores, gain, PULL * uneven * shares * gain)
        return scores, scale

    def shared_out(self, potentials: Field, shares: Floats) -> tuple[Field, Array]:
        """With known shares no class can take all, so diffusion may go on for longer, as in Poisson MBO."""
        walk = self.walk
        scores = potentials
        ones = self._ones
        for _ in range(SHARED_ROUNDS):
            soft = self._with_shares(self._soft(scores, 1.5 * ones), shares)
            scores = walk.step(self.folds.clamp(soft), 3 * self._hops - 2)
            scores, scale = self._centred(scores, self._present * ones, walk.means(scores))
            scores = walk.map(_anchored, scores, potentials, scale=scale)
        return scores, ones

    def _soft(self, scores: Field, scale: Array) -> Field:
        allowed = {} if self._present.all() else {"allowed": self._present}
        return self.walk.map(soft_labels, scores, scale=scale, **allowed)

    def _centred(self, scores: Field, gain: Array, offset: Array) -> tuple[Field, Array]:
        """`scores` × `gain` - `offset`, less its mean over the classes; and the reciprocal of its mean size."""
        walk = self.walk
        scores = walk.map(_centred, scores, gain=gain, offset=offset, equal=self._present / self.folds.n_present)
        sizes = class_sums(walk.means(walk.map(np.abs, scores))) / self.folds.n_present
        return scores, reciprocal(sizes) * np.ones_like(gain)

    def _with_shares(self, soft: Field, shares: Floats) -> Field:
        """Soft labels, with each class scaled until it has about its share of them (Sinkhorn's iteration)."""
        factors = self._ones[0]
        wanted = (np.maximum(shares, 1e-6) * self.walk.n).astype(factors.dtype)
        for _ in range(SHARE_STEPS):
            factors = wanted / (self.walk.total(partial(_column_sums, factors=factors), soft) + 1e-10)
            factors /= factors.max(axis=1, keepdims=True)
        return self.walk.map(partial(_rescaled, factors=factors), soft)


def _centred(scores: Array, gain: Array, offset: Array, equal: Array) -> Array:
    centred = scores * gain
    centred -= offset
    centred -= class_sums(centred) * equal
    return centred


def _anchored(scores: Array, potentials: Array, scale: Array) -> Array:
    return scores * scale + ANCHOR * potentials


def _column_sums(soft: Array, factors: Array) -> Array:
    """Of `soft`, with each row scaled as if its columns were multiplied by `factors` and it then added up to 1."""
    views = soft.transpose(1, 0, 2)
    row_factors = 1 / (views @ factors[:, :, None] + 1e-20)
    return (views.transpose(0, 2, 1) @ row_factors)[:, :, 0]


def _rescaled(soft: Array, factors: Array) -> Array:
    scaled = soft * factors
    scaled /= class_sums(scaled) + 1e-30
    return scaled
