"""The command line, beside short scripts that do the same. Both include starting Python."""

import subprocess
import sys

from wide.problem import MEDIUM, Job

READ = """
import numpy as np, scipy.sparse as sp
from graphlearning import ssl
a, b, w = np.loadtxt("edges.txt", unpack=True)
W = sp.csr_matrix((w, (a.astype(int), b.astype(int))), (int(b.max()) + 1,) * 2)
W += W.T
"""
LABEL = """
known, labels = np.loadtxt("known.txt", int, unpack=True)
print(*ssl.laplace(W).fit_predict(known, labels), sep="\\n")
"""
EVALUATE = """
rows, labels = np.loadtxt("all.txt", int, unpack=True)
m = len(rows) // 10
print(np.mean(ssl.laplace(W).fit_predict(rows[:m], labels[:m])[rows[m:]] == labels[m:]))
"""
STREAM = """
import sys, spinelearn as sl, spinelearn.reference
learner = sl.reference.Committee(sl.read_graph("edges.txt"))
for cells in map(str.split, sys.stdin):
    if len(cells) == 2:
        learner.learn_one(int(cells[0]), cells[1])
    else:
        print(cells[0], learner.predict_one(int(cells[0])), sep=",", flush=True)
"""


def python(*arguments, stdin="game.txt"):
    def run(p):
        with open(p.files / stdin) as lines:
            done = subprocess.run(
                [sys.executable, *arguments], cwd=p.files, stdin=lines, capture_output=True, check=True
            )
        return len(done.stdout)

    return run


def command(title, words, rivals):
    return Job(title, python("-m", "spinelearn", *words.split()), rivals, same=False, needs="files")


def study(p):
    (p.files / "study.csv").unlink(missing_ok=True)
    words = f"study study.csv --methods spine --families cylinder --sizes {3 * p.n}"
    return python("-m", "spinelearn", *words.split())(p)


COMMANDS = [
    command("`label`", "label edges.txt known.txt", {"GraphLearning": python("-c", READ + LABEL)}),
    command(
        "`evaluate`, one `harmonic` fit to 10%",
        "evaluate edges.txt all.txt --methods harmonic --budgets 10% --repeats 1",
        {"GraphLearning": python("-c", READ + EVALUATE)},
    ),
    command("`stream`, a whole pass", "stream edges.txt", {"reference": (python("-c", STREAM), MEDIUM)}),
    Job(
        "`stream`, growing from nothing",
        python("-m", "spinelearn", "stream", stdin="growth.txt"),
        limit=MEDIUM,
        needs="files",
    ),
    command("`suggest` at the command line", "suggest edges.txt known.txt -n 3", {}),
    command("`suspects` at the command line", "suspects edges.txt known.txt", {}),
    command("`audit` at the command line", "audit edges.txt known.txt -n 50", {}),
    command("`rank` at the command line", "rank edges.txt known.txt --class 0", {}),
    Job("`study`, one case of `spine`", study, needs="files"),
]
