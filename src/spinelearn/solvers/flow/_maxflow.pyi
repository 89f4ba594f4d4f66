from spinelearn._utils.arrays import Array, Floats, Offsets, Rows

def mirror_entries(indptr: Offsets, indices: Rows) -> Offsets: ...

class MaxFlow:
    flows: Floats
    visits: int
    arcs_read: int
    def __init__(
        self, indptr: Offsets, indices: Rows, weights: Floats | None, mirror: Offsets, side: Array
    ) -> None: ...
    def reach(self, sign: int) -> Array: ...
