"""Cross-validation that hides labels but keeps their rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import _safe_indexing

from spinelearn._utils.arrays import Array, factorize
from spinelearn.semi_supervised.base import targets


class HideLabelsKFold:
    """Stratified folds of the labelled points. Unlabelled points are never tested, and always train.

    scikit-learn takes a test row's features away along with its label, which changes the graph. `prepare` gets round
    that, and `hide` serves a loop of one's own. As a plain `cv=`, test rows are scored as new points.

    >>> [int((y == -1).sum()) for y, test in HideLabelsKFold(2).hide([0, 0, -1, 1, 1])]
    [3, 3]
    """

    def __init__(self, n_splits: int = 5, seed: int = 0) -> None:
        self.n_splits, self.seed = n_splits, seed

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        y, labelled = targets(y)
        known, folds = np.flatnonzero(labelled), StratifiedKFold(self.n_splits, shuffle=True, random_state=self.seed)
        for _, test in folds.split(known, factorize(y[known])[0]):
            yield np.delete(np.arange(len(y)), known[test]), known[test]

    def hide(self, y: Any) -> Iterator[tuple[Array, Array]]:
        """For each fold: `y` with that fold's labels set to -1, and their rows."""
        for _, test in self.split(None, y):
            hidden = _with_room(y)
            hidden[test] = -1
            yield hidden, test

    def prepare(self, X: Any, y: Any, pairwise: bool = False) -> tuple[Any, Array, list[tuple[Array, Array]]]:
        """`(X, y, cv)` for `GridSearchCV` or `cross_val_score`, in which every fold trains on all the points.

        An unlabelled copy of each labelled row is appended, and stands in for it while it is tested. Search with
        `refit=False`, then fit on the original data. `pairwise` says that X is a precomputed kernel.
        """
        labels = _with_room(y)
        n, known = len(labels), np.flatnonzero(targets(y)[1])
        rows, folds = np.concatenate([np.arange(n), known]), []
        for _, test in self.split(X, y):
            train = np.arange(n)
            train[test] = n + np.searchsorted(known, test)
            folds.append((train, test))
        X, labels = _safe_indexing(X, rows), labels[rows]
        labels[n:] = -1
        return _safe_indexing(X, rows, axis=1) if pairwise else X, labels, folds

    def __repr__(self) -> str:
        return f"HideLabelsKFold(n_splits={self.n_splits}, seed={self.seed})"


def _with_room(y: Any) -> Array:
    """A copy of `y` that can hold -1."""
    values = targets(y)[0]
    return values.astype(
        values.dtype if values.dtype.kind in "if" else np.int64 if values.dtype.kind in "ub" else object
    )
