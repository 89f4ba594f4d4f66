import scipy.sparse as sp

from spinelearn._utils.arrays import Floats, Rows

def largest_stored(scores: sp.csr_array, codes: Rows, count: int) -> tuple[Rows, Floats]: ...
