"""Labelling on a Dask cluster on loopback, beside one process: time, memory, steps and bytes."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from clusters import agreement, family, local_client, shuffled
from report import duration, figure, table, times

import spinelearn as sl

dd = pytest.importorskip("dask.dataframe")

KINDS = ["grid", "3-d kNN", "power law"]
METHODS = ["harmonic", "auto"]
TIMED = [(kind, 3, method) for kind in KINDS for method in METHODS] + [("power law", 3, "poisson")]
TIMED += [(kind, 30, method) for kind in KINDS[1:] for method in METHODS]
PARTS = [2, 4, 8, 16, 32, 64]
COUNTED_EDGES = 300_000
LABELS = 100


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A Parquet folder of so many million shuffled edges, and the labels. SPINELEARN_BENCH_CACHE keeps them."""
    root = Path(os.environ.get("SPINELEARN_BENCH_CACHE") or tmp_path_factory.mktemp("edges"))

    def store(kind, millions):
        folder = root / f"{kind} {millions}"
        label_file = Path(f"{folder}.npy")
        if not label_file.exists():
            edges, *known = shuffled(*family(kind, int(millions * 10**6)), LABELS)
            folder.mkdir(parents=True, exist_ok=True)
            size = -(-len(edges) // 16)
            for i in range(16):
                edges[i * size : (i + 1) * size].to_parquet(folder / f"part.{i}.parquet", index=False)
            np.save(label_file, known)
        return str(folder), *np.load(label_file)

    return store


def in_one_process(folder, vertices, labels, method):
    return sl.label(sl.Graph(pd.read_parquet(folder)), vertices, labels, method)


def on_cluster(folder, vertices, labels, method, parts=None):
    from spinelearn.dask.job import Run

    run = Run(dd.read_parquet(folder), vertices, labels, method, parts)
    return run, run.frame(scores=False)


def peak_bytes():
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def with_peak(*job):
    return in_one_process(*job), peak_bytes()


@pytest.fixture(scope="class")
def two_workers():
    from spinelearn.dask import label

    with local_client(2) as client:
        label(dd.from_dict({"source": [0, 1], "target": [1, 2]}, npartitions=2), [0, 2], [0, 1])  # imports
        yield client


class TestOnTwoWorkers:
    @pytest.mark.parametrize(("kind", "millions", "method"), TIMED)
    def test_time(self, measure, two_workers, stored, kind, millions, method):
        job = *stored(kind, millions), method
        began = time.perf_counter()
        expected = in_one_process(*job)
        alone = time.perf_counter() - began
        run, predicted = measure(f"time {kind}, {millions} × 10⁶", method, lambda: on_cluster(*job), rounds=1)
        share = agreement(predicted.compute(), expected)
        measure.note(alone=alone, agreement=share, steps=run.solvers[0].steps)
        assert share >= 0.999


@pytest.mark.parametrize(("method", "workers"), [("harmonic", 2), ("auto", 4)])
def test_memory(measure, stored, method, workers):
    job = *stored("3-d kNN", 30), method
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        expected, alone = fresh.submit(with_peak, *job).result()
    limit = int(0.45 * alone)
    with local_client(workers, memory_limit=limit) as client:
        processes = client.run(os.getpid)
        run, predicted = measure("memory", method, lambda: on_cluster(*job), rounds=1)
        share = agreement(predicted.compute(), expected)
        peak = max(client.run(peak_bytes).values())
        measure.note(alone=alone, workers=workers, limit=limit, peak=peak, parts=len(run.graph.parts), agreement=share)
        assert client.run(os.getpid) == processes and share >= 0.999


@pytest.mark.parametrize("parts", PARTS)
@pytest.mark.parametrize("kind", KINDS)
def test_parts(measure, stored, monkeypatch, kind, parts):
    """Counts do not depend on where the tasks run, so they run here. Parts are treated as large ones are."""
    from spinelearn.dask import schwarz, solver

    monkeypatch.setattr(solver, "CHEAP_FACTOR", 0)
    monkeypatch.setattr(schwarz, "factors_cheaply", lambda *_: kind != "power law")
    sent = {"border": 0, "coarse": 0}
    turn = solver._turn

    def counted_turn(correction, part, system, iterate, old, halo):
        sent["border"] += sum(message.nbytes for message in halo)
        sent["coarse"] += iterate.restricted[0].nbytes + correction[0].nbytes
        return turn(correction, part, system, iterate, old, halo)

    monkeypatch.setattr(solver, "_turn", counted_turn)
    job = *stored(kind, COUNTED_EDGES / 10**6), "harmonic", parts
    run, _ = measure(f"parts {kind}", str(parts), lambda: on_cluster(*job), rounds=1)
    steps = run.solvers[0].steps
    cut = sum(outline.cut for outline in run.graph.outlines) / run.graph.entries
    measure.note(steps=steps, cut=cut, **{name: total / steps for name, total in sent.items()})


def size(count):
    unit, scale = next((u, s) for u, s in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if count >= s)
    return f"{figure(count / scale)} {unit}"


def estimate(kind, counted):
    """From 64 parts to 10¹⁰ edges on as many. A border grows as a surface, or else with the graph."""
    growth = 10**10 / COUNTED_EDGES
    surface = {"grid": 1 / 2, "3-d kNN": 2 / 3, "power law": 1}[kind]
    border = counted["border"] * growth**surface
    coarse = counted["coarse"] * growth ** (1 / 2 if kind == "power law" else 1)
    return [kind, counted["steps"], size(border), size(coarse), size(counted["steps"] * (border + coarse))]


def tables(results):
    def percent(share):
        return f"{np.floor(share * 1e5) / 1e3:g}%"

    timed = [
        [
            group[5:],
            method,
            duration(x["alone"]),
            duration(x["seconds"]),
            times(x["seconds"] / x["alone"]),
            x["steps"],
            percent(x["agreement"]),
        ]
        for group, methods in results.items()
        for method, x in methods.items()
        if group.startswith("time ")
    ]
    memory = [
        [method, size(x["alone"]), x["workers"], size(x["limit"]), size(x["peak"]), x["parts"], percent(x["agreement"])]
        for method, x in results["memory"].items()
    ]
    counts = []
    for kind in KINDS:
        counted = [results[f"parts {kind}"][str(parts)] for parts in PARTS]
        counts.append([f"**{kind}**: steps", *(x["steps"] for x in counted)])
        counts.append(["edges that are cut", *(f"{x['cut']:.1%}" for x in counted)])
        counts.append(["borders, in a step", *(size(x["border"]) for x in counted)])
        counts.append(["coarse level, in a step", *(size(x["coarse"]) for x in counted)])
    return {
        "dask time": table(["graph, edges", "method", "one process", "two workers", "ratio", "steps", "agree"], timed),
        "dask memory": table(["method", "one process", "workers", "limit", "highest peak", "parts", "agree"], memory),
        "dask parts": table(["parts", *PARTS], counts),
        "dask estimate": table(
            ["estimate", "steps", "borders, in a step", "coarse level, in a step", "in all"],
            [estimate(kind, results[f"parts {kind}"]["64"]) for kind in KINDS],
        ),
    }
