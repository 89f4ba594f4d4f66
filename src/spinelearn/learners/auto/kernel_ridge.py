"""Kernel ridge regression of the labels on some columns, in every view."""

import numpy as np
import scipy  # which loads scipy.linalg on first use

from spinelearn._utils.arrays import Array
from spinelearn.learners.auto.folds import Folds

MOST_EXACT = 1200  # labels
CENTRES = 640  # among more labels than that, at which the kernel is read (Nyström's method)
BLOCK = 2**19  # entries of the kernel that are held at a time


def kernel_ridge(columns: Array, folds: Folds, width: float, ridge: float) -> Array:
    """A field of scores, under the kernel 1 + exp(-|x - y|² / (2 `width`)). All classes weigh the same."""
    weights = folds.balanced_weights() / ridge
    targets = (folds.one_hot[:, -1] - 1 / folds.k).astype(np.float32)
    labelled = columns[folds.rows]
    if len(labelled) <= MOST_EXACT:
        kernel = _Kernel(labelled, width)
        coefficients = _exact(kernel(labelled), weights, targets)
    else:
        kernel = _Kernel(_centres(labelled), width)
        coefficients = _nystroem(kernel, labelled, weights, targets)
    coefficients = coefficients.reshape(len(coefficients), -1)
    scores = np.concatenate([kernel(columns[block]) @ coefficients for block in kernel.blocks(len(columns))])
    return scores.reshape(len(columns), folds.n_views, folds.k)


def solve_ridge(gram: Array, penalty: Array | float, right: Array) -> Array:
    """(`gram` + diag(`penalty`))⁻¹ `right`. It uses up `gram`."""
    gram.flat[:: len(gram) + 1] += penalty + 10 * np.finfo(np.float32).eps * np.trace(gram)  # more than rounding took
    factor = scipy.linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, right, check_finite=False)


class _Kernel:
    def __init__(self, centres: Array, width: float) -> None:
        self.centres = centres
        self._width = width
        self._slopes = centres.T / width
        self._offsets = self._halved_squares(centres)

    def __call__(self, rows: Array) -> Array:
        """A row for each of `rows`, and a column for each centre."""
        values = rows @ self._slopes
        values -= self._offsets
        values -= self._halved_squares(rows)[:, None]
        np.exp(values, out=values)
        values += 1
        return values

    def blocks(self, n: int) -> list[slice]:
        size = BLOCK // len(self.centres)
        return [slice(start, start + size) for start in range(0, n, size)]

    def _halved_squares(self, rows: Array) -> Array:
        return np.einsum("ij,ij->i", rows, rows) / (2 * self._width)


def _exact(gram: Array, weights: Array, targets: Array) -> Array:
    coefficients = np.zeros((*weights.shape, targets.shape[1]), np.float32)
    for view, weight in enumerate(weights.T):
        shown = np.flatnonzero(weight)
        among = gram.take(shown, axis=0).take(shown, axis=1)
        coefficients[shown, view] = solve_ridge(among, 1 / weight[shown], targets[shown])
    return coefficients


def _centres(labelled: Array) -> Array:
    """Rows that are spread evenly along one direction, and so do not depend on the order of the vertices."""
    order = np.argsort(labelled.sum(axis=1))
    return labelled[order[np.linspace(0, len(order) - 1, CENTRES).astype(int)]]


def _nystroem(kernel: _Kernel, labelled: Array, weights: Array, targets: Array) -> Array:
    """Plain ridge regression, in coordinates whose inner products approximate the kernel."""
    among = kernel(kernel.centres).astype(np.float64) + 1e-2 * np.eye(CENTRES)
    whitening, _ = scipy.linalg.lapack.dtrtri(scipy.linalg.cholesky(among, check_finite=False))
    whitening = whitening.astype(np.float32)
    # A view's weights differ from those of all labels only by the rounding of the folds, so it shares their sums.
    roots = np.sqrt(weights[:, -1:], dtype=np.float32)
    n_views = weights.shape[1]
    fold = np.where(weights.all(axis=1), n_views - 1, weights.argmin(axis=1))
    grams = np.zeros((n_views, CENTRES, CENTRES), np.float32)
    rights = np.zeros((n_views, CENTRES, targets.shape[1]), np.float32)
    for view in range(n_views):
        members = np.flatnonzero(fold == view)
        for block in kernel.blocks(len(members)):
            rows = members[block]
            design = kernel(labelled[rows]) @ whitening * roots[rows]
            grams[view] += design.T @ design
            rights[view] += design.T @ (targets[rows] * roots[rows])
    gram = grams.sum(axis=0)
    right = rights.sum(axis=0)
    solutions = [solve_ridge(gram - grams[view], 1.0, right - rights[view]) for view in range(n_views - 1)]
    solutions.append(solve_ridge(gram, 1.0, right))
    return np.stack([whitening @ solution for solution in solutions], axis=1)
