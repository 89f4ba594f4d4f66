"""Cross-validation that hides labels but keeps their rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import _safe_indexing

from spinelearn._utils.arrays import Array, factorize
from spinelearn.semi_supervised.base import targets


class HideLabelsKFold:
    """Stratified folds of the labelled points, in which unlabelled points always train and are never tested.

    As a plain ``cv=``, test rows leave the graph and are scored as new points. `prepare` keeps them in the graph, and
    `hide` serves a loop of one's own.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    seed : int, default=0
        The seed of the shuffle.

    Examples
    --------
    Each of two folds hides two of the four labels.

    >>> from spinelearn.semi_supervised import HideLabelsKFold
    >>> [int((y == -1).sum()) for y, test in HideLabelsKFold(2).hide([0, 0, -1, 1, 1])]
    [3, 3]
    """

    def __init__(self, n_splits: int = 5, seed: int = 0) -> None:
        self.n_splits = n_splits
        self.seed = seed

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds.

        Parameters
        ----------
        X, y, groups : object, optional
            Ignored.

        Returns
        -------
        int
            `n_splits`.
        """
        return self.n_splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """The rows of each fold.

        Parameters
        ----------
        X : object
            Ignored.
        y : array-like of shape (n,)
            Labels, with -1 for an unlabelled point.
        groups : object, optional
            Ignored.

        Yields
        ------
        train : ndarray
            All rows but `test`.
        test : ndarray
            The labelled rows of this fold.
        """
        y, labelled = targets(y)
        known = np.flatnonzero(labelled)
        codes, _ = factorize(y[known])
        for _, test in StratifiedKFold(self.n_splits, shuffle=True, random_state=self.seed).split(known, codes):
            yield np.delete(np.arange(len(y)), known[test]), known[test]

    def hide(self, y: Any) -> Iterator[tuple[Array, Array]]:
        """The labels with each fold hidden in turn.

        Parameters
        ----------
        y : array-like of shape (n,)
            Labels, with -1 for an unlabelled point.

        Yields
        ------
        hidden : ndarray
            A copy of `y` with -1 at `test`.
        test : ndarray
            The labelled rows of this fold.
        """
        for _, test in self.split(None, y):
            hidden = _copy_that_holds_minus_one(y)
            hidden[test] = -1
            yield hidden, test

    def prepare(self, X: Any, y: Any, pairwise: bool = False) -> tuple[Any, Array, list[tuple[Array, Array]]]:
        """Data for ``GridSearchCV`` or ``cross_val_score`` in which every fold trains on all the points.

        An unlabelled copy of each labelled row is appended, and stands in for it while it is tested. Search with
        ``refit=False``, then fit on the original data.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame
            A row for each point.
        y : array-like of shape (n,)
            Labels, with -1 for an unlabelled point.
        pairwise : bool, default=False
            Whether `X` is a precomputed kernel, whose columns are copied too.

        Returns
        -------
        X : array-like, sparse matrix or DataFrame
            The points and the copies.
        y : ndarray
            Their labels.
        cv : list of (train, test)
            The folds.
        """
        labels, labelled = targets(y)
        n = len(labels)
        known = np.flatnonzero(labelled)
        folds = []
        for _, test in self.split(X, y):
            train = np.arange(n)
            train[test] = n + np.searchsorted(known, test)  # their unlabelled copies
            folds.append((train, test))
        rows = np.concatenate([np.arange(n), known])
        labels = _copy_that_holds_minus_one(y)[rows]
        labels[n:] = -1
        X = _safe_indexing(X, rows)
        if pairwise:
            X = _safe_indexing(X, rows, axis=1)
        return X, labels, folds

    def __repr__(self) -> str:
        return f"HideLabelsKFold(n_splits={self.n_splits}, seed={self.seed})"


def _copy_that_holds_minus_one(y: Any) -> Array:
    values, _ = targets(y)
    if values.dtype.kind in "if":
        return values.copy()
    return values.astype(np.int64 if values.dtype.kind in "ub" else object)
