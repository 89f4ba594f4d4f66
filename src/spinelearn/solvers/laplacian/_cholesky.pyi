from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn.solvers.laplacian.sddm import SDDM

def factorise(
    matrix: SDDM, splits: float, float64: bool, seed: int, threads: int
) -> tuple[tuple[Array, ...], Rows, Rows, Floats]: ...
