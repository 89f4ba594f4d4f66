"""Which vertices to label next: those that stand for the most vertices that are uncertain and unlike any label."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.labelling.diffusion import Diffusion

COLUMNS = 64
CANDIDATES = 1000
TARGETS = 2000
PICKS = 250

_kept: WeakKeyDictionary[Graph, tuple[int, Array]] = WeakKeyDictionary()


def unit_rows(columns: Array) -> Array:
    return (columns / np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-30)).astype(np.float32)


def coordinates(graph: Graph, seed: int, threads: int) -> Array:
    """Rows of length 1, whose inner products say how alike the walks from two vertices are."""
    kept = _kept.get(graph)
    if kept is None or kept[0] != seed:
        diffusion = Diffusion(graph, 0.05, threads)
        degrees = diffusion.degrees[:, None]
        columns = np.random.default_rng(seed).standard_normal((graph.n_vertices, COLUMNS)) / np.sqrt(degrees)
        for _ in range(2):
            columns -= (columns * degrees).sum(axis=0) / degrees.sum()
            columns = diffusion.potentials(columns * degrees, 1e-3)
        kept = _kept[graph] = seed, unit_rows(columns)
    return kept[1]


def choose(
    graph: Graph, known: Rows, allowed: Rows, count: int, uncertainty: Callable[[Rows], Floats], seed: int, threads: int
) -> Rows:
    """`count` of the rows `allowed`, best first."""
    points = coordinates(graph, seed, threads)
    rng = np.random.default_rng([seed, len(known)])
    popularity = np.diff(graph.indptr) + 1.0
    chosen: list[int] = []
    while len(chosen) < count:
        taken = np.append(known, chosen).astype(np.int32)
        left = np.setdiff1d(allowed, taken)
        candidates = left[np.argsort(rng.exponential(size=len(left)) / popularity[left])[:CANDIDATES]]
        targets = rng.permutation(np.delete(np.arange(graph.n_vertices, dtype=np.int32), taken))[:TARGETS]
        weights = uncertainty(targets).astype(np.float32) + 1e-3
        preference = popularity[candidates] ** 0.3 * np.sqrt(uncertainty(candidates) + 1e-3)
        likeness = points[candidates] @ points[targets].T
        covered = (points[taken] @ points[targets].T).max(axis=0, initial=0)
        picks: list[int] = []
        for _ in range(min(count - len(chosen), PICKS)):
            gains = np.maximum(likeness - covered, 0) @ weights * preference
            gains[picks] = -1
            picks.append(int(gains.argmax()))
            covered = np.maximum(covered, likeness[picks[-1]])
        chosen += candidates[picks].tolist()
    return np.array(chosen, np.int32)
