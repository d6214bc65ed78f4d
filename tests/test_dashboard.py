"""The dashboard and the report, in a real browser, with hostile titles."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import KEY, RANKED, ids, ucc, write_csv

HOSTILE = """<img src=x onerror="document.title='hacked'"></td>'"{{7*7}}"""


@pytest.fixture
def page(server):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, requested = browser.new_page(base_url=server.url), []
        page.on("request", lambda request: requested.append(request.url))
        yield page
        assert all(url.startswith(server.url) for url in requested)
        browser.close()


def test_sign_in_look_up_and_add_an_item(page, server, home, sample, tmp_path):
    every = [line.split(",")[0] for line in sample[1].read_text().splitlines()[1:]]
    items = write_csv(tmp_path / "items.csv", "item_id,title", [(item, HOSTILE) for item in every])
    ucc("train", "--items", items, *RANKED, "--home", home)

    page.goto("/")
    for key, shown in (("wrong", "not the admin key"), (KEY, "Live model")):
        page.get_by_label("admin key").fill(key)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("body")).to_contain_text(shown)

    page.get_by_label("User id").fill("customer-1")
    page.get_by_role("button", name="Show user").click()
    expect(page.locator("#list a")).to_have_text([HOSTILE] * 20)
    expect(page.locator("#history a").first).to_have_text(HOSTILE)
    page.locator("#list a").first.click()
    expect(page.locator("#similar a")).to_have_count(10)

    page.get_by_label("Id", exact=True).fill(HOSTILE)
    page.get_by_label("First users").fill("customer-1\ncustomer-2")
    page.get_by_role("button", name="Add item").click()
    expect(page.get_by_role("status")).to_contain_text("Placed")
    expect(page.locator("#generated a")).to_have_count(10)
    assert HOSTILE in ids(
        server.http.get(f"/recommend/{page.locator('#audience a').first.inner_text()}")
    )
    expect(page.locator("img")).to_have_count(0)

    page.get_by_role("link", name="Full report").click()
    expect(page.locator("li").first).to_have_text(HOSTILE)
    expect(page.locator("svg rect")).to_have_count(6 + 6 * 10)
    expect(page.locator("img")).to_have_count(0)


def test_a_form_from_another_page_changes_nothing(server):
    with server.client(key=None) as browser:
        browser.post("/login", data={"key": KEY})
        assert browser.get("/").status_code == 200
        assert browser.post("/", data={"item_id": "forged", "title": "Teapot"}).status_code == 401
        assert browser.get("/items/forged").status_code == 404
