"""Items' content as sparse vectors: TF-IDF over hashed terms, with nothing to download."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
import scipy.sparse as sp

from ucc_model.arrays import Floats, Lists, Rows, Sparse, unit
from ucc_model.data.attribute_values import Value

BUCKETS = 2**18
VECTOR_AXES, SAMPLED_VECTORS = 64, 4000
"""A shop's embeddings are cut to their leading axes, which take the first buckets."""

# These are set by reasoning, as the public data has only titles and categories.
DESCRIPTION_LETTERS, DESCRIPTION_TERMS = 1000, 20
"""However long it is, a description weighs no more than this many terms of the title."""
ATTRIBUTE_WEIGHT = 0.7

# `\w` leaves out the vowel signs of Indic and South-East Asian scripts.
_WORD = re.compile(r"[\w\u0900-\u0963\u0970-\u0eff\u1000-\u109f\u1780-\u17d3]+")
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
_UNSPACED = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
)
_HAN = re.compile(r"[\u3400-\u9fff]")


class Text(NamedTuple):
    """All that says what an item is."""

    title: str = ""
    categories: Sequence[str] = ()
    description: str = ""
    traits: Sequence[str] = ()
    """As `traits_of` gives them."""
    vector: Floats | None = None

    @property
    def is_blank(self) -> bool:
        return not any(self[:-1]) and self.vector is None


def traits_of(attributes: Mapping[str, Value]) -> list[str]:
    """Each text value as `name=value`. Numbers and flags, such as stock, change all day."""
    lists = {name: [each] if isinstance(each, str) else each for name, each in attributes.items()}
    return sorted(
        f"{name}={each}"
        for name, values in lists.items()
        if isinstance(values, list)
        for each in values
    )


def terms(text: Text) -> dict[int, float]:
    """By bucket, each term's weight before its rarity."""
    described = {
        term for word in _words(text.description[:DESCRIPTION_LETTERS]) for term in _whole(word)
    }
    found = dict.fromkeys(
        described, (DESCRIPTION_TERMS / (DESCRIPTION_TERMS + len(described))) ** 0.5
    )
    found |= {_bucket(f"@{trait.casefold()}"): ATTRIBUTE_WEIGHT for trait in text.traits}
    for word in _words(text.title):
        found |= _with_triples(word)
    return found | {_bucket(f"|{name.casefold()}"): 1.0 for name in text.categories}


@dataclass(frozen=True)
class TextIndex:
    postings: Lists
    """For each term, the items that have it."""
    weights: Floats
    """Beside the postings. Each item's weights have length one."""
    items: int
    axes: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """The mean of the items' own vectors, and then their leading axes. Empty without any."""

    @classmethod
    def build(cls, texts: Sequence[Text]) -> "TextIndex":
        present, axes = _presence(texts), _leading_axes(texts)
        rarity = _rarity(np.bincount(present.indices, minlength=BUCKETS), len(texts))
        by_term = _with_vectors(_weigh(present, rarity), texts, axes).T.tocsr()
        return cls(Lists(by_term.indptr, by_term.indices), by_term.data, len(texts), axes)

    def by_item(self) -> Sparse:
        """Items x terms."""
        parts = self.weights, self.postings.values, self.postings.offsets
        by_term: Sparse = sp.csr_array(parts, shape=(BUCKETS, self.items))
        return by_term.T.tocsr()

    def vectors(self, texts: Sequence[Text]) -> Sparse:
        """Texts x terms, with rows of length one."""
        return _with_vectors(_weigh(_presence(texts), self._rarity), texts, self.axes)

    @cached_property
    def _rarity(self) -> Floats:
        return _rarity(np.diff(self.postings.offsets), self.items)


def _bucket(term: str) -> int:
    return crc32(term.encode()) % BUCKETS


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=2**14)
def _whole(word: str) -> list[int]:
    """Where there are no spaces, each pair of letters and each Han sign stands for a word."""
    pairs = [run[at : at + 2] for run in _UNSPACED.findall(word) for at in range(len(run) - 1)]
    return list(map(_bucket, [f" {word} ", *pairs, *_HAN.findall(word)]))


@lru_cache(maxsize=2**13)
def _with_triples(word: str) -> dict[int, float]:
    """Letter triples match plurals and typos."""
    padded = f" {word} "
    triples = (_bucket(padded[at : at + 3]) for at in range(len(word)))
    return dict.fromkeys([*_whole(word), *triples], 1.0)


def _presence(texts: Sequence[Text]) -> Sparse:
    columns: list[int] = []
    weights: list[float] = []
    ends = [0]
    for found in map(terms, texts):
        columns += found
        weights += found.values()
        ends.append(len(columns))
    parts = np.array(weights, np.float32), np.array(columns, np.int32), np.array(ends, np.int32)
    present: Sparse = sp.csr_array(parts, shape=(len(texts), BUCKETS))
    return present


def _rarity(item_counts: Rows, items: int) -> Floats:
    return np.log((items + 1) / (item_counts + 0.5), dtype=np.float32)


def _weigh(present: Sparse, rarity: Floats) -> Sparse:
    present.data *= rarity[present.indices]
    return _unit_rows(present)


def _unit_rows(matrix: Sparse) -> Sparse:
    owners = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    matrix.data /= np.sqrt(np.bincount(owners, matrix.data**2))[owners]
    return matrix


def _leading_axes(texts: Sequence[Text]) -> Floats:
    """Of the vectors that have the commonest length."""
    given = [text.vector for text in texts if text.vector is not None]
    if len(given) < 2:
        return np.zeros((0, 0), np.float32)
    length = Counter(map(len, given)).most_common(1)[0][0]
    given = [vector for vector in given if len(vector) == length]
    sample = _directions(given[:: 1 + len(given) // SAMPLED_VECTORS])
    mean = sample.mean(axis=0)
    # A randomised range finder, as a full decomposition costs the length squared.
    spread, rng = sample - mean, np.random.default_rng(0)
    sketch = spread.T @ (spread @ (spread.T @ rng.standard_normal((len(sample), VECTOR_AXES))))
    return np.vstack([mean, np.linalg.qr(sketch).Q.T], dtype=np.float32)


def _with_vectors(weighed: Sparse, texts: Sequence[Text], axes: Floats) -> Sparse:
    """An item's vector weighs as much as all its terms."""
    given = {
        at: text.vector
        for at, text in enumerate(texts)
        if text.vector is not None and len(text.vector) == axes.shape[1]
    }
    if not given:
        return weighed
    projected = np.zeros((len(texts), len(axes) - 1), np.float32)
    projected[list(given)] = unit((_directions(list(given.values())) - axes[0]) @ axes[1:].T)
    first = sp.csr_array(projected)
    widened: Sparse = sp.csr_array((first.data, first.indices, first.indptr), weighed.shape)
    return _unit_rows(weighed + widened)


def _directions(vectors: list[Floats]) -> Floats:
    """In 64 bits first, where no number that 32 can hold overflows when it is squared."""
    return unit(np.array(vectors, np.float64)).astype(np.float32)
