"""Twins of the kernels that work on one part of a graph on a cluster. Lists stand for arrays."""

import heapq
import struct

import numpy as np

from spinelearn._utils.arrays import Floats

Edge = tuple[int, int, float]
Neighbours = list[list[tuple[int, float]]]  # for each of a part's own rows, its columns and their weights


def best_partners(edges: list[Edge], aggregate: list[int], sizes: list[float], seed: int) -> dict[int, int]:
    """For each aggregate that has a neighbour, the one to join: by a heavy edge, a small size, and chance."""
    best: dict[int, tuple[int, int]] = {}
    for u, v, weight in edges:
        a = aggregate[u]
        b = aggregate[v]
        chance = (_mix(_mix(seed + 1) ^ (min(u, v) << 32 | max(u, v))) >> 11) / 2**53
        for own, other in [(a, b), (b, a)] * (a != b):
            priority = (1 + chance) * weight / 2 / sizes[other]
            (leading_bits,) = struct.unpack(">I4x", struct.pack(">d", priority))
            best[own] = max(best.get(own, (0, 0)), (leading_bits | 1, other))
    return {own: other for own, (_, other) in best.items()}


def contracted(partners: dict[int, int], count: int) -> list[int]:
    """The new number of each of `count` aggregates, once all have joined their partners."""
    members = [{a} for a in range(count)]
    for a, b in partners.items():
        union = members[a] | members[b]
        for member in union:
            members[member] = union
    numbers: dict[int, int] = {}
    return [numbers.setdefault(min(union), len(numbers)) for union in members]


def lower_depths(neighbours: Neighbours, old: list[int], hop: int) -> list[int]:
    """Dijkstra's method, from depths for the own rows and the halo. No path goes on through the halo."""
    n = len(neighbours)
    depths = [min([old[v]] + [old[u] + hop for u, _ in neighbours[v]]) for v in range(n)]
    heap = sorted((depths[v], v) for v in range(n) if depths[v] < old[v])
    while heap:
        depth, v = heapq.heappop(heap)
        for u, _ in neighbours[v]:
            if u < n and depth + hop < depths[u]:
                depths[u] = depth + hop
                heapq.heappush(heap, (depths[u], u))
    return depths


def product(neighbours: Neighbours, excess: list[float], group: list[int], p: Floats) -> Floats:
    """The own rows of (L + diag(excess)) p, with 0 where a vertex is fixed, as its `group` of -1 says."""
    q = np.zeros((len(neighbours), p.shape[1]))
    for v, edges in enumerate(neighbours):
        if group[v] >= 0:
            q[v] = excess[v] * p[v] + sum(weight * (p[v] - p[u]) for u, weight in edges)
    return q


def restrict(r: Floats, group: list[int], n_groups: int) -> Floats:
    """The sums of the rows of r in each group."""
    sums = np.zeros((n_groups, r.shape[1]))
    for row, g in zip(r, group):
        if g >= 0:
            sums[g] += row
    return sums


def turn(local: Floats, coarse: Floats, group: list[int], beta: float, p: Floats) -> Floats:
    """The next direction: the two levels' corrections, and `beta` times the last."""
    return np.array([(local[v] + coarse[g] + beta * p[v]) * (g >= 0) for v, g in enumerate(group)])


def _mix(x: int) -> int:
    """SplitMix64's scrambling of 64 bits."""
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31
