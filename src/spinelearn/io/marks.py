"""What the text of one cell stands for: a number, a missing value, or a name."""

import re
import unicodedata

# In lower case. A bare "NA" is not among them, as it may be North America.
MISSING_MARKS = frozenset(["", "null", "(null)", "[null]", "nan", "n/a", "#n/a", "#na", "<na>", "\\n"])

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,999}")


def is_missing_mark(text: str) -> bool:
    """Whether `text` is how a database, a spreadsheet or pandas writes a missing value."""
    return text.lower() in MISSING_MARKS


def is_plain_integer(text: str) -> bool:
    """Whether `text` is exactly how an integer prints, unlike 007, +7 or 7.0."""
    return _PLAIN_INTEGER.fullmatch(text) is not None


def normal_text(text: str) -> str:
    """One spelling for names that look alike: composed letters, plain spaces, and nothing invisible at the ends."""
    if text.isascii():
        return text.strip()
    spaced = re.sub("[\u00a0\u2007\u2009\u202f]", " ", unicodedata.normalize("NFC", text))
    return spaced.strip().strip("\u200b\u200e\u200f\u2060\ufeff").strip()
