"""What the text of one cell stands for: a number, a missing value, or a name."""

import re
import unicodedata

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!")
# Both in lower case. The doubtful ones are missing among numbers, but among words NA may be North America.
MISSING_MARKS = frozenset(
    ["", "null", "(null)", "[null]", "nan", "n/a", "<na>", "\\n", *map(str.lower, SPREADSHEET_ERRORS)]
)
DOUBTFUL_MARKS = frozenset(["na", "n.a.", "none", "?", "-", "--", ".", "missing", "unknown", "unlabeled", "unlabelled"])

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,999}")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)*\.?|[.,]\d+)([eE][-+]?\d+)?|[-+]?inf", re.IGNORECASE)
_WHOLE_FLOAT = re.compile(r"-?(0|[1-9]\d{0,14})\.0+|-?\d\.\d{6,}e\+(0\d|1[0-4])")  # from pandas, or numpy.savetxt


def is_missing_mark(text: str) -> bool:
    """Whether `text` is how a database, a spreadsheet or pandas writes a missing value."""
    return text.lower() in MISSING_MARKS


def may_be_missing(text: str) -> bool:
    """Whether `text` would stand for a missing value in a column of numbers."""
    return is_missing_mark(text) or text.lower() in DOUBTFUL_MARKS


def is_number(text: str) -> bool:
    """Whether `text` is a number, with either a point or a comma as its decimal mark."""
    return len(text) < 400 and _NUMBER.fullmatch(text) is not None


def without_point(text: str) -> str:
    """An integer that went through a column of floats, such as 7.0, as it was before. Other text stays."""
    return str(int(float(text))) if _WHOLE_FLOAT.fullmatch(text) and float(text).is_integer() else text


def is_plain_integer(text: str) -> bool:
    """Whether `text` is exactly how an integer prints, unlike 007, +7 or 7.0."""
    return _PLAIN_INTEGER.fullmatch(text) is not None


def normal_text(text: str) -> str:
    """One spelling for names that look alike: composed letters, plain spaces, and nothing invisible at the ends."""
    if text.isascii():
        return text.strip()
    spaced = re.sub("[\u00a0\u2007\u2009\u202f]", " ", unicodedata.normalize("NFC", text))
    return spaced.strip().strip("\u200b\u200e\u200f\u2060\ufeff").strip()


def loose_text(text: str) -> str:
    """What is left of a name without case, letter width, repeated blanks, leading zeros and a closing full stop."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return folded.lstrip("0") if folded.isdecimal() else folded
