"""Commands that make or score models. They import late, so that a base install can serve."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from ucc.commands.options import (
    DEFAULT_HOME,
    File,
    HomeDir,
    ItemsFile,
    Json,
    Keep,
    Port,
)
from ucc.commands.reading_options import with_reading_options
from ucc.commands.terminal import out
from ucc_model.errors import UserError
from ucc_service.home import Home

if TYPE_CHECKING:
    from ucc_trainer.reading.options import ReadOptions

app = Typer()


@app.command()
@with_reading_options
def train(
    file: Annotated[Path | None, Argument(exists=True, help="Default: the stored history.")] = None,
    append: Annotated[bool, Option("--append", help="Merge FILE into the stored history.")] = False,
    items: ItemsFile = None,
    preset: Annotated[str, Option(help="auto, fast, best or paper.")] = "auto",
    settings: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE")] = None,
    search: Annotated[
        bool, Option("--search", help="Tune again, and do not reuse the last settings.")
    ] = False,
    fresh: Annotated[
        bool, Option("--fresh", help="Train from the start, and do not update the live model.")
    ] = False,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    seed: Annotated[int, Option(min=0)] = 0,
    keep: Keep = 5,
    home: HomeDir = DEFAULT_HOME,
    *,
    options: "ReadOptions",
) -> None:
    """Train a model and publish it. Live events always count."""
    from ucc.commands.training import Request, train_and_publish
    from ucc_trainer.fitting.fitter import follow_rank_zero
    from ucc_trainer.fitting.settings import parse_settings
    from ucc_trainer.train import Plan

    follow_rank_zero(device)
    plan = Plan(preset, parse_settings(settings or []), seed=seed)
    request = Request(file, items, append, options, plan, search, device, keep, fresh)
    train_and_publish(Home(home), request)


@app.command("items")
@with_reading_options
def apply_items(
    items: Annotated[Path, Argument(exists=True, metavar="FILE", help="The whole catalogue.")],
    force: Annotated[bool, Option("--force", help="Even if it has far fewer items.")] = False,
    home: HomeDir = DEFAULT_HOME,
    *,
    options: "ReadOptions",
) -> None:
    """Apply a new items file to the service, with no training."""
    from ucc.commands.items import apply_items_file

    apply_items_file(Home(home), items, options, force)


@app.command()
@with_reading_options
def inspect(
    file: Annotated[
        Path | None, Argument(exists=True, help="Interactions, or a catalogue alone.")
    ] = None,
    items: ItemsFile = None,
    as_json: Json = False,
    home: HomeDir = DEFAULT_HOME,
    *,
    options: "ReadOptions",
) -> None:
    """Show how a file is read, without training."""
    from ucc.commands.input_files import InputFiles
    from ucc.commands.inspection import inspect_files

    inspect_files(file, items, InputFiles.of(Home(home), options), as_json)


@app.command()
@with_reading_options
def evaluate(
    file: File,
    as_json: Json = False,
    home: HomeDir = DEFAULT_HOME,
    *,
    options: "ReadOptions",
) -> None:
    """Score the live model against held-out interactions."""
    from ucc.commands import evaluation
    from ucc.commands.input_files import InputFiles
    from ucc_service.runtime.state import current_state
    from ucc_trainer.evaluation.report import scores_as_json, scores_table

    state = current_state(Home(home))
    held_out = InputFiles.of(Home(home), options).interactions(file)
    result = evaluation.evaluate(state, held_out.events)
    if as_json:
        counts = {
            "model": state.model.version,
            "protocol": result.protocol,
            "lists": result.lists,
            "users": result.users,
            "already_known": result.already_known,
        }
        print(json.dumps(counts | scores_as_json(result.scores), indent=2))
    else:
        out.print(
            f"Model {state.model.version} on {result.lists:,} lists of {result.users:,} users, "
            f"by {result.protocol}. "
            f"{result.already_known:,} pairs that it already knew were left out."
        )
        out.print(scores_table({"live": result.scores}))


@app.command()
def demo(
    data: Annotated[
        Path | None, Argument(exists=True, dir_okay=False, help="Default: sample data.")
    ] = None,
    port: Port = 8000,
    home: HomeDir = DEFAULT_HOME,
) -> None:
    """Make sample data, train and serve, apart from your real data."""
    from ucc.commands.demo import run_demo

    run_demo(Home(home), data, port)


@app.command()
def sample(folder: Path, home: HomeDir = DEFAULT_HOME) -> None:
    """Write the demo's orders.csv and items.csv into a new folder."""
    from ucc.commands.sample import write_sample

    if any(folder.glob("*")):
        raise UserError(f"{folder} is not empty.")
    out.print(*write_sample(folder), sep="\n")


@app.command()
def dataset(
    name: Annotated[str, Argument(help="yelp2018, gowalla, amazon-book or movielens-small.")],
    folder: Annotated[
        Path, Option("--out", help="It goes into a folder of its name in here.")
    ] = Path("data"),
    mirror: Annotated[str | None, Option(metavar="URL", help="In place of its home.")] = None,
    home: HomeDir = DEFAULT_HOME,
) -> None:
    """Download a public data set and check it."""
    from ucc.commands.datasets import DATASETS, download

    known = [each for each in DATASETS if each.startswith(name.lower())]
    if len(known) != 1:
        raise UserError(f"There is no data set {name!r}. Use {', '.join(DATASETS)}.")
    download(DATASETS[known[0]], folder / known[0], mirror)
    out.print(f"Saved in {folder / known[0]}. Credit: {DATASETS[known[0]].credit}")
