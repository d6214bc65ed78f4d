"""From a path to the bytes of each table in it: one file, gzip, a zip, or a folder of parts."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO

from ucc_model.errors import UserError

MAX_BYTES = 2 * 2**30
MAX_LINE = 64 * 2**20
# Exports pack 3 to 50 times, and deflate stops near 1,000, which is what a bomb uses.
MAX_PACKING, ANY_PACKING_BELOW = 200, 64 * 2**20
# More than this is measured before it is held, so that a refusal takes little memory.
HELD_UNMEASURED = 128 * 2**20
BLOCK = 2**20
GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_NOT_A_TABLE = re.compile(
    r"(^|/)([._~]|readme|licen[cs]e|manifest|thumbs\.db|desktop\.ini)|\.(md|pdf|html?|crc|png|jpg)$",
    re.IGNORECASE,
)


def read_parts(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each table's name within the folder or zip, or "" for a single file, and its bytes."""
    total = 0
    for name, raw in _folder(path) if path.is_dir() else _file(path):
        if raw.startswith(GZIP):
            raw = _gunzip(raw)
        total += len(raw)
        require_within_limit(total)
        if raw and not raw.isspace():
            yield name, raw


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def require_within_limit(size: int, packed_size: int | None = None) -> None:
    if size > MAX_BYTES:
        raise UserError(f"It is over the limit of {MAX_BYTES // 2**30} GiB, unpacked.")
    if packed_size and size > max(ANY_PACKING_BELOW, MAX_PACKING * packed_size):
        raise UserError(
            f"It unpacks to over the limit of {MAX_PACKING} times its size. "
            "If it is a real export, unpack it first."
        )


def require_short_lines(file: IO[bytes]) -> None:
    """Jumps ahead by the limit and looks back for a line's end, so it reads little of the file."""
    size, start = file.seek(0, io.SEEK_END), 0
    while size - start > MAX_LINE:
        for offset in reversed(range(start, start + MAX_LINE, BLOCK)):
            file.seek(offset)
            block = file.read(BLOCK)
            if (end := max(block.rfind(b"\n"), block.rfind(b"\r"))) >= 0:
                start = offset + end + 1
                break
        else:
            raise UserError(
                f"It has a line over the limit of {MAX_LINE // 2**20} MiB. "
                "Save it with a line for each row."
            )


def _folder(folder: Path) -> Iterator[tuple[str, bytes]]:
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    tables = _tables_among(names)
    require_within_limit(sum((folder / name).stat().st_size for name in tables))
    for name in tables:
        for member, raw in _file(folder / name):
            yield PurePath(name, member).as_posix(), raw


def _file(path: Path) -> Iterator[tuple[str, bytes]]:
    require_within_limit(path.stat().st_size)
    raw = path.read_bytes()
    if not raw.startswith(ZIP) or is_workbook(archive := zipfile.ZipFile(io.BytesIO(raw))):
        yield "", raw
        return
    # zipfile never unpacks more than the size that a member declares.
    require_within_limit(sum(member.file_size for member in archive.filelist), len(raw))
    if any(member.flag_bits & 1 for member in archive.filelist):
        raise UserError("It is a zip with a password. Unpack it first.")
    for name in _tables_among([each.filename for each in archive.filelist if not each.is_dir()]):
        yield name, archive.read(name)


def _tables_among(names: list[str]) -> list[str]:
    return sorted(name for name in names if not _NOT_A_TABLE.search(name))


def _gunzip(raw: bytes) -> bytes:
    packed, held, size = io.BytesIO(raw), io.BytesIO(), 0
    with gzip.GzipFile(fileobj=packed) as stream:
        while block := stream.read(BLOCK):
            size += len(block)
            require_within_limit(size, packed.tell())
            if size <= HELD_UNMEASURED:
                held.write(block)
        if size <= HELD_UNMEASURED:
            return held.getvalue()
        held.close()
        stream.seek(0)
        return stream.read(size)
