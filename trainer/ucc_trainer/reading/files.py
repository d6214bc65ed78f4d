"""An export of interactions, or a catalogue of items, and a summary of how it was read."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ucc_model.data.catalogue import Catalogue
from ucc_model.data.effects import Effects
from ucc_model.data.events import Events
from ucc_model.errors import UserError
from ucc_trainer.reading.cells import BadCellError
from ucc_trainer.reading.columns import Columns
from ucc_trainer.reading.interactions import read_rows
from ucc_trainer.reading.items import ItemRows, read_catalogue, read_item_rows
from ucc_trainer.reading.layout import Layout
from ucc_trainer.reading.options import ReadOptions as ReadOptions
from ucc_trainer.reading.summary import Summary as Summary
from ucc_trainer.reading.summary import summarise
from ucc_trainer.reading.tables import read_table
from ucc_trainer.reading.times import has_zones


@dataclass(frozen=True)
class Export:
    header: list[str]
    events: Events
    """An entry for each row that has an item, in the file's order."""
    catalogue: Catalogue
    summary: Summary
    has_zones: bool
    """Its times are epoch numbers or name their zone, so they are not local ones."""


@dataclass(frozen=True)
class ItemsFile:
    catalogue: Catalogue
    rows: ItemRows
    """All the file's columns, those that the catalogue does not use too."""


def read_interactions(path: Path, options: ReadOptions, effects: Effects | None = None) -> Export:
    """`effects` bears on the summary only. The events keep their types, whatever those mean."""
    with _opened(path, Layout.of_interactions(options)) as columns:
        read = read_rows(columns, options)
    summary = summarise(read, columns, effects or Effects())
    return Export(columns.table.header, read.events, read.catalogue, summary, has_zones(columns))


def read_items_file(path: Path, options: ReadOptions, known_ids: Collection[str] = ()) -> ItemsFile:
    """`known_ids` are the interactions' items, which tell which of several ids is meant."""
    with _opened(path, Layout.of_items(options)) as columns:
        rows = read_item_rows(columns, known_ids)
        return ItemsFile(read_catalogue(rows), rows)


@contextmanager
def _opened(path: Path, layout: Layout) -> Iterator[Columns]:
    """The file's columns. Errors within name the file, and the row if they have one."""
    try:
        table = read_table(path, layout)
        yield Columns(table, layout)
    except BadCellError as error:
        raise UserError(f"{path}: {table.where(error.entry)}: {error}") from None
    except UserError as error:
        raise type(error)(f"{path}: {error}") from None
