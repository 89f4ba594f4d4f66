"""Exact confidence bounds from a sample that is drawn without replacement.

Throughout, `size` items are drawn from `population`, of which an unknown number are errors.
"""

import numpy as np
from scipy.stats import binom, hypergeom

from spinelearn._utils.arrays import Array

MOST_COUNTS = 48  # of errors seen, at which a band is pinned; those between are rounded up
BISECTIONS = 12
ROUNDING = 1e-9  # relative; a probability this close to a level counts as above it


def most_unseen(population: int, size: int, seen: Array, delta: float) -> Array:
    """For each number of errors `seen` in the sample, the most that lie outside it, but with probability `delta`.

    That is the largest number with which so few errors are seen with a probability above `delta`.
    """
    low = np.zeros(len(seen), np.int64)
    high = np.full(len(seen), population - size)
    while (low < high).any():
        middle = (low + high + 1) // 2
        plausible = hypergeom.cdf(seen, population, seen + middle, size) > delta * (1 - ROUNDING)
        low = np.where(plausible, middle, low)
        high = np.where(plausible, high, np.maximum(middle - 1, low))
    return low


def band(population: int, size: int, allowances: Array, delta: float) -> tuple[Array, Array]:
    """Bounds that hold at once for every prefix of a fixed order of the population, but with probability `delta`.

    Returns rising counts `seen`, and `unseen`: a prefix with at most `seen[j]` errors in the sample has at most
    `unseen[j]` outside it. `allowances` are the numbers of unseen errors that the caller hopes to rule out exceeding,
    and `delta` is spent on them alone. They must not depend on the sample.
    """
    most_seen = min(size - 1, int(allowances.max() * size / max(population - size, 1)))
    # The gaps grow as the standard deviation does.
    counts = np.unique(np.round(most_seen * np.linspace(0, 1, MOST_COUNTS) ** 2).astype(np.int64))
    if most_seen < MOST_COUNTS:
        counts = np.arange(most_seen + 1)

    def band_at(level: float) -> tuple[Array, Array]:
        """The bounds that each hold at `level`, and that are the last to fit within some allowance."""
        unseen = most_unseen(population, size, counts, level)
        last = np.unique(np.searchsorted(unseen, allowances, side="right") - 1)
        last = last[last >= 0]
        return counts[last], unseen[last]

    best = band_at(delta)
    if len(best[0]) <= 1:
        return best
    safe = delta / len(counts)  # by the union bound
    unsafe = delta
    best = band_at(safe)
    for _ in range(BISECTIONS):
        level = np.sqrt(safe) * np.sqrt(unsafe)
        trial = band_at(level)
        if failure_probability(population, size, *trial) <= delta * (1 - ROUNDING):
            safe = level
            best = trial
        else:
            unsafe = level
    return best


def failure_probability(population: int, size: int, seen: Array, unseen: Array) -> float:
    """The probability that a band fails for some prefix, if every item is an error. No population makes it larger.

    List the errors in order. Bound j fails only if at most `seen[j]` of the first `seen[j] + unseen[j] + 1` are drawn,
    wherever they lie among the other items. To add up first failures, let each item be drawn independently, which
    makes each step a convolution, and then condition on the size of the sample.
    """
    if not len(seen):
        return 0.0
    rate = size / population
    drawn = np.arange(seen[-1] + 1)  # with more, no bound can fail
    surviving = (drawn == 0).astype(np.float64)  # the chance of each number drawn so far, with no failure yet
    passed = 0
    failure = 0.0
    for count, end in zip(seen.tolist(), (seen + unseen + 1).tolist()):
        step = np.trim_zeros(binom.pmf(drawn, end - passed, rate), "b")
        if not len(step):
            break
        surviving = np.convolve(surviving, step)[: len(drawn)]
        rest_of_sample = binom.pmf(size - drawn[: count + 1], population - end, rate)
        failure += surviving[: count + 1] @ rest_of_sample
        surviving[: count + 1] = 0
        passed = end
    return float(failure / binom.pmf(size, population, rate))
