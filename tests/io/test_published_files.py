"""Files as their publishers wrote them."""

import numpy as np
import pytest
from shared_data import shared

import spinelearn as sl
from spinelearn.io.features import read_features
from spinelearn.io.labels import LabelOptions


@pytest.mark.parametrize(
    ("name", "n", "m", "components"),
    [
        ("p2p-Gnutella08.txt.gz", 6301, 20777, 2),
        ("cora.cites", 2708, 5278, 78),
        ("brazil-airports.edgelist", 131, 1003, 1),
        ("quaker-edges.csv", 96, 162, 1),
        ("got-network.graphml", 107, 352, 1),
        ("polbooks.gml", 105, 441, 1),
        ("foodweb-baydry.konect", 128, 2106, 1),
        ("chesapeake.mtx", 39, 170, 1),
        ("ca-netscience.mtx", 379, 914, 1),
    ],
)
def test_published_graphs(name, n, m, components):
    graph = sl.read_graph(shared(f"data/files/{name}"))
    assert (graph.n_vertices, graph.n_edges, graph.n_components) == (n, m, components)
    assert name != "got-network.graphml" or graph.degrees.sum() == 2 * 4324


@pytest.mark.parametrize(
    ("name", "column", "counts"),
    [
        ("labels-brazil-airports.txt", None, [32, 32, 32, 35]),
        ("quaker-nodes.csv", "gender", [15, 81]),
        ("polbooks.gml", "value", [49, 43, 13]),
    ],
)
def test_published_labels(name, column, counts):
    assert np.unique(sl.read_labels(shared(f"data/files/{name}"), column)[1], return_counts=True)[1].tolist() == counts


def test_published_files_that_are_refused():
    with pytest.raises(ValueError, match=r"Hamrle1.mtx: .*not negative"):
        sl.read_graph(shared("data/files/Hamrle1.mtx"))
    with pytest.raises(ValueError, match=r"which column .* 'gender'"):
        sl.read_labels(shared("data/files/quaker-nodes.csv"))


def test_penguins():
    found = read_features(shared("data/files/penguins.csv"), labels=LabelOptions("species"))
    assert len(found.ids) == 344 and len(set(found.labels)) == 3 and len(found.values) == 7
    assert np.isnan(found.values["body_mass_g"]).sum() == 2 and found.values["sex"].tolist().count(None) == 11
