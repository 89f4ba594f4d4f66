"""Rerun benchmarks and rewrite their tables in the manual: `python bench/run.py [spines solver ...]`.

Each bench_NAME.py has `tables(results)`, which maps a marker in the manual to the Markdown that belongs there.
`NAME:PART` runs only the cases whose first parameter is PART, as `wide:solvers` does for one of the wide tables.
"""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

BENCH = Path(__file__).resolve().parent
PAGES = [BENCH.parent / "README.md", *BENCH.parent.glob("docs/*.md")]


def measure(name, part=""):
    """results[group][contender]: the least time of its rounds as "seconds", and whatever else it noted."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "results.json")
        options = ["-q", "--benchmark-quiet", "--disable-warnings", f"--benchmark-json={output}"]
        options += ["-k", f"[{part}-"] if part else []
        subprocess.run(
            [sys.executable, "-m", "pytest", BENCH / f"bench_{name}.py", *options], env=environment, check=True
        )
        entries = json.loads(output.read_text())["benchmarks"]
    results = defaultdict(dict)
    for entry in entries:
        facts = entry["extra_info"]
        results[entry["group"]][facts["contender"]] = facts | {"seconds": entry["stats"]["min"] * facts.get("scale", 1)}
    return dict(results)


def publish(marker, markdown):
    print(f"\n{marker}\n{markdown}")
    for page in PAGES:
        pattern = rf"(?s)(<!-- {marker} -->\n).*?(<!-- end -->)"
        text = re.sub(pattern, lambda match: f"{match[1]}{markdown}\n{match[2]}", page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    sys.path.append(str(BENCH.parent / "tests"))
    for selection in sys.argv[1:] or sorted(path.stem.removeprefix("bench_") for path in BENCH.glob("bench_*.py")):
        name, _, part = selection.partition(":")
        for marker, markdown in importlib.import_module(f"bench_{name}").tables(measure(name, part)).items():
            publish(marker, markdown)
