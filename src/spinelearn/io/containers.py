"""Tables that are not text: Parquet files and folders, Excel workbooks and NumPy arrays."""

import csv
import io
import os
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from tokenize import TokenError
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spinelearn._utils.arrays import Array, well_formed
from spinelearn._utils.checks import optional_module
from spinelearn._utils.parallel import thread_count
from spinelearn.graph import names
from spinelearn.io.formats import Source
from spinelearn.io.source import (
    ARCHIVE_ERRORS,
    FREE_SOUND_BYTES,
    FileError,
    PathLike,
    blamed_on,
    check_expansion,
    check_zip,
)

FREE_CELLS = FREE_SOUND_BYTES // 8
PARQUET_ERRORS = (OSError, pa.ArrowException, KeyError)


def may_use_threads() -> bool:
    """Whether Arrow's own pool of threads is within the limits on this process."""
    return thread_count(None) >= pa.cpu_count() > 1


def read_parquet(source: Source) -> tuple[list[str], list[Any]]:
    """The names and the columns. An index that pandas saved comes first, as it does in CSV."""
    from pyarrow import parquet

    path = source.path
    with blamed_on(path, *PARQUET_ERRORS):
        if os.path.isdir(path):
            parts, schema = _parquet_parts(path)
            n_cells = sum(part.metadata.num_rows for part in parts) * len(schema)
            check_expansion(path, sum(os.path.getsize(part.path) for part in parts), n_cells, FREE_CELLS)
            tables = [part.to_table(schema=schema, use_threads=may_use_threads()) for part in parts]
            return _named_columns(pa.concat_tables(tables))
        file = parquet.ParquetFile(pa.BufferReader(source.data))
        check_expansion(path, len(source.data), file.metadata.num_rows * file.metadata.num_columns, FREE_CELLS)
        return _named_columns(file.read(use_threads=may_use_threads()), file.metadata.num_rows)


def parquet_batches(path: PathLike, size: int) -> Iterator[tuple[list[str], list[Any]]]:
    """`read_parquet`, for up to `size` rows at a time."""
    from pyarrow import parquet

    with blamed_on(path, *PARQUET_ERRORS):
        if os.path.isdir(path):
            parts, schema = _parquet_parts(path)
            for part in parts:
                batches = part.to_batches(schema=schema, batch_size=size, batch_readahead=0, use_threads=False)
                yield from (_named_columns(pa.table(batch)) for batch in batches if len(batch))
            return
        with parquet.ParquetFile(os.path.abspath(path), pre_buffer=False, buffer_size=2**20) as file:
            start = 0
            for batch in file.iter_batches(size, use_threads=False):
                yield _named_columns(pa.table(batch), file.metadata.num_rows, start)
                start += len(batch)


def _named_columns(table: Any, n_rows: int | None = None, start: int = 0) -> tuple[list[str], list[Any]]:
    """`table` holds the rows from `start` of a file of `n_rows`, or part of a folder."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    columns = [_plain_type(column) for column in table.columns]
    named = sorted(zip(table.column_names, columns), key=lambda pair: pair[0] not in index)
    for counted in index:  # of a RangeIndex, only the ends are saved
        if isinstance(counted, dict):
            steps = range(counted["start"], counted["stop"], counted["step"])
            if len(steps) == n_rows and (counted["name"] or steps != range(len(steps)) or len(columns) == 1):
                own = steps[start : start + len(table)]
                named.insert(
                    0, (str(counted["name"] or ""), pa.chunked_array([np.arange(own.start, own.stop, own.step)]))
                )
    unnamed = re.compile(r"__index_level_\d+__|__null_dask_index__")
    return ["" if unnamed.fullmatch(name) else name.strip() for name, _ in named], [column for _, column in named]


def _parquet_parts(path: PathLike) -> tuple[list[Any], Any]:
    """A folder's parts in the order of their numbers, and their schema. A subfolder named key=value adds a column."""
    from pyarrow import dataset

    found = dataset.dataset(os.path.abspath(path), format="parquet", partitioning="hive")
    if not found.files:
        raise FileError("this is a folder, and it holds no Parquet files", path)
    parts = sorted(found.get_fragments(), key=lambda part: re.sub(r"\d+", lambda run: run[0].zfill(20), part.path))
    schemas = [found.schema, *(part.physical_schema for part in parts)]
    return parts, pa.unify_schemas(schemas, promote_options="permissive")


def _plain_type(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type == pa.float16():
        return column.cast(pa.float32())
    if pa.types.is_fixed_size_binary(column.type) or column.type in (pa.binary(), pa.large_binary()):
        with suppress(pa.ArrowInvalid):  # some programs store text as bytes
            return column.cast(pa.string())
        return pa.chunked_array([[cell and cell.hex() for cell in column.to_pylist()]], pa.string())
    is_text = column.type in (pa.large_string(), pa.null()) or str(column.type) == "string_view"
    return column.cast(pa.string()) if is_text else column


def read_sheet(source: Source, sheet: str | None, usual_names: Collection[str]) -> tuple[str, bytes]:
    """A worksheet's name, and its cells as tab-separated text."""
    openpyxl = optional_module("openpyxl", "excel", "reading Excel workbooks")
    faults = (*ARCHIVE_ERRORS, LookupError, TypeError, SyntaxError, AttributeError)
    with blamed_on(source.path, *faults), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
        check_zip(source.path, zipfile.ZipFile(io.BytesIO(source.data)))
        book = openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=True)
        for page in book.worksheets:
            page.reset_dimensions()  # programs state them wrongly
        chosen = _chosen_sheet(book.worksheets, sheet, usual_names)
        text = io.StringIO()
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        for row in chosen.iter_rows(values_only=True):
            writer.writerow([int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row])
            check_expansion(source.path, len(source.data), text.tell())
    return chosen.title, text.getvalue().encode()


def _chosen_sheet(pages: list[Any], sheet: str | None, usual_names: Collection[str]) -> Any:
    """The sheet that is asked for, the only one with a table, or the one with a usual name."""
    if sheet is not None:
        chosen = [page for page in pages if page.title.casefold() == sheet.casefold()]
    else:
        tables = [page for page in pages if page.sheet_state == "visible" and _has_table(page)] or pages[:1]
        chosen = [page for page in tables if len(tables) == 1 or names.last_word(page.title) in usual_names]
    if len(chosen) != 1:
        problem = "say which sheet to read" if sheet is None else f"there is no sheet {sheet!r}"
        raise ValueError(f"{problem} (--sheet, --labels-sheet); the sheets are {[page.title for page in pages]}")
    return chosen[0]


def _has_table(page: Any) -> bool:
    return any(len(row) - row.count(None) > 1 for row in page.iter_rows(max_row=50, values_only=True))


def read_array(source: Source) -> Array | sp.sparray:
    """The array of an .npy file, or the sparse matrix or only array of an .npz file."""
    file = io.BytesIO(source.data)
    with blamed_on(source.path, *ARCHIVE_ERRORS, KeyError, TypeError, SyntaxError, TokenError):
        if source.format == "npy":
            if not source.data.startswith(b"\x93NUMPY"):
                raise ValueError("this is not an .npy file")
            return np.load(file)
        if not zipfile.is_zipfile(file):
            raise ValueError("this is not an .npz file")
        check_zip(source.path, zipfile.ZipFile(file), FREE_SOUND_BYTES)
        arrays = np.load(io.BytesIO(source.data))
        if "format" in arrays:
            return well_formed(sp.load_npz(io.BytesIO(source.data)), "this")
        if len(arrays) != 1:
            raise ValueError(f"expected one array, or a matrix from scipy.sparse.save_npz, but found {list(arrays)}")
        return arrays[arrays.files[0]]
