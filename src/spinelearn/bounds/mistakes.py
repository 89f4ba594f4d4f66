"""Mistake bounds for two classes on a connected graph. They hold for every order of queries and any tie rule."""

import math

from spinelearn._utils.checks import amount, integer, number
from spinelearn.bounds.result import Bound

COMMITTEE_SLACK = 8  # mistakes by which the vote may trail the first spine before that takes over


def spine_mistakes(n: int, cut: float) -> Bound:
    """The most mistakes of `Spine`, with distances in hops.

    Parameters
    ----------
    n : int
        The number of vertices.
    cut : float
        The number of edges that join different classes.

    Returns
    -------
    Bound
        ``2 cut max(0, log2((n - 1) / (2 cut))) + 2 cut / ln 2 + 1``.

    References
    ----------
    Thesis, section 4.4.2, equation (4.18).

    Examples
    --------
    With 65 vertices and one cut edge, that is 2 × 5 + 2 / ln 2 + 1:

    >>> from spinelearn import bounds
    >>> bounds.spine_mistakes(65, 1)
    13.8854 by (4.18)
    >>> bounds.spine_mistakes(10, 6)
    18.3123 by (4.18) (vacuous: 10 always holds)
    """
    n = integer("n", n, 1)
    spine_cut = 2 * amount("cut", cut)  # a spine at most doubles the cut
    halvings = math.log2(max((n - 1) / spine_cut, 1)) if spine_cut else 0
    return Bound(spine_cut * halvings + spine_cut / math.log(2) + 1, "(4.18)", n)


def spine_mistakes_any_classes(n: int, cut: float) -> Bound:
    """The most mistakes of `Spine` in hops, for any number of classes.

    Parameters
    ----------
    n : int
        The number of vertices.
    cut : float
        The number of edges that join different classes.

    Returns
    -------
    Bound
        ``s (1 + 2 log2(n / s))`` with ``s = 2 cut + 1``, or the peak of that expression if s lies beyond it.

    Notes
    -----
    The thesis proves (4.18) for two classes; this extends it at up to twice the price. The spine has at most s
    stretches of one class. Each costs a mistake on its first query; any other mistake halves the unlabelled end of
    the stretch on its side. The sum is largest when all stretches are equally long.

    Examples
    --------
    Three stretches of 16 vertices cost 3 × (1 + 2 × 4):

    >>> from spinelearn import bounds
    >>> bounds.spine_mistakes_any_classes(48, 1)
    27 by the halving argument
    """
    n = integer("n", n, 1)
    peak = n * math.sqrt(2) / math.e
    stretches = min(2 * amount("cut", cut) + 1, peak)
    return Bound(max(stretches * (1 + 2 * math.log2(n / stretches)), 1), "the halving argument", n)


def noisy_spine_mistakes(n: int, spine_cut: float, label_errors: int, alpha: float, beta: float) -> Bound:
    """The most mistakes of `NoisySpine`, against any labelling of its spine.

    Parameters
    ----------
    n : int
        The number of vertices.
    spine_cut : float
        The number of the spine's edges that the labelling cuts.
    label_errors : int
        The number of observations that disagree with the labelling.
    alpha : float
        The learner's probability that an edge of the spine is cut, in (0, 0.5].
    beta : float
        The learner's probability that a label is flipped, in [0, 0.5).

    Returns
    -------
    Bound
        The bits that the learner's model needs for the labelling and the errors, over the bits that a mistake costs.
        Infinite if there are errors and `beta` is 0.

    References
    ----------
    Thesis, section 4.4.3, equation (4.19).

    Examples
    --------
    One bit for the first vertex, two for the cut edge, and log2(4 / 3) for each of the 8 others:

    >>> from spinelearn import bounds
    >>> bounds.noisy_spine_mistakes(10, spine_cut=1, label_errors=0, alpha=0.25, beta=0)
    6.3203 by (4.19)
    """
    n = integer("n", n, 1)
    errors = integer("label_errors", label_errors)
    cut = number("spine_cut", spine_cut, 0, n - 1, "[]")
    alpha = number("alpha", alpha, 0, 0.5, "(]")
    beta = number("beta", beta, 0, 0.5, "[)")
    if errors and beta == 0:
        return Bound(math.inf, "(4.19)")
    labelling_bits = 1 - cut * math.log2(alpha) - (n - 1 - cut) * math.log1p(-alpha) / math.log(2)
    error_bits = errors * math.log2((1 - beta) / beta) if errors else 0
    bits_per_mistake = 1 + math.log2(1 - beta)
    return Bound((labelling_bits + error_bits) / bits_per_mistake, "(4.19)", math.inf if errors else n)


def tuned_noisy_spine_mistakes(n: int, cut: float, label_errors: int) -> Bound:
    """The most mistakes of `NoisySpine` at the best alpha and beta, which only hindsight can give.

    Parameters
    ----------
    n : int
        The number of vertices.
    cut : float
        The number of edges that join different classes.
    label_errors : int
        The number of observations that disagree with the labelling.

    Returns
    -------
    Bound
        ``2 e + 2 sqrt(e B ln 2) + B``, for e errors, where B is `spine_mistakes`.

    References
    ----------
    Thesis, Corollary 4.4.5.

    Examples
    --------
    With no cut B is 1, so one error costs 2 + 2 sqrt(ln 2) + 1:

    >>> from spinelearn import bounds
    >>> bounds.tuned_noisy_spine_mistakes(100, cut=0, label_errors=1)
    4.66511 by Corollary 4.4.5
    """
    noiseless = spine_mistakes(n, cut)
    errors = integer("label_errors", label_errors)
    value = 2 * errors + 2 * math.sqrt(errors * math.log(2) * noiseless) + noiseless
    return Bound(value, "Corollary 4.4.5", math.inf if errors else n)


def committee_mistakes(n: int, cut: float, classes: int = 2) -> Bound:
    """The most mistakes of `Committee`.

    Parameters
    ----------
    n : int
        The number of vertices.
    cut : float
        The number of edges that join different classes.
    classes : int, default=2
        The number of classes.

    Returns
    -------
    Bound
        Twice the bound of one spine, plus 9.

    Notes
    -----
    Let M be the mistakes of the committee's first spine, which (4.18) of the thesis bounds. While that spine leads,
    each mistake is one of its M. The vote leads only while its own mistakes number at most M + 8, so it contributes
    at most M + 9.

    Examples
    --------
    >>> from spinelearn import bounds
    >>> bounds.spine_mistakes(65, 1)
    13.8854 by (4.18)
    >>> bounds.committee_mistakes(65, 1)
    36.7708 by twice (4.18), plus 9
    """
    one_spine = spine_mistakes(n, cut) if classes <= 2 else spine_mistakes_any_classes(n, cut)
    return Bound(2 * one_spine + COMMITTEE_SLACK + 1, f"twice {one_spine.theorem}, plus 9", n)


def growing_mistakes(
    n: int, cut: float, builds: int, components: int, touched: int, classes: int = 2, committee: bool = False
) -> Bound:
    """The most mistakes of `Spine` in hops, or of `Committee`, on a graph that grows.

    Parameters
    ----------
    n : int
        The number of vertices of the final graph.
    cut : float
        The number of its edges that join different classes.
    builds : int
        How often the spines were built, the first time included.
    components : int
        The number of components at each build, summed.
    touched : int
        The number of vertices that were added or given an edge and then waited for a build, summed.
    classes : int, default=2
        The number of classes.
    committee : bool, default=False
        Whether the learner is `Committee`.

    Returns
    -------
    Bound
        ``builds × B + components + touched`` for `Spine`, where B is (4.18) less one. `Committee` doubles the first two
        terms, and adds ``9 × builds × cut``.

    Notes
    -----
    Between two builds, a vertex that no addition touches is predicted by the spines of a subgraph of the final graph,
    and any other costs at most one mistake. The bound for one component is concave and rises with n and the cut, so its
    sum over the components is at most its value on the whole, plus one for each component. With more than two
    classes B is `spine_mistakes_any_classes` at 1.5 times the cut, as each component with a cut has one more stretch.

    Examples
    --------
    With no cut, only first trials and touched vertices can be wrong.

    >>> from spinelearn import bounds
    >>> float(bounds.growing_mistakes(1000, 0, builds=3, components=3, touched=20))
    23.0
    """
    builds = integer("builds", builds, 1)
    cut = amount("cut", cut)
    each_build = spine_mistakes(n, cut) - 1 if classes <= 2 else spine_mistakes_any_classes(n, 1.5 * cut)
    by_spines = builds * each_build + integer("components", components)
    if committee:
        by_spines = 2 * by_spines + (COMMITTEE_SLACK + 1) * builds * cut
    return Bound(by_spines + integer("touched", touched), "the sum over rebuilds", n)


def perceptron_mistakes(cut: float, diameter: float) -> Bound:
    """The most mistakes of `Perceptron`, whose kernel is L⁺ + R.

    Parameters
    ----------
    cut : float
        The total weight of the edges that join different classes.
    diameter : float
        The kernel's constant R, which is at least the resistance diameter.

    Returns
    -------
    Bound
        ``8 cut R + 2``.

    References
    ----------
    Thesis, Table 6.1, algorithm A.

    Examples
    --------
    >>> from spinelearn import bounds
    >>> bounds.perceptron_mistakes(cut=1, diameter=3)
    26 by the Perceptron's bound
    """
    return Bound(8 * amount("cut", cut) * amount("diameter", diameter) + 2, "the Perceptron's bound")


def seminorm_mistakes(sets: int, diameter: float, norm: float, p: float) -> Bound:
    """The most mistakes of minimum seminorm interpolation, as in `Seminorm`.

    Parameters
    ----------
    sets : int
        The number of sets that cover the queries.
    diameter : float
        Their largest diameter in the dual seminorm.
    norm : float
        The p-norm of Ψu, for the true ±1 labelling u.
    p : float
        The norm's exponent, in (1, 2].

    Returns
    -------
    Bound
        ``sets + (diameter × norm)² / (p - 1)``.

    References
    ----------
    Thesis, Theorem 5.3.1.

    Examples
    --------
    >>> from spinelearn import bounds
    >>> bounds.seminorm_mistakes(sets=3, diameter=1, norm=2, p=1.5)
    11 by Theorem 5.3.1
    """
    p = number("p", p, 1, 2, "(]")
    product = amount("diameter", diameter) * amount("norm", norm)
    return Bound(integer("sets", sets, 1) + product**2 / (p - 1), "Theorem 5.3.1")


def cover_mistakes(sets: int, rho: float, cut: float, p: float = 2) -> Bound:
    """The most mistakes of minimum p-seminorm interpolation on a graph, and at p = 2 also of `Pounce`.

    Parameters
    ----------
    sets : int
        The number of sets that cover the queries.
    rho : float
        Their largest diameter in the p-resistance.
    cut : float
        The total weight of the edges that join different classes.
    p : float, default=2
        The norm's exponent, in (1, 2].

    Returns
    -------
    Bound
        ``sets + 4 (rho × cut)^(2 / p) / (p - 1)``.

    See Also
    --------
    interpolation_mistakes : The same at the best of a graph's covers.

    References
    ----------
    Thesis, Corollary 5.4.1; at p = 2, equation (4.32).

    Examples
    --------
    >>> from spinelearn import bounds
    >>> bounds.cover_mistakes(sets=2, rho=0.25, cut=3)
    5 by (4.32)
    """
    p = number("p", p, 1, 2, "(]")
    diameter = amount("rho", rho) ** (1 / p)
    norm = 2 * amount("cut", cut) ** (1 / p)
    return Bound(seminorm_mistakes(sets, diameter, norm, p), "(4.32)" if p == 2 else "Corollary 5.4.1")


def support_tree_cover_mistakes(sets: int, rho: float, cut: float) -> Bound:
    """The most mistakes of `SupportTree` on an unweighted graph, by a cover.

    Parameters
    ----------
    sets : int
        The number of sets that cover the graph.
    rho : float
        Their largest diameter in the resistance.
    cut : float
        The number of edges that join different classes.

    Returns
    -------
    Bound
        ``sets + 12 cut rho + 1``.

    References
    ----------
    Thesis, section 4.5, equation (4.36).

    Examples
    --------
    >>> from spinelearn import bounds
    >>> bounds.support_tree_cover_mistakes(sets=2, rho=0.25, cut=1)
    6 by (4.36)
    """
    return Bound(integer("sets", sets, 1) + 12 * amount("cut", cut) * amount("rho", rho) + 1, "(4.36)")


def support_tree_mistakes(n: int, cut: float) -> Bound:
    """The most mistakes of `SupportTree` on an unweighted graph, whatever its diameter.

    Parameters
    ----------
    n : int
        The number of vertices.
    cut : float
        The number of edges that join different classes.

    Returns
    -------
    Bound
        ``12 cut (d + 1) (d + 4) log2(d + 2)² + 2``, where ``d = log2(n)``.

    References
    ----------
    Thesis, section 4.5, equation (4.37).

    Examples
    --------
    With d = 14, that is 12 × 15 × 18 × 16 + 2:

    >>> from spinelearn import bounds
    >>> bounds.support_tree_mistakes(2**14, 1)
    51842 by (4.37) (vacuous: 16384 always holds)
    """
    depth = math.log2(integer("n", n, 1))
    return Bound(12 * amount("cut", cut) * (depth + 1) * (depth + 4) * math.log2(depth + 2) ** 2 + 2, "(4.37)", n)
