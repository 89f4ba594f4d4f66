"""Scaling studies: methods × graph families × sizes × seeds, with results in a CSV file that grows as they come."""

import csv
import io
import json
import os
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from spinelearn._utils.checks import integer, number, option
from spinelearn.io.source import FileError, PathLike
from spinelearn.learners.methods import METHODS
from spinelearn.study.case import Row, run_case
from spinelearn.study.evaluation import Methods, with_params
from spinelearn.study.families import FAMILIES

ONLINE_METHODS = ("spine", "noisy-spine", "committee", "shazoo")
KEY = {"method": str, "params": str, "revealed": str, "family": str, "size": int, "seed": int}
MEASURES = {
    "vertices": int,
    "edges": int,
    "seconds": float,
    "peak_bytes": int,
    "tested": int,
    "mistakes": int,
    "accuracy": float,
}
SETTING = {"machine": str, "cores": int, "python": str, "numpy": str, "scipy": str, "spinelearn": str}
COLUMNS: dict[str, Any] = {**KEY, "status": str, **MEASURES, "error": str, **SETTING}


def scaling_study(
    path: PathLike,
    methods: Methods,
    families: Sequence[str],
    sizes: Sequence[int],
    seeds: Sequence[int] = (0,),
    *,
    revealed: float | str | None = None,
    time_limit: float = 600,
    memory_limit: float = 16 * 2**30,
    n_jobs: int | None = 1,
    report: Callable[[Row], None] = lambda row: None,
) -> list[Row]:
    """Run every case that `path` does not hold yet, each in its own process, and return the rows of all of them.

    `sizes` are numbers of edges. `revealed` is "online" for a whole pass in random order, or the share of labels that
    a batch fit gets; by default the spine learners and Shazoo play online, and the rest get 1%. A case that exceeds
    `time_limit` seconds or `memory_limit` bytes, or fails, has that as its "status". Cases go through joblib, `n_jobs`
    at a time, so a Dask cluster runs them inside `joblib.parallel_config(backend="dask")` with `n_jobs=-1`.
    """
    from joblib import Parallel, delayed

    chosen = with_params(methods)
    limits = number("time_limit", time_limit), number("memory_limit", memory_limit)
    if revealed not in (None, "online"):
        number("revealed", revealed, 0, 1)
    keys = dict.fromkeys(
        (
            option("method", method, METHODS),
            json.dumps(chosen[method], sort_keys=True),
            str(revealed or ("online" if method in ONLINE_METHODS else 0.01)),
            option("family", family, FAMILIES),
            integer("each size", size, 1),
            integer("each seed", seed),
        )
        for size, family, method, seed in product(sorted(sizes), families, chosen, seeds)
    )
    done = {_key(row) for row in _prepare(Path(path))}
    waiting = [delayed(run_case)(dict(zip(KEY, key)), *limits) for key in keys if key not in done]
    with open(path, "a", encoding="utf-8", newline="") as file:
        for row in Parallel(n_jobs, prefer="threads", batch_size=1, return_as="generator_unordered")(waiting):
            csv.DictWriter(file, COLUMNS, lineterminator="\n").writerow(row)
            file.flush()
            os.fsync(file.fileno())
            report(row)
    found = {_key(row): row for row in read_results(path)}
    return [found[key] for key in keys]


def read_results(path: PathLike) -> list[Row]:
    """The rows of a study's file. An empty cell is None, and a last line that was cut short is left out."""
    data = Path(path).read_bytes()
    reader = csv.reader(io.StringIO(data[: data.rfind(b"\n") + 1].decode("utf-8-sig", "replace")))
    if next(reader, None) != list(COLUMNS):
        raise FileError("this is not the file of a scaling study", path)
    try:
        return [
            {name: kind(cell) if cell else None for (name, kind), cell in zip(COLUMNS.items(), cells, strict=True)}
            for cells in reader
            if cells
        ]
    except (ValueError, csv.Error) as error:
        raise FileError(f"a row is damaged ({error})", path, reader.line_num) from None


def curves(rows: Sequence[Row], measure: str) -> dict[str, tuple[Any, Any]]:
    """For each method and family, the edges and the median `measure` at each size that succeeded."""
    groups: dict[str, dict[int, list[Row]]] = {}
    for row in rows:
        if row["status"] == "ok" and row[measure] is not None:
            params = "" if row["params"] == "{}" else f" {row['params']}"
            name = f"{row['method']}{params} on {row['family']}, {row['revealed']}"
            groups.setdefault(name, {}).setdefault(row["size"], []).append(row)
    return {
        name: tuple(
            np.array(
                [np.median([(r["edges"], r[measure]) for r in runs], axis=0) for _, runs in sorted(sizes.items())]
            ).T
        )
        for name, sizes in groups.items()
    }


def growth_exponents(rows: Sequence[Row], measure: str = "seconds", from_edges: int = 0) -> dict[str, float]:
    """The slope of log `measure` against log edges, by least squares, for each curve with two sizes or more."""
    slopes = {}
    for name, (edges, values) in curves(rows, measure).items():
        used = (edges >= from_edges) & (values > 0)
        if len(set(edges[used])) > 1:
            slopes[name] = float(np.polyfit(np.log(edges[used]), np.log(values[used]), 1)[0])
    return slopes


def _key(row: Row) -> tuple[Any, ...]:
    return tuple(row[name] for name in KEY)


def _prepare(path: Path) -> list[Row]:
    """Start the file, or read it and drop what a killed study left half written."""
    if not path.exists() or not path.stat().st_size:
        path.write_text(",".join(COLUMNS) + "\n", encoding="utf-8", newline="")
    rows = read_results(path)
    os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    return rows
