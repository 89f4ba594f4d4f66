"""What the scikit-learn estimators share: the -1 convention, fitted attributes and scoring."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from spinelearn._utils.arrays import Array, Floats, Rows, as_values, is_missing, well_formed
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import thread_count
from spinelearn.learners.base.decision import top_columns
from spinelearn.solvers.laplacian.spreading import normalised


class Known(NamedTuple):
    """The labelled training points."""

    rows: Rows
    codes: Rows  # positions in `classes_`

    @property
    def one_hot(self) -> Floats:
        return (self.codes[:, None] == np.arange(self.codes.max() + 1)).astype(np.float64)

    def sources(self, n: int) -> Floats:
        """`one_hot` at the labelled rows among `n`, and zero at the others."""
        sources = np.zeros((n, self.codes.max() + 1))
        sources[self.rows, self.codes] = 1
        return sources


class Transduction(NamedTuple):
    """The answer for the training points."""

    distributions: Floats  # a row of zeros where no label reaches
    codes: Array | None = None  # by default each row's likeliest class; -1 where no label reaches
    steps: int = 1


def targets(y: Any) -> tuple[Array, Array]:
    """`y` as a vector, and the mask of its labelled entries. "-1" is what NumPy makes of -1 among text."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind == "i"):  # spares a slow check
        y = column_or_1d(y, warn=True)
    if y.dtype.kind in "OUS":
        marks = [-1, "-1", b"-1"]
        for position, label in enumerate(y.tolist()):
            if is_missing(label):
                raise ValueError(f"y holds {label!r} at position {position}: mark an unlabelled point with -1")
        return y, np.fromiter((label not in marks for label in y.tolist()), bool, len(y))
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise ValueError("Input y contains NaN or infinity: mark an unlabelled point with -1")
    return y, y != -1 if y.dtype.kind in "if" else np.ones(len(y), bool)


class SemiSupervised(ClassifierMixin, BaseEstimator):
    """A classifier whose `y` may hold -1."""

    def _points(self, X: Any, reset: bool) -> Any:
        """`X` as a float64 matrix. With `reset`, its columns are recorded; without, they are compared."""
        return validate_data(self, well_formed(X, "X"), reset=reset, accept_sparse="csr", dtype=np.float64, order="C")

    def _training_data(self, X: Any, y: Any) -> tuple[Any, Array, Known]:
        """The points, the sorted classes, and the labelled points."""
        y, labelled = targets(y)
        X = self._points(X, reset=True)
        check_consistent_length(X, y)
        if not labelled.any():
            raise ValueError("no labels were given: y is -1 everywhere")
        labels = y[labelled]
        if labels.dtype.kind == "O":  # numbers that are held as objects become numbers again
            labels = as_values(labels.tolist(), "y")
        if labels.dtype.kind != "i":
            check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        return X, classes, Known(np.flatnonzero(labelled).astype(np.int32), codes.astype(np.int32))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the points that have a label.

        Parameters
        ----------
        X : array-like of shape (m, d)
            The points, with the columns of the fit.
        y : array-like of shape (m,)
            Their labels. A point with -1 is skipped.
        sample_weight : array-like of shape (m,), optional
            A weight for each point.

        Returns
        -------
        float
            The share that `predict` gets right.

        Raises
        ------
        ValueError
            If `y` is -1 everywhere.
        """
        y, labelled = targets(y)
        if not labelled.any():
            raise ValueError("there is nothing to score: y is -1 everywhere")
        predicted = self.predict(X)
        check_consistent_length(predicted, y, sample_weight)
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(np.average(predicted[labelled] == y[labelled], weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Transducer(SemiSupervised):
    """Labels the training points, and lets them vote on new ones. A subclass gives `_transduce` and `_votes`."""

    n_jobs: int | None

    def _transduce(self, X: Any, known: Known) -> Transduction:
        raise NotImplementedError

    def _votes(self, X: Any) -> Floats:
        """For new points, a weighted sum of `label_distributions_`."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Label all the training points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The points, labelled and unlabelled.
        y : array-like of shape (n,)
            Their labels, with -1 for an unlabelled point.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If no point has a label.
        """
        self.X_, self.classes_, known = self._training_data(X, y)
        self.class_frequencies_ = np.bincount(known.codes) / len(known.codes)
        distributions, codes, steps = self._transduce(self.X_, known)
        if codes is None:
            codes = np.where(distributions.any(axis=1), self._likeliest(distributions), -1)
        names = self.classes_
        if (codes < 0).any():
            distributions[codes < 0] = self.class_frequencies_
            names = np.append(names if names.dtype.kind in "if" else names.astype(object), -1)
        self.label_distributions_ = distributions
        self.transduction_ = names[codes]
        self.n_iter_ = max(steps, 1)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of the training points' label distributions.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            New points, with the columns of the fit.

        Returns
        -------
        ndarray of shape (m, k)
            Rows that sum to 1. A point with no weight to any training point gets the class frequencies.
        """
        check_is_fitted(self)
        with native_call(thread_count(self.n_jobs)):
            votes = normalised(self._votes(self._points(X, reset=False)))
        votes[~votes.any(axis=1)] = self.class_frequencies_
        return votes

    def predict(self, X: Any) -> Array:
        """The likeliest class of each new point.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            New points, with the columns of the fit.

        Returns
        -------
        ndarray of shape (m,)
            Classes. A tie goes to the one with more labels, and then to the first.
        """
        codes = self._likeliest(self.predict_proba(X))
        return self.classes_[codes]

    def _likeliest(self, chances: Floats) -> Array:
        return top_columns(chances, self.class_frequencies_)
