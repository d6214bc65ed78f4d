"""A file's rows as text, whatever its format was."""

from dataclasses import dataclass

import polars as pl

from ucc_trainer.reading.layout import ROW

PART = "\0part"
"""The column of each row's file, in a table that comes from a folder or a zip."""


@dataclass(frozen=True)
class Table:
    cells: pl.DataFrame
    """`ROW`, and text columns under the file's names: all for a catalogue, else those of use."""
    format: str
    header: list[str]
    """The names of all the file's columns."""

    @property
    def names(self) -> list[str]:
        return [name for name in self.cells.columns if name not in (ROW, PART)]

    def where(self, entry: int) -> str:
        """How a message names a row."""
        row = f"Row {self.cells[ROW][entry]}"
        return f"{row} of {self.cells[PART][entry]}" if PART in self.cells else row
