"""Certify any method's predictions by checking a random sample of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spinelearn._utils.arrays import Array, as_values, factorize, frozen, is_missing, plain
from spinelearn._utils.checks import integer, number, random_seed
from spinelearn.graph.ids import VertexIds

STREAM = 0x61756469  # keeps the sample apart from whatever else was drawn with the same seed


class Audit:
    """A random sample of predictions for a person to check, from which `certify` bounds the accuracy of the rest.

    The guarantee assumes nothing about the graph, the method or how its labels were chosen. It needs only that the
    prediction was made before the sample was seen, and that every vertex of the sample gets its true label.

    Parameters
    ----------
    prediction : Prediction
        What `label` or `Learner.predict_many` returned. A vertex for which it has no label counts as wrong.
    size : int, default=200
        The number of vertices to check. Four times as many halve the gap between the floor and the truth.
    exclude : array_like, default=None
        The ids of vertices to leave out of the sample and of the guarantee: usually those whose labels were given.
    seed : int, default=0
        Seeds the sample. To audit again after learning from an audit, exclude its vertices and take another seed.

    Attributes
    ----------
    vertices : ndarray of shape (size,)
        The ids of the vertices to check, in random order.
    population : int
        The number of vertices that are not excluded.

    Raises
    ------
    ValueError
        If `size` is more than the vertices that are not excluded, or `exclude` names one that was not predicted.

    Notes
    -----
    The sample is uniform and without replacement, as in the transductive setting of the thesis, so the number of
    errors in it is hypergeometric.

    Examples
    --------
    >>> import spinelearn as sl
    >>> graph, truth = sl.generators.barbell(101)
    >>> prediction = sl.label(graph, [0, 201], truth[[0, 201]], "harmonic")
    >>> audit = sl.Audit(prediction, size=100, exclude=[0, 201])
    >>> audit.certify(truth[audit.vertices])
    <Certificate: at least 98.0% of 200 are right, at delta=0.05; 100 of 100 checked were>
    """

    def __init__(self, prediction: Any, size: int = 200, exclude: Any = None, seed: int = 0) -> None:
        if not all(hasattr(prediction, name) for name in ("vertices", "classes", "codes", "confidence")):
            raise TypeError(f"prediction must be what label or predict_many returns, not {type(prediction).__name__}")
        size = integer("size", size, 1)
        rng = np.random.default_rng([random_seed(seed), STREAM])
        kept = _not_excluded(prediction.vertices, exclude)
        if size > len(kept):
            raise ValueError(f"size is {size:,}, but only {len(kept):,} predicted vertices are not excluded")
        self.population = len(kept)
        self._ids = prediction.vertices[kept]
        self._confidence = np.asarray(prediction.confidence)[kept]
        self._sample = rng.choice(len(kept), size, replace=False)
        self._classes = prediction.classes.tolist()
        self._codes = prediction.codes[kept[self._sample]]
        self.vertices = frozen(self._ids[self._sample])

    def certify(self, true_labels: Any, delta: float = 0.05) -> "Certificate":
        """Compare the answers with the predictions, and bound the accuracy.

        Parameters
        ----------
        true_labels : array_like of shape (size,) or mapping
            The true label of each of `vertices`: in that order, or by id. A class that was never predicted is allowed.
        delta : float, default=0.05
            The probability, over the draw of the sample, with which a guarantee may fail.

        Returns
        -------
        Certificate
            The floor on the accuracy, and the predictions that may be taken unchecked.

        Raises
        ------
        ValueError
            If an answer is missing, or there are more or fewer answers than vertices.

        Examples
        --------
        Checking every vertex leaves no doubt.

        >>> import spinelearn as sl
        >>> prediction = sl.label(sl.generators.path(4)[0], [0, 3], ["a", "b"], "harmonic")
        >>> sl.Audit(prediction, size=2, exclude=[0, 3]).certify({1: "a", 2: "a"}).accuracy
        0.5
        """
        delta = number("delta", delta, 0, 1)
        answers = self._answers(true_labels)
        code_of = {label: code for code, label in enumerate(self._classes)}
        true_codes = np.array([code_of.get(answer, len(code_of)) for answer in answers])
        return Certificate(self._ids, self._confidence, self._sample, true_codes != self._codes, delta)

    def _answers(self, true_labels: Any) -> list[Any]:
        """An answer for each of `vertices`."""
        vertices = self.vertices.tolist()
        if isinstance(true_labels, Mapping):
            answers = [plain(true_labels.get(vertex)) for vertex in vertices]
        else:
            answers = as_values(true_labels, "true_labels").tolist()
        if len(answers) != len(vertices):
            raise ValueError(
                f"the audit has {len(vertices):,} vertices, but there are {len(answers):,} answers: "
                "give one for each of audit.vertices, in that order"
            )
        classes = set(self._classes)
        spelt = {str(label): label for label in classes}
        for vertex, answer in zip(vertices, answers):
            if is_missing(answer) or (isinstance(answer, str) and not answer.strip() and answer not in classes):
                raise ValueError(
                    f"the answer for vertex {vertex!r} is missing: the guarantee needs every vertex of the sample"
                )
            if answer not in classes and str(answer) in spelt:
                raise ValueError(
                    f"the answer for vertex {vertex!r} is {answer!r}, but the class is {spelt[str(answer)]!r}: "
                    "give answers of the same type as the labels"
                )
        return answers

    def __repr__(self) -> str:
        return f"<Audit: {len(self.vertices):,} of {self.population:,} vertices to check>"


class Certificate:
    """What an audit proves, as `Audit.certify` returns it.

    `accuracy`, and `accepted` at any one precision, each fail with a probability of at most `delta`.

    Parameters
    ----------
    vertices : ndarray of shape (population,)
        The ids of the vertices that are not excluded.
    confidence : ndarray of shape (population,)
        The confidence of their predictions, which is NaN where there is none.
    sample : ndarray of shape (checked,)
        The positions of those that were checked.
    wrong : ndarray of bool, of shape (checked,)
        Whether each of these was predicted wrongly.
    delta : float
        The probability with which a guarantee may fail.

    Attributes
    ----------
    accuracy : float
        A floor on the share of right predictions among all vertices that are not excluded, checked or not.
    estimate : float
        The share of right predictions in the sample.
    population : int
        The number of vertices that are not excluded.
    checked : int
        The size of the sample.
    mistakes : int
        The number of wrong predictions in the sample.

    Notes
    -----
    The floor inverts the tail of the hypergeometric distribution, with no approximation.

    Examples
    --------
    Of 4 predictions, 2 are checked and right. Were 2 wrong, that would happen once in 6 audits; were 1, once in 2.

    >>> import spinelearn as sl
    >>> prediction = sl.label(sl.generators.path(4)[0], [0, 3], ["a", "b"], "harmonic")
    >>> audit = sl.Audit(prediction, size=2)
    >>> answers = {0: "a", 1: "a", 2: "b", 3: "b"}
    >>> audit.certify(answers, delta=0.1).accuracy, audit.certify(answers, delta=0.2).accuracy
    (0.5, 0.75)
    """

    def __init__(self, vertices: Array, confidence: Array, sample: Array, wrong: Array, delta: float) -> None:
        from spinelearn.labelling.sampling import most_unseen  # scipy.stats is slow to import

        self._vertices = vertices
        self._confidence = confidence
        self._sample = sample
        self._wrong = wrong
        self.delta = delta
        self.population = len(vertices)
        self.checked = len(sample)
        self.mistakes = int(np.count_nonzero(wrong))
        self.estimate = (self.checked - self.mistakes) / self.checked
        unseen = int(most_unseen(self.population, self.checked, np.array([self.mistakes]), delta)[0])
        self.accuracy = (self.population - self.mistakes - unseen) / self.population

    def accepted(self, precision: float = 0.95) -> Array:
        """Find the most confident predictions that may be taken unchecked.

        Parameters
        ----------
        precision : float, default=0.95
            The share of them that must be right. Choose it before looking at the result.

        Returns
        -------
        ndarray
            The ids of all unchecked vertices above the lowest threshold of confidence that the sample supports, the
            most confident first. It is empty if the sample supports none. The checked vertices are left out, as their
            true labels are known.

        Notes
        -----
        One confidence band bounds the unchecked errors above every threshold at once, so the search is paid for, and
        the confidence need not be calibrated. Even with no mistake, it takes about 4 / (1 - precision) checks above
        the threshold to accept anything.

        Examples
        --------
        >>> import spinelearn as sl
        >>> graph, truth = sl.generators.barbell(101)
        >>> audit = sl.Audit(sl.label(graph, [0, 201], truth[[0, 201]], "harmonic"), size=100, exclude=[0, 201])
        >>> certificate = audit.certify(truth[audit.vertices])
        >>> len(certificate.accepted(0.9)), len(certificate.accepted(0.99))
        (100, 0)
        """
        from spinelearn.labelling.sampling import band

        tolerated = 1 - number("precision", precision, 0, 1, "(]")
        predicted = np.flatnonzero(~np.isnan(self._confidence))
        order = predicted[np.argsort(-self._confidence[predicted], kind="stable")]
        if not len(order) or self.checked == self.population:
            return self._vertices[:0]
        falling = self._confidence[order]
        ends = np.flatnonzero(np.append(falling[1:] < falling[:-1], True))  # a threshold does not split a tie

        def allowed_errors(unchecked: Array) -> Array:
            return np.floor(tolerated * unchecked + 1e-9)  # 1 - 0.9 is a little less than 0.1

        expected_unchecked = (ends + 1) * (self.population - self.checked) / self.population
        seen, unseen = band(self.population, self.checked, np.unique(allowed_errors(expected_unchecked)), self.delta)

        is_unchecked = np.ones(self.population, bool)
        is_unchecked[self._sample] = False
        is_mistake = np.zeros(self.population, bool)
        is_mistake[self._sample] = self._wrong
        mistakes = np.cumsum(is_mistake[order])[ends]
        most_errors = np.append(unseen, np.inf)[np.searchsorted(seen, mistakes)]
        supported = ends[most_errors <= allowed_errors(np.cumsum(is_unchecked[order])[ends])]
        above = order[: supported.max(initial=-1) + 1]
        return self._vertices[above[is_unchecked[above]]]

    def __repr__(self) -> str:
        floor = np.floor(1000 * self.accuracy + 1e-9) / 1000  # a floor is never rounded up
        return (
            f"<Certificate: at least {floor:.1%} of {self.population:,} are right, at delta={self.delta:g}; "
            f"{self.checked - self.mistakes:,} of {self.checked:,} checked were>"
        )


def _not_excluded(vertices: Array, exclude: Any) -> Array:
    """The position in `vertices` of each distinct one that `exclude` does not name."""
    codes, distinct = factorize(vertices)
    _, first = np.unique(codes, return_index=True)
    if exclude is None:
        return first
    ids = VertexIds(len(distinct), distinct)
    exclude = as_values(exclude, "exclude")
    for vertex in ids.absent(exclude):
        raise ValueError(f"exclude names vertex {vertex!r}, which is not in the prediction")
    return np.delete(first, ids.rows(exclude))
