"""Items' categories, which may stand in several columns and be joined in several ways."""

import re
from collections import Counter
from collections.abc import Iterable

from ucc_trainer.reading.cells import Column
from ucc_trainer.reading.columns import Columns, last_by_item
from ucc_trainer.reading.names import is_named

_COMMA = re.compile(r"(?<!\\),")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
# What a shop system calls the form of a product, which says nothing of what it is.
_PRODUCT_FORMS = "^(simple|variable|variation|configurable|grouped|bundle|virtual|external)\\b"


def read_categories(
    columns: Columns, item: Column, ranks: Iterable[dict[str, Column]]
) -> dict[str, list[str]]:
    """Each item's categories, from all columns of the first rank that has any for it."""
    found: dict[str, list[str]] = {}
    for rank in ranks:
        settled = set(found)
        for name, column in rank.items():
            if is_named(name, ".*type") and column.matches(_PRODUCT_FORMS).any():
                continue
            cells = {
                id_: cell for id_, cell in last_by_item(item, column).items() if id_ not in settled
            }
            if cells:
                columns.use("categories", [name])
            split = split_cells(name, set(cells.values()))
            for id_, cell in cells.items():
                found[id_] = list(dict.fromkeys([*found.get(id_, []), *split[cell]]))
    return found


def split_cells(name: str, cells: set[str], is_list: bool = False) -> dict[str, list[str]]:
    """Each cell's parts. `is_list` says that the column is known to hold several to a cell."""
    at_commas = _is_joined_by_commas(name, cells, is_list)

    def parts(cell: str) -> list[str]:
        if re.fullmatch(r"""\[(['"\[].*)?\]""", cell):  # a list, as Python or JSON writes it
            return [single or double for single, double in _QUOTED.findall(cell)]
        return _COMMA.split(cell) if at_commas else cell.split("|")

    return {
        cell: [part.strip().replace("\\,", ",") for part in parts(cell) if part.strip()]
        for cell in cells
    }


def _is_joined_by_commas(name: str, cells: set[str], is_list: bool) -> bool:
    """`Food, Beverages & Tobacco` is one category, unless its parts are also found apart."""
    if any("|" in cell for cell in cells):
        return False
    if is_list or is_named(name, ".*(categories|tags|genres)"):
        return True
    tops = {cell.partition(">")[0].strip() for cell in cells}
    parts = Counter(part.strip() for top in tops for part in set(_COMMA.split(top)))
    return any(count > 1 for count in parts.values())
