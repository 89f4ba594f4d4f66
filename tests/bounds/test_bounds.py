"""Bounds against the oracle and brute force, and mistake bounds against games."""

import pickle
from itertools import combinations, product

import numpy as np
import pytest
import scipy.sparse as sp
from games import adversary, random_graph, smooth_labels, weighted_path
from shared_data import oracle

import spinelearn as sl
from spinelearn import bounds, generators
from spinelearn.bounds import clustering, complexity, cover_search
from spinelearn.solvers.resistance.effective import incidence

FORMULAS = {
    "4.18": bounds.spine_mistakes,
    "4.19": bounds.noisy_spine_mistakes,
    "cor_4.4.5": bounds.tuned_noisy_spine_mistakes,
    "4.37": bounds.support_tree_mistakes,
    "5.45": lambda N, Delta, **rest: bounds.wide_diameter_mistakes(N, Delta, **rest),
    "p_star": lambda Delta, **rest: bounds.p_star(Delta, **rest),
    "cor_5.4.10_p": lambda Delta, **rest: bounds.tuned_p(Delta, **rest),
    "cor_5.4.10": lambda N, Delta, **rest: bounds.tuned_mistakes(N, Delta, **rest),
    "5.55": bounds.online_risk,
    "xi": bounds.xi,
    "kl_inverse_upper": bounds.kl_inverse,
    "2.10": bounds.gibbs_divergence,
    "thm_2.3.2_kl_rhs": bounds.gibbs_kl,
    "thm_2.3.2_catoni": lambda empirical, **rest: bounds.gibbs_catoni(empirical, **rest),
    "thm_2.3.4_kl_rhs": bounds.smooth_gibbs_kl,
    "thm_2.4.5_kl_rhs": bounds.rkhs_kl,
    "thm_2.4.10_kl_rhs": lambda ybar, **rest: bounds.lapsvm_kl(loss_at_zero=ybar, **rest),
    "thm_1.3.1_gap": bounds.prior_gap,
    "vc_gap": lambda vc, **rest: bounds.vc_gap(dimension=vc, **rest),
    "3.15_reconstructed_gap": lambda global_mincut, QW, **rest: bounds.karger_gap(
        least_cut=global_mincut, total_weight=QW, **rest
    ),
    "thm_3.4.6_corrected_gap": lambda ln_class_size, **rest: bounds.class_size_gap(log_size=ln_class_size, **rest),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas_match_the_oracle(name):
    table = oracle("mistake_bound_values")["expected"] | oracle("risk_bound_values")["expected"]
    assert table.keys() == FORMULAS.keys()
    for row in table[name]:
        expected = row.pop("value")
        assert FORMULAS[name](**row) == pytest.approx(expected, rel=1e-11)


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


@pytest.mark.parametrize("limit", [0, 3000])
@pytest.mark.parametrize("p", [1.3, 2])
def test_every_cover_can_exist(monkeypatch, limit, p):
    monkeypatch.setattr(cover_search, "ALL_PAIRS", limit)
    graph = random_graph(1, 7, 4, weighted=True)
    distances, colourings = sl.resistance(graph, p=p), np.array(list(product(range(3), repeat=7)))
    widest = np.where(colourings[:, :, None] == colourings[:, None], distances, 0).max(axis=(1, 2))
    found = [(sets, rho) for sets, rho in bounds.covers(graph, p) if sets <= 3]
    assert found and all(widest[colourings.max(axis=1) < sets].min() <= rho for sets, rho in found)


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


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda g: sl.Spine(g, distance="resistance").mistake_bound([0, 0, 1]), "false for distance"),
        (lambda g: sl.SupportTree(g).mistake_bound([0, 0, 1]), "unweighted"),
        (lambda g: sl.Harmonic(g).mistake_bound([0, 1, 2]), "two classes"),
        (lambda g: sl.Harmonic(g, priors="labels").mistake_bound([0, 0, 1]), "priors"),
        (lambda g: sl.PSeminorm(g, 3).mistake_bound([0, 0, 1]), "at most 2"),
        (lambda g: sl.Poisson(g).mistake_bound([0, 0, 0]), "no mistake bound"),
        (lambda g: bounds.cluster_gap(g, [0, 0, 0], 2, 1), "at most half"),
        (lambda g: bounds.rademacher(g, [0, 0, 0], 4, 1), "without replacement"),
        (lambda g: bounds.rademacher(np.zeros((2, 2)), [0, 0], 1, 1), "two components"),
        (lambda g: bounds.cut_gap(g, 1, 1), "whole numbers"),
        (lambda g: bounds.vc_gap(4, 10), "half the dimension"),
        (lambda g: bounds.smooth_gibbs_kl(10, 100, 1, 10), "below sqrt"),
    ],
)
def test_a_bound_whose_assumptions_fail_refuses(compute, message):
    with pytest.raises(bounds.NotApplicable, match=message):
        compute(weighted_path([1, 2.5]))


def test_a_bound_is_a_float_that_says_when_it_is_vacuous():
    bound = pickle.loads(pickle.dumps(bounds.vc_gap(10, 5)))
    assert isinstance(bound, float) and bound.vacuous and "vacuous" in repr(bound)
    assert not bounds.vc_gap(10**5, 5).vacuous


def test_graph_quantities_of_the_comparison_bounds():
    graph = generators.barbell(5, 2)[0]
    assert bounds.cut_gap(graph, 4, 2) == bounds.karger_gap(4, 6, 2, 2, 22)
    values = np.linalg.eigvalsh(sp.csgraph.laplacian(graph.adjacency).toarray())
    assert bounds.spectral_class_size(graph, 4)[0] == np.count_nonzero(values <= 4) == 2
    assert bounds.heuristic_regularization(np.eye(4), [0, 0, 1, 1]) == pytest.approx(4 * np.sqrt(0.5 / 4))


@pytest.mark.parametrize("method", ["spine", "pounce"])
def test_online_to_batch_picks_the_least_penalised_risk(method):
    graph, labels = generators.cylinder(4, 20)
    sample, learner = np.random.default_rng(0).permutation(80)[:30], sl.make_learner(graph, method)
    chosen, order, risks = (
        bounds.online_to_batch(learner, sample, labels[sample]),
        sample[np.random.default_rng(0).permutation(30)],
        [],
    )
    for t in range(30):
        error = np.mean([learner.predict_one(v) != labels[v] for v in order[t:]])
        risks.append(error + np.sqrt(np.log(2 * 30 * 31 / 0.05) / (2 * (30 - t))))
        learner.learn_one(order[t], labels[order[t]])
    assert chosen.trials == np.argmin(risks) == len(chosen.learner.state().arrays["rows"]) and chosen.test_error.vacuous


def test_online_to_batch_certifies_a_large_sample():
    graph, labels = generators.grid(100, 100)
    sample = np.random.default_rng(0).permutation(10_000)[:3000]
    chosen = bounds.online_to_batch(sl.Spine(graph), sample, labels[sample])
    assert np.delete(chosen.learner.predict_many().labels != labels, sample).mean() <= chosen.test_error < 0.6
