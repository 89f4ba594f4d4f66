"""Save graphs, and learners in mid-stream, without pickle."""

from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, as_values
from spinelearn.graph import canonical
from spinelearn.graph.core import Graph
from spinelearn.io.source import FileError, PathLike
from spinelearn.learners.base.learner import Learner, State
from spinelearn.learners.methods import METHODS
from spinelearn.learners.seminorm.seminorm import Seminorm

KINDS: dict[str, type[Learner]] = METHODS | {Seminorm.method: Seminorm}


def save(path: PathLike, item: Graph | Learner) -> None:
    """Write a graph, or a learner with its graph. `path` is replaced only once the new file is complete."""
    from spinelearn.storage import container, values

    if not isinstance(item, Graph) and type(item) not in KINDS.values():
        raise TypeError(f"save takes a path, then a Graph or one of spinelearn's learners, not a {type(item).__name__}")
    graph = item if isinstance(item, Graph) else item.graph
    document: dict[str, Any] = {"unit": graph.unit}
    arrays: dict[str, Array | None] = {"indptr": graph.indptr, "indices": graph.indices, "weights": graph.weights}
    if graph.ids.values is not None and graph.ids.values.dtype == np.int64:
        arrays["ids"] = graph.ids.values
    elif graph.ids.values is not None:
        document["ids"] = values.encode(list(graph.ids.values))
    if isinstance(item, Learner):
        state = item.state()
        document["learner"] = values.encode({"method": item.method, "params": state.params, "classes": state.classes})
        arrays |= {f"learner/{name}": array for name, array in state.arrays.items()}
    container.write(path, document, {name: array for name, array in arrays.items() if array is not None})


def load(path: PathLike, mmap: bool = False) -> Any:
    """What `save` wrote. With `mmap`, the graph's arrays stay in the file, which must not be edited while in use."""
    from spinelearn.storage import container, values

    try:
        document, arrays = container.read(path, mmap)
        ids = as_values(values.decode(document["ids"]), "ids") if "ids" in document else arrays.get("ids")
        graph = Graph(
            canonical.from_saved(ids, arrays["indptr"], arrays["indices"], arrays.get("weights"), document["unit"])
        )
        if "learner" not in document:
            return graph
        learner = values.decode(document["learner"])
        own = {name.removeprefix("learner/"): array for name, array in arrays.items() if name.startswith("learner/")}
        return KINDS[learner["method"]].restore(State(graph, learner["params"], learner["classes"], own))
    except FileError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise FileError(f"the file is damaged ({type(error).__name__}: {error})", path) from error
