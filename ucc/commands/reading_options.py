"""The options for reading files, declared once for all the commands that do."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ucc_model.errors import UserError

if TYPE_CHECKING:
    from ucc_trainer.reading.options import ReadOptions

ROLES = [
    *("user", "item", "time", "type", "rating", "quantity"),
    *("order", "status", "undone", "title", "categories"),
]
_HEADER = "Names for the columns of a file with no header row."
_QUERY = "Reshape the table, which is called file and is all text."

# By parameter name: the value's placeholder, and the help.
_FILE_OPTIONS = {
    **{f"{role}_column": ("NAME", "The column's name, or none.") for role in ROLES},
    "date_order": ("dmy|mdy|ymd", "For dates like 01/02/2024."),
    "rating_scale": ("LOW-HIGH", "A rating outside the scale counts as none."),
    "guest_id": ("ID", "The user id that stands for every guest, or none."),
    "separator": ("TEXT", "What stands between the cells. A tab is \\t."),
    "header": ("NAME,...", _HEADER),
    "query": ("SQL", _QUERY),
    "afresh": ("", "Do without the last training's reading options."),
}
_ITEMS_OPTIONS = {
    "items_column": ("ROLE=NAME", "A role's column, or none. Repeatable."),
    "items_separator": ("TEXT", "What stands between the cells."),
    "items_header": ("NAME,...", _HEADER),
    "items_query": ("SQL", _QUERY),
}
_NOT_TEXT = {"items_column": (list[str] | None, None), "afresh": (bool, False)}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees each reading option, and the command gets them together as `options`."""
    signature = inspect.signature(command)
    own = [each for each in signature.parameters.values() if each.name != "options"]
    of_file = (
        _FILE_OPTIONS if "file" in signature.parameters else {"afresh": _FILE_OPTIONS["afresh"]}
    )
    added = _parameters(of_file, "Reading the file")
    if "items" in signature.parameters:
        added += _parameters(_ITEMS_OPTIONS, "Reading the items file")

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {each.name: arguments.pop(each.name) for each in added}
        command(**arguments, options=_read_options(given))

    run.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
    return run


def _parameters(options: dict[str, tuple[str, str]], panel: str) -> list[inspect.Parameter]:
    parameters = []
    for name, (metavar, help_) in options.items():
        kind, default = _NOT_TEXT.get(name, (str | None, None))
        flag = "--" + name.replace("_", "-")
        option = Option(flag, metavar=metavar, help=help_, rich_help_panel=panel)
        annotation = Annotated[kind, option]  # type: ignore[valid-type]
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, keyword, default=default, annotation=annotation))
    return parameters


def _read_options(given: dict[str, Any]) -> "ReadOptions":
    from ucc_trainer.reading.names import ITEM_ROLES
    from ucc_trainer.reading.options import ReadOptions

    columns = {role: name for role in ROLES if (name := given.pop(f"{role}_column", None))}
    item_columns = dict(each.partition("=")[::2] for each in given.pop("items_column", None) or ())
    if item_columns.keys() - ITEM_ROLES.keys() or not all(item_columns.values()):
        raise UserError(
            f"--items-column takes ROLE=NAME, where ROLE is one of {', '.join(ITEM_ROLES)}."
        )
    others = {name.replace("items_", "item_"): value for name, value in given.items()}
    return ReadOptions(columns, item_columns, **others)
