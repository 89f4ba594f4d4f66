from spinelearn._utils.arrays import Array, Floats, Rows

def make_offers(
    source: Rows,
    target: Rows,
    weight: Floats | None,
    aggregate: Rows | None,
    sizes: Array | None,
    seed: int,
    sampled_below: int,
    best: Array,
) -> Array: ...
def accept_offers(best: Array) -> Rows: ...
