"""Commands that make or score models. They import late, so that a base install can serve."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

from ucc.commands.options import (
    DEFAULT_HOME,
    Column,
    DateOrder,
    File,
    HomeDir,
    ItemsColumns,
    ItemsFile,
    Json,
    Keep,
    Port,
)
from ucc.commands.terminal import out, show_lines
from ucc_model.errors import UserError
from ucc_service.home import Home

if TYPE_CHECKING:
    from ucc_trainer.reading.files import ReadOptions

app = Typer()


@app.command()
def train(
    context: Context,
    file: Annotated[
        Path | None, Argument(exists=True, dir_okay=False, help="Default: the stored history.")
    ] = None,
    append: Annotated[bool, Option("--append", help="Merge FILE into the stored history.")] = False,
    items: ItemsFile = None,
    preset: Annotated[str, Option(help="auto, fast, best or paper.")] = "auto",
    settings: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE")] = None,
    search: Annotated[
        bool, Option("--search", help="Tune again, and do not reuse the last settings.")
    ] = False,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    seed: Annotated[int, Option(min=0)] = 0,
    keep: Keep = 5,
    home: HomeDir = DEFAULT_HOME,
    user_column: Column = None,
    item_column: Column = None,
    time_column: Column = None,
    type_column: Column = None,
    rating_column: Column = None,
    quantity_column: Column = None,
    title_column: Column = None,
    categories_column: Column = None,
    date_order: DateOrder = None,
    items_column: ItemsColumns = None,
) -> None:
    """Train a model and publish it. Live events always count."""
    from ucc.commands.training import Request, train_and_publish
    from ucc_trainer.fitting.fitter import follow_rank_zero
    from ucc_trainer.fitting.settings import parse_settings
    from ucc_trainer.train import Plan

    follow_rank_zero(device)
    plan = Plan(preset, parse_settings(settings or []), seed=seed)
    train_and_publish(
        Home(home), Request(file, items, append, _read_options(context), plan, search, device, keep)
    )


@app.command()
def inspect(
    context: Context,
    file: File,
    items: ItemsFile = None,
    as_json: Json = False,
    home: HomeDir = DEFAULT_HOME,
    user_column: Column = None,
    item_column: Column = None,
    time_column: Column = None,
    type_column: Column = None,
    rating_column: Column = None,
    quantity_column: Column = None,
    title_column: Column = None,
    categories_column: Column = None,
    date_order: DateOrder = None,
    items_column: ItemsColumns = None,
) -> None:
    """Show how a file is read, without training."""
    from ucc_trainer.reading.files import read_interactions, read_items

    options = _read_options(context)
    export = read_interactions(file, options)
    found, lines = asdict(export.summary), export.summary.lines()
    if items:
        catalogue = read_items(items, options)
        counts = found["catalogue"] = {
            "items": len(catalogue.listed or ()),
            "titles": len(catalogue.titles),
            "with categories": len(catalogue.categories),
            "with interactions": len(
                set(catalogue.listed or ()).intersection(export.history.item_ids)
            ),
        }
        lines["Catalogue"] = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show_lines(lines)


@app.command()
def evaluate(
    context: Context,
    file: File,
    as_json: Json = False,
    home: HomeDir = DEFAULT_HOME,
    user_column: Column = None,
    item_column: Column = None,
    type_column: Column = None,
    rating_column: Column = None,
    quantity_column: Column = None,
) -> None:
    """Score the live model against held-out interactions."""
    from ucc.commands import evaluation
    from ucc_service.runtime.state import current_state
    from ucc_trainer.evaluation.report import scores_as_json, scores_table
    from ucc_trainer.reading.files import read_interactions

    state = current_state(Home(home))
    options = _read_options(context, time="none", title="none", categories="none")
    result = evaluation.evaluate(state, read_interactions(file, options).history)
    if as_json:
        counts = {
            "model": state.model.version,
            "users": result.users,
            "already_known": result.already_known,
        }
        print(json.dumps(counts | scores_as_json(result.scores), indent=2))
    else:
        out.print(
            f"Model {state.model.version} on {result.users:,} users. "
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


def _read_options(context: Context, **fixed: str) -> "ReadOptions":
    from ucc_trainer.reading.columns import INTERACTION_ROLES, ITEM_ROLES
    from ucc_trainer.reading.files import ReadOptions

    given = context.params
    columns = {role: name for role in INTERACTION_ROLES if (name := given.get(f"{role}_column"))}
    item_columns = dict(each.partition("=")[::2] for each in given.get("items_column") or ())
    if item_columns.keys() - ITEM_ROLES.keys() or not all(item_columns.values()):
        raise UserError(
            f"--items-column takes ROLE=NAME, where ROLE is one of {', '.join(ITEM_ROLES)}."
        )
    return ReadOptions(columns | fixed, item_columns, given.get("date_order"))
