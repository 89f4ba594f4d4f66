"""Dense linear algebra."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import spinelearn as sl
from spinelearn import generators
from spinelearn._utils import dense
from spinelearn.solvers.plaplace import matrix_map
from spinelearn.solvers.resistance.effective import incidence

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, timers and /proc")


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
