"""What the dashboard shows of one user or one item."""

from typing import Any

import numpy as np

from ucc_model.arrays import unit
from ucc_service.runtime import lists
from ucc_service.runtime.lists import Filters
from ucc_service.runtime.state import State
from ucc_service.runtime.users import liked_rows

SHOWN, REASONS = 20, 2


def user_view(state: State, user_id: str) -> dict[str, Any]:
    shelf, deeds = state.shelf, state.users.deeds(user_id)
    past = [row for row in liked_rows(deeds) if shelf.has_vector(row)]
    directions = unit(np.array([shelf.vector(row) for row in past])) if past else None

    def because(item_id: str) -> list[str]:
        if directions is None:
            return []
        nearest = np.argsort(-(directions @ shelf.vector(shelf.items.rows[item_id])))[:REASONS]
        return [shelf.items.ids[past[place]] for place in nearest]

    return {
        "id": user_id,
        "events": len(deeds),
        "history": [
            (shelf.items.ids[row], type_, time) for row, type_, time in deeds[::-1][:SHOWN]
        ],
        "list": [(entry, because(entry["item_id"])) for entry in lists.recommend(state, user_id)],
    }


def item_view(state: State, item_id: str) -> dict[str, Any]:
    model, shelf = state.model, state.shelf
    row, placed = shelf.items.rows.get(item_id), state.placed.get(item_id)
    generated: list[int] = []
    likeliest: list[int] = []
    if row is not None and shelf.has_vector(row):
        generated = list(placed.generated) if placed and placed.reach else []
        if not generated and row < shelf.trained:
            generated = model.generated[row].tolist()
        margins = model.user_vectors @ shelf.vector(row) - model.floors
        likeliest = np.argsort(-margins)[: 5 * SHOWN].tolist()

    def not_erased(rows: list[int]) -> list[str]:
        ids = (model.data.history.user_ids[user] for user in rows)
        return [user_id for user_id in ids if state.users.trained_row(user_id) is not None]

    def gets_it(user_id: str) -> bool:
        return any(entry["item_id"] == item_id for entry in lists.recommend(state, user_id))

    return {
        "id": item_id,
        "fields": state.items.describe(item_id),
        "fans": len(state.users.fans(item_id)),
        "similar": lists.similar(state, item_id, Filters(k=10)),
        "generated": not_erased(generated),
        "audience": list(filter(gets_it, not_erased(likeliest)))[:SHOWN],
    }
