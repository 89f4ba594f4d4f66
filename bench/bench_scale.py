"""A scaling study up to 10⁸ edges. It needs 16 GiB of memory."""

import json
from pathlib import Path

import pytest
from report import duration, figure, table

from spinelearn.study import growth_exponents, plots, scaling_study

SIZES = {"spine": [10**6, 10**7, 10**8], "noisy-spine": [10**6, 10**7, 10**8], "auto": [10**6, 7 * 10**6, 5 * 10**7]}


@pytest.mark.parametrize("method", SIZES)
def test_scale(measure, tmp_path, method):
    rows = measure(
        "scale", method, lambda: scaling_study(tmp_path / "rows.csv", [method], ["grid"], SIZES[method]), rounds=1
    )
    measure.note(rows=json.dumps(rows))
    assert rows[0]["status"] == "ok"


def tables(results):
    studies = {method: json.loads(entry["rows"]) for method, entry in results["scale"].items()}
    plots.scaling([row for rows in studies.values() for row in rows]).savefig(
        Path(__file__).parents[1] / "docs" / "scaling.png", dpi=100
    )
    lines = []
    for method, rows in studies.items():
        last, (slope,) = rows[-1], growth_exponents(rows).values()
        took = duration(last["seconds"]) if last["status"] == "ok" else last["status"]
        lines.append([f"`{method}`", f"{last['size']:,}", took, figure(last["peak_bytes"] / 2**30), f"{slope:.2f}"])
    return {"scale": table(["method", "edges", "time", "peak GiB", "time exponent from 10⁶ edges"], lines)}
