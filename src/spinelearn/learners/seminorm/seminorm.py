"""Thesis Figure 5.1 for any linear map."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.dense import gram_matrix
from spinelearn._utils.native import native_call
from spinelearn.bounds.cover_search import ALL_PAIRS, covers_of, least_over
from spinelearn.bounds.mistakes import seminorm_mistakes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph import generators
from spinelearn.graph._additions import Additions
from spinelearn.learners.base.components import LabelledComponent, sum_over_components
from spinelearn.learners.base.problem import Problem, independent_classes, with_mirror_image
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.base.scored import ScoredLearner
from spinelearn.solvers.plaplace.interpolation import checked_p, checked_tolerance
from spinelearn.solvers.plaplace.matrix_map import checked_map, least_seminorm


class Seminorm(ScoredLearner):
    """Score each class by its interpolant of least seminorm under any linear map.

    The "vertices" are the columns of `psi`. Each prediction after a new label refits.

    Parameters
    ----------
    psi : array_like or sparse matrix of shape (r, n)
        The linear map.
    p : float, default=2
        The exponent, above 1.
    tol : float, default=1e-10
        The relative duality gap of a fit.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get: by class, in the sorted order of the classes, or as among
        the revealed labels. Scores shift until each class wins about its share.

    Notes
    -----
    The scores of a class are the u of least Σ abs(psi @ u)^p that is 1 at its labels and -1 at the others: thesis
    Figure 5.1. The mistake bound is Theorem 5.3.1.

    Examples
    --------
    The second row of `psi` ties column 1 to column 2 more tightly than the first ties it to column 0.

    >>> import spinelearn as sl
    >>> learner = sl.Seminorm([[1, -1, 0], [0, 2, -2]], p=1.5)
    >>> learner.learn_many([0, 2], ["a", "b"])
    >>> learner.predict_one(1)
    'b'
    """

    method = "seminorm"
    _tie = 1e-6
    _signed = True

    def __init__(self, psi: Any, p: float = 2, tol: float = 1e-10, priors: Any = None) -> None:
        self.psi = checked_map(psi)
        self.p = checked_p(p, "(")
        self._tolerance = checked_tolerance(tol)
        self._last_fit: dict[int, Floats] = {}  # of each class, as a warm start
        connected, _ = generators.star(self.psi.shape[1])  # any label may bear on any column
        super().__init__(connected, priors, 1, p=self.p, tol=tol)
        del self.params["n_jobs"]

    def _scores(self, problem: Problem) -> Floats:
        solved = independent_classes(problem.codes).tolist()
        for signs, code in zip(problem.signs.T, solved):
            fit = least_seminorm(self.psi, problem.rows, signs, self.p, self._tolerance, self._last_fit.get(code))
            self._last_fit[code] = fit.values
        return with_mirror_image(np.column_stack([self._last_fit[code] for code in solved]), total=0)

    def _mistake_bound(self, labels: Any) -> Bound:
        return sum_over_components(self.graph, labels, self._bound_on)

    @native_call()
    def _bound_on(self, part: LabelledComponent) -> Bound:
        """Theorem 5.3.1, plus one: until the second class appears, the learner cannot name it."""
        from scipy.spatial.distance import cdist

        part.require_two_classes()
        if self.p > 2 or max(self.psi.shape) > ALL_PAIRS:
            raise NotApplicable(
                f"Theorem 5.3.1 needs p at most 2, and is computed for up to {ALL_PAIRS:,} rows and columns"
            )
        inverse = np.linalg.pinv(self.psi.toarray())
        distances = gram_matrix(cdist, inverse)  # 2-norms, which exceed q-norms
        null_part = np.eye(part.n) - inverse @ self.psi
        distances[gram_matrix(cdist, null_part) > 1e-8] = 1e100  # there the dual seminorm is infinite
        signs = np.where(part.codes == part.codes[0], 1.0, -1.0)
        norm = max(float(np.linalg.norm(self.psi @ signs, self.p)), 1e-30)
        best = least_over(covers_of(distances), lambda sets, rho: seminorm_mistakes(sets, rho, norm, self.p))
        return Bound(best + 1, best.theorem)

    def _expect(self, additions: Additions) -> None:
        raise TypeError("a Seminorm has a linear map and no graph, so it takes no edges")

    def _own_state(self) -> dict[str, Array]:
        entries = self.psi[np.diff(self.psi.indptr) > 0].tocoo()
        return {"psi_data": entries.data, "psi_rows": entries.row, "psi_columns": entries.col}

    @classmethod
    def _from_saved(cls, saved: Saved, params: dict[str, Any]) -> Self:
        n = saved.graph.n_vertices
        data = saved.array("psi_data", np.float64, (None,))
        rows = saved.array("psi_rows", np.integer, data.shape, len(data))
        columns = saved.array("psi_columns", np.integer, data.shape, n)
        return cls(sp.coo_array((data, (rows, columns)), shape=(len(np.unique(rows)), n)), **params)
