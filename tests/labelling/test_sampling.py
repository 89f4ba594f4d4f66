"""The exact bounds, against every possible sample of tiny populations."""

from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
import pytest

from spinelearn.labelling.sampling import band, failure_probability, most_unseen


@pytest.mark.parametrize(("population", "size"), [(1, 1), (7, 3), (20, 1), (20, 19), (20, 20), (300, 40)])
@pytest.mark.parametrize("delta", ["0.05", "0.3", "0.000001"])
def test_the_bound_inverts_the_tail_in_whole_numbers(population, size, delta):
    def tail(seen, errors):
        ways = sum(comb(errors, i) * comb(population - errors, size - i) for i in range(seen + 1))
        return Fraction(ways, comb(population, size))

    for seen, unseen in enumerate(most_unseen(population, size, np.arange(size + 1), float(delta)).tolist()):
        assert tail(seen, seen + unseen) >= Fraction(delta)
        assert unseen == population - size or tail(seen, seen + unseen + 1) < Fraction(delta)


@pytest.mark.parametrize(("seen", "unseen"), [([0], [3]), ([0, 1, 2], [2, 4, 5]), ([1, 3], [4, 6]), ([0, 4], [1, 8])])
def test_the_failure_probability_counts_the_samples_that_fail(seen, unseen):
    samples = np.array(list(combinations(range(14), 5)))
    fails = [(samples < count + more + 1).sum(axis=1) <= count for count, more in zip(seen, unseen)]
    assert failure_probability(14, 5, np.array(seen), np.array(unseen)) == pytest.approx(np.any(fails, axis=0).mean())


@pytest.mark.parametrize(
    ("population", "size", "most"), [(10_000, 200, 490), (10**7, 200, 2 * 10**6), (50_000, 1000, 9000)]
)
def test_a_band_spends_nearly_all_of_delta_and_no_more(population, size, most):
    seen, unseen = band(population, size, np.linspace(0, most, 400).round(), 0.05)
    assert 0.045 < failure_probability(population, size, seen, unseen) <= 0.05
    assert unseen[-1] <= most


def test_one_threshold_costs_nothing():
    seen, unseen = band(10_000, 200, np.array([490]), 0.05)
    assert seen.tolist() == [4]
    assert unseen == most_unseen(10_000, 200, seen, 0.05)
