"""Rademacher complexity from cluster structure, and the risk bounds that follow (thesis chapter 3).

A "gap" bounds test error minus training error, with probability 1 - `delta` over the sample. For that, clusters must
be chosen without looking at which points are labelled.
"""

import math
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.checks import amount, confidence, integer, number
from spinelearn.bounds.clustering import cluster_codes, kernel_spread, spread
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph.core import as_graph

EXACT_WORK = 10**8  # operations that `clusters_hit` may spend on an exact value


def clusters_hit(clusters: Any, m: int) -> float:
    """The expectation of ``sqrt(c / m)``, where c is the number of clusters that a uniform sample meets.

    Parameters
    ----------
    clusters : array-like
        A cluster id for each point, chosen without looking at which are labelled.
    m : int
        The size of the sample, which is drawn without replacement.

    Returns
    -------
    float
        The exact value if that is quick to compute, and otherwise Jensen's upper bound.

    Raises
    ------
    NotApplicable
        If `m` exceeds the number of points.

    References
    ----------
    Thesis, section 3.4.1, the first term of (3.8) and (3.9).

    Examples
    --------
    Any three of these points meet both clusters, which gives sqrt(2 / 3):

    >>> from spinelearn import bounds
    >>> round(bounds.clusters_hit([0, 0, 1, 1], m=3), 4)
    0.8165
    """
    sizes = np.bincount(cluster_codes(clusters, len(clusters)))
    n = int(sizes.sum())
    m = integer("m", m, 1)
    if m > n:
        raise NotApplicable(f"a sample of {m} cannot be drawn without replacement from {n}")
    if (len(sizes) + 20) * len(sizes) * m * m > EXACT_WORK:
        chance_missed = np.exp(_log_choose(n - sizes, m) - _log_choose(n, m))
        return math.sqrt(np.sum(1 - chance_missed) / m)
    return float(_distribution_of_clusters_hit(sizes, m) @ np.sqrt(np.arange(len(sizes) + 1) / m))


def _distribution_of_clusters_hit(sizes: Array, m: int) -> Floats:
    """The probability that a sample of `m` meets 0, 1, 2, ... clusters, found by drawing from one cluster at a time."""
    chance = np.zeros((m + 1, len(sizes) + 1))  # by the draws still to make, and the clusters met so far
    chance[m, 0] = 1
    before = np.arange(m + 1)  # draws still to make before this cluster, along the columns of `step`
    after = before[:, None]
    points_left = int(sizes.sum())
    for size in sizes:
        log_ways = np.where(before <= points_left, _log_choose(points_left, before), np.inf)
        points_left -= size
        step = np.exp(_log_choose(size, before - after) + _log_choose(points_left, after) - log_ways)  # hypergeometric
        if_missed = step.diagonal()[:, None] * chance
        if_met = np.triu(step, 1) @ chance
        chance = if_missed + np.roll(if_met, 1, axis=1)
    return chance[0]


def _log_choose(a: Any, b: Any) -> Any:
    """ln C(a, b), elementwise; minus infinity unless 0 ≤ b ≤ a."""
    from scipy.special import gammaln

    value = gammaln(a + 1) - gammaln(np.abs(b) + 1) - gammaln(np.abs(a - b) + 1)
    return np.where((b >= 0) & (b <= a), value, -np.inf)


def rademacher(graph: Any, clusters: Any, m: int, cut: float) -> Bound:
    """A bound on the transductive Rademacher complexity of the ±1 labellings with a small cut.

    Parameters
    ----------
    graph : Graph or graph-like
        Anything that `spinelearn.Graph` accepts.
    clusters : array-like
        A cluster id for each vertex, as from `resistance_kmeans`.
    m : int
        The size of the sample.
    cut : float
        The largest cut of a labelling in the class.

    Returns
    -------
    Bound
        ``clusters_hit + sqrt(4 cut × spread / m)``.

    Raises
    ------
    NotApplicable
        If a cluster spans two components, or `m` exceeds the number of vertices.

    References
    ----------
    Thesis, section 3.4.1, equation (3.9).

    Examples
    --------
    Two cliques of 100 have a spread of 0.0099, which gives sqrt(2 / 50) + sqrt(4 × 0.0099 / 50):

    >>> from spinelearn import bounds, generators
    >>> graph, cliques = generators.barbell(100)
    >>> bounds.rademacher(graph, cliques, m=50, cut=1)
    0.228142 by (3.9)
    """
    phi = 4 * amount("cut", cut)
    return Bound(clusters_hit(clusters, m) + math.sqrt(phi * spread(graph, clusters) / m), "(3.9)", 1)


def sample_rademacher(graph: Any, vertices: Any, clusters: Any, cut: float) -> Bound:
    """A bound on the empirical Rademacher complexity, on one sample, of the ±1 labellings with a small cut.

    Parameters
    ----------
    graph : Graph or graph-like
        Anything that `spinelearn.Graph` accepts.
    vertices : array-like
        The m vertices of the sample.
    clusters : array-like
        A cluster id for each of those.
    cut : float
        The largest cut of a labelling in the class.

    Returns
    -------
    Bound
        ``sqrt(c / m) + sqrt(4 cut × spread / m)``, for c clusters.

    Raises
    ------
    NotApplicable
        If a cluster spans two components.

    References
    ----------
    Thesis, section 3.3.2, equation (3.2).

    Examples
    --------
    Four vertices of a clique of 100 have a spread of 0.0075, which gives 1 / 2 + sqrt(0.0075):

    >>> from spinelearn import bounds, generators
    >>> bounds.sample_rademacher(generators.barbell(100)[0], [1, 2, 3, 4], [0, 0, 0, 0], cut=1)
    0.586603 by (3.2)
    """
    rho = spread(graph, clusters, vertices)
    m = len(clusters)
    phi = 4 * amount("cut", cut)
    return Bound(math.sqrt(_count(clusters) / m) + math.sqrt(phi * rho / m), "(3.2)", 1)


def kernel_rademacher(gram: Any, clusters: Any, alpha: float, size: float = 1, m: int | None = None) -> Bound:
    """A bound on the Rademacher complexity of a ball in a kernel's norm.

    Parameters
    ----------
    gram : array-like of shape (n, n)
        A kernel matrix.
    clusters : array-like
        A cluster id for each point, chosen without looking at which are labelled.
    alpha : float
        The limit on half the squared norm of a function.
    size : float, default=1
        The limit on its absolute values.
    m : int, optional
        The size of a random sample of the points. By default the complexity is the empirical one, on all n.

    Returns
    -------
    Bound
        ``size × clusters_hit + sqrt(2 alpha × kernel_spread / m)``.

    Raises
    ------
    NotApplicable
        If `gram` is found not to be positive semidefinite, or `m` exceeds n.

    References
    ----------
    Thesis, chapter 3, equation (3.2), or with `m`, (3.8).

    Examples
    --------
    Four equal points have no spread, which leaves sqrt(1 / 4):

    >>> import numpy as np
    >>> from spinelearn import bounds
    >>> bounds.kernel_rademacher(np.ones((4, 4)), [0, 0, 0, 0], alpha=1)
    0.5 by (3.2)
    """
    rho = kernel_spread(gram, clusters)
    n = len(clusters)
    size = number("size", size)
    hit = math.sqrt(_count(clusters) / n) if m is None else clusters_hit(clusters, m)
    value = size * hit + math.sqrt(2 * amount("alpha", alpha) * rho / (m or n))
    return Bound(value, "(3.2)" if m is None else "(3.8)", size)


def cluster_gap(graph: Any, clusters: Any, m: int, cut: float, delta: float = 0.05, rho: float | None = None) -> Bound:
    """A bound on test error minus training error that holds for all ±1 labellings at once, each with its own cut.

    Parameters
    ----------
    graph : Graph or graph-like
        Anything that `spinelearn.Graph` accepts.
    clusters : array-like
        A cluster id for each point, chosen without looking at which are labelled.
    m : int
        The number of labelled vertices, drawn uniformly; at most half of all.
    cut : float
        The weight of the edges that the predicted labelling cuts.
    delta : float, default=0.05
        The probability with which the bound may fail.
    rho : float, optional
        The `spread` of the clusters, if it is known already.

    Returns
    -------
    Bound
        ``n / (n - m) × (clusters_hit + 2 sqrt(s / m) + sqrt(ln(1 / delta) / (2 m)))``, where s is the least over r = 1,
        2, ... of ``max(r ln(2) / 2, 4 cut rho (r + 1) / r)``.

    Raises
    ------
    NotApplicable
        If more than half of the vertices are labelled, or a cluster spans two components.

    References
    ----------
    Thesis, section 3.4.2, equation (3.12).

    Examples
    --------
    Here s = ln(2) / 2, which gives 2 (sqrt(2 / 100) + 2 sqrt(s / 100) + sqrt(ln(20) / 200)):

    >>> from spinelearn import bounds, generators
    >>> graph, cliques = generators.barbell(100)
    >>> bounds.cluster_gap(graph, cliques, m=100, cut=1)
    0.763099 by (3.12)
    """
    n = as_graph(graph).n_vertices
    m = integer("m", m, 1)
    delta = confidence(delta)
    if 2 * m > n:
        raise NotApplicable(f"(3.12) needs at most half of the {n} vertices in the sample, not {m}")
    roughness = 4 * amount("cut", cut) * (spread(graph, clusters) if rho is None else rho)
    # The best stratum r lies where the rising r × cost crosses the falling (r + 1) / r × roughness.
    cost = math.log(2) / 2
    crossing = max(1, int((roughness + math.sqrt(roughness**2 + 4 * cost * roughness)) / (2 * cost)))
    least = min(max(r * cost, (r + 1) / r * roughness) for r in (crossing, crossing + 1))
    deviation = math.sqrt(math.log(1 / delta) / (2 * m))
    return Bound(n / (n - m) * (clusters_hit(clusters, m) + 2 * math.sqrt(least / m) + deviation), "(3.12)", 1)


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
    """A bound on the risk on new points minus the mean loss on the labelled ones, for a kernel that the data warp.

    Parameters
    ----------
    gram : array-like of shape (n, n)
        The matrix of a fixed kernel on all points, labelled or not.
    warped : array-like of shape (n, n)
        The matrix of the kernel that depends on those points.
    clusters : array-like
        A cluster id for each point, chosen without looking at which are labelled.
    m : int
        The number of labelled points.
    alpha : float
        The limit on half the squared norm of a function under `gram`.
    beta : float
        The same under `warped`.
    size : float, default=1
        The limit on a function's absolute values.
    lipschitz : float, default=1
        The Lipschitz constant of the loss.
    loss_limit : float, default=1
        The largest loss.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        ``2 lipschitz`` times the sum of the two kernels' `kernel_rademacher`, plus ``loss_limit (sqrt(ln(2 / delta) /
        (2 m)) + 3 sqrt(ln(4 / delta) / (2 n)))``.

    References
    ----------
    Thesis, Theorem 3.5.1, equation (3.16).

    Examples
    --------
    Equal points have no spread, which leaves 2 (1 / 10 + 1 / 20) + sqrt(ln(40) / 200) + 3 sqrt(ln(80) / 800):

    >>> import numpy as np
    >>> from spinelearn import bounds
    >>> gram = np.ones((400, 400))
    >>> bounds.semi_supervised_gap(gram, gram, np.zeros(400), m=100, alpha=1, beta=1)
    0.657841 by (3.16)
    """
    n = len(clusters)
    delta = confidence(delta)
    complexity = kernel_rademacher(warped, clusters, beta, size, m) + kernel_rademacher(gram, clusters, alpha, size)
    deviation = math.sqrt(math.log(2 / delta) / (2 * m)) + 3 * math.sqrt(math.log(4 / delta) / (2 * n))
    value = 2 * number("lipschitz", lipschitz) * complexity + number("loss_limit", loss_limit) * deviation
    return Bound(value, "(3.16)", loss_limit)


def heuristic_regularization(gram: Any, clusters: Any, lipschitz: float = 1) -> float:
    """A weight w for the objective "mean loss + w × norm", from the cluster structure of the training points.

    Parameters
    ----------
    gram : array-like of shape (m, m)
        The training points' kernel matrix.
    clusters : array-like
        A cluster id for each of them.
    lipschitz : float, default=1
        The Lipschitz constant of the loss.

    Returns
    -------
    float
        ``4 lipschitz sqrt(kernel_spread / m)``.

    Notes
    -----
    This is a heuristic, and no guarantee: the theorem behind it fixes its strata after seeing the sample.

    References
    ----------
    Thesis, Appendix G.

    Examples
    --------
    Two pairs of orthogonal unit vectors have a spread of 1 / 2, which gives 4 sqrt(1 / 8):

    >>> import numpy as np
    >>> from spinelearn import bounds
    >>> round(bounds.heuristic_regularization(np.eye(4), [0, 0, 1, 1]), 4)
    1.4142
    """
    return 4 * number("lipschitz", lipschitz) * math.sqrt(kernel_spread(gram, clusters) / len(clusters))


def _count(clusters: Any) -> int:
    """The number of distinct clusters."""
    return int(cluster_codes(clusters, len(clusters)).max()) + 1
