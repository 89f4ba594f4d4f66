"""The bounds that chapter 3 compares itself with. Each bounds test error minus training error, for `m` labelled and
`u` unlabelled points, with probability 1 - `delta`."""

import math
from typing import Any

import numpy as np

from spinelearn._utils.checks import amount, confidence, integer, number
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import as_graph
from spinelearn.graph.laplacians import dense_laplacian
from spinelearn.solvers.resistance.p_resistance import resistance

DENSE_LIMIT = 5000  # vertices


def _without_replacement(m: int, u: int, surprise: float, theorem: str) -> Bound:
    m, u = integer("m", m, 1), integer("u", u, 1)
    return Bound(math.sqrt((m + u) * (u + 1) / u**2 * surprise / (2 * m)), theorem, 1)


def prior_gap(m: int, u: int, prior: float, delta: float = 0.05) -> Bound:
    """Theorem 1.3.1, for a hypothesis that was given probability `prior` before the sample was drawn."""
    return _without_replacement(
        m, u, -math.log(number("prior", prior, 0, 1, "(]") * confidence(delta)), "Theorem 1.3.1"
    )


def vc_gap(m: int, dimension: int, delta: float = 0.05) -> Bound:
    """The Vapnik-Chervonenkis bound, for independent draws."""
    m, dimension = integer("m", m, 1), integer("dimension", dimension, 1)
    if 2 * m < dimension:
        raise NotApplicable(f"the VC bound needs a sample of at least half the dimension, {dimension}, not {m}")
    growth = dimension * math.log(2 * math.e * m / dimension)
    return Bound(2 * math.sqrt(2 * (growth + math.log(2 / confidence(delta))) / m), "the VC bound", 1)


def karger_gap(m: int, u: int, cut: float, least_cut: float, total_weight: int, delta: float = 0.05) -> Bound:
    """Theorem 3.4.5, as derived from Theorem 1.3.1 and Karger's count of cuts. Weights are whole numbers that sum to
    `total_weight`, and `least_cut` is the lightest cut of the whole graph."""
    cuts = 2 * amount("cut", cut) / number("least_cut", least_cut) * math.log(m + u)
    strata = math.log(2 * (integer("total_weight", total_weight, 1) + 1) / confidence(delta))
    return _without_replacement(m, u, cuts + strata, "Theorem 3.4.5")


def cut_gap(graph: Any, m: int, cut: float, delta: float = 0.05) -> Bound:
    """`karger_gap` for a connected graph of up to 5,000 vertices, whose least cut takes a flow to each."""
    graph = _small(graph)
    weights, n = graph.adjacency.data / (graph.unit if graph.weights is None else 1), graph.n_vertices
    if graph.n_components != 1 or n < 2 or (weights != np.round(weights)).any():
        raise NotApplicable("Theorem 3.4.5 needs a connected graph whose weights are equal, or whole numbers")
    least = 1 / resistance(graph, graph.vertices[:1], graph.vertices[1:], p=1).max()
    return karger_gap(m, n - m, cut, least, round(weights.sum() / 2), delta)


def class_size_gap(m: int, u: int, log_size: float, delta: float = 0.05) -> Bound:
    """Theorem 3.4.6, in a form that holds for every m, for a class of exp(`log_size`) hypotheses."""
    surprise = amount("log_size", log_size) + math.log(2 / confidence(delta))
    return _without_replacement(m, u, surprise, "Theorem 3.4.6")


def spectral_class_size(graph: Any, phi: float) -> tuple[int, float]:
    """For Theorem 3.4.6: the number of Laplacian eigenvalues up to `phi`, and from it a bound on the logarithm of
    the number of ±1 labellings with h'Lh ≤ `phi`. Dense, so for up to 5,000 vertices."""
    graph = _small(graph)
    values = np.linalg.eigvalsh(dense_laplacian(graph))
    count = int(np.count_nonzero(values <= amount("phi", phi) + 1e-10 * graph.unit))
    return count, count * (1 + math.log(graph.n_vertices / count))


def _small(graph: Any) -> Any:
    graph = as_graph(graph)
    if not 0 < graph.n_vertices <= DENSE_LIMIT:
        raise ValueError(f"this bound is limited to 1 to {DENSE_LIMIT:,} vertices, not {graph.n_vertices:,}")
    return graph
