"""The bounds that chapter 3 compares itself with.

Each bounds test error minus training error, for `m` labelled and `u` unlabelled points, with probability 1 - `delta`.
"""

import math
from typing import Any

import numpy as np

from spinelearn._utils.checks import amount, confidence, integer, number
from spinelearn._utils.native import native_call
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import Graph, as_graph
from spinelearn.graph.laplacians import dense_laplacian
from spinelearn.solvers.resistance.p_resistance import resistance

DENSE_LIMIT = 5000  # vertices


def prior_gap(m: int, u: int, prior: float, delta: float = 0.05) -> Bound:
    """A bound on test error minus training error, from a prior over the hypotheses.

    Parameters
    ----------
    m : int
        The number of labelled points.
    u : int
        The number of unlabelled points.
    prior : float
        The probability that the hypothesis was given before the sample was drawn.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        ``sqrt((m + u) (u + 1) / u² × ln(1 / (prior × delta)) / (2 m))``.

    References
    ----------
    Thesis, Theorem 1.3.1.

    Examples
    --------
    sqrt(2.02 × ln(40) / 200):

    >>> from spinelearn import bounds
    >>> bounds.prior_gap(m=100, u=100, prior=0.5)
    0.193022 by Theorem 1.3.1
    """
    log_odds = -math.log(number("prior", prior, 0, 1, "(]") * confidence(delta))
    return _gap_without_replacement(m, u, log_odds, "Theorem 1.3.1")


def vc_gap(m: int, dimension: int, delta: float = 0.05) -> Bound:
    """The Vapnik-Chervonenkis bound on risk minus training error, for independent draws.

    Parameters
    ----------
    m : int
        The number of labelled points.
    dimension : int
        The VC dimension d of the hypotheses.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        ``2 sqrt(2 (d ln(2 e m / d) + ln(2 / delta)) / m)``.

    Raises
    ------
    NotApplicable
        If `m` is less than half of `dimension`.

    References
    ----------
    Thesis, section 1.4.1.

    Examples
    --------
    2 sqrt(2 (1 + ln 2000 + ln 40) / 1000):

    >>> from spinelearn import bounds
    >>> bounds.vc_gap(m=1000, dimension=1)
    0.313557 by the VC bound
    """
    m = integer("m", m, 1)
    dimension = integer("dimension", dimension, 1)
    if 2 * m < dimension:
        raise NotApplicable(f"the VC bound needs a sample of at least half the dimension, {dimension}, not {m}")
    log_growth = dimension * math.log(2 * math.e * m / dimension)
    return Bound(2 * math.sqrt(2 * (log_growth + math.log(2 / confidence(delta))) / m), "the VC bound", 1)


def karger_gap(m: int, u: int, cut: float, least_cut: float, total_weight: int, delta: float = 0.05) -> Bound:
    """A bound on test error minus training error, from Karger's count of a graph's small cuts.

    Parameters
    ----------
    m : int
        The number of labelled points.
    u : int
        The number of unlabelled points.
    cut : float
        The weight of the edges that the hypothesis cuts. Weights are whole numbers.
    least_cut : float
        The lightest cut of the whole graph.
    total_weight : int
        The sum of all weights.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        `prior_gap` at the prior ``(m + u)^(-2 cut / least_cut) / (2 (total_weight + 1))``.

    References
    ----------
    Thesis, Theorem 3.4.5, as derived from Theorem 1.3.1.

    Examples
    --------
    sqrt(2.02 × (2 ln 200 + ln 8000) / 200):

    >>> from spinelearn import bounds
    >>> bounds.karger_gap(m=100, u=100, cut=1, least_cut=1, total_weight=199)
    0.444743 by Theorem 3.4.5
    """
    log_cuts = 2 * amount("cut", cut) / number("least_cut", least_cut) * math.log(m + u)
    log_strata = math.log(2 * (integer("total_weight", total_weight, 1) + 1) / confidence(delta))
    return _gap_without_replacement(m, u, log_cuts + log_strata, "Theorem 3.4.5")


def cut_gap(graph: Any, m: int, cut: float, delta: float = 0.05) -> Bound:
    """`karger_gap` for a graph, whose least cut is found by a flow to each vertex.

    Parameters
    ----------
    graph : Graph or graph-like
        A connected graph of up to 5,000 vertices, whose weights are equal, or whole numbers.
    m : int
        The number of labelled points.
    cut : float
        The weight of the edges that the hypothesis cuts.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        A bound on test error minus training error.

    Raises
    ------
    NotApplicable
        If the graph is not connected, or has other weights.
    ValueError
        If it has too many vertices.

    References
    ----------
    Thesis, Theorem 3.4.5.

    Examples
    --------
    A path of 200 vertices has 199 edges, and its least cut is 1:

    >>> from spinelearn import bounds, generators
    >>> bounds.cut_gap(generators.path(200)[0], m=100, cut=1)
    0.444743 by Theorem 3.4.5
    """
    graph = _small_graph(graph)
    n = graph.n_vertices
    weights = graph.adjacency.data / (graph.unit if graph.weights is None else 1)
    if graph.n_components != 1 or n < 2 or (weights != np.round(weights)).any():
        raise NotApplicable("Theorem 3.4.5 needs a connected graph whose weights are equal, or whole numbers")
    least_cut = 1 / resistance(graph, graph.vertices[:1], graph.vertices[1:], p=1).max()
    return karger_gap(m, n - m, cut, least_cut, round(weights.sum() / 2), delta)


def class_size_gap(m: int, u: int, log_size: float, delta: float = 0.05) -> Bound:
    """A bound on test error minus training error, from the number of hypotheses.

    Parameters
    ----------
    m : int
        The number of labelled points.
    u : int
        The number of unlabelled points.
    log_size : float
        The natural logarithm of that number, as from `spectral_class_size`.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        `prior_gap` at the prior ``exp(-log_size) / 2``.

    References
    ----------
    Thesis, Theorem 3.4.6, in a form that holds for every m.

    Examples
    --------
    For one hypothesis, sqrt(2.02 × ln(40) / 200):

    >>> from spinelearn import bounds
    >>> bounds.class_size_gap(m=100, u=100, log_size=0)
    0.193022 by Theorem 3.4.6
    """
    log_odds = amount("log_size", log_size) + math.log(2 / confidence(delta))
    return _gap_without_replacement(m, u, log_odds, "Theorem 3.4.6")


@native_call()
def spectral_class_size(graph: Any, phi: float) -> tuple[int, float]:
    """A bound on the number of smooth labellings, from the Laplacian's spectrum.

    Parameters
    ----------
    graph : Graph or graph-like
        A graph of up to 5,000 vertices. The work is dense.
    phi : float
        The limit on ``h'Lh`` for a ±1 labelling h, which is four times its cut.

    Returns
    -------
    count : int
        The number of eigenvalues up to `phi`.
    log_size : float
        ``count (1 + ln(n / count))``, for `class_size_gap`.

    Raises
    ------
    ValueError
        If the graph has no vertices, or too many.

    References
    ----------
    Thesis, Theorem 3.4.6.

    Examples
    --------
    A path of three vertices has the eigenvalues 0, 1 and 3:

    >>> from spinelearn import bounds, generators
    >>> count, log_size = bounds.spectral_class_size(generators.path(3)[0], phi=2)
    >>> count, round(log_size, 4)  # 2 (1 + ln 1.5)
    (2, 2.8109)
    """
    graph = _small_graph(graph)
    eigenvalues = np.linalg.eigvalsh(dense_laplacian(graph))
    count = int(np.count_nonzero(eigenvalues <= amount("phi", phi) + 1e-10 * graph.unit))
    return count, count * (1 + math.log(graph.n_vertices / count))


def _gap_without_replacement(m: int, u: int, log_odds: float, theorem: str) -> Bound:
    """The deviation of Theorem 1.3.1, which is exceeded with probability exp(-`log_odds`)."""
    m = integer("m", m, 1)
    u = integer("u", u, 1)
    return Bound(math.sqrt((m + u) * (u + 1) / u**2 * log_odds / (2 * m)), theorem, 1)


def _small_graph(graph: Any) -> Graph:
    graph = as_graph(graph)
    if not 0 < graph.n_vertices <= DENSE_LIMIT:
        raise ValueError(f"this bound is limited to 1 to {DENSE_LIMIT:,} vertices, not {graph.n_vertices:,}")
    return graph
