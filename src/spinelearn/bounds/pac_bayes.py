"""PAC-Bayes bounds with priors that depend on the distribution (thesis chapter 2), for `m` independent draws.

Each holds with probability 1 - `delta`. A function whose name ends in `_kl` gives c such that kl(training error, risk)
≤ c for the Gibbs classifier; `risk_from_kl` turns that into a bound on the risk.
"""

import math

import numpy as np

from spinelearn._utils.checks import amount, confidence, integer, number
from spinelearn.bounds.result import Bound, NotApplicable


def kl(q: float, p: float) -> float:
    """The relative entropy of one coin from another, in nats.

    Parameters
    ----------
    q, p : float
        The coins' biases, from 0 to 1.

    Returns
    -------
    float
        ``q ln(q / p) + (1 - q) ln((1 - q) / (1 - p))``.

    References
    ----------
    Thesis, section 2.2.

    Examples
    --------
    >>> from spinelearn import bounds
    >>> round(bounds.kl(0, 0.5), 4)  # ln 2
    0.6931
    """
    from scipy.special import rel_entr

    q = _share("q", q)
    p = _share("p", p)
    return float(rel_entr(q, p) + rel_entr(1 - q, 1 - p))


def kl_inverse(q: float, c: float) -> float:
    """The largest p with ``kl(q, p) ≤ c``.

    Parameters
    ----------
    q : float
        A bias, from 0 to 1.
    c : float
        The relative entropy that is allowed.

    Returns
    -------
    float
        That p, found by bisection and rounded up.

    References
    ----------
    Thesis, section 2.2.

    Examples
    --------
    At q = 0 it is 1 - exp(-c):

    >>> import math
    >>> from spinelearn import bounds
    >>> round(bounds.kl_inverse(0, math.log(2)), 6)
    0.5
    """
    c = number("c", c, ends="[]")
    low = _share("q", q)
    high = 1.0
    while low < (middle := (low + high) / 2) < high and high - low > 1e-16:
        if kl(q, middle) <= c:
            low = middle
        else:
            high = middle
    return high


def risk_from_kl(training_error: float, c: Bound) -> Bound:
    """Turn a bound on ``kl(training error, risk)`` into one on the risk.

    Parameters
    ----------
    training_error : float
        The Gibbs classifier's mean error on the sample, from 0 to 1.
    c : Bound
        The result of a function whose name ends in ``_kl``.

    Returns
    -------
    Bound
        ``kl_inverse(training_error, c)``, by the theorem of `c`.

    References
    ----------
    Thesis, section 2.2.

    Examples
    --------
    With no training error, that is 1 - exp(-0.1):

    >>> from spinelearn import bounds
    >>> bounds.risk_from_kl(0, bounds.Bound(0.1, "Theorem 2.3.2"))
    0.0951626 by Theorem 2.3.2
    """
    return Bound(kl_inverse(training_error, c), c.theorem, 1)


def xi(m: int) -> float:
    """The moment ξ(m) in Seeger's bound, which lies between sqrt(m) and 2 sqrt(m).

    Parameters
    ----------
    m : int
        The number of labelled points.

    Returns
    -------
    float
        The sum over j of ``C(m, j) (j / m)^j (1 - j / m)^(m - j)``.

    References
    ----------
    Thesis, Theorem 2.2.2.

    Examples
    --------
    >>> from spinelearn import bounds
    >>> bounds.xi(2)  # 1 + 2 / 4 + 1
    2.5
    """
    m = integer("m", m, 1)
    n_terms = min(m, 40 * math.isqrt(m))  # later ones underflow
    return 1 + float(np.cumprod(1 - np.arange(n_terms) / m).sum())


def seeger(training_error: float, divergence: float, m: int, delta: float = 0.05) -> Bound:
    """Seeger's bound on the risk of a Gibbs classifier.

    Parameters
    ----------
    training_error : float
        The Gibbs classifier's mean error on the sample, from 0 to 1.
    divergence : float
        The KL divergence of the posterior from a prior that was fixed beforehand.
    m : int
        The number of labelled points.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        The largest risk with ``kl(training_error, risk) ≤ (divergence + ln(ξ(m) / delta)) / m``.

    References
    ----------
    Thesis, Theorem 2.2.2.

    Examples
    --------
    As ξ(2) = 2.5, that is 1 - exp(-ln(25) / 2) = 1 - 1 / 5:

    >>> from spinelearn import bounds
    >>> bounds.seeger(0, divergence=0, m=2, delta=0.1)
    0.8 by Seeger's bound
    """
    c = (amount("divergence", divergence) + _confidence_term(m, delta)) / m
    return risk_from_kl(training_error, Bound(c, "Seeger's bound"))


def catoni(training_error: float, divergence: float, m: int, C: float = 1, delta: float = 0.05) -> Bound:
    """Catoni's bound on the risk of a Gibbs classifier.

    Parameters
    ----------
    training_error : float
        The Gibbs classifier's mean error on the sample, from 0 to 1.
    divergence : float
        The KL divergence of the posterior from a prior that was fixed beforehand.
    m : int
        The number of labelled points.
    C : float, default=1
        Catoni's constant, fixed before the sample is drawn.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        ``C / (1 - exp(-C)) × (training_error + (divergence + ln(1 / delta)) / (C m))``.

    References
    ----------
    Thesis, Theorem 2.2.2.

    Examples
    --------
    (0.1 + 0.05) / (1 - 1 / e):

    >>> from spinelearn import bounds
    >>> bounds.catoni(0.1, divergence=5, m=100, delta=1)
    0.237297 by Catoni's bound
    """
    C = number("C", C)
    penalty = (amount("divergence", divergence) - math.log(confidence(delta))) / (C * integer("m", m, 1))
    return Bound(C / -math.expm1(-C) * (_share("training_error", training_error) + penalty), "Catoni's bound", 1)


def gibbs_divergence(m: int, gamma: float, delta: float = 0.05) -> float:
    """A bound on the divergence of the Gibbs posterior from its prior.

    The posterior's density is proportional to ``exp(-gamma × training error)``, and the prior's to
    ``exp(-gamma × risk)``.

    Parameters
    ----------
    m : int
        The number of labelled points.
    gamma : float
        The inverse temperature, fixed before the sample is drawn.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    float
        ``gamma sqrt(2 ln(ξ(m) / delta) / m) + gamma² / (2 m)``.

    References
    ----------
    Thesis, section 2.3.1, equation (2.10).

    Examples
    --------
    As ξ(2) = 2.5, that is 2 sqrt(ln 5) + 1:

    >>> from spinelearn import bounds
    >>> round(bounds.gibbs_divergence(m=2, gamma=2, delta=0.5), 4)
    3.5373
    """
    return amount("gamma", gamma) * math.sqrt(2 * _confidence_term(m, delta) / m) + gamma**2 / (2 * m)


def gibbs_kl(m: int, gamma: float, delta: float = 0.05) -> Bound:
    """A bound on ``kl(training error, risk)`` for the Gibbs posterior.

    Parameters
    ----------
    m : int
        The number of labelled points.
    gamma : float
        The inverse temperature, fixed before the sample is drawn.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        ``(gibbs_divergence + ln(ξ(m) / delta)) / m``. Pass it to `risk_from_kl`.

    References
    ----------
    Thesis, Theorem 2.3.2, in Seeger's form.

    Examples
    --------
    (2 sqrt(ln 5) + 1 + ln 5) / 2:

    >>> from spinelearn import bounds
    >>> bounds.gibbs_kl(m=2, gamma=2, delta=0.5)
    2.57336 by Theorem 2.3.2
    """
    return Bound((gibbs_divergence(m, gamma, delta) + _confidence_term(m, delta)) / m, "Theorem 2.3.2")


def gibbs_catoni(training_error: float, m: int, gamma: float, C: float = 1, delta: float = 0.05) -> Bound:
    """A bound on the risk of the Gibbs posterior, in Catoni's form.

    Parameters
    ----------
    training_error : float
        The Gibbs classifier's mean error on the sample, from 0 to 1.
    m : int
        The number of labelled points.
    gamma : float
        The inverse temperature, fixed before the sample is drawn.
    C : float, default=1
        Catoni's constant, fixed before the sample is drawn.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        `catoni` at `gibbs_divergence`, each with half of `delta`.

    References
    ----------
    Thesis, Theorem 2.3.2.

    Examples
    --------
    At gamma = 0 the divergence is 0, which leaves (0.1 + ln(40) / 100) / (1 - 1 / e):

    >>> from spinelearn import bounds
    >>> bounds.gibbs_catoni(0.1, m=100, gamma=0)
    0.216555 by Theorem 2.3.2
    """
    half = confidence(delta) / 2
    divergence = gibbs_divergence(m, gamma, half)
    return Bound(catoni(training_error, divergence, m, C, half), "Theorem 2.3.2", 1)


def smoothness_gap(divergence: float, n: int, span: float, t: float | None = None, delta: float = 0.05) -> Bound:
    """How far a posterior's mean of a U-statistic, such as the smoothness, can lie on one side of its expectation.

    Parameters
    ----------
    divergence : float
        The KL divergence of the posterior from a prior that was fixed beforehand.
    n : int
        The number of points, labelled or not.
    span : float
        The length of an interval that holds every term of the statistic.
    t : float, optional
        A constant that is fixed beforehand; by default sqrt(n).
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        ``(divergence + (t × span)² / (2 n) + ln(1 / delta)) / t``.

    References
    ----------
    Thesis, Theorem 2.3.3.

    Examples
    --------
    (2 + 1 / 2) / 10:

    >>> from spinelearn import bounds
    >>> bounds.smoothness_gap(divergence=2, n=100, span=1, delta=1)
    0.25 by Theorem 2.3.3
    """
    n = integer("n", n, 2)
    t = math.sqrt(n) if t is None else number("t", t)
    total = amount("divergence", divergence) + (t * amount("span", span)) ** 2 / (2 * n) - math.log(confidence(delta))
    return Bound(total / t, "Theorem 2.3.3", span)


def smooth_gibbs_kl(m: int, n: int, gamma: float, eta: float, b: float = 1, w: float = 1, delta: float = 0.05) -> Bound:
    """A bound on ``kl(training error, risk)`` for a Gibbs posterior that also favours smooth hypotheses.

    Parameters
    ----------
    m : int
        The number of labelled points.
    n : int
        The number of points, labelled or not, on which smoothness is measured.
    gamma : float
        The inverse temperature, fixed before the sample is drawn.
    eta : float
        The weight of the smoothness; below sqrt(n).
    b : float, default=1
        A bound on the absolute value of every hypothesis.
    w : float, default=1
        A bound on the weights of the edges.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        Pass it to `risk_from_kl`.

    Raises
    ------
    NotApplicable
        If `eta` is not below sqrt(n).

    References
    ----------
    Thesis, section 2.3.3, Theorem 2.3.4.

    Examples
    --------
    At gamma = eta = 0, only ``ln(2 ξ(m) / delta) / m`` is left, here ln(10) / 2:

    >>> from spinelearn import bounds
    >>> bounds.smooth_gibbs_kl(m=2, n=100, gamma=0, eta=0, delta=0.5)
    1.15129 by Theorem 2.3.4
    """
    m = integer("m", m, 1)
    root_n = math.sqrt(integer("n", n, max(m, 2)))
    confidence_term = _confidence_term(m, confidence(delta) / 2)
    if amount("eta", eta) >= root_n:
        raise NotApplicable(f"Theorem 2.3.4 needs eta below sqrt(n) = {root_n:g}, not {eta:g}")
    inflation = root_n / (root_n - eta)
    smoothness_term = 32 * amount("b", b) ** 4 * amount("w", w) ** 2 + math.log(4 / delta)
    # The divergence D satisfies an inequality that is quadratic in sqrt(D), with these two coefficients.
    linear = amount("gamma", gamma) * inflation / (2 * math.sqrt(m))
    constant = inflation * (gamma * math.sqrt(2 * confidence_term / m) + 2 * eta / root_n * smoothness_term)
    divergence = linear**2 + constant + linear * math.sqrt(2 * constant + linear**2)
    return Bound((divergence + confidence_term) / m, "Theorem 2.3.4")


def rkhs_kl(m: int, gamma: float, eta: float, kappa: float = 1, alpha: float = 1, delta: float = 0.05) -> Bound:
    """A bound on ``kl(training error, risk)`` for a Gaussian process around a regularised kernel machine.

    The process has covariance ``K / gamma``. Its mean minimises the mean loss plus `eta` times the squared norm.

    Parameters
    ----------
    m : int
        The number of labelled points.
    gamma : float
        The inverse temperature, fixed before the sample is drawn.
    eta : float
        The weight of the squared norm.
    kappa : float, default=1
        A bound on ``sqrt(K(x, x))``.
    alpha : float, default=1
        The Lipschitz constant of the loss.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        ``(2 gamma (alpha kappa / eta)² ln(8 / delta) / m + ln(2 ξ(m) / delta)) / m``. Pass it to `risk_from_kl`.

    References
    ----------
    Thesis, Theorem 2.4.5. If unlabelled points alone warp K, this is Theorem 2.4.6, with the warped kernel's `kappa`.

    Examples
    --------
    (ln 16 + ln 10) / 2:

    >>> from spinelearn import bounds
    >>> bounds.rkhs_kl(m=2, gamma=1, eta=1, delta=0.5)
    2.53759 by Theorem 2.4.5
    """
    return Bound(lapsvm_kl(m, m, gamma, eta, 0, kappa, alpha, delta=delta), "Theorem 2.4.5")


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
    """As `rkhs_kl`, with a norm that also counts the smoothness on all points, as LapSVM's does.

    Parameters
    ----------
    m : int
        The number of labelled points.
    n : int
        The number of points, labelled or not.
    gamma : float
        The inverse temperature, fixed before the sample is drawn.
    eta : float
        The weight of the squared norm.
    tau : float
        The weight of the smoothness within that norm.
    kappa : float, default=1
        A bound on ``sqrt(K(x, x))``.
    alpha : float, default=1
        The Lipschitz constant of the loss.
    w : float, default=1
        A bound on the weights of the edges.
    loss_at_zero : float, default=1
        A bound on the loss of the hypothesis that is zero everywhere.
    delta : float, default=0.05
        The probability with which the bound may fail.

    Returns
    -------
    Bound
        Pass it to `risk_from_kl`.

    References
    ----------
    Thesis, Theorem 2.4.10.

    Examples
    --------
    At tau = 0 it is `rkhs_kl`, here (ln 16 + ln 10) / 2:

    >>> from spinelearn import bounds
    >>> bounds.lapsvm_kl(m=2, n=100, gamma=1, eta=1, tau=0, delta=0.5)
    2.53759 by Theorem 2.4.10
    """
    m = integer("m", m, 1)
    n = integer("n", n, m)
    eta = number("eta", eta)
    kappa = amount("kappa", kappa)
    largest_norm = math.sqrt(amount("loss_at_zero", loss_at_zero) / eta)
    # How far one point can move the minimiser: a label through the loss, and any point through the smoothness.
    by_loss = amount("alpha", alpha) * kappa / (m * eta)
    by_smoothness = 16 * largest_norm * kappa**2 * amount("tau", tau) * amount("w", w) / n
    squared_moves = m * (by_loss + by_smoothness) ** 2 + (n - m) * by_smoothness**2
    divergence = 2 * amount("gamma", gamma) * squared_moves * math.log(8 / confidence(delta))
    return Bound((divergence + _confidence_term(m, delta / 2)) / m, "Theorem 2.4.10")


def _share(name: str, value: float) -> float:
    return number(name, value, 0, 1, "[]")


def _confidence_term(m: int, delta: float) -> float:
    """ln(ξ(m) / delta)."""
    return math.log(xi(m) / confidence(delta))
