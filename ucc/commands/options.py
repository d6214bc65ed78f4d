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
File = Annotated[Path, Argument(exists=True, help="Interactions.")]
ItemsFile = Annotated[
    Path | None,
    Option(exists=True, help="The catalogue: item_id, title, categories and any attributes."),
]
