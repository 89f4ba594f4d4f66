"""networkx's node classification. A tie, and a node that no label reaches, go to the first label in the graph."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.parallel import thread_count
from spinelearn.learners.laplacian.random_walk import harmonic_scores
from spinelearn.networkx_backend.protocol import Edges, LeftToNetworkx, backend_function
from spinelearn.networkx_backend.spreading import spreading_scores

TIE = 1e-9  # scores this close are equal


@backend_function
def harmonic_function(G: Any, max_iter: int = 30, label_name: Any = "label") -> list[Any]:
    """The class that a random walk from each node is likeliest to meet first."""

    def scores(edges: Edges, rows: Rows, one_hot: Floats) -> Floats:
        return harmonic_scores(edges.graph(), rows, one_hot, thread_count(None))[0]

    return _classify(G, label_name, scores)


@backend_function
def local_and_global_consistency(
    G: Any, alpha: float = 0.99, max_iter: int = 30, label_name: Any = "label"
) -> list[Any]:
    """The class of each node by label spreading."""
    if not 1e-12 <= alpha <= 1 - 1e-12:
        raise NotImplementedError("alpha must lie between 0 and 1, and at least 1e-12 from either")
    return _classify(G, label_name, partial(spreading_scores, alpha=alpha))


def _classify(G: Any, label_name: Any, scores_of: Callable[[Edges, Rows, Floats], Floats]) -> list[Any]:
    known = {row: data[label_name] for row, (_, data) in enumerate(G.nodes(data=True)) if label_name in data}
    if not known:
        raise LeftToNetworkx
    code_of = {label: code for code, label in enumerate(dict.fromkeys(known.values()))}
    one_hot = np.eye(len(code_of))[[code_of[label] for label in known.values()]]
    scores = scores_of(Edges.of(G, "weight"), np.array(list(known), np.int32), one_hot)
    is_best = scores >= scores.max(axis=1, keepdims=True) - TIE
    return list(np.array(list(code_of))[is_best.argmax(axis=1)].tolist())
