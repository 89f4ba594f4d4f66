from spinelearn._utils.arrays import Array, Floats
from spinelearn.graph.core import Graph
from spinelearn.learners.base._online import Kernel
from spinelearn.learners.base._revealed import RevealedLabels
from spinelearn.learners.spines._labelled_spine import LabelledSpine

class NeighbourVotes:
    def __init__(self, revealed: RevealedLabels, graph: Graph, scale: Floats, fetches_labels: bool) -> None: ...

class CommitteeKernel(Kernel):
    def __init__(
        self,
        revealed: RevealedLabels,
        spines: list[LabelledSpine],
        neighbours: NeighbourVotes,
        neighbour_share: float,
        regret: Array,
        slack: int,
    ) -> None: ...
    @property
    def hubs_with_totals(self) -> list[int]: ...
    def make_room(self, n_classes: int) -> None: ...
