from spinelearn.arrays import Floats
from spinelearn.learners._ledger import Ledger
from spinelearn.learners._line import Line
from spinelearn.learners._online import Kernel

class HopKernel(Kernel):
    def __init__(self, ledger: Ledger, line: Line) -> None: ...

class ResistanceKernel(HopKernel):
    def __init__(self, ledger: Ledger, line: Line, steps: Floats) -> None: ...
    def steps(self) -> Floats: ...
