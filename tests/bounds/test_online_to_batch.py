"""The choice of one hypothesis from an online game."""

import numpy as np
import pytest

import spinelearn as sl
from spinelearn import bounds, generators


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
