"""What every route of the table gets from the gateway."""

import asyncio

import pytest

from tests.harness import ids, post_events, refresh, ucc
from ucc_service.api.routes import ROUTES
from ucc_service.home import Home
from ucc_service.runtime.live import Live
from ucc_service.store import tables
from ucc_service.store.store import Store

JSON = {"Content-Type": "application/json"}


def test_openapi_describes_the_route_table(http):
    paths = http.get("/openapi.json").json()["paths"]
    described = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert described == {route.name for each in ROUTES.values() for route in each.values()}
    options = {each["name"] for each in paths["/recommend/{user_id}"]["get"]["parameters"]}
    assert options >= {"user_id", "k", "exclude", "category", "include_seen"}


def test_a_crash_gets_500_and_is_counted(http, monkeypatch):
    async def crash(_):
        raise ZeroDivisionError

    with monkeypatch.context() as patch:
        patch.setattr(Live, "current", crash)
        assert [http.get(path).status_code for path in ("/recommend/ana", "/")] == [500, 500]
    metrics = http.get("/metrics").text
    for route in ("GET /recommend/{user_id}", "GET /"):
        assert f'ucc_requests_total{{route="{route}",status="500"}} 1.0' in metrics


def test_the_key_is_checked_before_the_body_is_read(http):
    sent = []

    async def receive():
        pytest.fail("the body was read")

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": "/events", "headers": []}
    asyncio.run(http.app(scope, receive, send))
    assert sent[0]["status"] == 401


@pytest.mark.parametrize(
    "body",
    [b"[" * 100_000, b'{"k": 1', b"\xff", b'{"exclude": [' + b"[]," * 9_999 + b"[]]}"],
    ids=len,
)
def test_a_broken_body_gets_a_short_422(http, body):
    reply = http.post("/recommend", content=body, headers=JSON)
    assert (reply.status_code, len(reply.json()["detail"])) == (422, 1)


def test_a_body_of_unstated_length_is_limited_too(http):
    assert http.post("/recommend", content=iter([b" " * 2**20, b"{}"])).status_code == 413


def test_an_event_keeps_its_details_and_a_refresh_adds_no_second_one(http, home):
    details = {"order_id": "7", "quantity": 12, "value": 9.5, "list_id": "abc"}
    for _ in range(2):
        post_events(http, ("customer-1", "novelty"), type="OrderCompleted", **details)
        refresh(http, "novelty", user_ids=["customer-1", "customer-2"])
    with Store(Home(home)) as store, store.reading() as reader:
        bought, named = reader.connection.execute(tables.events.select()).mappings()
    assert dict(bought).items() >= (details | {"type": "order_completed"}).items()
    assert named["user_id"] == "customer-2"


def test_an_empty_key_file_opens_nothing(home):
    from starlette.testclient import TestClient

    from ucc_service.api.app import create_app

    (home / "admin.key").write_text("\n")
    with TestClient(create_app(Home(home))) as http:
        assert http.delete("/users/ana", headers={"Authorization": "Bearer"}).status_code == 401
        assert http.post("/login", data={"key": ""}).status_code == 401
        assert len(ids(http.get("/recommend/ana"))) == 20
    assert len(Home(home).admin_key()) == 48


def test_types_are_set_and_shown(tmp_path):
    shown = ucc("types", "Product Shared=seen", "--home", tmp_path).stdout
    assert {("product_shared", "seen"), ("purchase", "like")} <= {
        tuple(line.split()) for line in shown.splitlines()
    }
