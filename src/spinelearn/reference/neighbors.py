"""Nearest neighbours from all distances."""

import math
from collections.abc import Sequence


def nearest_neighbors(
    queries: Sequence[Sequence[float]], points: Sequence[Sequence[float]], k: int
) -> list[list[tuple[float, int]]]:
    """Find the points that are nearest to each query, by the Euclidean distance.

    Parameters
    ----------
    queries : sequence of sequences of float
        A row for each query.
    points : sequence of sequences of float
        A row for each point.
    k : int
        How many to find.

    Returns
    -------
    list of lists of (float, int)
        For each query, the distance and the index of its `k` nearest. Of equally near points, the first comes first.

    Examples
    --------
    >>> from spinelearn.reference import nearest_neighbors
    >>> nearest_neighbors([[0, 0]], [[3, 4], [9, 9], [0, 1]], 2)
    [[(1.0, 2), (5.0, 0)]]
    """
    return [sorted((math.dist(query, point), i) for i, point in enumerate(points))[:k] for query in queries]
