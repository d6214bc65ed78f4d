"""Looking after a service: gates, rollback, damage, pruning, backup, and a week of all of it."""

import json
import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from tests.harness import (
    QUICK,
    UCC,
    eventually,
    ids,
    post_events,
    refresh,
    serve,
    ucc,
    write_csv,
)
from tests.test_durability import Load
from ucc.commands.schedule import train_if_new
from ucc_model.bundle.files import list_bundles
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.releases import gates
from ucc_service.runtime.state import current_state


def models(home):
    return json.loads(ucc("models", "--json", "--home", home).stdout)


def damage(home, version):
    path = home / "models" / version / "users.vectors.npy"
    path.write_bytes(path.read_bytes()[:-4] + b"oops")


def test_gates_compare_models_by_their_lead_over_the_baselines(trained):
    def scoring(student, popularity, neighbours):
        values = {"served": student, "popularity": popularity, "item neighbours": neighbours}
        recall = {name: [value, value - 0.01, value + 0.01] for name, value in values.items()}
        return replace(list_bundles(trained / "models")[0], recall=recall)

    live = scoring(0.4, 0.1, 0.3)
    assert gates.too_weak(scoring(0.2, 0.05, 0.15), live) is None  # only the data got harder
    assert "live model" in gates.too_weak(scoring(0.3, 0.1, 0.3), live)
    assert "popular list" in gates.too_weak(scoring(0.07, 0.1, 0.05), live)


def test_history_and_catalogue_outlive_a_refusal_and_a_rollback(http, home, tmp_path, train):
    first, second = ids(http.get("/recommend/customer-1?k=2"))

    def append(item, *options):
        file = write_csv(tmp_path / "more.csv", "user_id,item_id", [("customer-1", item)])
        return train(home, file, "--append", *options)

    http.patch(f"/items/{first}", json={"title": "Patched"})
    assert "is live" in append(first)
    ucc("rollback", "--home", home)
    useless = "--set=validate=true", "--set=ranker=false", "--set=dim=2", "--set=rate=0"
    with pytest.raises(UserError, match="refused"):
        append(second, *useless)
    assert "rollback holds" in train(home)
    assert [each["status"] for each in models(home)] == ["kept", "refused", "kept", "live"]
    eventually(lambda: not {first, second} & set(ids(http.get("/recommend/customer-1?k=1000"))))
    assert len(ids(http.get("/recommend/stranger?category=Tea&k=100"))) == 60
    assert http.get(f"/items/{first}").json()["title"] == "Patched"

    ucc("promote", "--home", home)
    ucc("prune", "--keep=1", "--home", home)
    assert [each["status"] for each in models(home)] == ["live", "previous"]


def test_a_new_items_file_replaces_the_catalogue(http, home, sample, tmp_path):
    rows = [line.split(",") for line in sample[1].read_text().splitlines()[1:]]
    kept = [(id_, "" if id_ == "rustic-teapot" else names) for id_, _, names, *_ in rows[:400]]
    ucc(
        "train",
        "--items",
        write_csv(tmp_path / "new.csv", "sku,category", kept),
        *QUICK,
        "--home",
        home,
    )
    eventually(lambda: http.get("/items/rustic-teapot").json()["categories"] == [])
    assert http.get("/items/rustic-teapot").json()["title"] == "Rustic Teapot"
    assert set(ids(http.get("/recommend/stranger?k=1000"))) <= {id_ for id_, _ in kept}
    other = write_csv(tmp_path / "other.csv", "id", [("1",)])
    assert "--items-column" in ucc("train", "--items", other, "--home", home, fails=True).stderr


def test_a_damaged_bundle_is_never_served(home, sample):
    ucc("train", *QUICK, "--home", home)
    new, old = (each["version"] for each in models(home))
    damage(home, new)
    with serve(home) as server:
        assert server.http.get("/recommend/customer-1").json()["model"] == old
        assert refresh(server.http, "novelty", user_ids=["customer-1"])["status"] == "placed"
    assert "damaged" in ucc("promote", new, "--home", home, fails=True).stderr
    damage(home, old)
    assert "damaged" in ucc("serve", "--home", home, fails=True).stderr
    assert "is live" in ucc("train", sample[0], *QUICK, "--home", home).stdout


def test_two_trainers_at_once_lose_neither_file(home, tmp_path):
    files = [
        write_csv(tmp_path / f"{user}.csv", "user_id,item_id", [(user, "rustic-teapot")])
        for user in "ab"
    ]
    runs = [
        subprocess.Popen([*UCC, "train", file, "--append", *QUICK, f"--home={home}"])
        for file in files
    ]
    assert [run.wait() for run in runs] == [0, 0]
    assert {"a", "b"} <= current_state(Home(home)).model.users.rows.keys()


def test_a_restore_keeps_later_erasures_and_guards_what_is_there(home, tmp_path):
    saved = tmp_path / "backup.tar"
    with serve(home) as server:
        post_events(server.http, ("customer-1", "novelty"))
        ucc("backup", saved, "--home", home)
        server.http.delete("/users/customer-1")
        assert (
            "Stop the service"
            in ucc("restore", saved, "--replace", "--home", home, fails=True).stderr
        )
    assert "--replace" in ucc("restore", saved, "--home", home, fails=True).stderr
    (tmp_path / "cut.tar").write_bytes(saved.read_bytes()[:100_000])
    assert (
        "not a whole backup"
        in ucc("restore", tmp_path / "cut.tar", "--replace", "--home", home, fails=True).stderr
    )
    ucc("restore", saved, "--replace", "--home", home)
    assert not len(current_state(Home(home)).histories.of_user("customer-1"))


def test_a_week(sample, tmp_path):
    home, exports = tmp_path / "home", tmp_path / "exports"
    shutil.copytree(sample[0].parent, exports)
    for file in exports.iterdir():
        os.utime(file, (1e9, 1e9))  # or the schedule would wait to see that they are finished
    schedule = ["schedule", f"--export={exports}", *QUICK, f"--home={home}"]

    def live():
        return server.http.get("/readyz").json()["model"]

    def lists(http):
        return [http.get(f"/recommend/customer-{n}").json()["items"] for n in range(0, 1500, 10)]

    ucc(*schedule, "--first")
    train_if_new(Home(home), exports, None, QUICK)
    assert len(models(home)) == 1  # there was nothing new
    with serve(home, "--workers=2") as server, Load().on(server, writes=False) as load:
        monday = live()
        post_events(server.http, *((f"customer-{n}", "rustic-teapot") for n in range(1, 40)))
        refresh(server.http, "novelty", user_ids=["customer-10", "customer-20"], title="Teapot")

        trainer = subprocess.Popen([*UCC, *schedule, "--every=1s"])
        try:
            eventually(lambda: live() != monday)
            tuesday = live()
            (tmp_path / "cut.csv").write_text("\n".join(sample[0].read_text().splitlines()[:3000]))
            os.utime(tmp_path / "cut.csv", (1.1e9, 1.1e9))
            (tmp_path / "cut.csv").replace(exports / "orders.csv")
            eventually(
                lambda: "ucc_refused_promotions_total 1.0" in server.http.get("/metrics").text
            )
        finally:
            trainer.terminate()
            trainer.wait()
        assert live() == tuesday and "cut off" in models(home)[0]["reason"]
        assert "cut off" in server.http.get("/").text

        ucc("rollback", "--home", home)
        eventually(lambda: live() == monday)
        assert "rustic-teapot" not in ids(server.http.get("/recommend/customer-7?k=1000"))
        ucc("backup", tmp_path / "friday.tar", "--home", home)
        ucc("restore", tmp_path / "friday.tar", "--home", tmp_path / "empty")
        with serve(tmp_path / "empty") as restored:
            assert lists(restored.http) == lists(server.http)
            assert "novelty" in str(lists(restored.http))
    assert load.reads and not load.failed
