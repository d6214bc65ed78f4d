"""What the dashboard shows of one user or one item."""

from typing import Any

import numpy as np

from ucc_model.ranking.query import Query
from ucc_service.runtime.refresh import likers
from ucc_service.runtime.state import State

SHOWN, REASONS = 20, 2


def user_view(state: State, user_id: str) -> dict[str, Any]:
    items, events = state.items, state.histories.events_of(user_id, SHOWN)
    liked = state.recommender.profile(user_id).items.tolist()
    past = [row for row in liked if items.has_vector(row)]
    directions = np.array([items.direction(row) for row in past])

    def because(item_id: str) -> list[str]:
        row = items.ids.rows[item_id]
        if not (past and items.has_vector(row)):
            return []
        nearest = np.argsort(-(directions @ items.direction(row)))[:REASONS]
        return [items.ids.ids[past[place]] for place in nearest]

    listed = state.recommender.recommend(Query(user_id))
    return {
        "id": user_id,
        "events": len(state.histories.of_user(user_id)),
        "history": [(each.item_id, each.type, each.time) for each in events[::-1]],
        "list": [(entry, because(entry["item_id"])) for entry in listed],
    }


def item_view(state: State, item_id: str) -> dict[str, Any]:
    model, items, recommender = state.model, state.items, state.recommender
    row, placed = items.ids.rows.get(item_id), state.placed.get(item_id)
    generated: list[int] = []
    nearest: list[int] = []
    if row is not None and items.has_vector(row):
        generated = placed.generated if placed else []
        if not generated and row < items.trained:
            generated = model.generated[row].tolist()
        nearest = np.argsort(-(model.user_vectors @ items.direction(row)))[: 3 * SHOWN].tolist()

    def not_erased(rows: list[int]) -> list[str]:
        ids = (model.user_ids[user] for user in rows)
        return [user_id for user_id in ids if recommender.trained_row(user_id) is not None]

    def gets_it(user_id: str) -> bool:
        return any(entry["item_id"] == item_id for entry in recommender.recommend(Query(user_id)))

    return {
        "id": item_id,
        "fields": state.catalogue.describe(item_id),
        "likers": sum(1 for _ in likers(state, item_id)),
        "similar": None if row is None else recommender.recommend(Query(similar_to=item_id, k=10)),
        "generated": not_erased(generated),
        "audience": list(filter(gets_it, not_erased(nearest)))[:SHOWN],
    }
