"""What many classes cost beside few, and what sharing columns loses beside a column for each class."""

import resource
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np
import pytest
from report import duration, table, times
from scipy.spatial import KDTree
from workloads import pick

import spinelearn as sl
from spinelearn.learners.base import decision

METHODS = ["auto", "harmonic", "poisson"]
FEW = 9
MANY = 400
LARGE = 1000, 10_000  # the side of a grid, and its classes
CASES = {  # the kind of graph, and the labels: so many of each class, or this share of the vertices
    "mesh, 2% labelled": ("mesh", 0.02),
    "mesh, 5 labels a class": ("mesh", 5),
    "mesh, 3 labels a class": ("mesh", 3),
    "mesh, 1 label a class": ("mesh", 1),
    "cubic mesh, 5 labels a class": ("cube", 5),
    "kNN in a plane, 5 labels a class": ("plane", 5),
    "kNN of clusters, 2% labelled": ("clusters", 0.02),
}


@cache
def load(kind, side, k):
    """A graph of side² vertices, or nearly, and their k classes: squares, Voronoi cells or normal clusters."""
    rng = np.random.default_rng(0)
    n = side**2
    if kind == "mesh":
        across = round(k**0.5)
        row, column = np.divmod(np.arange(n), side)
        return sl.generators.grid(side, side)[0], row * across // side * across + column * across // side
    if kind == "cube":
        shape = (round(n ** (1 / 3)),) * 3
        points = np.indices(shape).reshape(3, -1).T / shape[0]
        return sl.generators.grid(*shape)[0], KDTree(rng.random((k, 3))).query(points)[1]
    if kind == "plane":
        points = rng.random((n, 2))
        return sl.knn_graph(points, 10), KDTree(rng.random((k, 2))).query(points)[1]
    truth = rng.integers(k, size=n)
    centres = rng.normal(size=(k, 16)) * (k / MANY) ** (1 / 8)  # fewer lie closer, so that they still touch
    points = centres[truth] + 0.45 * rng.normal(size=(n, 16))
    return sl.knn_graph(points.astype(np.float32), 10), truth


def job(kind, budget, side, k, method):
    graph, truth = load(kind, side, k)
    known = pick(truth, budget)
    return lambda: sl.label(graph, known, truth[known], method), truth, known


def peak_bytes(function):
    tracemalloc.start()
    function()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def in_child(method):
    predict, truth, _ = job("mesh", 5, *LARGE, method)
    start = time.perf_counter()
    labels, _ = predict().top(3)
    return {
        "taken": time.perf_counter() - start,
        "bytes": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        "accuracy": float(np.mean(labels[:, 0] == truth)),
    }


@pytest.mark.parametrize("method", METHODS)
def test_ten_thousand(measure, method):
    """This comes first, so that the child inherits no other graph."""
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        measure.note(measure("large", method, lambda: pool.submit(in_child, method).result(), rounds=1))


@pytest.mark.parametrize("k", [FEW, MANY])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", CASES)
def test_cost(measure, case, method, k):
    predict, _, _ = job(*CASES[case], 450, k, method)
    measure(f"cost {case}; {method}", str(k), lambda: predict().top(3), rounds=2)
    measure.note(bytes=peak_bytes(lambda: predict().top(3)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", CASES)
def test_loss(measure, monkeypatch, case, method):
    predict, truth, known = job(*CASES[case], 250, MANY, method)
    shared = measure(f"loss {case}; {method}", "shared", predict, rounds=1)
    monkeypatch.setattr(decision, "MANY_CLASSES", np.inf)
    plain = predict()
    judged = np.setdiff1d(np.flatnonzero(plain.codes >= 0), known)
    measure.note(
        accuracy=[float(np.mean(one.labels[judged] == truth[judged])) for one in (plain, shared)],
        confidence=[float(one.confidence[judged].mean()) for one in (plain, shared)],
    )
    assert method != "harmonic" or np.array_equal(shared.codes, plain.codes)


def tables(results):
    costs, losses = [], []
    for case in CASES:
        for method in METHODS:
            name = f"{case}: `{method}`"
            few, many = (results[f"cost {case}; {method}"][str(k)] for k in (FEW, MANY))
            seconds = [duration(few["seconds"]), duration(many["seconds"]), times(many["seconds"] / few["seconds"])]
            costs.append([name, *seconds, f"{many['bytes'] / 2**20:,.0f} MiB", times(many["bytes"] / few["bytes"])])
            found = results[f"loss {case}; {method}"]["shared"]
            confidence = [f"{100 * share:.1f}" if method == "auto" else "" for share in found["confidence"]]
            losses.append([name, *(f"{100 * share:.1f}" for share in found["accuracy"]), *confidence])
    large = [
        [f"`{method}`", duration(found["taken"]), f"{found['bytes'] / 2**30:.1f} GiB", f"{found['accuracy']:.1%}"]
        for method, found in results["large"].items()
    ]
    return {
        "classes cost": table(["", f"{FEW} classes", f"{MANY} classes", "ratio", "memory", "ratio"], costs),
        "classes loss": table(["in %", "accuracy, plain", "shared", "confidence, plain", "shared"], losses),
        "classes large": table(["", "time", "memory", "accuracy"], large),
    }
