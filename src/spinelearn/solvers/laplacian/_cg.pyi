from spinelearn._utils.arrays import Array, Floats
from spinelearn.solvers.laplacian.preconditioners import Preconditioned
from spinelearn.solvers.laplacian.strategy import Accuracy, Budget

WIDEST: int

def improve(
    system: Preconditioned,
    b: Floats,
    x: Floats,
    warm: bool,
    accuracy: Accuracy,
    budget: Budget,
    threads: int,
    least_sizes: Floats | None = None,
) -> tuple[int, bool]: ...
def apply_factor(system: Preconditioned, b: Array, x: Array, threads: int) -> None: ...
