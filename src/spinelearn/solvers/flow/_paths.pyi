from spinelearn._utils.arrays import Floats, Rows

def shorten(
    indptr: Rows,
    indices: Rows,
    lengths: Floats,
    sources: Rows,
    distance: Floats,
    owner: Rows | None = None,
    via: Rows | None = None,
    target: int = -1,
) -> None: ...
