"""The words of those columns of a table that hold prose, such as titles and messages."""

import re
from collections import Counter
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from spinelearn._utils.arrays import Array

LEAST_WORDS = 4  # in the mean cell, which names and ids seldom reach
LEAST_VARIETY = 0.5  # the share of the cells that differ; where fewer do, they are categories
WORD = re.compile(r"\w+")


class Prose:
    """Learns which of some columns of text are prose, and the words that are in several cells of each."""

    def __init__(self, columns: list[Array]) -> None:
        found = {place: _repeated_words(column) for place, column in enumerate(columns) if is_prose(column.tolist())}
        self.vocabularies = {place: words for place, words in found.items() if words}

    def words(self, columns: list[Array]) -> Any:
        """Whether each row has each word of the vocabularies, of which there is at least one."""
        from sklearn.feature_extraction.text import CountVectorizer

        parts = [
            CountVectorizer(analyzer=_words_in, vocabulary=words, dtype=np.float32).transform(columns[place])
            for place, words in self.vocabularies.items()
        ]
        return sp.hstack(parts, "csr")


def is_prose(column: list[str | None]) -> bool:
    """Whether the cells that are not empty mostly differ, and hold several words."""
    cells = [cell for cell in column if cell]
    if len(set(cells)) <= LEAST_VARIETY * len(cells):
        return False
    return sum(len(cell.split()) for cell in cells) >= LEAST_WORDS * len(cells)


def _repeated_words(column: Array) -> list[str]:
    cells_with = Counter(chain.from_iterable(map(_words_in, column.tolist())))
    return sorted(word for word, count in cells_with.items() if count > 1)


def _words_in(cell: str | None) -> set[str]:
    return set(WORD.findall(cell.casefold())) if cell else set()
