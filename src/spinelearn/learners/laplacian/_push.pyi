from spinelearn._utils.arrays import Rows
from spinelearn.learners.base._revealed import RevealedLabels
from spinelearn.learners.laplacian.conditioned import ScoreBounds
from spinelearn.solvers.laplacian.sddm import SDDM

class Push:
    total_work: int
    solve_cost: float
    n_labelled: int
    def __init__(self, revealed: RevealedLabels, matrix: SDDM, tie: float) -> None: ...
    def note_labels(self, rows: Rows) -> None: ...
    def play(
        self, rows: Rows, codes: Rows | None, guesses: Rows, first: int, bounds: ScoreBounds | None = None
    ) -> int: ...
    def attempt(self, rows: Rows, codes: Rows, guesses: Rows, first: int, work: float) -> int: ...
