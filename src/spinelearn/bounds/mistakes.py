"""Mistake bounds for two classes on a connected graph. They hold for every order of queries and any tie rule."""

import math

from spinelearn.checks import integer, number

COMMITTEE_SLACK = 8  # mistakes by which the vote may trail the guard spine before that takes over


def _amount(name: str, value: float) -> float:
    return number(name, value, ends="[)")


def spine_mistakes(n: int, cut: float) -> float:
    """(4.18): the most mistakes of `Spine` in hops on `n` vertices, if the labelling cuts `cut` edges.

    >>> round(spine_mistakes(102, 1), 2)
    15.2
    """
    n, doubled = integer("n", n, 1), 2 * _amount("cut", cut)
    if doubled == 0:
        return 1.0
    return doubled * math.log2(max((n - 1) / doubled, 1)) + doubled / math.log(2) + 1


def noisy_spine_mistakes(n: int, spine_cut: float, label_errors: int, alpha: float, beta: float) -> float:
    """(4.19): the most mistakes of `NoisySpine`, against a labelling that cuts `spine_cut` edges of the spine and
    disagrees with `label_errors` of the observations."""
    n, errors = integer("n", n, 1), integer("label_errors", label_errors)
    cut = number("spine_cut", spine_cut, 0, n - 1, "[]")
    alpha, beta = number("alpha", alpha, 0, 0.5, "(]"), number("beta", beta, 0, 0.5, "[)")
    if errors and beta == 0:
        return math.inf
    prior = 1 - cut * math.log2(alpha) - (n - 1 - cut) * math.log1p(-alpha) / math.log(2)
    return (prior + (errors * math.log2((1 - beta) / beta) if errors else 0)) / (1 + math.log2(1 - beta))


def committee_mistakes(n: int, cut: float) -> float:
    """The most mistakes of `Committee`: twice (4.18), plus 9.

    While the guard spine leads, each mistake is one of its M. The vote leads only while its own mistakes number at
    most M + 8, so it contributes at most M + 9.
    """
    return 2 * spine_mistakes(n, cut) + COMMITTEE_SLACK + 1
