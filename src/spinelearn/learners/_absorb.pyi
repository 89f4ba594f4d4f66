from spinelearn.arrays import Rows
from spinelearn.learners._ledger import Ledger
from spinelearn.solvers.network import Network

class Absorber:
    def __init__(self, ledger: Ledger, network: Network, tie: float) -> None: ...
    def play(self, rows: Rows, codes: Rows | None, guesses: Rows, first: int) -> int: ...
