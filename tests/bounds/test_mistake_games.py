"""No game, random or adversarial, exceeds a learner's mistake bound."""

import numpy as np
import pytest
from games import adversary, random_graph, smooth_labels

import spinelearn as sl
from spinelearn import generators
from spinelearn.solvers.resistance.effective import incidence

THEOREMS = [
    "spine",
    "noisy-spine",
    "committee",
    "harmonic",
    "support-tree",
    "perceptron",
    "pounce",
    "p-seminorm",
    "p-projection",
]
EXAMPLES = [generators.barbell(12), generators.octopus(5), generators.cylinder(4, 6), generators.path(40)]


def play(make, labels, seed):
    order = np.random.default_rng(seed).integers(len(labels), size=2 * len(labels))
    return max(make().run(order, labels[order]).mistakes, adversary(make(), labels, seed))


@pytest.mark.parametrize("method", THEOREMS)
@pytest.mark.parametrize("seed", range(8))
def test_no_game_exceeds_a_learners_bound(method, seed):
    graph = random_graph(seed, 20, 8, weighted=seed % 2 and method != "support-tree", components=1 + seed % 4 // 2)
    graph, labels = EXAMPLES[seed] if seed < 4 else (graph, smooth_labels(graph, seed))
    bound = sl.make_learner(graph, method).mistake_bound(labels)
    assert play(lambda: sl.make_learner(graph, method), labels, seed) <= bound
    assert bound.vacuous == (bound >= graph.n_vertices)


@pytest.mark.parametrize("method", ["spine", "committee"])
@pytest.mark.parametrize("seed", range(4))
def test_spines_have_a_bound_for_more_classes(method, seed):
    graph = generators.path(600)[0] if seed % 2 else generators.tree(600)[0]
    labels = smooth_labels(graph, seed, 4)
    assert (
        play(lambda: sl.make_learner(graph, method), labels, seed)
        <= sl.make_learner(graph, method).mistake_bound(labels)
        < 600
    )


def test_the_general_seminorm_and_noisy_labels_have_bounds():
    graph, labels = generators.barbell(10)
    psi = incidence(graph, 1 / 1.5)
    assert play(lambda: sl.Seminorm(psi, 1.5), labels, 0) <= sl.Seminorm(psi, 1.5).mistake_bound(labels) < 20
    order = np.random.default_rng(0).integers(20, size=500)
    flipped = np.arange(500) % 9 == 0
    learner = sl.NoisySpine(graph)
    assert (
        learner.mistake_bound(labels)
        < learner.run(order, labels[order] ^ flipped).mistakes
        <= learner.mistake_bound(labels, 56)
    )
