"""Linear models of the labels on all the columns, for what an embedding that is made without labels leaves out."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array
from spinelearn.learners.auto.folds import Folds, class_sums
from spinelearn.learners.auto.rule import logistic

PRIOR_LABELS = 4  # at the overall mean, which each class is taken to have beside its own
PRIOR_SQUARES = 2  # labels that a column's variance over all vertices counts for
MOST_EXPLAINED = 0.95  # of a column's variance
RIDGE = 1.0  # the penalty, beside the mean square of a centred row
RIDGE_STEPS = 10
ROUNDS = 4  # of expectation maximisation for the number of columns that tell


class LinearModels:
    """`matrix` is float32, and either sparse or centred. Below, j is a column, v a view and k a class."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix
        ones = np.ones(matrix.shape[0], np.float32)
        squares = ones @ (matrix * matrix) if sp.issparse(matrix) else np.einsum("ij,ij->j", matrix, matrix)
        mean_squares = squares / len(ones)
        variances = mean_squares - (ones @ matrix / len(ones)) ** 2
        self._variances = np.maximum(variances, 1e-2 * mean_squares) + 1e-20  # more than rounding makes of a constant

    def naive_bayes(self, folds: Folds) -> tuple[Array, Array]:
        """A field of the classes' log-likelihoods, less their mean; and the chance that each column tells.

        A column is normal around a mean for each class. Under a spike-and-slab prior (Mitchell and Beauchamp 1988),
        those are either all equal, or scattered. The column counts as far as the labels make the second likely.
        """
        labelled = self._matrix[folds.rows]
        one_hot = folds.one_hot.astype(np.float32, copy=False)
        counts = one_hot.sum(axis=0)  # vk
        totals = counts.sum(axis=1)  # v
        freedom = totals + PRIOR_SQUARES - 1

        sums = _times(labelled.T, one_hot)  # jvk
        centres = np.einsum("jvk->jv", sums) / totals
        sums -= centres[..., None] * counts
        shifts = sums / (counts + PRIOR_LABELS)  # of each class's mean
        scatter = (labelled * labelled).T @ folds.shown.astype(np.float32) - totals * centres**2
        scatter = np.maximum(scatter, 0) + PRIOR_SQUARES * self._variances[:, None]
        explained = np.minimum(np.einsum("jvk,jvk->jv", sums, shifts) / scatter, MOST_EXPLAINED)

        occam = (1 - 1 / folds.k) * np.log1p(counts / PRIOR_LABELS).sum(axis=1)
        tells = _inclusion(-(freedom * np.log1p(-explained) + occam) / 2)
        precisions = freedom / (scatter * (1 - explained))  # within a class
        slopes = shifts * (tells * precisions)[..., None]

        odds = _times(self._matrix, slopes)
        odds -= np.einsum("jvk,jv->vk", slopes, centres) + np.einsum("jvk,jvk->vk", slopes, shifts) / 2
        odds -= class_sums(odds) / folds.k
        return odds, tells[:, -1]

    def ridge(self, folds: Folds) -> Array:
        """A field of scores, by a few steps of conjugate gradients on the normal equations of ridge regression."""
        labelled = self._matrix[folds.rows]
        weights = folds.balanced_weights().astype(np.float32)[..., None]
        penalty = RIDGE * self._variances.sum()

        def centre(values: Array) -> Array:
            return (weights * values).sum(axis=0) / weights.sum(axis=0)

        def pulled_back(values: Array) -> Array:
            return _times(labelled.T, weights * (values - centre(values)))

        residual = pulled_back(folds.one_hot.astype(np.float32, copy=False))  # jvk
        slopes = np.zeros_like(residual)
        direction = residual.copy()
        size = _dots(residual, residual)
        for _ in range(RIDGE_STEPS):
            product = pulled_back(_times(labelled, direction)) + penalty * direction
            step = size / _dots(direction, product)
            slopes += step * direction
            residual -= step * product
            last_size, size = size, _dots(residual, residual)
            direction *= size / last_size
            direction += residual
        scores = _times(self._matrix, slopes)
        scores -= centre(scores[folds.rows])
        return scores


def _inclusion(log_factors: Array) -> Array:
    """The chance that each column tells, from its log Bayes factor. At first, hardly one is expected to."""
    width = len(log_factors)
    chances = np.zeros_like(log_factors)
    for _ in range(ROUNDS):
        expected = chances.sum(axis=0) + 0.5
        chances = logistic(log_factors + np.log(expected / (width + 1 - expected)))
    return chances


def _times(matrix: Any, field: Array) -> Array:
    return (matrix @ field.reshape(len(field), -1)).reshape(-1, *field.shape[1:])


def _dots(first: Array, second: Array) -> Array:
    """For each view and class, and never 0."""
    return np.einsum("jvk,jvk->vk", first, second) + np.float32(1e-30)
