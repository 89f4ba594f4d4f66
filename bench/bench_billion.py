"""Build a graph of 1.1 × 10⁹ edges on disk, and play a pass of `Spine` on it.

It needs 23 GB in the temporary folder, and 14 GiB of memory. BILLION_SHARE=0.01 rehearses with that share of the size.
"""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from report import duration, figure, table

import spinelearn as sl
from spinelearn._utils.memory import peak_bytes

SHARE = float(os.environ.get("BILLION_SHARE", "1"))
COMMUNITY = 20_000  # vertices
VERTICES = round(300 * SHARE) * COMMUNITY
CHUNKS = round(1125 * SHARE)
CHUNK = 10**6  # edges
CLASSES = 10


def chunks():
    """Edges in random order, of which nine in ten stay in a community."""
    rng = np.random.default_rng(0)
    for _ in range(CHUNKS):
        source = rng.integers(0, VERTICES, CHUNK, np.int32)
        target = source - source % COMMUNITY + rng.integers(0, COMMUNITY, CHUNK, np.int32)
        target[::10] = rng.integers(0, VERTICES, CHUNK // 10, np.int32)
        yield source, target


def build(path):
    sl.build_graph_file(path, chunks())
    yield "`build_graph_file`, with making the edges", f"a file of {figure(path.stat().st_size / 1e9)} GB"


def play(path):
    graph = sl.load(path, mmap=True)
    assert SHARE < 1 or graph.n_edges > 1.1e9
    yield "`load(mmap=True)`, with its checks", f"{graph.n_vertices:,} vertices, {graph.n_edges:,} edges"
    for tree in "dfs", "strong":
        learner = sl.Spine(graph, tree)
        yield f'`Spine(graph, "{tree}")`', ""
        order = np.random.default_rng(0).permutation(graph.n_vertices)
        trials = learner.run(order, order // COMMUNITY % CLASSES)
        yield "`run` over every vertex", f"{trials.mistakes:,} mistakes"


def timed(steps, path):
    """For each step: its name, seconds, processor seconds, the process's peak bytes so far, and its result."""
    rows = []
    clocks = time.perf_counter(), time.process_time()
    for name, result in steps(path):
        before, clocks = clocks, (time.perf_counter(), time.process_time())
        rows.append([name, clocks[0] - before[0], clocks[1] - before[1], peak_bytes(), result])
        print(rows[-1], flush=True)
    return rows


def test_billion(measure, tmp_path):
    def both():
        path = tmp_path / "graph.spl"
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
                return [row for steps in (build, play) for row in pool.submit(timed, steps, path).result()]
        finally:
            path.unlink(missing_ok=True)

    measure.note(rows=measure("billion", "spine", both, rounds=1))


def tables(results):
    lines = [
        [name, duration(seconds), duration(processor), figure(peak / 2**30), result]
        for name, seconds, processor, peak, result in results["billion"]["spine"]["rows"]
    ]
    return {"billion": table(["step", "time", "processor time", "peak GiB", "result"], lines)}
