from spinelearn._utils.arrays import Array, Rows
from spinelearn.graph._additions import Additions
from spinelearn.learners.base._online import Kernel

class LocalVote(Kernel):
    def __init__(
        self, spines: Kernel, additions: Additions, limits: tuple[int, int, float], patience: tuple[float, float, float]
    ) -> None: ...
    def is_due(self) -> bool: ...
    def leaves_to_spines(self, rows: Rows) -> Array: ...
