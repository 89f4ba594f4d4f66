"""PAC-Bayes bounds with priors that depend on the distribution (thesis chapter 2), for `m` independent draws.

Each holds with probability 1 - `delta`. A function whose name ends in `_kl` gives c such that kl(training error, risk)
≤ c for the Gibbs classifier; `risk_from_kl` turns that into a bound on the risk.
"""

import math

import numpy as np

from spinelearn._utils.checks import amount, confidence, integer, number
from spinelearn.bounds.result import Bound, NotApplicable


def _share(name: str, value: float) -> float:
    return number(name, value, 0, 1, "[]")


def kl(q: float, p: float) -> float:
    """The relative entropy of a coin with bias `q` from one with bias `p`."""
    from scipy.special import rel_entr

    q, p = _share("q", q), _share("p", p)
    return float(rel_entr(q, p) + rel_entr(1 - q, 1 - p))


def kl_inverse(q: float, c: float) -> float:
    """The largest p with kl(q, p) ≤ c, rounded up."""
    low, high, c = _share("q", q), 1.0, number("c", c, ends="[]")
    while low < (middle := (low + high) / 2) < high and high - low > 1e-16:
        low, high = (middle, high) if kl(q, middle) <= c else (low, middle)
    return high


def risk_from_kl(training_error: float, c: Bound) -> Bound:
    return Bound(kl_inverse(training_error, c), c.theorem, 1)


def xi(m: int) -> float:
    """The moment in Seeger's bound, which lies between sqrt(m) and 2 sqrt(m)."""
    m = integer("m", m, 1)
    return 1 + float(np.cumprod(1 - np.arange(min(m, 40 * math.isqrt(m))) / m).sum())  # later terms underflow


def _surprise(m: int, delta: float) -> float:
    return math.log(xi(m) / confidence(delta))


def seeger(training_error: float, divergence: float, m: int, delta: float = 0.05) -> Bound:
    """Bounds the risk of any posterior at that KL `divergence` from a prior fixed beforehand."""
    return risk_from_kl(
        training_error, Bound((amount("divergence", divergence) + _surprise(m, delta)) / m, "Seeger's bound")
    )


def catoni(training_error: float, divergence: float, m: int, C: float = 1, delta: float = 0.05) -> Bound:
    """As `seeger`, with a constant `C` that is also fixed beforehand."""
    penalty = (amount("divergence", divergence) - math.log(confidence(delta))) / (number("C", C) * integer("m", m, 1))
    return Bound(C / -math.expm1(-C) * (_share("training_error", training_error) + penalty), "Catoni's bound", 1)


def gibbs_divergence(m: int, gamma: float, delta: float = 0.05) -> float:
    """(2.10): bounds the divergence of exp(-gamma × training error) from exp(-gamma × risk)."""
    return amount("gamma", gamma) * math.sqrt(2 * _surprise(m, delta) / m) + gamma**2 / (2 * m)


def gibbs_kl(m: int, gamma: float, delta: float = 0.05) -> Bound:
    """Theorem 2.3.2, in Seeger's form."""
    return Bound((gibbs_divergence(m, gamma, delta) + _surprise(m, delta)) / m, "Theorem 2.3.2")


def gibbs_catoni(training_error: float, m: int, gamma: float, C: float = 1, delta: float = 0.05) -> Bound:
    """Theorem 2.3.2, in Catoni's form."""
    half = confidence(delta) / 2
    return Bound(catoni(training_error, gibbs_divergence(m, gamma, half), m, C, half), "Theorem 2.3.2", 1)


def smoothness_gap(divergence: float, n: int, span: float, t: float | None = None, delta: float = 0.05) -> Bound:
    """Theorem 2.3.3: how far the mean of a U-statistic of `n` points, whose terms lie in an interval of length `span`,
    can be from its expectation on one side. `t` is fixed beforehand; the default is sqrt(n)."""
    t = math.sqrt(integer("n", n, 2)) if t is None else number("t", t)
    total = amount("divergence", divergence) + (t * amount("span", span)) ** 2 / (2 * n) - math.log(confidence(delta))
    return Bound(total / t, "Theorem 2.3.3", span)


def smooth_gibbs_kl(m: int, n: int, gamma: float, eta: float, b: float = 1, w: float = 1, delta: float = 0.05) -> Bound:
    """Theorem 2.3.4: the posterior also has `eta` × the smoothness on `n` points, with |h| ≤ `b` and weights ≤ `w`."""
    root, surprise = math.sqrt(integer("n", n, max(integer("m", m, 1), 2))), _surprise(m, confidence(delta) / 2)
    if amount("eta", eta) >= root:
        raise NotApplicable(f"Theorem 2.3.4 needs eta below sqrt(n) = {root:g}, not {eta:g}")
    stretch, noise = root / (root - eta), 32 * amount("b", b) ** 4 * amount("w", w) ** 2 + math.log(4 / delta)
    first = amount("gamma", gamma) * stretch / (2 * math.sqrt(m))
    second = stretch * (gamma * math.sqrt(2 * surprise / m) + 2 * eta / root * noise)
    return Bound((first**2 + second + first * math.sqrt(2 * second + first**2) + surprise) / m, "Theorem 2.3.4")


def lapsvm_kl(
    m: int,
    n: int,
    gamma: float,
    eta: float,
    tau: float,
    kappa: float = 1,
    alpha: float = 1,
    w: float = 1,
    loss_at_zero: float = 1,
    delta: float = 0.05,
) -> Bound:
    """Theorem 2.4.10: as `rkhs_kl`, with the norm warped by `tau` × the smoothness on all `n` points."""
    m, eta, kappa = integer("m", m, 1), number("eta", eta), amount("kappa", kappa)
    own = amount("alpha", alpha) * kappa / (m * eta)
    shared = 16 * math.sqrt(amount("loss_at_zero", loss_at_zero) / eta) * kappa**2 * amount("tau", tau) * amount("w", w)
    squares = m * (own + shared / integer("n", n, m)) ** 2 + (n - m) * (shared / n) ** 2
    value = 2 * amount("gamma", gamma) * squares * math.log(8 / confidence(delta)) + _surprise(m, delta / 2)
    return Bound(value / m, "Theorem 2.4.10")


def rkhs_kl(m: int, gamma: float, eta: float, kappa: float = 1, alpha: float = 1, delta: float = 0.05) -> Bound:
    """Theorem 2.4.5: for the Gaussian process of covariance K / `gamma` around the minimiser of an `alpha`-Lipschitz
    mean loss plus `eta` |h|², where `kappa` bounds sqrt(K(x, x)). If unlabelled points alone warp K, this is Theorem
    2.4.6, with the warped kernel's `kappa`."""
    return Bound(lapsvm_kl(m, m, gamma, eta, 0, kappa, alpha, delta=delta), "Theorem 2.4.5")
