"""Class priors: shift each class's scores until it wins its share of the vertices."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats, as_values, plain, real_array

SWEEPS = 50


def checked_priors(priors: Any) -> Any:
    """A copy of `priors`: None, "labels", a mapping from class to share, or shares in the order of the classes."""
    if priors is None or (isinstance(priors, str) and priors == "labels"):
        return priors
    if isinstance(priors, str):
        raise ValueError(f"priors must be 'labels', a mapping from class to share, or a list of shares, not {priors!r}")
    shares = real_array(
        as_values(priors.values() if isinstance(priors, Mapping) else priors, "priors").tolist(), "priors"
    )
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
    columns, offsets = np.ascontiguousarray(scores.T), np.zeros(k)
    quota = np.diff(np.round(np.cumsum([0, *wanted]) * m / wanted.sum())).astype(int)
    for _ in range(SWEEPS):
        later = np.maximum.accumulate((columns + offsets[:, None])[::-1])[::-1]
        best = np.full(m, -np.inf)  # of the classes that this sweep has passed
        for c in range(k):
            rival = np.maximum(best, later[c + 1]) if c + 1 < k else best
            allowed = np.isfinite(columns[c])
            needs = rival[allowed] - columns[c][allowed]
            needs = np.sort(needs[np.isfinite(needs)])
            if len(needs):
                wins, slack = quota[c] - (np.count_nonzero(allowed) - len(needs)), 1e-3 * np.ptp(needs) + 1e-6
                around = np.concatenate([needs[:1] - slack, needs, needs[-1:] + slack])
                offsets[c] = around[np.clip(wins, 0, len(needs)) :][:2].mean()
            best = np.maximum(best, columns[c] + offsets[c])
        if np.abs(np.bincount((scores + offsets).argmax(axis=1), minlength=k) - quota).max() <= m // 2000:
            break
    return offsets
