"""Vertices that arrive one at a time, with their edges: `Committee` beside a new harmonic fit at every arrival."""

import time
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from report import duration, figure, table, times
from workloads import load

import spinelearn as sl

LABELLED = 0.2
NETWORKS = ["cora", "citeseer", "pubmed", "polblogs", "facebook_pages", "deezer_europe", "twitch_engb", "us_counties"]
FITS = 600  # arrivals, spread evenly, at which the harmonic function is fitted
EDGES = [10**4, 10**5, 10**6, 10**7]


class Arrivals:
    """A graph in random order. Each vertex brings its edges to the earlier ones."""

    def __init__(self, matrix, labels, seed=0):
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(labels))
        self.matrix = matrix[order][:, order]
        self.labels = labels[order]
        self.told = (rng.random(len(labels)) < LABELLED) & (self.labels >= 0)
        self.earlier = sp.tril(self.matrix, -1).tocsr()

    def known_before(self, v):
        known = np.flatnonzero(self.told[:v])
        return known, self.labels[known]

    def play(self, first, clock=None):
        """The committee's guess at each arrival from `first` on. `clock` gets the time at which each one ends."""
        learner = sl.Committee(self.matrix[:first, :first])
        learner.learn_many(*self.known_before(first))
        bounds, indices = self.earlier.indptr.tolist(), self.earlier.indices
        guesses = []
        for v, label, told in zip(
            range(first, len(self.told)), self.labels[first:].tolist(), self.told[first:].tolist()
        ):
            learner.add_edges(v, indices[bounds[v] : bounds[v + 1]].tolist())
            guesses.append(learner.predict_one(v))
            if told:
                learner.learn_one(v, label)
            if clock is not None:
                clock.append(time.perf_counter())
        return guesses

    def refit(self, v):
        return sl.label(self.matrix[: v + 1, : v + 1], *self.known_before(v), "harmonic").labels.tolist()[v]


@cache
def network(name):
    return Arrivals(*load(name))


@pytest.mark.parametrize("contender", ["spinelearn", "harmonic refits"])
@pytest.mark.parametrize("name", NETWORKS)
def test_half_arrives(measure, name, contender):
    """Both are scored on the same arrivals. The refits' time is scaled up to all of them."""
    arrivals = network(name)
    n = len(arrivals.labels)
    first = n // 2
    sample = np.unique(np.linspace(first, n - 1, FITS).astype(int))
    sample = sample[arrivals.labels[sample] >= 0]
    if contender == "spinelearn":
        guesses = np.array(measure(name, contender, lambda: arrivals.play(first), rounds=3))[sample - first]
    else:
        scale = (n - first) / len(sample)
        guesses = np.array(measure(name, contender, lambda: [*map(arrivals.refit, sample)], rounds=1, scale=scale))
    right = np.mean(guesses == arrivals.labels[sample])
    measure.note(right=100 * right, arrivals=n - first)
    assert right > 0.3


@pytest.mark.parametrize("start", ["half", "nothing"])
@pytest.mark.parametrize("edges", EDGES)
def test_scale(measure, edges, start):
    graph, labels = sl.generators.power_law(edges // 6)
    arrivals, clock = Arrivals(graph.adjacency, labels), []
    first = len(labels) // 2 if start == "half" else 0
    guesses = measure(f"scale {edges}", start, lambda: arrivals.play(first, clock), rounds=1)
    measure.note(arrivals=len(guesses), pause=float(np.diff(clock).max()))
    assert np.mean(np.array(guesses) == arrivals.labels[first:]) > 0.4


def tables(results):
    networks = []
    for name in NETWORKS:
        ours, refits = results[name]["spinelearn"], results[name]["harmonic refits"]
        each = [duration(entry["seconds"] / entry["arrivals"]) for entry in (ours, refits)]
        networks.append(
            [name, *each, times(refits["seconds"] / ours["seconds"]), *(figure(e["right"]) for e in (ours, refits))]
        )
    scale = []
    for edges in EDGES:
        entries = [results[f"scale {edges}"][start] for start in ("half", "nothing")]
        cells = [duration(value) for e in entries for value in (e["seconds"] / e["arrivals"], e["pause"])]
        scale.append([f"{edges:,}", *cells])
    return {
        "growth": table(["network", "`Committee`", "harmonic fit", "speed-up", "right, %", "harmonic, %"], networks),
        "growth scale": table(["edges", "from half", "longest pause", "from nothing", "longest pause"], scale),
    }
