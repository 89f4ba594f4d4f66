from spinelearn._utils.arrays import Floats, Offsets, Rows

def split(
    row_starts: Offsets,
    indices: Rows,
    data: Floats,
    key: int,
    out_starts: Offsets,
    out_indices: Rows,
    out_weights: Floats | None,
    diagonal: Floats,
    row_sum: Floats,
    first: int,
    last: int,
    out: int,
    stop: int,
) -> tuple[int, float, float, int, int]: ...
def inverse_diagonal(
    row_starts: Offsets, weights: Floats | None, excess: Floats, out: Floats, first: int, last: int
) -> float: ...
def group_by_degree(row_starts: Offsets, order: Rows, rank: Rows, first: int, last: int) -> None: ...
def starts_of(row_starts: Offsets, degrees: Rows | None, rows: Rows) -> Offsets: ...
def restrict(
    row_starts: Offsets,
    indices: Rows,
    weights: Floats | None,
    excess: Floats,
    rows: Rows,
    rank: Rows,
    out_starts: Offsets,
    out_indices: Rows,
    out_weights: Floats | None,
    out_excess: Floats,
    first: int,
    last: int,
) -> None: ...
def kept_degrees(row_starts: Offsets, indices: Rows, rank: Rows) -> Rows: ...
def inflow(
    row_starts: Offsets, indices: Rows, weights: Floats | None, rank: Rows, size: int, sources: Rows, values: Floats
) -> Floats: ...
def ball_depths(row_starts: Offsets, indices: Rows, centres: Rows, size: int) -> Rows: ...
def is_grounded(row_starts: Offsets, indices: Rows, excess: Floats) -> bool: ...
def neighbour_means(
    row_starts: Offsets, indices: Rows, weights: Floats | None, values: Floats, means: Floats, first: int, last: int
) -> None: ...
