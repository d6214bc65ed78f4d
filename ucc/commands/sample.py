"""Seeded sample data: a made-up shop whose customers each favour a few departments and a style."""

import csv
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
CUSTOMERS = 1500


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

    start, rows = datetime(2026, 1, 1, tzinfo=UTC), []
    for customer in range(1, CUSTOMERS + 1):
        favoured = np.isin(departments, rng.choice(list(DEPARTMENTS), 2))
        odds = appeal * np.where(favoured, 25, 1) * np.where(styles == rng.choice(STYLES), 10, 1)
        for item in rng.choice(len(items), 5 + rng.geometric(0.1), p=odds / odds.sum()):
            moment = start + timedelta(minutes=int(rng.integers(365 * 24 * 60)))
            rows.append((f"customer-{customer}", ids[item], f"{moment:%Y-%m-%d %H:%M}"))

    folder.mkdir(parents=True, exist_ok=True)
    tables = {
        folder / "orders.csv": [
            ("user_id", "item_id", "timestamp"),
            *sorted(rows, key=lambda row: row[2]),
        ],
        folder / "items.csv": [
            ("item_id", "title", "categories"),
            *(
                (id_, title, f"{department}|{style}")
                for id_, (title, department, style) in zip(ids, items, strict=True)
            ),
        ],
    }
    for path, table in tables.items():
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(table)
    orders, catalogue = tables
    return orders, catalogue
