"""Minimum cuts from a SciPy matrix, beside PyMaxflow."""

import numpy as np
import pytest
import scipy.sparse as sp
from report import versus
from workloads import load, pick

import spinelearn as sl
from spinelearn import reference

CUTS = ["grid 10²", "grid 70²", "grid 1000²", "3-d kNN, 300,000", "power law, 500,000"]
CUTS += ["5-d kNN, 200,000", "cora", "facebook_pages", "tolokers"]  # not tuned on


def by_pymaxflow(matrix, known, labels):
    upper = sp.triu(matrix, format="coo")
    network = pytest.importorskip("maxflow").Graph[float](matrix.shape[0], upper.nnz)
    nodes = network.add_nodes(matrix.shape[0])
    network.add_edges(upper.row, upper.col, upper.data, upper.data)
    network.add_grid_tedges(known, 1e12 * labels, 1e12 * (1 - labels))
    network.maxflow()
    return network.get_grid_segments(nodes)


@pytest.mark.parametrize(
    ("name", "contender"),
    [
        (name, who)
        for name in CUTS
        for who in ("spinelearn", "PyMaxflow", "reference")
        if who != "reference" or name == "grid 70²"
    ],
)
def test_mincut(measure, name, contender):
    matrix, labels = load(name)
    labels = labels % 2
    known = pick(labels, 0.01)
    sides = [known[labels[known] == c].tolist() for c in (0, 1)]
    solve = {
        "spinelearn": lambda: sl.label(matrix, known, labels[known], "mincut").labels,
        "PyMaxflow": lambda: by_pymaxflow(matrix, known, labels[known]),
        "reference": lambda: np.isin(np.arange(len(labels)), list(reference.minimum_cut(matrix, *sides)[1])),
    }[contender]
    found = measure(f"cut: {name}", contender, solve, rounds=2 if matrix.nnz > 10**5 else 20)
    assert sl.cut(matrix, found) == pytest.approx(sl.interpolate(matrix, known, labels[known], 1).energy, rel=1e-9)


def tables(results):
    return {"mincut": versus(results, "cut: ", "minimum cut, 1% labelled", mean=True)}
