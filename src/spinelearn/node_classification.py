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
    """Label each node by the class that a random walk from it is likeliest to meet first.

    Parameters
    ----------
    G : networkx.Graph
        An undirected graph. Edges weigh their "weight" attribute, or 1.
    max_iter : int, default=30
        Accepted, and never loosens the answer.
    label_name : hashable, default="label"
        The attribute that holds the label of a labelled node.

    Returns
    -------
    list
        The label of each node, in the order of `G`, or None where no label reaches.

    Raises
    ------
    networkx.NetworkXError
        If no node has a label.
    networkx.NetworkXNotImplemented
        If `G` is directed.

    References
    ----------
    Zhu, Ghahramani and Lafferty (2003), "Semi-supervised learning using Gaussian fields and harmonic functions".

    Examples
    --------
    >>> import networkx as nx
    >>> from spinelearn.node_classification import harmonic_function
    >>> G = nx.path_graph(4)
    >>> nx.set_node_attributes(G, {0: "A", 3: "B"}, "label")
    >>> harmonic_function(G)
    ['A', 'A', 'B', 'B']
    """
    return _classify(G, label_name, Harmonic)


def local_and_global_consistency(
    G: Any, alpha: float = 0.99, max_iter: int = 30, label_name: Any = "label"
) -> list[Any]:
    """Label each node by label spreading, which may overrule a given label.

    Parameters
    ----------
    G : networkx.Graph
        An undirected graph. Edges weigh their "weight" attribute, or 1.
    alpha : float, default=0.99
        The weight of a node's neighbours against its own label, from 0 up to but not including 1.
    max_iter : int, default=30
        Accepted, and never loosens the answer.
    label_name : hashable, default="label"
        The attribute that holds the label of a labelled node.

    Returns
    -------
    list
        The label of each node, in the order of `G`, or None where no label reaches.

    Raises
    ------
    networkx.NetworkXError
        If no node has a label.
    networkx.NetworkXNotImplemented
        If `G` is directed.

    References
    ----------
    Zhou, Bousquet, Lal, Weston and Schölkopf (2003), "Learning with local and global consistency".

    Examples
    --------
    >>> import networkx as nx
    >>> from spinelearn.node_classification import local_and_global_consistency
    >>> G = nx.path_graph(4)
    >>> nx.set_node_attributes(G, {0: "A", 3: "B"}, "label")
    >>> local_and_global_consistency(G)
    ['A', 'A', 'B', 'B']
    """
    return _classify(G, label_name, lambda graph: Consistency(graph, alpha))


def _classify(G: Any, label_name: Any, make_learner: Callable[[Graph], Learner]) -> list[Any]:
    networkx = optional_module("networkx", "networkx", "node_classification")
    if G.is_directed():
        raise networkx.NetworkXNotImplemented("not implemented for directed type")
    known = {node: attributes[label_name] for node, attributes in G.nodes(data=True) if label_name in attributes}
    if not known:
        raise networkx.NetworkXError(f"no node has the attribute {label_name!r}, so there are no labels")
    classes = list(dict.fromkeys(known.values()))  # they need not be sortable: a last tie goes to the first seen
    code_of = {label: code for code, label in enumerate(classes)}
    learner = make_learner(Graph(G))
    learner.learn_many(list(known), [code_of[label] for label in known.values()])
    return [None if code < 0 else classes[code] for code in learner.predict_many().codes.tolist()]
