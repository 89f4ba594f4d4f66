"""Normalised cuts."""

import networkx as nx
import numpy as np
import pytest

import spinelearn as sl
from spinelearn import generators
from spinelearn.graph.cuts import volume_ratio_cut


def test_the_thesiss_measures():
    graph, labels = generators.lollipop(3, 1)
    assert sl.sparsity(graph, labels) == 4
    assert sl.ratio_cut(graph, labels) == 4 / 3
    assert volume_ratio_cut(graph, labels) == 4 / 7
    with pytest.raises(ValueError, match="two classes"):
        sl.sparsity(graph, [0, 1, 2, 2])


@pytest.mark.parametrize("seed", range(3))
def test_relations_to_networkxs_measures(seed):
    graph = nx.karate_club_graph()
    labels = np.random.default_rng(seed).integers(2, size=34)
    side = np.flatnonzero(labels).tolist()
    assert np.isclose(sl.conductance(graph, labels), nx.conductance(graph, side, weight="weight"))
    assert np.isclose(sl.sparsity(graph, labels), 4 * nx.edge_expansion(graph, side, weight="weight"))
    normalised = nx.normalized_cut_size(graph, side, weight="weight")
    assert np.isclose(volume_ratio_cut(graph, labels) * sl.Graph(graph).degrees.sum() / 4, normalised)


def test_a_class_with_no_edges_has_no_conductance():
    assert sl.conductance([[0, 1, 0], [1, 0, 0], [0, 0, 0]], [0, 0, 1]) == 0
