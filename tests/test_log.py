"""One contract for the log, over SQLite and a real PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.store import records
from ucc_service.store.log import Log


@pytest.fixture(params=["sqlite", "postgresql"])
def log(request, tmp_path, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("UCC_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    with Log(Home(tmp_path)) as opened:
        yield opened


def stored(log, after=0):
    with log.reading() as reader:
        return reader.after(after)


def test_only_the_latest_record_of_a_key_is_kept(log):
    for times in ([5], [6, 9, 8], [7]):
        log.append([records.event("ana?", "tea%s", "view", time) for time in times])
    log.append(
        [records.item_field("tea", "hidden", True), records.item_field("tea", "hidden", False)]
    )
    event, field = stored(log)
    assert (event.subject, event.item, event.time, field.content) == ("ana?", "tea%s", 9, False)
    assert stored(log, after=event.position) == [field]


def test_the_longest_ids_fit(log):
    user, item = ("".join(chr(first + 37 * n) for n in range(256)) for first in (0x20000, 0x20001))
    log.append([records.event(user, item, user[:64], 1)])
    assert stored(log)[0][1:3] == (user, item)


def test_start_up_skips_the_events_that_a_bundle_holds(log):
    log.append(
        [records.item_field("a", "title", "A"), *(records.event("u", i, "view", 1) for i in "abc")]
    )
    with log.reading() as reader:
        assert [(each.kind, each.item) for each in reader.beyond_bundle(3)] == [
            ("field", "a"),
            ("event", "c"),
        ]


def test_a_failed_transaction_changes_nothing(log):
    with pytest.raises(KeyError), log.writing() as writer:
        writer.append([records.event("ana", "tea", "view", 1)])
        raise KeyError
    assert (stored(log), log.announced()) == ([], 0)


def test_an_erasure_removes_events_and_bars_older_ones(log, tmp_path):
    log.append([records.event(user, "tea", "view", 1) for user in ("secret-name", "bo")])
    with log.writing(scrub=True) as writer:
        assert writer.erase("secret-name") == 1
    assert log.append([records.event("secret-name", "mug", "view", 2)]) == 0
    assert [each.kind for each in stored(log)] == ["event", "erasure"]
    assert not any(b"secret-name" in path.read_bytes() for path in tmp_path.iterdir())
    assert log.append([records.event("secret-name", "mug", "view", 1e10)]) == 1


def test_a_reader_that_follows_concurrent_writers_misses_nothing(log):
    followed = []
    with ThreadPoolExecutor(4) as pool:
        writes = [
            pool.submit(log.append, [records.event(str(n), "a", "view", 1)]) for n in range(100)
        ]
        while not all(write.done() for write in writes):
            followed += stored(log, followed[-1].position if followed else 0)
    followed += stored(log, followed[-1].position if followed else 0)
    assert len({each.subject for each in followed}) == len(followed) == 100


def test_a_later_format_is_refused(log, tmp_path):
    with log.writing() as writer:
        writer._run("UPDATE ucc_head SET format = 99")
    with pytest.raises(UserError, match="Upgrade"):
        Log(Home(tmp_path))
