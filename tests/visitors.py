"""Simulated visitors, who use a real server and keep their own count of what they did."""

import random
from collections import Counter, defaultdict

EXPERIMENT = {
    "k": 8,
    "variants": [{"name": "control", "kind": "trending"}, {"name": "personal", "share": 2}],
}
MEASURES = "lists", "shown", "clicks", "purchases", "value"


class Visitors:
    def __init__(self, seed=0):
        self.rng = random.Random(seed)
        self.counts = Counter()
        """By scenario, variant, place, source and measure."""
        self.variants = defaultdict(set)
        """By user."""

    def visit(self, http):
        rng = self.rng
        user_id = f"customer-{rng.randrange(1, 2000)}"  # a quarter of them are unknown
        options = rng.choice([{"scenario": "home"}, {"scenario": "home", "offset": 8}, {}])
        listed = http.get(f"/recommend/{user_id}", params=options).raise_for_status().json()
        label = options.get("scenario"), listed.get("variant")
        if "scenario" in options:
            self.variants[user_id].add(listed["variant"])
        self.counts[*label, None, None, "lists"] += 1
        events = []
        for place, entry in enumerate(listed["items"], options.get("offset", 0) + 1):
            key = *label, place, entry["source"]
            self.counts[*key, "shown"] += 1
            if rng.random() < 0.06:
                pair = {"user_id": user_id, "item_id": entry["item_id"]}
                events += self._click(key, pair, listed["list_id"])
        for _ in range(rng.choice([1, 1, 2]) if events else 0):  # some requests are sent twice
            http.post("/events", json={"events": events}).raise_for_status()

    def _click(self, key, pair, list_id):
        if self.rng.random() < 0.1:
            return [pair | {"type": "click", "list_id": list_id.swapcase()}]
        self.counts[*key, "clicks"] += 1
        events = [pair | {"type": type_, "list_id": list_id} for type_ in ("click", "cart")]
        if self.rng.random() < 0.3:
            value = self.rng.randrange(4, 400) / 4  # quarters add up exactly
            self.counts.update({(*key, "purchases"): 1, (*key, "value"): value})
            events.append(pair | {"type": "purchase", "value": value})
        return events

    def total(self, measure):
        return sum(count for key, count in self.counts.items() if key[-1] == measure)

    def check(self, http):
        """Every count that the service has must be the visitors' own."""
        by, found = ["scenario", "variant", "place", "source"], Counter()
        for row in http.get("/results", params={"by": by}).json()["results"]:
            found.update({(*map(row.get, by), name): row[name] for name in MEASURES[1:]})
        reply = http.get("/results").json()
        found.update({(*map(row.get, by), "lists"): row["lists"] for row in reply["results"]})
        assert +found == self.counts
        assert reply["totals"] == {name: self.total(name) for name in MEASURES}
        assert all(len(each) == 1 for each in self.variants.values())
        (experiment,) = reply["experiments"]
        users = Counter(name for (name,) in self.variants.values())
        assert {each["name"]: each["users"] for each in experiment["variants"]} == users
