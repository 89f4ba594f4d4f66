"""`spinelearn label --dask`: from a Parquet folder of edges to one of predictions, on a cluster."""

import argparse
import re
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spinelearn._utils.arrays import Array, as_values
from spinelearn._utils.checks import optional_module

UNAVAILABLE = ("vertex_features", "base_scores", "features", "bipartite", "param")


def label(arguments: argparse.Namespace) -> None:
    distributed = optional_module("distributed", "dask", "--dask")
    import dask.dataframe as dd

    from spinelearn.dask.job import Run

    _refuse_options(arguments)
    with _replacing_folder(arguments.output, [arguments.graph, *arguments.labels]) as draft:
        edges = _named_columns(dd.read_parquet(arguments.graph, index=False), arguments)
        vertices, labels = _read_labels(arguments, ids_are_text=edges.dtypes.iloc[0].kind in "OU")
        with distributed.Client(arguments.dask):
            run = Run(edges, vertices, labels, arguments.method, add_isolated=True)
            predicted = run.frame(arguments.scores).rename(columns={"confidence": "score"})
            predicted.to_parquet(draft, write_index=False)
            undetermined = predicted["score"].isna().sum().compute()
    size = f"{run.graph.n:,} vertices, {run.graph.entries // 2:,} edges in {len(run.graph.outlines):,} parts"
    classes = f"{len(run.labels.rows):,} labels in {len(run.labels.classes):,} classes"
    print(f"{size}, {classes}; {undetermined:,} undetermined", file=sys.stderr)


def _refuse_options(arguments: argparse.Namespace) -> None:
    given = [name for name in UNAVAILABLE if getattr(arguments, name)] + ["top"] * (arguments.top > 1)
    if given:
        raise ValueError(f"--{given[0].replace('_', '-')} is not available with --dask")
    if arguments.output in (None, "-") or arguments.format not in (None, "parquet"):
        raise ValueError("--dask writes a Parquet folder: name it with -o")
    if not arguments.labels:
        raise ValueError("LABELS is missing")


def _named_columns(table: Any, arguments: argparse.Namespace) -> Any:
    """The columns that the options choose, as source, target and perhaps weight."""
    from spinelearn.graph.inputs import edge_columns

    names = list(table.columns)
    chosen = {}
    for role in "source", "target", "weight":
        if column := getattr(arguments, role):
            by_name = column in names
            if not by_name and not (column.isdecimal() and int(column) < len(names)):
                raise ValueError(f"--{role} is {column!r}, but the columns are {names}")
            chosen[column if by_name else names[int(column)]] = role
    unused = [name for name in names if name in chosen.values() and name not in chosen]
    table = table.drop(columns=unused).rename(columns=chosen)
    if arguments.weight is False:  # no column of text can be taken for a weight
        return table[edge_columns(table._meta.astype(str), list(table.columns))[:2]]
    return table[edge_columns(table._meta, list(table.columns))]


def _read_labels(arguments: argparse.Namespace, ids_are_text: bool) -> tuple[Array, Array]:
    from spinelearn.cli import label_files
    from spinelearn.io import labels

    columns = labels.LabelOptions(arguments.column, arguments.labels_id, arguments.missing, arguments.verbatim)
    layout = label_files.layout_of(arguments)
    files = [label_files.LabelFile(path, *labels.load_labels(path, columns, layout)) for path in arguments.labels]
    if ids_are_text:
        files = [file._replace(vertices=as_values(map(str, file.vertices.tolist()), "ids")) for file in files]
    return label_files.merged(files, arguments.verbatim)


@contextmanager
def _replacing_folder(output: str, inputs: list[str]) -> Iterator[str]:
    """A draft that takes the place of `output` once it is complete. Only an earlier output is ever replaced."""
    import pyarrow.parquet as pq
    from fsspec.core import url_to_fs

    system, path = url_to_fs(output)
    if system.exists(path):
        files = system.find(path)
        is_input = any(system.ukey(path) == url_to_fs(other)[0].ukey(other) for other in inputs)
        only_parts = all(re.fullmatch(r"/part\.\d+\.parquet", file.removeprefix(path)) for file in files)
        if is_input or not only_parts or (files and "score" not in pq.read_schema(files[0], filesystem=system).names):
            raise ValueError(f"{output} is an input, or holds something other than predictions: choose another folder")
    draft = f"{path}.{uuid.uuid4().hex[:8]}.part"
    system.makedirs(draft)
    try:
        yield system.unstrip_protocol(draft)
        if system.exists(path):
            system.rm(path, recursive=True)
        system.mv(draft, path, recursive=True)
    finally:
        if system.exists(draft):
            system.rm(draft, recursive=True)
