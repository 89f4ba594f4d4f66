"""Graph families for scaling studies, each as a function of a wanted number of edges and a seed."""

import math
from collections.abc import Callable

import numpy as np

from spinelearn.graph import generators
from spinelearn.graph.generators import Labelled
from spinelearn.graph.neighbors.graphs import knn_graph


def _side(cells: float, dimension: int) -> int:
    """The side of a cube with about that many cells."""
    return max(2, round(cells ** (1 / dimension)))


def _knn(edges: int, seed: int) -> Labelled:
    """Random points in a cube, with 10 neighbours each, which makes about 5.8 edges for each point."""
    points = np.random.default_rng(seed).random((max(12, round(edges / 5.8)), 3))
    return knn_graph(points, 10), (points[:, 0] > 0.5).astype(np.int64)


def _blocks(edges: int, seed: int) -> Labelled:
    """Four blocks, with a mean degree of 10."""
    size = max(12, edges // 20)
    return generators.block_model([size] * 4, 8.5 / size, 0.5 / size, seed)


FAMILIES: dict[str, Callable[[int, int], Labelled]] = {
    "grid": lambda edges, seed: generators.grid(*[_side(edges / 2, 2)] * 2),
    "grid-3d": lambda edges, seed: generators.grid(*[_side(edges / 3, 3)] * 3),
    "knn": _knn,
    "power-law": lambda edges, seed: generators.power_law(max(12, edges // 6), seed=seed),
    "block-model": _blocks,
    "path": lambda edges, seed: generators.path(edges + 1),
    "tree": lambda edges, seed: generators.tree(edges + 1),
    "octopus": lambda edges, seed: generators.octopus(max(2, math.isqrt(edges))),
    "cylinder": lambda edges, seed: generators.cylinder(5, max(2, edges // 15)),
    "barbell": lambda edges, seed: generators.barbell(max(2, math.isqrt(edges))),
}
