"""What the scikit-learn estimators share: the -1 convention, fitted attributes and scoring."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from spinelearn._utils.arrays import Array, Floats, Rows, as_values, is_missing
from spinelearn.learners.base.results import Prediction
from spinelearn.solvers.laplacian.spreading import normalised

QUERY_CELLS = 2**24  # of a dense kernel to new points, at once


def targets(y: Any) -> tuple[Array, Array]:
    """`y` as a vector, and the mask of its labelled entries. "-1" is what NumPy makes of -1 among text."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    y = y if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind == "i" else column_or_1d(y, warn=True)
    if y.dtype.kind in "OUS":
        marks = [-1, "-1", b"-1"]
        for position, label in enumerate(y.tolist()):
            if is_missing(label):
                raise ValueError(f"y holds {label!r} at position {position}: mark an unlabelled point with -1")
        return y, np.fromiter((label not in marks for label in y.tolist()), bool, len(y))
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise ValueError("Input y contains NaN or infinity: mark an unlabelled point with -1")
    return y, y != -1 if y.dtype.kind in "if" else np.ones(len(y), bool)


def _narrowed(labels: Array) -> Array:
    """Numbers that are held as objects become numbers again."""
    return as_values(labels.tolist(), "y") if labels.dtype.kind == "O" else labels


class SemiSupervised(ClassifierMixin, BaseEstimator):
    """A classifier whose `y` may hold -1."""

    def _checked(self, X: Any, reset: bool) -> Any:
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64, order="C")

    def _encoded(self, X: Any, y: Any) -> tuple[Any, Rows, Rows]:
        """Checked points, the labelled rows and their positions in `classes_`, which this sets."""
        y, labelled = targets(y)
        X = self._checked(X, reset=True)
        check_consistent_length(X, y)
        if not labelled.any():
            raise ValueError("no labels were given: y is -1 everywhere")
        labels = _narrowed(y[labelled])
        if labels.dtype.kind != "i":
            check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return X, np.flatnonzero(labelled).astype(np.int32), codes.astype(np.int32)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the points whose `y` is not -1."""
        y, labelled = targets(y)
        check_consistent_length(X, y, sample_weight)
        if not labelled.any():
            raise ValueError("there is nothing to score: y is -1 everywhere")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(np.average(self.predict(X)[labelled] == y[labelled], weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Transducer(SemiSupervised):
    """A subclass gives `_transduce` and `_votes`."""

    def _transduce(self, X: Any, known: Rows, codes: Rows) -> tuple[Prediction, Floats, int]:
        """The prediction for the training points, their class distributions, and the solver's steps."""
        raise NotImplementedError

    def _votes(self, X: Any) -> Floats:
        """For new points, a weighted sum of `label_distributions_`."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """`y` is -1 for an unlabelled point."""
        self.X_, known, codes = self._encoded(X, y)
        prediction, self.label_distributions_, steps = self._transduce(self.X_, known, codes)
        self.n_iter_, self.class_frequencies_ = max(steps, 1), np.bincount(codes) / len(codes)
        classes = self.classes_
        if (prediction.codes < 0).any():
            classes = np.append(classes if classes.dtype.kind in "if" else classes.astype(object), -1)
        self.transduction_ = classes[prediction.codes]
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A point with no weight to any training point gets the class frequencies."""
        check_is_fitted(self)
        votes = normalised(self._votes(self._checked(X, reset=False)))
        votes[~votes.any(axis=1)] = self.class_frequencies_
        return votes

    def predict(self, X: Any) -> Array:
        chances = self.predict_proba(X)
        preferred = np.argsort(-self.class_frequencies_, kind="stable")
        tied = chances[:, preferred] >= chances.max(axis=1, keepdims=True) - 1e-9
        return self.classes_[preferred[tied.argmax(axis=1)]]
