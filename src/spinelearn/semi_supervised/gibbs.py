"""Randomised two-class predictors that certify their own risk (thesis 2.3 and 2.4).

A certificate holds with probability 1 - delta if the points are independent draws, which of them are labelled is
unrelated to them, and every parameter was fixed before seeing them. It bounds the error of `sample`, not `predict`.
"""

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
from spinelearn.bounds import pac_bayes
from spinelearn.bounds.result import Bound, NotApplicable
from spinelearn.kernels import WarpedKernel, check_factorable
from spinelearn.semi_supervised.base import SemiSupervised


class _Gibbs(SemiSupervised):
    def _learn(self, X: Any, known: Rows, signs: Floats) -> None:
        raise NotImplementedError

    def _chance(self, X: Any) -> Floats:
        """Of the second class."""
        raise NotImplementedError

    def _kl(self, m: int, n: int, delta: float) -> Bound:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """`y` is -1 for an unlabelled point. A positive value of a hypothesis stands for the second of `classes_`."""
        X, known, codes = self._encoded(X, y)
        if len(self.classes_) != 2:
            raise NotApplicable(
                f"the theorems are for two classes, and y has {len(self.classes_)}; -1 means unlabelled"
            )
        self._learn(X, known, 2.0 * codes - 1)
        self.training_error_ = float(np.clip(np.abs(self._chance(X[known]) - codes).mean(), 0, 1))
        self._sizes, self._fitted_params = (len(known), X.shape[0]), self.get_params()
        return self

    def certificate(self, delta: float = 0.05) -> Bound:
        """A bound on the chance that `sample` is wrong on a new point."""
        check_is_fitted(self)
        if any(value is not self._fitted_params[name] for name, value in self.get_params().items()):
            raise NotApplicable("parameters have changed since the fit")
        return pac_bayes.risk_from_kl(self.training_error_, self._kl(*self._sizes, delta))

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        chance = np.clip(self._chance(self._checked(X, reset=False)), 0, 1)
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> Array:
        """The majority vote, whose risk is at most twice that of `sample`."""
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)]

    def sample(self, X: Any, seed: int = 0) -> Array:
        """Predict each point by a hypothesis of its own, drawn from the posterior."""
        chance = self.predict_proba(X)[:, 1]
        return self.classes_[(np.random.default_rng(seed).random(len(chance)) < chance).astype(int)]


def _similarities(X: Any, graph_gamma: float) -> Floats:
    check_factorable("the smoothness term", X.shape[0])
    weights = gram_matrix(partial(rbf_kernel, gamma=number("graph_gamma", graph_gamma)), X)
    np.fill_diagonal(weights, 0)
    return weights


class GibbsClassifier(_Gibbs):
    """Draws from `hypotheses`, functions from X to [-1, 1], in proportion to exp(-`gamma` × training error - `eta` ×
    roughness). Roughness is the mean over all pairs of points of (h - h')² exp(-`graph_gamma` |x - x'|²)."""

    def __init__(
        self,
        hypotheses: Sequence[Callable[[Any], Any]],
        *,
        gamma: float = 100.0,
        eta: float = 0.0,
        graph_gamma: float = 1.0,
    ) -> None:
        self.hypotheses, self.gamma, self.eta, self.graph_gamma = hypotheses, gamma, eta, graph_gamma

    def _outputs(self, X: Any) -> Floats:
        outputs = real_array([hypothesis(X) for hypothesis in self.hypotheses], "each hypothesis")
        if outputs.shape != (len(self.hypotheses), X.shape[0]) or np.abs(outputs).max() > 1:
            raise NotApplicable("there must be hypotheses, each giving one value in [-1, 1] for each point")
        return outputs

    def _learn(self, X: Any, known: Rows, signs: Floats) -> None:
        outputs, n = self._outputs(X), X.shape[0]
        energy = amount("gamma", self.gamma) * np.mean((outputs[:, known] > 0) != (signs > 0), axis=1)
        if amount("eta", self.eta):
            weights = _similarities(X, self.graph_gamma)
            rough = outputs**2 @ weights.sum(axis=1) - np.einsum("hi,hi->h", outputs @ weights, outputs)
            energy += self.eta * 2 * rough / (n * (n - 1))
        self.posterior_ = softmax(-energy)

    def _chance(self, X: Any) -> Floats:
        return self.posterior_ @ (self._outputs(X) > 0)

    def _kl(self, m: int, n: int, delta: float) -> Bound:
        if self.eta:
            return pac_bayes.smooth_gibbs_kl(m, n, self.gamma, self.eta, delta=delta)
        return pac_bayes.gibbs_kl(m, self.gamma, delta)


class GaussianGibbsClassifier(_Gibbs):
    """Draws from a Gaussian process of covariance K / `gamma` around an SVM without intercept, which minimises the
    mean hinge loss + `eta` |h|² for K = exp(-`kernel_gamma` |x - x'|²).

    With `tau` > 0 it is a LapSVM: |h|² gains `tau` × the roughness of `GibbsClassifier`, on the points that `geometry`
    names: "unlabelled" (Theorem 2.4.6) or "all" (Theorem 2.4.10). Dense, for up to 10,000 points.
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
        self.eta, self.gamma, self.kernel_gamma = eta, gamma, kernel_gamma
        self.tau, self.graph_gamma, self.geometry = tau, graph_gamma, geometry

    def _learn(self, X: Any, known: Rows, signs: Floats) -> None:
        check_factorable(type(self).__name__, len(known))
        self._kernel: Any = partial(rbf_kernel, gamma=number("kernel_gamma", self.kernel_gamma))
        everything = option("geometry", self.geometry, ("unlabelled", "all")) == "all"
        self._warped_noise = bool(amount("tau", self.tau)) and not everything
        if self.tau:
            points = X if everything else X[np.setdiff1d(np.arange(X.shape[0]), known)]
            t = points.shape[0]
            if t < 2:
                raise NotApplicable("geometry='unlabelled' needs at least two unlabelled points")
            graph = _similarities(points, self.graph_gamma)
            self._kernel = WarpedKernel(self._kernel, points, graph, 1, 2 * self.tau / (t * (t - 1)))
        self._basis, self._precision = X[known], number("gamma", self.gamma)
        curvature = signs[:, None] * self._kernel(self._basis) * signs / (2 * number("eta", self.eta) * len(known))

        def dual(a: Floats) -> tuple[float, Floats]:
            margins = curvature @ a
            return a @ (margins / 2 - 1), margins - 1

        options = {"ftol": 0, "gtol": 1e-9, "maxiter": 10**5, "maxfun": 10**5}
        best = minimize(
            dual, np.ones(len(known)), jac=True, method="L-BFGS-B", bounds=[(0, 1)] * len(known), options=options
        )
        self.dual_coef_ = best.x * signs / (2 * self.eta * len(known))

    def decision_function(self, X: Any) -> Floats:
        """The mean of the process."""
        check_is_fitted(self)
        return self._kernel(self._checked(X, reset=False), self._basis) @ self.dual_coef_

    def _chance(self, X: Any) -> Floats:
        chances = []
        for block in (X[i : i + 1024] for i in range(0, X.shape[0], 1024)):
            variance = np.maximum(self._kernel(block).diagonal(), 1e-300) if self._warped_noise else 1.0
            chances.append(
                ndtr(self._kernel(block, self._basis) @ self.dual_coef_ * np.sqrt(self._precision / variance))
            )
        return np.concatenate(chances)

    def _kl(self, m: int, n: int, delta: float) -> Bound:
        if self.tau and self.geometry == "all":
            return pac_bayes.lapsvm_kl(m, n, self.gamma, self.eta, self.tau, delta=delta)
        value = pac_bayes.rkhs_kl(m, self.gamma, self.eta, delta=delta)  # warping never raises K(x, x) above 1
        return Bound(value, "Theorem 2.4.6") if self.tau else value
