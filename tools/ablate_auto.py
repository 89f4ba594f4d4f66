"""What each kind of evidence earns: fit `Auto` again without it, and write the table in docs/auto.md.

python tools/ablate_auto.py [CACHE]
"""

import sys

import fit_auto as fitting
import numpy as np
from auto_cases import gather
from report import table
from run import publish

from spinelearn.learners.auto import rule
from spinelearn.learners.auto.constants import CONSTANTS

STEPS = 1  # from the constants of the whole rule, which takes as many to be comparable
KINDS = {
    "graph": [*(kind for kind in rule.SOURCES["graph"] if kind != "component"), "degree", *rule.CORRECTIONS],
    "features": ["component", *rule.SOURCES["features"], *rule.SOURCES["columns"], *rule.SOURCES["ridge"]],
    "base scores": rule.SOURCES["base"],
}


def without(case, kind):
    """The case, with that evidence at 0."""
    kept = (np.array(case.kinds) != kind)[:, None, None]
    hidden, judged = (part._replace(evidence=part.evidence * kept) for part in (case.hidden, case.judged))
    return case._replace(hidden=hidden, judged=judged)


def less_its_correction(constants, kind):
    return {name: form for name, form in constants.items() if name != f"correction by {kind}"}


def outcomes(cases, constants):
    """The share of errors and the log-loss, for each graph and way of drawing labels."""
    found = np.column_stack(fitting.outcomes(cases, constants))
    return np.array([found[members].mean(axis=0) for members in fitting.cells(cases).values()])


def rows_for(part, cache):
    cases = gather(part, cache)
    whole = outcomes(cases, fitting.fit(cases, CONSTANTS, fitting.STARTS[part], STEPS, CONSTANTS))
    for kind in KINDS[part]:
        fewer = [without(case, kind) for case in cases]
        constants, start = (less_its_correction(forms, kind) for forms in (CONSTANTS, fitting.STARTS[part]))
        errors, log_losses = (outcomes(fewer, fitting.fit(fewer, constants, start, STEPS, constants)) - whole).T
        where = ", ".join(list(fitting.cells(cases))[errors.argmax()])
        yield [kind, f"{100 * errors.mean():.2f}", f"{log_losses.mean():.4f}", f"{100 * errors.max():.1f} ({where})"]


def main(cache=None):
    rows = [row for part in KINDS for row in rows_for(part, cache)]
    publish("ablation", table(["without", "points of accuracy lost", "log-loss added", "most points lost"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
