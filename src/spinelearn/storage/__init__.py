"""Save graphs, and learners in mid-stream, without pickle."""

import os
import sys
from collections.abc import Iterable
from typing import Any

from spinelearn._utils.atomic import replacing
from spinelearn._utils.native import native_call
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.core import Graph
from spinelearn.io.source import PathLike
from spinelearn.storage import assembly, snapshot

__all__ = ["build_graph_file", "load", "save"]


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


def build_graph_file(
    path: PathLike, edges: PathLike | Iterable[Any], *, n_jobs: int | None = None, **options: Any
) -> None:
    """Save the graph of an edge list that need not fit in memory. Open it with ``load(path, mmap=True)``.

    The file is the one that `save` would write for the whole graph.

    Parameters
    ----------
    path : str or path-like
        Where to write. Meanwhile its folder needs 20 bytes for each edge, or 52 with weights.
    edges : str, path-like or iterable
        An edge list in text, which may be compressed, or in a Parquet file or folder. Or chunks of edges, in any order,
        which are read once: each is ``(source, target)`` or ``(source, target, weight)`` as for `Graph.from_edges`, or
        a pandas, Polars or Arrow table as for `Graph`.
    n_jobs : int, optional
        The most threads to use; by default, every core.
    **options
        For a file: `source`, `target`, `weight`, `bipartite`, `header`, `separator`, `comments`, `encoding`,
        `verbatim` and `format`, as in `read_graph`. What they leave open is settled by the file's first chunk.

    Raises
    ------
    ValueError
        If an edge is faulty, the file is no edge list or is ambiguous, or only some chunks have weights.
    TypeError
        If a chunk is of another kind, or chunks come with options.
    OSError
        If the disk is full. An older file at `path` is then untouched.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import spinelearn as sl
    >>> chunks = (([i, i], [i + 1, i + 2]) for i in range(3))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "graph.spl")
    ...     sl.build_graph_file(path, chunks)
    ...     sl.load(path)
    <Graph: 5 vertices, 6 edges, unweighted>
    """
    threads = thread_count(n_jobs)
    if not isinstance(edges, str | os.PathLike):
        if options:
            raise TypeError(f"the option {min(options)!r} is for a file, and not for chunks")
        assembly.assemble(path, assembly.checked_chunks(edges, threads), threads)
        return
    if os.path.exists(path) and os.path.samefile(path, edges):
        raise ValueError(f"{os.fspath(path)} is the edge list itself: write the graph to another file")
    with native_call():
        from spinelearn.io.chunks import EdgeChunks
        from spinelearn.io.edges import EdgeOptions
        from spinelearn.io.tables.table import TableOptions

        form = options.pop("format", None)
        columns = EdgeOptions(*(options.pop(name, None) for name in EdgeOptions._fields))
        assembly.assemble(path, EdgeChunks(edges, columns, TableOptions(**options), form), threads, from_text=True)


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
