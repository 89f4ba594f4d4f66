"""How the learners on spines scale with the number of classes and of edges."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
from report import duration, table, times
from workloads import random_pass

import spinelearn as sl

METHODS = ["spine", "noisy-spine", "shazoo", "committee"]
CASES = [("grid", 448**2, 9), ("grid", 448**2, 400), ("kNN", 200_000, 9), ("kNN", 200_000, 400), ("grid", 10**6, 10**4)]
PER_CLASS = 5
SIDES = [448, 1415]  # of grids with 4 × 10⁵ and 4 × 10⁶ edges


@cache
def graph_and_points(family, n):
    if family == "kNN":
        points = np.random.default_rng(0).random((n, 3))
        return sl.knn_graph(points, 10), points
    side = round(n**0.5)
    return sl.generators.grid(side, side)[0], np.column_stack(np.divmod(np.arange(n), side)) / side


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("family", "n", "n_classes"), CASES)
def test_classes(measure, family, n, n_classes, method):
    """The classes are the squares of a board."""
    graph, points = graph_and_points(family, n)
    side = round(n_classes**0.5)
    labels = (points[:, :2] * side).astype(int) @ [side, 1]
    shuffled, classes = random_pass(labels)
    by_class = shuffled[np.argsort(classes, kind="stable")]
    starts = labels[by_class].searchsorted(np.arange(n_classes))
    known = by_class[starts[:, None] + np.arange(PER_CLASS)].ravel()

    def job():
        return sl.label(graph, known, labels[known], method).top(3)

    top = measure(f"{family} {n_classes}", method, job, rounds=2 if n_classes < 1000 else 1)
    tracemalloc.start()
    job()
    measure.note(peak=tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert np.mean(top.labels[:, 0] == labels) > 10 / (n_classes + 20)


@pytest.mark.parametrize("job", ["a whole pass", "`label`, 1% known"])
@pytest.mark.parametrize("side", SIDES)
def test_edges(measure, side, job):
    graph, labels = sl.generators.grid(side, side)
    vertices, classes = random_pass(labels)
    known = slice(len(labels) // 100)

    def wrong():
        if job == "a whole pass":
            return sl.Committee(sl.Graph(graph)).run(vertices, classes).wrong
        return sl.label(sl.Graph(graph), vertices[known], classes[known], "committee").labels != labels

    assert measure(job, str(side), wrong, rounds=3).mean() < 0.05


def tables(results):
    def cell(entry):
        return f"{duration(entry['seconds'])}, {entry['peak'] / 2**20:,.0f} MiB"

    groups = [f"{family} {n_classes}" for family, _, n_classes in CASES]
    classes = [[f"`{method}`", *(cell(results[group][method]) for group in groups)] for method in METHODS]
    edges = []
    for job in "a whole pass", "`label`, 1% known":
        small, large = (results[job][str(side)]["seconds"] for side in SIDES)
        edges.append([job, duration(small), duration(large), times(large / small)])
    return {
        "spine classes": table(["classes", "grid, 9", "400", "kNN, 9", "400", "grid of 10⁶, 10,000"], classes),
        "committee edges": table(["`Committee`", "4 × 10⁵ edges", "4 × 10⁶ edges", "growth"], edges),
    }
