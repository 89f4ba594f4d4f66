"""The manual's table of methods: what each declares, and its accuracy on cora."""

import numpy as np
import pytest
from report import duration, table
from workloads import load, pick, random_pass

import spinelearn as sl

COVER = "N(ρ) + 4 cut ρ"
SUMMARIES = {  # guarantee, and the cost of a batch and of a trial
    "auto": ("", "2 solves, of up to 5 k columns", "a batch"),
    "committee": ("2 × spine + 9", "16 trees", "16 log n + degree"),
    "spine": ("O(cut log(n / cut))", "a tree", "log n"),
    "noisy-spine": ("as spine, plus O(label errors)", "a tree", "log n; a window of labels for k > 2"),
    "harmonic": (COVER, "a solve", "local, or a solve"),
    "support-tree": (f"about {COVER}, and O(cut log² n (log log n)²)", "a solve", "local, or a solve"),
    "poisson": ("", "a solve", "a batch"),
    "poisson-mbo": ("", "a solve and up to 800 products", "a batch"),
    "regularized": ("", "2 solves", "a batch"),
    "consistency": ("", "a solve", "a batch"),
    "gaussian-field": ("", "a solve", "a batch"),
    "spectral-transducer": ("", "tens of solves a class", "a batch"),
    "perceptron": ("8 cut R + 2", "a solve an update", "a solve an update"),
    "pounce": (COVER, "2 solves a mistake", "2 solves a mistake"),
    "p-seminorm": ("O(cut² log diameter)", "about 10 solves a class", "a few local solves"),
    "p-projection": ("as p-seminorm", "solves for each vertex and anchor", "solves for each anchor"),
    "mincut": ("", "a flow a class", "a batch"),
    "shazoo": ("O(cut log diameter), no constant", "a tree", "about k log n"),
}


@pytest.mark.parametrize("method", sl.METHODS)
def test_batch(measure, method):
    matrix, labels = load("cora")
    options = {"p": 2} if method == "p-projection" else {}

    def accuracy(seed):
        known = pick(labels, 5, seed)
        return np.delete(sl.label(matrix, known, labels[known], method, **options).labels == labels, known).mean()

    found = float(
        np.mean(measure(method, "batch", lambda: [accuracy(seed) for seed in range(10)], rounds=1, scale=0.1))
    )
    measure.note(accuracy=found)
    assert found > 0.05


@pytest.mark.parametrize(
    "method", [method for method, costs in SUMMARIES.items() if costs[2] != "a batch" and method != "p-projection"]
)
def test_online(measure, method):
    matrix, labels = load("cora")
    trials = measure(method, "online", lambda: sl.make_learner(matrix, method).run(*random_pass(labels)), rounds=1)
    measure.note(accuracy=1 - float(trials.wrong.mean()))
    assert trials.wrong.mean() < 0.9


def tables(results):
    rows = []
    for method, kind in sl.METHODS.items():
        t = kind.traits
        flags = t.keeps_labels, t.counts_repeats, t.depends_on_order, not t.scale_invariant, t.probabilities
        traits = [
            name
            for name, flag in zip(["keeps labels", "counts repeats", "order", "unit", "probabilities"], flags)
            if flag
        ]
        found = [results[method].get(use) for use in ("batch", "online")]
        cells = [f"{100 * e['accuracy']:.0f}%, {duration(e['seconds'])}" if e else "" for e in found]
        cells[0] += " at p = 2" * (method == "p-projection")
        rows.append([f"`{kind.__name__}`, `{method}`", *SUMMARIES[method], *cells, ", ".join(traits)])
    header = ["class, `method=`", "guarantee", "a batch costs", "a trial costs", "batch", "online", "traits"]
    return {"methods": table(header, rows).replace("--:", "---")}
