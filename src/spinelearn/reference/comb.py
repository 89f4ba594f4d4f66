"""The stack of combs of thesis 4.4.3, with Lemma 4.4.6 applied as it is written."""

import math
from collections import Counter
from itertools import product
from typing import Any, NamedTuple

from spinelearn._utils.arrays import Array, Rows
from spinelearn._utils.checks import number
from spinelearn.learners.base.saved import Saved
from spinelearn.learners.spines import noisy_spine
from spinelearn.reference.base import Reference
from spinelearn.reference.trees import forest_of

SIGNS = (1, -1)


class TwoComb(NamedTuple):
    """Each weight x is kept as its odds f(x) = (1 - x) / x, which stay accurate near 0 and near 1."""

    left: float  # the first dongle
    edge: float
    right: float  # the last dongle


def transform(a: TwoComb, edge: float, b: TwoComb) -> TwoComb:
    """Lemma 4.4.6: the 2-comb whose ends are distributed like those of the 4-comb that `edge` makes of `a` and `b`."""
    dongles = a.left, a.right, b.left, b.right
    edges = a.edge, edge, b.edge
    q = dict.fromkeys(product(SIGNS, SIGNS), 0.0)
    for u in product(SIGNS, repeat=4):
        weight = math.prod(odds for odds, sign in zip(dongles, u) if sign == 1)
        q[u[0], u[3]] += weight * math.prod(odds for i, odds in enumerate(edges) if u[i] == u[i + 1])
    return TwoComb(
        left=math.sqrt(q[1, 1] / q[-1, -1] * q[1, -1] / q[-1, 1]),
        edge=math.sqrt(q[1, 1] / q[-1, 1] * q[-1, -1] / q[1, -1]),
        right=math.sqrt(q[1, 1] / q[-1, -1] * q[-1, 1] / q[1, -1]),
    )


def through(odds: float, edge: float) -> float:
    """The odds of +1 at the far end of an edge, given those at its near end."""
    return (odds * edge + 1) / (odds + edge)


class CombStack:
    """Figure 4.8. `edges[i]` joins positions i and i + 1; blank teeth pad the comb to a power of two."""

    def __init__(self, edges: list[float], beta: float) -> None:
        size = max(2, 1 << len(edges).bit_length())
        self.edges = edges + [1.0] * (size - len(edges))
        self.noise = (1 - beta) / beta
        self.net = [0] * size
        self.tiers = [[TwoComb(1.0, self.edges[i], 1.0) for i in range(0, size, 2)]]
        while len(self.tiers[-1]) > 1:
            self.tiers.append([self._above(len(self.tiers) - 1, i) for i in range(len(self.tiers[-1]) // 2)])

    def _joint(self, tier: int, i: int) -> float:
        """The edge after the i-th comb of a tier."""
        return self.edges[((i + 1) << (tier + 1)) - 1]

    def _above(self, tier: int, i: int) -> TwoComb:
        return transform(self.tiers[tier][2 * i], self._joint(tier, 2 * i), self.tiers[tier][2 * i + 1])

    def observe(self, position: int, sign: int) -> None:
        """Figure 4.5's modify step, then the repair of the stack."""
        self.net[position] += sign
        i = position // 2
        left, right = (self.noise**net for net in self.net[2 * i : 2 * i + 2])
        self.tiers[0][i] = TwoComb(left, self.edges[2 * i], right)
        for tier in range(1, len(self.tiers)):
            self.tiers[tier][i >> tier] = self._above(tier - 1, i >> tier)

    def probability(self, position: int) -> float:
        """The chance of +1, by belief propagation on the smallest comb that holds `position`."""
        before = after = 1.0
        for tier in reversed(range(len(self.tiers) - 1)):
            i = position >> (tier + 1)
            comb = self.tiers[tier][i ^ 1]
            if i % 2:
                before = through(through(before * comb.left, comb.edge) * comb.right, self._joint(tier, i - 1))
            else:
                after = through(through(after * comb.right, comb.edge) * comb.left, self._joint(tier, i))
        comb = self.tiers[0][position // 2]
        before, after = before * comb.left, after * comb.right
        odds = through(before, comb.edge) * after if position % 2 else before * through(after, comb.edge)
        return odds / (1 + odds)


class NoisySpine(Reference):
    """Predict as `spinelearn.NoisySpine` does, with a stack of 2-combs for each class against the rest.

    Parameters
    ----------
    graph : Graph or array-like
        The graph, or anything that `Graph` accepts.
    alpha : float, default=0.02
        The chance that a step along the spine changes the class, in (0, 0.5).
    beta : float, default=0.1
        The chance that an observation is wrong, in (0, 0.5). The lemma divides by zero at 0.
    tree : {"strong", "dfs", "random"}, default="strong"
        The spanning tree, as in `linearize`. Only "dfs", the thesis's, depends on how the vertices are numbered.
    seed : int, default=0
        Draws the random tree, and breaks the ties in any tree but "dfs".

    Notes
    -----
    Thesis section 4.4.3, with Lemma 4.4.6 applied as it is written.

    Examples
    --------
    >>> from spinelearn import generators, reference
    >>> learner = reference.NoisySpine(generators.path(4)[0])
    >>> learner.learn_many([0, 3], ["a", "b"])
    >>> learner.predict_many().labels.tolist()
    ['a', 'a', 'b', 'b']
    """

    method = "noisy-spine"
    traits = noisy_spine.NoisySpine.traits
    tolerance = 1e-12

    def __init__(self, graph: Any, alpha: float = 0.02, beta: float = 0.1, tree: str = "strong", seed: int = 0) -> None:
        alpha = number("alpha", alpha, 0, 0.5)
        beta = number("beta", beta, 0, 0.5)
        super().__init__(graph, alpha=alpha, beta=beta, tree=tree, seed=seed)
        self._revealed.separate(self.graph.components.of)
        forest = forest_of(self.graph, tree, seed)
        self._position = {row: at for at, row in enumerate(forest.order.tolist())}
        self._edges = [(1 - alpha) / alpha if forest.parent[row] >= 0 else 1.0 for row in forest.order[1:]]
        self._stacks: list[CombStack] = []
        self._seen: Counter[int] = Counter()

    def _make_room(self, n_classes: int) -> None:
        while len(self._stacks) < n_classes:
            self._stacks.append(CombStack(self._edges, self.params["beta"]))
            for position, times in self._seen.items():
                self._stacks[-1].observe(position, -times)

    def _take(self, row: int, code: int, times: int = 1) -> None:
        self._seen[self._position[row]] += times
        for own, stack in enumerate(self._stacks):
            stack.observe(self._position[row], times if own == code else -times)

    def _scores(self, row: int) -> dict[int, float]:
        chances = {code: self._stacks[code].probability(self._position[row]) for code in self._revealed.rivals(row)}
        return {code: chance / sum(chances.values()) for code, chance in chances.items()}

    def _resume(self, saved: Saved, rows: Rows, codes: Rows, repeats: Array) -> None:
        super()._resume(saved, rows, codes, repeats)
        for row, code, times in repeats.tolist():
            self._take(row, code, times)
