from spinelearn._utils.arrays import Array, Rows

def multiply(
    indptr: Rows, indices: Rows, entries: Array, columns: Array, out: Array, first: int, last: int
) -> None: ...
