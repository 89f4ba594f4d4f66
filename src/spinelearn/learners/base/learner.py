"""The rules that every learner shares: ids, labels, contradictions, locking and saved state."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows, as_values, factorize, is_missing, plain
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import Graph, as_graph
from spinelearn.learners.base._online import Front
from spinelearn.learners.base._revealed import RevealedLabels
from spinelearn.learners.base.guarantees import summed
from spinelearn.learners.base.results import Prediction, Trials, masked_labels


@dataclass(frozen=True)
class Traits:
    """Where methods differ."""

    keeps_labels: bool = True  # a revealed vertex is predicted as its latest label
    counts_repeats: bool = False  # every observation counts, also one that contradicts another
    depends_on_order: bool = False  # the same labels in another order can give other predictions
    scale_invariant: bool = True  # multiplying all weights by one number changes no label
    probabilities: bool = False  # each row of scores is a probability distribution


class State(NamedTuple):
    """All that a learner needs to continue, free of any kernel's layout."""

    graph: Graph
    params: dict[str, Any]
    classes: list[Any]  # in order of first appearance; arrays refer to them by position
    arrays: dict[str, Array]


class Learner(Front):
    """A method that is bound to a graph and holds the labels revealed so far.

    Subclasses see only rows and class numbers ("codes", with -1 for none). One with a compiled `_kernel` gets all
    hooks from it; any other defines `_predict_rows`, and overrides the rest where it has state of its own.
    """

    method: ClassVar[str]
    traits: Traits = Traits()
    _bound_on: Any = None  # in a learner with a theorem, a method from a `Part` to its mistake bound
    _saved: dict[str, Array] | None = None  # set only while `restore` runs

    def __init__(self, graph: Any, **params: Any) -> None:
        self.graph = as_graph(graph)
        self.params = params
        self._revealed = RevealedLabels(self.graph.n_vertices, self.traits.counts_repeats)
        self._lock = threading.RLock()
        self._row_of = self.graph.ids.row
        self._plain_rows = self.graph.n_vertices if self.graph.ids.values is None else 0
        self._code_of, self._classes, self._sorted = {}, [], []

    @property
    def classes(self) -> Array:
        """The classes revealed so far, sorted."""
        with self._exclusive():
            return self._class_values(self._standing())

    def learn_many(self, vertices: Any, labels: Any) -> None:
        """Reveal the labels of many vertices. Bad input raises before anything is learnt."""
        rows, local, distinct = self._observations(vertices, labels)
        if not self.traits.counts_repeats:
            self._refuse_contradictions(rows, local, distinct)
        with self._exclusive():
            self._learn_rows(rows, self._encode(local, distinct))

    def predict_many(self, vertices: Any = None) -> Prediction:
        """Predict `vertices`, or every vertex."""
        rows = np.arange(self.graph.n_vertices, dtype=np.int32) if vertices is None else self.graph.ids.rows(vertices)
        with self._exclusive():
            standing = self._standing()
            codes, scores = self._predict_rows(rows) if len(standing) else (np.full(len(rows), -1, np.int32), None)
            if standing.tolist() != list(range(len(self._classes))):
                column = np.full(len(self._classes) + 1, -1, np.int32)
                column[standing] = np.arange(len(standing))
                codes, scores = column[codes], None if scores is None else scores.take(standing, axis=1)
            counts = self._revealed.counts[standing]
            return Prediction(self.graph.ids.take(rows), self._class_values(standing), counts, codes, scores)

    def predict_proba_one(self, vertex: Any) -> dict[Any, float]:
        """`{label: probability}` for `vertex`, or `{}` while no label can reach it. Needs the trait `probabilities`."""
        if not self.traits.probabilities:
            raise TypeError(f"{type(self).__name__} gives no probabilities: see predict_many(...).scores")
        rows = np.array([self._row_of(vertex)], np.int32)
        with self._exclusive():
            standing = self._standing().tolist()
            codes, scores = self._predict_rows(rows) if standing else ([-1], None)
            if scores is None or codes[0] < 0:
                return {}
            return {self._classes[code]: float(scores[0, code]) for code in standing}

    def run(self, vertices: Any, labels: Any) -> Trials:
        """Play the online game: predict each vertex in turn, then reveal its label."""
        rows, local, distinct = self._observations(vertices, labels)
        with self._exclusive():
            codes = self._encode(local, distinct)
            guesses = self._play(rows, codes)
            revealed = self._revealed
            commonest = int(np.lexsort((revealed.ranks, -revealed.counts))[0]) if self._classes else 0
            return Trials(masked_labels(as_values(self._classes, "labels"), guesses, commonest), guesses != codes)

    def mistake_bound(self, labels: Any) -> Bound:
        """The most mistakes that a fresh learner like this one can make, in any order, if `labels` is the truth: one
        for each vertex. Raises `NotApplicable` if no theorem covers the method, its parameters or the labelling."""
        if self._bound_on is None:
            raise NotApplicable(f"the thesis gives no mistake bound for {type(self).__name__}")
        if self.params.get("priors") is not None:
            raise NotApplicable("no mistake bound holds with priors")
        return summed(self.graph, labels, self._bound_on)

    def state(self) -> State:
        """A snapshot from which `restore` rebuilds this learner."""
        with self._exclusive():
            rows = self._labelled_rows()
            arrays = {"rows": rows, "codes": self._revealed.labels[rows], "repeats": self._revealed.repeats()}
            return State(self.graph, dict(self.params), list(self._classes), arrays | self._own_state())

    @classmethod
    def restore(cls, state: State) -> Self:
        """The learner that gave `state`."""
        learner = cls.__new__(cls)
        learner._saved = state.arrays
        cls.__init__(learner, cls._subject(state), **state.params)
        learner._admit(state.classes)
        n, k = state.graph.n_vertices, len(learner._classes)
        rows = learner._saved_array("rows", np.int32, (None,), n)
        repeats = learner._saved_array(
            "repeats", np.int64, (None, 3), np.array([n, k, 2**53 * cls.traits.counts_repeats])
        )
        learner._resume(rows, learner._saved_array("codes", np.int32, rows.shape, k), repeats)
        del learner._saved
        return learner

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restore, (self.state(),)

    def __repr__(self) -> str:
        params = "".join(f", {name}={value!r}" for name, value in self.params.items())
        return f"{type(self).__name__}({self.graph!r}{params})"

    # Hooks

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Floats | None]:
        """Codes, and new scores with a column for each code, or None for one-hot rows."""
        return self._kernel.predict_rows(rows), None

    def _predict_row(self, row: int) -> int:
        if self._kernel is not None:
            return self._kernel.predict_row(row)
        return int(self._predict_rows(np.array([row], np.int32))[0][0]) if self._revealed.counts.any() else -1

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        if self._kernel is not None:
            self._kernel.learn_rows(rows, codes)
        else:
            self._revealed.record_many(rows, codes)

    def _learn_row(self, row: int, code: int) -> None:
        if self._kernel is not None:
            self._kernel.learn_row(row, code)
        else:
            self._learn_rows(np.array([row], np.int32), np.array([code], np.int32))

    def _play(self, rows: Rows, codes: Rows) -> Rows:
        if self._kernel is not None:
            return self._kernel.play(rows, codes)
        guesses = np.empty(len(rows), np.int32)
        for trial, (row, code) in enumerate(zip(rows.tolist(), codes.tolist())):
            guesses[trial] = self._predict_row(row)
            self._learn_row(row, code)
        return guesses

    def _make_room(self, n_classes: int) -> None:
        """Prepare for `n_classes` classes, before the ledger hears of the new ones, which an interrupt may prevent."""

    @classmethod
    def _subject(cls, state: State) -> Any:
        """The constructor's first argument."""
        return state.graph

    def _own_state(self) -> dict[str, Array]:
        """Copies of what the labels seen do not determine."""
        return {}

    def _resume(self, rows: Rows, codes: Rows, repeats: Array) -> None:
        """Take in saved labels, and whatever `_own_state` gave."""
        self._learn_rows(rows, codes)
        self._revealed.add_repeats(repeats)

    # Services for subclasses

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with self._lock:
            try:
                self._busy += 1
                yield
            finally:
                self._busy -= 1

    def _separate_components(self) -> None:
        if self.graph.n_components > 1:
            self._revealed.separate(self.graph.components.of)

    def _labelled_rows(self) -> Rows:
        return (self._revealed.labels >= 0).nonzero()[0].astype(np.int32)

    def _tally(self) -> tuple[Rows, Rows, Array]:
        """The observations that stand: rows, codes, and how many times each was made."""
        rows, repeats = self._labelled_rows(), self._revealed.repeats()
        return (
            np.concatenate([rows, repeats[:, 0].astype(np.int32)]),
            np.concatenate([self._revealed.labels[rows], repeats[:, 1].astype(np.int32)]),
            np.concatenate([np.ones(len(rows), np.int64), repeats[:, 2]]),
        )

    def _saved_array(self, name: str, dtype: Any, shape: tuple[int | None, ...], limit: Any = None) -> Array:
        """A copy of a saved array. It must have `shape`, be finite, and lie in range(limit) if that is given."""
        array = (self._saved or {}).get(name)
        if (
            array is None
            or array.dtype != dtype
            or array.ndim != len(shape)
            or any(wanted not in (None, size) for wanted, size in zip(shape, array.shape))
            or not (np.isfinite(array) if limit is None else (array >= 0) & (array < limit)).all()
        ):
            raise ValueError(f"the saved {type(self).__name__} is damaged: its {name!r} is missing or does not fit")
        return np.array(array, order="C")

    def _saved_or(self, name: str, dtype: Any, shape: tuple[int | None, ...], make: Callable[[], Array]) -> Array:
        return make() if self._saved is None else self._saved_array(name, dtype, shape)

    # The door

    def _predict_locked(self, row: int) -> int:
        with self._exclusive():
            return self._predict_row(row)

    def _learn_locked(self, row: int, label: Any) -> None:
        with self._exclusive():
            if label not in self._code_of:
                _refuse_missing(label, self.graph.ids.name(row))
                self._admit([label])
            self._learn_row(row, self._code_of[label])

    def _observations(self, vertices: Any, labels: Any) -> tuple[Rows, Rows, list[Any]]:
        """Rows, and labels as positions in a list of the distinct ones."""
        if isinstance(vertices, set | frozenset) or isinstance(labels, set | frozenset):
            raise TypeError("vertices and labels are paired by position, so neither can be a set")
        rows, values = self.graph.ids.rows(vertices), as_values(labels, "labels")
        if len(rows) != len(values):
            raise ValueError(f"there are {len(rows)} vertices but {len(values)} labels")
        local, distinct = factorize(values)
        found = list(distinct) if hasattr(labels, "__array__") else distinct.tolist()
        for position, label in enumerate(found):
            if is_missing(label):
                _refuse_missing(label, self.graph.ids.name(rows[np.argmax(local == position)]))
        return rows, local, found

    def _refuse_contradictions(self, rows: Rows, local: Rows, distinct: list[Any]) -> None:
        latest = np.empty(self.graph.n_vertices, np.int32)
        latest[rows] = local
        for at in (latest[rows] != local).nonzero()[0]:
            first, second = plain(distinct[local[at]]), plain(distinct[latest[rows[at]]])
            if first != second:
                raise ValueError(f"vertex {self.graph.ids.name(rows[at])} has two labels: {first!r} and {second!r}")

    def _encode(self, local: Rows, distinct: list[Any]) -> Rows:
        self._admit(distinct)
        codes = [self._code_of[label] for label in distinct]
        return local if codes == list(range(len(codes))) else np.array(codes, np.int32)[local]

    def _admit(self, labels: list[Any]) -> None:
        """Give the next codes to those of `labels` that are new."""
        new = [label for label in dict.fromkeys(labels) if label not in self._code_of]
        if not new:
            return
        try:
            order = sorted(range(len(new)), key=new.__getitem__)
            places = np.array([bisect_left(self._sorted, new[i]) for i in order])
        except (TypeError, ValueError):
            kinds = {type(plain(label)): repr(plain(label)) for label in self._sorted[:1] + new}
            raise TypeError(f"labels must be sortable together, unlike {' and '.join(kinds.values())}") from None
        added = np.empty(len(new), np.int64)
        added[order] = places + np.arange(len(new))
        old = self._revealed.ranks
        ranks = np.concatenate([old + places.searchsorted(old, side="right"), added]).astype(np.int32)
        in_order = list(self._sorted)
        for i in order:
            in_order.insert(added[i], new[i])
        self._make_room(len(ranks))
        self._enter_classes(self._revealed, ranks, new, in_order)

    def _standing(self) -> Array:
        """The codes of the classes that some label still has, in sorted order."""
        codes = self._revealed.ranks.argsort()
        return codes[self._revealed.counts[codes] > 0]

    def _class_values(self, codes: Array) -> Array:
        return as_values([self._classes[code] for code in codes.tolist()], "labels")


def _refuse_missing(label: Any, vertex: str) -> None:
    if is_missing(label):
        raise ValueError(f"vertex {vertex} has the label {plain(label)!r}: leave out vertices whose label is unknown")
