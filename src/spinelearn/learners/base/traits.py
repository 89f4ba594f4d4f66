"""Where learners differ."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    """What a method promises. The generic tests hold every learner to its `traits`.

    Parameters
    ----------
    keeps_labels : bool, default=True
        A revealed vertex is predicted as its latest label.
    counts_repeats : bool, default=False
        Every observation counts, also one that contradicts another.
    depends_on_order : bool, default=False
        The same labels, given one at a time in another order, can give other predictions. A batch has no order.
    scale_invariant : bool, default=True
        Multiplying all weights by one number changes no label.
    probabilities : bool, default=False
        Each row of scores is a probability distribution.

    Examples
    --------
    >>> import spinelearn as sl
    >>> sl.Harmonic.traits.probabilities, sl.Poisson.traits.probabilities
    (True, False)
    """

    keeps_labels: bool = True
    counts_repeats: bool = False
    depends_on_order: bool = False
    scale_invariant: bool = True
    probabilities: bool = False
