"""Nearest items by title and categories: TF-IDF over hashed terms, with nothing to download."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias
from zlib import crc32

import numpy as np
import scipy.sparse as sp

from ucc_model.arrays import Floats, Lists, Rows, Sparse, blocks, edge_matrix, top_columns

Text: TypeAlias = tuple[str, Sequence[str]]
"""A title and categories."""
Terms: TypeAlias = Callable[[Text], list[int]]

BUCKETS = 2**18


def bucket(term: str) -> int:
    return crc32(term.encode()) % BUCKETS


def words(title: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", title).casefold())


@lru_cache(maxsize=2**14)
def _word_terms(word: str) -> list[int]:
    # Letter triples match plurals, typos and scripts that have no spaces.
    padded = f" {word} "
    return [bucket(padded), *(bucket(padded[at : at + 3]) for at in range(len(word)))]


def terms(text: Text) -> list[int]:
    title, categories = text
    found = [term for word in words(title) for term in _word_terms(word)]
    return found + [bucket(f"|{name.casefold()}") for name in categories]


@dataclass(frozen=True)
class TextIndex:
    postings: Lists
    """For each term, the items that have it."""
    weights: Floats
    """Beside the postings. Each item's weights have length one."""
    items: int

    @classmethod
    def build(cls, texts: Sequence[Text], terms_of: Terms = terms) -> "TextIndex":
        present = _presence(texts, terms_of)
        rarity = _rarity(np.bincount(present.indices, minlength=BUCKETS), len(texts))
        by_term = _weigh(present, rarity).T.tocsr()
        return cls(Lists(by_term.indptr, by_term.indices), by_term.data, len(texts))

    @cached_property
    def _matrix(self) -> tuple[Sparse, Floats]:
        parts = self.weights, self.postings.values, self.postings.offsets
        rarity = _rarity(np.diff(self.postings.offsets), self.items)
        return sp.csr_array(parts, shape=(BUCKETS, self.items)), rarity

    def by_item(self) -> Sparse:
        """Items x terms."""
        return self._matrix[0].T.tocsr()

    def vectors(self, texts: Sequence[Text], terms_of: Terms = terms) -> Sparse:
        """Texts x terms, with rows of length one."""
        return _weigh(_presence(texts, terms_of), self._matrix[1])

    def nearest(
        self, texts: Sequence[Text], count: int, terms_of: Terms = terms
    ) -> tuple[Rows, Floats]:
        """(texts, count) item rows and their cosines, which are 0 where nothing is shared."""
        by_term, queries = self._matrix[0], self.vectors(texts, terms_of)
        shape = len(texts), min(count, self.items)
        rows, cosines = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
        worded = np.flatnonzero(np.diff(queries.indptr))
        for some in (worded[block] for block in blocks(len(worded), self.items)):
            scores = (queries[some] @ by_term).toarray()
            rows[some] = top_columns(scores, count)
            cosines[some] = np.take_along_axis(scores, rows[some], 1)
        return rows, cosines


def _presence(texts: Sequence[Text], terms_of: Terms) -> Sparse:
    found = [terms_of(text) for text in texts]
    owners = np.repeat(np.arange(len(found)), [len(each) for each in found])
    columns = np.array([term for each in found for term in each], np.int32)
    return edge_matrix(owners, columns, (len(texts), BUCKETS))


def _rarity(item_counts: Rows, items: int) -> Floats:
    return np.log((items + 1) / (item_counts + 0.5), dtype=np.float32)


def _weigh(present: Sparse, rarity: Floats) -> Sparse:
    present.data = rarity[present.indices]
    lengths = np.sqrt((present * present).sum(axis=1))
    present.data /= np.repeat(lengths, np.diff(present.indptr))
    return present
