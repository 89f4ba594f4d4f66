"""What a batch method has to solve: a graph, and the labels in its contested components."""

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.parallel import cached_property
from spinelearn.graph.core import Graph
from spinelearn.learners.base._revealed import RevealedLabels
from spinelearn.learners.base.components import Subgraphs
from spinelearn.solvers.laplacian.spreading import normalised


class Problem:
    """The observations in contested components: those where more than one class has been revealed.

    Observation i was made `times[i]` times, at `rows[i]`, in component `observed_in[i]`, and is of the class
    `codes[columns[i]]`. There are `n` vertices and `k` such classes. Where `graph` is one component of the learner's,
    `original_rows` has its rows there. If `joined`, the whole graph counts as one component.
    """

    def __init__(
        self,
        graph: Graph,
        rows: Rows,
        codes: Array,
        times: Array,
        original_rows: Rows | None = None,
        joined: bool = False,
    ) -> None:
        self.graph = graph
        self.n = graph.n_vertices
        self.original_rows = np.arange(self.n, dtype=np.int32) if original_rows is None else original_rows
        self.component = np.zeros(self.n, np.int32) if joined else graph.components.of
        n_components = 1 if joined else graph.n_components
        observed_in = self.component[rows]
        self.some_class = np.full(n_components, -1, np.int32)  # that each component has revealed
        self.some_class[observed_in] = codes
        self.contested = np.zeros(n_components, bool)
        self.contested[observed_in[self.some_class[observed_in] != codes]] = True
        kept = self.contested[observed_in]
        self.rows = rows[kept]
        self.times = times[kept]
        self.observed_in = observed_in[kept]
        self.codes = np.flatnonzero(np.bincount(codes[kept])).astype(np.int32)
        self.columns: Array = self.codes.searchsorted(codes[kept])
        self.k = len(self.codes)

    @classmethod
    def in_component(cls, subgraphs: Subgraphs, index: int, revealed: RevealedLabels) -> "Problem":
        """The problem of one component alone."""
        members = subgraphs.rows(index)
        rows, codes, times = revealed.observations(members)
        return cls(subgraphs.graph(index), members.searchsorted(rows).astype(np.int32), codes, times, members)

    def settled_codes(self) -> Rows:
        """For each vertex, the only class of its component; or -1 if that has none, or several."""
        return np.where(self.contested, -1, self.some_class)[self.component]

    @cached_property
    def region(self) -> Array:
        """The mask of the vertices in contested components."""
        return self.contested[self.component]

    @cached_property
    def counts(self) -> Floats:
        """How often each class has been revealed in each component."""
        return self.by_component(self.one_hot * self.times[:, None], self.observed_in)

    @cached_property
    def one_hot(self) -> Floats:
        """A row for each observation, with 1 for its class and 0 for the others."""
        return (self.columns[:, None] == np.arange(self.k)).astype(np.float64)

    @property
    def signs(self) -> Floats:
        """A row for each observation, with 1 for its class and -1 for the others."""
        return 2 * self.one_hot - 1

    @property
    def sources(self) -> Floats:
        """A row for each vertex: its label less the mean label of its component, or 0."""
        counts = self.counts[self.observed_in]
        return self.scatter(self.one_hot - counts / counts.sum(axis=1, keepdims=True))

    def scatter(self, values: Floats) -> Floats:
        """A row for each vertex, from a row for each observation."""
        full = np.zeros((self.n, values.shape[1]))
        np.add.at(full, self.rows, values)
        return full

    def by_component(self, values: Floats, component: Rows | None = None, weights: Floats | None = None) -> Floats:
        """Sums, or weighted sums, of the rows of `values` in each component."""
        if len(self.contested) == 1:
            return (np.einsum("ij->j", values) if weights is None else np.einsum("i,ij->j", weights, values))[None]
        component = self.component if component is None else component
        weights = np.ones(len(component)) if weights is None else weights
        shape = len(self.contested), len(component)
        membership = sp.csc_array((weights, component, np.arange(len(component) + 1)), shape=shape)
        return membership @ values

    def means(self, values: Floats, weights: Floats | None = None) -> Floats:
        """Means, or weighted means, of the rows of `values` in each component."""
        totals = np.bincount(self.component, weights, len(self.contested))
        return self.by_component(values, weights=weights) / np.where(totals > 0, totals, 1)[:, None]

    def at_vertices(self, values: Floats) -> Floats:
        """Rows that broadcast over the vertices, from a row for each component."""
        return values if len(values) == 1 else values[self.component]

    def centred(self, values: Floats, weights: Floats | None = None) -> Floats:
        """`values` less their `means`. Works in place."""
        values -= self.at_vertices(self.means(values, weights))
        return values

    def softmax(self, odds: Floats) -> Floats:
        """Each row's chances for the classes of its component, in a new array; 0 outside the region."""
        chances = odds.copy() if self.counts.all() else np.where(self.counts[self.component] > 0, odds, -np.inf)
        top = np.full(self.n, -1e300)
        for column in chances.T:  # much quicker than a reduction along short rows
            np.maximum(top, column, out=top)
        chances -= top[:, None]
        return normalised(np.exp(chances, out=chances))


def independent_classes(classes: Array) -> Array:
    """Those of `classes` that each need a problem against the rest. Of two, the second mirrors the first."""
    return classes[:1] if len(classes) == 2 else classes


def with_mirror_image(scores: Floats, total: float) -> Floats:
    """Columns for all classes, from those for `independent_classes`. Two classes' scores add up to `total`."""
    return np.hstack([scores, total - scores]) if scores.shape[1] == 1 else scores
