"""Support vector machines that use unlabelled points (thesis 1.3.1). Both are dense, for up to 10,000 points."""

from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import check_is_fitted

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import amount, number
from spinelearn._utils.dense import gram_matrix, kernel_blocks
from spinelearn.graph.neighbors.graphs import knn_graph
from spinelearn.kernels import WarpedKernel, check_factorable
from spinelearn.semi_supervised import _smo
from spinelearn.semi_supervised.base import SemiSupervised


class _KernelMachine(SemiSupervised):
    """One machine for two classes, else one for each against the rest. `gamma` = "scale" is as in scikit-learn."""

    kernel: Any
    gamma: float | str

    def _train(self, kernel: Any, known: Rows, signs: list[Array]) -> list[tuple[Floats, float]]:
        """For each vector of ±1: coefficients on `_basis`, and an intercept. Sets `_kernel` and `_basis`."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """`y` is -1 for an unlabelled point."""
        self.X_, known, codes = self._encoded(X, y)
        X, k = self.X_, len(self.classes_)
        check_factorable(type(self).__name__, X.shape[0])
        if k < 2:
            raise ValueError("a support vector machine needs more than one class, and y has 1 class")
        variance = X.multiply(X).mean() - X.mean() ** 2 if sp.issparse(X) else X.var()
        gamma = 1 / (X.shape[1] * variance or 1) if self.gamma == "scale" else number("gamma", self.gamma)
        kernel = (
            self.kernel
            if callable(self.kernel)
            else partial(pairwise_kernels, metric=self.kernel, filter_params=True, gamma=gamma)
        )
        self._kernel, self._basis = kernel, X
        machines = self._train(kernel, known, [np.where(codes == code, 1, -1) for code in range(k == 2, k)])
        self.dual_coef_, self.intercept_ = (np.array(part) for part in zip(*machines))
        self.transduction_ = self._labels(self._decisions(X))
        self.transduction_[known] = self.classes_[codes]
        return self

    def decision_function(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self._decisions(self._checked(X, reset=False))

    def predict(self, X: Any) -> Array:
        return self._labels(self.decision_function(X))

    def _decisions(self, X: Any) -> Floats:
        parts = [self._kernel(X[rows], self._basis) @ self.dual_coef_.T for rows in kernel_blocks(X, self._basis)]
        decisions = np.concatenate(parts) + self.intercept_
        return decisions[:, 0] if len(self.classes_) == 2 else decisions

    def _labels(self, decisions: Floats) -> Array:
        return self.classes_[(decisions > 0).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)]


class _Dual:
    """A machine that is solved again from its last solution, as costs rise and `signs` are swapped in place."""

    def __init__(self, gram: Floats, signs: Array) -> None:
        self._gram, self._signs, self._coefficients = np.ascontiguousarray(gram), signs, np.zeros(len(signs))
        self.miss = signs.astype(np.float64)  # each sign, less the machine's value without its intercept

    def solve(self, costs: Floats | float) -> tuple[Floats, float]:
        """The coefficients and the intercept."""
        low, high = np.minimum(self._signs * costs, 0), np.maximum(self._signs * costs, 0)
        return self._coefficients, _smo.optimise(self._gram, low, high, self._coefficients, self.miss, 1e-5)

    def swap(self, ups: Array, downs: Array) -> None:
        """Pairs of equal cost trade their coefficients too, which keeps those feasible."""
        for up, down in zip(ups, downs):
            self.miss -= (self._coefficients[down] - self._coefficients[up]) * (self._gram[up] - self._gram[down])
            self._coefficients[[up, down]] = self._coefficients[[down, up]]
        self._signs[ups], self._signs[downs] = -1, 1
        self.miss[ups] -= 2
        self.miss[downs] += 2


class LapSVM(_KernelMachine):
    """(1.17): minimise mean hinge loss + `gamma_a` |h|² + `gamma_i` h'Lh / n, on `knn_graph(X, n_neighbors)`."""

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float | str = "scale",
        gamma_a: float = 1e-4,
        gamma_i: float = 1.0,
        n_neighbors: int = 10,
    ) -> None:
        self.kernel, self.gamma, self.gamma_a, self.gamma_i, self.n_neighbors = (
            kernel,
            gamma,
            gamma_a,
            gamma_i,
            n_neighbors,
        )

    def _train(self, kernel: Any, known: Rows, signs: list[Array]) -> list[tuple[Floats, float]]:
        X, ambient = self.X_, number("gamma_a", self.gamma_a)
        intrinsic = amount("gamma_i", self.gamma_i) / (X.shape[0] * ambient)
        self._kernel, self._basis = WarpedKernel(kernel, X, knn_graph(X, self.n_neighbors), 1, intrinsic), X[known]
        gram = self._kernel(self._basis)
        return [_Dual(gram, target).solve(1 / (2 * ambient * len(known))) for target in signs]


class TransductiveSVM(_KernelMachine):
    """Joachims's label switching: guess the missing labels in the proportions of the known ones, then swap pairs of
    guesses while that lowers the objective, as their cost rises to `C_unlabelled`. It finds a local optimum."""

    def __init__(
        self, kernel: Any = "rbf", *, gamma: float | str = "scale", C: float = 1.0, C_unlabelled: float = 0.5
    ) -> None:
        self.kernel, self.gamma, self.C, self.C_unlabelled = kernel, gamma, C, C_unlabelled

    def _train(self, kernel: Any, known: Rows, signs: list[Array]) -> list[tuple[Floats, float]]:
        gram = gram_matrix(kernel, self.X_)
        return [self._switch(gram, known, target) for target in signs]

    def _switch(self, gram: Floats, known: Rows, target: Array) -> tuple[Floats, float]:
        free, costs = np.setdiff1d(np.arange(len(gram)), known), np.full(len(gram), number("C", self.C))
        coefficients, intercept = _Dual(gram[np.ix_(known, known)], target).solve(costs[known])
        if not len(free):
            return coefficients, intercept
        signs = np.full(len(gram), -1)
        signs[known] = target
        signs[free[np.argsort(-gram[np.ix_(free, known)] @ coefficients)[: round(len(free) * np.mean(target > 0))]]] = 1
        dual = _Dual(gram, signs)
        for cost in number("C_unlabelled", self.C_unlabelled) / 2.0 ** np.arange(10, -1, -1):
            costs[free] = cost
            while True:
                coefficients, intercept = dual.solve(costs)
                slack = np.maximum(0, signs * (dual.miss - intercept))
                sides = [free[(signs[free] == sign) & (slack[free] > 0)] for sign in (1, -1)]
                ups, downs = (side[np.argsort(-slack[side])][: min(map(len, sides))] for side in sides)
                swap = slack[ups] + slack[downs] > 2 + 1e-3
                if not swap.any():
                    break
                dual.swap(ups[swap], downs[swap])
        return coefficients, intercept
