"""The base of learners that score every class at every vertex."""

from typing import Any, ClassVar

from spinelearn._utils.arrays import Floats, Rows
from spinelearn._utils.parallel import thread_count
from spinelearn.learners.base.decision import TIE, Answer, Decision
from spinelearn.learners.base.learner import Learner
from spinelearn.learners.base.priors import checked_priors
from spinelearn.learners.base.problem import Problem
from spinelearn.learners.base.saved import Saved


class ScoredLearner(Learner):
    """A learner that is defined by one function, from the labels to a score for each vertex and class.

    A subclass gives ``_scores(problem)``. It is called when a prediction needs it, and only if some component has
    labels of two classes. Ids, ties, priors, unreachable vertices, the online game and saving come from here.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The vertices to label, and their similarities.
    priors : mapping, sequence or "labels", default=None
        The share of the vertices that each class should get.
    n_jobs : int, default=None
        The number of threads. None means every usable core.
    **params
        The method's own parameters, which the subclass has checked.

    Examples
    --------
    >>> import spinelearn as sl
    >>> class NeighbourVote(sl.ScoredLearner):
    ...     def _scores(self, problem):
    ...         return problem.graph.adjacency @ problem.scatter(problem.one_hot)
    >>> learner = NeighbourVote(sl.generators.path(4)[0])
    >>> learner.learn_many([0, 3], ["a", "b"])
    >>> "".join(learner.predict_many().labels)
    'aabb'
    """

    _tie: ClassVar[float] = TIE  # scores this close, for their size, are equal
    _signed: ClassVar[bool] = False  # scores estimate 1 for the class and -1 for any other
    _separable: ClassVar[bool] = False  # `_scores` also takes a problem whose graph is one component of the learner's

    def __init__(self, graph: Any, priors: Any = None, n_jobs: int | None = None, **params: Any) -> None:
        self._threads = thread_count(n_jobs)
        super().__init__(graph, **params, priors=checked_priors(priors), n_jobs=n_jobs)

    def _scores(self, problem: Problem) -> Floats:
        """A new array with a row for each vertex of `problem.graph`, and a column for each of `problem.codes`."""
        raise NotImplementedError

    def _joins_components(self) -> bool:
        """Whether `_scores` reaches across components, as it can by the vertices' features."""
        return False

    def _answer(self, problem: Problem) -> Answer:
        return self._decision.decide(problem, self._scores)

    def _prepare(self, saved: Saved | None) -> None:
        priors = self.params["priors"]
        self._decision = Decision(
            self.graph, self._revealed, self.traits, priors, self._tie, self._signed, self._joins_components()
        )

    def _predict_row(self, row: int) -> int:
        return self._decision.at_row(row, self._answer, self._separable)

    def _predict_rows(self, rows: Rows) -> tuple[Rows, Any]:
        return self._decision.at_rows(rows, self._answer)
