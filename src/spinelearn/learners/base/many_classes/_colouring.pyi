from spinelearn._utils.arrays import Array, Floats, Rows

def move_to_senders(
    row_starts: Array,
    indices: Rows,
    weights: Floats | None,
    scores: Floats,
    leading: Rows,
    owners: Rows,
    rows: Rows,
    cell: Rows,
) -> int: ...

class Palette:
    owners: Rows
    overlap: float
    steps: int
    def __init__(
        self, row_starts: Array, indices: Rows, lengths: Array, sizes: Floats, n_colours: int, horizon: float
    ) -> None: ...
    def take(self, code: int, cells: Rows) -> int: ...
