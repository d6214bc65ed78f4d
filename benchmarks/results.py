"""Results and experiments: how often the verdict errs, whether counts are exact, and their cost.

python -m benchmarks.results [verdicts] [counts] [cost]
"""

import json
import random
import statistics
import sys

import polars as pl

from benchmarks.common import row, scratch, table
from benchmarks.serving import wrk
from tests.experiment_runs import DAYS, daily_lifts, first_call
from tests.harness import RANKED, Server, eventually, serve, ucc
from tests.visitors import EXPERIMENT, MEASURES, Visitors
from ucc.commands.sample import write_sample
from ucc_service.home import Home
from ucc_service.runtime.state import current_state

RUNS, VISITS, ROUNDS = 200, 3000, 9


def verdicts():
    table("True lift", "Visitors in each", "Called better", "Called worse", "Interval ever missed")
    for true_lift in (0, 0.2):
        for users in (1_000, 5_000, 10_000, 50_000):
            runs = [list(daily_lifts(seed, users, true_lift)) for seed in range(RUNS)]
            calls = [first_call(run)[0] for run in runs]
            missed = sum(any(_misses(each, true_lift) for each in run) for run in runs)
            shares = calls.count("better"), calls.count("worse"), missed
            row(f"{true_lift:.0%}", f"{users:,}", *(f"{each / RUNS:.1%}" for each in shares))
    print(f"\n{RUNS} seeded runs in each row, with a look on each of {DAYS} days.")


def _misses(lift, truth):
    too_high = lift.low is not None and lift.low > truth
    return too_high or (lift.high is not None and lift.high < truth)


def counts(home):
    visitors = Visitors()
    with serve(home, "--workers=2") as server:
        server.http.put("/scenarios/home", json=EXPERIMENT).raise_for_status()
        eventually(lambda: server.output().count("Application startup complete") == 2)
        server.http.headers["Connection"] = "close"  # so that both workers get visits
        for _ in range(2):
            for _ in range(VISITS // 2):
                visitors.visit(server.http)
            server.stop()
            visitors.check(server.start().http)
    table(*MEASURES)
    row(*(f"{visitors.total(name):,}" for name in MEASURES))
    print("\nAll matched, by scenario, variant, place and source.")


def cost(home):
    """The two servers take turns, as a shared machine's speed drifts."""
    model, rng = current_state(Home(home)).model, random.Random(0)
    users, items = (rng.choices(ids, k=15_000) for ids in (model.user_ids, model.item_ids))
    reads = {
        "A user's list": [f"/recommend/{user}" for user in users],
        "The same, in an experiment": [f"/recommend/{user}?scenario=same" for user in users],
        "Similar items": [f"/similar/{item}" for item in items],
        "A basket, ranked afresh": [f"/recommend\t{json.dumps({'item_ids': [i]})}" for i in items],
    }
    untracked = Server(sys.executable, "-m", "benchmarks.untracked", "serve", f"--home={home}")
    table("Requests a second", "Untracked", "Tracked", "Cost: median", "Least", "Most")
    with untracked, serve(home) as tracked:
        same = {"variants": [{"name": "a"}, {"name": "b"}]}
        tracked.http.put("/scenarios/same", json=same).raise_for_status()
        for name, requests in reads.items():
            rounds = [
                [wrk(server, requests)[0] for server in (untracked, tracked)] for _ in range(ROUNDS)
            ]
            rates = (f"{statistics.median(each):,.0f}" for each in zip(*rounds, strict=True))
            costs = [1 - with_it / without for without, with_it in rounds]
            row(name, *rates, *(f"{pick(costs):.0%}" for pick in (statistics.median, min, max)))


def trained_sample(folder, with_times):
    """Without times, each user's list is made ahead. That is the fastest read there is."""
    orders, items = write_sample(folder / "sample")
    if not with_times:
        pl.read_csv(orders).select("user_id", "item_id").write_csv(orders)
    ucc("train", orders, "--items", items, *RANKED, "--home", folder / "home")
    return folder / "home"


if __name__ == "__main__":
    parts = sys.argv[1:] or ["verdicts", "counts", "cost"]
    if "verdicts" in parts:
        verdicts()
    if "counts" in parts:
        with scratch() as folder:
            counts(trained_sample(folder, with_times=True))
    for with_times in (True, False) if "cost" in parts else ():
        with scratch() as folder:
            print("\nWith times." if with_times else "\nWithout times.")
            cost(trained_sample(folder, with_times))
