"""What learners return."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows


def masked_labels(classes: Array, codes: Rows, filler: int) -> "np.ma.MaskedArray[Any, Any]":
    """`classes[codes]`, masked where a code is -1. Under the mask lies class `filler`."""
    table = np.concatenate([classes, classes[filler : filler + 1]]) if len(classes) else np.array([None])
    return np.ma.MaskedArray(table.take(codes, mode="wrap"), codes < 0)


class Prediction:
    """Predicted labels of `vertices`.

    `labels` is masked where no label can reach a vertex; under the mask lies the most frequent revealed class.
    `scores` has a column for each of `classes`, and the label has the largest. A masked row holds class frequencies.
    """

    def __init__(self, vertices: Array, classes: Array, counts: Array, codes: Rows, scores: Floats | None) -> None:
        self.vertices = vertices
        self.classes = classes
        self.codes = codes  # positions in `classes`, or -1
        self._counts, self._scores = counts, scores

    @cached_property
    def labels(self) -> "np.ma.MaskedArray[Any, Any]":
        return masked_labels(self.classes, self.codes, int(self._counts.argmax()) if len(self._counts) else 0)

    @cached_property
    def scores(self) -> Floats:
        known = np.flatnonzero(self.codes >= 0)
        if self._scores is None:
            scores = np.zeros((len(self.codes), len(self.classes)))
            scores[known, self.codes[known]] = 1.0
        else:
            scores = self._scores
            if len(known):  # a tie, or a lead too small for float64 to show, still has the label on top
                level = known[scores.argmax(axis=1)[known] != self.codes[known]]
                scores[level, self.codes[level]] = np.nextafter(scores[level].max(axis=1), np.inf)
        scores[self.codes < 0] = self._counts / max(self._counts.sum(), 1)
        return scores

    @property
    def confidence(self) -> Floats:
        """The score of each vertex's label, and NaN where there is none."""
        if self._scores is None or not len(self.classes):
            return np.where(self.codes < 0, np.nan, 1.0)
        return np.where(self.codes < 0, np.nan, self.scores.max(axis=1))

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        undetermined = np.count_nonzero(self.codes < 0)
        return f"<Prediction: {len(self):,} vertices, {len(self.classes)} classes, {undetermined:,} undetermined>"


@dataclass(frozen=True, eq=False)
class Trials:
    """The record of an online game. A trial with no prediction is masked in `predictions`, and counts as wrong."""

    predictions: "np.ma.MaskedArray[Any, Any]"
    wrong: Array

    @property
    def mistakes(self) -> int:
        return int(np.count_nonzero(self.wrong))

    def __len__(self) -> int:
        return len(self.wrong)

    def __repr__(self) -> str:
        return f"<Trials: {self.mistakes:,} mistakes in {len(self):,}>"
