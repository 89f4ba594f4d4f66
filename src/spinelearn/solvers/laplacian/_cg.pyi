from spinelearn._utils.arrays import Floats, Rows
from spinelearn.solvers.laplacian.engine import Accuracy
from spinelearn.solvers.laplacian.preconditioners import Prepared

WIDEST: int

def improve(
    prepared: Prepared,
    group: Rows | None,
    b: Floats,
    x: Floats,
    warm: bool,
    accuracy: Accuracy,
    budget: tuple[int, int],
    threads: int,
) -> tuple[int, bool]: ...
