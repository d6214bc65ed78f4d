"""The stored choices of `ucc types`: which effect each type of event has."""

from collections.abc import Mapping

from ucc_model.data.effects import Effects, parse_effect, type_key, type_name
from ucc_service.store.reader import Reader
from ucc_service.store.records import TYPES, Setting
from ucc_service.store.store import Store


def stored_effects(reader: Reader) -> Effects:
    return Effects(reader.setting(TYPES))


def change_effects(store: Store, changes: Mapping[str, str]) -> Effects:
    """Takes types in any spelling, with effects' names. Returns the effects now in force."""
    with store.writing() as writer:
        by_key = {
            type_key(type_): (type_name(type_), str(parse_effect(name)))
            for type_, name in [*stored_effects(writer).chosen.items(), *changes.items()]
        }
        effects = Effects(dict(by_key.values()))
        if changes:
            writer.append([Setting(TYPES, effects.chosen)])
    return effects
