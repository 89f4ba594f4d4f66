"""The replacements for networkx's node classification."""

import networkx as nx
import pytest
from networkx.algorithms import node_classification as theirs

from spinelearn import node_classification

FUNCTIONS = ["harmonic_function", "local_and_global_consistency"]


@pytest.fixture(params=FUNCTIONS)
def function(request):
    return getattr(node_classification, request.param)


def labelled(graph, labels, name="label"):
    nx.set_node_attributes(graph, labels, name)
    return graph


def test_networkx_agrees_once_converged(function):
    graph = labelled(nx.karate_club_graph(), {0: "hi", 33: "officer", 5: "third"}, "side")
    expected = getattr(theirs, function.__name__)(graph, max_iter=5000, label_name="side")
    assert function(graph, max_iter=1, label_name="side") == expected


def test_long_paths_converge_and_unreachable_nodes_are_none(function):
    graph = labelled(nx.path_graph(100), {0: 0, 99: 1})
    graph.add_edge("far", "away")
    assert function(graph) == [0] * 50 + [1] * 50 + [None] * 2


def test_any_hashable_nodes_and_labels(function):
    graph = nx.path_graph([(1, 2), frozenset("a"), "x", 3.5])
    assert function(labelled(graph, {(1, 2): ("t", 1), 3.5: 7})) == [("t", 1), ("t", 1), 7, 7]


def test_parallel_edges_add():
    graph = labelled(nx.MultiGraph([(0, 1), (1, 2), (1, 2)]), {0: "a", 2: "b"})
    assert node_classification.harmonic_function(graph) == ["a", "b", "b"]


def test_networkxs_errors(function):
    with pytest.raises(nx.NetworkXNotImplemented):
        function(labelled(nx.DiGraph([(0, 1)]), {0: 1}))
    with pytest.raises(nx.NetworkXError, match="no labels"):
        function(nx.path_graph(3))
