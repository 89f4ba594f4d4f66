"""Rank the vertices from members of one class alone."""

from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import integer
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph, as_graph, hops_from
from spinelearn.labelling.diffusion import MOST_CENTRES, SMALL, Diffusion, canonical_order, hops_to_meet

# Leaks are divided by the square of the hops that a walk should go, as it takes about that many steps.
LEAK = 1.3  # of the walks from the seeds
SMOOTHING = 0.07  # the leak of the smoothing, times the class's share of the vertices
NETWORK_HOPS = 8  # from a seed to a tenth of the graph: up to so many, walks should go all of them
MESH_REACH = 0.35  # the share of them beyond that, as no sparse cut holds a walk back on a mesh
MESH_HOPS = 12  # beyond which a short series does not smooth enough
GROUPS = 24  # of seeds that share a column
SATURATION = 0.05  # of the density expected in the class, beyond which one seed counts ever less
USUAL_SHARE = 0.25  # where one seed cannot tell
STRANGERS = 0.5  # neighbours outside the class that each vertex is taken to have beside its own
OUTSIDE = 2.0  # times the share of the class: the place in the order that such a neighbour has
TIE = 1e-5  # relative; votes that are this close count as equal
DENSITY_ERROR = 1e-9
ERROR = 1e-6
RESOLVED = 1e-5  # of the largest score


@dataclass(frozen=True, eq=False)
class Ranking:
    """How like some known members each vertex is, as `rank` returns it.

    Parameters
    ----------
    vertices : ndarray of shape (n_vertices,)
        The ids of all vertices, in the graph's order.
    scores : ndarray of shape (n_vertices,)
        Larger is more alike. A seed has 1, and a vertex that no path joins to a seed has 0. They are no probabilities.
    is_seed : ndarray of bool, of shape (n_vertices,)
        Whether each vertex was given as a member.

    Examples
    --------
    >>> import spinelearn as sl
    >>> sl.rank(sl.generators.path(4)[0], [3])
    <Ranking: 4 vertices, from 1 seeds>
    """

    vertices: Array
    scores: Floats
    is_seed: Array

    def top(self, count: int | None = None) -> Array:
        """List the likeliest new members.

        Parameters
        ----------
        count : int, default=None
            How many. None means every vertex that is no seed.

        Returns
        -------
        ndarray of shape (count,)
            The ids of vertices that are no seeds, the most alike first.

        Raises
        ------
        ValueError
            If there are not so many.

        Examples
        --------
        >>> import spinelearn as sl
        >>> sl.rank(sl.generators.path(4)[0], [3]).top(2).tolist()
        [2, 1]
        """
        others = np.flatnonzero(~self.is_seed)
        if count is not None and integer("count", count) > len(others):
            raise ValueError(f"count is {count:,}, but only {len(others):,} vertices are not seeds")
        return self.vertices[others[np.argsort(-self.scores[others], kind="stable")[:count]]]

    def __repr__(self) -> str:
        return f"<Ranking: {len(self.scores):,} vertices, from {np.count_nonzero(self.is_seed):,} seeds>"


def rank(graph: Any, seeds: Any, *, n_jobs: int | None = None) -> Ranking:
    """Score every vertex by how like it is to the known members of one class.

    Use it where there are no examples of anything else, as with confirmed cases of fraud.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to rank, and their similarities.
    seeds : array_like
        The ids of the known members. Their order and repeats do not matter.
    n_jobs : int, default=None
        The number of threads. None means every usable core.

    Returns
    -------
    Ranking
        A score for each vertex, in the graph's order.

    Raises
    ------
    ValueError
        If there are no seeds, or one is not in the graph.

    Notes
    -----
    Personalised PageRank adds up the walks from all seeds, so being next to one outweighs being near many. Here the
    logarithms of their densities are added instead, and seeds whose walks overlap count for less. The rank that each
    seed gets from the others tells how large the class is, and so how far the sum is then smoothed over the graph. A
    vertex with few neighbours is trusted less. It assumes that members tend to be neighbours.

    Examples
    --------
    Two triangles are joined by one edge. The seed's own comes first.

    >>> import spinelearn as sl
    >>> sl.rank(sl.generators.barbell(3)[0], [0]).top(3).tolist()
    [1, 2, 3]
    """
    graph = as_graph(graph)
    is_seed = np.zeros(graph.n_vertices, bool)
    is_seed[graph.ids.rows(seeds)] = True
    if not is_seed.any():
        raise ValueError("no seeds were given: at least one member of the class is needed")
    scores = _likeness(graph, np.flatnonzero(is_seed).astype(np.int32), thread_count(n_jobs))
    return Ranking(graph.vertices, np.where(is_seed, 1.0, scores / (1 + scores)), is_seed)


def _likeness(graph: Graph, seeds: Rows, threads: int) -> Floats:
    """The mean over the seeds of the logarithm of their walks' density, smoothed as far as the class seems to reach."""
    if len(seeds) > min(GROUPS, MOST_CENTRES):  # then their order decides which share a column, or are searched from
        seeds = seeds[canonical_order(graph, seeds, np.zeros(len(seeds)))]
    groups = np.arange(len(seeds)) % GROUPS
    hops = max(hops_to_meet(graph, seeds, graph.n_vertices // 10), 2)
    reach = min(hops, max(MESH_REACH * hops, NETWORK_HOPS))
    diffusion = Diffusion(graph, threads)
    sizes = np.bincount(groups).astype(np.float32)
    densities = np.empty((len(sizes), graph.n_vertices), np.float32)
    for block, columns in diffusion.densities(seeds, groups, LEAK / reach**2, DENSITY_ERROR):
        np.divide(columns.T, sizes[block, None], out=densities[block[0] : block[-1] + 1])
    share = _class_share(np.log1p(densities), seeds, groups)
    densities *= share / SATURATION  # walks that stayed within the class would have a density of 1 / share there
    votes = np.log1p(densities, out=densities)
    with native_call(1):
        mean_votes = _weights(votes) @ votes

    leak = SMOOTHING / (share * reach**2)
    if hops > MESH_HOPS or graph.n_vertices <= SMALL:
        scores = diffusion.solver(leak, ERROR)(mean_votes[:, None])[:, 0]
    else:
        scores = diffusion.series(mean_votes, leak).astype(np.float64)
    scores = _resolved(graph, seeds, scores)
    return scores if hops > MESH_HOPS else _discounted(scores, diffusion.neighbours, share)


def _discounted(scores: Floats, neighbours: Array, share: float) -> Floats:
    """High scores, lowered for the vertices that have so few neighbours that they may be near the class by chance."""
    place = int(len(scores) * max(1 - OUTSIDE * share, 0.5))
    excess = np.maximum(scores - np.partition(scores, place)[place], 0)
    return scores - excess * STRANGERS / (neighbours + STRANGERS)


def _weights(votes: Array) -> Array:
    """A share for each row. Those that vote alike split one between them, or their corner would come first."""
    products = votes @ votes.T
    lengths = np.sqrt(products.diagonal())
    cosines = products / np.outer(lengths, lengths)
    weights = 1 / cosines.sum(axis=1)
    return weights / weights.sum()


def _class_share(votes: Array, seeds: Rows, groups: Array) -> float:
    """The share of the vertices that the other groups' `votes` rank above a typical seed."""
    if len(seeds) == 1:
        return USUAL_SHARE
    total = votes.sum(axis=0)
    above = []
    for group, own in enumerate(votes):
        others = total - own
        members = seeds[groups == group]
        typical = median((others[members] - TIE * total[members]).tolist())
        above.append(int(np.count_nonzero(others >= typical)))
    return median(above) / len(total)


def _resolved(graph: Graph, seeds: Rows, scores: Floats) -> Floats:
    """`scores`, but those that are too small to tell apart fall with the hops to the nearest seed."""
    least = RESOLVED * scores.max()
    faint = scores < least
    if not faint.any():
        return scores
    hops = hops_from(graph, seeds)
    scores = np.where(faint, least / (1 + np.abs(hops)), scores)
    return np.where(hops >= 0, scores, 0)
