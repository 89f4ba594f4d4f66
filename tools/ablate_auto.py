"""What each kind of evidence earns: fit `Auto` again without it, and write the table in docs/auto.md.

python tools/ablate_auto.py [CACHE]
"""

import sys
from collections import defaultdict

import fit_auto as fitting
import labelled_graphs as data
import numpy as np
from report import table
from run import publish

from spinelearn.learners.auto import rule
from spinelearn.learners.auto.constants import CONSTANTS

STEPS = 1  # from the constants of the whole rule


def without(case, kind):
    kept = [i for i, other in enumerate(case.kinds) if other != kind]
    hidden, judged = (part._replace(evidence=part.evidence[kept]) for part in (case.hidden, case.judged))
    return case._replace(kinds=[case.kinds[i] for i in kept], hidden=hidden, judged=judged)


def outcomes(cases, constants):
    """Accuracy and log-loss for each graph and way of drawing labels."""
    found = defaultdict(list)
    for case in cases:
        prior = rule.prior_of(case.kinds, case.context, constants)
        weights, noise, _ = rule.fit_weights(case.hidden, prior, case.kinds)
        evidence, rivals, truth = case.judged
        chances = rule.chances_of(rule.odds_of(evidence, prior.for_unlabelled(weights)), rivals, noise)
        loss = -np.log(chances[truth, np.arange(len(truth))]).mean()
        found[case.key[:2]].append([100 * np.mean(chances.argmax(axis=0) == truth), loss])
    return list(found), np.array([np.mean(draws, axis=0) for draws in found.values()])


def rows_for(cases, start, sources):
    keys, whole = outcomes(cases, CONSTANTS)
    for kind in [kind for source in sources for kind in rule.SOURCES[source] if kind in cases[0].kinds]:
        fewer = [without(case, kind) for case in cases]
        lost = whole - outcomes(fewer, fitting.fit(fewer, CONSTANTS, start, STEPS, CONSTANTS))[1]
        worst = lost[:, 0].argmax()
        where = ", ".join(keys[worst])
        yield [kind, f"{lost[:, 0].mean():.2f}", f"{-lost[:, 1].mean():.4f}", f"{lost[worst, 0]:.1f} ({where})"]


def main(cache=None):
    graph = fitting.gather("graph", data.FITTED, fitting.GRAPH_WAYS, cache)
    features = fitting.gather("features", data.FITTED_WITH_FEATURES, fitting.FEATURE_WAYS, cache)
    base = fitting.gather("base", data.FITTED_WITH_FEATURES, fitting.BASE_WAYS, cache, "base scores")
    rows = [
        *rows_for(graph, fitting.GRAPH, ["graph", "sizes", "degree"]),
        *rows_for(features, fitting.FEATURES, ["features"]),
        *rows_for(base, fitting.BASE, ["base"]),
    ]
    publish("ablation", table(["without", "points of accuracy lost", "log-loss added", "most points lost"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
