"""Methods that no other library has, as one would write them with NumPy and SciPy."""

import numpy as np
import scipy.sparse as sp
from bench_solver import approx_chol
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg

import spinelearn as sl
from spinelearn.trees.support import with_support_tree


def laplacian(matrix):
    return sp.csr_matrix(sp.diags(np.asarray(matrix.sum(axis=1)).ravel()) - matrix)


def solve(matrix, sides):
    """By the quickest general solver for the size."""
    if matrix.shape[0] < 1000:
        return np.linalg.solve(matrix.toarray(), sides)
    return approx_chol(sp.csr_matrix(matrix), sides)


def grounded(matrix, sides):
    """Potentials that are 0 at the last vertex."""
    return np.vstack([solve(laplacian(matrix)[:-1, :-1], sides[:-1]), 0 * sides[:1]])


def green(matrix):
    return np.linalg.inv(laplacian(matrix).toarray() + 1 / matrix.shape[0]) - 1 / matrix.shape[0]


def units(n, rows):
    columns = np.zeros((n, len(rows)))
    columns[rows, np.arange(len(rows))] = 1
    return columns


def resistances(p):
    dipoles = units(p.n, p.pairs[0]) - units(p.n, p.pairs[1])
    return np.einsum("ij,ij->j", grounded(p.W, dipoles), dipoles)


def pseudoinverse(p):
    sources = units(p.n, p.pairs[0]) - 1 / p.n
    return sources.T @ grounded(p.W, sources)


def pulled(p):
    """The matrix and right-hand sides in which each label pulls with ten times the mean degree."""
    pull = 10 * p.W.sum() / p.n * (p.partial >= 0)
    return laplacian(p.W) + sp.diags(pull), pull[:, None] * np.where(p.partial[:, None] == np.arange(3), 1.0, -1.0)


def gaussian_field(p):
    return solve(*pulled(p)).argmax(axis=1)


def regularized(p):
    matrix, sides = pulled(p)
    x = solve(matrix, np.column_stack([sides, np.ones(p.n)]))
    return (x[:, :3] - np.outer(x[:, 3], x[:, :3].sum(axis=0) / x[:, 3].sum())).argmax(axis=1)


def spectral_transducer(p):
    matrix, sides = pulled(p)
    ratio = np.sqrt((sides < 0).sum(axis=0) / (sides > 0).sum(axis=0))
    matrix = matrix.toarray()
    matrix -= matrix.mean(axis=0)
    values, vectors = np.linalg.eigh(matrix - matrix.mean(axis=1, keepdims=True))
    values, vectors = values[1:] - values[1], vectors[:, 1:]
    scores = []
    for b in (sides * np.where(sides > 0, ratio, 1 / ratio)).T @ vectors:
        shift = brentq(lambda x, b=b: np.sum((b / (values + x)) ** 2) - p.n, 1e-12, 1e9)
        scores.append(vectors @ (b / (values + shift)))
    return np.argmax(scores, axis=0)


def support_tree(p):
    """The tree is the library's."""
    matrix = sp.csr_matrix(with_support_tree(p.graph, sl.linearize(p.graph, "dfs")).adjacency)
    free, labels = np.setdiff1d(np.arange(matrix.shape[0]), p.known), p.y.copy()
    scores = solve(laplacian(matrix)[free][:, free], matrix[free][:, p.known] @ np.eye(3)[p.y[p.known]])
    labels[free[free < p.n]] = scores[free < p.n].argmax(axis=1)
    return labels


def perceptron(p, rows):
    kernel, w, wrong = green(p.W), np.zeros((3, p.n)), []
    kernel += 4 * kernel.max()
    for v in rows:
        signs = np.where(np.arange(3) == p.y[v], 1, -1)
        wrong.append(w[:, v].argmax() != p.y[v])
        w += np.outer(signs * (signs * w[:, v] <= 0), kernel[v])
    return np.array(wrong)


def pounce(p, rows):
    kernel, w, anchors, wrong = green(p.W), np.zeros((3, p.n)), [rows[0]], [True]
    signs = 2 * np.eye(3) - 1
    for v in rows[1:]:
        a = anchors[np.argmin(kernel[anchors, anchors] - 2 * kernel[v, anchors])]
        scores = w[:, v] - w[:, a] + signs[p.y[a]]
        wrong.append(scores.argmax() != p.y[v])
        if wrong[-1]:
            step = kernel[v] - kernel[a]
            w += np.outer(signs[p.y[v]] - scores, step / (step[v] - step[a]))
            anchors.append(v)
    return np.array(wrong)


def spread(p):
    """Exactly, from the dense pseudoinverse."""
    kernel = green(p.W)
    return (kernel.trace() - sum(kernel[np.ix_(p.y == c, p.y == c)].mean(axis=0).sum() for c in range(3))) / p.n


def jacobi(matrix, sides):
    scale = 1 / matrix.diagonal()
    inverse = LinearOperator(matrix.shape, lambda r: scale * r, dtype=float)
    return np.column_stack([cg(matrix, b, rtol=1e-9, M=inverse)[0] for b in sides.T])
