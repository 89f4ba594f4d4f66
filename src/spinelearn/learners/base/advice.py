"""The methods by which every learner advises on its labels. `Learner` binds them."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import integer, random_seed
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import thread_count
from spinelearn.labelling import influence
from spinelearn.labelling.doubt import doubts
from spinelearn.labelling.selection import Situation, choose

if TYPE_CHECKING:
    from spinelearn.learners.base.learner import Learner

NEGLIGIBLE = 1e-10  # a share that a solve cannot tell from none
LEAST_ALPHA = 1e-30  # stands for 0
FAR_REACHING = 0.99  # the alpha by which a method that is not linear is explained


class Suspects(NamedTuple):
    """Labelled vertices, the most doubtful first, and the chance that each one's label is wrong."""

    vertices: Array
    doubt: Floats


class Explanation(NamedTuple):
    """Labelled vertices, the weightiest first, and their shares in a prediction."""

    vertices: Array
    shares: Floats


def suggest(self: "Learner", count: int, among: Any = None) -> Array:
    """Choose the vertices whose labels would help most.

    The batch is varied: each vertex stands for many that are uncertain and unlike any that is labelled or already in
    the batch. So it finds the classes and the components that no label has reached, and it works before any label.

    Parameters
    ----------
    count : int
        How many. About one for each class, with the answers learnt before the next call, spends labels best.
    among : array_like, default=None
        The ids of the vertices that may be asked about. Labelled ones are passed over. None means all.

    Returns
    -------
    ndarray of shape (count,)
        The ids of distinct unlabelled vertices, best first.

    Raises
    ------
    ValueError
        If there are fewer than `count` to choose from, or a vertex is not in the graph.

    Notes
    -----
    Labels that were chosen so are no random sample: measure accuracy with an `Audit`, not on them.

    Examples
    --------
    Two cliques of five are joined by one edge, and each gets a question.

    >>> import spinelearn as sl
    >>> sorted((sl.Auto(sl.generators.barbell(5)[0]).suggest(2) // 5).tolist())
    [0, 1]
    """
    count = integer("count", count)
    with self._lock:
        self._catch_up()
        graph = self.graph
        known = np.sort(self._revealed.labelled_rows())
        is_allowed = np.zeros(graph.n_vertices, bool)
        is_allowed[slice(None) if among is None else graph.ids.rows(among)] = True
        is_allowed[known] = False
        allowed = np.flatnonzero(is_allowed).astype(np.int32)
        if count > len(allowed):
            which = "vertices" if among is None else "of the vertices in among"
            raise ValueError(f"count is {count:,}, but only {len(allowed):,} {which} are unlabelled")
        if not count:
            return graph.ids.take(allowed[:0])
        classes = _in_sorted_order(self, self._revealed.codes_at(known))
        situation = Situation(graph, known, classes, partial(_uncertainty, self), self._feature_vectors())
        with native_call(1):  # more threads would spin between its small calls
            return graph.ids.take(choose(situation, allowed, count, _seed(self), _threads(self)))


def suspects(self: "Learner") -> Suspects:
    """Order the given labels by how strongly the others contradict them.

    Returns
    -------
    vertices : ndarray of shape (m,)
        The id of every labelled vertex, the most doubtful first. One that was labelled twice has its latest label.
    doubt : ndarray of shape (m,)
        For each, an estimate of the chance that its label is wrong. Where many more than a tenth are, it is too low.

    Notes
    -----
    Each label is judged by the random walks that reach it from the others, all in one blocked pass and with no
    refit. That is the same for every method, but `Auto` adds what its features and base scores say. With only one
    class, no label is doubted.

    Examples
    --------
    >>> import spinelearn as sl
    >>> learner = sl.Harmonic(sl.generators.barbell(5)[0])
    >>> learner.learn_many([0, 1, 2, 3, 7, 8, 9], ["a", "a", "b", "a", "b", "b", "b"])
    >>> int(learner.suspects().vertices[0])
    2
    """
    with self._lock:
        self._catch_up()
        graph = self.graph
        rows = np.sort(self._revealed.labelled_rows())
        classes = _in_sorted_order(self, self._revealed.codes_at(rows))
        doubt = np.zeros(len(rows))
        if classes.any():
            with native_call(1):
                doubt = doubts(graph, rows, classes, _threads(self), self._held_out_chances())
        order = np.argsort(-doubt, kind="stable")
        return Suspects(graph.ids.take(rows[order]), doubt[order])


def explain(self: "Learner", vertex: Any) -> Explanation:
    """Find the given labels that decide the prediction at one vertex.

    Parameters
    ----------
    vertex : hashable
        The id of a vertex.

    Returns
    -------
    vertices : ndarray
        The ids of the labelled vertices that have a share, the largest first. It is empty if no label reaches.
    shares : ndarray
        Their shares, which are positive and add up to 1.

    Raises
    ------
    ValueError
        If the vertex is not in the graph.

    Notes
    -----
    For `Harmonic` and `Consistency`, the shares of a class's labels add up to its score. For `Poisson`, the score is
    proportional to that sum less the class's share of the component's labels. All this is before any shift by `priors`.

    The other methods are no weighted vote of their labels. They give the labels of the class that they predict, with
    shares by how much of each spreads to the vertex. That shows the support for a prediction, not how it was computed.

    Examples
    --------
    A walk from vertex 1 of this path meets vertex 0 before vertex 4 three times in four.

    >>> import spinelearn as sl
    >>> learner = sl.Harmonic(sl.generators.path(5)[0])
    >>> learner.learn_many([0, 4], ["a", "b"])
    >>> vertices, shares = learner.explain(1)
    >>> vertices.tolist(), shares.round(6).tolist()
    ([0, 4], [0.75, 0.25])
    """
    with self._lock:
        self._catch_up()
        graph = self.graph
        row = graph.ids.row(vertex)
        known = np.sort(self._revealed.labelled_rows())
        known = known[graph.components.of[known] == graph.components.of[row]]
        weights = _weights(self, known, row) if len(known) else np.zeros(0)
        order = np.argsort(-weights, kind="stable")
        order = order[weights[order] > NEGLIGIBLE * weights.max(initial=0)]
        return Explanation(graph.ids.take(known[order]), weights[order] / weights[order].sum())


def _weights(learner: "Learner", known: Rows, row: int) -> Floats:
    """The weight at `row` of each of the labels `known`, which are those of its component."""
    graph = learner.graph
    threads = _threads(learner)
    method = getattr(learner, "method", None)
    if learner.traits.keeps_labels and row in known:
        return (known == row).astype(np.float64)
    if method == "harmonic":
        return influence.hitting_chances(graph, known, row, threads)
    if method == "poisson":
        return influence.poisson_weights(graph, known, row, threads)
    if method == "consistency":
        return influence.spreading_weights(graph, known, row, max(learner.params["alpha"], LEAST_ALPHA), threads)
    weights = np.zeros(len(known))
    agrees = learner._revealed.codes_at(known) == learner._predict_row(row)
    if agrees.any():
        weights[agrees] = influence.spreading_weights(graph, known[agrees], row, FAR_REACHING, threads)
    return weights


def _uncertainty(learner: "Learner", rows: Rows) -> Floats:
    """From 0 where one of two or more classes has a clear lead, to 1 where none has."""
    prediction = learner._prediction(rows)
    first, second = prediction.top(2).scores.T
    lead = first - second
    if not learner.traits.probabilities:
        lead = np.tanh(lead / (lead.mean() or 1))
    return np.where(prediction.codes < 0, 1.0, 1 - lead)


def _in_sorted_order(learner: "Learner", codes: Rows) -> Array:
    """`codes` renumbered from 0 in the order of their classes, so that the order of arrival leaves no trace."""
    place = np.zeros(learner._revealed.n_classes, np.int64)
    present = learner._revealed.sorted_codes()
    place[present] = np.arange(len(present))
    return np.unique(place[codes], return_inverse=True)[1]


def _seed(learner: "Learner") -> int:
    return random_seed(learner.params.get("seed", 0))


def _threads(learner: "Learner") -> int:
    return thread_count(learner.params.get("n_jobs"))
