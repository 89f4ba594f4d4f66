"""Thesis Figure 5.1 for any linear map."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.dense import factorised, gram_matrix
from spinelearn.bounds.cover_search import ALL_PAIRS, covers_of, least_over
from spinelearn.bounds.mistakes import seminorm_mistakes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.graph import generators
from spinelearn.learners.base.guarantees import Part
from spinelearn.learners.base.learner import State
from spinelearn.learners.base.scored import ScoredLearner, Task
from spinelearn.solvers.plaplace.interpolation import checked_p, checked_tolerance
from spinelearn.solvers.plaplace.matrix_map import checked_map, least_seminorm


class Seminorm(ScoredLearner):
    """Figure 5.1 for any matrix `psi`: score each class by the u of least Σ |`psi` @ u|^p that is 1 at its labels
    and -1 at the others. The "vertices" are the columns of `psi`. Each prediction after a new label refits.

    >>> learner = Seminorm([[1, -1, 0], [0, 2, -2]], p=1.5)
    >>> learner.learn_many([0, 2], ["a", "b"])
    >>> learner.predict_one(1)
    'b'
    """

    method = "seminorm"
    tie = 1e-6

    def __init__(self, psi: Any, p: float = 2, tol: float = 1e-10, priors: Any = None) -> None:
        self.psi, self.p, self._tolerance = checked_map(psi), checked_p(p, "("), checked_tolerance(tol)
        # Any label may bear on any column, so the graph only has to be connected.
        super().__init__(generators.star(self.psi.shape[1])[0], priors, 1, p=self.p, tol=tol)
        del self.params["n_jobs"]
        self._last: dict[int, Floats] = {}

    @classmethod
    def _subject(cls, state: State) -> Any:
        data, rows, columns = (state.arrays[f"psi_{name}"] for name in ("data", "rows", "columns"))
        return sp.coo_array((data, (rows, columns)), shape=(len(np.unique(rows)), state.graph.n_vertices))

    def _own_state(self) -> dict[str, Array]:
        entries = self.psi[np.diff(self.psi.indptr) > 0].tocoo()
        return {"psi_data": entries.data, "psi_rows": entries.row, "psi_columns": entries.col}

    def _bound_on(self, part: Part) -> Bound:
        """Theorem 5.3.1, plus one: until the second class appears, the learner cannot name it."""
        from scipy.spatial.distance import cdist

        part.require_two_classes()
        if self.p > 2 or max(self.psi.shape) > ALL_PAIRS:
            raise NotApplicable(
                f"Theorem 5.3.1 needs p at most 2, and is computed for up to {ALL_PAIRS:,} rows and columns"
            )
        inverse = factorised(np.linalg.pinv, self.psi.toarray())
        unseen = np.eye(part.n) - inverse @ self.psi  # where these rows differ, the dual seminorm is infinite
        apart, distances = (gram_matrix(cdist, points) for points in (unseen, inverse))
        distances[apart > 1e-8] = 1e100  # elsewhere, 2-norms exceed q-norms
        norm = float(np.linalg.norm(self.psi @ np.where(part.codes == part.codes[0], 1.0, -1.0), self.p))
        best = least_over(
            covers_of(distances), lambda sets, rho: seminorm_mistakes(sets, rho, max(norm, 1e-30), self.p)
        )
        return Bound(best + 1, best.theorem)

    def _field(self, task: Task) -> Floats:
        codes = task.codes.tolist()
        for column, code in enumerate(codes[: 1 if task.k == 2 else None]):
            signs = 2 * task.one_hot[:, column] - 1
            self._last[code] = least_seminorm(
                self.psi, task.rows, signs, self.p, self._tolerance, self._last.get(code)
            ).values
        if task.k == 2:
            self._last[codes[1]] = -self._last[codes[0]]
        return np.column_stack([self._last[code] for code in codes])
