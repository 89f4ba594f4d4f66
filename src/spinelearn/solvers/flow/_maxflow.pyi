from spinelearn._utils.arrays import Array, Floats, Rows

def mirror_entries(indptr: Rows, indices: Rows) -> Rows: ...

class MaxFlow:
    flows: Floats
    visits: int
    arcs_read: int
    def __init__(self, indptr: Rows, indices: Rows, weights: Floats | None, mirror: Rows, side: Array) -> None: ...
    def reach(self, sign: int) -> Array: ...
