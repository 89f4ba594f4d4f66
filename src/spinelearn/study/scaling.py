"""Scaling studies: methods × graphs × seeds × threads × workers, with results in a CSV file that grows as they come."""

import csv
import io
import json
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Floats
from spinelearn._utils.atomic import replacing
from spinelearn._utils.checks import integer, number, option
from spinelearn._utils.limits import usable_cores
from spinelearn.io.source import FileError, PathLike
from spinelearn.learners.methods import METHODS
from spinelearn.study.case import run_case
from spinelearn.study.evaluation import Methods, with_params
from spinelearn.study.families import FAMILIES
from spinelearn.study.measurement import Row

ONLINE_METHODS = ("spine", "noisy-spine", "committee", "shazoo")
KEY = {"method": str, "params": str, "revealed": str, "family": str, "size": int, "seed": int}
OPTIONAL_KEY = {"graph": str, "labels": str, "threads": int, "workers": int}
LIMITS = {"timeout": ["time_limit"], "memory": ["memory_limit"], "failed": ["time_limit", "memory_limit"]}  # by status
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
REQUIRED: dict[str, Any] = {**KEY, "status": str, **MEASURES, "error": str, **SETTING}
COLUMNS = REQUIRED | OPTIONAL_KEY | {"base_bytes": int, "time_limit": float, "memory_limit": float}


def scaling_study(
    path: PathLike,
    methods: Methods,
    families: Sequence[str] = (),
    sizes: Sequence[int] = (),
    seeds: Sequence[int] = (0,),
    *,
    graphs: Sequence[PathLike | tuple[PathLike, PathLike]] = (),
    threads: Sequence[int] = (),
    workers: Sequence[int] = (),
    weak: bool = False,
    revealed: float | str | None = None,
    time_limit: float = 600,
    memory_limit: float = 16 * 2**30,
    n_jobs: int | None = 1,
    report: Callable[[Row], None] = lambda row: None,
) -> list[Row]:
    """Measure time, memory and accuracy on graphs of growing size, or on more and more cores.

    Every case that `path` does not hold yet runs in its own process, and is appended as it ends. So the same call
    resumes a study that was stopped. A case that a limit ended is tried again once that limit is higher, and one that
    failed once either is.

    Parameters
    ----------
    path : str or path-like
        The CSV file of results.
    methods : sequence of str, or mapping
        Names in `spinelearn.METHODS`, or a mapping from each name to its parameters.
    families : sequence of str, default=()
        Of "grid", "grid-3d", "knn", "power-law", "block-model", "path", "tree", "octopus", "cylinder" and "barbell".
    sizes : sequence of int, default=()
        The wanted numbers of edges, for each family.
    seeds : sequence of int, default=(0,)
        Each gives one run of every case.
    graphs : sequence of path-like or of pairs of them, default=()
        Your own files, for `read_graph` or `load`, each perhaps with one for `read_labels`. Without labels, the classes
        are the two halves of a spine, and no accuracy is given. Their "family" is "files", and their "size" is in
        bytes.
    threads : sequence of int, default=()
        Run each case with each of these numbers of threads. By default it gets every core.
    workers : sequence of int, default=()
        Run each case by `spinelearn.dask.label`, with each of these numbers of worker processes on the case's machine.
        Each has `threads` threads, or one.
    weak : bool, default=False
        Whether `sizes` are for each thread of each worker, so that graphs grow with the cores.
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
        If a method or family is unknown, there is no graph, or `path` holds something else than a study.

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
    if workers and revealed == "online":
        raise ValueError("workers label a whole graph at once, and play no online pass")
    cases = {}
    for problem, method, seed in product(_problems(families, sizes, graphs), chosen, seeds):
        for cores in _core_counts(threads, workers):
            case = problem | cores
            case["method"] = option("method", method, METHODS)
            case["params"] = json.dumps(chosen[method], sort_keys=True)
            case["revealed"] = str(revealed or ("online" if method in ONLINE_METHODS and not workers else 0.01))
            case["seed"] = integer("each seed", seed)
            case["size"] *= _cores(case) if weak and not case["graph"] else 1
            cases[_key(case)] = case
    if n_jobs == 1 and (most := max(map(_cores, cases.values()), default=1)) > usable_cores():
        warnings.warn(f"some cases ask for {most} cores, but there are only {usable_cores()}", stacklevel=2)
    limits = {"time_limit": time_limit, "memory_limit": memory_limit}
    done = {_key(row) for row in _prepare(Path(path)) if not _may_now_succeed(row, limits)}
    waiting = [delayed(run_case)(case, **limits) for key, case in cases.items() if key not in done]
    with open(path, "a", encoding="utf-8", newline="") as file:
        for row in Parallel(n_jobs, prefer="threads", batch_size=1, return_as="generator_unordered")(waiting):
            csv.DictWriter(file, COLUMNS, lineterminator="\n").writerow(row)
            file.flush()
            os.fsync(file.fileno())
            report(row)
    found = {_key(row): row for row in read_results(path)}
    return [found[key] for key in cases]


def _problems(families: Sequence[str], sizes: Sequence[int], graphs: Sequence[Any]) -> list[Row]:
    """The part of a case that says which graph it is on."""
    if isinstance(graphs, str | os.PathLike):
        raise TypeError("graphs must be a list of files, or of pairs of a graph's file and its labels' file")
    problems: list[Row] = [
        {
            "family": option("family", family, FAMILIES),
            "size": integer("each size", size, 1),
            "graph": None,
            "labels": None,
        }
        for size, family in product(sorted(sizes), families)
    ]
    for files in graphs:
        names = [os.fsdecode(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
        if len(names) not in (1, 2):
            raise ValueError(f"a graph comes with at most one file of labels, and not as {names}")
        size = sum(part.stat().st_size for name in names for part in (Path(name), *Path(name).rglob("*")))
        problems.append({"family": "files", "size": size, "graph": names[0], "labels": names[1] if names[1:] else None})
    if not problems:
        raise ValueError("there is no graph to study: give families and sizes, or graphs")
    return problems


def _core_counts(threads: Sequence[int], workers: Sequence[int]) -> list[Row]:
    each_threads: list[Any] = [integer("each number of threads", count, 1) for count in threads]
    each_workers: list[Any] = [integer("each number of workers", count, 1) for count in workers]
    return [{"threads": a, "workers": b} for a in each_threads or [None] for b in each_workers or [None]]


def _cores(row: Row) -> int:
    return int((row.get("threads") or 1) * (row.get("workers") or 1))


def _may_now_succeed(row: Row, limits: dict[str, float]) -> bool:
    """Whether a limit that may have ended the case is higher now, or was not recorded."""
    return any(limits[name] > (row[name] or 0) for name in LIMITS.get(row["status"], []))


def read_results(path: PathLike) -> list[Row]:
    """Read the file of a scaling study.

    Parameters
    ----------
    path : str or path-like
        What `scaling_study` or ``spinelearn study`` wrote.

    Returns
    -------
    list of dict
        The latest row of each case: its method, family, size and seed; its "status", which is "ok", "timeout", "memory"
        or "failed"; measures such as "seconds", "accuracy" and "peak_bytes", of which "base_bytes" are the
        interpreter's own; and the limits, machine and versions. An empty cell is None, and a last line that was cut
        short is left out.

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
    header = next(reader, [])
    if not REQUIRED.keys() <= set(header) <= COLUMNS.keys():
        raise FileError("this is not the file of a scaling study", path)
    try:
        rows = (
            dict.fromkeys(COLUMNS)
            | {name: COLUMNS[name](cell) for name, cell in zip(header, cells, strict=True) if cell}
            for cells in reader
            if cells
        )
        return list({_key(row): row for row in rows}.values())
    except (ValueError, csv.Error) as error:
        raise FileError(f"a row is damaged ({error})", path, reader.line_num) from None


def curves(rows: Sequence[Row], measure: str) -> dict[str, tuple[Floats, Floats]]:
    """For each method and family, the edges and the median `measure` at each size that succeeded."""
    groups: dict[str, dict[Any, list[tuple[float, float]]]] = {}
    for row in rows:
        if row["status"] == "ok" and row[measure] is not None:
            value = row[measure] - (measure == "peak_bytes") * (row.get("base_bytes") or 0)
            points = groups.setdefault(_name(row, "threads", "workers"), {})
            points.setdefault((row["size"], row.get("graph")), []).append((row["edges"], value))
    return {name: _medians(points.values()) for name, points in groups.items()}


def core_curves(rows: Sequence[Row], weak: bool) -> dict[str, tuple[Floats, Floats]]:
    """The cores and the median seconds, for each graph or, if `weak`, for each size that grows with the cores."""
    groups: dict[str, dict[int, list[tuple[float, float]]]] = {}
    for row in rows:
        if row["status"] != "ok" or not (row.get("threads") or row.get("workers")) or (weak and row.get("graph")):
            continue
        cores = _cores(row)
        size = f"{row['size'] / cores:,.0f} edges a core" if weak else row.get("graph") or f"{row['size']:,} edges"
        varied = f"{_name(row, 'threads')}, by workers" if row.get("workers") else _name(row)
        groups.setdefault(f"{varied}, {size}", {}).setdefault(cores, []).append((cores, row["seconds"]))
    return {name: _medians(points.values()) for name, points in groups.items() if len(points) > 1}


def _name(row: Row, *counts: str) -> str:
    params = "" if row["params"] == "{}" else f" {row['params']}"
    fixed = "".join(f", {count}={row[count]}" for count in counts if row.get(count))
    return f"{row['method']}{params} on {row['family']}, {row['revealed']}{fixed}"


def _medians(groups: Iterable[list[tuple[float, float]]]) -> tuple[Floats, Floats]:
    """The median point of each group, from left to right."""
    x, y = np.array(sorted(np.median(points, axis=0).tolist() for points in groups)).T
    return x, y


def growth_exponents(rows: Sequence[Row], measure: str = "seconds", from_edges: int = 0) -> dict[str, float]:
    """The power of the number of edges by which a measure grows.

    Parameters
    ----------
    rows : sequence of dict
        From `scaling_study` or `read_results`.
    measure : str, default="seconds"
        A numeric column, such as "mistakes". From "peak_bytes", the interpreter's own memory is left out.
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
    return tuple(row[name] for name in KEY | OPTIONAL_KEY)


def _prepare(path: Path) -> list[Row]:
    """Start the file, or read it, drop what a killed study left half written, and add any columns that it lacks."""
    header = ",".join(COLUMNS) + "\n"
    if not path.exists() or not path.stat().st_size:
        path.write_text(header, encoding="utf-8", newline="")
    rows = read_results(path)
    data = path.read_bytes()
    if data.startswith(header.encode()):
        os.truncate(path, data.rfind(b"\n") + 1)
        return rows
    text = io.StringIO()
    csv.DictWriter(text, COLUMNS, lineterminator="\n").writerows(rows)
    with replacing(path) as file:
        file.write((header + text.getvalue()).encode())
    return rows
