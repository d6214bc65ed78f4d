"""Learns who takes a new item, and measures what one can expect.

The items are those that the validation fit never saw. Each is placed from its content and a few
of its users, and its other users are the ones to find.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ucc_model.arrays import Floats, Lists, Rows, Sparse, blocks, holds, top_columns, user_degrees
from ucc_model.bundle.model import Model
from ucc_model.cold.audience_weights import USUAL_MIX, USUAL_TRAITS, AudienceWeights
from ucc_model.cold.placement import Evidence, Leads, default_reach, find_leads
from ucc_trainer.cold.held_items import FEWEST_ITEMS, FEWEST_USERS, MOST_ITEMS
from ucc_trainer.cold.softmax import fit_softmax
from ucc_trainer.graph import Graph

REVEALED = 0, 1, 3
CANDIDATES = 300

# These were chosen on items held out of Yelp2018's and Gowalla's training files.
SHARPNESS, USUAL_COSINE = 6.0, 0.75
"""Log odds for each unit of cosine, and the cosine of an audience's members."""
FIRMNESS = 1.0
TRAIT_SHARE = 0.6
"""Traits count only this much, and activity only up to the average. Otherwise the readiest users
are in so many audiences that the cap on a list wastes up to half of all places."""


@dataclass(frozen=True)
class Expectation:
    items: int
    audience: float
    """The mean size of a default audience."""
    found: float
    """The share of the items' other users who are in their audiences."""
    by_chance: float
    """The same for audiences of random users."""


@dataclass(frozen=True)
class AudienceLesson:
    mix: Floats = field(default_factory=lambda: AudienceWeights().mix)
    traits: Floats = field(default_factory=lambda: AudienceWeights().traits)
    expected: dict[int, Expectation] = field(default_factory=dict)
    """By the number of users that a new item has."""


@dataclass(frozen=True)
class _Trials:
    """Side by side, one for each item and number of revealed users."""

    leads: Leads
    wanted: Sparse
    items: Rows
    revealed: Rows
    sizes: Rows


def with_audience(model: Model, lesson: AudienceLesson) -> Model:
    readiness = _readiness(_traits(model), lesson.traits)
    return replace(model, audience=AudienceWeights(lesson.mix, lesson.traits, readiness))


def learn_audience(model: Model, whole: Graph, seed: int) -> AudienceLesson:
    """`model` is the validation fit, and `whole` the graph of all the data."""
    new_items = _users_of_unseen_items(model, whole, np.random.default_rng(seed))
    if len(new_items) < FEWEST_ITEMS:
        return AudienceLesson()
    trials, traits = _trials(model, new_items), _traits(model)
    table, gains = _examples(model, trials, traits)
    # The report is on items that its weights were not learnt from.
    is_reported = trials.items % 2 == 0
    lesson = _learn(table[~is_reported], gains[~is_reported], trials)
    expected = _measure(model, trials, np.flatnonzero(is_reported), lesson, traits)
    return replace(_learn(table, gains, trials), expected=expected)


def _users_of_unseen_items(model: Model, whole: Graph, rng: np.random.Generator) -> dict[str, Rows]:
    """By item id, its users as rows of the model, in a random order."""
    trained = set(model.item_ids)
    unseen = rng.permutation([at for at, id_ in enumerate(whole.item_ids) if id_ not in trained])
    by_item, found = whole.observed[:, unseen.astype(int)].T.tocsr(), {}
    for at in np.flatnonzero(user_degrees(by_item) >= FEWEST_USERS).tolist():
        likers = Lists(by_item.indptr, by_item.indices)[at].tolist()
        users = model.users.find(whole.user_ids[user] for user in likers)
        if len(users) > max(REVEALED):
            found[whole.item_ids[unseen[at]]] = rng.permutation(users)
        if len(found) == MOST_ITEMS:
            break
    return found


def _trials(model: Model, new_items: dict[str, Rows]) -> _Trials:
    vectors, evidence, wanted, keys = model.user_vectors, [], [], []
    for at, (item_id, users) in enumerate(new_items.items()):
        text = model.data.catalogue.text(item_id)
        for count in REVEALED[text.is_blank :]:
            first, no_similar = users[:count], np.zeros(vectors.shape[1], np.float32)
            evidence.append(Evidence(vectors[first], no_similar, text, first))
            wanted.append(users[count:])
            keys.append((at, count))
    owners = np.repeat(np.arange(len(wanted)), list(map(len, wanted)))
    edges = Lists.group(owners, np.concatenate(wanted), len(wanted)).edges(len(vectors))
    sizes = np.array([default_reach(model, each) for each in evidence])
    items, revealed = np.array(keys).T
    return _Trials(find_leads(model, evidence), edges, items, revealed, sizes)


def _traits(model: Model) -> Floats:
    """(users, 3): how active each is, how rare their items are, and how narrow their taste is."""
    liked = model.liked.edges(len(model.item_ids))
    counts = user_degrees(liked)
    activity = np.log(counts / counts.mean())
    rarity = np.log(liked @ model.degrees**-0.5 / counts)
    focus = np.vecdot(model.user_vectors, liked @ model.directions.vectors) / counts
    return np.column_stack([activity, rarity, focus]).astype(np.float32)


def _readiness(traits: Floats, weights: Floats) -> Floats:
    ceilings = np.array([0, np.inf, np.inf], np.float32)
    logs = TRAIT_SHARE * np.minimum(traits, ceilings) @ weights
    readiness: Floats = np.exp(np.clip(logs - logs.mean(), -1, 1))
    return readiness


def _best_users(
    model: Model, directions: Floats, known: Sparse, readiness: Floats | float, count: int
) -> Rows:
    found = []
    for block in blocks(len(directions), len(model.user_vectors)):
        scores = directions[block] @ model.user_vectors.T
        scores *= readiness
        scores[known[block].nonzero()] = -np.inf
        found.append(top_columns(scores, count))
    return np.vstack(found)


def _examples(model: Model, trials: _Trials, traits: Floats) -> tuple[Floats, Floats]:
    """Table and gains of each trial's nearest users. Each row of the mix has its own columns."""
    leads = trials.leads
    count = min(CANDIDATES, len(traits) - max(REVEALED))
    users = _best_users(model, leads.directions(AudienceWeights().mix), leads.known, 1.0, count)
    cosines = np.concatenate(
        [
            model.user_vectors[users[block]] @ leads.vectors[block].transpose(0, 2, 1)
            for block in blocks(len(users), count * model.user_vectors.shape[1])
        ]
    )
    has_more = leads.has_more_than_content[:, None, None]
    table = np.concatenate([cosines * ~has_more, cosines * has_more, traits[users]], axis=2)
    # So that a few best-sellers do not decide everything.
    worth = leads.usable / np.sqrt(user_degrees(trials.wanted) / FEWEST_USERS, dtype=np.float32)
    return table, holds(trials.wanted, users) * worth[:, None]


def _learn(table: Floats, gains: Floats, trials: _Trials) -> AudienceLesson:
    usual = SHARPNESS * np.append(USUAL_MIX, USUAL_COSINE * np.array(USUAL_TRAITS))
    mix, traits = np.split(fit_softmax(table, gains, usual, FIRMNESS), [np.size(USUAL_MIX)])
    mix, leads = mix.reshape(2, -1), trials.leads
    # The traits were added to a score, and will multiply a cosine.
    summed = mix[1] @ leads.vectors[leads.has_more_than_content]
    sharpness = max(float(np.linalg.norm(summed, axis=1).mean()), SHARPNESS / 3)
    return AudienceLesson(mix, traits / np.float32(sharpness * USUAL_COSINE))


def _measure(
    model: Model, trials: _Trials, rows: Rows, lesson: AudienceLesson, traits: Floats
) -> dict[int, Expectation]:
    sizes, wanted = trials.sizes[rows] * trials.leads.usable[rows], trials.wanted[rows]
    directions, known = trials.leads.directions(lesson.mix)[rows], trials.leads.known[rows]
    readiness = _readiness(traits, lesson.traits)
    users = _best_users(model, directions, known, readiness, int(sizes.max()))
    hits = (holds(wanted, users) & (np.arange(users.shape[1]) < sizes[:, None])).sum(axis=1)
    expected = {}
    for count in np.unique(trials.revealed[rows]).tolist():
        some = trials.revealed[rows] == count
        size, found = sizes[some].mean(), hits[some].sum() / user_degrees(wanted)[some].sum()
        expected[count] = Expectation(
            int(some.sum()), float(size), float(found), float(size / len(traits))
        )
    return expected
