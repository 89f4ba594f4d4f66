"""A learner's graph grows: `Learner.add_edges`, and the rebuilds that follow."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spinelearn.graph._additions import Additions, Staged
from spinelearn.graph.core import Graph

if TYPE_CHECKING:
    from spinelearn.learners.base.learner import Learner


class Builds(NamedTuple):
    """Totals over the graphs that a learner has been built on."""

    number: int = 0
    components: int = 0
    touched: int = 0  # vertices that were added, or given an edge, and then waited for a build

    def plus(self, graph: Graph, touched: int) -> "Builds":
        """With one more build, on `graph`."""
        return Builds(self.number + 1, self.components + graph.n_components, self.touched + touched)


def add_edges(
    self: "Learner",
    source: Any,
    target: Any,
    weight: Any = None,
    *,
    vertices: Any = None,
    features: Any = None,
    base_scores: Any = None,
) -> None:
    """Add edges to the graph, and the vertices that are new among their ends.

    Labels are kept, and components may merge. `graph` becomes the grown graph; the old one is unchanged. The
    learners on spines and trees answer around new edges at once, and rebuild only now and then.
    Every other answers as a new fit on the grown graph would.

    Parameters
    ----------
    source, target : array_like of shape (m,), or one id
        The ends of the edges. One id stands for every edge. New ids become vertices, in order of first appearance.
    weight : array_like of shape (m,) or float, default=None
        Adds to the weight of an existing edge. With None, a new edge weighs 1 and an existing one stays as it is.
    vertices : array_like, default=None
        Further ids, which no edge need name. They come first in the order of the new vertices.
    features, base_scores : array_like, default=None
        A row for each new vertex, in their order. A learner that was given these needs them, and any other refuses.

    Raises
    ------
    ValueError
        If the lengths differ, an id is missing, or a weight is negative or not finite. Nothing is then added.

    Examples
    --------
    >>> import spinelearn as sl
    >>> learner = sl.Committee(sl.Graph.from_edges(["ann"], ["bo"]))
    >>> learner.learn_one("ann", "red")
    >>> learner.add_edges("cy", ["ann", "bo"])
    >>> learner.predict_one("cy"), learner.graph.n_edges
    ('red', 3)
    """
    with self._lock:
        additions = self._additions or begin_additions(self)
        staged = additions.stage(source, target, weight, vertices)
        self._take_vertex_data(staged, features, base_scores)
        commit(self, additions, staged)
        if self._is_due_for_rebuild(additions):
            rebuild(self, additions)


def begin_additions(learner: "Learner") -> Additions:
    additions = Additions(learner._built)
    learner._expect(additions)
    learner._additions = additions
    return additions


def commit(learner: "Learner", additions: Additions, staged: Staged) -> None:
    learner._revealed.reserve(staged.n)
    additions.commit(staged)


def rebuild(learner: "Learner", additions: Additions) -> None:
    """Build a learner on the grown graph, give it the labels as a batch, and let `learner` become it in one step."""
    fresh = learner._on_graph(additions.graph())
    fresh._admit(learner._revealed.classes)
    rows, codes, times = learner._revealed.observations()
    fresh._learn_rows(np.repeat(rows, times)[::-1].copy(), np.repeat(codes, times)[::-1].copy())  # the latest last
    if len(rows):
        fresh._earlier_builds = learner._earlier_builds.plus(learner._built, additions.n_touched(with_latest=False))
    fresh._succeed(learner)
    learner.__dict__ = fresh.__dict__
