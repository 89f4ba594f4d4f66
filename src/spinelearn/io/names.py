"""Column names that people use, and how to find a column by them."""

import re
from collections.abc import Collection, Sequence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SOURCE = _words("source src from start tail origin sender citing")
TARGET = _words("target dst dest destination to end tgt trg receiver recipient cited")
VERTEX = _words("id node vertex name key user")
WEIGHT = _words(
    "weight weights w wt value similarity strength count frequency freq score conductance affinity capacity"
)
LABEL = _words("label labels class category y target community group cluster")
NOT_WEIGHT = _words(
    "time timestamp ts date datetime year type kind relation relationship interaction label name id key edge index "
    "color colour sign direction directed note notes comment distance dist cost length"
)
KNOWN = SOURCE | TARGET | VERTEX | WEIGHT | LABEL


def stem(name: str) -> str:
    """A name without case, punctuation, digits or filler: "FromNodeId" gives "from", and "node_1" gives "node"."""
    letters = re.sub(r"[\W\d_]", "", re.sub(r"[\W_][abAB]$|\(.*\)$", "", name.strip()).lower())
    return (
        re.sub(r"^(node|vertex|edge)(?=.)|(?<=.)(node|vertex)?(id|name)$|(?<=.)(node|vertex)$", "", letters) or letters
    )


def find(names: Sequence[str] | None, stems: Collection[str], among: Sequence[int]) -> list[int]:
    """The columns in `among` whose names have one of `stems`."""
    return [i for i in among if stem(names[i]) in stems] if names else []
