"""Learning with local and global consistency (Zhou et al. 2003), also known as label spreading."""

from typing import Any

from spinelearn._utils.arrays import Floats
from spinelearn._utils.checks import number
from spinelearn.learners.base.learner import Traits
from spinelearn.learners.base.scored import ScoredLearner, Task
from spinelearn.solvers.laplacian.sddm import SDDM
from spinelearn.solvers.laplacian.spreading import spread


class Consistency(ScoredLearner):
    """Score by the rows of (I - `alpha` D^-½ W D^-½)⁻¹ Y, normalised. Each row is accurate however far its labels are.

    A larger `alpha` lets labels reach further, and lets a vertex's surroundings overrule its own label.
    """

    method = "consistency"
    traits = Traits(keeps_labels=False, probabilities=True)
    tie = 1e-7

    def __init__(self, graph: Any, alpha: float = 0.9, priors: Any = None, n_jobs: int | None = None) -> None:
        super().__init__(graph, priors, n_jobs, alpha=number("alpha", alpha, 0, 1))

    def _field(self, task: Task) -> Floats:
        sources = task.scatter(task.one_hot)
        field, self.iterations = spread(SDDM.of(self.graph), sources, self.params["alpha"], self._threads)
        return field
