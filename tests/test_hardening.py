"""Interrupts, forks, memory, and fuzzed files."""

import contextlib
import json
import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from games import random_graph
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import spinelearn as sl
from spinelearn import dense, generators
from spinelearn.graph.files import table
from spinelearn.solvers import matrix_map
from spinelearn.solvers.effective import incidence
from spinelearn.storage import container

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, timers and /proc")
fuzz = settings(
    max_examples=400, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)


@contextlib.contextmanager
def interrupted_after(seconds):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@linux
@pytest.mark.parametrize("method", ["committee", "noisy-spine", "harmonic", "auto", "p-seminorm", "mincut", "pounce"])
def test_an_interrupted_learner_is_still_valid(method):
    graph, labels = generators.grid(120, 120)
    order, learner = np.random.default_rng(0).permutation(14_400), sl.make_learner(graph, method)
    with interrupted_after(0.15):
        while True:
            learner.run(order, labels[order])
    known = learner.state().arrays["rows"]
    assert set(known) == set(order[: len(known)])
    learner.learn_many(order[:30], labels[order[:30]])
    assert np.array_equal(learner.predict_many().labels, learner.restore(learner.state()).predict_many().labels)


@linux
def test_an_interrupt_kills_a_dense_factorisation():
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    before = children.read_text()
    with interrupted_after(0.3):
        dense.factorised(np.linalg.eigh, np.random.default_rng(0).random((3000, 3000)))
    assert children.read_text() == before


def test_a_factorisation_in_a_child_answers_raises_or_is_said_to_have_died():
    assert dense.factorised(np.linalg.eigvalsh, np.diag([2.0, 1.0]), 0).tolist() == [1, 2]
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        dense.factorised(np.linalg.inv, np.zeros((2, 2)), 0)
    with pytest.raises(MemoryError, match="died"):
        dense.factorised(exec, "import os; os._exit(1)", 0)


@pytest.mark.parametrize("work", [0, dense.WORK])
def test_a_seminorm_is_the_same_here_and_in_a_child(monkeypatch, work):
    monkeypatch.setattr(matrix_map, "WORK", work)
    graph = generators.grid(40, 40)[0]
    found = sl.interpolate_seminorm(incidence(graph, 1), [0, 1599], [0, 1], 1.5)
    assert found.energy == pytest.approx(sl.interpolate(graph, [0, 1599], [0, 1], 1.5).energy, rel=1e-5)
    assert found.currents.shape == (graph.n_edges,)


def fit(method):
    graph, labels = generators.grid(150, 150)
    return sl.label(graph, range(0, 22_500, 997), labels[::997], method).labels.tolist()


@linux
@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_and_joblib_after_threads_have_run():
    methods = ["committee", "auto", "p-seminorm"]
    expected = list(map(fit, methods))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(fit, methods).get(120) == expected
    learner = sl.Committee(generators.path(9)[0])
    learner.learn_many([0, 8], ["a", "b"])
    assert joblib.Parallel(2)(joblib.delayed(learner.predict_one)(v) for v in (1, 7)) == ["a", "b"]


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


@linux
@pytest.mark.parametrize("method", ["spine", "noisy-spine", "committee", "shazoo", "harmonic"])
def test_memory_stays_flat_over_ten_million_trials(method):
    rng, learner = np.random.default_rng(0), sl.make_learner(random_graph(0, 50), method)
    vertices, labels = rng.integers(50, size=(2, 10**6), dtype=np.int32)
    state = []
    for _ in range(10):
        learner.run(vertices, labels % 2)
        state.append(resident())
    if "asan" in Path("/proc/self/maps").read_text():
        pytest.skip("AddressSanitizer holds on to freed memory")
    assert state[-1] - state[2] < 2**24


SHORT_OF_MEMORY = """
import resource, numpy as np, spinelearn as sl
graph, labels = sl.generators.grid(400, 400)
known, failures = np.arange(0, 160_000, 999), 0
for megabytes in 1, 3, 8, 14, 20, 28, 40:
    for method in "committee", "harmonic", "shazoo", "mincut":
        used = int(open("/proc/self/statm").read().split()[0]) * 4096
        resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, -1))
        try:
            sl.label(graph, known, labels[known], method, n_jobs=1)
        except MemoryError:
            failures += 1
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
print(failures)
"""


@linux
def test_a_failed_allocation_is_a_memory_error():
    if "asan" in Path("/proc/self/maps").read_text():
        pytest.skip("AddressSanitizer needs unlimited address space")
    assert int(subprocess.run([sys.executable, "-c", SHORT_OF_MEMORY], capture_output=True, check=True).stdout) > 0


PIECES = ["1", "2", "-3", "07", "1.5", "1,5", "1e999", "a", "é", "source", "id", "label", "weight", "#", "%", '"', "{}"]
TEXT = st.lists(st.sampled_from([*PIECES, *"  \t\t,,;|\n\n\n\n\r", "\r\n", "\xa0", "\x0c"]), max_size=40).map("".join)
CELLS = st.lists(st.sampled_from([*PIECES[:9], "", " a ", '"a b"', '"a""b"', "# c"]), min_size=2, max_size=3)
TABLES = st.builds(
    lambda rows, mark: "\n".join(map(mark.join, rows)), st.lists(CELLS, max_size=5), st.sampled_from(" \t,;")
)


@fuzz
@given(
    text=TEXT | TABLES, suffix=st.sampled_from(["csv", "csv", "csv", "mtx", "gml", "graphml", "npz", "parquet", "gz"])
)
def test_any_text_is_read_or_refused_by_name(tmp_path, text, suffix):
    path = tmp_path / f"fuzz.{suffix}"
    path.write_bytes(
        (("%%MatrixMarket matrix coordinate real general\n2 2 1\n" if suffix == "mtx" else "") + text).encode()
    )
    for read in sl.read_graph, sl.read_labels:
        try:
            assert read(path) is not None
        except ValueError as error:
            assert "fuzz." in str(error)


@fuzz
@given(text=TEXT | TABLES)
def test_the_quick_parser_agrees_with_the_general_one(text):
    layout = table.layouts.detect(text, None, None, "#%", 2)
    quick = table._parse_regular(text, layout, "#%")
    if quick is not None:
        general = table._parse_any(text, layout, "#%", "fuzz")
        assert [column.to_pylist() for column in quick] == [column.to_pylist() for column in general]


VALUES = st.sampled_from(
    [None, True, -1, 0, 1, 2, 13, 14, 2**31 - 1, 10**12, 0.5, "dfs", "x", [], {"list": []}, {"a": 1}]
)


@fuzz
@given(saved=st.sampled_from(sorted(Path(__file__).parent.glob("saved/*.spl"))), data=st.data())
def test_a_forged_file_loads_safely_or_is_refused(tmp_path, saved, data):
    """The checksums are made to fit, so that the damage reaches what lies behind them."""
    document, arrays = container.read(saved, False)
    name = data.draw(st.sampled_from([*arrays, "document", "document"]))
    if name == "document":
        node = document
        while True:
            key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
            if not isinstance(node[key], dict | list) or not node[key] or not data.draw(st.integers(0, 9)):
                break
            node = node[key]
        node[key] = json.loads(json.dumps(data.draw(VALUES)))
    elif arrays[name].size and data.draw(st.integers(0, 4)):
        arrays[name] = arrays[name].copy()
        arrays[name].flat[data.draw(st.integers(0, arrays[name].size - 1))] = data.draw(
            st.sampled_from([-1, 0, 1, 2, 13, 14, 2**31 - 1])
        )
    else:
        arrays[name] = data.draw(
            st.sampled_from([arrays[name][1:], arrays[name].astype(float), np.ones((2, 3), np.int64)])
        )
    container.write(tmp_path / "forged.spl", document, arrays)
    try:
        item = sl.load(tmp_path / "forged.spl")
    except ValueError as error:
        assert "forged.spl" in str(error)
    else:
        with contextlib.suppress(ValueError, TypeError, ArithmeticError):
            assert len(item.run(item.graph.vertices[:5], [item.classes[0]] * 5)) == 5
