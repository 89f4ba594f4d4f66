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

from spinelearn._utils.arrays import Floats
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
    """Measure time, memory and accuracy on synthetic graphs of growing size.

    Every case that `path` does not hold yet runs in its own process, and is appended as it ends. So the same call
    resumes a study that was stopped.

    Parameters
    ----------
    path : str or path-like
        The CSV file of results.
    methods : sequence of str, or mapping
        Names in `spinelearn.METHODS`, or a mapping from each name to its parameters.
    families : sequence of str
        Of "grid", "grid-3d", "knn", "power-law", "block-model", "path", "tree", "octopus", "cylinder" and "barbell".
    sizes : sequence of int
        The wanted numbers of edges.
    seeds : sequence of int, default=(0,)
        Each gives one run of every case.
    revealed : "online" or float, optional
        A whole pass in random order, or the share of the labels that a batch fit gets. By default the spine learners
        and Shazoo play online, and the rest get 1%.
    time_limit : float, default=600
        The seconds after which a case ends with the status "timeout".
    memory_limit : float, default=16 GiB
        The bytes above which a case ends with the status "memory".
    n_jobs : int or None, default=1
        The cases that joblib runs at once, which skews their times. For a Dask cluster, give -1 inside
        ``joblib.parallel_config(backend="dask")``.
    report : callable, optional
        Is called with each new row.

    Returns
    -------
    list of dict
        The rows of all the cases asked for, as `read_results` gives them.

    Raises
    ------
    ValueError
        If a method or family is unknown, or `path` holds something else than a study.

    References
    ----------
    Thesis, Table 6.1, gives the growth to expect.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from spinelearn.study import scaling_study
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     (row,) = scaling_study(pathlib.Path(folder, "results.csv"), ["spine"], ["path"], [100])
    >>> row["status"], row["vertices"], row["edges"]
    ('ok', 101, 100)
    """
    from joblib import Parallel, delayed

    chosen = with_params(methods)
    time_limit = number("time_limit", time_limit)
    memory_limit = number("memory_limit", memory_limit)
    if revealed not in (None, "online"):
        number("revealed", revealed, 0, 1)
    cases = {}
    for size, family, method, seed in product(sorted(sizes), families, chosen, seeds):
        case = {
            "method": option("method", method, METHODS),
            "params": json.dumps(chosen[method], sort_keys=True),
            "revealed": str(revealed or ("online" if method in ONLINE_METHODS else 0.01)),
            "family": option("family", family, FAMILIES),
            "size": integer("each size", size, 1),
            "seed": integer("each seed", seed),
        }
        cases[_key(case)] = case
    done = {_key(row) for row in _prepare(Path(path))}
    waiting = [delayed(run_case)(case, time_limit, memory_limit) for key, case in cases.items() if key not in done]
    with open(path, "a", encoding="utf-8", newline="") as file:
        for row in Parallel(n_jobs, prefer="threads", batch_size=1, return_as="generator_unordered")(waiting):
            csv.DictWriter(file, COLUMNS, lineterminator="\n").writerow(row)
            file.flush()
            os.fsync(file.fileno())
            report(row)
    found = {_key(row): row for row in read_results(path)}
    return [found[key] for key in cases]


def read_results(path: PathLike) -> list[Row]:
    """Read the file of a scaling study.

    Parameters
    ----------
    path : str or path-like
        What `scaling_study` or ``spinelearn study`` wrote.

    Returns
    -------
    list of dict
        A row for each case: its method, family, size and seed; its "status", which is "ok", "timeout", "memory" or
        "failed"; measures such as "seconds", "peak_bytes" and "accuracy"; and the machine and versions. An empty cell
        is None, and a last line that was cut short is left out.

    Raises
    ------
    ValueError
        If the file is not a study's, or a row is damaged.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from spinelearn.study import read_results, scaling_study
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "results.csv")
    ...     _ = scaling_study(path, ["spine"], ["path"], [100])
    ...     [(row["method"], row["edges"]) for row in read_results(path)]
    [('spine', 100)]
    """
    data = Path(path).read_bytes()
    whole_lines = data[: data.rfind(b"\n") + 1]
    reader = csv.reader(io.StringIO(whole_lines.decode("utf-8-sig", "replace")))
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


def curves(rows: Sequence[Row], measure: str) -> dict[str, tuple[Floats, Floats]]:
    """For each method and family, the edges and the median `measure` at each size that succeeded."""
    groups: dict[str, dict[int, list[Row]]] = {}
    for row in rows:
        if row["status"] == "ok" and row[measure] is not None:
            params = "" if row["params"] == "{}" else f" {row['params']}"
            name = f"{row['method']}{params} on {row['family']}, {row['revealed']}"
            groups.setdefault(name, {}).setdefault(row["size"], []).append(row)
    found = {}
    for name, runs_by_size in groups.items():
        runs = [runs_by_size[size] for size in sorted(runs_by_size)]
        found[name] = _medians(runs, "edges"), _medians(runs, measure)
    return found


def _medians(groups: list[list[Row]], column: str) -> Floats:
    return np.array([np.median([row[column] for row in group]) for group in groups])


def growth_exponents(rows: Sequence[Row], measure: str = "seconds", from_edges: int = 0) -> dict[str, float]:
    """The power of the number of edges by which a measure grows.

    Parameters
    ----------
    rows : sequence of dict
        From `scaling_study` or `read_results`.
    measure : str, default="seconds"
        A numeric column, such as "peak_bytes" or "mistakes".
    from_edges : int, default=0
        Smaller graphs are left out.

    Returns
    -------
    dict
        For each method and family with two sizes or more, the least-squares slope of the logarithm of the median
        `measure` against that of the edges.

    References
    ----------
    Thesis, Table 6.1, gives the growth to expect.

    Examples
    --------
    Ten times the edges take a hundred times as long:

    >>> from spinelearn.study import growth_exponents
    >>> case = dict(method="spine", params="{}", family="grid", revealed="online", status="ok")
    >>> rows = [dict(case, size=10, edges=10, seconds=1), dict(case, size=100, edges=100, seconds=100)]
    >>> {name: round(slope, 6) for name, slope in growth_exponents(rows).items()}
    {'spine on grid, online': 2.0}
    """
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
