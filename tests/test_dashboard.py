"""The dashboard and the report, in a real browser, with hostile titles and attributes."""

import json
import shutil
import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import KEY, RANKED, ids, post_events, serve, ucc, write_csv
from ucc_service.dashboard.app import SECTIONS
from ucc_service.dashboard.charts import Chart
from ucc_service.dashboard.health import model_findings
from ucc_service.dashboard.period import Period
from ucc_service.dashboard.traffic import traffic_charts
from ucc_service.home import Home
from ucc_service.releases.promotion import model_statuses
from ucc_service.results.counts import DAY, Counts

HOSTILE = """<img src=x onerror="document.title='hacked'"></td></textarea>'"{{7*7}}&#?/.."""
HOSTILE_NAME = """"'{{7*7}} &amp; name"""


@pytest.fixture(scope="module")
def shop(trained, sample, tmp_path_factory):
    """One server for all these tests. It has two models, and every title is hostile."""
    folder = tmp_path_factory.mktemp("shop")
    home = shutil.copytree(trained, folder / "home")
    every = [line.split(",")[0] for line in sample[1].read_text().splitlines()[1:]]
    items = write_csv(folder / "items.csv", "item_id,title", [(item, HOSTILE) for item in every])
    ucc("train", "--items", items, *RANKED, "--home", home)
    with serve(home) as server:
        server.home = Home(home)
        yield server


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, shop):
    """Signed in. No page may fail, load anything else, or let a title become an element."""
    page, requested, complaints = browser.new_page(base_url=shop.url), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("response", lambda reply: reply.status == 500 and complaints.append(reply.url))
    page.goto("/dashboard/models")
    sign_in(page)
    yield page
    assert all(url.startswith(shop.url) and not url.endswith("/x") for url in requested)
    assert not complaints
    page.close()


def sign_in(page, key=KEY):
    fill(page, {"Admin key": key})
    press(page, "Sign in")


def fill(page, values):
    for label, value in values.items():
        page.get_by_role("textbox", name=label).first.fill(value)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def test_signing_out_and_in_leads_back_to_the_page_and_keeps_what_was_typed(page, shop):
    press(page, "Sign out")
    page.goto("/dashboard/items?q=slate-kettle")
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not the admin key")
    sign_in(page)
    expect(page.locator("#items tbody tr")).to_have_count(1)

    follow(page, "Add an item")
    fill(page, {"Id": "typed-late", "Title": HOSTILE})
    page.context.clear_cookies()
    press(page, "Add item")
    sign_in(page)
    assert shop.http.get("/items/typed-late").status_code == 404
    press(page, "Send again")
    expect(page.get_by_role("status")).to_contain_text("Added")
    assert shop.http.get("/items/typed-late").json()["title"] == HOSTILE


def test_adding_an_item(page, shop):
    page.goto("/dashboard/items/add")
    users = " first-a, first-b ,\ncustomer-1, customer-2"
    fill(page, {"Id": " slate-kettle ", "Title": "Other", "First users": users})
    press(page, "Add item")
    expect(page.get_by_role("alert")).to_contain_text("already has this id")
    assert shop.http.get("/items/slate-kettle").json()["title"] == HOSTILE

    fill(page, {"Id": "x" * 300})
    press(page, "Add item")
    expect(page.get_by_role("alert")).to_contain_text("at most 256")
    fill(page, {"Id": f" {HOSTILE} "})
    press(page, "Add item")
    expect(page.locator("h1 small")).to_have_text(HOSTILE)
    expect(page.locator("#generated a")).to_have_count(10)
    expect(page.locator("#audience a")).to_have_count(10)
    assert shop.http.delete("/users/first-b").json()["events_removed"] == 1
    page.reload()
    assert shop.http.delete("/users/first-b").json()["events_removed"] == 0

    lists = (shop.http.get(f"/recommend/customer-{user}") for user in range(3, 1500))
    listed = next(each for each in lists if HOSTILE in ids(each))
    post_events(shop.http, ("ana", HOSTILE), type="click", list_id=listed.json()["list_id"])
    follow(page, "Items")
    follow(page, "New")
    shown_and_clicks = page.locator("#items tr", has_text="Other").locator("td")
    expect(shown_and_clicks.nth(2)).to_have_text("1")
    expect(shown_and_clicks.nth(4)).to_have_text("1")


def test_browsing_editing_hiding_and_restoring_items(page, shop):
    def patch(**attributes):
        shop.http.patch("/items/slate-teapot", json={"attributes": attributes}).raise_for_status()

    picture = f'{shop.url}/healthz?"onerror="alert(1)'
    own = {"weight": 1, "left": 5, "code": "007", "old": True, HOSTILE_NAME: HOSTILE}
    patch(photo="javascript:alert(1)", image=picture, **own)
    follow(page, "Items")
    follow(page, "Next")
    expect(page.get_by_label("Pages")).to_contain_text("51\N{EN DASH}100")
    search(page, "no such thing")
    expect(page.locator("#items")).to_contain_text("No item matches")
    search(page, "slate-teapot")
    expect(page.locator("img")).to_have_attribute("src", picture)
    follow(page, HOSTILE)
    expect(page.locator("#similar a")).to_have_count(10)
    expect(page.get_by_label(f"Value of {HOSTILE_NAME}")).to_have_value(HOSTILE)

    patch(left=4)  # while the form is open
    fill(page, {"Value of weight": "heavy", "Value of code": "8", "Value of old": ""})
    fill(page, {"Categories": "Tea\nSale", "Description": HOSTILE})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("type number")
    fill(page, {"Value of weight": "2.5"})
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    item = shop.http.get("/items/slate-teapot").json()
    assert (item["categories"], item["description"]) == (["Tea", "Sale"], HOSTILE)
    assert [item["attributes"].get(name) for name in own] == [2.5, 4, "8", None, HOSTILE]

    press(page, "Hide")
    follow(page, "Items")
    follow(page, "Hidden")
    assert shop.http.get("/items/slate-teapot").json()["hidden"]
    follow(page, HOSTILE)
    press(page, "Restore")
    expect(page.get_by_role("status")).to_have_text("Restored.")
    assert shop.http.get("/items/slate-teapot").json()["recommendable"]
    page.go_back()
    expect(page.locator("h1")).to_contain_text("slate-teapot")
    assert page.goto("/dashboard/items/item?id=nothing").status == 404


def test_a_users_history_lists_and_erasure(page, shop):
    bought = ids(shop.http.get("/recommend/customer-9?k=60"))
    post_events(shop.http, *((HOSTILE, item) for item in bought), type="purchase")
    follow(page, "Users")
    expect(page.locator("#users a").first).to_have_text(HOSTILE)
    search(page, "nobody")
    expect(page.get_by_role("alert")).to_contain_text("Unknown user")
    search(page, f" {HOSTILE} ")
    expect(page.locator("#history td a")).to_have_count(50)
    follow(page, "Next")
    expect(page.locator("#history td a")).to_have_count(10)

    for label, options in (("Recommendations", {}), ("Buy again", {"kind": "buy-again"})):
        page.get_by_label("Which list").select_option(label=label)
        press(page, "Show")
        served = shop.http.post("/recommend", json={"user_id": HOSTILE, "explain": True, **options})
        reasons = [entry["reason"] for entry in served.json()["items"]]
        expect(page.locator("#list td small")).to_have_text(reasons)

    with page.expect_download() as download:
        follow(page, "Download their data")
    assert len(json.loads(download.value.path().read_text())["events"]) == 60

    page.get_by_text("Erase this user").click()
    press(page, "Erase for good")
    search(page, HOSTILE)
    expect(page.get_by_role("alert")).to_contain_text("Unknown user")


def test_previewing_saving_judging_and_deleting_a_scenario(page, shop):
    def stored():
        return shop.http.get("/scenarios").json()["scenarios"]

    follow(page, "Scenarios")
    expect(page.locator("main")).to_contain_text("No scenario yet")
    follow(page, "New scenario")
    fill(page, {"Name": HOSTILE, "Length": "3", "Only items where": "colour=red"})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("colour")
    fill(page, {"Only items where": "", "Pin to a place": "slate-kettle:2", "User id": "nobody"})
    page.keyboard.press("Enter")
    expect(page.locator("#preview td .badge").nth(1)).to_have_text("pinned")
    expect(page.locator("#preview")).to_contain_text("user is unknown")
    assert not stored()

    page.get_by_text("Experiment", exact=True).click()
    control, other = page.locator("fieldset").all()
    fill(control, {"Variant name": "plain"})
    control.get_by_label("Serves").select_option(label="Plain trending")
    fill(other, {"Variant name": "<b>tea</b>", "Share": "3", "Further rules": "category: Tea"})
    press(page, "Save")
    expect(page.locator("#preview h3")).to_have_text(["plain", "<b>tea</b>"])
    variants = [
        {"name": "plain", "share": 1, "kind": "trending"},
        {"name": "<b>tea</b>", "share": 3, "category": ["Tea"]},
    ]
    wanted = {HOSTILE: {"k": 3, "pin": ["slate-kettle:2"], "goal": "clicks", "variants": variants}}
    assert stored() == wanted
    press(page, "Save")
    follow(page, "Scenarios")
    assert stored() == wanted

    listed = shop.http.get("/recommend/customer-3", params={"scenario": HOSTILE}).json()
    pair = "customer-3", listed["items"][0]["item_id"]
    post_events(shop.http, pair, type="purchase", value=1234.5, list_id=listed["list_id"])
    page.reload()
    expect(page.locator(".scenario")).to_contain_text("Too early to say")
    expect(page.locator("tr", has_text=listed["variant"])).to_contain_text("1,234.50")
    follow(page.locator(".scenario"), "Results")
    expect(page.locator("#totals .figure")).to_have_text(["1", "0", "1", "1,234.50"])
    page.goto("/dashboard/users/user?id=customer-3")
    page.get_by_label("Which list").select_option(label=f"Scenario: {HOSTILE}")
    press(page, "Show")
    expect(page.locator("#list strong")).to_have_text(listed["variant"])

    follow(page, "Scenarios")
    follow(page, "Edit")
    page.get_by_text("Delete this scenario").click()
    press(page, "Delete for good")
    expect(page.get_by_role("status")).to_contain_text("Deleted")
    assert not stored()


def test_reports_rollback_and_promotion(page, shop):
    follow(page, "Overview")
    follow(page, "Full report")
    expect(page.locator("li").first).to_have_text(HOSTILE)
    expect(page.locator("svg rect")).to_have_count(6 + 6 * 10)
    follow(page, "Sample lists")
    follow(page, "Models")
    newer, older = page.locator(".model h2").all_inner_texts()
    follow(page.locator(".model").last, "Report")
    expect(page.locator("h1")).to_contain_text(older)
    page.go_back()

    press(page, "Roll back")
    expect(page.get_by_role("status")).to_have_text(f"Model {older} is live.")
    again = shop.http.post("/dashboard/models/roll-back", data={"version": newer})
    assert again.status_code == 409 and "no longer live" in again.text
    follow(page, "Overview")
    expect(page.locator("#health")).to_contain_text("A rollback is holding")
    follow(page, "See the models")
    press(page, "Promote")
    expect(page.get_by_role("status")).to_have_text(f"Model {newer} is live.")
    assert shop.http.get("/report?model=..").status_code == 404


def test_every_page_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    pages = "results", "items", "items/add", "items/item?id=slate-kettle", "users"
    pages += "users/user?id=customer-1", "scenarios", "scenarios/edit", "models"
    for path in ("/", "/?days=1", "/report", *(f"/dashboard/{each}" for each in pages)):
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_the_overview_and_forms_say_when_writes_fail(http, home, monkeypatch):
    monkeypatch.setattr("ucc_service.store.databases.QUEUE_SECONDS", 0.05)
    assert "Healthy" in http.get("/").text
    with Home(home).lock("log"):
        assert "Writes are failing" in http.get("/").text
        assert http.delete("/users/ana").status_code == 503
        refused = http.post("/dashboard/items/add", data={"item_id": "mug", "title": "Blue mug"})
        assert refused.status_code == 503 and 'value="Blue mug"' in refused.text
    page = http.get("/").text
    assert "1 write failed" in page and "Healthy" not in page


def test_refused_trainings_are_counted_back_to_the_last_good_one(http):
    live = http.app.worker.live
    (good,) = model_statuses(live.home, live.store)
    refused = replace(good, status="refused", reason="Cut off.")
    (finding,) = model_findings(live.state, [refused] * 3 + [good, refused])
    assert finding[:3] == ("bad", "The last 3 trainings were refused", "Cut off.")
    assert not list(model_findings(live.state, [good, refused]))


def test_the_charts_show_what_was_counted():
    counts, now = Counts(), time.time()
    for status, seconds in [(200, 0.001)] * 97 + [(200, 0.5)] * 3 + [(503, 9), (404, 0)]:
        counts.add_request(True, status, seconds, now)
    activity = [(int(hour), name, count) for (hour, name), count in counts.activity.items()]
    today = int(now // DAY)
    requests, errors, latency, _ = traffic_charts(activity, Period(range(today - 1, today + 1)))
    assert (requests.columns, errors.columns) == ([(0, 0), (100, 0)], [(0, 0), (1, 1)])
    assert latency.columns == [(None, None), pytest.approx((1, 500), rel=0.2)]
    assert Chart("", ["a"], {"x": [70], "y": [40]}, "").top == 200


def test_a_form_from_another_page_changes_nothing(shop):
    with shop.client(key=None) as browser:
        assert browser.post("/login", data={"key": KEY, "next": "//elsewhere"}).status_code == 422
        browser.post("/login", data={"key": KEY})
        assert browser.get("/").status_code == 200
        forged = browser.post("/dashboard/items/add", data={"item_id": "forged", "title": "Teapot"})
        assert forged.status_code == 401
        assert browser.get("/items/forged").status_code == 404


def test_every_page_and_action_needs_the_admin_key(http):
    for route in (route for section in SECTIONS for route in section.router.routes):
        (method,) = route.methods
        reply = http.request(method, route.path, headers={"Authorization": ""})
        assert reply.status_code == 401, route.path
