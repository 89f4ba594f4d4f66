"""From a graph or a learner to the contents of a file, and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from spinelearn._utils.arrays import Array, as_values
from spinelearn.graph import canonical
from spinelearn.graph.core import Graph, as_graph
from spinelearn.io.source import FileError, PathLike
from spinelearn.learners.base.learner import Learner, State
from spinelearn.learners.methods import METHODS
from spinelearn.learners.seminorm.seminorm import Seminorm
from spinelearn.storage import container, journal, values

KINDS: dict[str, type[Learner]] = METHODS | {Seminorm.method: Seminorm}
_LEARNER = "learner/"  # starts the names of a learner's arrays


def write(file: BinaryIO, item: Graph | Learner) -> None:
    """Write `item` as it is now."""
    state = item.state() if isinstance(item, Learner) else None
    graph = as_graph(item) if state is None else state.graph
    document: dict[str, Any] = {"unit": graph.unit}
    arrays: dict[str, Array] = {"indptr": graph.indptr, "indices": graph.indices}
    if graph.weights is not None:
        arrays["weights"] = graph.weights
    ids = graph.ids.values
    if ids is not None and ids.dtype == np.int64:
        arrays["ids"] = ids
    elif ids is not None:
        document["ids"] = values.encode(list(ids))
    if isinstance(item, Learner) and state is not None:
        document["learner"] = values.encode({"method": item.method, "params": state.params, "classes": state.classes})
        arrays |= {_LEARNER + name: array for name, array in state.arrays.items()}
    container.write(file, document, arrays)


def read(path: PathLike, mapped: bool) -> tuple[Graph | Learner, bool]:
    """What the file holds, with its journal replayed; and whether it is a bare snapshot in the current format."""
    with _blamed_on_damage(path):
        contents = container.read(path, mapped)
        is_current = contents.version == container.VERSION and not contents.journal
        graph = _graph(contents)
        if "learner" not in contents.document:
            return graph, is_current
        learner = _learner(contents, graph)
        journal.replay(contents.journal, learner)
        return learner, is_current


def _graph(contents: container.Contents) -> Graph:
    document = contents.document
    arrays = contents.arrays
    ids = as_values(values.decode(document["ids"]), "ids") if "ids" in document else arrays.get("ids")
    return Graph(
        canonical.from_saved(ids, arrays["indptr"], arrays["indices"], arrays.get("weights"), document["unit"])
    )


def _learner(contents: container.Contents, graph: Graph) -> Learner:
    saved = values.decode(contents.document["learner"])
    arrays = {
        name.removeprefix(_LEARNER): array for name, array in contents.arrays.items() if name.startswith(_LEARNER)
    }
    return KINDS[saved["method"]].restore(State(graph, saved["params"], saved["classes"], arrays))


@contextmanager
def _blamed_on_damage(path: PathLike) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise FileError(f"the file is damaged ({type(error).__name__}: {error})", path) from error
