"""The stored rules of `ucc seen`: for how long each type of event counts as seen."""

from collections.abc import Mapping

from ucc_model.data.effects import type_key
from ucc_model.data.seen import SeenRules
from ucc_service.store.reader import Reader
from ucc_service.store.records import SEEN, Setting
from ucc_service.store.store import Store


def stored_seen_rules(reader: Reader) -> SeenRules:
    return SeenRules(reader.setting(SEEN))


def change_rules(store: Store, changes: Mapping[str, str]) -> SeenRules:
    """Returns the rules now in force, on every worker."""
    with store.writing() as writer:
        stored = writer.setting(SEEN) or {}
        changed = set(map(type_key, changes))
        kept = {type_: rule for type_, rule in stored.items() if type_key(type_) not in changed}
        rules = SeenRules(kept | dict(changes))
        if changes:
            writer.append([Setting(SEEN, rules.written)])
    return rules
