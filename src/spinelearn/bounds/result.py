"""The value of a bound."""

import math


class Bound(float):
    """A number, with the `theorem` that gives it. It is `vacuous` if it reaches `trivial`, which holds anyway."""

    theorem: str
    trivial: float

    def __new__(cls, value: float, theorem: str = "", trivial: float = math.inf) -> "Bound":
        bound = super().__new__(cls, value)
        bound.theorem, bound.trivial = theorem, trivial
        return bound

    @property
    def vacuous(self) -> bool:
        return bool(self >= self.trivial)

    def __repr__(self) -> str:
        return f"{float(self):.6g} by {self.theorem}" + (
            f" (vacuous: {self.trivial:g} always holds)" if self.vacuous else ""
        )

    __str__ = __repr__


class NotApplicable(ValueError):
    """A theorem's assumptions do not hold."""
