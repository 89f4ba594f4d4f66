from spinelearn._utils.arrays import Rows
from spinelearn.learners.base._revealed import RevealedLabels
from spinelearn.solvers.laplacian.sddm import SDDM

class Absorber:
    def __init__(self, revealed: RevealedLabels, network: SDDM, tie: float) -> None: ...
    def play(self, rows: Rows, codes: Rows | None, guesses: Rows, first: int) -> int: ...
