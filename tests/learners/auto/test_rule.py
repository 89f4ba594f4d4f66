import numpy as np
import pytest

from spinelearn.learners.auto import rule

KINDS = ["clusters", "own features"]


def examples_of(weights, count, wrong=0.0):
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(2, 3, count))
    truth = (np.tensordot(weights, evidence, 1) + rng.gumbel(size=(3, count))).argmax(axis=0)
    truth = np.where(rng.random(count) < wrong, rng.integers(3, size=count), truth)
    return rule.Examples(evidence, np.ones((3, count), bool), truth)


def prior(deviation, doubt=0.0):
    constants = {f"log deviation of {rule.SOURCE_OF[kind]}": {"one": np.log(deviation)} for kind in KINDS}
    constants |= {"weight of clusters": {"half × one": 2.0}, "doubt of graph": {"one": doubt}}
    return rule.prior_of(KINDS, {"one": 1.0, "half": 0.5}, constants)


@pytest.mark.parametrize("wrong", [0.0, 0.15])
def test_many_examples_give_the_true_weights_and_noise(wrong):
    weights, noise, *_ = rule.fit_weights(examples_of([0.5, 4], 20_000, wrong), prior(1.0), KINDS)
    assert np.allclose(weights, [0.5, 4], rtol=0.1) and noise == pytest.approx(wrong, abs=0.015)


def test_a_narrow_prior_gives_way_only_to_clear_evidence_from_a_random_sample():
    few, many = (rule.fit_weights(examples_of([1, 1], count), prior(0.02), KINDS).weights for count in (5, 50))
    biased = rule.fit_weights(examples_of([1, 1], 50), prior(0.02), KINDS, biased=1.0).weights
    assert few[1] < 0.1 and many[1] > 0.5 and biased[1] < many[1] / 2


def test_a_few_labels_can_weaken_a_source_but_not_reverse_it():
    weights = rule.fit_weights(examples_of([-0.5, 0], 10), prior(0.02, doubt=2.0), KINDS, biased=1.0).weights
    assert 0 < weights[0] < 0.3


def test_the_gradient_is_that_of_the_loss():
    examples = examples_of([1, 2], 200, 0.1)
    weights = np.array([0.7, 1.1])
    here = rule.loss_of(examples, weights, 0.05)
    slopes = [(rule.loss_of(examples, weights + 1e-6 * step, 0.05).value - here.value) / 1e-6 for step in np.eye(2)]
    assert np.allclose(here.gradient, slopes, rtol=1e-3)
