"""What can go wrong on PostgreSQL alone."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from sqlalchemy import text

from ucc_service.home import Home
from ucc_service.store import databases
from ucc_service.store.records import ItemField, NewEvent
from ucc_service.store.store import Store, StoreUnavailableError

HIDE = [ItemField("tea", "hidden", True)]


@pytest.fixture
def folder(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("UCC_DATABASE_URL", postgres.new_database())
    return Home(tmp_path)


def test_a_database_in_sql_ascii_gives_text_back(postgres, tmp_path, monkeypatch):
    url = postgres.new_database("--encoding=SQL_ASCII", "--template=template0", "--locale=C")
    monkeypatch.setenv("UCC_DATABASE_URL", url)
    with Store(Home(tmp_path)) as store, store.writing() as writer:
        writer.add_events([NewEvent("пётр", "茶")])
        writer.append(HIDE)
        batch, field = writer.changes(0)
    assert (batch.events[0][:2], field.name) == (("пётр", "茶"), "hidden")


def test_a_frozen_writer_loses_the_lock(folder, monkeypatch):
    sooner = databases.PostgreSQL.begin_write.replace("'10s'", "'500ms'")
    with Store(folder) as frozen, Store(folder) as other:
        monkeypatch.setattr(frozen._database, "begin_write", sooner)
        with pytest.raises(StoreUnavailableError), frozen.writing() as writer:
            writer.append([ItemField("mug", "hidden", True)])
            other.append(HIDE)
        with other.reading() as reader:
            assert [field.item_id for field in reader.records(ItemField)] == ["tea"]


def test_a_frozen_server_gets_an_error_and_then_a_new_connection(folder):
    Store(folder).close()
    with Store(folder, patience=1) as store:
        with store.reading() as reader:
            backend = psutil.Process(reader.connection.scalar(text("SELECT pg_backend_pid()")))
        backend.suspend()
        try:
            with pytest.raises(StoreUnavailableError):
                store.append(HIDE)
        finally:
            backend.resume()
        assert store.release() is None


def test_a_process_holds_few_connections(folder):
    count = text("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")

    def connections(_):
        with store.reading() as reader:
            time.sleep(0.02)
            return reader.connection.scalar(count)

    with Store(folder) as store, ThreadPoolExecutor(16) as pool:
        assert max(pool.map(connections, range(16))) <= databases.CONNECTIONS + 1  # an autovacuum
