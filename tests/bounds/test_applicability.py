"""A bound refuses where its assumptions fail, and says when it is vacuous."""

import pickle

import numpy as np
import pytest
from games import weighted_path

import spinelearn as sl
from spinelearn import bounds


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
