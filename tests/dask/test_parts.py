"""The parts of a graph, and the kernels that work on them, against the whole graph in SciPy."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from clusters import family, shuffled

import spinelearn as sl
from spinelearn.dask import job, walk
from spinelearn.dask.edges import read_edges
from spinelearn.dask.partition import lay_out
from spinelearn.dask.parts import PartedGraph
from spinelearn.dask.tasks import Tasks
from spinelearn.dask.triangles import triangle_counts
from spinelearn.learners.auto.walk import Walk


def walks(kind, parts, monkeypatch, weighted=False):
    """The walk on a graph in parts, and that on the whole."""
    table, vertices, labels = shuffled(*family(kind, 5000), 20)
    if weighted:
        table["weight"] = np.random.default_rng(0).lognormal(0, 2, len(table))
    made = []
    monkeypatch.setitem(job.METHODS, "walk", (lambda problem: made.append(problem) or walk.auto(problem), 0))
    job.Run(dd.from_pandas(table, 3), vertices, labels, "walk", parts)
    return walk.PartedWalk(made[0]), Walk(sl.Graph(table), 1)


@pytest.mark.parametrize("kind", ["3-d kNN", "power law"])
@pytest.mark.parametrize("parts", [2, 9])
def test_every_triangle_is_counted_once(kind, parts, monkeypatch):
    parted, whole = walks(kind, parts, monkeypatch)
    adjacency = whole.graph.adjacency[parted._row][:, parted._row]
    common = (adjacency @ adjacency).toarray()
    for part, counts in zip(parted._graph.parts, triangle_counts(parted._graph)):
        positions = np.concatenate([part.start + np.arange(part.n), part.halo])
        assert np.array_equal(counts, common[np.repeat(positions[: part.n], part.neighbours), positions[part.indices]])
        assert counts.any()


@pytest.mark.parametrize("kind", ["grid", "3-d kNN", "power law"])
def test_a_search_across_parts_finds_the_depth(kind, monkeypatch):
    parted, whole = walks(kind, 7, monkeypatch)
    bounds = [int(reach[0]) for reach in parted._reaches(np.array([5]))]
    assert bounds == sorted(bounds, reverse=True)
    assert bounds[-1] == sp.csgraph.shortest_path(whole.graph.adjacency, indices=5).max()


@pytest.mark.parametrize("kind", ["grid", "3-d kNN", "power law"])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_walk_is_that_of_one_process(kind, weighted, monkeypatch):
    parted, whole = walks(kind, 5, monkeypatch, weighted)
    assert (parted.is_mesh, parted.has_triangles) == (whole.is_mesh, whole.has_triangles)
    assert (parted.is_mesh, parted.has_triangles) == (kind == "grid", kind == "3-d kNN")
    assert np.allclose(parted.degrees, whole.degrees)
    rows = np.arange(whole.n, dtype=np.int32)
    values = np.random.default_rng(0).random((whole.n, 7))
    some = rows[::50].copy()
    for operation in (
        lambda walk: walk.step(walk.scatter(rows, values.astype(walk.dtype)), 2),
        lambda walk: walk.extend(some, values[some], 1e-9),
        lambda walk: walk.solve(0.1 * values[:, 0], some, values[some], 1e-9),
    ):
        assert np.allclose(parted.gather(operation(parted), rows), operation(whole), atol=1e-5)
        assert np.allclose(parted.means(operation(parted), True), whole.means(operation(whole), True), atol=1e-5)


@pytest.mark.parametrize("name", [int, "v{}".format])
def test_only_the_first_place_has_more_than_a_few_bytes_for_each_vertex(name, monkeypatch):
    n = 30_000
    table = pd.DataFrame(np.random.default_rng(0).permutation(n)[np.c_[: n - 1, 1:n]], columns=["source", "target"])
    tasks = Tasks()
    tasks.n_places = 20
    held = {False: [], True: []}

    def submit(place, function, *arguments):
        result = function(*arguments)
        held[place % tasks.n_places == 0].append(len(pickle.dumps((arguments, result))) / n)
        return result

    monkeypatch.setattr(tasks, "submit", submit)
    _, blocks = read_edges(tasks, dd.from_pandas(table.map(name), 20), None)
    PartedGraph(tasks, blocks, lay_out(tasks, blocks, n, 20), 20)
    assert max(held[False]) < 10 < max(held[True]) < 40
