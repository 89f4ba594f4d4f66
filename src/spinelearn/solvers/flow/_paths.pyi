from spinelearn._utils.arrays import Floats, Offsets, Rows

def shorten(
    row_starts: Offsets,
    indices: Rows,
    lengths: Floats,
    sources: Rows,
    distance: Floats,
    owner: Rows | None = None,
    via: Offsets | None = None,
    target: int = -1,
) -> None: ...
