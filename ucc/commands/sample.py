"""Seeded sample data: a made-up shop whose customers each favour a few departments and a style.

An order holds things of one department, and some departments have a season.
"""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np

DEPARTMENTS = {
    "Tea": ["Teapot", "Tea Cup", "Tea Strainer", "Tea Caddy", "Kettle", "Tea Tray"],
    "Coffee": [
        "Coffee Grinder",
        "Espresso Cup",
        "Milk Jug",
        "Coffee Press",
        "Coffee Scoop",
        "Travel Mug",
    ],
    "Baking": [
        "Cake Tin",
        "Rolling Pin",
        "Mixing Bowl",
        "Cooling Rack",
        "Bread Basket",
        "Pie Dish",
    ],
    "Garden": ["Watering Can", "Trowel", "Plant Pot", "Bird Feeder", "Seed Tray", "Garden Shears"],
    "Camping": ["Lantern", "Camp Stove", "Flask", "Hammock", "Pocket Knife", "Camp Chair"],
    "Desk": ["Notebook", "Fountain Pen", "Desk Lamp", "Pencil Case", "Letter Rack", "Bookend"],
    "Bath": ["Towel", "Soap Dish", "Bath Mat", "Shaving Brush", "Mirror", "Wash Bag"],
    "Pets": ["Dog Bowl", "Cat Bed", "Dog Lead", "Scratching Post", "Pet Brush", "Treat Jar"],
}
STYLES = [
    "Rustic",
    "Nordic",
    "Vintage",
    "Copper",
    "Bamboo",
    "Slate",
    "Coastal",
    "Midnight",
    "Floral",
    "Studio",
]
BRANDS = ["Acme", "Bolt", "Corvid", "Dunmore", "Elm & Ash", "Fjord"]
REGIONS = ["EU|UK|US", "EU|UK", "US"]
BUSIEST_DAY = {"Garden": 125, "Camping": 195, "Baking": 335}
CUSTOMERS, LARGEST_ORDER = 1500, 4
START = datetime(2026, 1, 1, tzinfo=UTC)


def write_sample(folder: Path, seed: int = 0) -> tuple[Path, Path]:
    """Returns the orders file and the items file."""
    rng = np.random.default_rng(seed)
    kinds = [(department, name) for department, names in DEPARTMENTS.items() for name in names]
    items = [
        (f"{style} {name}", department, style)
        for (department, name), style in product(kinds, STYLES)
    ]
    ids = [title.lower().replace(" ", "-") for title, _, _ in items]
    _, departments, styles = map(np.array, zip(*items, strict=True))
    appeal = rng.lognormal(0, 1, len(items))  # the long tail makes cold items

    rows: list[tuple[str, ...]] = []
    for customer in range(1, CUSTOMERS + 1):
        favoured = np.isin(departments, rng.choice(list(DEPARTMENTS), 2))
        odds = appeal * np.where(favoured, 25, 1) * np.where(styles == rng.choice(STYLES), 10, 1)
        bought = rng.choice(len(items), 5 + rng.geometric(0.1), p=odds / odds.sum())
        for number, order in enumerate(_orders(bought.tolist(), departments.tolist()), 1):
            moment = f"{_moment(rng, departments[order[0]]):%Y-%m-%d %H:%M}"
            rows += [
                (f"customer-{customer}", ids[i], moment, f"{customer}-{number}") for i in order
            ]

    usual_prices = np.repeat(rng.lognormal(3, 0.6, len(kinds)), len(STYLES))
    prices = np.ceil(usual_prices * rng.uniform(0.7, 1.5, len(items))) - 0.01
    attributes = zip(
        rng.choice(BRANDS, len(items)),
        (f"{price:.2f}" for price in prices),
        rng.geometric(0.04, len(items)),
        rng.choice(REGIONS, len(items), p=[0.7, 0.2, 0.1]),
        strict=True,
    )

    folder.mkdir(parents=True, exist_ok=True)
    tables: dict[Path, list[tuple[object, ...]]] = {
        folder / "orders.csv": [
            ("user_id", "item_id", "timestamp", "order_id"),
            *sorted(rows, key=lambda row: row[2]),
        ],
        folder / "items.csv": [
            ("item_id", "title", "categories", "brand", "price", "stock", "regions"),
            *(
                (id_, title, f"{department}|{style}", *more)
                for id_, (title, department, style), more in zip(
                    ids, items, attributes, strict=True
                )
            ),
        ],
    }
    for path, table in tables.items():
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(table)
    orders, catalogue = tables
    return orders, catalogue


def _orders(bought: list[int], departments: list[str]) -> Iterator[list[int]]:
    """An item that is bought again goes into another order."""
    copies, together = Counter[int](), defaultdict(list)
    for item in bought:
        together[departments[item], copies[item]].append(item)
        copies[item] += 1
    for items in together.values():
        for first in range(0, len(items), LARGEST_ORDER):
            yield items[first : first + LARGEST_ORDER]


def _moment(rng: np.random.Generator, department: str) -> datetime:
    busiest = BUSIEST_DAY.get(department)
    day = rng.uniform(0, 365) if busiest is None else rng.normal(busiest, 60) % 365
    return START + timedelta(days=day)
