"""The names that people give to columns."""

import re
from functools import lru_cache


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


SOURCE = _set("source src from origin sender citing")
TARGET = _set("target dst dest destination to tgt trg receiver recipient cited")
# These name the ends of an edge only where nothing above does: "start" and "end" may be times.
OTHER_ENDS = [pair.split("-") for pair in ("u-v", "i-j", "row-col", "head-tail", "subject-object", "start-end")]
VERTEX = _set("node vertex id name key user")
WEIGHT = _set(
    "weight weights w wt value val similarity sim strength count n frequency freq score conductance affinity capacity"
)
LABEL = _set("label labels class category y target community group cluster")
NOT_WEIGHT = _set(
    "time timestamp t ts date datetime year month day created updated type kind relation relationship interaction "
    "label name id suid key index color colour width penwidth sign direction directed note notes comment "
    "distance dist cost length"
)
WEIGHT_ENDINGS = _set("weight score count similarity strength rating intensity correlation multiplicity")
IDENTIFIER = _set("id uid uuid guid key index idx no nr number code")  # as the last word of a name
# These say that the other end of an edge is a vertex of the same kind.
ROLES = _set(
    "friend follower followee followed following parent child neighbor neighbour caller callee left right other "
    "related reply reference contact partner winner loser head tail start end ego alter"
)
PEOPLE = _set("person member manager employee boss mentor student teacher author actor customer buyer seller player")
# A second kind of vertex, beside the people who buy, rate, write or join it.
THINGS = _set(
    "item product movie film book song track artist album paper article document doc page post video game business "
    "tag topic term word group project repo course event venue disease drug"
)
KINDS = _set("type kind topic genre subject faction party team club role species gender status department country")
KNOWN = (SOURCE | TARGET | VERTEX | WEIGHT | LABEL | {"start", "end", "tail"}) - {"n", "val", "sim"}

SURE = _set("source target src dst from to node vertex id label labels class weight")  # hardly ever data
USUAL = KNOWN | ROLES | PEOPLE | THINGS | KINDS  # too common as words to mark a header on their own

_UNIT_OR_TYPE = re.compile(r"\(.*\)$|:(float|double|int|long)$", re.IGNORECASE)  # as in "mass (g)", or from Neo4j
_FILLERS = _set("node vertex edge id name")
_SAVED_INDEX = re.compile(
    r"|unnamed: ?\d+(\.\d+)?|\.\.\.1|index|level_0|row[ ._]?(names?|num|number|id)", re.IGNORECASE
)
_AUTOMATIC = re.compile(r"(v|x|_c|col|column|field|var|\.\.\.)?[ _]?\d+|", re.IGNORECASE)


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The lower-case words of a name, without digits, unit or type: "FromNodeId" has from, node and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _UNIT_OR_TYPE.sub("", name[:200]))
    return tuple(re.findall(r"[^\W\d_]+", spaced.lower()))


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """What a name says without filler: "FromNodeId" gives "from", and "node_1" and "node_a" give "node"."""
    parts = words(name)
    if len(parts) > 1 and parts[-1] in ("a", "b"):
        parts = parts[:-1]
    joined = "".join(part for part in parts if part not in _FILLERS) or "".join(parts[:1])
    shorter = re.sub(r"^(node|vertex|edge)(?=.)|(?<=.)(node|vertex)?(id|name)$|(?<=.)(node|vertex)$", "", joined)
    return shorter if shorter in KNOWN | THINGS else joined


def count_known(cells: list[str]) -> int:
    """How many of `cells` are well-known names of columns."""
    return sum(stem(cell) in KNOWN for cell in cells)


def last_word(name: str) -> str:
    return "".join(words(name)[-1:])


def is_saved_index(name: str) -> bool:
    """Whether pandas or R would give this name to the row labels that they save."""
    return _SAVED_INDEX.fullmatch(name) is not None


def says_nothing(name: str) -> bool:
    """Whether a name is a mere placeholder, such as V3, _c2 or 2."""
    return _AUTOMATIC.fullmatch(name) is not None


def is_id(name: str) -> bool:
    """Whether a name says that its column holds ids of some kind: id, paper_id, userId or userid."""
    return last_word(name) in ("id", "uid", "uuid", "guid") or name.lower() == stem(name) + "id"


def are_twins(first: str, second: str) -> bool:
    """Whether two names differ as gene1 and gene2 do, or "Person A" and "Person B"."""
    masked = {re.sub(r"[12]|(?<=[_ .a-z])[ABXY]$|(?<=[_ .])[abxyij]$", "#", name) for name in (first, second)}
    return len(masked) == 1 and first != second and len(first) > 1 and not says_nothing(first)
