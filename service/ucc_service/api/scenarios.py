"""The routes that keep sets of list options under a name."""

import orjson

from ucc_model.ranking.query import Query
from ucc_service.api.keys import Access
from ucc_service.api.list_schemas import Scenario, Scenarios
from ucc_service.api.routes import RequestError, Response, route
from ucc_service.api.worker import Worker
from ucc_service.results.experiments import Experiment
from ucc_service.runtime.scenarios import laid_over, own_options, scenario_record


@route("GET /scenarios", Access.ADMIN, reply=Scenarios)
async def scenarios(worker: Worker) -> Response:
    """All of them, by name."""
    state = await worker.live.current()
    return Response(orjson.dumps({"scenarios": dict(sorted(state.scenarios.items()))}))


@route("PUT /scenarios/{name}", Access.ADMIN, reply=Scenario)
async def put_scenario(worker: Worker, name: str, body: Scenario) -> Response:
    """Store or replace one. Lists use it as `scenario=name`, from the next read on."""
    state = await worker.live.current()
    state.recommender.check(Query(**own_options(body)))
    for variant in Experiment(name, body).variants if "variants" in body else ():
        state.recommender.check(Query(**laid_over(own_options(body), variant.options)))
    await worker.live.write([scenario_record(name, body)])
    return Response(orjson.dumps(body))


@route("GET /scenarios/{name}", Access.ADMIN, reply=Scenario, errors=[404])
async def scenario(worker: Worker, name: str) -> Response:
    """Its options, as they were stored."""
    state = await worker.live.current()
    if name not in state.scenarios:
        raise RequestError(404, "No scenario has this name.")
    return Response(orjson.dumps(state.scenarios[name]))


@route("DELETE /scenarios/{name}", Access.ADMIN, reply=Scenario)
async def delete_scenario(worker: Worker, name: str) -> Response:
    """Returns the options that it had. Lists that still name it get 422."""
    stored = (await worker.live.current()).scenarios.get(name)
    await worker.live.write([scenario_record(name, None)])
    return Response(orjson.dumps(stored or {}))
