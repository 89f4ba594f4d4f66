"""Graphs as tables of shuffled edges, and a Dask cluster on loopback, for tests and benchmarks."""

from contextlib import contextmanager

import numpy as np
import pandas as pd

import spinelearn as sl


@contextmanager
def local_client(workers=2, **options):
    from distributed import Client, LocalCluster

    options |= {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # its status pages too
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
        yield client


def family(kind, edges):
    """A graph of about this many edges, and its four classes."""
    if kind == "power law":
        return sl.generators.power_law(edges // 6, classes=4)
    if kind == "grid":
        side = int((edges / 2) ** 0.5)
        row, column = np.divmod(np.arange(side * side), side)
        return sl.generators.grid(side, side)[0], 2 * (2 * row // side) + 2 * column // side
    points = np.random.default_rng(0).random((int(edges / 5.75), 3))
    return sl.Graph(sl.knn_graph(points, 10).adjacency > 0), (points[:, :2] > 0.5) @ [2, 1]


def shuffled(graph, classes, n_labels, seed=0):
    """A table of the edges, with ids, rows and directions in random order; then some vertices and their labels."""
    rng = np.random.default_rng(seed)
    name = rng.permutation(graph.n_vertices)
    low, high, _ = graph.edges()
    ends = rng.permuted(name[np.column_stack([low, high])], axis=1)[rng.permutation(len(low))]
    known = rng.choice(np.flatnonzero(graph.degrees), n_labels, replace=False)
    return pd.DataFrame(ends, columns=["source", "target"]), name[known], classes[known]


def squares(side, across, n_labels, seed=0):
    """`shuffled`, for a grid whose classes are `across` × `across` squares."""
    row, column = np.divmod(np.arange(side * side), side)
    classes = row * across // side * across + column * across // side
    return shuffled(sl.generators.grid(side, side)[0], classes, n_labels, seed)


def scattered(edges, n_labels):
    """`shuffled`, for several components: three with all classes, one with two, one with one, and many with none."""
    tables, vertices, labels = [], [], []
    for i, (kind, k) in enumerate([("3-d kNN", 4), ("power law", 4), ("grid", 4), ("grid", 2), ("grid", 1)]):
        table, known, classes = shuffled(*family(kind, edges // (i + 1) ** 2), n_labels // (i + 1), seed=i)
        tables.append(table + i * edges)
        vertices.append(known + i * edges)
        labels.append(classes % k)
    crumbs = -2 * np.arange(1, 200)
    tables.append(pd.DataFrame({"source": crumbs, "target": crumbs + crumbs % 3 % 2}))  # pairs, and loops alone
    return pd.concat(tables).sample(frac=1, random_state=0), np.concatenate(vertices), np.concatenate(labels)


def agreement(predicted, prediction):
    """The share of the vertices whose label in a table, or lack of one, is that in a `Prediction`."""
    predicted = predicted.sort_values("vertex")
    assert np.array_equal(predicted["vertex"], prediction.vertices)
    return np.mean(pd.Index(prediction.classes).get_indexer(predicted["label"]) == prediction.codes)
