"""The value of a bound."""

import math


class Bound(float):
    """A float that knows which theorem gives it.

    Parameters
    ----------
    value : float
        The bound.
    theorem : str, default=""
        Its source, such as "(4.18)" for that equation of the thesis.
    trivial : float, default=inf
        A bound that holds anyway, such as 1 for an error rate.

    Examples
    --------
    >>> from spinelearn.bounds import Bound
    >>> bound = Bound(1.5, "(3.9)", trivial=1)
    >>> bound
    1.5 by (3.9) (vacuous: 1 always holds)
    >>> bound + 1
    2.5
    """

    theorem: str
    trivial: float

    def __new__(cls, value: float, theorem: str = "", trivial: float = math.inf) -> "Bound":
        bound = super().__new__(cls, value)
        bound.theorem = theorem
        bound.trivial = trivial
        return bound

    @property
    def vacuous(self) -> bool:
        """Whether the bound is no better than `trivial`."""
        return bool(self >= self.trivial)

    def __repr__(self) -> str:
        remark = f" (vacuous: {self.trivial:g} always holds)" if self.vacuous else ""
        return f"{float(self):.6g} by {self.theorem}{remark}"

    __str__ = __repr__


class NotApplicable(ValueError):
    """A theorem's assumptions do not hold."""
