"""Scenarios: sets of list options that are stored under a name, each as one setting."""

from collections.abc import Mapping
from typing import Any

from ucc_model.ranking.query import Query, QueryError
from ucc_model.ranking.syntax import any_of
from ucc_service.store.records import SCENARIO, Setting

Options = dict[str, Any]
"""By the names of `Query`'s fields."""

_ADDING_UP = "exclude", "where", "max_per", "boost", "bury", "pin", "fields"


def scenario_record(name: str, options: Mapping[str, Any] | None) -> Setting:
    """None deletes it."""
    return Setting(SCENARIO + name, options)


def find_scenario(scenarios: Mapping[str, Options], name: str) -> Options:
    if name not in scenarios:
        raise QueryError("scenario", f"There is no scenario {name!r}.")
    return scenarios[name]


def laid_over(stored: Mapping[str, Any], given: Mapping[str, Any]) -> Options:
    """A request adds to a scenario's filters and rules, and replaces its single values."""
    options = {**stored, **given}
    for name in _ADDING_UP:
        if name in stored and name in given:
            options[name] = [*stored[name], *given[name]]
    if stored.get("category") and "category" in given:
        options["where"] = [*options.get("where", ()), any_of("categories", stored["category"])]
    return options


def query_of(options: Options) -> Query:
    """Ids that are given to be sorted all come back, unless `k` says otherwise."""
    if options.get("among") and "k" not in options:
        return Query(**options, k=len(options["among"]))
    return Query(**options)
