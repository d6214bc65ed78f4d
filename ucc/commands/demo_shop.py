"""What the demo's shop has been doing: a few new items, two scenarios, and simulated visitors."""

from typing import Any

from ucc_service.api.item_edits import fields_of
from ucc_service.home import Home
from ucc_service.results.simulation import simulate, simulated_until
from ucc_service.runtime import placer
from ucc_service.runtime.live import Live
from ucc_service.runtime.refresh import ItemUpdate
from ucc_service.runtime.scenarios import scenario_record
from ucc_service.runtime.state import State
from ucc_service.store.store import Store

NEW_ITEMS = 3
SCENARIOS: dict[str, dict[str, Any]] = {
    "demo-home-page": {
        "k": 10,
        "variants": [{"name": "trending", "kind": "trending"}, {"name": "personal"}],
    },
    "demo-for-you": {"k": 20},
}


async def fill_dashboard(home: Home, store: Store, is_sample: bool) -> None:
    """Only the sample gets new items, as a user's own catalogue must stay as it is."""
    live = Live(home, store)
    with store.reading() as reader:
        is_first_run = simulated_until(reader) is None
    if is_first_run:
        await live.write(scenario_record(*each) for each in SCENARIOS.items())
        if is_sample:
            await placer.refresh(live, _new_editions(live.state))
    state = await live.current()
    if scenarios := [name for name in SCENARIOS if name in state.scenarios]:
        simulate(store, state, scenarios)


def _new_editions(state: State) -> dict[str, ItemUpdate]:
    """One of each of the most popular items."""
    updates = {}
    for row in state.model.by_popularity[:NEW_ITEMS].tolist():
        item_id = state.model.item_ids[row]
        old = state.catalogue.describe(item_id)
        fields = {
            "title": f"{old['title']}, New Edition",
            "categories": old["categories"],
            "similar_to": [item_id],
            "attributes": state.catalogue.attributes_of(item_id),
        }
        updates[f"{item_id}-new-edition"] = ItemUpdate(fields=fields_of(fields))
    return updates
