"""From a graph or a learner to the contents of a file, and back."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from spinelearn._utils.arrays import Array, as_values
from spinelearn.graph import canonical
from spinelearn.graph.core import Graph
from spinelearn.io.source import FileError, PathLike
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.saved import State
from spinelearn.learners.methods import METHODS
from spinelearn.learners.seminorm.seminorm import Seminorm
from spinelearn.storage import container, journal, values

KINDS: dict[str, type[Learner]] = METHODS | {Seminorm.method: Seminorm}
_LEARNER = "learner/"  # starts the names of a learner's arrays


class Loaded(NamedTuple):
    """What a file holds, with its journal replayed."""

    item: Any  # a graph, a learner or a GraphClassifier
    is_current: bool  # whether the file is a bare snapshot in the current format
    origin: str | None  # the `fingerprint` of the graph on which a stream began


def fingerprint(graph: Graph) -> str:
    """A digest that tells `graph` from any other, also by its ids and their order."""
    ids = graph.vertices
    is_numbered = ids.dtype.kind == "i"
    facts = [graph.n_vertices, float(graph.unit), None if is_numbered else ids.tolist()]
    digest = hashlib.sha256(json.dumps(facts, default=str).encode())
    arrays = [
        (graph.indptr, "<i4"),
        (graph.indices, "<i4"),
        (graph.weights, "<f8"),
        (ids if is_numbered else None, "<i8"),
    ]
    for array, dtype in arrays:
        if array is not None:
            digest.update(np.ascontiguousarray(array, dtype).data)
    return digest.hexdigest()


def write(file: BinaryIO, item: Any, origin: str | None = None) -> None:
    """Write a graph, a learner or a `GraphClassifier` as it is now."""
    document: dict[str, Any] = {} if origin is None else {"origin": origin}
    own: dict[str, Array] = {}
    if isinstance(item, Graph):
        graph = item
    elif isinstance(item, Learner):
        graph, params, classes, own = item.state()
        document["learner"] = values.encode({"method": item.method, "params": params, "classes": classes})
    else:
        from spinelearn.storage import classifier

        graph, document["classifier"], own = classifier.contents(item)
    write_adjacency(file, graph._canonical, document, own)


def write_adjacency(
    file: BinaryIO, graph: canonical.Adjacency, document: dict[str, Any], own: dict[str, Array]
) -> None:
    """Write a graph, and with it the `document` and the `own` arrays of a learner."""
    document["unit"] = graph.unit
    arrays: dict[str, Array] = {"indptr": graph.indptr, "indices": graph.indices}
    if graph.weights is not None:
        arrays["weights"] = graph.weights
    ids = graph.ids.values
    if ids is not None and ids.dtype == np.int64:
        arrays["ids"] = ids
    elif ids is not None:
        document["ids"] = values.encode(list(ids))
    container.write(file, document, arrays | {_LEARNER + name: array for name, array in own.items()})


def read(path: PathLike, mapped: bool) -> Loaded:
    """Open a file of any format so far."""
    with _blamed_on_damage(path):
        contents = container.read(path, mapped)
        is_current = contents.version == container.VERSION and not contents.journal
        graph = _graph(contents)
        if "classifier" in contents.document:
            from spinelearn.storage import classifier

            return Loaded(classifier.restored(graph, contents.document["classifier"], _own(contents)), is_current, None)
        if "learner" not in contents.document:
            return Loaded(graph, is_current, None)
        learner = _learner(contents, graph)
        journal.replay(contents.journal, learner)
        return Loaded(learner, is_current, contents.document.get("origin"))


def _graph(contents: container.Contents) -> Graph:
    document = contents.document
    arrays = contents.arrays
    ids = as_values(values.decode(document["ids"]), "ids") if "ids" in document else arrays.get("ids")
    return Graph(
        canonical.from_saved(ids, arrays["indptr"], arrays["indices"], arrays.get("weights"), document["unit"])
    )


def _learner(contents: container.Contents, graph: Graph) -> Learner:
    saved = values.decode(contents.document["learner"])
    return KINDS[saved["method"]].restore(State(graph, saved["params"], saved["classes"], _own(contents)))


def _own(contents: container.Contents) -> dict[str, Array]:
    """The arrays that are not the graph's."""
    return {name.removeprefix(_LEARNER): array for name, array in contents.arrays.items() if name.startswith(_LEARNER)}


@contextmanager
def _blamed_on_damage(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (FileError, MemoryError):
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise FileError(f"the file is damaged ({type(error).__name__}: {error})", path) from error
