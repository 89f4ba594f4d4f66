"""Spanning trees, and the learners on spines."""

import numpy as np
import pytest
from report import duration, table, times, versus
from scipy.sparse import csgraph
from sortedcontainers import SortedList
from workloads import load, pick, random_pass

import spinelearn as sl
from spinelearn import generators, reference
from spinelearn.reference import trees

N = 10**6
REAL = ["cora", "citeseer", "pubmed", "polblogs", "email_eu_core", "mnist_10nn"]


def game(n):
    """A path in 100 stretches of alternating class, with 5% of the labels flipped, in random order."""
    labels = (np.arange(n) * 100 // n % 2) ^ (np.random.default_rng(1).random(n) < 0.05)
    return generators.path(n)[0], *random_pass(labels)


def sorted_list_loop(positions, labels):
    seen, label_at, mistakes = SortedList(), {}, 0
    for position, label in zip(positions, labels):
        index, guess = seen.bisect_left(position), None
        if label_at:
            left, right = seen[max(index - 1, 0)], seen[min(index, len(label_at) - 1)]
            guess = label_at[left if position - left <= right - position else right]
        mistakes += guess != label
        seen.add(position)
        label_at[position] = label
    return mistakes


def python_loop(learner, vertices, labels):
    mistakes = 0
    for vertex, label in zip(vertices, labels):
        mistakes += learner.predict_one(vertex) != label
        learner.learn_one(vertex, label)
    return mistakes


def test_sorted_list(measure):
    vertices, labels = (array.tolist() for array in game(N)[1:])
    assert (
        measure("trial", "`SortedList` loop", lambda: sorted_list_loop(vertices, labels), rounds=3, scale=1 / N) < N / 5
    )


def test_python_loop(measure):
    graph, *stream = game(N)
    vertices, labels = (array.tolist() for array in stream)
    name = "`Spine.predict_one` + `learn_one`"
    assert (
        measure("trial", name, lambda s: python_loop(s, vertices, labels), lambda: sl.Spine(graph), scale=1 / N) < N / 5
    )


@pytest.mark.parametrize(
    ("name", "kind", "n", "trials"),
    [
        ("`Spine.run`", sl.Spine, N, N),
        ("`Spine.run`, 10⁷ vertices", sl.Spine, 10 * N, 10 * N),
        ("`NoisySpine.run`", sl.NoisySpine, N, N),
        ("`reference.Spine.run`", reference.Spine, N, N),
        ("`reference.NoisySpine.run`, first 5,000 trials", reference.NoisySpine, N, 5000),
    ],
)
def test_run(measure, name, kind, n, trials):
    graph, vertices, labels = game(n)

    def prepared():
        learner = kind(graph)
        if trials < n:  # keep the building of the stacks out of so short a sample
            learner.learn_many([0, n - 1], [0, 1])
        return learner

    def play(learner):
        return learner.run(vertices[:trials], labels[:trials])

    rounds = 1 if "reference" in name else 7
    assert measure("trial", name, play, prepared, rounds, scale=1 / trials).mistakes < trials / 5


def test_run_with_set_up(measure):
    graph, vertices, labels = game(N)
    name = "`Spine.run`, building the spine included"
    assert measure("trial", name, lambda: sl.Spine(graph).run(vertices, labels), rounds=7, scale=1 / N).mistakes < N / 5


@pytest.mark.parametrize("contender", ["spinelearn", "SciPy", "reference"])
@pytest.mark.parametrize(
    "name", ["star, 10⁵", "path, 10⁶", "grid 1000²", "power law, 500,000", "cliques, 100 of 100", "cora", "mnist_10nn"]
)
def test_depth_first(measure, name, contender):
    matrix = load(name)[0]
    graph = sl.Graph(matrix)
    search = {
        "spinelearn": lambda: sl.linearize(graph),
        "SciPy": lambda: csgraph.depth_first_order(matrix, 0, return_predecessors=False),
        "reference": lambda: reference.linearize(graph),
    }[contender]
    rounds = 1 if contender == "reference" or (contender == "SciPy" and "star" in name) else 9
    assert np.array_equal(measure(f"dfs: {name}", contender, search, rounds=rounds), sl.linearize(graph))


@pytest.mark.parametrize(
    ("job", "contender"),
    [("strong tree", who) for who in ("spinelearn", "SciPy", "reference")]
    + [("random tree", who) for who in ("spinelearn", "reference")],
)
def test_trees(measure, job, contender):
    matrix = load("facebook_pages")[0]
    graph = sl.Graph(matrix)

    def with_scipy():
        scale = 1 / np.sqrt(np.diff(matrix.indptr))
        scores = (matrix + (matrix @ matrix).multiply(matrix)).multiply(scale).multiply(scale[:, None])
        return csgraph.minimum_spanning_tree(-scores).data

    twin = trees.strong_tree if job == "strong tree" else trees.random_tree
    build = {
        "spinelearn": lambda: sl.linearize(graph, job.split()[0])[1:],
        "SciPy": with_scipy,
        "reference": lambda: twin(graph),
    }
    assert len(measure(f"job: {job} of facebook_pages", contender, build[contender], rounds=3)) == graph.n_vertices - 1


@pytest.mark.parametrize("contender", ["spinelearn", "GraphLearning, one fit", "reference"])
def test_committee(measure, contender):
    matrix, labels = load("mnist_10nn")
    group, stream = "job: `Committee`, set-up and 70,000 trials on mnist_10nn", random_pass(labels)
    if contender.startswith("GraphLearning"):
        ssl, known = pytest.importorskip("graphlearning").ssl, pick(labels, 10)
        assert len(measure(group, contender, lambda: ssl.laplace(matrix).fit_predict(known, labels[known]))) == 70_000
    else:
        kind, rounds = (sl.Committee, 7) if contender == "spinelearn" else (reference.Committee, 1)
        assert measure(group, contender, lambda: kind(matrix).run(*stream), rounds=rounds).wrong.mean() < 0.028


@pytest.mark.parametrize("method", ["spine", "noisy-spine", "committee"])
@pytest.mark.parametrize("name", REAL)
def test_mistakes(measure, name, method):
    matrix, labels = load(name)

    def passes():
        return [sl.make_learner(matrix, method, seed=s).run(*random_pass(labels, s)).wrong.mean() for s in range(5)]

    rate = float(np.mean(measure(f"mistakes: {method}", name, passes, rounds=1)))
    measure.note(rate=rate)
    assert rate < 0.5


def tables(results):
    trial = {name: entry["seconds"] for name, entry in results["trial"].items()}
    rows = [[name, duration(seconds), times(trial["`SortedList` loop"] / seconds)] for name, seconds in trial.items()]
    rates = [
        [f"`{group.split()[1]}`", *(f"{100 * entries[name]['rate']:.1f}" for name in REAL)]
        for group, entries in results.items()
        if group.startswith("mistakes")
    ]
    return {
        "trials": table(["10⁶ vertices, two classes, random order", "a trial", "speed-up"], rows),
        "dfs": versus(results, "dfs: ", "depth-first spine"),
        "spine jobs": versus(results, "job: "),
        "spine mistakes": table(["mistakes, %", *REAL], rates),
    }
