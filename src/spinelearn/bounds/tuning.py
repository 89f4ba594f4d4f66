"""Choices of p for minimum p-seminorm interpolation (thesis 5.4.3)."""

import math

from spinelearn._utils.checks import amount, integer, number
from spinelearn.bounds.result import Bound


def _log_ratio(diameter: float, cut: float, k: int) -> float:
    return math.log(max(integer("k", k, 1) * amount("diameter", diameter) / number("cut", cut), 1))


def p_star(diameter: float, cut: float, k: int = 1) -> float:
    """The p that minimises (5.45), for a `k`-wide `diameter` and a known `cut`.

    >>> round(p_star(100, 1), 4)
    1.1415
    """
    ratio = _log_ratio(diameter, cut, k)
    return ratio - math.sqrt(ratio**2 - 2 * ratio) if ratio > 2 else 2.0


def tuned_p(diameter: float, cut_lower: float = 1, k: int = 1) -> float:
    """The p of Corollary 5.4.10, which needs only a lower bound on the cut."""
    c = max(_log_ratio(diameter, cut_lower, k), 2)
    return c / (c - 1)


def wide_diameter_mistakes(parts: int, diameter: float, cut: float, p: float, k: int = 1) -> Bound:
    """(5.45): the most mistakes at `p`, if the graph splits into `parts` of `k`-wide diameter at most `diameter`."""
    p, k = number("p", p, 1, 2, "(]"), integer("k", k, 1)
    diameter, cut = amount("diameter", diameter), amount("cut", cut)
    return Bound(
        integer("parts", parts, 1) + 4 * diameter**2 / (p - 1) * (cut / (k * diameter or 1)) ** (2 / p), "(5.45)"
    )


def tuned_mistakes(parts: int, diameter: float, cut: float, cut_lower: float = 1, k: int = 1) -> Bound:
    """Corollary 5.4.10: the most mistakes at `tuned_p`, on a graph as in `wide_diameter_mistakes`."""
    cut = number("cut", cut, number("cut_lower", cut_lower, 1, ends="[)"), ends="[)")
    ratio, parts = _log_ratio(diameter, cut_lower, k), integer("parts", parts, 1)
    excess = 4 * math.e**2 * cut**2 * (ratio - 1) / k**2 if ratio > 2 else 4 * cut * diameter / k
    return Bound(parts + excess, "Corollary 5.4.10")
