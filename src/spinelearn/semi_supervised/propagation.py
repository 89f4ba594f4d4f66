"""Drop-in replacements for scikit-learn's label propagation and spreading."""

from typing import Any

from spinelearn._utils.arrays import Floats
from spinelearn._utils.checks import amount, integer, number, option
from spinelearn.semi_supervised.affinities import Affinity, GivenAffinity, NeighborAffinity
from spinelearn.semi_supervised.base import Known, Transducer, Transduction
from spinelearn.semi_supervised.rbf import RbfAffinity


class LabelPropagation(Transducer):
    """Label propagation as in scikit-learn, solved to its fixed point: the harmonic function.

    Parameters
    ----------
    kernel : {"rbf", "knn", "precomputed"} or callable, default="rbf"
        The similarity of two points. A callable takes two matrices of points and returns the matrix of their
        similarities. With "precomputed", X holds the similarities to the training points, dense or sparse.
    gamma : float, default=20
        The "rbf" kernel is ``exp(-gamma ‖x - z‖²)``. It is handled by its logarithm, so it never underflows.
    n_neighbors : int, default=7
        The size of a "knn" neighbourhood, which counts the point itself.
    max_iter : int, default=1000
        Accepted, and never loosens the answer.
    tol : float, default=1e-3
        Accepted, and never loosens the answer.
    n_jobs : int, optional
        The most threads to use. By default, all that are allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (k,)
        The sorted classes, without -1.
    transduction_ : ndarray of shape (n,)
        The label of each training point, or -1 where no label reaches.
    label_distributions_ : ndarray of shape (n, k)
        The chance of each class for each training point, or the class frequencies where no label reaches.
    class_frequencies_ : ndarray of shape (k,)
        The share of each class among the given labels.
    X_ : ndarray or sparse matrix of shape (n, d)
        The training points.
    n_iter_ : int
        The steps of the solver.

    References
    ----------
    Zhu and Ghahramani (2002), "Learning from labeled and unlabeled data with label propagation".

    Examples
    --------
    The widest gap lies between the first two points, so the classes part there.

    >>> from spinelearn.semi_supervised import LabelPropagation
    >>> LabelPropagation().fit([[0], [1], [1.8], [2.7]], [0, -1, -1, 1]).transduction_
    array([0, 1, 1, 1])
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float = 20,
        n_neighbors: int = 7,
        max_iter: int = 1000,
        tol: float = 1e-3,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs

    def _transduce(self, X: Any, known: Known) -> Transduction:
        self._affinity = _affinity_of(self, X)
        return self._affinity.propagate(known)

    def _votes(self, X: Any) -> Floats:
        return self._affinity.votes(X, self.label_distributions_)

    def __sklearn_tags__(self) -> Any:
        return _with_kernel_tags(super().__sklearn_tags__(), self.kernel)


class LabelSpreading(Transducer):
    """Label spreading as in scikit-learn, solved to its fixed point, however far a point is from the labels.

    Parameters
    ----------
    kernel : {"rbf", "knn", "precomputed"} or callable, default="rbf"
        The similarity of two points. A callable takes two matrices of points and returns the matrix of their
        similarities. With "precomputed", X holds the similarities to the training points, dense or sparse.
    gamma : float, default=20
        The "rbf" kernel is ``exp(-gamma ‖x - z‖²)``. It is handled by its logarithm, so it never underflows.
    n_neighbors : int, default=7
        The size of a "knn" neighbourhood, which counts the point itself.
    alpha : float, default=0.2
        The weight of a point's neighbours against its own label, between 0 and 1.
    max_iter : int, default=30
        Accepted, and never loosens the answer.
    tol : float, default=1e-3
        Accepted, and never loosens the answer.
    n_jobs : int, optional
        The most threads to use. By default, all that are allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (k,)
        The sorted classes, without -1.
    transduction_ : ndarray of shape (n,)
        The label of each training point, or -1 where no label reaches.
    label_distributions_ : ndarray of shape (n, k)
        The chance of each class for each training point, or the class frequencies where no label reaches.
    class_frequencies_ : ndarray of shape (k,)
        The share of each class among the given labels.
    X_ : ndarray or sparse matrix of shape (n, d)
        The training points.
    n_iter_ : int
        The steps of the solver.

    References
    ----------
    Zhou, Bousquet, Lal, Weston and Schölkopf (2003), "Learning with local and global consistency".

    Examples
    --------
    >>> from spinelearn.semi_supervised import LabelSpreading
    >>> LabelSpreading().fit([[0], [0.1], [0.9], [1]], ["a", -1, -1, "b"]).transduction_.tolist()
    ['a', 'a', 'b', 'b']
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float = 20,
        n_neighbors: int = 7,
        alpha: float = 0.2,
        max_iter: int = 30,
        tol: float = 1e-3,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs

    def _transduce(self, X: Any, known: Known) -> Transduction:
        alpha = number("alpha", self.alpha, 0, 1)
        self._affinity = _affinity_of(self, X)
        return self._affinity.spread(known, alpha)

    def _votes(self, X: Any) -> Floats:
        return self._affinity.votes(X, self.label_distributions_)

    def __sklearn_tags__(self) -> Any:
        return _with_kernel_tags(super().__sklearn_tags__(), self.kernel)


def _affinity_of(model: LabelPropagation | LabelSpreading, X: Any) -> Affinity:
    """Check the model's parameters, and apply its kernel to the training points."""
    integer("max_iter", model.max_iter)
    amount("tol", model.tol)
    if callable(model.kernel):
        return GivenAffinity(X, model.kernel, model.n_jobs)
    kernel = option("kernel", model.kernel, ("rbf", "knn", "precomputed"))
    if kernel == "rbf":
        return RbfAffinity(X, amount("gamma", model.gamma), model.n_jobs)
    if kernel == "knn":
        return NeighborAffinity(X, integer("n_neighbors", model.n_neighbors, 1), model.n_jobs)
    return GivenAffinity(X, None, model.n_jobs)


def _with_kernel_tags(tags: Any, kernel: Any) -> Any:
    tags.input_tags.pairwise = tags.input_tags.positive_only = kernel == "precomputed"
    return tags
