"""A vote of spines: the online default."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Rows
from spinelearn._utils.checks import integer, random_seed
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn.bounds.mistakes import COMMITTEE_SLACK, committee_mistakes
from spinelearn.bounds.result import Bound
from spinelearn.graph.core import Graph
from spinelearn.learners.base.components import LabelledComponent, sum_over_components
from spinelearn.learners.base.growth import Builds
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.base.traits import Traits
from spinelearn.learners.spines._committee import CommitteeKernel, NeighbourVotes
from spinelearn.learners.spines._labelled_spine import LabelledSpine, interleave
from spinelearn.learners.spines.compiled import CompiledLearner
from spinelearn.trees.spanning import Draw, by_strength

NOISE = 1.0  # how far the random trees stray from the strongest
NEIGHBOUR_SHARE = 2.0  # for each spine, a labelled neighbour casts this times w / sqrt(degree × degree) votes
WORTH_THREADS = 10_000  # edges, below which a tree takes less time than handing over the GIL
CACHED_VERTICES = 2**17  # up to which the labels fit in the cache, and sparing misses costs more than it gains


class Committee(CompiledLearner):
    """Predict by a vote of many spines and of the vertex's labelled neighbours.

    On each spine, the nearest label on either side votes with weight ``1 / sqrt(hops)``. A trial costs O(log n) for
    each spine, plus the vertex's degree, which a vertex with many neighbours pays only the first few times.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    n_trees : int, default=16
        The number of spines. The first follows the strong tree, and the others strong trees on randomised weights.
    seed : int, default=0
        Randomises the weights, and breaks the ties in every tree.
    n_jobs : int, optional
        The most threads for the set-up; by default, every core. No result depends on it.

    Raises
    ------
    ValueError
        If a parameter is outside its range.

    Notes
    -----
    The first spine is that of `Spine` with the same seed (thesis section 4.4.2), and is the fallback. In a component
    where the vote has made over 8 more mistakes than that spine alone, the spine predicts until the vote catches up.
    So if it makes M mistakes, the committee makes at most 2 M + 9. `learn_many` holds no trials, and leaves these
    counts as they are.

    Examples
    --------
    >>> from spinelearn import Committee, generators
    >>> learner = Committee(generators.path(6)[0])
    >>> learner.learn_many([0, 5], ["a", "b"])
    >>> learner.predict_many().labels.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    method = "committee"
    traits = Traits(depends_on_order=True)

    def __init__(self, graph: Any, n_trees: int = 16, seed: int = 0, n_jobs: int | None = None) -> None:
        super().__init__(graph, n_trees=integer("n_trees", n_trees, 1), seed=seed, n_jobs=n_jobs)

    def _build_kernel(self, saved: Saved | None) -> CommitteeKernel:
        graph = self.graph
        n_trees = self.params["n_trees"]
        seed = random_seed(self.params["seed"])
        threads = thread_count(self.params["n_jobs"])
        if saved is None:
            self._spines = _strong_spines(graph, n_trees, seed, threads)
            self._regret = np.zeros(graph.n_components, np.int64)
        else:
            orders = saved.array("orders", np.int32, (n_trees, graph.n_vertices))
            self._spines = [_labelled(graph, order) for order in orders]
            self._regret = saved.array("deficit", np.int64, (graph.n_components,))
        interleave(self._spines, threads)
        inverse_root_degree = np.maximum(graph.degrees / graph.unit, 1e-300) ** -0.5
        neighbours = NeighbourVotes(self._revealed, graph, inverse_root_degree, graph.n_vertices > CACHED_VERTICES)
        return CommitteeKernel(self._revealed, self._spines, neighbours, NEIGHBOUR_SHARE, self._regret, COMMITTEE_SLACK)

    @property
    def orders(self) -> Rows:
        """The spines, one in each row. The first is the fallback."""
        return np.array([spine.order() for spine in self._spines])

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Any]:
        return self._player.shares(rows)

    def _make_room(self, n_classes: int) -> None:
        self._kernel.make_room(n_classes)

    def _mistake_bound(self, labels: Any) -> Bound:
        return sum_over_components(self.graph, labels, self._bound_on)

    def _growing_mistake_bound(self, labels: Any, builds: Builds) -> Bound:
        return self._sum_over_builds(labels, builds, committee=True)

    def _bound_on(self, part: LabelledComponent) -> Bound:
        return committee_mistakes(part.n, part.edges_cut, part.n_classes)

    def _own_state(self) -> dict[str, Array]:
        return {"orders": self.orders, "deficit": self._regret.copy()}


def _labelled(graph: Graph, order: Rows) -> LabelledSpine:
    return LabelledSpine(order, graph.components, shares_codes=graph.n_vertices > CACHED_VERTICES)


def _strong_spines(graph: Graph, n_trees: int, seed: int, threads: int) -> list[LabelledSpine]:
    """The spine of the strong tree, and then those of strong trees on randomised weights."""
    seeds = np.random.SeedSequence(seed).generate_state(n_trees, np.uint64).tolist()
    draws = [Draw(seed)] + [Draw(other, NOISE) for other in seeds[1:]]
    edges = by_strength(graph, seed, draws, threads)

    def spine(index: int) -> LabelledSpine:
        forest = edges[index].forest(graph, draws[index], max(1, threads // n_trees))
        return _labelled(graph, forest.order)

    return parallel_map(spine, range(n_trees), threads if graph.n_edges >= WORTH_THREADS else 1)
