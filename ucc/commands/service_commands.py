"""Commands that run a service. They import late, because `serve` sets thread limits first."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from ucc.commands.options import DEFAULT_HOME, HomeDir, ItemsFile, Json, Keep, Port
from ucc.commands.terminal import err, out, show_lines
from ucc_model.errors import UserError
from ucc_model.ranking.query import ListKind
from ucc_service.home import Home

app = Typer()


@app.command()
def serve(
    host: str = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, Option(min=1, envvar="UCC_WORKERS")] = 1,
    open_reads: Annotated[
        bool,
        Option(
            "--open-reads", envvar="UCC_OPEN_READS", help="Listen beyond loopback with no read key."
        ),
    ] = False,
    root_path: Annotated[
        str, Option(envvar="UCC_ROOT_PATH", help="The prefix that your proxy strips, like /recs.")
    ] = "",
    home: HomeDir = DEFAULT_HOME,
) -> None:
    """Serve the live model."""
    from ucc_service import server

    server.serve(home, host, port, workers, open_reads, root_path)


@app.command()
def export(
    target: Annotated[Path, Option("--out", dir_okay=False, help="A .csv or .parquet file.")],
    k: Annotated[int | None, Option(min=1, help="Default: the scenario's, or 20.")] = None,
    titles: Annotated[bool, Option("--titles", help="Add a title column.")] = False,
    scenario: Annotated[str | None, Option(help="Stored options, to which these add.")] = None,
    kind: Annotated[ListKind | None, Option(help="Another list than the personal one.")] = None,
    category: Annotated[list[str] | None, Option(help="Only items in any of these.")] = None,
    exclude: Annotated[list[str] | None, Option(help="An item id to leave out.")] = None,
    where: Annotated[list[str] | None, Option(help="Such as 'price<20'.")] = None,
    max_per: Annotated[list[str] | None, Option(help="Such as brand:2.")] = None,
    boost: Annotated[list[str] | None, Option(help="Such as brand=Acme:2.")] = None,
    bury: Annotated[list[str] | None, Option(help="Such as 'stock<3'.")] = None,
    pin: Annotated[list[str] | None, Option(help="ITEM_ID:PLACE.")] = None,
    fields: Annotated[list[str] | None, Option(help="A column to add, such as price.")] = None,
    offset: Annotated[int | None, Option(min=0, help="How many places to skip.")] = None,
    include_seen: Annotated[bool, Option("--include-seen", help="Let seen items in.")] = False,
    explain: Annotated[bool, Option("--explain", help="Add a reason column.")] = False,
    home: HomeDir = DEFAULT_HOME,
) -> None:
    """Write everyone's list to a file. The options are those of the API's lists."""
    from ucc.commands.export import export as write
    from ucc_service.runtime.state import current_state

    options = {
        **{"k": k, "scenario": scenario, "kind": kind, "offset": offset, "category": category},
        **{"exclude": exclude, "where": where, "max_per": max_per, "boost": boost, "bury": bury},
        **{"pin": pin, "include_seen": include_seen or None, "explain": explain or None},
        "fields": ["title"] * titles + (fields or []),
    }
    given = {name: value for name, value in options.items() if value is not None}
    users = write(current_state(Home(home)), target, given)
    out.print(f"Wrote the lists of {users:,} users to {target}.")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def schedule(
    context: Context,
    source: Annotated[
        Path | None,
        Option("--export", exists=True, help="A file, or a folder whose newest file is read."),
    ] = None,
    items: ItemsFile = None,
    every: Annotated[str, Option(envvar="UCC_RETRAIN_EVERY", help="Such as 30m, 6h or 1d.")] = "6h",
    first: Annotated[
        bool, Option("--first", help="Only train if there is no model, and then stop.")
    ] = False,
    home: HomeDir = DEFAULT_HOME,
) -> None:
    """Retrain at intervals, when there is new data. Other options go to `ucc train`."""
    from ucc.commands.schedule import run_schedule, train_if_new
    from ucc_model.data.seen import seconds
    from ucc_service.runtime.state import require_release
    from ucc_service.store.store import Store

    if first:
        with Store(Home(home)) as store:
            if not store.release():
                train_if_new(Home(home), source, items, context.args)
            require_release(Home(home), store)
    elif 1 <= seconds(every) <= seconds("52w"):
        run_schedule(Home(home), source, items, seconds(every), context.args)
    else:
        raise UserError("--every must be from 1s to 52w.")


@app.command()
def models(as_json: Json = False, home: HomeDir = DEFAULT_HOME) -> None:
    """List the models, newest first, with the reason for any refusal."""
    from ucc_service.releases.promotion import model_statuses
    from ucc_service.store.store import Store

    with Store(Home(home)) as store:
        found = model_statuses(Home(home), store)
    if as_json:
        rows = [{"status": e.status, "reason": e.reason, **asdict(e.manifest)} for e in found]
        print(json.dumps(rows, indent=2))
        return
    for each in found:
        manifest = each.manifest
        recall = "not validated" if each.recall is None else f"Recall@20 {each.recall:.4f}"
        out.print(
            f"{manifest.version}  {each.status:<8}  {manifest.preset:<5}  "
            f"{manifest.interactions:,} interactions  {recall}  {each.reason}".rstrip()
        )
    if not found:
        out.print(f"There is no model in {home}.")


@app.command()
def promote(
    version: Annotated[str | None, Argument(help="Default: the newest.")] = None,
    home: HomeDir = DEFAULT_HOME,
) -> None:
    """Make a model live even if it was refused, and end a rollback's hold."""
    from ucc_service.releases import promotion
    from ucc_service.store.store import Store, StoreDamagedError, StoreLostError

    try:
        store = Store(Home(home))
    except StoreDamagedError:
        raise
    except StoreLostError:
        with Home(home).at_rest("going on with a store that has lost changes"):
            store = Store(Home(home), accept_loss=True)
        err.print("The store had lost changes. Send hides, titles, settings and erasures again.")
    with store:
        out.print(f"Model {promotion.promote(Home(home), store, version)} is live.")


@app.command()
def rollback(home: HomeDir = DEFAULT_HOME) -> None:
    """Go back to the previous model, and to the history and catalogue that files replaced."""
    from ucc_service.releases import promotion
    from ucc_service.store.store import Store

    with Store(Home(home)) as store:
        out.print(f"Model {promotion.rollback(Home(home), store)} is live. {promotion.HELD}")


@app.command()
def prune(keep: Keep = 5, home: HomeDir = DEFAULT_HOME) -> None:
    """Delete old models, sparing the live and the previous one. Each training does this too."""
    from ucc_service.releases import promotion
    from ucc_service.store.store import Store

    with Store(Home(home)) as store:
        out.print(f"Deleted: {', '.join(promotion.prune(Home(home), store, keep)) or 'nothing'}.")


@app.command()
def backup(path: Annotated[Path, Argument(dir_okay=False)], home: HomeDir = DEFAULT_HOME) -> None:
    """Save the home to one file, while the service runs."""
    from ucc_service.store.backup import backup as save
    from ucc_service.store.store import Store

    with Store(Home(home)) as store:
        save(Home(home), store, path)
    out.print(f"Saved to {path}.")


@app.command()
def restore(
    path: Annotated[Path, Argument(exists=True, dir_okay=False)],
    replace: Annotated[bool, Option("--replace", help="Discard what the home holds now.")] = False,
    home: HomeDir = DEFAULT_HOME,
) -> None:
    """Fill a home from a backup."""
    from ucc_service.store.backup import restore as load

    load(Home(home), path, replace)
    out.print(f"Restored into {home}.")


@app.command()
def key(home: HomeDir = DEFAULT_HOME) -> None:
    """Show the admin key."""
    print(Home(home).admin_key())


@app.command()
def seen(
    rules: Annotated[
        list[str] | None,
        Argument(metavar="[TYPE=DURATION]...", help="Such as purchase=30d view=never."),
    ] = None,
    home: HomeDir = DEFAULT_HOME,
) -> None:
    """Show or set how long each type of event keeps an item off a user's lists."""
    from ucc_service.runtime.seen import change_rules
    from ucc_service.store.store import Store

    changes = {type_: duration.lower() for type_, duration in _pairs(rules).items()}
    with Store(Home(home)) as store:
        show_lines(change_rules(store, changes).written)


@app.command()
def types(
    choices: Annotated[
        list[str] | None,
        Argument(metavar="[NAME=EFFECT]...", help="like, undo, dislike, seen or ignore."),
    ] = None,
    home: HomeDir = DEFAULT_HOME,
) -> None:
    """Show or set what each type of event does, in files and over HTTP alike."""
    from ucc_service.runtime.event_types import change_effects
    from ucc_service.store.store import Store

    with Store(Home(home)) as store:
        effects = change_effects(store, _pairs(choices))
    show_lines({type_: str(effects.of(type_)) for type_ in effects.named})
    out.print("Any other type is an undo if it speaks of a return, refund, cancellation, failure")
    out.print("or removal, and else a like.")


def _pairs(arguments: list[str] | None) -> dict[str, str]:
    """From arguments like NAME=VALUE."""
    pairs = [argument.rpartition("=")[::2] for argument in arguments or ()]
    for name, value in pairs:
        if not name.strip():
            raise UserError(f"{value!r} needs a type of event, and = after it.")
    return dict(pairs)
