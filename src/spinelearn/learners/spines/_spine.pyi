from spinelearn._utils.arrays import Floats
from spinelearn.learners.base._online import Kernel
from spinelearn.learners.base._revealed import RevealedLabels
from spinelearn.learners.spines._labelled_spine import LabelledSpine

class HopKernel(Kernel):
    def __init__(self, revealed: RevealedLabels, spine: LabelledSpine) -> None: ...

class ResistanceKernel(HopKernel):
    def __init__(self, revealed: RevealedLabels, spine: LabelledSpine, steps: Floats) -> None: ...
    def steps(self) -> Floats: ...
