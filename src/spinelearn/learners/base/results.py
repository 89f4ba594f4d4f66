"""What learners return."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import cached_property


def masked_labels(classes: Array, codes: Rows, filler: int) -> "np.ma.MaskedArray[Any, Any]":
    """`classes[codes]`, masked where a code is -1. Under the mask lies class `filler`."""
    table = np.concatenate([classes, classes[filler : filler + 1]]) if len(classes) else np.array([None])
    return np.ma.MaskedArray(table.take(codes, mode="wrap"), codes < 0)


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

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        undetermined = np.count_nonzero(self.codes < 0)
        return f"<Prediction: {len(self):,} vertices, {len(self.classes)} classes, {undetermined:,} undetermined>"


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
