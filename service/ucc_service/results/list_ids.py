"""A list's id carries all that crediting needs, signed, so that serving a list stores nothing.

Its bytes are a signature, a header, four bytes for each place, and the label. A place is three
bytes of its item's checksum and one for its source. No user id is in it.
"""

import hashlib
import hmac
import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from operator import itemgetter
from random import getrandbits
from typing import NamedTuple
from zlib import crc32

from ucc_model.ranking.query import Entry

PLACES = 100
"""An id describes this many entries. Counts put all later places together, as `LATER`."""
LATER = PLACES + 1
SOURCES = (
    *("other", "personal", "popular", "similar", "new", "trending", "latest", "together"),
    *("again", "pinned", "catalogue", "unknown"),
)
"""Ids hold a source's index, so add to the end only."""
SOURCE_CODES = {source: code for code, source in enumerate(SOURCES)}

_SIGNATURE_BYTES = 9
_HEADER = struct.Struct("<IIBB")
"""The time, a random number that tells equal lists apart, the offset, and the length."""
_PLACE = struct.Struct("<I")
_HEADER_AND_PLACES = [struct.Struct(f"{_HEADER.format}{count}I") for count in range(PLACES + 1)]
_CHECKSUM_MASK = 2**24 - 1
_item_id = itemgetter("item_id")


class Label(NamedTuple):
    """What a list is counted under. Each part is empty where it does not apply."""

    scenario: str = ""
    variant: str = ""
    experiment: str = ""


class ServedList(NamedTuple):
    """What a genuine id says of its list."""

    key: str
    """Short, and different for each list."""
    time: int
    label: Label
    offset: int
    checksums: list[int]
    sources: list[str]
    is_longer: bool
    """It had more entries than its id describes."""

    def find(self, item_id: str) -> tuple[int, str] | None:
        """The item's place, from 1, and its source. None if the list did not hold it."""
        checksum = crc32(item_id.encode()) & _CHECKSUM_MASK
        if checksum in self.checksums:
            index = self.checksums.index(checksum)
            return min(self.offset + index + 1, LATER), self.sources[index]
        return (LATER, SOURCES[0]) if self.is_longer else None


def source_codes(entries: Sequence[Entry]) -> bytes:
    """One byte for each entry that an id describes."""
    return bytes([SOURCE_CODES.get(entry["source"], 0) for entry in entries[:PLACES]])


class ListIds:
    def __init__(self, secret: bytes) -> None:
        self._signer = hashlib.blake2b(key=secret, digest_size=_SIGNATURE_BYTES)

    def issue(
        self, entries: Sequence[Entry], sources: bytes, label: Label, offset: int, now: float
    ) -> str:
        """`sources` is the entries' `source_codes`, which the caller needs too."""
        header = int(now), getrandbits(32), min(offset, PLACES), min(len(entries), LATER)
        checksums = map(crc32, map(str.encode, map(_item_id, entries[:PLACES])))
        content = bytearray(_HEADER_AND_PLACES[len(sources)].pack(*header, *checksums))
        content[_HEADER.size + 3 :: _PLACE.size] = sources
        return self._signed(content + "\0".join(label).encode())

    def read(self, list_id: str) -> ServedList | None:
        """None unless `issue` gave exactly this id."""
        try:
            raw = urlsafe_b64decode(list_id + "==")
        except ValueError:
            return None
        signature, content = raw[:_SIGNATURE_BYTES], raw[_SIGNATURE_BYTES:]
        if not hmac.compare_digest(self._signed(content), list_id):
            return None
        time, _, offset, length = _HEADER.unpack_from(content)
        end = _HEADER.size + _PLACE.size * min(length, PLACES)
        places = content[_HEADER.size : end]
        return ServedList(
            key=signature.hex(),
            time=time,
            label=Label(*content[end:].decode().split("\0")),
            offset=offset,
            checksums=[place & _CHECKSUM_MASK for (place,) in _PLACE.iter_unpack(places)],
            sources=[SOURCES[code if code < len(SOURCES) else 0] for code in places[3::4]],
            is_longer=length > PLACES,
        )

    def _signed(self, content: bytes | bytearray) -> str:
        signer = self._signer.copy()
        signer.update(content)
        return urlsafe_b64encode(signer.digest() + content).rstrip(b"=").decode()
