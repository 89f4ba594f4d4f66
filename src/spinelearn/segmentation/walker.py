"""The public function and class, which check their arguments as scikit-image does."""

import math
import warnings
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, Floats
from spinelearn._utils.checks import amount, number
from spinelearn._utils.parallel import thread_count
from spinelearn.graph.canonical import MAX_VERTICES
from spinelearn.segmentation.solution import Solution
from spinelearn.segmentation.weights import as_float, edge_weights
from spinelearn.solvers.laplacian.strategy import UNEVEN

MODES = ("bf", "cg", "cg_j", "cg_mg", None)
LABEL_ERROR = 1e-5  # of the probabilities from which labels are chosen
STROKE_ERROR = 1e-4  # of the same after a further stroke
PROBABILITY_ERROR = 1e-7  # of those that are returned
# How closely to factor, by the number of axes. Samples save steps, and cost more on a volume than on an image.
SAMPLES = {2: 2, 3: 1}
SAMPLES_FOR_STROKES = {2: 8, 3: 2}


def random_walker(
    data: Any,
    labels: Any,
    beta: float = 130,
    mode: str | None = "cg_j",
    tol: float = 1e-3,
    copy: bool = True,
    return_full_prob: bool = False,
    spacing: Any = None,
    *,
    prob_tol: float = 1e-3,
    channel_axis: int | None = None,
) -> Array:
    """Give each pixel the label of the seeds that a random walk from it is likeliest to meet first.

    The arguments are scikit-image's, and the answer is that of its direct solve, ``mode="bf"``.

    Parameters
    ----------
    data : array-like
        An image or a volume, with one more axis if `channel_axis` is given.
    labels : array-like
        A number for each pixel: positive on a seed, 0 where it is unknown, and negative to mask the pixel.
    beta : float, default=130
        How strongly a contrast holds the walk back.
    mode : {"cg_j", "cg", "cg_mg", "bf", None}, default="cg_j"
        Accepted. One solver serves them all.
    tol : float, default=1e-3
        It can tighten the probabilities' error, down to 1e-12, and never loosens it.
    copy : bool, default=True
        Accepted. `labels` is never changed.
    return_full_prob : bool, default=False
        Whether to return probabilities in place of labels.
    spacing : sequence of float, optional
        The distance between pixels along each axis.
    prob_tol : float, default=1e-3
        Accepted. Probabilities always lie in [0, 1].
    channel_axis : int, optional
        The axis of `data` that holds channels, such as colours.

    Returns
    -------
    ndarray
        Labels of the shape and type of `labels`, renumbered 1, 2, ... and -1, -2, ... without gaps. Or probabilities of
        shape ``(n_classes, *labels.shape)``. A pixel that masks cut off from all seeds has 0 in either.

    Raises
    ------
    ValueError
        If there is no seed, the shapes disagree, `data` is not finite, or `mode` is unknown.

    Warns
    -----
    UserWarning
        If there is no pixel to decide. As in scikit-image, the given labels then come back, with -1 for 0; or their
        masks, stacked along the last axis. Also for ``mode="cg"``, against which scikit-image warns too.

    See Also
    --------
    RandomWalker : For several sets of seeds on one image.

    References
    ----------
    Grady (2006), "Random walks for image segmentation".

    Examples
    --------
    >>> from spinelearn.segmentation import random_walker
    >>> random_walker([[0.1, 0.9, 0.8, 0.9, 0.8]], [[1, 0, 0, 0, 2]])
    array([[1, 2, 2, 2, 2]])
    """
    if mode not in MODES:
        raise ValueError(f"{mode!r} is not a valid mode: the modes are {MODES}")
    if mode == "cg":
        warnings.warn('"cg" mode may be slow in scikit-image, but changes nothing here: leave it out.', stacklevel=2)
    error = max(min(amount("tol", tol), PROBABILITY_ERROR if return_full_prob else LABEL_ERROR), 1e-12)
    walker = RandomWalker(data, beta, spacing, channel_axis=channel_axis)
    labels = walker._checked(labels)
    solution = walker._solved_once(labels, error)
    if len(solution.open) == 0:
        return _nothing_to_decide(labels, solution.classes, return_full_prob)
    if return_full_prob:
        return solution.probabilities()
    segments = solution.segments(np.arange(1, len(solution.classes) + 1))
    masked = labels < 0
    marks, position = np.unique(labels[masked], return_inverse=True)
    segments[masked] = position - len(marks)
    return segments


def _nothing_to_decide(labels: Array, classes: Array, return_full_prob: bool) -> Array:
    """What scikit-image returns then, and the words by which users filter its warnings."""
    if labels.all():
        warnings.warn("No pixel has the label 0, so none is unknown. Returning provided labels.", stacklevel=3)
    else:
        warnings.warn("All unlabeled pixels are isolated from the seeds by masked ones, and get -1.", stacklevel=3)
    if return_full_prob:
        return np.concatenate([np.atleast_3d(labels == label) for label in classes], axis=-1)
    return labels.copy() if labels.all() else np.where(labels == 0, -1, labels)


class RandomWalker:
    """Segment one image again and again, as its seeds are drawn.

    It keeps the image's graph, the solver's factor and the last solution. Adding seeds, or changing their labels, then
    costs a fraction of the first solve. Erasing a seed or changing the mask costs a new one. It is for one thread.

    Parameters
    ----------
    data : array-like
        An image or a volume, with one more axis if `channel_axis` is given. Integers count as shares of their type's
        largest value.
    beta : float, default=130
        How strongly a contrast holds the walk back.
    spacing : sequence of float, optional
        The distance between pixels along each axis.
    channel_axis : int, optional
        The axis of `data` that holds channels, such as colours.
    n_jobs : int, optional
        The most threads to use; by default, every core.

    Raises
    ------
    ValueError
        If `data` is not finite, has too few or too many axes, or has more than about 2³¹ / (2 × axes) pixels.

    Notes
    -----
    Neighbours whose values differ by g for each unit of spacing are joined with the weight
    ``exp(-beta |g|² / (10 s √c)) + 1e-10``, where s is the standard deviation of all the data and c counts its
    channels. The probabilities are the harmonic function of thesis 4.2 on that graph.

    Examples
    --------
    >>> from spinelearn.segmentation import RandomWalker
    >>> walker = RandomWalker([[0, 0, 0, 0, 0, 0]])
    >>> walker.segment([[4, 0, 0, 0, 0, 7]])
    array([[4, 4, 4, 7, 7, 7]])
    >>> walker.segment([[4, 0, 7, 7, 0, 7]])[0, 2:]
    array([7, 7, 7, 7])
    """

    def __init__(
        self,
        data: Any,
        beta: float = 130,
        spacing: Any = None,
        *,
        channel_axis: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        data = np.asarray(data)
        if data.ndim - (channel_axis is not None) not in (2, 3):
            raise ValueError(f"data must have 2 or 3 dimensions, or one more with channel_axis, not shape {data.shape}")
        channels = data[None] if channel_axis is None else np.moveaxis(data, channel_axis, 0)
        self._shape = channels.shape[1:]
        self._axes = 3 if sum(side > 1 for side in self._shape) == 3 else 2
        if data.size == 0 or math.prod(self._shape) > MAX_VERTICES:
            raise ValueError(f"data must have from 1 to {MAX_VERTICES:,} pixels, not shape {data.shape}")
        steps = [1.0] * len(self._shape) if spacing is None else [number("spacing", float(step)) for step in spacing]
        if len(steps) != len(self._shape):
            raise ValueError(f"spacing needs a number for each of {len(self._shape)} dimensions, not {len(steps)}")
        self._threads = thread_count(n_jobs)
        self._weights, lightest = edge_weights(as_float(channels), amount("beta", beta), steps)
        self._uneven = lightest < 1 / UNEVEN
        self._solution: Solution | None = None

    def segment(self, labels: Any) -> Array:
        """Give each unknown pixel the label that a walk from it is likeliest to meet first.

        Parameters
        ----------
        labels : array-like
            All the seeds so far: positive on a seed, 0 on an unknown pixel, and negative on a masked one.

        Returns
        -------
        ndarray
            A copy of `labels`, in which only the pixels that masks cut off from all seeds are still 0.

        Raises
        ------
        ValueError
            If there is no seed, or the shape is not the image's.

        Examples
        --------
        >>> from spinelearn.segmentation import RandomWalker
        >>> RandomWalker([[0, 0, 0, 0]]).segment([[5, 0, -1, 0]])
        array([[ 5,  5, -1,  0]])
        """
        solution = self._solved(self._checked(labels), LABEL_ERROR, STROKE_ERROR)
        return solution.segments(solution.classes)

    def probabilities(self, labels: Any) -> Floats:
        """The chance that a walk from each pixel meets each label first.

        Parameters
        ----------
        labels : array-like
            As for `segment`.

        Returns
        -------
        ndarray of shape (n_classes, ...)
            For the positive labels in rising order. It is 0 on a pixel that is masked or cut off.

        Raises
        ------
        ValueError
            If there is no seed, or the shape is not the image's.

        Examples
        --------
        >>> from spinelearn.segmentation import RandomWalker
        >>> RandomWalker([[0, 0, 0, 0, 0]]).probabilities([[1, 0, 0, 0, 2]])[1].round(6)
        array([[0.  , 0.25, 0.5 , 0.75, 1.  ]])
        """
        return self._solved(self._checked(labels), PROBABILITY_ERROR, PROBABILITY_ERROR).probabilities()

    def _checked(self, labels: Any) -> Array:
        """A copy of `labels`, as the caller may draw on the original."""
        labels = np.array(labels, order="C")
        if labels.shape != self._shape:
            raise ValueError(f"Incompatible data and labels shapes: {self._shape} and {labels.shape}")
        if labels.dtype.kind not in "biuf" or not np.isfinite(labels.max()):
            raise ValueError("labels must be finite numbers, with 0 for an unknown pixel")
        if labels.max() <= 0:
            raise ValueError("No seeds provided: labels needs a positive number on at least one pixel")
        return labels

    def _solved(self, labels: Array, error: float, stroke_error: float) -> Solution:
        solution = self._solution
        self._solution = None  # so that an interrupted solve leaves nothing half changed
        if solution is None or not solution.update(labels, stroke_error):
            del solution  # frees its memory first
            solution = Solution(self._weights, labels, error, self._threads, SAMPLES_FOR_STROKES[self._axes])
        self._solution = solution
        return solution

    def _solved_once(self, labels: Array, error: float) -> Solution:
        """With no strokes to come. Jacobi may do, unless a faint edge, even one to a seed, could hide an error."""
        return Solution(self._weights, labels, error, self._threads, SAMPLES[self._axes] if self._uneven else None)
