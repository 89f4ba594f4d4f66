from spinelearn._utils.arrays import Array, Floats
from spinelearn.solvers.laplacian.preconditioners import Factor

def add_excess(factor: Factor, scale: Array, extra: Floats) -> None: ...
