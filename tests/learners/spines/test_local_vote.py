"""The spine learners on a growing graph: the local vote, rebuilds, and the sum of their bounds."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from games import random_graph
from shared_data import real_graph

import spinelearn as sl
from spinelearn import reference
from spinelearn.reference.spine import LabelledSpine

KINDS = [sl.Committee, sl.Spine, sl.NoisySpine, sl.Shazoo]


@pytest.mark.parametrize("kind", [sl.Committee, sl.Spine])
@pytest.mark.parametrize("seed", range(4))
def test_the_vote_matches_the_reference(kind, seed):
    rng = np.random.default_rng(seed)
    built = random_graph(seed, 90, 150, weighted=seed % 2, components=6)
    learner, labels, waiting = kind(built), {}, []
    spines = [LabelledSpine(built, order) for order in (learner.orders if kind is sl.Committee else [])]

    def by_spines(row, effort):
        if kind is sl.Spine:
            code = learner._kernel.predict_row(row)
            return {learner._revealed.classes[code]: 1} if code >= 0 else {}
        votes = Counter()
        for spine in (spines * 2)[row % 16 :][: np.clip(math.ceil(16 * effort), 1, 16)]:
            for at, label in spine.around(row):
                votes[label] += abs(at - spine.position[row]) ** -0.5
        return votes

    for v in range(90, 102):
        others = rng.choice(v, 70 if v == 98 else rng.integers(1, 3), replace=False).tolist()
        weights = rng.uniform(0.2, 3, len(others)).tolist()
        learner.add_edges(v, others, weights)
        waiting += zip([v] * len(others), others, weights)
        told = int(rng.integers(v + 1))
        labels[told] = int(rng.integers(3))
        learner.learn_one(told, labels[told])

        for spine in spines:
            if told < 90:
                spine.mark(told, labels[told])
        prediction = learner.predict_many()
        assert prediction.labels.tolist() == [learner.predict_one(row) for row in range(v + 1)]
        for row in {end for edge in waiting for end in edge[:2]}:
            votes = reference.local_vote(built, waiting, labels, by_spines, row)
            if votes:
                assert votes[prediction.labels[row]] == pytest.approx(max(votes.values()))
            if votes and kind is sl.Committee:
                expected = [votes.get(label, 0) / sum(votes.values()) for label in prediction.classes]
                assert prediction.scores[row] == pytest.approx(expected)
    assert learner._built is built


@pytest.mark.parametrize("kind", KINDS)
def test_a_label_beyond_the_walk_still_reaches(kind):
    learner = kind(sl.Graph.from_edges([*range(199), 200], [*range(1, 200), 201]))
    learner.learn_one(201, "far")
    learner.add_edges([199], [200])
    assert learner.predict_one(0) == "far" and learner.predict_many().labels.count() == 202


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("labelled", "growth"), [(1, 5), (25, 2), (1000, 1.5)])
def test_rebuilds_come_at_a_rate_of_growth_that_the_labels_set(kind, labelled, growth):
    learner, sizes = kind(sl.Graph.from_edges([], [])), set()
    for v in range(1, 3000):
        learner.add_edges(v, v // 2)
        if v % labelled == 0:
            learner.learn_one(v, v % 3)
        sizes.add(learner._built.n_vertices)
    before, last = sorted(sizes)[-2:]
    assert last / before == pytest.approx(growth, rel=0.02)
    assert learner.predict_many(range(2000, 3000)).labels.count() == 1000


def test_a_large_batch_is_built_at_once():
    learner = sl.Committee(sl.generators.path(100)[0])
    learner.learn_many(range(100), range(100))
    learner.add_edges(range(100, 140), range(99, 139))
    assert learner._built.n_vertices == 100
    learner.add_edges(range(140, 200), range(139, 199))
    assert learner._built.n_vertices == 200


def test_beyond_the_walk_the_newest_labelled_vertex_decides():
    learner = sl.Spine(sl.generators.path(1000)[0])
    learner.add_edges(range(1000, 1300), range(999, 1299))
    learner.learn_many([0, 1, 1100], ["old", "old", "new"])
    assert learner.predict_one(1299) == "new"


def test_a_new_class_on_a_new_vertex_is_safe_in_a_noisy_spine():
    learner = sl.NoisySpine(sl.Graph.from_edges([*range(20), 30], [*range(1, 21), 31]))
    for v in range(40, 46):
        learner.add_edges(v, 0)
        learner.learn_many([v, v], [v, v])
    assert learner.predict_one(45) == 45 and sum(learner.predict_proba_one(0).values()) == pytest.approx(1)


def test_a_third_class_leaves_a_noisy_spine_the_labels_of_its_waiting_vertices():
    learner = sl.NoisySpine(sl.generators.path(50)[0])
    learner.add_edges([50], [51])
    learner.run([50, 0], ["a", "b"])
    learner.learn_one(20, "c")
    assert learner.predict_one(51) == "a"


@pytest.mark.parametrize("kind", [sl.Committee, sl.Spine])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(2))
def test_an_adversary_stays_within_the_sum_over_rebuilds(kind, classes, seed):
    """A path grows in large and small steps, and each trial is one that the learner gets wrong."""
    rng, n = np.random.default_rng(seed), 4000
    truth = np.sort(rng.integers(n, size=classes - 1)).searchsorted(np.arange(n))
    learner, mistakes = kind(sl.generators.path(100)[0], seed=seed), 0
    for size in 100, 110, 400, 405, 1500, 3980, 4000:
        old = learner.graph.n_vertices
        learner.add_edges(range(old, size), range(old - 1, size - 1))
        while len(wrong := np.flatnonzero(np.ma.filled(learner.predict_many().labels != truth[:size], True))):
            v = wrong[len(wrong) // 2]
            mistakes += learner.run([v], [truth[v]]).mistakes
    bound = learner.mistake_bound(truth)
    assert classes <= mistakes <= bound and not bound.vacuous
    assert learner.restore(learner.state()).mistake_bound(truth) == bound


def test_the_bound_pays_for_each_touched_vertex():
    """A new vertex with no edge cannot be predicted."""
    learner = sl.Spine(sl.generators.path(300)[0])
    learner.add_edges([], [], vertices=range(300, 400))
    mistakes = learner.run(range(400), [0] * 400).mistakes
    assert mistakes == learner.mistake_bound([0] * 400) == 101


def test_threads_may_grow_and_ask_at_once():
    learner = sl.Committee(sl.generators.path(2)[0])

    def grow(thread):
        for v in range(300):
            learner.add_edges([(thread, v)], [0])
            learner.learn_one((thread, v), thread)
            assert learner.predict_one((thread, v)) == thread

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(grow, range(4)))
    assert len(learner.state().arrays["rows"]) == 1200 == learner.graph.n_edges - 1


def test_on_citations_the_committee_keeps_up_with_a_harmonic_fit():
    adjacency, truth = real_graph("cora")
    order = np.random.default_rng(0).permutation(len(truth))
    adjacency, truth, half = adjacency[order][:, order], truth[order], len(truth) // 2
    earlier = sp.tril(adjacency).tolil().rows
    right = []
    for kind in sl.Committee, sl.Harmonic:
        learner = kind(adjacency[:half, :half])
        learner.learn_many(range(0, half, 5), truth[:half:5])
        right.append(0)
        for v in range(half, len(truth)):
            learner.add_edges(v, earlier[v])
            right[-1] += v % 3 == 0 and learner.predict_one(v) == truth[v]
            if v % 5 == 0:
                learner.learn_one(v, truth[v])
    assert right[0] >= 0.95 * right[1] > 200
