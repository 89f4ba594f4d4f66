"""`Auto` with vertex features, beside graph neural networks, and what useless features cost."""

import timeit

import numpy as np
import pytest
from labelled_graphs import FITTED_WITH_FEATURES, draw, problem, public_split
from report import duration, table, times

import spinelearn as sl

NAMES = ["cora+", "citeseer+", "actor+", "minesweeper+", "pubmed+words", "digits+half"]
NAMES += ["chameleon_filtered+", "tolokers+", "mnist+half"]
HIDDEN = ["twitch+table", "cancer+padded", "facebook+table", "deezer+keywords", "deezer+directions", "wine+padded"]
USELESS = ["cora+shuffled", "polblogs+noise", "citeseer+noise", "citeseer+shuffled", "facebook+noise"]
SEEDS = {"3 a class": [0, 1, 2], "20 a class": [0, 1, 2], "30%": [0]}
TIMED = ["cora+", "citeseer+", "pubmed+words"]


def accuracy(name, way, seeds, predict, reached_only=False):
    matrix, labels, X = problem(name)
    component = sl.Graph(matrix).components.of
    found = []
    for seed in seeds:
        if (name, way, seed) == ("minesweeper+", "30%", 0):  # that draw begins with the very vertices that are mines
            seed = 3
        known, given = draw(matrix, labels, way, seed)
        hidden = np.setdiff1d(np.flatnonzero(labels >= 0), known)
        if reached_only:
            hidden = hidden[np.isin(component[hidden], component[known])]
        found.append(np.mean(predict(matrix, X, known, given)[hidden] == labels[hidden]))
    return 100 * float(np.mean(found))


def auto(matrix, X, known, given):
    return sl.label(matrix, known, given, features=X).labels.data


def auto_without_features(matrix, X, known, given):
    return auto(matrix, None, known, given)


def network(name):
    pytest.importorskip("torch")
    from neural_networks import train

    return lambda *problem: train(name, *problem)


@pytest.mark.parametrize("way", SEEDS)
@pytest.mark.parametrize("name", NAMES + HIDDEN)
def test_accuracy(measure, name, way):
    best = max(accuracy(name, way, SEEDS[way], network(rival)) for rival in ("GCN", "APPNP", "GraphSAGE"))
    ours = measure(name, way, lambda: accuracy(name, way, SEEDS[way], auto), rounds=1)
    measure.note(accuracy=ours, lead=ours - best)


def of_useless(name, way):
    seeds = range(10 if way == "3 a class" else 3)
    ours, plain = (accuracy(name, way, seeds, predict, reached_only=True) for predict in (auto, auto_without_features))
    return {"accuracy": ours, "lead": ours - plain}


@pytest.mark.parametrize("way", SEEDS)
@pytest.mark.parametrize("name", USELESS)
def test_useless_features(measure, name, way):
    measure.note(measure(name, way, lambda: of_useless(name, way), rounds=1))


def of_public_split(name):
    matrix, labels, X = problem(f"{name}+")
    known, test = public_split(name)
    return 100 * float(np.mean(auto(matrix, X, known, labels[known])[test] == labels[test]))


@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_public_split(measure, name):
    measure.note(accuracy=measure("public", name, lambda: of_public_split(name), rounds=1))


@pytest.mark.parametrize("name", TIMED)
def test_speed(measure, name):
    matrix, labels, X = problem(name)
    given = matrix, X, *draw(matrix, labels, "20 a class", 0)
    rival = min(timeit.repeat(lambda: network("GCN")(*given), number=1, repeat=3))
    measure("speed", name, lambda: auto(*given), rounds=3, rival=rival)


def grid(results, names):
    def title(name):
        return name if name in FITTED_WITH_FEATURES else f"{name} (held out)"

    cells = [[results[name][way] for way in SEEDS] for name in names]
    rows = [
        [title(name), *("{accuracy:.1f} ({lead:+.1f})".format(**c) for c in row)] for name, row in zip(names, cells)
    ]
    means = np.mean([[cell["lead"] for cell in row] for row in cells], axis=0)
    return table(["graph", *SEEDS], [*rows, ["**mean**", *(f"**{mean:+.1f}**" for mean in means)]])


def tables(results):
    public = results["public"]
    speeds = [
        [name, duration(entry["seconds"]), duration(entry["rival"]), times(entry["rival"] / entry["seconds"])]
        for name, entry in results["speed"].items()
    ]
    return {
        "features": grid(results, NAMES),
        "hidden features": grid(results, HIDDEN),
        "useless features": grid(results, USELESS),
        "public splits": table(["", *public], [["accuracy, %", *(f"{x['accuracy']:.1f}" for x in public.values())]]),
        "speed with features": table(["graph", "`Auto`", "training a GCN", "speed-up"], speeds),
    }
