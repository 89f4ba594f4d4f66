"""Show which way each constant of `suggest`, `suspects` or `rank` should move, on the graphs that are kept for tuning.

python tools/tune_labelling.py {suggest,suspects,rank} [TRIALS]

Each trial halves or doubles every constant at random, and a regression parts their effects (a factorial design). That
takes far fewer trials than changing one at a time. The constants are round numbers at which no mean effect stands out.
"""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "bench"), str(ROOT / "tests")]

import bench_labelling as bench  # noqa: E402
from report import table  # noqa: E402

from spinelearn.labelling import doubt, embedding, ranking, selection  # noqa: E402

JOBS = {
    "suggest": (
        lambda name, trial: bench.suggest_accuracy(name, trial)[0],
        {
            embedding: ["ROUNDS", "GAIN", "WHITENING", "AROUND"],
            selection: ["COLUMNS", "CANDIDATES", "TARGETS", "CURIOSITY", "TYPICALITY", "FEW_NEIGHBOURS"],
        },
    ),
    "suspects": (
        lambda name, trial: 100 * bench.suspects_area(name, trial % 2),
        {doubt: ["LEAK", "FAR", "GROUPS", "SATURATION", "BACKGROUND", "UNSEEN", "POPULARITY"]},
    ),
    "rank": (
        lambda name, trial: 100 * bench.rank_precision(name, trial % 4),
        {ranking: ["LEAK", "SATURATION", "SMOOTHING", "STRANGERS", "OUTSIDE"]},
    ),
}


def effects(quality, constants, name, trials):
    """The gain in points from doubling each constant, and its standard error."""
    doublings = np.random.default_rng(list(name.encode())).choice([-1, 1], (trials, len(constants)))
    outcomes = []
    for trial, row in enumerate(doublings):
        for (module, constant), doubling in zip(constants, row):
            value = getattr(module, constant)
            patch.object(module, constant, type(value)(value * 2.0**doubling)).start()
        outcomes.append(quality(name, trial))
        patch.stopall()
    draws = np.arange(trials)[:, None] % 4 == np.arange(4)  # trials that may share their labels share a mean
    design = np.hstack([doublings, draws])
    slopes = np.linalg.lstsq(design, outcomes)[0]
    variance = np.square(outcomes - design @ slopes).sum() / max(trials - design.shape[1], 1)
    return slopes[: len(constants)], np.sqrt(variance / trials)


def main(job, trials=40):
    quality, by_module = JOBS[job]
    constants = [(module, constant) for module, names in by_module.items() for constant in names]
    names = [name for name in bench.TUNED_ON if job != "suspects" or name in bench.AGREEING]
    names += ["cora+"] * (job != "rank")
    slopes, errors = zip(*(effects(quality, constants, name, int(trials)) for name in names))
    rows = [[constant, *gains, gains.mean()] for (_, constant), gains in zip(constants, np.transpose(slopes))]
    rows.append(["standard error", *errors, np.linalg.norm(errors) / len(errors)])
    print(table(["doubling", *names, "mean"], [[name, *(f"{gain:.2f}" for gain in gains)] for name, *gains in rows]))


if __name__ == "__main__":
    main(*sys.argv[1:])
