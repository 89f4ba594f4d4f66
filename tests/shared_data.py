"""The oracle and the real graphs, which live beside the checkout. Whatever needs them skips where they are absent."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import spinelearn as sl

SHARED = Path(os.environ.get("SPINELEARN_SHARED", Path(__file__).resolve().parents[2] / "shared"))


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"shared/{name} is not beside the checkout")
    return SHARED / name


def oracle(name):
    """A case of oracle.json, with its `graph`, `vertices` and `values` filled in."""
    case = next(case for case in json.loads(shared("oracle.json").read_text())["cases"] if case["name"] == name)
    source, target, weight = zip(*case["edges"]) if case["edges"] else ((), (), ())
    case["graph"] = sl.Graph.from_edges(source, target, weight, vertices=range(case["n"]))
    case["vertices"], case["values"] = [v for v, _ in case["labels"]], [y for _, y in case["labels"]]
    return case


@cache
def real_graph(name, largest=True):
    """(adjacency, labels) of a real graph or of its largest component. An unknown label is -1."""
    with np.load(shared(f"data/graphs/{name}.npz")) as file:
        labels, indices = file["labels"].astype(np.int64), file["indices"]
        data = file["data"].astype(float) if "data" in file else np.ones(len(indices))
        adjacency = sp.csr_array((data, indices, file["indptr"]), shape=(len(labels),) * 2)
    count, component = sp.csgraph.connected_components(adjacency)
    if largest and count > 1:
        keep = np.flatnonzero(component == np.bincount(component).argmax())
        adjacency, labels = adjacency[keep][:, keep], labels[keep]
    return adjacency, labels


def points(name):
    with np.load(shared(f"data/points/{name}.npz")) as file:
        return file["X"], file["labels"].astype(np.int64)
