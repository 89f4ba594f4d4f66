from spinelearn._utils.arrays import Array, Floats, Rows

SEED: int
MASKED: int

def split_edges(
    weights: Floats, strides: Array, rank: Rows, n_open: int
) -> tuple[tuple[Rows, Rows, Floats], tuple[Rows, Rows, Floats]]: ...
