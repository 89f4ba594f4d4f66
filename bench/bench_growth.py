"""Vertices that arrive one at a time, with their edges: `Committee` beside a new harmonic fit at every arrival."""

import time
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from labelled_graphs import problem
from report import duration, table, times
from workloads import load

import spinelearn as sl

LABELLED = 0.2
TUNED_ON = ["cora", "citeseer", "pubmed", "polblogs", "facebook_pages", "deezer_europe", "twitch_engb", "us_counties"]
NETWORKS = [*TUNED_ON, "email_eu_core", "chameleon_filtered+", "actor", "usps_10nn"]
FITS = 600  # arrivals, spread evenly, at which a fit is timed
MOST_STEPS = 400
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

    def harmonic_labels(self, arrivals):
        """What `refit` gives at each of `arrivals`, or -1, at a small part of its cost.

        A walk from each spreads over the graph as it then was, until one class has absorbed an unbeatable share.
        """
        end = arrivals.max() + 1
        matrix = sp.csr_array(self.matrix[:end, :end], dtype=np.float32)
        known, classes = self.known_before(end)
        by_class = sp.csr_array((np.ones(len(known)), (classes, np.arange(len(known)))), dtype=np.float32)
        has_arrived = (np.arange(end)[:, None] <= arrivals).astype(np.float32)  # a column for each walk
        scale = has_arrived / np.maximum(matrix @ has_arrived, 1e-30)
        mass = (np.arange(end)[:, None] == arrivals).astype(np.float32)
        votes = np.zeros((self.labels.max() + 1, len(arrivals)))
        walks = np.arange(len(arrivals))
        for step in range(MOST_STEPS):
            mass = matrix @ (mass * scale)
            absorbed = mass[known] * (known[:, None] < arrivals[walks])
            votes[: by_class.shape[0], walks] += by_class @ absorbed
            mass[known] -= absorbed
            if step % 4 == 3:
                second, first = np.sort(votes[:, walks], axis=0)[-2:]
                left = np.where(scale > 0, mass, 0).sum(axis=0)
                is_open = (first - second < left) & (left > 1e-5) & ((first > 0) | (step < 50))
                walks, mass, scale = walks[is_open], mass.compress(is_open, 1), scale.compress(is_open, 1)
            if not len(walks):
                break
        return np.where(votes.any(axis=0), votes.argmax(axis=0), -1)

    def refit(self, v):
        return sl.label(self.matrix[: v + 1, : v + 1], *self.known_before(v), "harmonic").labels.tolist()[v]


def labelled(name):
    return load(name) if name in TUNED_ON else problem(name)[:2]


@cache
def network(name):
    return Arrivals(*labelled(name))


@pytest.mark.parametrize("contender", ["spinelearn", "harmonic refits"])
@pytest.mark.parametrize("name", NETWORKS)
def test_half_arrives(measure, name, contender):
    """The refits' time is scaled up to all arrivals."""
    arrivals = network(name)
    n = len(arrivals.labels)
    first = n // 2
    if contender == "spinelearn":
        assert len(measure(name, contender, lambda: arrivals.play(first), rounds=5)) == n - first
    else:
        sample = np.unique(np.linspace(first, n - 1, FITS).astype(int))
        scale = (n - first) / len(sample)
        guesses = measure(name, contender, lambda: [*map(arrivals.refit, sample)], rounds=1, scale=scale)
        walked = [None if label < 0 else label for label in arrivals.harmonic_labels(sample[::5]).tolist()]
        assert np.mean(np.equal(guesses[::5], walked)) > 0.9  # they break ties differently
    measure.note(arrivals=n - first)


@pytest.mark.parametrize("name", NETWORKS)
def test_accuracy(measure, name):
    """Both are scored at every arrival. A small network has few, so it arrives in several orders."""
    matrix, labels = labelled(name)
    n = len(labels)

    def score(seed):
        arrivals = Arrivals(matrix, labels, seed)
        truth = arrivals.labels[n // 2 :]
        ours = np.array(arrivals.play(n // 2))
        blocks = np.array_split(np.arange(n // 2, n), n // 256)
        theirs = np.concatenate([arrivals.harmonic_labels(block) for block in blocks])
        return [100 * np.mean((guesses == truth)[truth >= 0]) for guesses in (ours, theirs)]

    right = np.array(measure(name, "accuracy", lambda: [*map(score, range(5 if n < 10_000 else 1))], rounds=1))
    measure.note(right=right.mean(axis=0).tolist(), worst=(right[:, 0] - right[:, 1]).min())
    assert right.min() > (30 if name in TUNED_ON else 15)  # on actor and chameleon, both can be at chance: 20%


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
        accuracy = results[name]["accuracy"]
        right = [*(f"{share:.1f}" for share in accuracy["right"]), f"{accuracy['worst']:+z.1f}"]
        title = name if name in TUNED_ON else f"{name.rstrip('+')} *"
        networks.append([title, *each, times(refits["seconds"] / ours["seconds"]), *right])
    scale = []
    for edges in EDGES:
        entries = [results[f"scale {edges}"][start] for start in ("half", "nothing")]
        cells = [duration(value) for e in entries for value in (e["seconds"] / e["arrivals"], e["pause"])]
        scale.append([f"{edges:,}", *cells])
    return {
        "growth": table(
            ["network", "`Committee`", "harmonic fit", "speed-up", "right, %", "harmonic, %", "worst order"], networks
        ),
        "growth scale": table(["edges", "from half", "longest pause", "from nothing", "longest pause"], scale),
    }
