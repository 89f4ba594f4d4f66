"""What learners return."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows, plain
from spinelearn._utils.checks import integer, optional_module
from spinelearn._utils.memory import require_memory
from spinelearn._utils.parallel import cached_property
from spinelearn.learners.base._top import largest_stored

SHOWN_CLASSES = 5  # in a repr


def masked_labels(classes: Array, codes: Array, filler: int) -> "np.ma.MaskedArray[Any, Any]":
    """`classes[codes]`, masked where a code is -1. Under the mask lies class `filler`."""
    table = np.concatenate([classes, classes[filler : filler + 1]]) if len(classes) else np.array([None])
    return np.ma.MaskedArray(table.take(codes, mode="wrap"), codes < 0)


def _largest_in_rows(scores: Floats, count: int) -> tuple[Array, Floats]:
    """The columns and the values of the `count` largest scores of each row, the largest first."""
    columns = np.empty((len(scores), count), np.int32)
    step = max(1, 2**20 // max(scores.shape[1], 1))  # rows at a time, so that no copy is as large as `scores`
    for start in range(0, len(scores), step):
        columns[start : start + step] = np.argsort(-scores[start : start + step], axis=1, kind="stable")[:, :count]
    return columns, np.take_along_axis(scores, columns, axis=1)


class LazyScores(Protocol):
    """Scores that are not held as an array. They must pickle, and later labels must not change them."""

    def toarray(self) -> Floats:
        """A new array with a row for each vertex, and a column for each code."""

    def top(self, count: int) -> tuple[Rows, Floats] | None:
        """New arrays of each row's best codes and their scores, the label first; or None if that takes `toarray`.

        A code of -1 stands for any class that the row does not list.
        """


class SortedScores(NamedTuple):
    """`LazyScores` with a column for each code in `present`, and any `frequencies` in the rows `unreached`."""

    source: LazyScores
    present: Array
    unreached: Array
    frequencies: Floats | None

    def toarray(self) -> Floats:
        scores = self.source.toarray()
        if not np.array_equal(self.present, np.arange(scores.shape[1])):
            scores = scores.take(self.present, axis=1)
        if self.frequencies is not None:
            scores[self.unreached] = self.frequencies
        return scores

    def top(self, count: int) -> tuple[Rows, Floats] | None:
        found = self.source.top(count)
        if found is None:
            return None
        codes, scores = found
        column = np.full(self.present.max() + 2, -1, np.int32)  # the last is for the code -1
        column[self.present] = np.arange(len(self.present))
        if self.frequencies is not None:
            scores[self.unreached] = np.sort(self.frequencies)[::-1][:count]
        return _padded(column[codes]), scores


def _padded(columns: Rows) -> Rows:
    """Each -1 replaced by the first column that its row lacks. Works in place."""
    count = columns.shape[1]
    rows, places = np.nonzero(columns < 0)
    short, which = np.unique(rows, return_inverse=True)
    listed = np.zeros((len(short), count + 1), bool)  # the last stands for all later columns, and for -1
    np.put_along_axis(listed, np.minimum(columns[short], count), True, axis=1)
    lacking = listed[:, :count].argsort(axis=1, kind="stable")
    columns[rows, places] = lacking[which, np.arange(len(rows)) - rows.searchsorted(rows)]
    return columns


class Top(NamedTuple):
    """Each vertex's likeliest classes, the likeliest first."""

    labels: "np.ma.MaskedArray[Any, Any]"
    scores: Floats


class Prediction:
    """The predicted labels of some vertices, as `label` and `Learner.predict_many` return them.

    Parameters
    ----------
    vertices : ndarray of shape (m,)
        The ids of the vertices.
    classes : ndarray of shape (k,)
        The revealed classes, sorted.
    codes : ndarray of shape (m,)
        Each vertex's label as a position in `classes`, or -1 where no label can reach it.
    scores : ndarray or CSR array of shape (m, k), default=None
        A score for each vertex and class. None means 1 for the label and 0 for the others.
    filler : int, default=0
        The position of the class that lies under the mask of `labels`.

    Examples
    --------
    >>> import spinelearn as sl
    >>> graph = sl.Graph.from_edges([0, 1, 2], [1, 2, 3], vertices=[4])
    >>> prediction = sl.label(graph, [0, 3], ["a", "b"], "harmonic")
    >>> prediction.labels.tolist()
    ['a', 'a', 'b', 'b', None]
    >>> prediction.scores[1].round(3), prediction.confidence.round(3)
    (array([0.667, 0.333]), array([1.   , 0.667, 0.667, 1.   ,   nan]))
    """

    def __init__(self, vertices: Array, classes: Array, codes: Rows, scores: Any = None, filler: int = 0) -> None:
        self.vertices = vertices
        self.classes = classes
        self.codes = codes
        self._scores = scores
        self._filler = filler

    @cached_property
    def labels(self) -> "np.ma.MaskedArray[Any, Any]":
        """Each vertex's label, masked where no label can reach it. Under the mask lies the most frequent class."""
        return masked_labels(self.classes, self.codes, self._filler)

    @cached_property
    def scores(self) -> Floats:
        """A row for each vertex and a column for each of `classes`, in which the label has the largest score.

        Where no label can reach a vertex, probabilities are the frequencies of the revealed classes. Other scores
        are then neutral: the same for all classes, and high for none. Among many classes the array is built only
        now, and `top` is far cheaper.
        """
        reached = np.flatnonzero(self.codes >= 0)
        scores = self._scores
        if not isinstance(scores, np.ndarray):
            what = f"a score for {len(self.classes):,} classes at {len(self):,} vertices"
            require_memory(what, 8 * len(self) * len(self.classes), "use top")
            scores = (self._sparse_scores() if scores is None else scores).toarray()
        if len(reached):  # a tie, or a lead too small for float64 to show, still has the label on top
            tied = reached[scores.argmax(axis=1)[reached] != self.codes[reached]]
            scores[tied, self.codes[tied]] = np.nextafter(scores[tied].max(axis=1), np.inf)
        return scores

    @property
    def confidence(self) -> Floats:
        """The score of each vertex's label, and NaN where there is none."""
        if self._scores is None:
            return np.where(self.codes < 0, np.nan, 1.0)
        if isinstance(self._scores, SortedScores):
            return np.where(self.codes < 0, np.nan, self.top(1).scores[:, 0])
        largest: Any = self._scores.max(axis=1) if len(self) else np.zeros(0)
        return np.where(self.codes < 0, np.nan, largest.toarray().ravel() if sp.issparse(largest) else largest)

    def top(self, count: int = 3) -> Top:
        """Give each vertex's likeliest classes.

        For `Auto`, `Harmonic`, `Poisson`, `MinCut` and the spines, the cost hardly depends on the number of classes.
        Among many classes, `Harmonic` may give close upper bounds, and a `count` above 10 builds `scores`.

        Parameters
        ----------
        count : int, default=3
            How many, or all if there are fewer.

        Returns
        -------
        Top
            A named tuple of `labels` and `scores`, each of shape (m, count), with the predicted label first. The
            labels are masked where no label can reach a vertex.
        """
        count = min(integer("count", count, 1), len(self.classes))
        if isinstance(self._scores, np.ndarray):
            columns, scores = _largest_in_rows(self.scores, count)
        elif isinstance(self._scores, SortedScores):
            columns, scores = self._scores.top(count) or _largest_in_rows(self.scores, count)
        else:
            columns, scores = largest_stored(self._sparse_scores(), self.codes, count)
            columns = _padded(columns)
        columns[self.codes < 0] = -1
        return Top(masked_labels(self.classes, columns, self._filler), scores)

    def to_frame(self) -> Any:
        """Give the prediction as a table.

        Returns
        -------
        pandas.DataFrame
            The columns vertex, label and confidence. The last two are missing where no label can reach a vertex.
        """
        pandas = optional_module("pandas", "pandas", "to_frame")
        values = self.labels.data
        if values.dtype.kind in "biu" and self.labels.mask.any():
            values = pandas.array(values)  # a type that has room for a missing value
        labels = pandas.Series(values).mask(self.labels.mask)
        return pandas.DataFrame({"vertex": self.vertices, "label": labels, "confidence": self.confidence})

    def _sparse_scores(self) -> sp.csr_array:
        if self._scores is not None:
            return self._scores
        reached = np.flatnonzero(self.codes >= 0)
        shape = len(self), len(self.classes)
        return sp.csr_array((np.ones(len(reached)), (reached, self.codes[reached])), shape=shape)

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        undetermined = np.count_nonzero(self.codes < 0)
        sizes = np.bincount(self.codes[self.codes >= 0], minlength=len(self.classes))
        largest = np.argsort(-sizes, kind="stable")[:SHOWN_CLASSES]
        shown = [f"{plain(self.classes[code])!r}: {sizes[code]:,}" for code in largest]
        listed = ", ".join(shown + ["..."] * (len(self.classes) > SHOWN_CLASSES))
        classes = f"{len(self.classes):,} classes" + (f" ({listed})" if listed else "")
        return f"<Prediction: {len(self):,} vertices, {classes}, {undetermined:,} undetermined>"


@dataclass(frozen=True, eq=False)
class Trials:
    """The record of an online game, as `Learner.run` returns it.

    Parameters
    ----------
    predictions : masked array of shape (m,)
        Each trial's prediction, masked where there was none.
    wrong : ndarray of bool, of shape (m,)
        Whether each trial was a mistake. One with no prediction is.

    Examples
    --------
    >>> import spinelearn as sl
    >>> trials = sl.Harmonic(sl.generators.path(3)[0]).run([0, 1, 2], ["a", "a", "b"])
    >>> trials.predictions.tolist(), trials.mistakes
    ([None, 'a', 'a'], 2)
    """

    predictions: "np.ma.MaskedArray[Any, Any]"
    wrong: Array

    @property
    def mistakes(self) -> int:
        """The number of wrong trials."""
        return int(np.count_nonzero(self.wrong))

    def __len__(self) -> int:
        return len(self.wrong)

    def __repr__(self) -> str:
        return f"<Trials: {self.mistakes:,} mistakes in {len(self):,}>"
