"""Over 1,000 seeded draws, each risk bound fails no more often than delta allows, and a tenth of it is caught.

A scenario yields (what happened, what the bound allows) for each draw.
"""

from functools import partial

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binom
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel

import spinelearn as sl
from spinelearn import bounds, generators
from spinelearn.semi_supervised import GaussianGibbsClassifier, GibbsClassifier

DRAWS, DELTA = 1000, 0.05
ALLOWED = binom.ppf(0.999, DRAWS, DELTA)  # failures that chance could give a bound that is exactly tight


def on_a_graph(gap, rng):
    """The worst gap over the labellings that are constant on each clique of a barbell, with noisy truth."""
    graph, sides = generators.barbell(100)
    errors = (rng.random(200) < 0.5) != np.array([sides, 1 - sides, 0 * sides, 0 * sides + 1])
    allowed = gap(graph, sides)
    for _ in range(DRAWS):
        order = rng.permutation(200)
        yield (errors[:, order[60:]].mean(axis=1) - errors[:, order[:60]].mean(axis=1)).max(), allowed


def thresholds(rng, m):
    """Risks and training errors of 21 thresholds on [0, 1], where a fifth of the labels are flipped."""
    cuts, x = np.linspace(0, 1, 21), rng.random(m)
    y = (x > 0.5) ^ (rng.random(m) < 0.2)
    return 0.2 + 0.6 * np.abs(cuts - 0.5), ((x > cuts[:, None]) != y).mean(axis=1), x, cuts


def finite_class(bound, eta, rng):
    for _ in range(DRAWS):
        risks, errors, x, cuts = thresholds(rng, 200)
        above = (x > cuts[:, None]).mean(axis=1)
        posterior = softmax(-30 * errors - eta * 8 * above * (1 - above) * 200 / 199)  # roughness with all weights 1
        error, divergence = posterior @ errors, posterior @ np.log(21 * posterior + 1e-300)
        yield posterior @ risks - error, bound(error, max(divergence, 0)) - error


def vc(rng):
    for _ in range(DRAWS):
        risks, errors, *_ = thresholds(rng, 200)
        yield (risks - errors).max(), bounds.vc_gap(200, 1)


def smoothness(rng):
    for _ in range(DRAWS):
        above = np.mean(rng.random(50) < 0.2)
        yield 2 * 0.2 * 0.8 - 2 * above * (1 - above) * 50 / 49, bounds.smoothness_gap(0, 50, 1)


def gaussian_process(options, rng):
    """Points on a grid of ten, so that the risk is a finite sum."""
    grid = np.linspace(-1, 1, 10)[:, None]
    chance = np.where(grid[:, 0] > 0, 0.8, 0.2)
    for _ in range(DRAWS):
        cell = rng.integers(10, size=60)
        y = np.where(np.arange(60) < 40, rng.random(60) < chance[cell], -1)
        model = GaussianGibbsClassifier(eta=0.3, gamma=30, **options).fit(grid[cell], y)
        said = model.predict_proba(grid)[:, 1]
        yield (
            np.mean(said * (1 - chance) + (1 - said) * chance) - model.training_error_,
            model.certificate() - model.training_error_,
        )


def semi_supervised(rng):
    """h = ±1 has norm 1 under the constant kernel, and no roughness; the loss is (1 - yh) / 2."""
    allowed = bounds.semi_supervised_gap(
        np.ones((400, 400)), np.ones((400, 400)), [0] * 400, 30, 0.5, 0.5, lipschitz=0.5
    )
    for _ in range(DRAWS):
        yield abs(rng.binomial(30, 0.5) / 30 - 0.5), allowed


def online(rng):
    graph, labels = generators.path(60)[0], rng.integers(2, size=60)
    learner = sl.Spine(graph)
    for seed in range(DRAWS):
        sample = rng.permutation(60)[:16]
        chosen = bounds.online_to_batch(learner, sample, labels[sample], seed=seed)
        wrong = np.ma.filled(chosen.learner.predict_many().labels != labels, True)
        yield wrong.sum() / (60 - chosen.trials), chosen.risk


SCENARIOS = {
    "1.3.1": partial(on_a_graph, lambda graph, sides: bounds.prior_gap(60, 140, 1 / 4)),
    "3.4.5": partial(on_a_graph, lambda graph, sides: bounds.cut_gap(graph, 60, 1)),
    "3.4.6": partial(on_a_graph, lambda graph, sides: bounds.class_size_gap(60, 140, np.log(4))),
    "3.12": partial(on_a_graph, lambda graph, sides: bounds.cluster_gap(graph, sides, 60, 1)),
    "3.16": semi_supervised,
    "VC": vc,
    "Seeger": partial(finite_class, lambda error, divergence: bounds.seeger(error, divergence, 200), 0),
    "Catoni": partial(finite_class, lambda error, divergence: bounds.catoni(error, divergence, 200, 0.5), 0),
    "2.3.2": partial(finite_class, lambda error, _: bounds.risk_from_kl(error, bounds.gibbs_kl(200, 30)), 0),
    "2.3.2, Catoni": partial(finite_class, lambda error, _: bounds.gibbs_catoni(error, 200, 30, 0.5), 0),
    "2.3.3": smoothness,
    "2.3.4": partial(
        finite_class, lambda error, _: bounds.risk_from_kl(error, bounds.smooth_gibbs_kl(200, 200, 30, 0.5)), 0.5
    ),
    "2.4.5": partial(gaussian_process, {}),
    "2.4.6": partial(gaussian_process, {"tau": 0.5}),
    "2.4.10": partial(gaussian_process, {"tau": 0.05, "geometry": "all"}),
    "5.55": online,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_bound_holds_and_a_tenth_of_it_is_caught(name):
    happened, allowed = np.array(list(SCENARIOS[name](np.random.default_rng(0)))).T
    assert len(happened) == DRAWS and np.count_nonzero(happened > allowed) <= DELTA * DRAWS
    assert np.count_nonzero(happened > allowed / 10) > ALLOWED


def zeros_and_ones():
    X, y = load_digits(n_class=2, return_X_y=True)
    return X[::2] / 16, y[::2], X[1::2] / 16, y[1::2]


@pytest.mark.parametrize("options", [{}, {"tau": 0.5}, {"tau": 0.02, "geometry": "all"}])
def test_a_gaussian_process_certifies_digits(options):
    X, y, new, truth = zeros_and_ones()
    model = GaussianGibbsClassifier(eta=0.1, gamma=4, kernel_gamma=0.1, **options).fit(
        X, np.where(np.arange(180) < 160, y, -1)
    )
    assert np.mean(model.sample(new) != truth) < model.certificate() < 0.5 and model.score(new, truth) > 0.97


@pytest.mark.parametrize("eta", [0, 0.5])
def test_a_finite_class_certifies_digits(eta):
    X, y, new, truth = zeros_and_ones()
    stumps = [lambda X, i=i, sign=sign: sign * np.sign(X[:, i] - 0.5) for i in range(64) for sign in (1, -1)]
    model = GibbsClassifier(stumps, gamma=40, eta=eta).fit(X, y)
    outputs = np.array([stump(X) for stump in stumps])
    rough = ((outputs[:, :, None] - outputs[:, None]) ** 2 * rbf_kernel(X, gamma=1)).sum(axis=(1, 2)) / (180 * 179)
    assert np.allclose(model.posterior_, softmax(-40 * ((outputs > 0) != y).mean(axis=1) - eta * rough))
    assert np.mean(model.sample(new) != truth) < model.certificate() < 0.5


def test_the_mean_of_the_process_is_the_svm_without_intercept():
    import cvxpy

    X, y, *_ = (part[:40] for part in zeros_and_ones())
    root, weights = np.linalg.cholesky(rbf_kernel(X, gamma=0.1)), cvxpy.Variable(40)
    hinge = cvxpy.sum(cvxpy.pos(1 - cvxpy.multiply(2 * y - 1, root @ weights))) / 40
    cvxpy.Problem(cvxpy.Minimize(hinge + 0.02 * cvxpy.sum_squares(weights))).solve(cvxpy.CLARABEL)
    assert np.allclose(
        GaussianGibbsClassifier(kernel_gamma=0.1).fit(X, y).decision_function(X), root @ weights.value, atol=1e-4
    )
