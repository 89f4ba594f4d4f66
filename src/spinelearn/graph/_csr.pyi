from spinelearn._utils.arrays import Array, Floats, Offsets, Rows

def imbalance(
    row_starts: Offsets, indices: Rows, weights: Floats | None, key: int, first: int, last: int
) -> int | None: ...
def id_range(ids: Array) -> tuple[int, int]: ...
def mark_ids(ids: Array, low: int, seen: Array, places: Rows) -> None: ...
def count_entries(source: Rows, target: Rows, weight: Floats | None, shift: int, count: Array) -> None: ...
def lay_out_blocks(counts: Array) -> Array: ...
def deal_entries(
    source: Rows,
    target: Rows,
    weight: Floats | None,
    shift: int,
    cursor: Array,
    keys: Array,
    rows: Array,
    weights: Floats | None,
) -> None: ...
def merge_blocks(
    keys: Array,
    rows: Array,
    weights: Floats | None,
    starts: Array,
    first: int,
    last: int,
    shift: int,
    row_starts: Offsets,
) -> int: ...
def breadth_first(row_starts: Offsets, indices: Rows, threads: int = 1) -> tuple[Rows, Rows, Rows]: ...
def edge_list(row_starts: Offsets, indices: Rows, weights: Floats | None) -> tuple[Rows, Rows, Floats | None]: ...
