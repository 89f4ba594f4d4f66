"""Class priors: shift each class's scores until it wins its share of the vertices."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, as_values, plain, real_array

MOST_SWEEPS = 50


def checked_priors(priors: Any) -> Any:
    """A copy of `priors`: None, "labels", a mapping from class to share, or shares in the order of the classes."""
    if priors is None or (isinstance(priors, str) and priors == "labels"):
        return priors
    if isinstance(priors, str):
        raise ValueError(f"priors must be 'labels', a mapping from class to share, or a list of shares, not {priors!r}")
    given = priors.values() if isinstance(priors, Mapping) else priors
    shares = real_array(as_values(given, "priors").tolist(), "priors")
    if (shares < 0).any() or not shares.any():
        raise ValueError("priors must not be negative, nor all zero")
    return dict(zip(priors, shares.tolist())) if isinstance(priors, Mapping) else shares.tolist()


def shares_of(priors: Any, classes: list[Any], counts: Array) -> Floats:
    """The share of each of `classes`, which are sorted and have been revealed `counts` times."""
    if isinstance(priors, dict):
        for label in classes:
            if label not in priors:
                raise ValueError(f"priors gives no share for class {plain(label)!r}")
        priors = [priors[label] for label in classes]
    shares = np.array(counts if isinstance(priors, str) else priors, float)
    if len(shares) != len(classes):
        raise ValueError(f"priors lists {len(shares)} shares, but {len(classes)} classes are revealed: use a mapping")
    return shares / shares.sum() if shares.any() else np.full(len(shares), 1 / len(shares))


def offsets_for(scores: Floats, wanted: Floats) -> Floats:
    """Numbers to add to the columns so that each is largest in about `wanted` rows. A score of -inf never wins.

    Coordinate ascent on the dual of the assignment problem: each step gives one class exactly its share.
    """
    m, k = scores.shape
    columns = np.ascontiguousarray(scores.T)
    offsets = np.zeros(k)
    quotas = np.diff(np.round(np.cumsum([0, *wanted]) * m / wanted.sum())).astype(int)
    for _ in range(MOST_SWEEPS):
        shifted = columns + offsets[:, None]
        best_from = np.maximum.accumulate(shifted[::-1])[::-1]  # of each class and the later ones
        best_before = np.full(m, -np.inf)
        for c in range(k):
            rival = np.maximum(best_before, best_from[c + 1]) if c + 1 < k else best_before
            offsets[c] = _offset_that_wins(columns[c], rival, quotas[c], offsets[c])
            best_before = np.maximum(best_before, columns[c] + offsets[c])
        wins = np.bincount((scores + offsets).argmax(axis=1), minlength=k)
        if np.abs(wins - quotas).max() <= m // 2000:
            break
    return offsets


def _offset_that_wins(own: Floats, rival: Floats, quota: int, otherwise: float) -> float:
    """The offset at which `own` exceeds `rival` in `quota` rows; or `otherwise`, if no offset changes any row."""
    competing = np.isfinite(own)
    shortfalls = rival[competing] - own[competing]
    shortfalls = np.sort(shortfalls[np.isfinite(shortfalls)])
    if not len(shortfalls):
        return otherwise
    unopposed = np.count_nonzero(competing) - len(shortfalls)
    wins = np.clip(quota - unopposed, 0, len(shortfalls))
    slack = 1e-3 * np.ptp(shortfalls) + 1e-6
    steps = np.concatenate([shortfalls[:1] - slack, shortfalls, shortfalls[-1:] + slack])
    return float(steps[wins : wins + 2].mean())
