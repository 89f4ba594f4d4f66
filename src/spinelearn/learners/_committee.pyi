from spinelearn.arrays import Array, Floats, Rows
from spinelearn.graph.core import Graph
from spinelearn.learners._ledger import Ledger
from spinelearn.learners._line import Line
from spinelearn.learners._online import Kernel

class CommitteeKernel(Kernel):
    def __init__(
        self,
        ledger: Ledger,
        lines: list[Line],
        graph: Graph,
        voice: Floats,
        neighbour_share: float,
        deficit: Array,
        slack: int,
    ) -> None: ...
    def make_room(self, n_classes: int) -> None: ...
    def shares(self, rows: Rows) -> tuple[Rows, Floats]: ...
