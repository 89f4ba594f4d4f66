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


def prior(deviation, doubt=0.0, faint=-50.0, surprising=-50.0):
    constants = {f"log deviation of {rule.SOURCE_OF[kind]}": {"one": np.log(deviation)} for kind in KINDS}
    constants |= {"weight of clusters": {"half × one": 2.0}}
    for source in "graph", "features":
        constants[f"log odds of faint {source}"] = {"one": faint}
        constants[f"log odds of surprising {source}"] = {"one": surprising}
    usual = rule.prior_of(KINDS, {"one": 1.0, "half": 0.5}, constants)
    return usual._replace(doubt=doubt * usual.doubt)


@pytest.mark.parametrize("wrong", [0.0, 0.15])
def test_many_examples_give_the_true_weights_and_noise(wrong):
    weights, noise, *_ = rule.fit_weights(examples_of([0.5, 4], 20_000, wrong), prior(1.0))
    assert np.allclose(weights, [0.5, 4], rtol=0.1) and noise == pytest.approx(wrong, abs=0.015)


def test_a_narrow_prior_gives_way_only_to_clear_evidence():
    few, many = (rule.fit_weights(examples_of([1, 1], count), prior(0.02, surprising=-4)).weights for count in (5, 50))
    unheard = rule.fit_weights(examples_of([1, 1], 50), prior(0.02)).weights
    assert few[1] < 0.1 and many[1] > 0.5 and unheard[1] < many[1] / 2


@pytest.mark.parametrize("weight", [0, 1])
def test_a_source_fades_only_if_it_is_useless(weight):
    weights = rule.fit_weights(examples_of([weight, 0], 60), prior(0.02, faint=-2)).weights
    assert weights[0] == pytest.approx(max(weight, rule.FAINT), abs=0.05)


def test_a_few_labels_can_weaken_a_source_but_not_reverse_it():
    weights = rule.fit_weights(examples_of([-0.5, 0], 10), prior(0.02, doubt=2.0)).weights
    assert 0 < weights[0] < 0.3


def test_the_gradient_is_that_of_the_loss():
    examples = examples_of([1, 2], 200, 0.1)
    weights = np.array([0.7, 1.1])
    loss, _ = rule.loss_of(examples, np.vstack([weights, weights + 1e-6 * np.eye(2)]), np.full(3, 0.05))
    assert np.allclose(loss.gradient[0], (loss.value[1:] - loss.value[0]) / 1e-6, rtol=1e-3)
