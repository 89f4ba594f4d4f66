from typing import Any

from spinelearn._utils.arrays import Array, Floats

class Shortlists:
    def __init__(self, count: int, length: int) -> None: ...
    @property
    def indices(self) -> Array: ...
    @property
    def squared_distances(self) -> Array: ...

def offer(
    shortlists: Shortlists,
    dots: Array,
    first_query: int,
    query_norms: Array,
    first_point: int,
    point_norms: Array,
    mutual: bool,
) -> None: ...

class SparseRows:
    def __init__(self, matrix: Any) -> None: ...
    def add_products(self, first: int, other: SparseRows, dots: Floats) -> None: ...
    def measure(self, rows: Array, points: SparseRows, chosen: Array, squared: Floats) -> None: ...
