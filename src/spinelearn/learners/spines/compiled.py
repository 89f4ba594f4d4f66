"""The base of learners whose trials run in a kernel, on trees that are rebuilt as the graph grows."""

from typing import Any, NamedTuple, Self

import numpy as np

from spinelearn._utils.arrays import Rows
from spinelearn.bounds.mistakes import growing_mistakes
from spinelearn.bounds.result import Bound
from spinelearn.graph._additions import Additions
from spinelearn.graph.cuts import cut, labelling_codes
from spinelearn.learners.base import _online
from spinelearn.learners.base.growth import Builds
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.spines._local_vote import LocalVote


class Patience(NamedTuple):
    """The share of the built vertices and edges that additions must pass before the trees are built again.

    Where labels are dense, most of a walk ends at them, and the age of the trees matters little.
    """

    least: float = 0.5  # also for the additions of one call
    most: float = 4.0
    by_labels: float = 25.0  # times the share of the vertices that are labelled


class WalkLimits(NamedTuple):
    """What keeps a local vote short."""

    most_edges: int = 48  # that a unit of mass takes from one vertex
    most_visits: int = 64  # after which no mass moves on
    effort: float = 4.0  # a unit of mass asks a committee's spines so many times over


PATIENCE = Patience()
WALK_LIMITS = WalkLimits()

_online.predict_one.__doc__ = Learner.predict_one.__doc__
_online.learn_one.__doc__ = Learner.learn_one.__doc__


class CompiledLearner(Learner):
    """A subclass gives `_build_kernel`, for the graph `_built`.

    Every hook goes to `_player`: that kernel, or, while added edges wait for the next build, a local vote around it.
    """

    _lets_edges_wait = True
    _kernel: Any
    _player: Any
    _shortcut: _online.Shortcut

    # One trial costs less than a Python call would, so these two are compiled. They fall back on the plain methods for
    # a new class, and while another call holds the lock.
    predict_one = _online.predict_one
    learn_one = _online.learn_one
    _predict_in_turn = Learner.predict_one
    _learn_in_turn = Learner.learn_one

    def _build_kernel(self, saved: Saved | None) -> Any:
        """A kernel on `_revealed`: a fresh one, or one from what `_own_state` saved."""
        raise NotImplementedError

    def _predict_built(self, rows: Rows) -> Rows:
        """The codes of `rows`, by the kernel alone."""
        return self._kernel.predict_rows(rows)

    def _prepare(self, saved: Saved | None) -> None:
        self._play_with(self._build_kernel(saved), None)

    def _play_with(self, kernel: Any, additions: Additions | None) -> None:
        """Send every later call to `kernel`, or to a local vote around it."""
        player = kernel if additions is None else LocalVote(kernel, additions, WALK_LIMITS, PATIENCE)
        shortcut = _online.Shortcut(player, self._lock, additions or self._built.ids)
        if hasattr(self, "_shortcut"):
            self._shortcut.retired = True
        self.__dict__.update(_kernel=kernel, _player=player, _shortcut=shortcut)  # which Ctrl-C cannot split

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Any]:
        if self._additions is None:
            return self._predict_built(rows), None
        codes = np.empty(len(rows), np.int32)
        by_spines = self._player.leaves_to_spines(rows)
        codes[by_spines] = self._predict_built(rows[by_spines])
        codes[~by_spines] = self._player.predict_rows(rows[~by_spines])
        return codes, None

    def _predict_row(self, row: int) -> int:
        return self._player.predict_row(row)

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        self._player.learn_rows(rows, codes)

    def _learn_row(self, row: int, code: int) -> None:
        self._player.learn_row(row, code)

    def _play(self, rows: Rows, codes: Rows) -> Rows:
        return self._player.play(rows, codes)

    def _predict_or_learn(self, rows: Rows, codes: Rows) -> Rows:
        return self._player.replay(rows, codes)

    def _expect(self, additions: Additions) -> None:
        self._play_with(self._kernel, additions)

    def _is_due_for_rebuild(self, additions: Additions) -> bool:
        return self._player.is_due()

    def _sum_over_builds(self, labels: Any, builds: Builds, committee: bool) -> Bound:
        graph = self.graph
        codes = labelling_codes(graph, labels)
        edges_cut = cut(graph, codes, weighted=False)
        return growing_mistakes(graph.n_vertices, edges_cut, *builds, int(codes.max()) + 1, committee)

    def _succeed(self, old: Self) -> None:
        super()._succeed(old)
        self._play_with(self._kernel, None)
        old._shortcut.retired = True
