"""A job that cannot fit is refused before it starts, and no other is."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import spinelearn as sl
from spinelearn._utils import memory
from spinelearn.learners.auto import folds, walk
from spinelearn.learners.base import footprints

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def graph():
    return sl.generators.grid(60, 60)[0]


@pytest.fixture
def leave(monkeypatch):
    """Sets the bytes that are free."""
    monkeypatch.setattr(memory, "TRIFLE", 0)
    return lambda size: monkeypatch.setattr(memory, "free_bytes", lambda: size)


@pytest.mark.parametrize("method", footprints.PREDICTING)
def test_every_method_is_refused_with_its_need_and_a_way_out(method, graph, leave):
    leave(1000)
    with pytest.raises(MemoryError, match=rf"'{method}' on 7,080 edges needs at least .* of memory.*'spine'"):
        sl.label(graph, [0, 3599], ["a", "b"], method)


def test_the_way_out_fits(graph, leave):
    leave(0.9 * footprints.Job(3600, 7080, False, 2, 1, True).least_bytes(footprints.PREDICTING, "auto"))
    with pytest.raises(MemoryError, match=r"use the method .*'spine'.*dask"):
        sl.label(graph, [0, 3599], ["a", "b"])
    assert len(sl.label(graph, [0, 3599], ["a", "b"], "spine")) == 3600


def test_a_spine_costs_less_for_each_edge_of_a_large_graph():
    def each_edge(m):
        return footprints.Job(m // 2, m, False, 2, 1, True).least_bytes(footprints.PREDICTING, "spine") / m

    assert each_edge(10**9) < each_edge(10**6) / 2


def test_auto_costs_less_where_it_economises(graph, monkeypatch):
    def needed():
        known = np.arange(0, 3600, 90)
        job = footprints.Job.of(sl.Auto(graph), graph, (known, known // 1800, np.ones(40)))
        return job.least_bytes(footprints.PREDICTING, "auto")

    at_ease = needed()
    for module, limit in (walk, "HUGE"), (walk, "AT_A_TIME"), (folds, "BUDGET"):
        monkeypatch.setattr(module, limit, 0)
    assert needed() < 0.8 * at_ease


def test_a_job_with_little_left_to_solve_goes_ahead(graph, leave):
    leave(200_000)
    with pytest.raises(MemoryError):
        sl.label(graph, [0, 3599], ["a", "b"], "harmonic")
    known = np.arange(10, 3600)
    assert len(sl.label(graph, known, known // 1800, "harmonic")) == 3600


def test_other_parameters_get_the_benefit_of_the_doubt(graph, leave):
    leave(1000)
    assert len(sl.Spine(graph, tree="dfs").order) == 3600
    with pytest.raises(MemoryError):
        sl.Spine(graph, seed=1)


def test_what_a_learner_holds_is_not_counted_twice(graph, leave):
    leave(10**9)
    learner = sl.Spine(graph)
    learner.learn_many([0, 3599], ["a", "b"])
    leave(1000)
    assert len(learner.predict_many()) == 3600


def test_building_reading_and_loading_are_refused(graph, leave, tmp_path):
    edges = graph.edges()[:2]
    np.savetxt(tmp_path / "edges.txt", np.transpose(edges), "%d")
    sl.save(tmp_path / "graph.spl", graph)
    leave(50_000)
    for job in (lambda: sl.Graph.from_edges(*edges), lambda: sl.read_graph(tmp_path / "edges.txt")):
        with pytest.raises(MemoryError, match=r"needs at least .*build_graph_file"):
            job()
    with pytest.raises(MemoryError, match="give mmap=True"):
        sl.load(tmp_path / "graph.spl")
    assert sl.load(tmp_path / "graph.spl", mmap=True).n_edges == 7080


@linux
def test_ulimit_counts():
    program = """if True:
        import resource, spinelearn as sl
        from spinelearn._utils import memory
        graph = sl.generators.grid(1000, 1000)[0]
        limit = memory._status("VmSize") + 2**26
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        sl.label(graph, [0, 9], [0, 1])
    """
    complaint = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "'auto' on 1,998,000 edges needs at least" in complaint


@linux
def test_footprints_are_near_what_methods_take_and_below_it():
    """If this fails, a method's memory has changed: run tools/fit_footprints.py."""
    program = """if True:
        import sys; sys.path.append(sys.argv[1])
        from fit_footprints import footprints, measure
        for method in ("auto", "harmonic", "poisson", "committee", "spine"):
            for shape in ("grid-3d", "block-model"):
                runs = measure(method, 200_000, shape, False, 3, 0.01, 1)
                for table, (job, _, peak) in zip((footprints.PREPARING, footprints.PREDICTING), runs):
                    assert job.least_bytes(table, method) <= peak + 2**18, (method, shape)
                assert job.least_bytes(table, method) > peak / 2, (method, shape)
        for shape in ("grid-3d", "cylinder"):  # as on a huge graph
            _, (job, _, peak) = measure("auto", 400_000, shape, False, 2, 0.0001, 2, 4)
            assert peak / 2 < job.least_bytes(footprints.PREDICTING, "auto") <= peak, shape
    """
    subprocess.run([sys.executable, "-c", program, Path(__file__).parents[3] / "tools"], check=True)
