"""From a learner to its `State` and back: `Learner.state` and `Learner.restore`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.graph._additions import Additions
from spinelearn.graph.core import Graph
from spinelearn.learners.base.growth import Builds, begin_additions, commit
from spinelearn.learners.base.saved import Saved, State

if TYPE_CHECKING:
    from spinelearn.learners.base.learner import Learner


def state(self: "Learner") -> State:
    """Take a snapshot from which `restore` rebuilds this learner.

    Returns
    -------
    State
        The graph, the parameters, the classes, and copies of the arrays that `save` writes.
    """
    with self._lock:
        self._catch_up()
        revealed = self._revealed
        graph = self._built
        rows = revealed.labelled_rows()
        arrays = {"rows": rows, "codes": revealed.codes_at(rows), "repeats": revealed.repeats()}
        if self._earlier_builds.number:
            arrays["builds"] = np.array(self._earlier_builds, np.int64)
        if self._additions is not None and self._additions.size:
            graph = graph.with_vertices(self._additions.new_ids)
            arrays |= _waiting_arrays(self._additions)
        return State(graph, dict(self.params), list(revealed.classes), arrays | self._own_state())


def restore(cls: type["Learner"], state: State) -> Any:
    """Rebuild a learner from a snapshot.

    Parameters
    ----------
    state : State
        What `state` gave.

    Returns
    -------
    Learner
        A learner that continues as the original would.

    Raises
    ------
    ValueError
        If the arrays do not fit the graph or each other.
    """
    saved = Saved(state, cls.__name__)
    saved.graph = _built_part(saved)
    learner = cls._from_saved(saved, state.params)
    learner._earlier_builds = _saved_builds(saved)
    learner._admit(state.classes)
    n = state.graph.n_vertices
    k = learner._revealed.n_classes
    most_repeats = 2**53 if cls.traits.counts_repeats else 0
    rows = saved.array("rows", np.int32, (None,), n)
    codes = saved.array("codes", np.int32, rows.shape, k)
    repeats = saved.array("repeats", np.int64, (None, 3), np.array([n, k, most_repeats]))
    built = rows < saved.graph.n_vertices
    built_repeats = repeats[:, 0] < saved.graph.n_vertices
    learner._resume(saved, rows[built], codes[built], repeats[built_repeats])
    if "n_built" in saved:
        additions = begin_additions(learner)
        commit(learner, additions, additions.stage(**_saved_additions(saved, state.graph)))
        if not cls._lets_edges_wait or additions.n != n:
            raise ValueError(f"the saved {cls.__name__} is damaged: its waiting edges do not fit")
        learner._learn_rows(rows[~built], codes[~built])
        learner._revealed.add_repeats(repeats[~built_repeats])
    return learner


def _saved_builds(saved: Saved) -> Builds:
    return Builds(*saved.array("builds", np.int64, (3,), 2**62).tolist()) if "builds" in saved else Builds()


def _waiting_arrays(additions: Additions) -> dict[str, Array]:
    """The waiting edges. They go with a graph that has the built edges, and the new vertices too."""
    ends, weights = additions.arrays()
    return {"n_built": np.array([additions.base.n_vertices]), "waiting_ends": ends, "waiting_weights": weights}


def _built_part(saved: Saved) -> Graph:
    """The saved graph without the vertices that are waiting."""
    graph = saved.graph
    if "n_built" not in saved:
        return graph
    (n,) = saved.array("n_built", np.int64, (1,), graph.n_vertices + 1)
    return Graph(graph.adjacency[:n, :n]).with_ids(graph.vertices[:n])


def _saved_additions(saved: Saved, graph: Graph) -> dict[str, Array]:
    """The waiting edges and vertices of `graph`, as the arguments of `Additions.stage`."""
    ends = saved.array("waiting_ends", np.int32, (None, 2), graph.n_vertices)
    return {
        "source": graph.ids.take(ends[:, 0]),
        "target": graph.ids.take(ends[:, 1]),
        "weight": saved.array("waiting_weights", np.float64, (len(ends),)),
        "vertices": graph.vertices[saved.graph.n_vertices :],
    }
