"""The base of learners whose trials run in a kernel."""

from typing import Any

from spinelearn._utils.arrays import Floats, Rows
from spinelearn.learners.base import _online
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.saved import Saved

_online.predict_one.__doc__ = Learner.predict_one.__doc__
_online.learn_one.__doc__ = Learner.learn_one.__doc__


class CompiledLearner(Learner):
    """A subclass gives `_build_kernel`, and every hook goes to that kernel."""

    # One trial costs less than a Python call would, so these two are compiled. They fall back on the plain methods for
    # a new class, and while another call holds the lock.
    predict_one = _online.predict_one
    learn_one = _online.learn_one
    _predict_in_turn = Learner.predict_one
    _learn_in_turn = Learner.learn_one

    def _build_kernel(self, saved: Saved | None) -> Any:
        """A kernel on `_revealed`: a fresh one, or one from what `_own_state` saved."""
        raise NotImplementedError

    def _prepare(self, saved: Saved | None) -> None:
        self._kernel = self._build_kernel(saved)
        self._shortcut = _online.Shortcut(self._kernel, self._lock, self.graph.ids)

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Floats | None]:
        return self._kernel.predict_rows(rows), None

    def _predict_row(self, row: int) -> int:
        return self._kernel.predict_row(row)

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        self._kernel.learn_rows(rows, codes)

    def _learn_row(self, row: int, code: int) -> None:
        self._kernel.learn_row(row, code)

    def _play(self, rows: Rows, codes: Rows) -> Rows:
        return self._kernel.play(rows, codes)

    def _predict_or_learn(self, rows: Rows, codes: Rows) -> Rows:
        return self._kernel.replay(rows, codes)
