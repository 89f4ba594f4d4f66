from spinelearn._utils.arrays import Array, Floats
from spinelearn.solvers.laplacian._cholesky import Stage

def add_excess(stages: tuple[Stage, ...], scale: Array, extra: Floats) -> None: ...
