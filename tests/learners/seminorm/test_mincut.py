"""MinCut against the oracle and enumeration."""

from itertools import product

import numpy as np
import pytest
from games import random_graph
from shared_data import oracle

import spinelearn as sl


@pytest.mark.parametrize("name", ["two_clusters", "grid_nonunique"])
def test_the_oracle(name):
    case = oracle(f"mincut_{name}")
    labels = sl.label(case["graph"], case["vertices"], case["values"], "mincut").labels
    assert labels.tolist() == case["expected"]["minimisers"][0]
    assert sl.interpolate(case["graph"], case["vertices"], case["values"], p=1).energy == 2 * case["expected"]["cut"]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(8))
def test_mincut_against_enumeration(classes, seed):
    graph, given = random_graph(seed, 10, 12, weighted=seed % 2), [0, 1, classes - 1]
    a, b, weight = graph.edges()
    every = np.array([[*given, *rest] for rest in product(range(classes), repeat=7)])
    least = ((every[:, a] != every[:, b]) @ (np.ones(len(a)) if weight is None else weight)).min()
    found = sl.cut(graph, sl.label(graph, range(3), given, "mincut").labels)
    assert least - 1e-9 <= found <= (2 - 2 / classes) * least + 1e-9
