"""Support vector machines that use unlabelled points (thesis 1.3.1). Both are dense, for up to 10,000 points."""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import check_is_fitted

from spinelearn._utils.arrays import Array, Floats, Rows
from spinelearn._utils.checks import amount, number
from spinelearn._utils.dense import gram_matrix, kernel_blocks
from spinelearn._utils.native import native_call
from spinelearn.graph.neighbors.graphs import knn_graph
from spinelearn.kernels import WarpedKernel, check_factorable
from spinelearn.semi_supervised import _smo
from spinelearn.semi_supervised.base import SemiSupervised

Machine = tuple[Floats, float]  # coefficients and an intercept


class _Trained(NamedTuple):
    """Each machine's value at x is kernel(x, basis) @ coefficients + intercept."""

    kernel: Any
    basis: Any
    machines: list[Machine]


class _KernelMachine(SemiSupervised):
    """One machine for two classes, else one for each class against the rest."""

    kernel: Any
    gamma: float | str

    def _train(self, kernel: Any, X: Any, known: Rows, targets: list[Array]) -> _Trained:
        """A machine for each vector of ±1 on the `known` rows."""
        raise NotImplementedError

    @native_call()
    def fit(self, X: Any, y: Any) -> Self:
        """Train on labelled and unlabelled points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The points, at most 10,000.
        y : array-like of shape (n,)
            Their labels, with -1 for an unlabelled point.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If there are fewer than two classes.
        """
        X, self.classes_, known = self._training_data(X, y)
        check_factorable(type(self).__name__, X.shape[0])
        k = len(self.classes_)
        if k < 2:
            raise ValueError("a support vector machine needs more than one class, and y has 1 class")
        positives = [1] if k == 2 else range(k)
        targets = [np.where(known.codes == code, 1, -1) for code in positives]
        self._kernel, self._basis, machines = self._train(self._base_kernel(X), X, known.rows, targets)
        self.X_ = X
        self.dual_coef_ = np.array([coefficients for coefficients, _ in machines])
        self.intercept_ = np.array([intercept for _, intercept in machines])
        self.transduction_ = self._labels(self._decisions(X))
        self.transduction_[known.rows] = self.classes_[known.codes]
        return self

    def decision_function(self, X: Any) -> Floats:
        """The value of each machine.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            New points.

        Returns
        -------
        ndarray of shape (m,) or (m, k)
            With two classes, one value, which is positive for the second. Otherwise a value for each class.
        """
        check_is_fitted(self)
        return self._decisions(self._points(X, reset=False))

    def predict(self, X: Any) -> Array:
        """The class whose machine has the largest value.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            New points.

        Returns
        -------
        ndarray of shape (m,)
            Classes.
        """
        return self._labels(self.decision_function(X))

    def _base_kernel(self, X: Any) -> Any:
        if self.gamma == "scale":
            variance = X.multiply(X).mean() - X.mean() ** 2 if sp.issparse(X) else X.var()
            gamma = 1 / (X.shape[1] * variance or 1)
        else:
            gamma = number("gamma", self.gamma)
        if callable(self.kernel):
            return self.kernel
        return partial(pairwise_kernels, metric=self.kernel, filter_params=True, gamma=gamma)

    @native_call()
    def _decisions(self, X: Any) -> Floats:
        parts = [self._kernel(X[rows], self._basis) @ self.dual_coef_.T for rows in kernel_blocks(X, self._basis)]
        decisions = np.concatenate(parts) + self.intercept_
        return decisions[:, 0] if len(self.classes_) == 2 else decisions

    def _labels(self, decisions: Floats) -> Array:
        return self.classes_[(decisions > 0).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)]


class _Dual:
    """A machine that is solved again from its last solution, as costs rise and `signs` are swapped in place."""

    def __init__(self, gram: Floats, signs: Array) -> None:
        self._gram = np.ascontiguousarray(gram)
        self._signs = signs
        self._coefficients = np.zeros(len(signs))
        self.residual = signs.astype(np.float64)  # each sign, less the machine's value without its intercept

    def solve(self, costs: Floats | float) -> Machine:
        low = np.minimum(self._signs * costs, 0)
        high = np.maximum(self._signs * costs, 0)
        intercept = _smo.optimise(self._gram, low, high, self._coefficients, self.residual, 1e-5)
        return self._coefficients, intercept

    def swap(self, positives: Array, negatives: Array) -> None:
        """Trade the signs of pairs of equal cost. They trade their coefficients too, which keeps those feasible."""
        for i, j in zip(positives, negatives):
            self.residual -= (self._coefficients[j] - self._coefficients[i]) * (self._gram[i] - self._gram[j])
            self._coefficients[[i, j]] = self._coefficients[[j, i]]
        self._signs[positives] = -1
        self._signs[negatives] = 1
        self.residual[positives] -= 2
        self.residual[negatives] += 2


class LapSVM(_KernelMachine):
    """A support vector machine that is also smooth on the graph of all the points.

    It minimises the mean hinge loss plus ``gamma_a ‖h‖² + gamma_i h'Lh / n``, where L is the Laplacian of
    ``knn_graph(X, n_neighbors)``.

    Parameters
    ----------
    kernel : str or callable, default="rbf"
        Any that scikit-learn's ``pairwise_kernels`` names, or a function of two matrices of points.
    gamma : float or "scale", default="scale"
        The kernel's coefficient. "scale" is 1 over d times the variance of X.
    gamma_a : float, default=1e-4
        The weight of the kernel's norm.
    gamma_i : float, default=1.0
        The weight of smoothness on the graph. With 0, this is an ordinary machine.
    n_neighbors : int, default=10
        The neighbours that each point chooses.

    Attributes
    ----------
    classes_ : ndarray of shape (k,)
        The sorted classes, without -1.
    transduction_ : ndarray of shape (n,)
        The label of each training point. Given labels are kept.
    X_ : ndarray or sparse matrix of shape (n, d)
        The training points.
    intercept_ : ndarray of shape (machines,)
        The intercept of each machine.
    dual_coef_ : ndarray of shape (machines, labelled points)
        The coefficients of each machine under the warped kernel. Two classes have one machine.

    References
    ----------
    Thesis (1.17). Belkin, Niyogi and Sindhwani (2006), "Manifold regularization".

    Examples
    --------
    >>> from spinelearn.semi_supervised import LapSVM
    >>> LapSVM(n_neighbors=2).fit([[0], [1], [2], [10], [11], [12]], [0, -1, -1, -1, -1, 1]).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float | str = "scale",
        gamma_a: float = 1e-4,
        gamma_i: float = 1.0,
        n_neighbors: int = 10,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.gamma_a = gamma_a
        self.gamma_i = gamma_i
        self.n_neighbors = n_neighbors

    def _train(self, kernel: Any, X: Any, known: Rows, targets: list[Array]) -> _Trained:
        ambient = number("gamma_a", self.gamma_a)
        intrinsic = amount("gamma_i", self.gamma_i) / (X.shape[0] * ambient)
        warped = WarpedKernel(kernel, X, knn_graph(X, self.n_neighbors), 1, intrinsic)
        gram = warped(X[known])
        cost = 1 / (2 * ambient * len(known))
        return _Trained(warped, X[known], [_Dual(gram, target).solve(cost) for target in targets])


class TransductiveSVM(_KernelMachine):
    """A support vector machine whose margin avoids the unlabelled points too.

    It guesses the missing labels in the proportions of the known ones, then swaps pairs of guesses while that lowers
    the objective, as their cost rises to `C_unlabelled`. It finds a local optimum.

    Parameters
    ----------
    kernel : str or callable, default="rbf"
        Any that scikit-learn's ``pairwise_kernels`` names, or a function of two matrices of points.
    gamma : float or "scale", default="scale"
        The kernel's coefficient. "scale" is 1 over d times the variance of X.
    C : float, default=1.0
        The cost of a labelled point's hinge loss.
    C_unlabelled : float, default=0.5
        The cost of an unlabelled point's.

    Attributes
    ----------
    classes_ : ndarray of shape (k,)
        The sorted classes, without -1.
    transduction_ : ndarray of shape (n,)
        The label of each training point. Given labels are kept.
    X_ : ndarray or sparse matrix of shape (n, d)
        The training points.
    intercept_ : ndarray of shape (machines,)
        The intercept of each machine.
    dual_coef_ : ndarray of shape (machines, n)
        The coefficients of each machine. Two classes have one machine.

    References
    ----------
    Thesis 1.3.1. Joachims (1999), "Transductive inference for text classification using support vector machines".

    Examples
    --------
    >>> from spinelearn.semi_supervised import TransductiveSVM
    >>> TransductiveSVM().fit([[0], [1], [2], [10], [11], [12]], [0, -1, -1, -1, -1, 1]).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    def __init__(
        self, kernel: Any = "rbf", *, gamma: float | str = "scale", C: float = 1.0, C_unlabelled: float = 0.5
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.C = C
        self.C_unlabelled = C_unlabelled

    def _train(self, kernel: Any, X: Any, known: Rows, targets: list[Array]) -> _Trained:
        gram = gram_matrix(kernel, X)
        return _Trained(kernel, X, [self._switch_labels(gram, known, target) for target in targets])

    def _switch_labels(self, gram: Floats, known: Rows, target: Array) -> Machine:
        n = len(gram)
        unlabelled = np.setdiff1d(np.arange(n), known)
        costs = np.full(n, number("C", self.C))
        coefficients, intercept = _Dual(gram[np.ix_(known, known)], target).solve(costs[known])
        if not len(unlabelled):
            return coefficients, intercept

        values = gram[np.ix_(unlabelled, known)] @ coefficients
        highest_first = unlabelled[np.argsort(-values)]
        signs = np.full(n, -1)
        signs[known] = target
        signs[highest_first[: round(len(unlabelled) * np.mean(target > 0))]] = 1

        dual = _Dual(gram, signs)
        for cost in number("C_unlabelled", self.C_unlabelled) / 2.0 ** np.arange(10, -1, -1):
            costs[unlabelled] = cost
            while True:
                coefficients, intercept = dual.solve(costs)
                slack = np.maximum(0, signs * (dual.residual - intercept))
                positives, negatives = _pairs_to_swap(unlabelled, signs, slack)
                if not len(positives):
                    break
                dual.swap(positives, negatives)
        return coefficients, intercept


def _pairs_to_swap(unlabelled: Array, signs: Array, slack: Floats) -> tuple[Array, Array]:
    """Guesses of opposite signs whose slacks add up to more than 2, so that trading them lowers the loss."""

    def worst_first(sign: int) -> Array:
        side = unlabelled[(signs[unlabelled] == sign) & (slack[unlabelled] > 0)]
        return side[np.argsort(-slack[side])]

    positives = worst_first(1)
    negatives = worst_first(-1)
    count = min(len(positives), len(negatives))
    gains = np.flatnonzero(slack[positives[:count]] + slack[negatives[:count]] > 2 + 1e-3)
    return positives[gains], negatives[gains]
