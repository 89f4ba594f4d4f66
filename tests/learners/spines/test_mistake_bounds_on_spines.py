"""An adversary cannot push a learner on a spine past its bound."""

import numpy as np
import pytest
from games import adversary, random_graph, smooth_labels

import spinelearn as sl
from spinelearn import bounds, generators
from spinelearn.trees.spanning import TREES

GAMES = [generators.octopus(12), generators.tree(200), generators.cylinder(3, 40), generators.path(257)]
GAMES += [(graph, smooth_labels(graph, 0)) for graph in (random_graph(seed, 150, 3) for seed in range(3))]


@pytest.mark.parametrize(("graph", "labels"), GAMES)
@pytest.mark.parametrize("seed", range(3))
def test_mistakes_stay_within_the_bounds_under_an_adversary(graph, labels, seed):
    n, cut = graph.n_vertices, sl.cut(graph, labels)
    assert 1 < adversary(sl.Spine(graph, TREES[seed]), labels, seed) <= bounds.spine_mistakes(n, cut)
    assert 1 < adversary(sl.Committee(graph, seed=seed), labels, seed) <= bounds.committee_mistakes(n, cut)
    noisy = sl.NoisySpine(graph, alpha=0.02, beta=0.1, tree=TREES[seed])
    flipped = np.random.default_rng(seed).random(n) < 0.02 * seed
    observed = np.where(flipped, labels.max() + labels.min() - labels, labels)
    spine_cut = np.count_nonzero(np.diff(labels[noisy.order]))
    assert 1 < adversary(noisy, observed, seed) <= bounds.noisy_spine_mistakes(n, spine_cut, flipped.sum(), 0.02, 0.1)
