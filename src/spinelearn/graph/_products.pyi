from spinelearn._utils.arrays import Array, Offsets, Rows

def multiply(
    indptr: Offsets, indices: Rows, entries: Array, columns: Array, out: Array, first: int, last: int
) -> None: ...
