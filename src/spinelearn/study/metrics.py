"""How good predictions are. Classes are codes from 0, and -1 is no prediction.

The measures are scikit-learn's, whose import would take as long as all the rest of a small evaluation.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, sums_by

BINS = 10  # of confidence, equally wide


def of_labels(truth: Array, predicted: Array, positive: int | None) -> tuple[float, float]:
    """The balanced accuracy, and the F1 of `positive` or its mean over the classes in `truth`."""
    sizes = np.bincount(truth)
    present = np.flatnonzero(sizes)
    hits = np.bincount(truth[truth == predicted], minlength=len(sizes))[present]
    calls = np.bincount(predicted[predicted >= 0], minlength=len(sizes))[present]
    recall = hits / sizes[present]
    f1 = 2 * hits / (sizes[present] + calls)
    return _mean(recall), _mean(f1 if positive is None else f1[present == positive])


def of_scores(truth: Array, scores: Mapping[int, Floats], positive: int | None) -> tuple[float, float]:
    """The area under the ROC curve and the average precision, of `positive` or as means over the classes in `truth`.

    A class that has no `scores`, as it was never revealed, ranks all vertices alike.
    """
    areas = []
    precisions = []
    for code in np.flatnonzero(np.bincount(truth)).tolist() if positive is None else [positive]:
        is_member = truth == code
        if is_member.any() and not is_member.all():
            score = np.nan_to_num(scores.get(code, np.zeros(len(truth))))
            _, level = np.unique(-score, return_inverse=True)  # equal scores pass a threshold together
            members = np.bincount(level, is_member)
            others = np.bincount(level) - members
            found = members.cumsum()
            areas.append(np.sum(others * (found - members / 2)) / (found[-1] * others.sum()))
            precisions.append(np.sum(members * found / (found + others.cumsum())) / found[-1])
    return _mean(areas), _mean(precisions)


def _mean(values: Floats | list[float]) -> float:
    return float(np.mean(values)) if len(values) else math.nan


class Calibration(NamedTuple):
    """For each bin of confidence that has any predictions: their mean confidence, their accuracy and their share."""

    confidence: Floats
    accuracy: Floats
    share: Floats

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(self.share @ np.abs(self.confidence - self.accuracy)) if len(self.share) else math.nan


def calibration(confidence: Floats, wrong: Array, bins: int = BINS) -> Calibration:
    """Sort the predictions into bins by confidence. Undetermined vertices have none, and are left out."""
    is_predicted = ~np.isnan(confidence)
    confidence = confidence[is_predicted]
    bin_of = np.minimum((confidence * bins).astype(np.int64), bins - 1)
    sizes = np.bincount(bin_of)
    filled = np.flatnonzero(sizes)
    mean_confidence = sums_by(bin_of, confidence)[filled] / sizes[filled]
    accuracy = 1 - sums_by(bin_of, wrong[is_predicted])[filled] / sizes[filled]
    return Calibration(mean_confidence, accuracy, sizes[filled] / max(len(confidence), 1))
