from spinelearn._utils.arrays import Floats, Rows

def keep_best(
    scores: Floats,
    floors: Floats | None,
    cell: Rows,
    owners: Rows,
    preference: Rows,
    tolerance: Floats,
    classes: Rows,
    kept: Floats,
    kept_floors: Floats | None,
    first: int,
    last: int,
) -> None: ...
