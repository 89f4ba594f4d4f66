"""Rademacher complexity from cluster structure, and the risk bounds that follow (thesis chapter 3).

A "gap" bounds test error minus training error, with probability 1 - `delta` over the sample. For that, clusters must
be chosen without looking at which points are labelled.
"""

import math
from typing import Any

import numpy as np

from spinelearn._utils.checks import amount, confidence, integer, number
from spinelearn.bounds.clustering import cluster_codes, kernel_spread, spread
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import as_graph

EXACT_WORK = 10**8


def clusters_hit(clusters: Any, m: int) -> float:
    """E sqrt(clusters that a sample of `m` meets / m): exact if that is quick, else Jensen's upper bound."""
    from scipy.special import gammaln

    sizes = np.bincount(cluster_codes(clusters, len(clusters)))
    n, m = int(sizes.sum()), integer("m", m, 1)
    if m > n:
        raise NotApplicable(f"a sample of {m} cannot be drawn without replacement from {n}")

    def log_choose(a: Any, b: Any) -> Any:
        return np.where(
            (b >= 0) & (b <= a), gammaln(a + 1) - gammaln(np.abs(b) + 1) - gammaln(np.abs(a - b) + 1), -np.inf
        )

    if (len(sizes) + 20) * len(sizes) * m * m > EXACT_WORK:
        return math.sqrt(np.sum(1 - np.exp(log_choose(n - sizes, m) - log_choose(n, m))) / m)
    chance, left, wanted = np.zeros((m + 1, len(sizes) + 1)), n, np.arange(m + 1)  # by draws left, and clusters met
    chance[m, 0] = 1
    for size in sizes:
        ways = np.where(wanted <= left, log_choose(left, wanted), np.inf)
        step = np.exp(log_choose(size, wanted - wanted[:, None]) + log_choose(left - size, wanted[:, None]) - ways)
        chance, left = step.diagonal()[:, None] * chance + np.roll(np.triu(step, 1) @ chance, 1, axis=1), left - size
    return float(chance[0] @ np.sqrt(np.arange(len(sizes) + 1) / m))


def rademacher(graph: Any, clusters: Any, m: int, cut: float) -> Bound:
    """(3.9): the transductive Rademacher complexity, for samples of `m`, of ±1 labellings whose cut is at most `cut`.

    >>> from spinelearn import generators
    >>> rademacher(*generators.barbell(100), m=50, cut=1)
    0.228142 by (3.9)
    """
    phi = 4 * amount("cut", cut)
    return Bound(clusters_hit(clusters, m) + math.sqrt(phi * spread(graph, clusters) / m), "(3.9)", 1)


def sample_rademacher(graph: Any, vertices: Any, clusters: Any, cut: float) -> Bound:
    """(3.2) on a graph: the empirical complexity on `vertices`, each of which has one of `clusters`."""
    rho, m, phi = spread(graph, clusters, vertices), len(clusters), 4 * amount("cut", cut)
    return Bound(math.sqrt((cluster_codes(clusters, m).max() + 1) / m) + math.sqrt(phi * rho / m), "(3.2)", 1)


def kernel_rademacher(gram: Any, clusters: Any, alpha: float, size: float = 1, m: int | None = None) -> Bound:
    """For functions with |h|² / 2 ≤ `alpha` in the kernel's norm, and values at most `size`: (3.2) on all the points
    of `gram`, or with `m`, (3.8) for samples of `m` of them."""
    rho, n, size = kernel_spread(gram, clusters), len(clusters), number("size", size)
    hit = math.sqrt((cluster_codes(clusters, n).max() + 1) / n) if m is None else clusters_hit(clusters, m)
    value = size * hit + math.sqrt(2 * amount("alpha", alpha) * rho / (m or n))
    return Bound(value, "(3.2)" if m is None else "(3.8)", size)


def cluster_gap(graph: Any, clusters: Any, m: int, cut: float, delta: float = 0.05, rho: float | None = None) -> Bound:
    """(3.12): holds for all ±1 labellings at once, each with its own `cut`. `rho` spares computing `spread` again."""
    n, m, delta = as_graph(graph).n_vertices, integer("m", m, 1), confidence(delta)
    if 2 * m > n:
        raise NotApplicable(f"(3.12) needs at most half of the {n} vertices in the sample, not {m}")
    rough = 4 * amount("cut", cut) * (spread(graph, clusters) if rho is None else rho)
    half = math.log(2) / 2
    crossing = max(1, int((rough + math.sqrt(rough**2 + 4 * half * rough)) / (2 * half)))
    stratum = min(max(r * half, (r + 1) / r * rough) for r in (crossing, crossing + 1))
    deviation = math.sqrt(math.log(1 / delta) / (2 * m))
    return Bound(n / (n - m) * (clusters_hit(clusters, m) + 2 * math.sqrt(stratum / m) + deviation), "(3.12)", 1)


def semi_supervised_gap(
    gram: Any,
    warped: Any,
    clusters: Any,
    m: int,
    alpha: float,
    beta: float,
    size: float = 1,
    lipschitz: float = 1,
    loss_limit: float = 1,
    delta: float = 0.05,
) -> Bound:
    """(3.16): bounds risk on new points minus the mean loss on the `m` labelled ones, for functions with half their
    squared norm at most `alpha` under the kernel `gram` and at most `beta` under the data-dependent kernel `warped`."""
    n, delta = len(clusters), confidence(delta)
    complexity = kernel_rademacher(warped, clusters, beta, size, m) + kernel_rademacher(gram, clusters, alpha, size)
    deviation = math.sqrt(math.log(2 / delta) / (2 * m)) + 3 * math.sqrt(math.log(4 / delta) / (2 * n))
    value = 2 * number("lipschitz", lipschitz) * complexity + number("loss_limit", loss_limit) * deviation
    return Bound(value, "(3.16)", loss_limit)


def heuristic_regularization(gram: Any, clusters: Any, lipschitz: float = 1) -> float:
    """Appendix G's weight w in the objective mean loss + w |h|, from the training points' kernel matrix.

    A heuristic, and no guarantee: the theorem behind it fixes its strata after seeing the sample.
    """
    return 4 * number("lipschitz", lipschitz) * math.sqrt(kernel_spread(gram, clusters) / len(clusters))
