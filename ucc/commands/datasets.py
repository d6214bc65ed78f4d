"""Public data sets, from their homes."""

import hashlib
import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx

from ucc_model.durable import move_durably
from ucc_model.errors import UserError

LIGHTGCN = "https://raw.githubusercontent.com/gusye1234/LightGCN-PyTorch/master/data"
GROUPLENS = "https://files.grouplens.org/datasets/movielens"


@dataclass(frozen=True)
class Dataset:
    home: str
    paths: tuple[str, ...]
    md5: dict[str, str | None]
    """The files to keep. None where no checksum is known."""
    credit: str


def _split(name: str, train: str, test: str | None, credit: str) -> Dataset:
    paths = f"{name}/train.txt", f"{name}/test.txt"
    return Dataset(
        LIGHTGCN,
        paths,
        {"train.txt": train, "test.txt": test},
        f"{credit}; split by Wang et al. and He et al. For research use.",
    )


DATASETS = {
    "yelp2018": _split(
        "yelp2018", "1b8b5d22a227e01d6de002c53d32b4c4", None, "Yelp Dataset Challenge 2018"
    ),
    "gowalla": _split(
        "gowalla", "5eec1eb2edb8dd648377d348b8e136cf", None, "Cho, Myers and Leskovec"
    ),
    "amazon-book": _split(
        "amazon-book", "c916ecac04ca72300a016228258b41ed", None, "Amazon reviews, He and McAuley"
    ),
    "movielens-small": Dataset(
        GROUPLENS,
        ("ml-latest-small.zip",),
        {"ratings.csv": None, "movies.csv": None, "README.txt": None},
        "GroupLens (Harper and Konstan). Its README.txt has the terms.",
    ),
}


def download(dataset: Dataset, folder: Path, mirror: str | None = None) -> None:
    """Nothing is written unless every file has come and passed its check."""
    files = {
        name: content
        for path in dataset.paths
        for name, content in _fetch(f"{mirror or dataset.home}/{path}")
    }
    for name, expected in dataset.md5.items():
        if not files.get(name):
            raise UserError(f"The download holds no {name}.")
        found = hashlib.md5(files[name], usedforsecurity=False).hexdigest()
        if expected not in (None, found):
            raise UserError(f"{name} has the MD5 {found}, and should have {expected}.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in dataset.md5:
        partial = folder / f"{name}.partial"
        partial.write_bytes(files[name])
        move_durably(partial, folder / name)


def _fetch(url: str) -> Iterator[tuple[str, bytes]]:
    try:
        content = httpx.get(url, follow_redirects=True, timeout=60).raise_for_status().content
        if url.endswith(".zip"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            yield from ((Path(name).name, archive.read(name)) for name in archive.namelist())
        else:
            yield url.rpartition("/")[2], content
    except (httpx.HTTPError, zipfile.BadZipFile) as error:
        raise UserError(f"Cannot download {url}: {error}") from None
