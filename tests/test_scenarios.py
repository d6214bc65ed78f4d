"""Stored list options."""

from tests.harness import ids

USER = "customer-1"


def test_a_scenario_changes_lists_with_no_change_to_the_request(http):
    def listed(**more):
        return http.get(f"/recommend/{USER}", params={"scenario": "a/b", **more})

    assert "no scenario 'a/b'" in listed().text and listed().status_code == 422
    stored = {"category": ["Tea"], "exclude": ["slate-kettle"], "k": 100}
    http.put("/scenarios/a%2Fb", json=stored).raise_for_status()
    assert ids(listed()) == ids(http.get(f"/recommend/{USER}", params=stored))
    narrowed = set(ids(listed(category="Slate", exclude="slate-teapot", include_seen=True)))
    assert narrowed == {f"slate-tea-{kind}" for kind in ("cup", "strainer", "caddy", "tray")}

    assert http.put("/scenarios/a%2Fb", json={"where": ["colour=red"]}).status_code == 422
    assert http.get("/scenarios").json() == {"scenarios": {"a/b": stored}}
    http.put("/scenarios/a%2Fb", json={"kind": "trending"}).raise_for_status()
    assert ids(listed(k=7)) == ids(http.get(f"/trending?k=7&user_id={USER}"))
    assert http.delete("/scenarios/a%2Fb").json() == {"kind": "trending"}
    assert http.get("/scenarios/a%2Fb").status_code == 404 and listed().status_code == 422
    assert [row["scenario"] for row in http.get("/results").json()["results"]] == [None, "a/b"]
