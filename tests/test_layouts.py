"""One random history, written in many layouts, reads back the same from all of them."""

import csv
import gzip
import io
import json
import random
import uuid
import zipfile
from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest

from ucc_model.data.effects import VOID
from ucc_model.data.events import Event
from ucc_trainer.reading.files import ReadOptions, read_interactions

TITLES = ['24" screen', "Crème, brûlée", "Two\nlines", "a;b|c", "Plain"]
FIELDS = "order", "user", "time", "status", "item", "title", "quantity"
HEADERS = [
    ["order_id", "user_id", "timestamp", "status", "item_id", "title", "quantity"],
    ["InvoiceNo", "CustomerID", "InvoiceDate", "State", "StockCode", "Description", "Qty"],
    ["Name", "Email", "Created at", "Financial Status", "Lineitem sku", "Lineitem name", "Units"],
]
TIMES = [
    lambda at: f"{at.timestamp():.0f}",
    lambda at: f"{at.timestamp():.0f}000",
    lambda at: f"{at:%Y-%m-%d %H:%M:%S}",
    lambda at: at.astimezone(timezone(timedelta(hours=5.5))).isoformat(),
    lambda at: f"{at - timedelta(hours=8):%b %d, %Y %I:%M:%S %p} PST",
]


def random_orders(rng):
    users = [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(8)]
    titles = {item: rng.choice(TITLES) for item in ["007", "7", "1e3", "NA", "a/b", "é"]}
    return [
        {
            "order": f"#{1000 + number}",
            "user": None if number % 7 == 3 else rng.choice(users),
            "time": datetime.fromtimestamp(1_700_000_000 + rng.randrange(10**7), UTC),
            "status": rng.choice(["paid", "paid", "partially_refunded", "refunded", "failed"]),
            "lines": [
                {"item": item, "title": titles[item], "quantity": rng.randint(1, 12)}
                for item in rng.sample(list(titles), rng.randint(1, 4))
            ],
        }
        for number in range(25)
    ]


def as_rows(orders, rng, blanked=()):
    """A header and rows. The `blanked` fields stand on an order's first row only."""
    written, places = rng.choice(TIMES), rng.sample(range(len(FIELDS)), len(FIELDS))
    rows = [rng.choice(HEADERS)]
    for order in orders:
        for number, line in enumerate(order["lines"]):
            cells = order | line | {"time": written(order["time"])}
            rows.append([None if number and name in blanked else cells[name] for name in FIELDS])
    return [[row[place] for place in places] for row in rows]


def as_csv(rows, rng):
    file = io.StringIO()
    file.write(rng.choice(["", "Orders by product\r\n\r\n"]))
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(file, delimiter=rng.choice(",;\t|"), quoting=quoting).writerows(rows)
    return file.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def as_nested(orders, user=lambda id_: id_, time=datetime.isoformat):
    return [
        {
            "order_id": order["order"],
            "customer": order["user"] and {"id": user(order["user"]), "state": "disabled"},
            "created_at": time(order["time"]),
            "status": order["status"],
            "line_items": [
                {"sku": line["item"], "name": line["title"], "quantity": line["quantity"]}
                for line in order["lines"]
            ],
        }
        for order in orders
    ]


def write_layouts(orders, rng, folder):
    """Yields each layout's path and options."""
    header, *rows = as_rows(orders, rng)
    contents = {
        "csv": as_csv(as_rows(orders, rng), rng),
        "first rows": as_csv(as_rows(orders, rng, ("user", "time", "status")), rng),
        "gzip": gzip.compress(as_csv(as_rows(orders, rng), rng)),
        "flat json": json.dumps([dict(zip(header, row, strict=True)) for row in rows]).encode(),
        "json lines": "\n".join(map(json.dumps, as_nested(orders))).encode(),
        "reply": json.dumps({"page": 1, "orders": as_nested(orders)}, indent=2).encode(),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    typed = as_nested(orders, user=lambda id_: uuid.UUID(id_).bytes, time=lambda at: at)
    pl.DataFrame(typed).write_parquet(folder / "parquet")
    pl.DataFrame(rows, header, orient="row").write_excel(folder / "book.xlsx")
    (folder / "days").mkdir()
    with zipfile.ZipFile(folder / "zip", "w") as archive:
        for day, part in enumerate([rows[:20], rows[20:]]):
            (folder / "days" / f"{day}.csv").write_bytes(as_csv([header, *part], rng))
            archive.write(folder / "days" / f"{day}.csv", f"orders/{day}.csv")
    yield from ((path, ReadOptions()) for path in sorted(folder.iterdir()))
    pl.DataFrame(rows, header, orient="row").write_csv(folder / "bare", include_header=False)
    yield folder / "bare", ReadOptions(header=",".join(header))


@pytest.mark.parametrize("seed", range(5))
def test_every_layout_gives_the_same_events_and_titles(seed, tmp_path):
    rng = random.Random(seed)
    orders = random_orders(rng)
    lines = [order | line for order in orders for line in order["lines"]]
    expected = [
        Event(
            line["user"] or "",
            line["item"],
            VOID if line["status"] in ("refunded", "failed") else "interaction",
            line["time"].timestamp(),
            line["order"],
            line["quantity"],
        )
        for line in lines
    ]
    for path, options in write_layouts(orders, rng, tmp_path):
        export = read_interactions(path, options)
        assert list(export.events) == expected, path.name
        assert export.catalogue.titles == {line["item"]: line["title"] for line in lines}, path.name
