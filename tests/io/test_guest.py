"""The readers keep to the limit on threads, survive a fork, and import no more than they need."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs Linux's list of threads")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An edge list that is large enough for threads."""
    path = tmp_path_factory.mktemp("large")
    frame = pd.DataFrame(10**12 + np.random.default_rng(0).integers(1000, size=(160_000, 2)), columns=["from", "to"])
    frame.to_csv(path / "edges.csv", index=False)
    frame.to_parquet(path / "edges.parquet")
    return path


def run(script, folder, **environment):
    command = [sys.executable, "-c", f"import os, sys, threading, time, spinelearn as sl\n{script}"]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr


def test_a_child_reads_while_a_thread_of_its_parent_does(folder):
    script = """
def read():
    return [sl.read_graph(name).n_vertices for name in ("edges.csv", "edges.parquet")]
def keep_reading():
    while not done:
        read()
done = False
sl.read_graph  # the parsers are not imported yet
busy = threading.Thread(target=keep_reading)
busy.start()
statuses = []
for _ in range(3):
    time.sleep(0.02)
    if (child := os.fork()) == 0:
        import signal
        signal.alarm(90)
        os._exit(read() != [1000, 1000])
    statuses.append(os.waitpid(child, 0)[1])
done = True
busy.join()
assert statuses == [0, 0, 0], statuses
"""
    run(script, folder)


def test_one_thread_and_no_pandas(folder):
    (folder / "named.csv").write_text("giver,taker,weight\nann,bo,0.5\nbo,cy,2\n")
    (folder / "labels.csv").write_text("who,what\nann,x\nbo,\ncy,y\n")
    script = """
import pyarrow
pyarrow.set_cpu_count(8)  # as on a large machine
sl.read_labels("labels.csv", graph=sl.read_graph("named.csv"))
before = len(os.listdir("/proc/self/task"))
sl.read_graph("edges.csv"), sl.read_graph("edges.parquet")
assert len(os.listdir("/proc/self/task")) <= before
assert "pandas" not in sys.modules
"""
    run(script, folder, OMP_NUM_THREADS="1")
