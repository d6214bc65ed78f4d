"""The real `ucc` command: training, evaluating, exporting and downloading."""

import csv
import hashlib
import json
import re
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import polars as pl
import pytest

from tests.harness import (
    QUICK,
    RANKED,
    UCC,
    Server,
    eventually,
    ids,
    post_events,
    refresh,
    ucc,
    write_csv,
)
from tests.in_process import command
from ucc.client import Client, ServiceError
from ucc.commands.datasets import DATASETS, download
from ucc_model.bundle.files import list_bundles, read_bundle
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.runtime.state import current_state


def report_of(home):
    return json.loads(
        (home / "models" / list_bundles(home / "models")[-1].version / "report.json").read_text()
    )


def test_auto_beats_the_baselines_and_a_retrain_reuses_its_settings(sample, tmp_path):
    first = ucc("train", sample[0], "--set=search_seconds=4", "--set=layers=2", "--home", tmp_path)
    found = report_of(tmp_path)
    recall = {name: each["recall"]["value"] for name, each in found["scores"].items()}
    assert recall["served"] > 1.5 * max(recall["trending"], recall["popularity"])
    assert recall["served"] > 0.95 * max(recall["item neighbours"], recall["student"])
    assert "is worth serving" in first.stdout
    assert {trial["settings"]["layers"] for trial in found["trials"]} == {2}
    assert found["seconds_by_stage"].keys() >= {"validation", "teacher", "generation", "student"}
    assert "distinct pairs" in first.stdout and "Teacher" in first.stderr

    assert "Reusing" in ucc("train", "--home", tmp_path).stderr
    again = report_of(tmp_path)
    assert again["settings"] == found["settings"] | {"search_seconds": 0}
    assert again["validated_as"] == found["model"]


def test_a_retrain_updates_the_live_model_until_the_data_has_drifted(home, sample, tmp_path, train):
    def retrain(*options):
        command(home, "train", *RANKED, *options)
        manifest = list_bundles(home / "models")[-1]
        folder = home / "models" / manifest.version
        return read_bundle(folder), json.loads((folder / "report.json").read_text())

    def add_users(first, count):
        liked = [first_model.item_ids[n % 7 :: 40] for n in range(count)]
        rows = [(f"late-{first + n}", item, time.time()) for n in range(count) for item in liked[n]]
        return write_csv(tmp_path / "more.csv", "user_id,item_id,timestamp", rows), "--append"

    first_model = read_bundle(next(home.glob("models/*")))
    first_report = json.loads(next(home.glob("models/*/report.json")).read_text())
    updated, report = retrain(*add_users(0, 10))
    assert report["validated_as"] == first_model.version and "late-9" in updated.user_ids
    assert report["scores"] == first_report["scores"] and "ranker" not in report["seconds_by_stage"]
    assert np.array_equal(updated.ranker.hidden, first_model.ranker.hidden)
    rows = updated.users.find(first_model.user_ids)
    assert np.vecdot(updated.user_vectors[rows], first_model.user_vectors).mean() > 0.8
    _, report = retrain(*add_users(10, len(first_model.liked.values) // 30))
    assert not report["validated_as"] and "ranker" in report["seconds_by_stage"]


def test_the_same_seed_gives_the_same_bundle(trained, sample, tmp_path):
    ucc("train", sample[0], "--items", sample[1], *RANKED, "--home", tmp_path)
    first, again = (current_state(Home(home)).model for home in (trained, tmp_path))
    assert np.array_equal(first.item_vectors, again.item_vectors)
    assert np.array_equal(first.ranker.hidden, again.ranker.hidden)
    assert len(first.generated.values) > 0


def test_a_baseline_that_wins_is_named_at_the_top(sample, tmp_path):
    done = ucc(
        "train",
        sample[0],
        "--preset=fast",
        "--set=dim=2",
        "--set=stage=teacher",
        "--set=ranker=false",
        "--home",
        tmp_path,
    )
    assert "A baseline wins" in done.stdout
    assert report_of(tmp_path)["generated_edges_by_group"] == [0] * 10


@pytest.mark.parametrize("rows", [1, 30])
def test_a_tiny_file_trains_and_says_so(rows, tmp_path):
    file = write_csv(
        tmp_path / "tiny.csv", "user_id,item_id", [(n % 7, n % 11) for n in range(rows)]
    )
    assert "too small to validate" in ucc("train", file, "--home", tmp_path).stdout
    ucc("export", "--out", tmp_path / "lists.csv", "--home", tmp_path)
    assert len((tmp_path / "lists.csv").read_text().splitlines()) - 1 == (
        0 if rows == 1 else 7 * 11 - 30
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train"], "no stored history"),
        (["train", "missing.csv"], "does not exist"),
        (["train", "--set=dim=wide"], "whole number"),
        (["train", "--set=rho=2"], "from 0 to 0.9"),
        (["train", "--set=speed=1"], "no setting 'speed'"),
        (["train", "--preset=quick"], "no preset"),
        (["serve"], "no model"),
        (["rollback"], "no model"),
        (["promote"], "no model"),
        (["dataset", "netflix"], "no data set"),
    ],
)
def test_a_mistake_gets_a_message(arguments, cause, tmp_path):
    assert cause in ucc(*arguments, "--home", tmp_path, fails=True).stderr


@pytest.mark.parametrize(
    ("option", "cause"), [("--set=rate=1e30", "diverged"), ("--device=tpu", "no device")]
)
def test_a_failed_run_publishes_nothing(home, option, cause):
    assert cause in ucc("train", *QUICK, option, "--home", home, fails=True).stderr
    assert len(list((home / "models").iterdir())) == 1


def test_a_killed_run_publishes_nothing_and_blocks_no_other(home):
    command = [*UCC, "train", *QUICK, "--set=steps=1000000", f"--home={home}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as training:
        assert "Training on" in training.stderr.readline()
        training.kill()
    assert len(list_bundles(home / "models")) == 1
    assert "is live" in ucc("train", *QUICK, "--home", home).stdout


def test_evaluate_scores_the_served_lists(http, home, tmp_path):
    listed = ids(http.get("/recommend/customer-1"))
    pairs = [
        ("customer-1", listed[1]),
        ("customer-1", "never-heard-of"),
        ("customer-2", "nor-this"),
    ]
    held_out = write_csv(tmp_path / "test.csv", "user_id,item_id", pairs)
    found = json.loads(ucc("evaluate", held_out, "--json", "--home", home).stdout)
    assert found["recall"]["value"] == (1 / 2 + 0) / 2
    assert found["ndcg"]["value"] == pytest.approx(1 / np.log2(3) / (1 + 1 / np.log2(3)) / 2)


def test_export_is_the_served_lists_with_no_formulas(http, home, tmp_path):
    refresh(http, "@item", title="=HYPERLINK(1)", user_ids=["customer-2"])
    post_events(http, ("=cmd", "rustic-teapot"), ("-5", "rustic-teapot"))
    for name in ("lists.csv", "lists.parquet"):
        ucc("export", "--out", tmp_path / name, "--titles", "--home", home)
    header, *rows = csv.reader((tmp_path / "lists.csv").read_text().splitlines())
    assert header == ["user_id", "item_id", "rank", "score", "title"]
    assert {"'=cmd", "-5", "'@item", "'=HYPERLINK(1)"} <= {cell for row in rows for cell in row}
    table = pl.read_parquet(tmp_path / "lists.parquet")
    assert len(table) == len(rows) == 20 * 1502
    for user in ("customer-1", "=cmd"):
        assert table.filter(user_id=user)["item_id"].to_list() == ids(
            http.get(f"/recommend/{user}")
        )


def test_the_demos_commands_work_as_printed(tmp_path):
    with Server(*UCC, "demo", env={"UCC_ADMIN_KEY": ""}, cwd=tmp_path) as server:
        commands = eventually(lambda: re.findall(r"^  (curl .*)$", server.output(), re.MULTILINE))
        listed, refreshed = (
            json.loads(subprocess.check_output(each, shell=True)) for each in commands
        )
        key = subprocess.check_output([*UCC, "key"], cwd=tmp_path, text=True).strip()
        with server.client(key) as http:
            for path, charts in (("/", 6), ("/dashboard/results", 3)):
                page = http.get(path).text
                assert "Simulated traffic" in page
                assert page.count('class="plot"') == page.count("<figure") == charts
            assert "Healthy" in http.get("/").text
    assert (len(listed["items"]), refreshed["items"][0]["status"]) == (20, "placed")
    assert {path.name for path in tmp_path.glob("ucc-data/[!.]*")} == {"demo", "admin.key"}


def test_a_worker_gets_its_thread_limits_before_numpy_loads():
    check = "import sys, ucc.cli, ucc_service.server; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_the_client_needs_only_httpx_and_pydantic():
    check = """if True:
        import sys, httpx, pydantic
        class Model(pydantic.BaseModel): value: int = pydantic.Field(0)
        def loaded(): return {name.split(".")[0] for name in sys.modules}
        before = loaded()
        from ucc.client import Client
        print(*sorted(loaded() - before - sys.stdlib_module_names))
    """
    added = subprocess.check_output([sys.executable, "-c", check], text=True)
    assert added.split() == ["ucc", "ucc_model", "ucc_service"]


def test_the_client(server):
    with Client(server.url, "test-admin-key") as client:
        assert client.add_events([{"user_id": "..", "item_id": "rustic-teapot"}]).accepted == 1
        assert client.cold_refresh([{"item_id": "a/b?", "user_ids": [".."]}])[0].status == "placed"
        assert client.recommend("..").items[0].source != "popular"
        assert len(client.recommend(basket=["a/b?"], k=3, category=["Tea"]).items) == 3
        assert len(client.similar("a/b?", k=4, exclude=["x", "y"]).items) == 4
        client.hide(["a/b?"])
        assert client.update_item("a/b?", title="Odd").hidden
        assert client.erase_user("..").events_removed == 2
        with pytest.raises(ServiceError, match="404"):
            client.similar("nothing")


def test_a_download_is_checked(tmp_path):
    (tmp_path / "gowalla").mkdir()
    for name in ("train.txt", "test.txt"):
        (tmp_path / "gowalla" / name).write_text("0 1 2\n")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        mirror, out = f"http://127.0.0.1:{site.server_port}", tmp_path / "out"
        assert (
            "MD5" in ucc("dataset", "gowalla", "--mirror", mirror, "--out", out, fails=True).stderr
        )
        with pytest.raises(UserError, match="404"):
            download(DATASETS["movielens-small"], out, mirror)
        assert not out.exists()
        md5 = dict.fromkeys(["train.txt", "test.txt"], hashlib.md5(b"0 1 2\n").hexdigest())
        download(replace(DATASETS["gowalla"], md5=md5), out, mirror)
        site.shutdown()
    assert (out / "test.txt").read_text() == "0 1 2\n"
