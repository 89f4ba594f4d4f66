from spinelearn._utils.arrays import Floats, Rows
from spinelearn.solvers.laplacian.sddm import SDDM

class SchurComplement:
    def __init__(self, matrix: SDDM, samples: int) -> None: ...

class Stage:
    order: Rows
    length: Rows
    scale: Floats
    size: int
    def __init__(self, float64: bool, seed: int) -> None: ...
    def eliminate(self, graph: SchurComplement, waiting: Rows) -> None: ...
    def renumber(self, rank: Rows) -> None: ...
