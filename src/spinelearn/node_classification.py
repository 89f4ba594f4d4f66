"""Drop-in replacements for `networkx.algorithms.node_classification`, solved to convergence."""

from collections.abc import Callable
from typing import Any

from spinelearn._utils.checks import optional_module
from spinelearn.graph.core import Graph
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.laplacian.consistency import Consistency
from spinelearn.learners.laplacian.harmonic import Harmonic

__all__ = ["harmonic_function", "local_and_global_consistency"]


def harmonic_function(G: Any, max_iter: int = 30, label_name: Any = "label") -> list[Any]:
    """Each node's label by the harmonic function, in the order of `G`; None where no label reaches.

    A node is labelled if it has the attribute `label_name`. `max_iter` is accepted, and never loosens the answer.

    >>> import networkx as nx
    >>> G = nx.path_graph(4)
    >>> G.nodes[0]["label"], G.nodes[3]["label"] = "A", "B"
    >>> harmonic_function(G)
    ['A', 'A', 'B', 'B']
    """
    return _classify(G, label_name, Harmonic)


def local_and_global_consistency(
    G: Any, alpha: float = 0.99, max_iter: int = 30, label_name: Any = "label"
) -> list[Any]:
    """As `harmonic_function`, by the method of `Consistency`."""
    return _classify(G, label_name, lambda graph: Consistency(graph, alpha))


def _classify(G: Any, label_name: Any, make: Callable[[Graph], Learner]) -> list[Any]:
    networkx = optional_module("networkx", "networkx", "node_classification")
    if G.is_directed():
        raise networkx.NetworkXNotImplemented("not implemented for directed type")
    known = {node: attributes[label_name] for node, attributes in G.nodes(data=True) if label_name in attributes}
    if not known:
        raise networkx.NetworkXError(f"no node has the attribute {label_name!r}, so there are no labels")
    classes = list(dict.fromkeys(known.values()))  # they need not be sortable: a last tie goes to the first seen
    code_of, learner = {label: code for code, label in enumerate(classes)}, make(Graph(G))
    learner.learn_many(list(known), [code_of[label] for label in known.values()])
    return [None if code < 0 else classes[code] for code in learner.predict_many().codes.tolist()]
