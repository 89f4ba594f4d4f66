"""A vote of spines: the online default."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import integer, random_seed
from spinelearn._utils.parallel import parallel_map, thread_count
from spinelearn.bounds.mistakes import COMMITTEE_SLACK, committee_mistakes
from spinelearn.bounds.result import Bound
from spinelearn.learners.base.compiled import CompiledLearner
from spinelearn.learners.base.components import LabelledComponent, sum_over_components
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.base.traits import Traits
from spinelearn.learners.spines._committee import CommitteeKernel
from spinelearn.learners.spines._labelled_spine import LabelledSpine
from spinelearn.trees.spanning import EDGES_PER_THREAD, by_strength

NOISE = 1.0  # how far the random trees stray from the strongest
NEIGHBOUR_SHARE = 2.0  # for each spine, a labelled neighbour casts this times w / sqrt(degree × degree) votes


class Committee(CompiledLearner):
    """Predict by a vote of `n_trees` spines and of the vertex's labelled neighbours.

    The first spine, the guard, follows the strong tree; the others follow strong trees on randomised weights. On
    each, the nearest label on either side votes with weight 1 / sqrt(hops). In a component where the vote has made
    over 8 more mistakes than the guard alone, the guard predicts until the vote catches up. So if the guard makes M
    mistakes, the committee makes at most 2 M + 9. `learn_many` holds no trials, and leaves this score as it is.

    >>> from spinelearn import generators
    >>> graph, labels = generators.barbell(20)
    >>> Committee(graph).run(range(40), labels).mistakes < 5
    True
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
        components = graph.components
        if saved is None:
            edges = by_strength(graph, threads)
            seeds = np.random.SeedSequence(seed).generate_state(n_trees, np.uint64).tolist()
            self._lines = parallel_map(
                lambda i: LabelledSpine(edges.forest(NOISE if i else 0.0, seeds[i]).order, components),
                range(n_trees),
                threads if n_trees * graph.n_edges > EDGES_PER_THREAD else 1,
            )
        else:
            orders = saved.array("orders", np.int32, (n_trees, graph.n_vertices))
            self._lines = [LabelledSpine(order, components) for order in orders]
        shape = (graph.n_components,)
        self._deficit = np.zeros(shape, np.int64) if saved is None else saved.array("deficit", np.int64, shape)
        voice = np.maximum(graph.degrees / graph.unit, 1e-300) ** -0.5
        return CommitteeKernel(
            self._revealed, self._lines, graph, voice, NEIGHBOUR_SHARE, self._deficit, COMMITTEE_SLACK
        )

    @property
    def orders(self) -> Rows:
        """The spines, one in each row. The first is the guard."""
        return np.array([line.order() for line in self._lines])

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Floats]:
        return self._kernel.shares(rows)

    def _make_room(self, n_classes: int) -> None:
        self._kernel.make_room(n_classes)

    def _mistake_bound(self, labels: Any) -> Bound:
        return sum_over_components(self.graph, labels, self._bound_on)

    def _bound_on(self, part: LabelledComponent) -> Bound:
        return committee_mistakes(part.n, part.edges_cut, part.n_classes)

    def _own_state(self) -> dict[str, Array]:
        return {"orders": self.orders, "deficit": self._deficit.copy()}
