"""`spinelearn stream --state` on a million lines, beside plain Python loops, and on a graph that grows.

Each time is that of a whole process.
"""

import itertools
import os
import random
import subprocess
import sys

import numpy as np
import pytest
from report import duration, table, times

import spinelearn as sl

LINES = 10**6
# Python's defaults. Unbuffered output would slow only the loops, and an installed package has its bytecode.
ENVIRONMENT = os.environ | {"PYTHONUNBUFFERED": "", "PYTHONDONTWRITEBYTECODE": ""}

BARE_LOOP = """
import sys
def main():
    labels, write = {}, sys.stdout.write
    for line in sys.stdin:
        fields = line.split()
        if len(fields) == 2:
            labels[fields[0]] = fields[1]
        else:
            write(f"{fields[0]},{labels.get(fields[0], '')}\\n")
main()
"""
LEARNER_LOOP = """
import sys, spinelearn as sl
def main():
    learner, write = sl.make_learner(sl.read_graph("edges.csv"), sys.argv[1]), sys.stdout.write
    typed = type(learner.graph.vertices[:1].tolist()[0])
    for line in sys.stdin:
        fields = line.split()
        if len(fields) == 2:
            learner.learn_one(typed(fields[0]), fields[1])
        else:
            write(f"{fields[0]},{learner.predict_one(typed(fields[0])) or ''}\\n")
main()
"""
RUN = """
import numpy as np, spinelearn as sl
sl.Committee(sl.read_graph("edges.csv")).run(*np.load("game.npy"))
"""
# name: the side of the grid, the prefix of its ids, and the method
CASES = {
    "`spine`, 10⁴ vertices": (100, "", "spine"),
    "`spine`, 10⁴ vertices with text ids": (100, "user", "spine"),
    "`spine`, 10⁶ vertices": (1000, "", "spine"),
}
WHOLE_PASS = "whole pass"
GROWTH = "growth"
GROWING_LINES = (0, 10**4, 10**5, 10**6)


def write_grid(folder, side, prefix=""):
    graph, labels = sl.generators.grid(side, side)
    sources, targets, _ = graph.edges()
    rows = (f"{prefix}{a},{prefix}{b}\n" for a, b in zip(sources.tolist(), targets.tolist()))
    (folder / "edges.csv").write_text("source,target\n" + "".join(rows))
    return labels


def run_python(folder, *arguments):
    (folder / "state.spl").unlink(missing_ok=True)
    with open(folder / "lines.txt") as lines, open(folder / "answers.csv", "w") as answers:
        subprocess.run(
            [sys.executable, *arguments], stdin=lines, stdout=answers, cwd=folder, env=ENVIRONMENT, check=True
        )
    return (folder / "answers.csv").read_bytes()


def run_stream(folder, method, graph=("edges.csv",)):
    return run_python(folder, "-m", "spinelearn", "stream", *graph, "-m", method, "--state", "state.spl")


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    """Random vertices; half of the lines are labels."""
    side, prefix, method = CASES[request.param]
    folder = tmp_path_factory.mktemp("stream")
    labels = write_grid(folder, side, prefix)
    rng = np.random.default_rng(0)
    vertices = rng.integers(side**2, size=LINES)
    endings = np.where(rng.random(LINES) < 0.5, np.array([" red\n", " blue\n"])[labels[vertices]], "\n")
    (folder / "lines.txt").write_text("".join(f"{prefix}{v}{end}" for v, end in zip(vertices.tolist(), endings)))
    return request.param, folder, method


def test_stream(measure, case):
    name, folder, method = case
    answers = measure(name, "stream", lambda: run_stream(folder, method), rounds=3)
    assert answers == run_python(folder, "-c", LEARNER_LOOP, method)


def test_bare_loop(measure, case):
    name, folder, _ = case
    measure(name, "bare", lambda: run_python(folder, "-c", BARE_LOOP), rounds=3)


def test_learner_loop(measure, case):
    name, folder, method = case
    measure(name, "learner", lambda: run_python(folder, "-c", LEARNER_LOOP, method), rounds=2)


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    """Each of a million vertices is asked for, and then labelled."""
    folder = tmp_path_factory.mktemp("game")
    labels = write_grid(folder, 1000)
    order = np.random.default_rng(0).permutation(len(labels))
    np.save(folder / "game.npy", [order, labels[order]])
    (folder / "lines.txt").write_text(
        "".join(f"{v}\n{v} {y}\n" for v, y in zip(order.tolist(), labels[order].tolist()))
    )
    return folder


def test_whole_pass_as_a_stream(measure, game):
    assert measure(WHOLE_PASS, "stream", lambda: run_stream(game, "committee"), rounds=2).count(b"\n") == 10**6


def test_whole_pass_by_run(measure, game):
    measure(WHOLE_PASS, "run", lambda: run_python(game, "-c", RUN), rounds=2)


def growing_lines():
    """Each vertex joins two random earlier ones of its class, or at times of the other, and is asked for."""
    rng = random.Random(0)
    for vertex in itertools.count(2):
        for _ in range(2):
            parity = (vertex + (rng.random() < 0.1)) % 2
            yield f"+ user{vertex} user{2 * rng.randrange(vertex // 2) + parity}\n"
        yield f"user{vertex}\n"
        if rng.random() < 0.2:
            yield f"user{vertex} {('red', 'blue')[vertex % 2]}\n"


@pytest.mark.parametrize("n_lines", GROWING_LINES)
def test_growing_stream(measure, tmp_path, n_lines):
    lines = list(itertools.islice(growing_lines(), n_lines))
    (tmp_path / "lines.txt").write_text("".join(lines))
    rounds = 3 if n_lines < 10**6 else 1
    answers = measure(GROWTH, str(n_lines), lambda: run_stream(tmp_path, "committee", graph=()), rounds=rounds)
    assert answers.count(b"\n") == sum(" " not in line for line in lines)


def tables(results):
    seconds = {name: {who: entry["seconds"] for who, entry in group.items()} for name, group in results.items()}

    def beside(name, rival):
        return [duration(seconds[name][rival]), times(seconds[name]["stream"] / seconds[name][rival])]

    rows = [
        [name, duration(seconds[name]["stream"]), *beside(name, "bare"), *beside(name, "learner")] for name in CASES
    ]
    whole = ["`committee`, 10⁶ vertices", duration(seconds[WHOLE_PASS]["stream"]), *beside(WHOLE_PASS, "run")]
    start_up = seconds[GROWTH]["0"]
    growing = [(n_lines, seconds[GROWTH][str(n_lines)]) for n_lines in GROWING_LINES[1:]]
    growth = [[f"{n_lines:,}", duration(time), duration((time - start_up) / n_lines)] for n_lines, time in growing]
    return {
        "stream growth": table(["lines", "`stream --state`", "for each line"], growth),
        "stream": table(["a million lines", "`stream --state`", "bare loop", "ratio", "learner's loop", "ratio"], rows),
        "stream pass": table(["two million lines", "`stream --state`", "`Committee.run`", "ratio"], [whole]),
    }
