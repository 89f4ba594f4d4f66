"""Mistake bounds for two classes on a connected graph. They hold for every order of queries and any tie rule."""

import math

from spinelearn._utils.checks import amount, integer, number
from spinelearn.bounds.result import Bound

COMMITTEE_SLACK = 8  # mistakes by which the vote may trail the guard spine before that takes over


def spine_mistakes(n: int, cut: float) -> Bound:
    """(4.18): the most mistakes of `Spine` in hops on `n` vertices, if the labelling cuts `cut` edges.

    >>> spine_mistakes(102, 1), spine_mistakes(10, 6)
    (15.2018 by (4.18), 18.3123 by (4.18) (vacuous: 10 always holds))
    """
    n, doubled = integer("n", n, 1), 2 * amount("cut", cut)
    halvings = math.log2(max((n - 1) / doubled, 1)) if doubled else 0
    return Bound(doubled * halvings + doubled / math.log(2) + 1, "(4.18)", n)


def spine_mistakes_any_classes(n: int, cut: float) -> Bound:
    """The same for any number of classes, at up to twice the price.

    The spine has at most s = 2 cut + 1 stretches of one class. Each costs a mistake on its first query; any other
    halves the unlabelled end of the stretch on its side. By concavity that makes s (1 + 2 log2(n / s)).
    """
    n = integer("n", n, 1)
    stretches = min(2 * amount("cut", cut) + 1, n)
    counted = min(stretches, n * math.sqrt(2) / math.e)  # where the expression peaks
    return Bound(max(counted * (1 + 2 * math.log2(n / counted)), 1), "the halving argument", n)


def noisy_spine_mistakes(n: int, spine_cut: float, label_errors: int, alpha: float, beta: float) -> Bound:
    """(4.19): the most mistakes of `NoisySpine`, against a labelling that cuts `spine_cut` edges of the spine and
    disagrees with `label_errors` of the observations."""
    n, errors = integer("n", n, 1), integer("label_errors", label_errors)
    cut = number("spine_cut", spine_cut, 0, n - 1, "[]")
    alpha, beta = number("alpha", alpha, 0, 0.5, "(]"), number("beta", beta, 0, 0.5, "[)")
    if errors and beta == 0:
        return Bound(math.inf, "(4.19)")
    prior = 1 - cut * math.log2(alpha) - (n - 1 - cut) * math.log1p(-alpha) / math.log(2)
    noise = errors * math.log2((1 - beta) / beta) if errors else 0
    return Bound((prior + noise) / (1 + math.log2(1 - beta)), "(4.19)", math.inf if errors else n)


def tuned_noisy_spine_mistakes(n: int, cut: float, label_errors: int) -> Bound:
    """Corollary 4.4.5: (4.19) at the best alpha and beta, which only hindsight can give."""
    clean, errors = spine_mistakes(n, cut), integer("label_errors", label_errors)
    value = 2 * errors + 2 * math.sqrt(errors * math.log(2) * clean) + clean
    return Bound(value, "Corollary 4.4.5", math.inf if errors else n)


def committee_mistakes(n: int, cut: float, classes: int = 2) -> Bound:
    """The most mistakes of `Committee`: twice those of its guard spine, plus 9.

    While the guard leads, each mistake is one of its M. The vote leads only while its own mistakes number at most
    M + 8, so it contributes at most M + 9.
    """
    guard = spine_mistakes(n, cut) if classes <= 2 else spine_mistakes_any_classes(n, cut)
    return Bound(2 * guard + COMMITTEE_SLACK + 1, f"twice {guard.theorem}, plus 9", n)


def perceptron_mistakes(cut: float, diameter: float) -> Bound:
    """8 cut R + 2, for the kernel L⁺ + R with R at least the resistance diameter."""
    return Bound(8 * amount("cut", cut) * amount("diameter", diameter) + 2, "the Perceptron's bound")


def seminorm_mistakes(sets: int, diameter: float, norm: float, p: float) -> Bound:
    """Theorem 5.3.1: `sets` of that `diameter` in the dual seminorm cover the queries, and |Ψu|_p is `norm`."""
    p, product = number("p", p, 1, 2, "(]"), amount("diameter", diameter) * amount("norm", norm)
    return Bound(integer("sets", sets, 1) + product**2 / (p - 1), "Theorem 5.3.1")


def cover_mistakes(sets: int, rho: float, cut: float, p: float = 2) -> Bound:
    """Corollary 5.4.1: `sets` of diameter `rho` in the p-resistance cover the queries. At p = 2 it is (4.32), and
    also Pounce's bound."""
    p = number("p", p, 1, 2, "(]")
    value = seminorm_mistakes(sets, amount("rho", rho) ** (1 / p), 2 * amount("cut", cut) ** (1 / p), p)
    return Bound(value, "(4.32)" if p == 2 else "Corollary 5.4.1")


def support_tree_cover_mistakes(sets: int, rho: float, cut: float) -> Bound:
    """(4.36), for an unweighted graph."""
    return Bound(integer("sets", sets, 1) + 12 * amount("cut", cut) * amount("rho", rho) + 1, "(4.36)")


def support_tree_mistakes(n: int, cut: float) -> Bound:
    """(4.37), for an unweighted graph."""
    depth = math.log2(integer("n", n, 1))
    return Bound(12 * amount("cut", cut) * (depth + 1) * (depth + 4) * math.log2(depth + 2) ** 2 + 2, "(4.37)", n)
