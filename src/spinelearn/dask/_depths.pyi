from spinelearn._utils.arrays import Array, Rows

HOP: int
UNREACHED: int

def lower_depths(indptr: Rows, indices: Rows, old: Array) -> Array: ...
