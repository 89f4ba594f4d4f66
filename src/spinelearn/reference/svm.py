"""The dual of a support vector machine, by steps on the pair that most violates optimality."""


def svm_dual(gram: list[list[float]], signs: list[int], costs: list[float], tolerance: float = 1e-6) -> list[float]:
    """The coefficients c of greatest signs · c - c' gram c / 2 that sum to 0, with 0 ≤ sign × c ≤ cost."""
    low, high = ([side(0, sign * cost) for sign, cost in zip(signs, costs)] for side in (min, max))
    c, slope, points = [0.0] * len(signs), list(map(float, signs)), range(len(signs))
    while True:
        i = max((t for t in points if c[t] < high[t]), key=slope.__getitem__)
        j = min((t for t in points if c[t] > low[t]), key=slope.__getitem__)
        if slope[i] - slope[j] < tolerance:
            return c
        curvature = max(gram[i][i] + gram[j][j] - 2 * gram[i][j], 1e-12)
        step = min((slope[i] - slope[j]) / curvature, high[i] - c[i], c[j] - low[j])
        c[i], c[j] = c[i] + step, c[j] - step
        slope = [s - step * (a - b) for s, a, b in zip(slope, gram[i], gram[j])]
