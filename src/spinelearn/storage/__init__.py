"""Save graphs, and learners in mid-stream, without pickle."""

import sys
from typing import Any

from spinelearn._utils.atomic import replacing
from spinelearn.graph.core import Graph
from spinelearn.io.source import PathLike
from spinelearn.storage import snapshot

__all__ = ["load", "save"]


def save(path: PathLike, item: Any) -> None:
    """Write a graph, or a learner with its graph, to a file.

    Parameters
    ----------
    path : str or path-like
        Where to write. An older file is replaced only once the new one is complete.
    item : Graph, Learner or fitted GraphClassifier
        What to save. Ids and labels may be numbers, text, bytes, dates, decimals, or tuples of them.

    Raises
    ------
    TypeError
        If `item` is none of those, or has an id or label of another type.
    OSError
        If the file cannot be written, or a running ``spinelearn stream`` has it as its state.

    See Also
    --------
    load : Read the file back.

    Notes
    -----
    The file holds a JSON document and raw arrays, each with a checksum. There is no pickle.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import spinelearn as sl
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "graph.spl")
    ...     sl.save(path, sl.Graph.from_edges(["a", "b"], ["b", "c"]))
    ...     sl.load(path).vertices.tolist()
    ['a', 'b', 'c']
    """
    classifier = getattr(sys.modules.get("spinelearn.semi_supervised"), "GraphClassifier", None)  # slow to import
    if not isinstance(item, Graph) and type(item) not in (*snapshot.KINDS.values(), classifier):
        kinds = "a Graph, a GraphClassifier or one of spinelearn's learners"
        raise TypeError(f"save takes a path, then {kinds}, not a {type(item).__name__}")
    with replacing(path) as file:
        snapshot.write(file, item)


def load(path: PathLike, mmap: bool = False) -> Any:
    """Read a graph or a learner that `save` or ``spinelearn stream`` wrote.

    Parameters
    ----------
    path : str or path-like
        The file. It may be the state of a stream that is still running, or that was killed.
    mmap : bool, default=False
        Whether the graph's arrays stay in the file. It may then be replaced, but not edited, while they are in use.

    Returns
    -------
    Graph, Learner or GraphClassifier
        What was saved. A learner continues as the original would.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, of another kind, or of a newer format.

    See Also
    --------
    save : Write such a file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import spinelearn as sl
    >>> learner = sl.Spine(sl.Graph.from_edges(["a", "b"], ["b", "c"]))
    >>> learner.learn_one("a", "red")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "learner.spl")
    ...     sl.save(path, learner)
    ...     sl.load(path).predict_one("c")
    'red'
    """
    return snapshot.read(path, mmap).item
