"""Rademacher bounds and the spread of clusters, against the oracle and brute force."""

from itertools import combinations, product

import numpy as np
import pytest
from games import random_graph
from shared_data import oracle

import spinelearn as sl
from spinelearn import bounds, generators
from spinelearn.bounds import clustering, complexity


def test_the_barbell_matches_the_oracle(monkeypatch):
    case = oracle("rademacher_barbell")
    graph, clusters, expected = case["graph"], [0, 0, 0, 1, 1, 1], case["expected"]
    assert bounds.spread(graph, clusters) == pytest.approx(expected["rho"])
    assert bounds.clusters_hit(clusters, 3) == pytest.approx(expected["E_sqrt_clusters_over_m"])
    assert bounds.rademacher(graph, clusters, m=3, cut=1) == pytest.approx(expected["bound_3_9"])
    assert bounds.cluster_gap(graph, clusters, 3, 1) == pytest.approx(expected["bound_3_12"])
    gram = sl.kernels.pseudoinverse(graph)
    assert bounds.kernel_rademacher(gram, clusters, alpha=2, m=3) == pytest.approx(expected["bound_3_9"])
    monkeypatch.setattr(complexity, "EXACT_WORK", 0)
    assert bounds.clusters_hit(clusters, 3) == pytest.approx(expected["jensen_upper"])


@pytest.mark.parametrize("seed", range(6))
def test_rademacher_bounds_exceed_the_exact_complexity(seed):
    graph, m = random_graph(seed, 8, 16, weighted=seed % 2), 4
    clusters, limit = bounds.resistance_kmeans(graph, 1 + seed % 3), 1.0 + seed
    every, signs = (np.array(list(product((1, -1), repeat=size))) for size in (8, m))
    allowed = every[[sl.cut(graph, h) <= limit for h in every]]
    samples = [list(sample) for sample in combinations(range(8), m)]
    exact = [(allowed[:, sample] @ signs.T).max(axis=0).mean() / m for sample in samples]
    assert np.mean(exact) <= bounds.rademacher(graph, clusters, m, limit)
    assert exact[0] <= bounds.sample_rademacher(graph, samples[0], clusters[samples[0]], limit)
    hit = np.mean([np.sqrt(len(set(clusters[sample])) / m) for sample in samples])
    assert bounds.clusters_hit(clusters, m) == pytest.approx(hit)


def test_large_graphs_get_a_close_upper_bound_on_the_spread(monkeypatch):
    graph, labels = generators.block_model([400, 400], 0.05, 0.0005)
    exact = bounds.spread(graph, labels)
    monkeypatch.setattr(clustering, "EXACT_LIMIT", 10)
    assert exact <= bounds.spread(graph, labels) <= 1.1 * exact
    assert sl.cut(graph, bounds.resistance_kmeans(generators.barbell(400)[0], 2)) == sl.cut(graph, labels)
