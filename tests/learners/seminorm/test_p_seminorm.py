"""PSeminorm and Seminorm, and the thesis's examples."""

import pickle

import numpy as np
import pytest
from games import adversary, random_graph, random_stream, smooth_labels

import spinelearn as sl
from spinelearn import bounds, generators
from spinelearn.solvers.plaplace.newton import Newton
from spinelearn.solvers.resistance.effective import incidence


@pytest.mark.parametrize("p", [1.1, 1.5, 2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_online_predictions_are_those_of_fresh_fits(p, seed):
    graph = random_graph(seed, 60, 50, weighted=seed % 2, components=1 + seed // 2)
    vertices, labels = random_stream(graph, seed, classes=2 + seed, length=40)
    learner = sl.PSeminorm(graph, p)
    for vertex, label in zip(vertices, labels):
        fresh, guess = sl.PSeminorm.restore(learner.state()).predict_many([vertex]), learner.predict_one(vertex)
        assert guess == fresh.labels.tolist()[0] or np.ptp(np.sort(fresh.scores[0])[-2:]) < 1e-6
        learner.learn_one(vertex, label)


@pytest.mark.parametrize("p", [1.2, 2, 3])
def test_scores_are_interpolants(p):
    graph, known, labels = random_graph(0, weighted=True), [0, 1, 2, 3], np.array([0, 1, 2, 0])
    expected = np.column_stack([sl.interpolate(graph, known, labels == c, p, 1e-12).values for c in range(3)])
    assert np.allclose(sl.label(graph, known, labels, "p-seminorm", p=p, tol=1e-12).scores, expected, atol=1e-5)
    general = sl.Seminorm(incidence(graph, 1 / p), p)
    general.learn_many(known, labels)
    assert np.allclose(pickle.loads(pickle.dumps(general)).predict_many().scores, 2 * expected - 1, atol=1e-3)


def test_the_conservative_variant_refits_only_after_a_mistake():
    graph = random_graph(0, 50, 40, weighted=True)
    labels, order = smooth_labels(graph, 0), np.random.default_rng(0).permutation(50)
    learner, fitted = sl.PSeminorm(graph, 1.5, conservative=True), 0
    for t, vertex in enumerate(order):
        learner = pickle.loads(pickle.dumps(learner)) if t == 25 else learner
        guess = learner.predict_one(vertex)
        assert (
            not t
            or guess == sl.label(graph, order[:fitted], labels[order[:fitted]], "p-seminorm", p=1.5).labels[vertex]
        )
        learner.learn_one(vertex, labels[vertex])
        fitted = fitted if guess == labels[vertex] else t + 1


@pytest.mark.parametrize("kind", [sl.PSeminorm, sl.PProjection])
def test_on_the_octopus_tuned_p_makes_few_mistakes_and_p_2_makes_root_n(kind):
    d = 150
    graph, labels = generators.octopus(d)
    tips = np.array([0, *range(1 + d, graph.n_vertices, d)])[: 20 if kind is sl.PProjection else None]
    tuned = kind(graph)
    assert tuned.p == pytest.approx(bounds.tuned_p(2 * d))
    assert tuned.run(tips, labels[tips]).mistakes <= 8 < bounds.tuned_mistakes(1, 2 * d, 1) < d
    assert kind is sl.PProjection or kind(graph, p=2).run(tips, labels[tips]).mistakes == d + 1


@pytest.mark.parametrize("conservative", [False, True])
@pytest.mark.parametrize(
    ("example", "parts", "k", "diameter"),
    [(generators.tree(255), 1, 1, 14), (generators.barbell(20, 2), 2, 19, 2), (generators.cylinder(4, 30), 1, 4, 31)],
)
def test_the_examples_stay_within_corollary_5_4_10(example, parts, k, diameter, conservative):
    graph, labels = example
    assert sl.wide_distance(graph, 0, graph.n_vertices // parts - 1, k) <= diameter
    learner = sl.PSeminorm(graph, bounds.tuned_p(diameter, 1, k), conservative)
    assert adversary(learner, labels) <= bounds.tuned_mistakes(parts, diameter, sl.cut(graph, labels), 1, k)


def test_a_clear_winner_needs_no_new_solve_and_a_refit_starts_warm(solves):
    graph = sl.generators.grid(15, 15)[0]
    learner = sl.PSeminorm(graph, 1.5)
    learner.learn_many([0, 1, 15, 224], [0, 0, 0, 1])
    learner.predict_one(100)
    cold = len(solves)
    learner.learn_one(16, 0)
    assert learner.predict_one(2) == 0 and len(solves) == cold
    starts, begin = [], Newton.__init__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Newton, "__init__", lambda self, *args: starts.append(args[2]) or begin(self, *args))
        learner.learn_one(3, 1)
        learner.predict_one(4)
        assert len(starts) == 1 and starts[0] is not None


def test_a_batch_goes_on_past_its_gap_until_every_label_is_clear():
    graph = random_graph(0, 200, 300, weighted=True)
    rough, exact = (sl.label(graph, range(12), [0, 1, 2] * 4, "p-seminorm", p=1.3, tol=tol) for tol in (0.5, 1e-11))
    assert np.mean(rough.codes == exact.codes) > 0.99


def test_a_changed_label_voids_the_old_scores():
    learner = sl.PSeminorm(sl.generators.path(9)[0], 1.5)
    learner.learn_many([0, 8], [0, 1])
    assert learner.predict_one(1) == 0
    learner.learn_many([0, 8], [1, 0])
    assert learner.predict_one(1) == 1


def test_the_general_seminorm_starts_from_its_last_fit():
    learner = sl.Seminorm(incidence(sl.generators.grid(5, 5)[0], 1), p=1.5)
    starts, begin = [], Newton.__init__
    learner.learn_many([0, 24], [0, 1])
    learner.predict_one(7)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Newton, "__init__", lambda self, *args: starts.extend(args[2:]) or begin(self, *args))
        learner.learn_one(1, 0)
        learner.predict_one(7)
    assert any(start is not None for start in starts)
