from spinelearn._utils.arrays import Rows

UNREACHED: int

def lower_depths(indptr: Rows, indices: Rows, old: Rows) -> Rows: ...
