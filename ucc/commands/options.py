"""Command-line options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_HOME = Path("ucc-data")

HomeDir = Annotated[
    Path,
    Option("--home", envvar="UCC_HOME", file_okay=False, help="The folder that holds all state."),
]
Port = Annotated[int, Option(min=1, max=65535)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Keep = Annotated[
    int, Option(min=1, envvar="UCC_KEEP_MODELS", help="How many of the newest models to keep.")
]
File = Annotated[Path, Argument(exists=True, dir_okay=False, help="Interactions.")]
ItemsFile = Annotated[
    Path | None,
    Option(exists=True, dir_okay=False, help="The catalogue: item_id, title, categories."),
]

_READING = "Reading the file"
Column = Annotated[
    str | None, Option(metavar="NAME", help="The column's name, or none.", rich_help_panel=_READING)
]
DateOrder = Annotated[
    str | None,
    Option(metavar="dmy|mdy|ymd", help="For dates like 01/02/2024.", rich_help_panel=_READING),
]
ItemsColumns = Annotated[
    list[str] | None,
    Option(
        metavar="ROLE=NAME",
        help="The items file's item, title or categories column.",
        rich_help_panel=_READING,
    ),
]
