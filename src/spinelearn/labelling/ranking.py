"""Rank the vertices from members of one class alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import integer
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph, as_graph
from spinelearn.labelling.diffusion import Diffusion, canonical_order, leak_factor
from spinelearn.solvers.laplacian.dirichlet import reach_of

LEAK = 0.1  # of the walks from the seeds
GROUPS = 24  # of seeds that share a column of the solve
SATURATION = 0.05  # of the density expected in the class, beyond which one seed counts ever less
SMOOTHING = 0.005  # the leak of the smoothing, times the class's share of the vertices
USUAL_SHARE = 0.1  # where one seed cannot tell
ERROR = 1e-9
RESOLVED = 1e-7  # of the largest score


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
    seed gets from the others tells how large the class is, and so how far the sum is then smoothed over the graph. It
    assumes that members tend to be neighbours.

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
    scores = _resolved(graph, is_seed, scores)
    return Ranking(graph.vertices, np.where(is_seed, 1.0, scores / (1 + scores)), is_seed)


def _likeness(graph: Graph, seeds: Rows, threads: int) -> Floats:
    """The mean over the seeds of the logarithm of their walks' density, smoothed as far as the class seems to reach."""
    seeds = seeds[canonical_order(graph, seeds, np.zeros(len(seeds)))]
    groups = np.arange(len(seeds)) % GROUPS
    factor = leak_factor(graph, seeds, graph.n_vertices // 10)
    blocks = Diffusion(graph, LEAK * factor, threads).densities(seeds, groups, ERROR)
    densities = np.hstack([block for _, block in blocks]) / np.bincount(groups)
    share = _class_share(np.log1p(densities), seeds, groups)
    # Walks that stayed within the class would have a density of 1 / share there.
    votes = np.log1p(densities * share / SATURATION)
    mean_votes = np.einsum("ig,g->i", votes, _weights(votes))
    return Diffusion(graph, SMOOTHING * factor / share, threads).smoothed(mean_votes[:, None], ERROR)[:, 0]


def _weights(votes: Floats) -> Floats:
    """A share for each column. Those that vote alike split one between them, or their corner would come first."""
    with native_call(1):
        products = votes.T @ votes
    lengths = np.sqrt(products.diagonal())
    cosines = products / np.outer(lengths, lengths)
    weights = 1 / cosines.sum(axis=1)
    return weights / weights.sum()


def _class_share(votes: Floats, seeds: Rows, groups: Array) -> float:
    """The share of the vertices that the other groups' `votes` rank above a typical seed."""
    if len(seeds) == 1:
        return USUAL_SHARE
    total = votes.sum(axis=1)
    above = []
    for group, own in enumerate(votes.T):
        others = np.sort(total - own)
        members = seeds[groups == group]
        above.append(len(others) - others.searchsorted((total[members] - own[members]) * (1 - 1e-6)))
    return float(np.median(np.concatenate(above))) / len(total)


def _resolved(graph: Graph, is_seed: Array, scores: Floats) -> Floats:
    """`scores`, but those that are too small for a solve to tell apart fall with the hops to the nearest seed."""
    least = RESOLVED * scores.max()
    reached = reach_of(graph.components.of, np.flatnonzero(is_seed).astype(np.int32))
    faint = reached & (scores < least)
    if faint.any():
        from scipy.sparse.csgraph import dijkstra

        hops = dijkstra(graph.adjacency, indices=np.flatnonzero(is_seed), unweighted=True, min_only=True)
        scores = np.where(faint, least / (1 + hops), scores)
    return np.where(reached, scores, 0)
