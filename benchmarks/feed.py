"""How long a nightly catalogue takes to apply: 100,000 items, of which 1,000 are new.

    python -m benchmarks.feed

The model has Yelp2018's users and items, with made-up titles, and is hardly trained. The clock
stops when the service has placed the last new item.
"""

import re
import time

import numpy as np
import orjson
import psutil

from benchmarks.common import row, scratch, split_file, table, train_here
from tests.harness import eventually, serve, ucc, write_csv

ITEMS, NEW, WORDS, HEADER = 100_000, 1000, 20_000, "item_id,title,categories,price"


def made_up_items(count):
    rng = np.random.default_rng(0)
    words = ["".join(each) for each in rng.choice(list("abcdefghiklmnoprstuw"), (WORDS, 6))]
    titles = (WORDS ** rng.random((count, 4))).astype(int).tolist()
    return [
        (str(at), " ".join(words[word] for word in title), f"shelf {at % 200}", 1 + at % 90)
        for at, title in enumerate(titles)
    ]


def placed(server):
    time.sleep(0.1)
    return float(re.search(r"^ucc_items_placed (.*)", server.http.get("/metrics").text, re.M)[1])


def measure(label, server, action, *arguments):
    def busy_seconds():
        command = psutil.Process().cpu_times()
        serving = psutil.Process(server.process.pid).cpu_times()
        return command.children_user + command.children_system + serving.user + serving.system

    expected, began, busy = placed(server) + NEW, time.perf_counter(), busy_seconds()
    action(*arguments)
    eventually(lambda: placed(server) == expected, seconds=600)
    row(label, f"{time.perf_counter() - began:.1f}", f"{busy_seconds() - busy:.1f}")


def patch(server, body):
    headers = {"Content-Type": "application/json"}
    server.http.patch("/items", content=body, headers=headers).raise_for_status()


def main(folder):
    items, home = made_up_items(ITEMS + 2 * NEW), folder / "home"
    first = write_csv(folder / "first.csv", HEADER, items[: ITEMS - NEW])
    settings = {"validate": False, "stage": "teacher", "steps": 2}
    train_here(split_file("yelp2018", "train"), home, items=first, **settings)
    table("Feed", "Seconds", "Processor seconds")
    with serve(home) as server:
        second = write_csv(folder / "second.csv", HEADER, items[:ITEMS])
        measure("`ucc items FILE`", server, ucc, "items", second, "--home", home)
        for night, label in enumerate(["the first time", "the next night"], 1):
            entries = [
                {
                    "item_id": id_,
                    "title": title,
                    "categories": [shelf],
                    "attributes": {"price": price},
                }
                for id_, title, shelf, price in items[night * NEW :][:ITEMS]
            ]
            measure(
                f"`PATCH /items`, {label}", server, patch, server, orjson.dumps({"items": entries})
            )


if __name__ == "__main__":
    with scratch() as folder:
        main(folder)
