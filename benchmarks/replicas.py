"""How long a write takes to show on another host's replica, with both under full read load.

python -m benchmarks.replicas
"""

import os
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.common import row, scratch, table, timed
from benchmarks.serving import wrk
from tests.harness import QUICK, eventually, ids, post_events, serve, ucc
from tests.postgres import running_postgres
from ucc.commands.sample import CUSTOMERS, write_sample

SECONDS = 15


def delay(writer, reader, user):
    first = ids(reader.http.get(f"/recommend/{user}"))[0]
    post_events(writer.http, (user, first))
    return timed(eventually, lambda: first not in ids(reader.http.get(f"/recommend/{user}")))


def main():
    users = [f"customer-{number + 1}" for number in range(CUSTOMERS)]
    reads, rng, delays = [f"/recommend/{user}" for user in users], random.Random(0), []
    with scratch() as folder, running_postgres() as postgres, ThreadPoolExecutor(2) as pool:
        os.environ["UCC_DATABASE_URL"] = postgres.new_database()
        here, there = folder / "here", folder / "there"
        ucc("train", write_sample(folder)[0], *QUICK, "--home", here)
        there.mkdir()
        (there / "models").symlink_to(here / "models")
        with serve(here) as one, serve(there) as other:
            loads = [pool.submit(wrk, server, reads, SECONDS) for server in (one, other)]
            while not loads[0].done():
                time.sleep(rng.random() / 4)  # or writes would fall into step with the polls
                delays.append(delay(*rng.sample([one, other], 2), rng.choice(users)))
            rate = sum(load.result()[0] for load in loads)
    table("Writes", "Median", "Slowest", "Reads meanwhile")
    row(
        len(delays), f"{statistics.median(delays):.2f} s", f"{max(delays):.2f} s", f"{rate:,.0f} /s"
    )


if __name__ == "__main__":
    main()
