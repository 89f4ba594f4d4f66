from spinelearn._utils.arrays import Floats, Rows

def crossings(
    tails: Rows, heads: Rows, weights: Floats, cell: Rows, rank: Rows, owners: Rows, values: Floats, scores: Floats
) -> Floats: ...
def lower_bounds(
    scores: Floats, sources: Floats, extension: Floats, error: float, cell: Rows, owners: Rows, n_classes: int
) -> None: ...
