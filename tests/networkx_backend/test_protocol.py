"""How networkx finds and calls the backend."""

import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

from spinelearn import networkx_backend

NETWORKX = Path(nx.__file__).parent


def test_installing_changes_nothing():
    code = """import sys, networkx as nx
assert "spinelearn" in nx.resistance_distance.backends
nx.resistance_distance(nx.path_graph(3), 0, 2)
assert "spinelearn" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_functions_listed_are_those_that_exist():
    listed = nx.utils.backends.backend_info["spinelearn"]["functions"]
    assert set(listed) == set(networkx_backend.__all__) - {"convert_from_nx", "convert_to_nx", "on_start_tests"}


def test_the_priority_setting_reaches_unchanged_code():
    G = nx.path_graph(100)
    nx.set_node_attributes(G, {0: "west", 99: "east"}, "label")
    assert nx.node_classification.harmonic_function(G).count("east") < 50
    with nx.config.backend_priority(algos=["spinelearn"]):
        assert nx.node_classification.harmonic_function(G).count("east") == 50


@pytest.mark.filterwarnings("error")
def test_a_weight_changed_in_place_is_seen_with_no_warning():
    G = nx.path_graph(3)
    for weight in (1, 5):
        G[0][1]["w"] = G[1][2]["w"] = weight
        assert nx.resistance_distance(G, 0, 2, "w", backend="spinelearn") == pytest.approx(2 * weight)


def test_views():
    G = nx.grid_2d_graph(6, 6).subgraph([(i, j) for i in (4, 2, 3) for j in (1, 0)])
    assert nx.resistance_distance(G, (2, 0), backend="spinelearn") == pytest.approx(nx.resistance_distance(G, (2, 0)))


def test_networkxs_own_tests_pass():
    files = [
        "algorithms/centrality/tests/test_current_flow_closeness.py",
        "algorithms/flow/tests/test_maxflow.py::TestMaxflowMinCutCommon",
        "algorithms/flow/tests/test_maxflow.py::TestMaxFlowMinCutInterface",
        "algorithms/tests/test_distance_measures.py::TestResistanceDistance",
        "algorithms/tests/test_distance_measures.py::TestEffectiveGraphResistance",
        "algorithms/tests/test_node_classification.py",
        "algorithms/tree/tests/test_mst.py::test_random_spanning_tree_additive_small",
        "algorithms/tree/tests/test_mst.py::test_random_spanning_tree_single_node_loop",
        "linalg/tests/test_algebraic_connectivity.py::TestAlgebraicConnectivity",
    ]
    settings = {"NETWORKX_TEST_BACKEND": "spinelearn", "NETWORKX_FALLBACK_TO_NX": "True"}
    options = ["-q", "-p", "no:cacheprovider", "-c", os.devnull, f"--rootdir={NETWORKX}", f"--confcutdir={NETWORKX}"]
    command = [sys.executable, "-m", "pytest", *options, *(str(NETWORKX / file) for file in files)]
    result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "1 xfailed" in result.stdout
