from typing import Any

from spinelearn._utils.arrays import Rows

def edges(graph: Any, attribute: Any, default: Any) -> tuple[list[Any], Rows, Rows, list[Any]]: ...
