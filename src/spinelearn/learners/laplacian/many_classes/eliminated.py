"""Harmonic scores among many classes by exact elimination, on graphs that have small separators."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Rows
from spinelearn._utils.native import native_call
from spinelearn.learners.base.decision import TIE
from spinelearn.learners.base.many_classes.shortlist import Shortlist
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.laplacian.many_classes._dissection import dissect

if TYPE_CHECKING:
    from spinelearn.learners.laplacian.many_classes._fronts import Fronts

FAINT = 1e-3  # a class with a lower score may be left out of a shortlist
THREADED = 10**10  # products, from which on the fronts are large enough for threads to pay
PRODUCTS_PER_CUBE = 3  # that eliminating takes at least, on a mesh, for the cube of a separator's size


class Elimination(NamedTuple):
    """A plan to eliminate some free vertices. That of rank i is the free vertex `rows[i]`."""

    fronts: "Fronts"
    rows: Rows

    @classmethod
    def of(cls, problem: Problem, free: Rows, most_products: float, most_bytes: float) -> "Elimination | None":
        """None if it would take more than this. `free` lists the contested, unlabelled vertices, in rising order."""
        graph = problem.graph
        dissection = dissect(graph.indptr, graph.indices, free, most_products / PRODUCTS_PER_CUBE)
        if dissection is None:
            return None
        with native_call():  # it loads SciPy's BLAS, which would slow every start
            from spinelearn.learners.laplacian.many_classes._fronts import Fronts
        order, separators = dissection
        rank = np.zeros(problem.n, np.int32)
        rank[order] = np.arange(len(free))
        rank[problem.rows] = len(free) + problem.codes[problem.columns]
        fronts = Fronts(graph, order, separators, rank)
        if not fronts.plan(most_products) or 8 * fronts.size > most_bytes:
            return None
        rows = np.empty_like(order)
        rows[rank[free]] = np.arange(len(free))
        return cls(fronts, rows)

    def shortlist(self, count: int, preference: Rows, threads: int) -> Shortlist:
        """The best classes of each free vertex, with their exact scores."""
        shortlist = Shortlist(count, preference, np.full(len(self.rows), TIE))
        faint = min(FAINT, 0.5 / len(preference))  # the best score is at least one over the number of classes
        with native_call(threads if self.fronts.products > THREADED else 1):
            self.fronts.eliminate()
            self.fronts.substitute(faint, 2 * count, preference, TIE, self.rows, shortlist.codes, shortlist.scores)
        return shortlist
