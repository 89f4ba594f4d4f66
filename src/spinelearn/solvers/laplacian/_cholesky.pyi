from spinelearn._utils.arrays import Floats, Rows
from spinelearn.solvers.laplacian.sddm import SDDM

class Remainder:
    def __init__(self, network: SDDM, samples: int) -> None: ...

class Stage:
    order: Rows
    length: Rows
    scale: Floats
    size: int
    def __init__(self, wide: bool, seed: int) -> None: ...
    def eliminate(self, graph: Remainder, waiting: Rows) -> None: ...
    def rename(self, rank: Rows) -> None: ...
