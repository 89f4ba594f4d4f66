"""Matrices with a row for each point, dense or CSR."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Floats

MANY_COLUMNS = 32  # from which a row is taken for one vector, such as an image, and not for a list of measurements


def mostly_zero(points: Any) -> bool:
    """Whether there are many columns, and nine cells in ten are zero, as in word counts."""
    n, width = points.shape
    return width >= MANY_COLUMNS and np.count_nonzero(points.data if sp.issparse(points) else points) < 0.1 * n * width


def squared_norms(points: Any) -> Floats:
    if sp.issparse(points):
        return np.asarray(points.multiply(points).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", points, points)


def unit_rows(points: Any) -> Any:
    """A copy with each row scaled to length 1. A row of zeros stays so."""
    norms = np.sqrt(squared_norms(points))
    norms[norms == 0] = 1
    return sp.csr_matrix(sp.diags_array(1 / norms) @ points) if sp.issparse(points) else points / norms[:, None]
