"""One contract for the store, over SQLite and a real PostgreSQL."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, update

from ucc_model.data.effects import Effect
from ucc_model.data.events import Event
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.runtime.event_types import change_effects
from ucc_service.runtime.seen import change_rules
from ucc_service.store import tables
from ucc_service.store.records import Erasure, EventBatch, ItemField, NewEvent, Placement
from ucc_service.store.store import Store


@pytest.fixture
def store(database, tmp_path):
    with Store(Home(tmp_path)) as opened:
        yield opened


def post(store, *events):
    with store.writing() as writer:
        return writer.add_events([NewEvent(*event) for event in events])


def changes(store, after=0, **options):
    with store.reading() as reader:
        return list(reader.changes(after, **options))


def events(store):
    with store.reading() as reader:
        return [chunk[entry] for chunk in reader.events(chunk=3) for entry in range(len(chunk))]


def test_the_migrations_lead_to_the_tables(store):
    with store.reading() as reader:
        context = MigrationContext.configure(
            reader.connection, opts={"version_table": "ucc_migrations"}
        )
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == str(tables.FORMAT)


def test_every_occurrence_is_kept_and_a_dated_request_can_be_repeated(store):
    bought = ("ana?", "tea%s", "purchase", 5.0, "order-1", 12.0, 9.5, "list-1")
    request = [bought, bought, ("ana?", "tea%s", "purchase", 6.0), ("bo", "tea%s", "view", 1e12)]
    assert [post(store, *request), post(store, *request), post(store, bought)] == [4, 4, 1]
    *dated, from_the_future = events(store)
    assert dated == [Event(*bought[:6]), Event(*bought[:6]), Event(*request[2])]
    assert from_the_future.time <= time.time()
    with store.reading() as reader:
        assert reader.connection.execute(select(tables.events)).first()[1:-1] == bought


def test_an_undated_request_is_a_retry_only_at_once(store, monkeypatch):
    def types_of(user_id):
        return [event.type for event in events(store) if event.user_id == user_id]

    request = [("ana", "tea", "cart"), ("bo", "tea", "cart"), ("bo", "tea", "cart")]
    for each in (request, request, [("ana", "tea", "remove")], request, request):
        post(store, *each)
    assert (types_of("ana"), types_of("bo")) == (["cart", "remove", "cart"], ["cart"] * 2)

    with store.writing() as writer:
        writer.erase("ana")
    post(store, *request)
    assert (types_of("ana"), types_of("bo")) == (["cart"], ["cart"] * 2)

    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    post(store, *request)
    assert (types_of("ana"), types_of("bo")) == (["cart"] * 2, ["cart"] * 4)


def test_a_time_is_read_back_to_the_last_bit(store):
    times = (1.7e9 + np.random.default_rng(0).random(20) * 1e7).tolist()
    post(store, *(('"ana"\\', "[tea]", "view", at) for at in times))
    assert events(store) == [Event('"ana"\\', "[tea]", "view", at) for at in times]


def test_a_first_user_is_stored_once(store):
    for _ in range(2):
        with store.writing() as writer:
            writer.add_first_users([("ana", "tea"), ("ana", "tea"), ("ana", "mug")])
    assert [event.item_id for event in events(store)] == ["tea", "mug"]


def test_a_record_replaces_the_one_with_its_key(store):
    store.append([ItemField("tea", "hidden", True), ItemField("tea", "title", None)])
    store.append([ItemField("tea", "hidden", None), ItemField("tea", "hidden", False)])
    title, hidden = changes(store)
    assert (title.value, hidden.value) == (None, False)
    assert changes(store, after=title.position) == [hidden]


def test_a_stale_placement_never_wins(store):
    def place(as_of, evidence):
        store.append([Placement("tea", "m", as_of, evidence, np.float32([0.1, 2]))])
        (stored,) = changes(store)
        assert stored.vector.tolist() == np.float32([0.1, 2]).tolist()
        return stored.evidence

    assert [place(1, "a"), place(0, "b"), place(None, "c"), place(2, "d"), place(3, "e")] == list(
        "aacce"
    )


def test_the_longest_ids_fit(store):
    user, item = ("".join(chr(first + 37 * n) for n in range(256)) for first in (0x20000, 0x20001))
    post(store, (user, item, user[:64], 1, item))
    store.append([ItemField(item, "title", user)])
    assert events(store) == [Event(user, item, user[:64], 1, item)]


def test_changes_come_in_order_with_runs_of_events_as_batches(store):
    def outline(**options):
        return [
            "".join(each.events.item_ids) if isinstance(each, EventBatch) else each.name
            for each in changes(store, **options)
        ]

    post(store, *(("u", item) for item in "abc"))
    store.append([ItemField("a", "title", "A")])
    post(store, ("u", "d"))
    post(store, ("u", "e"))
    store.append([ItemField("a", "hidden", True)])
    assert outline() == ["abc", "title", "de", "hidden"]
    assert outline(chunk=2) == ["ab", "c", "title", "d", "e", "hidden"]
    assert outline(events_after=5) == ["title", "e", "hidden"]


def test_a_failed_transaction_changes_nothing(store):
    with pytest.raises(KeyError), store.writing() as writer:
        writer.add_events([NewEvent("ana", "tea")])
        raise KeyError
    assert (changes(store), store.announced()) == ([], 0)


def test_an_erasure_removes_events_and_bars_older_ones(store, tmp_path):
    post(store, ("secret-name", "tea", "view", 1), ("bo", "tea", "view", 1))
    with store.writing(scrub=True) as writer:
        assert writer.erase("secret-name") == 1
    assert post(store, ("secret-name", "mug", "view", 2)) == 0
    assert [type(each) for each in changes(store)] == [EventBatch, Erasure]
    assert not any(b"secret-name" in path.read_bytes() for path in tmp_path.iterdir())
    assert post(store, ("secret-name", "mug", "view", 1e10)) == 1


def test_a_reader_that_follows_concurrent_writers_misses_nothing(store):
    followed = []

    def follow():
        followed.extend(changes(store, followed[-1].position if followed else 0))

    with ThreadPoolExecutor(4) as pool:
        writes = [pool.submit(post, store, (str(n), "a")) for n in range(100)]
        while not all(write.done() for write in writes):
            follow()
    follow()
    users = [user_id for batch in followed for user_id in batch.events.user_ids]
    assert len(set(users)) == len(users) == 100


def test_settings_take_any_spelling_of_a_type(store):
    for spelling, duration, effect in [
        ("addtocart", "1h", "seen"),
        ("Add To Cart", "2h", "Ignore"),
    ]:
        change_rules(store, {spelling: duration})
        change_effects(store, {spelling: effect})
    assert change_rules(store, {"addtocart": "3h"}).seconds("AddToCart", Effect.LIKE) == 3 * 3600
    assert change_effects(store, {}).chosen == {"add_to_cart": "ignore"}
    with pytest.raises(UserError, match="no effect 'love'"):
        change_effects(store, {"view": "love"})


def test_a_later_format_is_refused(store, tmp_path):
    with store.writing() as writer:
        writer.connection.execute(update(tables.head).values(format=99))
    with pytest.raises(UserError, match="Upgrade"):
        Store(Home(tmp_path))
