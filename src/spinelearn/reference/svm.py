"""The dual of a support vector machine, by steps on the pair that most violates optimality."""


def svm_dual(gram: list[list[float]], signs: list[int], costs: list[float], tolerance: float = 1e-6) -> list[float]:
    """Solve the dual of a support vector machine, by sequential minimal optimisation.

    It maximises ``signs · c - c' gram c / 2`` over the c that sum to 0 and have ``0 ≤ sign × c ≤ cost``.

    Parameters
    ----------
    gram : list of list of float
        The kernel between each two points.
    signs : list of int
        Each point's class, +1 or -1. Both must occur.
    costs : list of float
        Each point's price for missing the margin.
    tolerance : float, default=1e-6
        Stop once no feasible pair's slopes differ by this much.

    Returns
    -------
    list of float
        The coefficients c.

    Examples
    --------
    The points +1 and -1 on a line are separated by the weight 0.5 × 1 - 0.5 × -1 = 1:

    >>> from spinelearn import reference
    >>> reference.svm_dual([[1, -1], [-1, 1]], [1, -1], [10, 10])
    [0.5, -0.5]
    """
    low = [min(0, sign * cost) for sign, cost in zip(signs, costs)]
    high = [max(0, sign * cost) for sign, cost in zip(signs, costs)]
    c = [0.0] * len(signs)
    slope = [float(sign) for sign in signs]
    points = range(len(signs))
    while True:
        i = max((t for t in points if c[t] < high[t]), key=slope.__getitem__)
        j = min((t for t in points if c[t] > low[t]), key=slope.__getitem__)
        if slope[i] - slope[j] < tolerance:
            return c
        curvature = max(gram[i][i] + gram[j][j] - 2 * gram[i][j], 1e-12)
        step = min((slope[i] - slope[j]) / curvature, high[i] - c[i], c[j] - low[j])
        c[i] += step
        c[j] -= step
        slope = [s - step * (a - b) for s, a, b in zip(slope, gram[i], gram[j])]
