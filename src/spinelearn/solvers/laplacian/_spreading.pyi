from spinelearn._utils.arrays import Array, Floats, Offsets, Rows

def spread(
    row_starts: Offsets,
    indices: Rows,
    mantissa: Floats,
    exponent: Rows,
    sources: Floats,
    held: Array,
    relaxation: float,
    tolerance: float,
) -> Floats: ...
