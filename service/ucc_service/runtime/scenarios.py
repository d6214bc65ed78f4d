"""Scenarios: sets of list options that are stored under a name, each as one setting."""

from collections.abc import Mapping
from typing import Any

from ucc_model.ranking.query import Query, QueryError
from ucc_model.ranking.syntax import any_of
from ucc_service.results.list_ids import Label
from ucc_service.runtime.state import State
from ucc_service.store.records import SCENARIO, Setting

Options = dict[str, Any]
"""By the names of `Query`'s fields."""

_ADDING_UP = "exclude", "where", "max_per", "boost", "bury", "pin", "fields"
_NO_SCENARIO = Label()


def scenario_record(name: str, options: Mapping[str, Any] | None) -> Setting:
    """None deletes it."""
    return Setting(SCENARIO + name, options)


def find_scenario(scenarios: Mapping[str, Options], name: str) -> Options:
    """Its own options, without any variant's."""
    if name not in scenarios:
        raise QueryError("scenario", f"There is no scenario {name!r}.")
    return own_options(scenarios[name])


def own_options(scenario: Mapping[str, Any]) -> Options:
    options = dict(scenario)
    options.pop("variants", None)
    options.pop("goal", None)
    return options


def with_scenario(state: State, options: Options) -> tuple[Label, Options]:
    """What a list is counted under, and its options with those of its scenario and variant."""
    if (name := options.pop("scenario", None)) is None:
        return _NO_SCENARIO, options
    stored, user_id = find_scenario(state.scenarios, name), options.get("user_id")
    if user_id and name in state.experiments:
        label, variant = state.experiments[name].draw(user_id)
        return label, laid_over(laid_over(stored, variant.options), options)
    return Label(name), laid_over(stored, options)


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
