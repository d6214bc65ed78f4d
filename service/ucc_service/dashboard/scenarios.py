"""Editing scenarios and experiments, with a preview, and reading the verdicts."""

import asyncio
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Form, HTTPException, Query, Response
from pydantic import BaseModel

from ucc_model.ranking.query import QueryError
from ucc_service.api import scenarios as routes
from ucc_service.api.list_schemas import Scenario
from ucc_service.api.schemas import Id
from ucc_service.dashboard.forms import REFUSALS, as_sentence
from ucc_service.dashboard.item_views import explained_list
from ucc_service.dashboard.page import AdminPage, Page
from ucc_service.dashboard.scenario_form import ScenarioFields
from ucc_service.results.experiments import Experiment
from ucc_service.results.simulation import simulated_until
from ucc_service.results.verdicts import verdicts
from ucc_service.runtime.scenarios import laid_over, own_options
from ucc_service.runtime.state import State

ALL, EDIT = "/dashboard/scenarios", "/dashboard/scenarios/edit"
PREVIEW_LENGTH = 50
KINDS = {
    "recommend": "Recommendations",
    "trending": "Plain trending",
    "new": "New arrivals",
    "together": "Bought together",
    "buy-again": "Buy again",
}

router = APIRouter()


class Draft(BaseModel):
    name: Id
    rules: Scenario


class Preview(NamedTuple):
    entries: list[dict[str, Any]]
    variant: str = ""
    is_theirs: bool = False


@router.get(ALL)
async def scenarios(page: AdminPage) -> Response:
    await page.worker.flush_counts()
    state, store = await page.worker.live.current(), page.worker.live.store
    stored, experiments = dict(sorted(state.scenarios.items())), dict(state.experiments)

    def read() -> dict[str, Any]:
        with store.reading() as reader:
            results = {each.scenario: each for each in verdicts(reader, experiments)}
            return {"experiments": results, "simulated": simulated_until(reader)}

    return page.render("scenarios.html", scenarios=stored, **await asyncio.to_thread(read))


@router.get(EDIT)
async def edit(page: AdminPage, name: str = "", user: str = "") -> Response:
    state = await page.worker.live.current()
    if name and name not in state.scenarios:
        raise HTTPException(404, f"There is no scenario “{name}”.")
    form = ScenarioFields.of(name, state.scenarios.get(name, {}))
    form.is_new, form.preview_user = not name, user or next(state.histories.user_ids(), "")
    return _editor(page, state, form)


@router.get("/dashboard/scenarios/preview")
async def preview(page: AdminPage, form: Annotated[ScenarioFields, Query()]) -> Response:
    return _editor(page, await page.worker.live.current(), form)


@router.post("/dashboard/scenarios/save")
async def save(page: AdminPage, form: Annotated[ScenarioFields, Form()]) -> Response:
    state, name = await page.worker.live.current(), form.name.strip() if form.is_new else form.name
    if form.is_new and name in state.scenarios:
        return _editor(page, state, form, f"There is a scenario “{name}” already.")
    try:
        draft = Draft.model_validate({"name": name, "rules": form.as_scenario()})
        await routes.put_scenario(page.worker, draft.name, draft.rules)
    except REFUSALS as error:
        return _editor(page, state, form, as_sentence(error))
    return page.redirect(EDIT, "Saved. It applies from now on.", name=name, user=form.preview_user)


@router.post("/dashboard/scenarios/delete")
async def delete(page: AdminPage, name: Annotated[Id, Form()]) -> Response:
    await routes.delete_scenario(page.worker, name)
    return page.redirect(ALL, f"Deleted “{name}”.")


def _editor(page: Page, state: State, form: ScenarioFields, error: str = "") -> Response:
    previews, user_id = [], form.preview_user.strip()
    try:
        previews = _previews(state, form, user_id)
    except REFUSALS as refusal:
        error = error or as_sentence(refusal)
    return page.render(
        "scenario.html",
        422 if error else 200,
        error=error,
        form=form,
        previews=previews,
        is_unknown=user_id and state.histories.latest_entry(user_id) < 0,
        kinds=KINDS,
        attribute_names=sorted(state.catalogue.attributes),
    )


def _previews(state: State, form: ScenarioFields, user_id: str) -> list[Preview]:
    """The list that the form's rules give, or one for each variant."""
    name, item_id = form.name or "unnamed", form.preview_item.strip()
    scenario = Draft.model_validate({"name": name, "rules": form.as_scenario()}).rules
    if item_id and item_id not in state.items.ids.rows:
        raise QueryError("preview", f"No item has the id “{item_id}”.")

    def entries(options: dict[str, Any]) -> list[dict[str, Any]]:
        if options.get("k", 0) > PREVIEW_LENGTH:
            options["k"] = PREVIEW_LENGTH
        asked = {"user_id": user_id or None, "similar_to": item_id or None}
        return explained_list(state, options | asked)

    if "variants" not in scenario:
        return [Preview(entries(own_options(scenario)))]
    experiment = Experiment(name, scenario)
    _, theirs = experiment.draw(user_id)
    return [
        Preview(
            entries(laid_over(own_options(scenario), each.options)),
            each.name,
            bool(user_id) and each is theirs,
        )
        for each in experiment.variants
    ]
