from spinelearn._utils.arrays import Array, Floats, Rows

def spread(
    indptr: Rows,
    indices: Rows,
    mantissa: Floats,
    exponent: Rows,
    sources: Floats,
    held: Array,
    relaxation: float,
    tolerance: float,
) -> Floats: ...
