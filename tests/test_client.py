"""The Python client, the cookbook and `/docs`, through a proxy that has a path prefix."""

import asyncio
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import KEY, ROOT, serve
from ucc.client import AsyncClient, Client, ServiceError
from ucc_service.api import app  # noqa: F401 (it fills the route table)
from ucc_service.api.routes import ROUTES, find

PREFIX = "/shop/recs"


class Proxy(BaseHTTPRequestHandler):
    """Strips the prefix. Each of the server's `faults` spoils one reply, after the work is done."""

    def forward(self):
        if not self.path.startswith(f"{PREFIX}/"):
            return self.send_error(404)
        path = self.path.removeprefix(PREFIX)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        reply = self.server.http.request(
            self.command, path, content=body, headers=self.headers.items()
        )
        self.server.asked.append((self.command, path.partition("?")[0]))
        status = self.server.faults.pop(0) if self.server.faults else reply.status_code
        if status != "cut off":
            self.send_response(status)
            self.send_header("content-type", reply.headers["content-type"])
            self.end_headers()
            self.wfile.write(reply.content)
        return None

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward


@pytest.fixture(scope="module")
def proxy(trained, tmp_path_factory):
    home = shutil.copytree(trained, tmp_path_factory.mktemp("client") / "home")
    with (
        serve(home, f"--root-path={PREFIX}") as service,
        service.client(key=None) as http,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server,
    ):
        server.http, server.asked, server.faults = http, [], []
        server.url = f"http://127.0.0.1:{server.server_port}{PREFIX}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_cookbook_runs_and_the_client_has_every_route(proxy):
    page, names = (ROOT / "docs" / "cookbook.md").read_text(), {"URL": proxy.url, "ADMIN_KEY": KEY}
    for block in re.findall(r"^```python\n(.*?)^```", page, re.M | re.S):
        exec(block, names)
    with names["shop"] as client:
        assert client.add_events([{"user_id": "..", "item_id": "rustic-teapot"}]).accepted == 1
        assert client.cold_refresh([{"item_id": "a/b?", "user_ids": [".."]}])[0].status == "placed"
        assert client.recommend("..").items[0].source != "popular"
        client.hide(["a/b?"])
        assert client.update_item("a/b?", title="Odd", attributes={"stock": 2}).hidden
        assert client.search_items("odd").total == 1
        assert client.remove_item("a/b?").item_id == "a/b?"
        assert client.erase_user("..").events_removed == 2
        assert client.scenarios()["tea-week"] == client.scenario("tea-week")
        assert client.delete_scenario("tea-week")["k"] == 8
        assert client.results(scenario="home-page").totals.lists == 2
        assert client.health().model == client.ready().model and "ucc_ready 1" in client.metrics()
    used = {route.name for method, path in proxy.asked if (route := find(method, path)[0])}
    assert used == {route.name for by_method in ROUTES.values() for route in by_method.values()}


def test_a_write_whose_reply_is_lost_is_sent_again_and_stored_once(proxy, monkeypatch):
    monkeypatch.setattr("ucc.client.FIRST_PAUSE", 0.001)

    async def buy(user_id):
        async with AsyncClient(proxy.url, KEY) as twin:
            return await twin.add_events([{"user_id": user_id, "item_id": "slate-kettle"}])

    with Client(proxy.url, KEY, retries=2) as client:
        proxy.faults[:] = ["cut off", 502]
        assert client.add_events([{"user_id": "ana", "item_id": "slate-kettle"}]).accepted == 1
        proxy.faults[:] = [503, "cut off"]
        assert asyncio.run(buy("bo")).accepted == 1
        assert len(client.user("ana").events) == len(client.user("bo").events) == 1

        proxy.faults[:] = ["cut off"] * 3
        with pytest.raises(httpx.TransportError):
            client.trending()
        proxy.asked.clear()
        with pytest.raises(ServiceError, match="404"):
            client.similar("nothing")
        assert len(proxy.asked) == 1


def test_the_examples_of_the_docs_page_fit_the_sample(proxy):
    described = httpx.get(f"{proxy.url}/openapi.json").json()
    schemas = described["components"]["schemas"]
    examples = []
    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            in_path = (each for each in operation["parameters"] if each["in"] == "path")
            url = path.format(**{each["name"]: each["schema"]["examples"][0] for each in in_path})
            body = re.search(r"schemas/(\w+)", str(operation.get("requestBody")))
            examples.append((method, url, body and schemas[body[1]]["examples"][0]))
    for method, url, body in sorted(examples, key=lambda each: each[0], reverse=True):  # PUT first
        reply = proxy.http.request(
            method, url, json=body, headers={"Authorization": f"Bearer {KEY}"}
        )
        assert reply.status_code == 200, (method, url, reply.text)


def test_the_docs_page_needs_no_other_host(proxy):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        page, requested = playwright.chromium.launch(executable_path=chromium).new_page(), []

        def stay_here(route):
            requested.append(route.request.url)
            route.continue_() if route.request.url.startswith(proxy.url) else route.abort()

        page.route("**/*", stay_here)
        page.goto(f"{proxy.url}/docs#/lists/trending")
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("list_id", timeout=60_000)
    assert all(url.startswith(proxy.url) for url in requested)
