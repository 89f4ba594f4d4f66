"""Memory stays bounded, and running out of it is an error."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from games import random_graph

import spinelearn as sl

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, timers and /proc")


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
