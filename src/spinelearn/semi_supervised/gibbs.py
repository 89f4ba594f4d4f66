"""Randomised two-class predictors that certify their own risk (thesis 2.3 and 2.4)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.validation import check_is_fitted

from spinelearn._utils.arrays import Array, Floats, Rows, real_array
from spinelearn._utils.checks import amount, number, option
from spinelearn._utils.dense import gram_matrix
from spinelearn._utils.native import native_call
from spinelearn.bounds import pac_bayes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.kernels import PenalisedKernel, check_factorable
from spinelearn.semi_supervised.base import SemiSupervised

QUERIES = 1024  # new points whose kernel is computed at once


class _Gibbs(SemiSupervised):
    """A posterior over hypotheses, whose positive values stand for the second class."""

    def _learn(self, X: Any, known: Rows, signs: Floats) -> Floats:
        """Find the posterior. Returns `_chance` at the `known` rows."""
        raise NotImplementedError

    def _chance(self, X: Any) -> Floats:
        """The chance that a hypothesis from the posterior says the second class."""
        raise NotImplementedError

    def _kl(self, m: int, n: int, delta: float) -> Bound:
        """The theorem's bound on the divergence of training error from risk, for `m` labels among `n` points."""
        raise NotImplementedError

    @native_call()
    def fit(self, X: Any, y: Any) -> Self:
        """Find the posterior.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The points, labelled and unlabelled.
        y : array-like of shape (n,)
            Their labels, with -1 for an unlabelled point.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        NotApplicable
            Unless there are two classes.
        """
        X, self.classes_, known = self._training_data(X, y)
        if len(self.classes_) != 2:
            raise NotApplicable(
                f"the theorems are for two classes, and y has {len(self.classes_)}; -1 means unlabelled"
            )
        errors = np.abs(self._learn(X, known.rows, 2.0 * known.codes - 1) - known.codes)
        self.training_error_ = float(np.clip(errors.mean(), 0, 1))
        self._n_labelled = len(known.rows)
        self._n_points = X.shape[0]
        self._fitted_params = self.get_params()
        return self

    def certificate(self, delta: float = 0.05) -> Bound:
        """A bound on the chance that `sample` is wrong on a new point.

        It holds if the points are independent draws, which of them are labelled is unrelated to them, and every
        parameter was fixed before seeing them.

        Parameters
        ----------
        delta : float, default=0.05
            The probability with which the bound may fail.

        Returns
        -------
        Bound
            The bound, and the theorem that gives it.

        Raises
        ------
        NotApplicable
            If a parameter has changed since the fit.
        """
        check_is_fitted(self)
        if any(value is not self._fitted_params[name] for name, value in self.get_params().items()):
            raise NotApplicable("parameters have changed since the fit")
        return pac_bayes.risk_from_kl(self.training_error_, self._kl(self._n_labelled, self._n_points, delta))

    @native_call()
    def predict_proba(self, X: Any) -> Floats:
        """The chance of each class under a hypothesis drawn from the posterior.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            New points.

        Returns
        -------
        ndarray of shape (m, 2)
            Rows that sum to 1.
        """
        check_is_fitted(self)
        chance = np.clip(self._chance(self._points(X, reset=False)), 0, 1)
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> Array:
        """The majority vote, whose risk is at most twice that of `sample`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            New points.

        Returns
        -------
        ndarray of shape (m,)
            Classes.
        """
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)]

    def sample(self, X: Any, seed: int = 0) -> Array:
        """Predict each point by a hypothesis of its own, drawn from the posterior.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            New points.
        seed : int, default=0
            The seed of the draws.

        Returns
        -------
        ndarray of shape (m,)
            Classes.
        """
        chance = self.predict_proba(X)[:, 1]
        second = np.random.default_rng(seed).random(len(chance)) < chance
        return self.classes_[second.astype(int)]


class GibbsClassifier(_Gibbs):
    """Predict by a hypothesis drawn from a finite set, favouring those that are accurate and smooth.

    A hypothesis is drawn in proportion to ``exp(-gamma × training error - eta × roughness)``. Its roughness is the
    mean over all pairs of points of ``(h(x) - h(z))² exp(-graph_gamma ‖x - z‖²)``.

    Parameters
    ----------
    hypotheses : sequence of callable
        Each maps a matrix of points to a value in [-1, 1] for each. A positive value stands for the second class.
    gamma : float, default=100.0
        The weight of the training error.
    eta : float, default=0.0
        The weight of roughness. With 0, the unlabelled points are not used.
    graph_gamma : float, default=1.0
        How fast similarity falls with distance.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The sorted classes, without -1.
    training_error_ : float
        The chance that `sample` is wrong on a labelled point.
    posterior_ : ndarray
        The probability of each hypothesis.

    References
    ----------
    Thesis 2.3.

    Examples
    --------
    With ``gamma = log 3``, a hypothesis that is always right is three times as likely as one that is always wrong.

    >>> import math
    >>> from spinelearn.semi_supervised import GibbsClassifier
    >>> hypotheses = [lambda X: X[:, 0], lambda X: -X[:, 0]]
    >>> GibbsClassifier(hypotheses, gamma=math.log(3)).fit([[-1], [1]], [0, 1]).posterior_
    array([0.75, 0.25])
    """

    def __init__(
        self,
        hypotheses: Sequence[Callable[[Any], Any]],
        *,
        gamma: float = 100.0,
        eta: float = 0.0,
        graph_gamma: float = 1.0,
    ) -> None:
        self.hypotheses = hypotheses
        self.gamma = gamma
        self.eta = eta
        self.graph_gamma = graph_gamma

    def _outputs(self, X: Any) -> Floats:
        """A row for each hypothesis and a column for each point."""
        outputs = real_array([hypothesis(X) for hypothesis in self.hypotheses], "each hypothesis")
        if outputs.shape != (len(self.hypotheses), X.shape[0]) or np.abs(outputs).max() > 1:
            raise NotApplicable("there must be hypotheses, each giving one value in [-1, 1] for each point")
        return outputs

    def _learn(self, X: Any, known: Rows, signs: Floats) -> Floats:
        outputs = self._outputs(X)
        errors = np.mean((outputs[:, known] > 0) != (signs > 0), axis=1)
        energy = amount("gamma", self.gamma) * errors
        if amount("eta", self.eta):
            energy += np.einsum("hi,hi->h", outputs @ _roughness(X, self.graph_gamma, self.eta), outputs)
        self.posterior_ = softmax(-energy)
        return self.posterior_ @ (outputs[:, known] > 0)

    def _chance(self, X: Any) -> Floats:
        return self.posterior_ @ (self._outputs(X) > 0)

    def _kl(self, m: int, n: int, delta: float) -> Bound:
        if self.eta:
            return pac_bayes.smooth_gibbs_kl(m, n, self.gamma, self.eta, delta=delta)
        return pac_bayes.gibbs_kl(m, self.gamma, delta)


class GaussianGibbsClassifier(_Gibbs):
    """Predict by a function drawn from a Gaussian process around a support vector machine.

    The machine has no intercept, and minimises the mean hinge loss plus ``eta ‖h‖²`` under the kernel
    ``K = exp(-kernel_gamma ‖x - z‖²)``. The process has covariance ``K / gamma``. It is dense, for up to 10,000 points.

    Parameters
    ----------
    eta : float, default=0.02
        The weight of the norm.
    gamma : float, default=5.0
        The precision of the process.
    kernel_gamma : float, default=1.0
        How fast the kernel falls with distance.
    tau : float, default=0.0
        With more than 0 the machine is a LapSVM: ``‖h‖²`` gains `tau` times the roughness of `GibbsClassifier`.
    graph_gamma : float, default=1.0
        How fast similarity falls with distance, in the roughness.
    geometry : {"unlabelled", "all"}, default="unlabelled"
        The points on which roughness is measured.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The sorted classes, without -1.
    training_error_ : float
        The chance that `sample` is wrong on a labelled point.
    dual_coef_ : ndarray
        The machine's coefficient at each labelled point.

    References
    ----------
    Thesis 2.4: Theorem 2.4.6 for the geometry "unlabelled", and Theorem 2.4.10 for "all".

    Examples
    --------
    Halfway between two labels, either class is as likely.

    >>> from spinelearn.semi_supervised import GaussianGibbsClassifier
    >>> model = GaussianGibbsClassifier().fit([[0], [2]], ["a", "b"])
    >>> model.predict_proba([[1]]).round(3)
    array([[0.5, 0.5]])
    """

    def __init__(
        self,
        *,
        eta: float = 0.02,
        gamma: float = 5.0,
        kernel_gamma: float = 1.0,
        tau: float = 0.0,
        graph_gamma: float = 1.0,
        geometry: str = "unlabelled",
    ) -> None:
        self.eta = eta
        self.gamma = gamma
        self.kernel_gamma = kernel_gamma
        self.tau = tau
        self.graph_gamma = graph_gamma
        self.geometry = geometry

    @native_call()
    def decision_function(self, X: Any) -> Floats:
        """The mean of the process.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (m, d)
            New points.

        Returns
        -------
        ndarray of shape (m,)
            Values that are positive for the second class.
        """
        check_is_fitted(self)
        return self._kernel(self._points(X, reset=False), self._basis) @ self.dual_coef_

    def _learn(self, X: Any, known: Rows, signs: Floats) -> Floats:
        check_factorable(type(self).__name__, len(known))
        geometry = option("geometry", self.geometry, ("unlabelled", "all"))
        self._warped_noise = bool(amount("tau", self.tau)) and geometry == "unlabelled"
        self._precision = number("gamma", self.gamma)
        self._kernel = self._kernel_on(X, known)
        self._basis = X[known]
        cost = 1 / (2 * number("eta", self.eta) * len(known))
        gram = self._kernel(self._basis)
        self.dual_coef_ = cost * signs * _solve_dual(cost * signs[:, None] * gram * signs)
        return self._above_zero(gram @ self.dual_coef_, gram.diagonal() if self._warped_noise else 1.0)

    def _kernel_on(self, X: Any, known: Rows) -> Any:
        kernel = partial(rbf_kernel, gamma=number("kernel_gamma", self.kernel_gamma))
        if not self.tau:
            return kernel
        points = X if self.geometry == "all" else X[np.setdiff1d(np.arange(X.shape[0]), known)]
        if points.shape[0] < 2:
            raise NotApplicable("geometry='unlabelled' needs at least two unlabelled points")
        return PenalisedKernel(kernel, points, _roughness(points, self.graph_gamma, self.tau))

    def _chance(self, X: Any) -> Floats:
        chances = []
        for start in range(0, X.shape[0], QUERIES):
            block = X[start : start + QUERIES]
            mean = self._kernel(block, self._basis) @ self.dual_coef_
            variance = self._kernel(block).diagonal() if self._warped_noise else 1.0
            chances.append(self._above_zero(mean, variance))
        return np.concatenate(chances)

    def _above_zero(self, mean: Floats, variance: Floats | float) -> Floats:
        """The chance that the process is positive, where the kernel gives it this `variance`."""
        return ndtr(mean * np.sqrt(self._precision / np.maximum(variance, 1e-300)))

    def _kl(self, m: int, n: int, delta: float) -> Bound:
        if self.tau and self.geometry == "all":
            return pac_bayes.lapsvm_kl(m, n, self.gamma, self.eta, self.tau, delta=delta)
        value = pac_bayes.rkhs_kl(m, self.gamma, self.eta, delta=delta)  # warping never raises K(x, x) above 1
        return Bound(value, "Theorem 2.4.6") if self.tau else value


def _roughness(X: Any, graph_gamma: float, weight: float) -> Floats:
    """The Laplacian L for which h'Lh is `weight` times the mean over pairs of similarity × squared difference."""
    n = X.shape[0]
    check_factorable("the smoothness term", n)
    laplacian = gram_matrix(partial(rbf_kernel, gamma=number("graph_gamma", graph_gamma)), X)
    laplacian *= -2 * weight / (n * (n - 1))
    np.fill_diagonal(laplacian, 0)
    np.fill_diagonal(laplacian, -laplacian.sum(axis=1))
    return laplacian


def _solve_dual(curvature: Floats) -> Floats:
    """The a in [0, 1]^m that minimises a' curvature a / 2 - sum(a)."""

    def value_and_gradient(a: Floats) -> tuple[float, Floats]:
        margins = curvature @ a
        return float(a @ (margins / 2 - 1)), margins - 1

    m = len(curvature)
    options = {"ftol": 0, "gtol": 1e-9, "maxiter": 10**5, "maxfun": 10**5}
    return minimize(value_and_gradient, np.ones(m), jac=True, method="L-BFGS-B", bounds=[(0, 1)] * m, options=options).x
