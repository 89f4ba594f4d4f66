"""Rank the vertices from members of one class alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.checks import integer
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import as_graph
from spinelearn.labelling.diffusion import Diffusion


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
    diffusion = Diffusion(graph, 0.01, thread_count(n_jobs))
    potentials = np.maximum(diffusion.potentials(is_seed[:, None].astype(np.float64), 1e-10)[:, 0], 0)
    return Ranking(graph.vertices, np.where(is_seed, 1, potentials / potentials.max()), is_seed)
