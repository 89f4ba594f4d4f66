"""`spinelearn.dask.label` against one process. Without a client, the same tasks run here."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from clusters import agreement, family, scattered, shuffled

import spinelearn as sl
from spinelearn.dask import label, memory, schwarz, solver, tasks
from spinelearn.dask.job import METHODS, Run

PATH = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 3]})


@pytest.fixture(params=["double factors", "single factors", "diagonals"])
def either_preconditioner(request, monkeypatch):
    """Small parts are factored at once, so they check what large ones use only with that turned off."""
    if request.param != "double factors":
        monkeypatch.setattr(solver, "CHEAP_FACTOR", 0)
        monkeypatch.setattr(schwarz, "factors_cheaply", lambda *_: request.param == "single factors")


def compare(table, vertices, labels, method, parts=3, tolerance=1e-4):
    expected = sl.label(table, vertices, labels, method)
    edges = dd.from_pandas(table, 3, sort=False)
    predicted = label(edges, vertices, labels, method, parts=parts, scores=True).compute().sort_values("vertex")
    assert agreement(predicted, expected) >= 0.999
    tolerance = 0.02 if method == "auto" else tolerance * np.abs(expected.scores).max()
    reached = expected.codes >= 0
    assert np.allclose(predicted["confidence"], expected.confidence, atol=tolerance, equal_nan=True)
    assert np.allclose(predicted.iloc[reached, 3:], expected.scores[reached], atol=tolerance)
    assert predicted.iloc[~reached, 1:].isna().all(axis=None)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("parts", [1, 7])
def test_components_and_unreachable_vertices(method, parts, either_preconditioner):
    compare(*scattered(12_000, 60), method, parts)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("spread", [0.3, 3])
def test_repeats_directions_loops_and_zero_weights(method, spread):
    rng = np.random.default_rng(0)
    table, vertices, labels = shuffled(*family("3-d kNN", 6000), 30)
    loops = table[:50].assign(target=table["source"][:50])
    reversed_edges = table[:3000].rename(columns={"source": "target", "target": "source"})
    table = pd.concat([table, table[:2000], reversed_edges, loops], ignore_index=True)
    table["weight"] = 1e5 * rng.lognormal(0, spread, len(table)) * (rng.random(len(table)) < 0.7)
    compare(table, vertices, labels, method)


@pytest.mark.parametrize("method", METHODS)
def test_ties_go_as_in_one_process(method, either_preconditioner):
    rng = np.random.default_rng(0)
    tree = pd.DataFrame({"source": np.arange(1, 400), "target": np.arange(399) // 2})
    compare(tree, np.arange(127, 400, 2), rng.integers(0, 3, 137), method)


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("v{}".format, ["a", "b", "c", "d"]),
        (lambda i: i * 2**40 - 7, [True, False] * 2),
        (lambda i: 2**63 + i, [0.5, 1, 2, 3]),
        (float, [2**60 + 1, 0, 1, 2]),
    ],
)
def test_any_ids_and_classes(name, classes):
    table, vertices, labels = shuffled(*family("grid", 200), 12)
    table = table.map(name).set_axis(["src", "dst"], axis=1).assign(note="ignored")
    compare(table, [name(v) for v in vertices.tolist()], [classes[i] for i in labels], "harmonic")


def test_parts_whose_edges_each_weigh_the_same():
    table = pd.DataFrame({"source": np.r_[0:19, 20:39], "target": np.r_[1:20, 21:40], "weight": np.repeat([1, 5], 19)})
    compare(table, [0, 19, 20, 39], list("abba"), "poisson", parts=2)


def test_labels_as_a_dict_or_a_dask_series_and_an_empty_partition():
    edges = dd.concat([dd.from_pandas(PATH[:0], 1), dd.from_pandas(PATH, 2)])
    known = dd.from_dict({"vertex": [0, 3], "label": ["a", "b"]}, npartitions=2)
    for given in [{0: "a", 1: None, 3: "b"}], [known["vertex"], known["label"]], [known.set_index("vertex")["label"]]:
        predicted = label(edges, *given, parts=9, method="harmonic").compute()
        assert "".join(predicted.sort_values("vertex")["label"]) == "aabb"


@pytest.mark.parametrize("method", METHODS)
def test_nothing_to_solve(method, either_preconditioner):
    compare(pd.DataFrame({"source": [0, 1, 2], "target": [0, 1, 2]}), [0, 1], ["a", "b"], method)
    compare(PATH, [0, 1, 2, 3], list("abab"), method)
    with pytest.warns(UserWarning, match="all labels are 'a'"):
        compare(PATH, [0], ["a"], method)


@pytest.mark.parametrize(
    ("table", "vertices", "labels", "message"),
    [
        (PATH, [0, 9], "ab", "vertex 9 is not in the graph"),
        (PATH[:0], [0, 3], "ab", "it has no vertices"),
        (PATH, [0, 0], "ab", "vertex 0 has two labels"),
        (PATH, [0, 1], ["a", None], "leave out"),
        (PATH, [0, 1], ["a", 1], "sortable"),
        (PATH, {0, 1}, "ab", "set"),
        (PATH, [], "", "no labels"),
        (PATH.assign(weight=[1, -1, 1]), [0, 3], "ab", r"edge \(1, 2\) has weight -1"),
        (PATH.assign(weight=[1, np.nan, 1]), [0, 3], "ab", "has weight nan"),
        (PATH.assign(weight=[1, 1e-20, 1]), [0, 3], "ab", "1e16 apart"),
        (PATH.assign(source=[0, None, 2]), [0, 3], "ab", "vertex ids must be"),
        (PATH.assign(source=list("abc")), [1, 3], "ab", "all integers or all strings"),
        (PATH.set_axis(["x", "y"], axis=1).assign(z=1), [0, 3], "ab", "columns named source and target"),
    ],
)
def test_bad_input_is_named(table, vertices, labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        label(dd.from_pandas(table, 2), vertices, list(labels), "harmonic")


def test_other_methods_and_tables_are_refused():
    with pytest.raises(ValueError, match="method must be one of"):
        label(dd.from_pandas(PATH, 2), [0, 3], ["a", "b"], "spine")
    with pytest.raises(TypeError, match="must be a Dask DataFrame"):
        label(PATH, [0, 3], ["a", "b"], "harmonic")


def test_a_job_that_cannot_fit_is_refused_before_its_edges_are_kept(monkeypatch):
    monkeypatch.setattr(tasks, "usable_bytes", lambda: (memory.IDLE + 10**5) / memory.USABLE)
    table, vertices, labels = shuffled(*family("grid", 20_000), 10)
    monkeypatch.setattr(tasks.Tasks, "start", None)
    with pytest.raises(MemoryError, match=r"19,800 edges needs at least 0\.\d+ GiB .* or use 5 of them"):
        label(dd.from_pandas(table, 2), vertices, labels, "harmonic")


def test_too_many_classes_are_refused_before_the_parts_are_built(monkeypatch):
    monkeypatch.setattr(tasks, "usable_bytes", lambda: 2**28)
    table, vertices, _ = shuffled(*family("grid", 20_000), 5000)
    with pytest.raises(MemoryError, match="needs at least"):
        label(dd.from_pandas(table, 2), vertices, range(5000), "harmonic")


def test_short_memory_takes_more_parts_no_factors_and_fewer_columns(monkeypatch):
    monkeypatch.setattr(memory, "IDLE", 0)
    monkeypatch.setattr(tasks, "usable_bytes", lambda: 2_300_000)
    table, vertices, labels = shuffled(*family("3-d kNN", 40_000), 20)
    run = Run(dd.from_pandas(table, 2), vertices, labels, "poisson")
    assert (len(run.graph.parts), run.solvers[0].width, run.solvers[0].factored) == (5, 1, False)
    assert agreement(run.frame(False).compute(), sl.label(table, vertices, labels, "poisson")) >= 0.999


@pytest.mark.parametrize("kind", ["grid", "3-d kNN"])
def test_borders_are_short_and_steps_barely_grow_with_the_parts(kind, either_preconditioner):
    table, vertices, labels = shuffled(*family(kind, 60_000), 10)
    few, many = (Run(dd.from_pandas(table, 2), vertices, labels % 2, "harmonic", parts) for parts in (2, 32))
    assert many.solvers[0].steps <= 1.4 * few.solvers[0].steps < 120
    assert sum(outline.cut for outline in few.graph.outlines) < 0.06 * few.graph.entries
    loads = [outline.entries for outline in many.graph.outlines]
    assert max(loads) < 1.3 * np.mean(loads)


@pytest.mark.parametrize(
    ("kind", "chosen"), [("grid", schwarz.Factor), ("3-d kNN", schwarz.Factor), ("power law", schwarz.Diagonal)]
)
def test_large_parts_take_the_preconditioner_that_the_engine_would(kind, chosen, monkeypatch):
    monkeypatch.setattr(solver, "CHEAP_FACTOR", 0)
    table, vertices, labels = shuffled(*family(kind, 100_000), 10)
    run = Run(dd.from_pandas(table, 2), vertices, labels % 2, "harmonic", 2)
    assert [(type(local), local.dtype) for local in run.solvers[0]._local] == [(chosen, np.float32)] * 2


def test_the_factor_takes_over_from_a_slow_diagonal_and_no_answer_is_unconverged(monkeypatch):
    table, vertices, labels = shuffled(*family("power law", 12_000), 20)
    arguments = dd.from_pandas(table, 2), vertices, labels, "harmonic", 4
    monkeypatch.setattr(solver, "CHEAP_FACTOR", 0)
    assert not Run(*arguments).solvers[0].factored
    monkeypatch.setattr(solver, "FIRST_STEPS", 3)
    run = Run(*arguments)
    assert run.solvers[0].factored
    assert agreement(run.frame(False).compute(), sl.label(table, vertices, labels, "harmonic")) >= 0.999
    monkeypatch.setattr(solver, "MOST_STEPS", 3)
    with pytest.raises(sl.ConvergenceError, match="did not converge"):
        Run(*arguments)


def test_single_precision_leaves_no_error_along_a_long_path(monkeypatch):
    monkeypatch.setattr(solver, "CHEAP_FACTOR", 0)
    path = pd.DataFrame({"source": range(99_999), "target": range(1, 100_000)})
    predicted = label(dd.from_pandas(path, 2), [0, 99_999], [0, 1], "harmonic", scores=True, parts=2).compute()
    assert np.allclose(predicted["score_1"], predicted["vertex"] / 99_999, rtol=0, atol=1e-5)
