"""What a learner keeps of its graph's growth: in a saved state, and for its mistake bound."""

from typing import NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array
from spinelearn.graph._additions import Additions
from spinelearn.graph.core import Graph
from spinelearn.learners.base.saved import Saved


class Builds(NamedTuple):
    """Totals over the graphs that a learner has been built on."""

    number: int = 0
    components: int = 0
    touched: int = 0  # vertices that were added, or given an edge, and then waited for a build

    def plus(self, graph: Graph, touched: int) -> "Builds":
        """With one more build, on `graph`."""
        return Builds(self.number + 1, self.components + graph.n_components, self.touched + touched)


def saved_builds(saved: Saved) -> Builds:
    return Builds(*saved.array("builds", np.int64, (3,), 2**62).tolist()) if "builds" in saved else Builds()


def waiting_arrays(additions: Additions) -> dict[str, Array]:
    """The waiting edges. They go with a graph that has the built edges, and the new vertices too."""
    ends, weights = additions.arrays()
    return {"n_built": np.array([additions.base.n_vertices]), "waiting_ends": ends, "waiting_weights": weights}


def built_part(saved: Saved) -> Graph:
    """The saved graph without the vertices that are waiting."""
    graph = saved.graph
    if "n_built" not in saved:
        return graph
    (n,) = saved.array("n_built", np.int64, (1,), graph.n_vertices + 1)
    return Graph(graph.adjacency[:n, :n]).with_ids(graph.vertices[:n])


def saved_additions(saved: Saved, graph: Graph) -> dict[str, Array]:
    """The waiting edges and vertices of `graph`, as the arguments of `Additions.stage`."""
    ends = saved.array("waiting_ends", np.int32, (None, 2), graph.n_vertices)
    return {
        "source": graph.ids.take(ends[:, 0]),
        "target": graph.ids.take(ends[:, 1]),
        "weight": saved.array("waiting_weights", np.float64, (len(ends),)),
        "vertices": graph.vertices[saved.graph.n_vertices :],
    }
