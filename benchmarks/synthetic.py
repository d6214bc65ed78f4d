"""Seeded interactions with a long tail and real structure, at a multiple of Yelp2018's size.

Users and items lie in overlapping topics within regions, as in a city guide.
"""

import numpy as np
import polars as pl

USERS, ITEMS, PER_USER, ITEMS_PER_TOPIC, TOPICS_PER_REGION = 30_000, 40_000, 43, 200, 20


def interactions(scale, seed=0):
    rng, users, items = np.random.default_rng(seed), int(USERS * scale), int(ITEMS * scale)
    topics = items // ITEMS_PER_TOPIC
    counts = 10 + rng.lognormal(np.log(PER_USER - 10) - 0.5, 1, users).astype(int)
    user = np.repeat(np.arange(users), counts)

    region = rng.integers(topics, size=users) // TOPICS_PER_REGION * TOPICS_PER_REGION
    favourites = region[:, None] + rng.integers(TOPICS_PER_REGION, size=(users, 4))
    kind = rng.random(len(user))
    nearby = region[user] + rng.integers(TOPICS_PER_REGION, size=len(user))
    topic = np.where(kind < 0.7, favourites[user, rng.integers(4, size=len(user))], nearby) % topics
    topic = np.where(kind > 0.97, rng.integers(topics, size=len(user)), topic)

    appeal = np.cumsum(rng.lognormal(0, 1, topics * ITEMS_PER_TOPIC))
    bounds = np.concatenate([[0], appeal[ITEMS_PER_TOPIC - 1 :: ITEMS_PER_TOPIC]])
    item = np.searchsorted(appeal, rng.uniform(bounds[topic], bounds[topic + 1]))
    timestamp = rng.integers(1_700_000_000, 1_730_000_000, len(user))
    return pl.DataFrame({"user_id": user, "item_id": item, "timestamp": timestamp})


def held_out(frame):
    """Training rows and test rows. The test has a fifth of the pairs of 3,000 users."""
    pair = ["user_id", "item_id"]
    pairs = frame.filter(pl.col("user_id") < 3000).unique(pair, maintain_order=True)
    test = pairs.sample(fraction=0.2, seed=0)
    return frame.join(test, pair, "anti", maintain_order="left"), test
