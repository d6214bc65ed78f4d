"""Finding, adding, editing and hiding items."""

import asyncio
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Response
from pydantic import Json, TypeAdapter

from ucc_model.lists.audience import audience_of
from ucc_service.api import writes
from ucc_service.api.schemas import Id, ItemPatch, NewItem, RefreshRequest
from ucc_service.dashboard.formats import counted
from ucc_service.dashboard.forms import REFUSALS, as_sentence, id_list
from ucc_service.dashboard.item_form import ItemFields
from ucc_service.dashboard.item_views import explained_list, is_new, item_view
from ucc_service.dashboard.page import PAGE_SIZE, AdminPage, Page
from ucc_service.dashboard.period import Period
from ucc_service.results.simulation import simulated_until
from ucc_service.results.totals import item_totals
from ucc_service.runtime.live import in_turns
from ucc_service.runtime.refresh import likers
from ucc_service.runtime.state import State

ITEM = "/dashboard/items/item"
SHOWN = 10
"""Similar items, and users."""

router = APIRouter()
_valid_patch = TypeAdapter(ItemPatch).validate_python


class Addition(ItemFields):
    item_id: str = ""
    user_ids: str = ""
    similar_to: str = ""


class Edit(ItemFields):
    shown: Json[ItemFields]
    """The form as it was before the edit."""


@router.get("/dashboard/items")
async def items(
    page: AdminPage,
    q: str = "",
    show: Literal["all", "new", "hidden"] = "all",
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    state = await page.worker.live.current()
    found = await asyncio.to_thread(state.catalogue.search, q)
    if show != "all":
        found = _only(state, show, found)
    listed = found[offset : offset + PAGE_SIZE]
    return page.render(
        "items.html",
        items=[item_view(state, item_id) for item_id in listed],
        total=len(found),
        size=PAGE_SIZE,
        offset=offset,
        show=show,
        q=q,
        **await _results(page, listed),
    )


@router.get(ITEM)
async def item(page: AdminPage, id: Id) -> Response:
    return await _item_page(page, id)


@router.post(ITEM)
async def edit(page: AdminPage, id: Id, form: Annotated[Edit, Form()]) -> Response:
    state = await _state_with(page, id)
    try:
        if patch := _valid_patch(form.changes_from(form.shown, state.catalogue)):
            await writes.patch_item(page.worker, id, patch)
    except REFUSALS as error:
        return await _item_page(page, id, form, as_sentence(error))
    return page.redirect(ITEM, "Saved." if patch else "Nothing was changed.", id=id)


@router.post("/dashboard/items/hide")
async def hide(page: AdminPage, id: Annotated[Id, Form()]) -> Response:
    await writes.patch_item(page.worker, id, {"hidden": True})
    return page.redirect(ITEM, "Hidden. No list shows it now.", id=id)


@router.post("/dashboard/items/restore")
async def restore(page: AdminPage, id: Annotated[Id, Form()]) -> Response:
    await writes.patch_item(page.worker, id, {"hidden": False})
    return page.redirect(ITEM, "Restored.", id=id)


@router.get("/dashboard/items/add")
async def blank_addition(page: AdminPage) -> Response:
    return _addition_page(page, await page.worker.live.current(), Addition())


@router.post("/dashboard/items/add")
async def add(page: AdminPage, form: Annotated[Addition, Form()]) -> Response:
    state, item_id = await page.worker.live.current(), form.item_id.strip()
    known = item_view(state, item_id)
    if any(known[name] for name in ("title", "categories", "hidden", "recommendable")):
        error = (
            f"“{known['title'] or item_id}” already has this id. Use another, or edit that item."
        )
        return _addition_page(page, state, form, error)
    given = form.changes_from(ItemFields(), state.catalogue) | {
        "item_id": item_id,
        "user_ids": id_list(form.user_ids, state.histories.users.rows) or None,
        "similar_to": id_list(form.similar_to, state.items.ids.rows) or None,
    }
    try:
        request = RefreshRequest(items=[NewItem.model_validate(given)])
        (outcome,) = (await writes.cold_refresh(page.worker, request)).items
    except REFUSALS as error:
        return _addition_page(page, state, form, as_sentence(error))
    message = f"Added, and in the lists of {counted(outcome.reach, 'known user')}. {outcome.reason}"
    return page.redirect(ITEM, message, id=item_id)


def _only(state: State, kind: Literal["new", "hidden"], item_ids: list[str]) -> list[str]:
    """Those of this kind, the latest first."""
    if kind == "new":
        wanted = {item_id for item_id in state.placed if is_new(state, item_id)}
    else:
        wanted = {id_ for id_, fields in state.catalogue.fields.items() if fields.get("hidden")}
    return [item_id for item_id in reversed(item_ids) if item_id in wanted]


async def _state_with(page: Page, item_id: str) -> State:
    state = await page.worker.live.current()
    if item_id not in state.items.ids.rows:
        raise HTTPException(404, f"No item has the id “{item_id}”.")
    return state


async def _item_page(
    page: Page, item_id: str, edit: Edit | None = None, error: str = ""
) -> Response:
    results = await _results(page, [item_id])
    state = await _state_with(page, item_id)
    stored = ItemFields.of(state.catalogue, item_id)
    audience = audience_of(state.recommender, state.items.ids.rows[item_id], slice(0, SHOWN), False)
    return page.render(
        "item.html",
        422 if error else 200,
        error=error,
        item=item_view(state, item_id),
        form=edit or stored,
        shown=(edit.shown if edit else stored).model_dump_json(),
        attribute_names=sorted(state.catalogue.attributes),
        similar=explained_list(state, {"similar_to": item_id, "k": SHOWN}),
        generated=_generated_users(state, item_id),
        audience=[user_id for user_id, _ in audience],
        likers=len([each async for each in in_turns(likers(state, item_id))]),
        **results,
    )


def _addition_page(page: Page, state: State, form: Addition, error: str = "") -> Response:
    names = sorted(state.catalogue.attributes)
    status = 422 if error else 200
    return page.render("add_item.html", status, error=error, form=form, attribute_names=names)


def _generated_users(state: State, item_id: str) -> list[str]:
    row, placed = state.items.ids.rows[item_id], state.placed.get(item_id)
    rows = placed.generated if placed else []
    if not rows and row < state.items.trained:
        rows = state.model.generated[row].tolist()
    user_ids = (state.model.user_ids[user] for user in rows)
    return [each for each in user_ids if state.recommender.trained_row(each) is not None]


async def _results(page: Page, item_ids: list[str]) -> dict[str, Any]:
    store, period = page.worker.live.store, Period.latest()

    def read() -> dict[str, Any]:
        with store.reading() as reader:
            totals = item_totals(reader, item_ids, period.days.start)
            return {"totals": totals, "period": period, "simulated": simulated_until(reader)}

    await page.worker.flush_counts()
    return await asyncio.to_thread(read)
