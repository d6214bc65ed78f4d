"""The pools that a recommender gave for some questions, with which of their items were wanted."""

from dataclasses import dataclass, replace

import numpy as np

from ucc_model.arrays import Floats, Mask
from ucc_model.ranking.query import Query
from ucc_model.ranking.recommender import Recommender
from ucc_model.signals.repeats import IS_OWN
from ucc_trainer.evaluation.split import Question, Script
from ucc_trainer.fitting.job import RANKER_BATCH, RankerJob

SAMPLED_CANDIDATES, MOST_HITS = 160, 60
GAIN_POWER = 0.75
"""A hit is worth one over the number wanted, to this power. Recall itself has 1, and is noisier."""
EPOCHS, FEWEST_STEPS, MOST_STEPS = 8, 150, 900
DECAY, DECAY_WITHOUT_CLOCK = 0.1, 1.0
"""Of the hidden layer's weights. The finer points of a random hold-out do not hold in future."""
FEWEST_REPEATS = 200
"""With fewer examples, plain counts are the safer order for a user's own items. Set by hand."""
REPEAT_SIGNALS = "repeats.", "trend."
"""On the earlier windows of two shops' logs, other signals added nothing to these."""


@dataclass(frozen=True)
class Example:
    question: Question
    table: Floats
    """(features, pool), in 16 bits."""
    hits: Mask
    is_new: Mask
    """Both beside the pool."""
    wanted_new: int
    """How many of the wanted items the user had not liked before."""


def collect_examples(recommender: Recommender, script: Script) -> list[Example]:
    """A question whose pool holds nothing that was wanted has nothing to teach, and is left out."""
    examples, own_row = [], recommender.features.index(IS_OWN)
    for question in script.play(recommender, script.questions):
        query = Query(question.user_id, question.basket, include_seen=True, now=question.time)
        pool = recommender.pool(query)
        wanted = np.array(recommender.items.ids.find(question.wanted), np.int64)
        hits = (pool.rows == wanted[:, None]).any(axis=0)
        if hits.any():
            own = (pool.liked == wanted[:, None]).any(axis=1)
            table, is_new = pool.table.astype(np.float16), pool.table[own_row] == 0
            examples.append(
                Example(question, table, hits, is_new, len(question.wanted) - own.sum())
            )
    return examples


def ranker_job(
    examples: list[Example], features: list[str], seed: int, has_clock: bool
) -> RankerJob:
    """Each example keeps its hits and a random sample of its other candidates."""
    rng = np.random.default_rng(seed)
    shape = len(examples), min(SAMPLED_CANDIDATES, max(len(each.hits) for each in examples))
    table = np.zeros((*shape, len(features)), np.float16)
    offsets, is_new = np.full(shape, -np.inf, np.float32), np.zeros(shape, bool)
    gains = np.zeros((2, *shape), np.float32)
    for at, example in enumerate(examples):
        hits = rng.permutation(example.hits.nonzero()[0])[:MOST_HITS]
        misses = rng.permutation((~example.hits).nonzero()[0])
        kept = np.concatenate([hits, misses])[: shape[1]]
        table[at, : len(kept)], is_new[at, : len(kept)] = (
            example.table.T[kept],
            example.is_new[kept],
        )
        offsets[at, : len(kept)] = np.log(max(len(misses), 1) / max(len(kept) - len(hits), 1))
        offsets[at, : len(hits)] = 0
        gains[0, at, : len(hits)] = example.is_new[hits] / max(example.wanted_new, 1) ** GAIN_POWER
        gains[1, at, : len(hits)] = 1 / len(example.question.wanted) ** GAIN_POWER
    steps = int(np.clip(EPOCHS * len(examples) / RANKER_BATCH, FEWEST_STEPS, MOST_STEPS))
    decay = DECAY if has_clock else DECAY_WITHOUT_CLOCK
    return RankerJob(features, table, offsets, is_new, gains, seed, steps, decay)


def repeat_ranker_job(examples: list[Example], features: list[str], seed: int) -> RankerJob | None:
    """From the user's own items in each pool. None if too few were taken again."""
    used = [at for at, name in enumerate(features) if name.startswith(REPEAT_SIGNALS)]

    def own_items(example: Example) -> Example:
        own = ~example.is_new
        table, is_new = example.table[used][:, own], example.is_new[own]
        return replace(example, table=table, hits=example.hits[own], is_new=is_new)

    repeats = [own_items(each) for each in examples if (each.hits & ~each.is_new).any()]
    if len(repeats) < FEWEST_REPEATS:
        return None
    return ranker_job(repeats, [features[at] for at in used], seed, has_clock=True)
