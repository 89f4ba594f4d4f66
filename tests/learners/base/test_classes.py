"""Classes that arrive one at a time keep their sorted order; and the hierarchy stays shallow."""

import numpy as np
import pytest

import spinelearn as sl

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "arrivals",
    [range(200), range(200, 0, -1), RNG.permutation(200).tolist(), [0.0, *(0.5**i for i in range(199))]],
    ids=["rising", "falling", "shuffled", "into one gap"],
)
def test_classes_stay_sorted(arrivals):
    learner = sl.Spine(sl.generators.path(200)[0])
    for vertex, label in enumerate(arrivals):
        learner.learn_one(vertex, label)
    prediction = learner.predict_many()
    assert prediction.classes.tolist() == sorted(arrivals)
    assert prediction.labels.tolist() == list(arrivals)


def test_gaps_near_one_fill_up_and_are_renumbered():
    arrivals = [0, 2**200, *(2**200 - 2**i for i in range(199, 100, -1))]
    learner = sl.Spine(sl.generators.path(len(arrivals))[0])
    for vertex, label in enumerate(arrivals):
        learner.learn_one(vertex, label)
    assert learner.classes.tolist() == sorted(arrivals)


@pytest.mark.parametrize("kind", [*sl.METHODS.values(), sl.Seminorm])
def test_a_learner_is_at_most_three_classes_deep(kind):
    assert len(kind.__mro__[:-1]) <= 3
