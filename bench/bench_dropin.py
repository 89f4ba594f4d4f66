"""The drop-in interfaces, the reader and start-up."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from networkx.algorithms import node_classification
from report import duration, figure, table, times, versus
from shared_data import points
from sklearn import semi_supervised
from workloads import load, pick

import spinelearn as sl
import spinelearn.node_classification
import spinelearn.semi_supervised

MODULES = {"spinelearn": sl.semi_supervised, "scikit-learn": semi_supervised}


def hidden(labels):
    known, y = pick(labels, 10), np.full(len(labels), -1)
    y[known] = labels[known]
    return y


@pytest.mark.parametrize("contender", MODULES)
def test_graph_given(measure, contender):
    matrix, labels = load("mnist_10nn")
    X, y = np.arange(70_000.0)[:, None], hidden(labels)
    model = MODULES[contender].LabelPropagation(kernel=lambda a, b: matrix.copy())
    rounds = 5 if contender == "spinelearn" else 1
    measure("job: `LabelPropagation`, mnist_10nn as the kernel", contender, lambda: model.fit(X, y), rounds=rounds)
    assert np.mean(model.transduction_ == labels) > 0.6


@pytest.mark.parametrize(
    ("kind", "kernel", "contender"),
    [
        (kind, kernel, who)
        for kind in ("LabelPropagation", "LabelSpreading")
        for kernel in ("rbf", "knn")
        for who in MODULES
    ]
    + [("GraphClassifier", "", "spinelearn")],
)
def test_features(measure, kind, kernel, contender):
    X, labels = points("usps")
    y, model = hidden(labels), getattr(MODULES[contender], kind)(*[kernel] * bool(kernel))
    rounds = 1 if (kind, kernel, contender) == ("LabelPropagation", "rbf", "scikit-learn") else 2
    measure(f"usps: `{kind}({kernel and repr(kernel)})`", contender, lambda: model.fit(X, y), rounds=rounds)
    measure.note(accuracy=float(np.mean((model.transduction_ == labels)[y < 0])))
    assert len(model.transduction_) == len(y)


@pytest.mark.parametrize("contender", ["spinelearn", "networkx"])
def test_networkx(measure, contender):
    matrix, labels = load("mnist_10nn")
    graph, module = (
        nx.from_scipy_sparse_array(matrix),
        sl.node_classification if contender == "spinelearn" else node_classification,
    )
    nx.set_node_attributes(graph, {int(v): int(labels[v]) for v in pick(labels, 10)}, "label")
    found = measure(
        "job: `harmonic_function`, mnist_10nn in networkx", contender, lambda: module.harmonic_function(graph), rounds=2
    )
    assert np.mean(found == labels) > 0.6


READ = """
import sys, time, {module} as library, pyarrow.csv, pyarrow.compute
from spinelearn._utils.memory import peak_bytes
before, start = peak_bytes(), time.perf_counter()
library.{function}(sys.argv[1]{options})
print(time.perf_counter() - start, peak_bytes() - before)
"""


@pytest.fixture(scope="module")
def edge_list(tmp_path_factory):
    import pyarrow as pa
    from pyarrow import csv

    path, ends = (
        tmp_path_factory.mktemp("read") / "edges.txt",
        np.random.default_rng(0).integers(10**6, size=(2, 10**7)),
    )
    csv.write_csv(pa.table(list(ends), ["a", "b"]), path, csv.WriteOptions(include_header=False, delimiter=" "))
    return path


@pytest.mark.parametrize("contender", ["spinelearn", "networkx"])
def test_reading(measure, edge_list, contender):
    function, options = ("read_graph", "") if contender == "spinelearn" else ("read_edgelist", ", nodetype=int")
    program = (
        READ.format(module=contender, function=function, options=options) + "import os; sys.stdout.flush(); os._exit(0)"
    )
    outputs = []

    def read():
        outputs.append(subprocess.check_output([sys.executable, "-c", program, edge_list]).split())

    measure("read", contender, read, rounds=3 if contender == "spinelearn" else 1)
    seconds, peak = np.array(outputs, float).min(axis=0)
    measure.note(inside=seconds, bytes=peak / 10**7)
    assert seconds > 0


@pytest.mark.parametrize("command", ["import scipy.sparse", "import spinelearn", "spinelearn label"])
def test_start_up(measure, tmp_path, command):
    (tmp_path / "edges.txt").write_text("a b\nb c\nc d\n")
    (tmp_path / "labels.txt").write_text("a x\nd y\n")
    arguments = ["-c", command] if "import" in command else ["-m", *command.split(), "edges.txt", "labels.txt"]
    done = measure(
        "start",
        command,
        lambda: subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True),
        rounds=8,
    )
    assert done.returncode == 0


def tables(results):
    def cell(entry):
        return f"{duration(entry['seconds'])}, {entry['accuracy']:.1%} right" if entry else ""

    usps = [
        [
            group.removeprefix("usps: "),
            cell(e["spinelearn"]),
            cell(e.get("scikit-learn")),
            times(e["scikit-learn"]["seconds"] / e["spinelearn"]["seconds"]) if len(e) > 1 else "",
        ]
        for group, e in results.items()
        if group.startswith("usps")
    ]
    base, slow = results["start"]["import scipy.sparse"]["seconds"], results["read"]["networkx"]["inside"]
    start = [[f"`{name}`", duration(e["seconds"]), times(e["seconds"] / base)] for name, e in results["start"].items()]
    read = [
        [name, duration(e["inside"]), times(slow / e["inside"]), figure(e["bytes"])]
        for name, e in results["read"].items()
    ]
    return {
        "drop-in": versus(results, "job: "),
        "usps": table(["usps, 10 labels a class", "spinelearn", "scikit-learn", "speed-up"], usps),
        "reading": table(["10⁷ edges of text", "time", "speed-up", "peak bytes an edge"], read),
        "start-up": table(["command", "time", "ratio"], start),
    }
