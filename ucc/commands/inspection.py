"""`ucc inspect`: how files are understood, in enough detail to notice a misreading."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ucc.commands.input_files import InputFiles
from ucc.commands.terminal import show_lines
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.events import Event
from ucc_model.data.ids import Vocabulary
from ucc_model.errors import UserError
from ucc_trainer.reading.files import Export, ItemsFile, read_items_file
from ucc_trainer.reading.layout import OtherColumnsError
from ucc_trainer.reading.options import ReadOptions
from ucc_trainer.reading.summary import describe_roles, roles_of, some, unused_of, written_time

SHOWN = 5
Found = dict[str, Any]


def inspect_files(file: Path | None, items: Path | None, files: InputFiles, as_json: bool) -> None:
    export, items_file = _read(file, items, files)
    found: Found = {}
    lines: dict[str, str] = {}
    if export:
        titles = export.catalogue.under(items_file.catalogue if items_file else Catalogue()).titles
        found = asdict(export.summary) | _examples(export, titles)
        lines = export.summary.lines() | _example_lines(found)
    if items_file:
        found["catalogue"] = _catalogue(items_file, export)
        lines |= _catalogue_lines(found["catalogue"])
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show_lines(lines)


def _read(
    file: Path | None, items: Path | None, files: InputFiles
) -> tuple[Export | None, ItemsFile | None]:
    if not file and not items:
        raise UserError("Give a file of interactions, --items FILE, or both.")
    try:
        export = files.interactions(file) if file else None
    except OtherColumnsError:
        if file and not items and (alone := _as_catalogue(file, files.given)):
            return None, alone
        raise
    known_ids = export.events.item_ids if export else ()
    return export, files.items(items, known_ids) if items else None


def _as_catalogue(file: Path, options: ReadOptions) -> ItemsFile | None:
    """A file with no users is a catalogue if it describes its items, and has each only once."""
    try:
        found = read_items_file(file, options)
    except UserError:
        return None
    item, catalogue = found.rows.item, found.catalogue
    describes = catalogue.titles or catalogue.categories
    return found if describes and len(item.values) == item.count and not options.columns else None


def _examples(export: Export, titles: dict[str, str]) -> Found:
    events = export.events
    counts = np.bincount(events.item)
    frequent = {
        events.item_ids[row]: int(counts[row])
        for row in np.argsort(-counts, kind="stable")[: 2 * SHOWN]
    }
    return {
        "first_rows": [events[entry]._asdict() for entry in range(min(SHOWN, len(events)))],
        "frequent_items": [
            {"item_id": id_, "rows": rows, "title": titles.get(id_)}
            for id_, rows in frequent.items()
        ],
    }


def _example_lines(found: Found) -> dict[str, str]:
    frequent = (
        f"{each['rows']:,} rows of {each['item_id']!r}"
        + f": {each['title']!r}" * bool(each["title"])
        for each in found["frequent_items"]
    )
    return {
        "First rows": "\n".join(_describe(Event(**row)) for row in found["first_rows"]),
        "Most frequent": "\n".join(frequent),
    }


def _describe(event: Event) -> str:
    parts = [
        f"user {event.user_id!r}" if event.user_id else "a guest",
        f"item {event.item_id!r}",
        event.type,
        written_time(event.time),
        event.order_id and f"order {event.order_id!r}",
        event.quantity and f"quantity {event.quantity:g}",
    ]
    return ", ".join(str(part) for part in parts if part)


def _catalogue(items_file: ItemsFile, export: Export | None) -> Found:
    catalogue, columns = items_file.catalogue, items_file.rows.columns
    listed, every = catalogue.listed or [], set(items_file.rows.item.values)
    found: Found = {
        "format": columns.table.format,
        "columns": roles_of(columns),
        "unused_columns": unused_of(columns),
        "attributes": {
            name: " or ".join(sorted(column.kinds))
            for name, column in catalogue.attributes.by_row(Vocabulary()).items()
        },
        "items": len(listed),
        "titles": sum(id_ in catalogue.titles for id_ in listed),
        "with categories": sum(id_ in catalogue.categories for id_ in listed),
        "withdrawn or out of stock": len(every) - len(listed),
        "first_items": [
            {
                "item_id": id_,
                "title": catalogue.titles.get(id_),
                "categories": catalogue.categories.get(id_, []),
            }
            for id_ in listed[:SHOWN]
        ],
    }
    if export:
        ids = export.events.item_ids
        absent = [id_ for id_ in ids if id_ not in every]
        found["with interactions"] = len(set(listed).intersection(ids))
        found["match"] = {"found": len(ids) - len(absent), "of": len(ids), "absent": absent[:SHOWN]}
    return found


def _catalogue_lines(found: Found) -> dict[str, str]:
    counts = (f"{count:,} {name}" for name, count in found.items() if isinstance(count, int))
    items = (", ".join(map(repr, each.values())) for each in found["first_items"])
    lines = {
        "Catalogue": ", ".join(counts),
        "Its columns": describe_roles(found["columns"]),
        "Attributes": some([f"{name} ({kind})" for name, kind in found["attributes"].items()]),
        "First items": "\n".join(items),
    }
    if match := found.get("match"):
        lines["Ids match"] = (
            f"{match['found']:,} of the interactions' {match['of']:,} items are in it"
        )
        lines["Ids match"] += f". Absent are such as {match['absent']}" * bool(match["absent"])
    return {name: text for name, text in lines.items() if text}
