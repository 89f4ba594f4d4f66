"""The protocol that every learner follows."""

from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Rows, as_values, is_missing
from spinelearn._utils.parallel import fork_safe_lock
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph._additions import Additions, Staged
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.ids import VertexIds
from spinelearn.learners.base import advice, footprints, growth, snapshot
from spinelearn.learners.base._online import CountingLock
from spinelearn.learners.base._revealed import RevealedLabels
from spinelearn.learners.base.batch import Batch, missing_label, unsortable_labels
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.results import Prediction, SortedScores, Trials, masked_labels
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.base.traits import Traits


class Learner:
    """A method that is bound to a graph and holds the labels revealed so far.

    Every learner serves a batch (`learn_many`, `predict_many`) and the online game (`predict_one`, `learn_one`,
    `run`). Calls from several threads take turns. Bad input is refused before anything is learnt.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    **params
        The method's parameters, which a subclass has checked.

    Attributes
    ----------
    params : dict
        The parameters, as the constructor takes them.
    method : str
        The learner's name in `METHODS`.
    traits : Traits
        What the method promises.

    Notes
    -----
    The online game is that of thesis 4.1. A subclass sees only row numbers, and class numbers ("codes") with -1 for
    none. It defines `_predict_rows`, and overrides the other hooks where it has state of its own.

    Examples
    --------
    >>> import spinelearn as sl
    >>> learner = sl.Harmonic(sl.generators.path(4)[0])
    >>> learner.learn_many([0, 3], ["a", "b"])
    >>> learner.predict_one(1), learner.predict_one(2)
    ('a', 'b')
    """

    method: ClassVar[str]
    traits: Traits = Traits()
    _lets_edges_wait: ClassVar[bool] = False  # it answers around added edges, where others are rebuilt first

    def __init__(self, graph: Any, **params: Any) -> None:
        saved = graph if isinstance(graph, Saved) else None
        self._built = as_graph(graph, params.get("n_jobs")) if saved is None else saved.graph  # as `_prepare` sees it
        self._additions: Additions | None = None  # since then
        self._earlier_builds = growth.Builds()
        self.params = params
        self._free_bytes = footprints.require_preparing_fits(self, self._built) if saved is None else np.inf
        self._lock = CountingLock(fork_safe_lock())
        self._revealed = RevealedLabels(self._built.n_vertices, self.traits.counts_repeats)
        self._prepare(saved)

    @property
    def graph(self) -> Graph:
        """The graph, with all that `add_edges` has added."""
        if self._additions is None:
            return self._built
        with self._lock:
            return self._built if self._additions is None else self._additions.graph()

    @property
    def classes(self) -> Array:
        """The classes revealed so far, sorted."""
        with self._lock:
            return self._class_values(self._revealed.sorted_codes())

    def learn_one(self, vertex: Any, label: Any) -> None:
        """Reveal the label of one vertex.

        Parameters
        ----------
        vertex : hashable
            The id of a vertex.
        label : hashable
            Its class: any value that sorts with the other classes, but not None or NaN.

        Raises
        ------
        ValueError
            If the vertex is not in the graph, or the label is missing.
        TypeError
            If the label does not sort with the others.
        """
        with self._lock:
            row = self._ids.row(vertex)
            if label not in self._revealed.code_of:
                if is_missing(label):
                    raise missing_label(label, self._ids.name(row))
                self._admit([label])
            code = self._revealed.code_of[label]
            if self._can_put_off_labels():
                self._revealed.record_one(row, code)
            else:
                self._catch_up()
                self._learn_row(row, code)

    def predict_one(self, vertex: Any) -> Any:
        """Predict the label of one vertex.

        Parameters
        ----------
        vertex : hashable
            The id of a vertex.

        Returns
        -------
        hashable or None
            The label, or None while no label can reach the vertex.

        Raises
        ------
        ValueError
            If the vertex is not in the graph.
        """
        with self._lock:
            row = self._ids.row(vertex)
            self._catch_up()
            code = self._predict_row(row)
            return None if code < 0 else self._revealed.classes[code]

    def learn_many(self, vertices: Any = None, labels: Any = None) -> None:
        """Reveal the labels of many vertices. Their order does not matter.

        Parameters
        ----------
        vertices : array_like of shape (m,), dict or pandas.Series, default=None
            Vertex ids. A dict or Series from vertex to label stands for both arguments; its missing labels are skipped.
        labels : array_like of shape (m,), default=None
            Their classes, as in `learn_one`.

        Raises
        ------
        ValueError
            If a vertex is not in the graph, a label is missing, or a vertex has two labels and the method does not
            count repeats.
        TypeError
            If the labels do not sort together.
        """
        with self._lock:
            batch = Batch(self._ids, vertices, labels)
            if not self.traits.counts_repeats:
                batch.refuse_contradictions()
            if self.traits.depends_on_order and not self._lets_edges_wait:  # it does its work as it learns
                footprints.require_predicting_fits(self, (batch.rows, batch.which, np.ones(len(batch.rows))))
            self._admit(batch.distinct, in_sorted_order=True)
            if self._can_put_off_labels():
                self._revealed.record_many(batch.rows, self._codes_of(batch))
            else:
                self._catch_up()
                self._learn_rows(batch.rows, self._codes_of(batch))

    def predict_many(self, vertices: Any = None) -> Prediction:
        """Predict the labels of many vertices.

        Parameters
        ----------
        vertices : array_like of shape (m,), default=None
            Vertex ids. None means every vertex.

        Returns
        -------
        Prediction
            Their labels and scores.

        Raises
        ------
        ValueError
            If a vertex is not in the graph.
        """
        with self._lock:
            self._catch_up()
            ids = self._ids
            rows = np.arange(ids.n, dtype=np.int32) if vertices is None else ids.rows(vertices)
            return self._prediction(rows)

    def predict_proba_one(self, vertex: Any) -> dict[Any, float]:
        """Give the probability of each class at one vertex.

        Parameters
        ----------
        vertex : hashable
            The id of a vertex.

        Returns
        -------
        dict
            ``{label: probability}``, which is empty while no label can reach the vertex.

        Raises
        ------
        TypeError
            If the method lacks the trait `probabilities`.
        """
        if not self.traits.probabilities:
            raise TypeError(f"{type(self).__name__} gives no probabilities: see predict_many(...).scores")
        with self._lock:
            rows = np.array([self._ids.row(vertex)], np.int32)
            self._catch_up()
            present = self._revealed.sorted_codes().tolist()
            codes, scores = self._predict_rows(rows) if present else ([-1], None)
            if scores is None or codes[0] < 0:
                return {}
            chances = (scores if isinstance(scores, np.ndarray) else scores.toarray())[0]
            return {self._revealed.classes[code]: float(chances[code]) for code in present}

    def run(self, vertices: Any = None, labels: Any = None) -> Trials:
        """Play the online game: predict each vertex in turn, then reveal its label.

        Parameters
        ----------
        vertices : array_like of shape (m,), dict or pandas.Series, default=None
            Vertex ids, in the order of the trials. They may repeat. A dict or Series is as in `learn_many`.
        labels : array_like of shape (m,), default=None
            Their classes, as in `learn_one`.

        Returns
        -------
        Trials
            Each trial's prediction, and whether it was wrong.

        Raises
        ------
        ValueError
            If a vertex is not in the graph, or a label is missing.
        TypeError
            If the labels do not sort together.
        """
        with self._lock:
            batch = Batch(self._ids, vertices, labels)
            self._catch_up()
            self._admit(batch.distinct)
            codes = self._codes_of(batch)
            guesses = self._play(batch.rows, codes)
            classes = as_values(self._revealed.classes, "labels")
            return Trials(masked_labels(classes, guesses, self._revealed.favourite()), guesses != codes)

    # These have modules of their own.
    add_edges = growth.add_edges
    state = snapshot.state
    restore = classmethod(snapshot.restore)
    suggest = advice.suggest
    suspects = advice.suspects
    explain = advice.explain

    def mistake_bound(self, labels: Any) -> Bound:
        """Bound the mistakes that a fresh learner like this one makes, in any order of trials.

        Once the graph has grown, the bound is for one that is rebuilt at the same additions as this one was.

        Parameters
        ----------
        labels : array_like of shape (n_vertices,) or mapping
            The true label of every vertex.

        Returns
        -------
        Bound
            The sum, over the components, of the theorem that covers the method.

        Raises
        ------
        NotApplicable
            If no theorem covers the method, its parameters or the labelling.
        """
        if self.params.get("priors") is not None:
            raise NotApplicable("no mistake bound holds with priors")
        with self._lock:
            self._catch_up()
            if self._has_grown():
                touched = self._additions.n_touched(with_latest=True) if self._additions else 0
                return self._growing_mistake_bound(labels, self._earlier_builds.plus(self._built, touched))
            return self._mistake_bound(labels)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restore, (self.state(),)

    def __repr__(self) -> str:
        params = "".join(f", {name}={value!r}" for name, value in self.params.items() if value is not None)
        counts = self._revealed.counts
        known = f"{counts.sum():,} labels in {np.count_nonzero(counts):,} classes"
        return f"<{type(self).__name__} on {self._ids.n:,} vertices: {known}{params}>"

    # Hooks for prediction and learning. All are called with the lock held.

    def _prepare(self, saved: Saved | None) -> None:
        """Build what depends on the graph: afresh, or from what `_own_state` saved."""

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Any]:
        """Codes, and new scores with a column for each code: an array, CSR, `LazyScores`, or None for one-hot rows."""
        raise NotImplementedError

    def _predict_row(self, row: int) -> int:
        if not self._revealed.counts.any():
            return -1
        codes, _ = self._predict_rows(np.array([row], np.int32))
        return int(codes[0])

    def _learn_rows(self, rows: Rows, codes: Rows) -> None:
        """Take in a batch, and record it in `_revealed`."""
        self._revealed.record_many(rows, codes)

    def _learn_row(self, row: int, code: int) -> None:
        """Take in the label that ends a trial."""
        self._learn_rows(np.array([row], np.int32), np.array([code], np.int32))

    def _play(self, rows: Rows, codes: Rows) -> Rows:
        """Predict and then learn each row."""
        guesses = np.empty(len(rows), np.int32)
        for trial, (row, code) in enumerate(zip(rows.tolist(), codes.tolist())):
            guesses[trial] = self._predict_row(row)
            self._learn_row(row, code)
        return guesses

    def _predict_or_learn(self, rows: Rows, codes: Rows) -> Rows:
        """Predict each row whose code is -1, and learn each other, in order. A row that is learnt gets -1."""
        guesses = np.full(len(rows), -1, np.int32)
        for line, (row, code) in enumerate(zip(rows.tolist(), codes.tolist())):
            if code < 0:
                guesses[line] = self._predict_row(row)
            else:
                self._learn_row(row, code)
        return guesses

    def _make_room(self, n_classes: int) -> None:
        """Prepare for `n_classes` classes. An interrupt may keep the new ones from being admitted after all."""

    def _mistake_bound(self, labels: Any) -> Bound:
        raise NotApplicable(f"the thesis gives no mistake bound for {type(self).__name__}")

    # Hooks for growth

    def _on_graph(self, graph: Graph) -> Self:
        """A fresh learner like this one on `graph`, which has grown from its own."""
        return type(self)(graph, **self.params)

    def _take_vertex_data(self, staged: Staged, features: Any, base_scores: Any) -> None:
        """Check and keep the rows for the vertices that are about to be added."""
        if features is not None or base_scores is not None:
            raise ValueError(f"this {type(self).__name__} was built without features or base scores, so it takes none")

    def _expect(self, additions: Additions) -> None:
        """Prepare for the first additions since the build."""

    def _is_due_for_rebuild(self, additions: Additions) -> bool:
        """Whether to rebuild now. A learner that lets no edges wait is rebuilt when it is next asked."""
        return False

    def _succeed(self, old: Self) -> None:
        """Become ready to take the place of `old`."""
        self._lock = old._lock

    def _growing_mistake_bound(self, labels: Any, builds: growth.Builds) -> Bound:
        raise NotApplicable(f"no mistake bound is known for {type(self).__name__} on a graph that has grown")

    # Hooks for advice

    def _feature_vectors(self) -> Array | None:
        """For `suggest`: any features, in centred rows of length about 1."""
        return None

    def _held_out_chances(self) -> Array | None:
        """For `suspects`: what vertex data say of each labelled row, in ascending order, without its own label."""
        return None

    # Hooks for saving

    def _own_state(self) -> dict[str, Array]:
        """Copies of what the graph, the parameters and the labels do not determine."""
        return {}

    @classmethod
    def _from_saved(cls, saved: Saved, params: dict[str, Any]) -> Self:
        """The saved learner as it was before any label."""
        return cls(saved, **params)

    def _resume(self, saved: Saved, rows: Rows, codes: Rows, repeats: Array) -> None:
        """Take in the saved labels, and whatever `_own_state` gave that depends on them."""
        self._learn_rows(rows, codes)
        self._revealed.add_repeats(repeats)

    # Growth

    @property
    def _ids(self) -> VertexIds | Additions:
        return self._additions or self._built.ids

    def _has_grown(self) -> bool:
        return bool(self._earlier_builds.number or (self._additions and self._additions.size))

    def _is_behind(self) -> bool:
        """Whether a rebuild must come before the next prediction."""
        return self._additions is not None and not self._lets_edges_wait and self._additions.size > 0

    def _can_put_off_labels(self) -> bool:
        return self._is_behind() and not self.traits.depends_on_order

    def _catch_up(self) -> None:
        if self._additions is not None and self._is_behind():
            growth.rebuild(self, self._additions)

    # Between users' labels and codes

    def _encode_labels(self, labels: list[Any]) -> Rows:
        """The codes of `labels`, none of which is missing. New classes are admitted."""
        with self._lock:
            self._admit(labels)
            return np.array([self._revealed.code_of[label] for label in labels], np.int32)

    def _replay(self, rows: Rows, codes: Rows) -> Rows:
        """`_predict_or_learn`, for a caller that has turned a block of a stream into rows and codes."""
        with self._lock:
            if self._can_put_off_labels() and (codes >= 0).all():
                self._revealed.record_many(rows, codes)
                return np.full(len(rows), -1, np.int32)
            self._catch_up()
            return self._predict_or_learn(rows, codes)

    def _admit(self, labels: list[Any], in_sorted_order: bool = False) -> None:
        """Give the next codes to those of `labels` that are new."""
        try:
            new = self._revealed.unseen(labels)
        except (TypeError, ValueError):
            raise unsortable_labels(self._revealed.classes[:1] + list(dict.fromkeys(labels))) from None
        if new:
            self._make_room(self._revealed.n_classes + len(new))
            self._revealed.admit(sorted(new) if in_sorted_order else new)

    def _codes_of(self, batch: Batch) -> Rows:
        codes = [self._revealed.code_of[label] for label in batch.distinct]
        return batch.which if codes == list(range(len(codes))) else np.array(codes, np.int32)[batch.which]

    def _layout(self, problem: Problem) -> footprints.Layout:
        """How a method that validates itself would hold its scores, for its footprint."""
        return footprints.Layout()

    def _class_values(self, codes: Array) -> Array:
        return as_values([self._revealed.classes[code] for code in codes.tolist()], "labels")

    def _prediction(self, rows: Rows) -> Prediction:
        """The prediction at `rows`, with columns for the classes that some label still has, sorted."""
        revealed = self._revealed
        present = revealed.sorted_codes()
        if not len(present):
            return Prediction(self._ids.take(rows), self._class_values(present), np.full(len(rows), -1, np.int32))
        footprints.require_predicting_fits(self)
        codes, scores = self._predict_rows(rows)
        column = np.full(revealed.n_classes + 1, -1, np.int32)  # the last is for the code -1
        column[present] = np.arange(len(present))
        is_sorted = present.tolist() == list(range(revealed.n_classes))
        if not is_sorted:
            codes = column[codes]
        frequencies = revealed.counts[present] / revealed.counts.sum() if self.traits.probabilities else None
        if isinstance(scores, np.ndarray) or sp.issparse(scores):
            if not is_sorted:
                scores = scores.take(present, axis=1) if isinstance(scores, np.ndarray) else scores[:, present]
            if frequencies is not None:
                scores[codes < 0] = frequencies
        elif scores is not None:
            scores = SortedScores(scores, present, codes < 0, frequencies)
        filler = int(column[revealed.favourite()])
        return Prediction(self._ids.take(rows), self._class_values(present), codes, scores, filler)
