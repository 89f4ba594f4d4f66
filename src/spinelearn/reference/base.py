"""What the reference learners share."""

from collections.abc import Mapping

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn.learners.base.learner import Learner


class Reference(Learner):
    """A learner that is defined by `_scores` for one row and `_take` for one label."""

    tolerance = 1e-9

    def _scores(self, row: int) -> Mapping[int, float]:
        """The score of each class that competes for `row`."""
        raise NotImplementedError

    def _take(self, row: int, code: int) -> None:
        """Learn a label that is not yet recorded as revealed."""

    def _winner(self, scores: Mapping[int, float]) -> int:
        top = max(scores.values(), default=0.0)
        tied = [code for code, score in scores.items() if score >= top - self.tolerance * abs(top)]
        return min(tied, key=lambda code: (-self._revealed.counts[code], self._revealed.classes[code]), default=-1)

    def _predict_row(self, row: int) -> int:
        return self._winner(self._scores(row))

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Floats | None]:
        found = [self._scores(row) for row in rows.tolist()]
        codes = np.array([self._winner(scores) for scores in found], np.int32)
        if not self.traits.probabilities:
            return codes, None
        table = [[scores.get(code, 0.0) for code in range(len(self._revealed.classes))] for scores in found]
        return codes, np.array(table).reshape(len(rows), len(self._revealed.classes))

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        for row, code in zip(rows.tolist(), codes.tolist()):
            self._take(row, code)
            self._revealed.record_one(row, code)
