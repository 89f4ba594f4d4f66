"""Tell a file's format by its suffix and its first bytes, and refuse by name those that cannot be read."""

import os
import re
from dataclasses import dataclass

from spinelearn.io.source import FileError, PathLike, decode, read_bytes, suffix_of

# For each format: its suffixes, and a pattern for the start of its content, after any comments.
READABLE = {
    "mtx": (".mtx .mm", rb"%+\s*MatrixMarket"),
    "graphml": (".graphml", rb"<.{0,999}<graphml\b|<graphml\b"),
    "gexf": (".gexf", rb"<.{0,999}<gexf\b|<gexf\b"),
    "gml": (".gml", rb"((Creator\s|Version\s|#)[^\n]*\n\s*)*graph\s*\["),
    "pajek": (".paj .pajek", rb"\*(vertices\s+\d|network\b)"),
    "sif": (".sif", None),
    "adjlist": (".adjlist", None),
    "npz": (".npz", None),
    "npy": (".npy", rb"\x93NUMPY"),
    "parquet": (".parquet .pq .parq", rb"PAR1[\x00-\x1f]"),
    "excel": (".xlsx .xlsm", None),
}
UNREADABLE = {
    "METIS": (".metis .chaco", None),
    "DIMACS": (".dimacs .clq", rb"(c\b[^\n]*\n\s*)*p\s+(edges?|col|sp|max|min|asn|tw|cnf)\s+\d+\s+\d"),
    "LGL": (".lgl", None),
    "MATLAB": (".mat", rb"MATLAB \d\.\d MAT-file"),
    "Graphviz DOT": (".dot .gv", rb"(strict\s+)?(di)?graph\s*(\"[^\"\n]*\"|\w+)?\s*\{"),
    "UCINET DL": (".dl", rb"dl[\s,]+n[rc]?\s*="),
    "GDF": (".gdf", rb"nodedef>"),
    "Netdraw VNA": (".vna", rb"\*(node|tie) data"),
    "Trivial Graph Format": (".tgf", None),
    "Tulip": (".tlp", rb"\(tlp\s"),
    "LEDA": (".gw .lgr .leda", rb"LEDA\.GRAPH"),
    "graph6 or sparse6": (".g6 .s6 .graph6 .sparse6", rb">>(graph|sparse)6<<"),
    "Harwell-Boeing": (".hb .rb .rua .rsa", None),
    "RDF": (".nt .ttl .rdf", rb"@prefix\s"),
    "XGMML": (".xgmml", None),
    "XML or HTML": (".xml .html", rb"<(\?xml|!doctype|html)"),
    "JSON": (".json .jsonl .ndjson .cyjs .cx", rb"(\[\s*)?\{\s*\"|\[\s*\["),
    "Python tuples": ("", rb"\[?\([^()\n]*,[^()\n]*\),?\s*\("),
    "SQL script": (".sql", rb"(--[^\n]*\n\s*)*(insert into|create table|drop table|begin transaction|pragma)\s"),
    "SQLite": (".sqlite", rb"SQLite format 3"),
    "ARFF": (".arff", rb"@relation\s"),
    "HDF5": (".h5 .hdf5 .h5ad", rb"\x89HDF"),
    "Arrow or Feather": (".feather .arrow", rb"ARROW1\0"),
    "pickle": (".pkl .pickle .gpickle .pt", None),
    "R data": (".rds .rda .rdata", None),
    "Excel 97 or Excel binary": (".xls .xlsb", rb"\xd0\xcf\x11\xe0"),
    "OpenDocument": (".ods", None),
    "Gephi or Cytoscape project": (".gephi .cys", None),
    "tar, 7z or Zstandard archive": (".tar .tgz .7z .zst", None),
    "Git LFS pointer": ("", rb"version https://git-lfs"),
}
COMPRESSED = rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|PK\x03\x04"
MAGIC = b"\x89spinelearn\r\n\x1a\n\x00"  # starts a saved file
BINARY = ("npz", "npy", "parquet", "excel")
TEXT_UNDER_ANY_NAME = (".xls", ".mat")  # programs give these suffixes to plain tables too
HEAD = 2**16  # bytes that are looked at


@dataclass
class Source:
    """An opened file. Its format is a key of READABLE, or "text" for a delimited table."""

    path: PathLike
    format: str
    data: bytes

    def take_utf8(self, encoding: str) -> bytes:
        """The text as UTF-8. The source lets go of it, so that a large file is not held twice."""
        data = self.data
        self.data = b""
        if encoding != "utf-8" or not data.isascii():  # ASCII needs no check and no copy
            data = decode(data, encoding, self.path).encode()
        if b"\0" in data:
            raise FileError("this is not a text table: it holds NUL characters, as binary and UTF-16 do", self.path)
        return data


def open_source(path: PathLike, stated: str | None = None) -> Source:
    """Read the file and tell its format, unless that is `stated`."""
    if os.path.isdir(path):
        return Source(path, "parquet", b"")
    if is_saved(path):
        raise FileError("spinelearn saved this file: open it with spinelearn.load", path)
    data = read_bytes(path)
    return Source(path, stated or format_of(path, data[:HEAD]), data)


def format_of(path: PathLike, head: bytes) -> str:
    """The format of a file that starts with `head`, once unpacked. It is an error if it cannot be read."""
    suffix = suffix_of(path)
    head = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    readable = _recognised(READABLE, suffix, head)
    if readable is not None:
        return readable
    name = _recognised(UNREADABLE, "" if suffix in TEXT_UNDER_ANY_NAME else suffix, head)
    name = name or ("MATLAB" if suffix == ".mat" and b"\0" in head else None)
    if name is None and re.match(COMPRESSED, head):  # last, as several formats are archives
        name = "compressed, but not named so"
    if name is not None:
        raise unreadable(name, path)
    return "text"


def is_saved(path: PathLike) -> bool:
    """Whether this is a file that `spinelearn.save` wrote. A pipe is not looked into."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def is_container(path: PathLike) -> bool:
    """Whether the suffix is that of a format that is not text."""
    return any(suffix_of(path) in READABLE[name][0].split() for name in BINARY)


def unreadable(name: str, path: PathLike) -> FileError:
    return FileError(f"its format ({name}) cannot be read: save it as a table, such as CSV", path)


def _recognised(formats: dict[str, tuple[str, bytes | None]], suffix: str, head: bytes) -> str | None:
    """The content decides before the suffix."""
    comments = re.match(rb"([#%][^\n]*\n\s*)+", head)
    starts = [head, head[comments.end() :]] if comments else [head]
    for name, (_, pattern) in formats.items():
        if pattern and any(re.match(pattern, start, re.IGNORECASE | re.DOTALL) for start in starts):
            return name
    return next((name for name, (suffixes, _) in formats.items() if suffix in suffixes.split()), None)


def refuse_lookalikes(source: Source) -> None:
    """METIS and LGL have no signature, and would pass for edge lists."""
    lines = [line.split() for line in source.data[:4096].splitlines()[:100] if not line.startswith(b"%")]
    if lines and _is_metis(source, lines):
        raise unreadable("METIS", source.path)
    # LGL heads each vertex's neighbours with "# vertex", and those vertices are neighbours of others.
    heads = {line[1] for line in lines if len(line) == 2 and line[0] == b"#"}
    neighbours = {line[0] for line in lines if 0 < len(line) <= 2}
    if heads and lines[0][:1] == [b"#"] and max(map(len, lines)) == 2 and len(heads) > 1 and heads & neighbours:
        raise unreadable("LGL", source.path)


def _is_metis(source: Source, lines: list[list[bytes]]) -> bool:
    """A line "n m", then a line of neighbours for each of the n vertices."""
    sizes = lines[0]
    if not 2 <= len(sizes) <= 4 or not all(size.isdigit() and len(size) < 12 for size in sizes):
        return False
    ragged = len({len(line) for line in lines[:-1] if line}) > 1
    if not ragged and suffix_of(source.path) != ".graph":
        return False
    comments = source.data.count(b"\n%") + source.data.startswith(b"%")
    fewest = source.data.rstrip().count(b"\n") - comments  # the last vertices may have no neighbours
    most = source.data.count(b"\n") - comments
    return fewest <= int(sizes[0]) <= most and (len(sizes) > 2 or len(source.data.split()) >= 2 * int(sizes[1]))
