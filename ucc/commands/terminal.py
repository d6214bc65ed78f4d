"""Results go to standard output and progress to standard error. Users' text stays text."""

from collections.abc import Mapping

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def progress_bars() -> Progress:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    return Progress(*columns, console=err, redirect_stdout=False, refresh_per_second=4)


def show_lines(lines: Mapping[str, str]) -> None:
    for name, text in lines.items():
        out.print(f"{name:<13} {text}".replace("\n", "\n" + " " * 14))
