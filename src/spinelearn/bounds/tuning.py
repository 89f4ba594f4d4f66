"""Choices of p for minimum p-seminorm interpolation (thesis 5.4.2)."""

import math

from spinelearn._utils.checks import amount, integer, number
from spinelearn.bounds.result import Bound


def p_star(diameter: float, cut: float, k: int = 1) -> float:
    """The p that minimises `wide_diameter_mistakes`, if the cut is known.

    Parameters
    ----------
    diameter : float
        The k-wide diameter, as `spinelearn.wide_distance` measures it.
    cut : float
        The number of edges that join different classes.
    k : int, default=1
        The number of edge-disjoint paths in the k-wide diameter.

    Returns
    -------
    float
        ``r - sqrt(r² - 2 r)`` with ``r = ln(k × diameter / cut)``, or 2 if r is at most 2.

    References
    ----------
    Thesis, section 5.4.2.

    Examples
    --------
    With r = 4, that is 4 - sqrt(8):

    >>> import math
    >>> from spinelearn import bounds
    >>> round(bounds.p_star(math.exp(4), 1), 4)
    1.1716
    """
    ratio = _log_ratio(diameter, cut, k)
    return ratio - math.sqrt(ratio**2 - 2 * ratio) if ratio > 2 else 2.0


def tuned_p(diameter: float, cut_lower: float = 1, k: int = 1) -> float:
    """A choice of p that needs only a lower bound on the cut.

    Parameters
    ----------
    diameter : float
        The k-wide diameter, as `spinelearn.wide_distance` measures it.
    cut_lower : float, default=1
        A lower bound on the cut.
    k : int, default=1
        The number of edge-disjoint paths in the k-wide diameter.

    Returns
    -------
    float
        ``c / (c - 1)`` with ``c = max(ln(k × diameter / cut_lower), 2)``.

    References
    ----------
    Thesis, Corollary 5.4.10.

    Examples
    --------
    >>> import math
    >>> from spinelearn import bounds
    >>> round(bounds.tuned_p(math.exp(5)), 4)
    1.25
    """
    c = max(_log_ratio(diameter, cut_lower, k), 2)
    return c / (c - 1)


def wide_diameter_mistakes(parts: int, diameter: float, cut: float, p: float, k: int = 1) -> Bound:
    """The most mistakes of `PSeminorm` on a graph that splits into parts of small wide diameter.

    Parameters
    ----------
    parts : int
        The number of parts into which the graph splits.
    diameter : float
        The largest k-wide diameter of a part.
    cut : float
        The number of edges that join different classes.
    p : float
        The norm's exponent, in (1, 2].
    k : int, default=1
        The number of edge-disjoint paths in the k-wide diameter.

    Returns
    -------
    Bound
        ``parts + 4 diameter² (cut / (k × diameter))^(2 / p) / (p - 1)``.

    References
    ----------
    Thesis, section 5.4.2, equation (5.45).

    Examples
    --------
    At p = 2, that is 1 + 4 × 10 × 3 / 2:

    >>> from spinelearn import bounds
    >>> bounds.wide_diameter_mistakes(parts=1, diameter=10, cut=3, p=2, k=2)
    61 by (5.45)
    """
    parts = integer("parts", parts, 1)
    diameter = amount("diameter", diameter)
    cut = amount("cut", cut)
    p = number("p", p, 1, 2, "(]")
    k = integer("k", k, 1)
    excess = 4 * diameter**2 / (p - 1) * (cut / (k * diameter)) ** (2 / p) if diameter else 0
    return Bound(parts + excess, "(5.45)")


def tuned_mistakes(parts: int, diameter: float, cut: float, cut_lower: float = 1, k: int = 1) -> Bound:
    """The most mistakes of `PSeminorm` at `tuned_p`.

    Parameters
    ----------
    parts : int
        The number of parts into which the graph splits.
    diameter : float
        The largest k-wide diameter of a part.
    cut : float
        The number of edges that join different classes.
    cut_lower : float, default=1
        The lower bound on the cut that chose p; from 1 to `cut`.
    k : int, default=1
        The number of edge-disjoint paths in the k-wide diameter.

    Returns
    -------
    Bound
        ``parts + 4 e² cut² (r - 1) / k²`` with ``r = ln(k × diameter / cut_lower)``; if r is at most 2, ``parts + 4 cut
        diameter / k``.

    References
    ----------
    Thesis, Corollary 5.4.10.

    Examples
    --------
    Here r = ln 5 is below 2, so the bound is 1 + 4 × 2 × 5:

    >>> from spinelearn import bounds
    >>> bounds.tuned_mistakes(parts=1, diameter=5, cut=2)
    41 by Corollary 5.4.10
    """
    parts = integer("parts", parts, 1)
    cut_lower = number("cut_lower", cut_lower, 1, ends="[)")
    cut = number("cut", cut, cut_lower, ends="[)")
    ratio = _log_ratio(diameter, cut_lower, k)
    excess = 4 * math.e**2 * cut**2 * (ratio - 1) / k**2 if ratio > 2 else 4 * cut * diameter / k
    return Bound(parts + excess, "Corollary 5.4.10")


def _log_ratio(diameter: float, cut: float, k: int) -> float:
    """ln(k × diameter / cut), or 0 if that is negative."""
    return math.log(max(integer("k", k, 1) * amount("diameter", diameter) / number("cut", cut), 1))
