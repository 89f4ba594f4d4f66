"""`NoisySpine`'s chances for many classes, without a number for each vertex and class."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.learners.base._top import largest_stored
from spinelearn.learners.spines._window import WindowKernel


class WindowScores(NamedTuple):
    """`LazyScores`, kept in any order: those of the i-th vertex are in row `place[i]` of the other fields."""

    place: Array
    codes: Rows
    listed: sp.csr_array  # the chances of the classes near the vertex
    others: Floats  # that of each other class in its component
    component: Array  # a row of `classes`
    classes: sp.csr_array  # a 1 for each class in a component

    @classmethod
    def of(cls, kernel: WindowKernel, rows: Rows, component_of: Rows) -> "WindowScores":
        """Computed along the spine, where neighbours share their work."""
        along_spine = np.argsort(kernel.positions(rows))
        rows = rows[along_spine]
        components, component = np.unique(component_of[rows], return_inverse=True)
        return cls(_inverse(along_spine), *kernel.posteriors(rows), component, kernel.classes_of(components))

    def followed_by(self, codes: Rows, shares: sp.csr_array, order: Array) -> "WindowScores":
        """With more vertices, whose scores are just `shares`. The i-th of them all becomes vertex `order[i]`."""
        m = len(codes)
        place = np.append(self.place, len(self.place) + np.arange(m))
        no_classes = sp.csr_array((1, shares.shape[1]))
        return WindowScores(
            place[_inverse(order)],
            np.append(self.codes, codes),
            sp.vstack([self.listed, shares], format="csr"),
            np.append(self.others, np.zeros(m)),
            np.append(self.component, np.full(m, self.classes.shape[0])),
            sp.vstack([self.classes, no_classes], format="csr"),
        )

    def toarray(self) -> Floats:
        scores = self.classes.toarray()[self.component[self.place]]
        scores *= self.others[self.place, None]
        listed = self.listed[self.place].tocoo()
        scores[listed.row, listed.col] = listed.data
        return scores

    def top(self, count: int) -> tuple[Rows, Floats]:
        # Any `count` classes of a component are enough to fill up the rows that list fewer.
        fillers = self.classes.copy()
        rank_in_row = np.arange(fillers.nnz) - fillers.indptr[:-1].repeat(np.diff(fillers.indptr))
        fillers.data[rank_in_row >= count] = 0
        fillers.eliminate_zeros()
        filled = self.listed.maximum(sp.diags_array(self.others) @ fillers[self.component])
        codes, scores = largest_stored(filled, self.codes, count)
        return codes[self.place], scores[self.place]


def _inverse(permutation: Array) -> Array:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(len(permutation))
    return inverse
