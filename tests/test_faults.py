"""Seeded accidents happen to a running home.

After each, the service either serves all that was acknowledged, or is not ready and names the
cause. Then the command that it names must bring everything back.
"""

import errno
import os
import random
import re
import shutil
import signal
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

from tests.harness import eventually, ids, post_events, serve
from tests.in_process import command
from tests.test_imports import DAY, export, orders
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.store.store import Store

ROUNDS = int(os.environ.get("UCC_FAULT_ROUNDS", 1))
ITEMS = {f"i{n}" for n in range(40)}


class Shop:
    """A real server, and what it has acknowledged. Trainings and repairs run in this process."""

    def __init__(self, folder, train, rng):
        self.folder, self.home, self.rng, self._train = folder, folder / "home", rng, train
        self.days, self.events, self.hidden, self.erased = 30, set(), set(), set()
        self.watched = [f"u{n}" for n in range(8)]
        self.train_on(orders(0, self.days))
        self.server = serve(self.home)

    def train_on(self, rows):
        self._train(self.home, export(self.folder, rows))

    def work(self):
        """A day of business, which ends with a backup."""
        http, rng = self.server.http, self.rng
        self.days += 1
        self.train_on(orders(0, self.days))
        pair = rng.choice(self.watched), rng.choice(sorted(ITEMS))
        post_events(http, pair, order_id=str(self.days))
        self.events.add(pair)
        item = rng.choice(sorted(ITEMS))
        self.hidden ^= {item}
        http.patch(f"/items/{item}", json={"hidden": item in self.hidden}).raise_for_status()
        user = f"u{100 + self.days}"
        http.delete(f"/users/{user}").raise_for_status()
        self.erased.add(user)
        self.wait_for_the_swap()
        command(self.home, "backup", self.folder / "saved.tar")

    def wait_for_the_swap(self):
        with Store(Home(self.home)) as store:
            live = store.release().model
        eventually(lambda: self.server.http.get("/readyz").json().get("model") == live)

    def assert_all_is_served(self):
        known = {row[:2] for row in orders(0, self.days) if row[0] not in self.erased} | self.events
        for user in [*self.watched, *self.erased]:
            listed = ids(self.server.http.get(f"/recommend/{user}?k=100"))
            seen = {item for who, item in known if who == user}
            assert sorted(listed) == sorted(ITEMS - seen - self.hidden), user

    def restart(self, how=signal.SIGKILL):
        """Returns why the service would not start, if it would not."""
        self.server.stop(how)
        logged = len(self.server.output())
        try:
            self.server.start()
        except AssertionError:
            return self.server.output()[logged:]
        return self.cause()

    def cause(self):
        return self.server.http.get("/readyz").json().get("detail")

    def noticed(self):
        return eventually(lambda: "`ucc " in (self.cause() or "") and self.cause())

    def repair(self, cause):
        assert "Traceback" not in cause
        named = re.findall(r"`ucc (train FILE|restore BACKUP --replace)`", cause)
        if self.rng.choice(named) == "train FILE":
            self.train_on(orders(0, self.days))
        else:
            self.server.stop()
            command(self.home, "restore", self.folder / "saved.tar", "--replace")
        if self.server.process.poll() is not None:
            self.server.start()
        self.wait_for_the_swap()

    def live_folder(self):
        return self.home / "models" / self.server.http.get("/readyz").json()["model"]


# Each fault returns the cause that the service gives, or None if it says that it is ready.


def cut_export(shop, _):
    rows = orders(0, shop.days + 1)
    with pytest.raises(UserError, match="refused"):
        shop.train_on(rows[: int(len(rows) * shop.rng.uniform(0.02, 0.9))])


def stale_export(shop, _):
    with pytest.raises(UserError, match="refused"):
        shop.train_on(orders(0, shop.days - shop.rng.randrange(1, 5)))


def foreign_export_that_is_forced_live(shop, _):
    with pytest.raises(UserError, match="refused"):
        shop.train_on([(f"x{user}", f"x{item}", at) for user, item, at in orders(0, shop.days)])
    command(shop.home, "promote")
    command(shop.home, "rollback")
    shop.wait_for_the_swap()
    shop.assert_all_is_served()
    shop.train_on(orders(0, shop.days))
    command(shop.home, "promote")


def damaged_bundle(shop, _):
    path = shop.rng.choice(sorted(shop.live_folder().glob("*.npy")))
    with path.open("r+b") as file:
        file.write(b"?" * path.stat().st_size)
    return shop.noticed()


def emptied_bundle(shop, _):
    folder = shop.live_folder()
    shop.server.stop(signal.SIGKILL)
    shop.rng.choice(sorted(folder.iterdir())).write_bytes(b"")
    return shop.restart() or shop.noticed()


def deleted_models(shop, _):
    shutil.rmtree(shop.home / "models")
    return shop.noticed()


def damaged_store(shop, _):
    shop.server.stop()
    store = shop.home / "log.sqlite"
    whole = store.read_bytes()
    store.write_bytes(whole[: shop.rng.choice([0, 100, 4096])].ljust(len(whole), b"?"))
    return shop.restart()


def emptied_store(shop, _):
    (shop.home / "log.sqlite").write_bytes(b"")
    return shop.noticed()


def deleted_store(shop, _):
    for path in shop.home.glob("log.sqlite*"):
        path.unlink()
    return shop.restart()


def full_disk(shop, monkeypatch):
    def no_space(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(np, "save", no_space)
        shop.train_on(orders(0, shop.days + 1))
    assert not list((shop.home / "models").glob(".*"))
    if sys.platform == "linux":  # where another process's file size can be limited
        process = psutil.Process(shop.server.process.pid)
        usual = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
        assert shop.server.http.patch("/items/i0", json={"hidden": True}).status_code == 503
        process.rlimit(psutil.RLIMIT_FSIZE, usual)


def wrong_clock(shop, monkeypatch):
    for days in shop.rng.sample([-400, 400], 2):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda at=time.time() + days * DAY: at)  # noqa: B008
            shop.train_on(orders(0, shop.days))


def killed_server(shop, _):
    return shop.restart()


def killed_training(shop, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(AssertionError):
        patch.setattr("ucc_service.releases.promotion._switch", die)
        shop.train_on(orders(0, shop.days + 1))


FAULTS = [
    *(cut_export, stale_export, foreign_export_that_is_forced_live),
    *(damaged_bundle, emptied_bundle, deleted_models, damaged_store, emptied_store, deleted_store),
    *(full_disk, wrong_clock, killed_server, killed_training),
]


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_all_is_served_or_the_repair_is_named(seed, tmp_path, train, monkeypatch):
    rng = random.Random(seed)
    shop = Shop(tmp_path, train, rng)
    with shop.server:
        for fault in rng.sample(FAULTS, len(FAULTS)):
            print(fault.__name__)
            shop.work()
            if cause := fault(shop, monkeypatch):
                shop.repair(cause)
            shop.wait_for_the_swap()
            shop.assert_all_is_served()
