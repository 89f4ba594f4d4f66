"""What learners return."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, plain
from spinelearn._utils.checks import integer, optional_module
from spinelearn._utils.parallel import cached_property

SHOWN_CLASSES = 5  # in a repr


def masked_labels(classes: Array, codes: Array, filler: int) -> "np.ma.MaskedArray[Any, Any]":
    """`classes[codes]`, masked where a code is -1. Under the mask lies class `filler`."""
    table = np.concatenate([classes, classes[filler : filler + 1]]) if len(classes) else np.array([None])
    return np.ma.MaskedArray(table.take(codes, mode="wrap"), codes < 0)


def largest_in_rows(scores: Floats, count: int) -> tuple[Array, Floats]:
    """The columns and the values of the `count` largest scores of each row, the largest first."""
    columns = np.empty((len(scores), count), np.int32)
    step = max(1, 2**20 // max(scores.shape[1], 1))  # rows at a time, so that no copy is as large as `scores`
    for start in range(0, len(scores), step):
        columns[start : start + step] = np.argsort(-scores[start : start + step], axis=1, kind="stable")[:, :count]
    return columns, np.take_along_axis(scores, columns, axis=1)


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
    scores : ndarray of shape (m, k), default=None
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

    def __init__(
        self, vertices: Array, classes: Array, codes: Rows, scores: Floats | None = None, filler: int = 0
    ) -> None:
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
        are then neutral: the same for all classes, and high for none.
        """
        reached = np.flatnonzero(self.codes >= 0)
        if self._scores is None:
            scores = np.zeros((len(self.codes), len(self.classes)))
            scores[reached, self.codes[reached]] = 1.0
            return scores
        scores = self._scores
        if len(reached):  # a tie, or a lead too small for float64 to show, still has the label on top
            tied = reached[scores.argmax(axis=1)[reached] != self.codes[reached]]
            scores[tied, self.codes[tied]] = np.nextafter(scores[tied].max(axis=1), np.inf)
        return scores

    @property
    def confidence(self) -> Floats:
        """The score of each vertex's label, and NaN where there is none."""
        if self._scores is None:
            return np.where(self.codes < 0, np.nan, 1.0)
        return np.where(self.codes < 0, np.nan, self.scores.max(axis=1))

    def top(self, count: int = 3) -> Top:
        """Give each vertex's likeliest classes.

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
        if self._scores is None:  # the label, and then the first of the others
            columns = np.arange(-1, count - 1) + (np.arange(-1, count - 1) >= self.codes[:, None])
            columns[:, :1] = self.codes[:, None]
            scores = ((np.arange(count) == 0) & (self.codes[:, None] >= 0)).astype(np.float64)
        else:
            columns, scores = largest_in_rows(self.scores, count)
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
