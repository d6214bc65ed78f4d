"""A store of format 1, as release 0.1 wrote it, upgrades whole on both databases."""

import json
import signal
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing

import pytest

from tests.harness import ROOT
from ucc_model.data.events import Event
from ucc_service.home import Home
from ucc_service.store.records import EventBatch, NewEvent, Placement
from ucc_service.store.store import Store

with tarfile.open(ROOT / "tests/stored/format-1/backup.tar.gz") as archive:
    RELEASED = json.load(archive.extractfile("log.json"))["records"]
ROWS = [
    *RELEASED[:-1],
    ["setting", "", "", "seen", 9.0, '{"*": "forever", "add to cart": "2h"}', 15],
    ["event", "ana", "tea", "add to cart", 7.0, "", 16],
    ["event", "ana", "tea", "add-to-cart", 7.0, "", 18],
    ["refusal", "", "", "some-model", 8.0, '"Too weak."', 19],
]
KILLED_UPGRADE = """
import os, signal, sys
from pathlib import Path
from ucc_service.home import Home
from ucc_service.store import migrations, store

def migrate_and_die(connection, migrate=migrations.migrate):
    migrate(connection)
    os.kill(os.getpid(), signal.SIGKILL)

migrations.migrate = migrate_and_die
store.Store(Home(Path(sys.argv[1])))
"""


def connect(database, folder):
    if database:
        import psycopg

        return closing(psycopg.connect(database, autocommit=True))
    return closing(sqlite3.connect(folder / "log.sqlite", isolation_level=None))


@pytest.fixture
def old_home(database, tmp_path):
    with connect(database, tmp_path) as old:
        old.execute("CREATE TABLE ucc_head (format INTEGER NOT NULL, position BIGINT NOT NULL)")
        old.execute("INSERT INTO ucc_head VALUES (1, 20)")
        old.execute(
            """CREATE TABLE ucc_log (kind TEXT, subject TEXT, item TEXT, detail TEXT,
            time DOUBLE PRECISION, value TEXT, position BIGINT PRIMARY KEY)"""
        )
        marks = ", ".join(["%s" if database else "?"] * 7)
        old.cursor().executemany(f"INSERT INTO ucc_log VALUES ({marks})", ROWS)
    return tmp_path


def test_an_upgrade_loses_nothing_even_after_one_was_killed(database, old_home):
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_UPGRADE, old_home], capture_output=True, text=True
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    with connect(database, old_home) as old:
        assert list(map(list, old.execute("SELECT * FROM ucc_log ORDER BY position"))) == ROWS

    with Store(Home(old_home)) as store:
        with store.writing() as writer:
            writer.add_events([NewEvent("ana", "tea", "add_to_cart", 7.0)])  # it is known
        with store.reading() as reader:
            changes, head, rules = list(reader.changes(0)), reader.head, reader.setting("seen")
    batches = [each for each in changes if isinstance(each, EventBatch)]
    records = {each.position: each for each in changes if not isinstance(each, EventBatch)}
    events = [batch.events[entry] for batch in batches for entry in range(len(batch.events))]
    assert (head, rules) == (20, {"*": "forever", "add_to_cart": "2h"})
    assert events[:4] == [Event(*row[1:5]) for row in ROWS if row[0] == "event"][:4]
    assert events[4:] == [Event("ana", "tea", "add_to_cart", 7.0)] * 2
    assert list(records) == [row[-1] for row in ROWS if row[0] != "event"]
    assert [each.as_of for each in records.values() if isinstance(each, Placement)] == [10, 12]
    assert (records[6].value, records[11].value) == ("Novelty", True)
    assert (records[12].digest, records[19].reason) == (ROWS[11][1], "Too weak.")
