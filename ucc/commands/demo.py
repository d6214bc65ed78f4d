"""`ucc demo`: train on sample data or on one file, show what to try, and serve."""

import asyncio
import json
import os
import shlex
import sys
from itertools import islice
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote

from ucc.commands.demo_shop import fill_dashboard
from ucc.commands.sample import write_sample
from ucc.commands.terminal import out
from ucc.commands.training import Request, train_and_publish
from ucc_model.bundle.files import checksum, list_bundles
from ucc_service.home import Home
from ucc_service.runtime.state import live_bundles
from ucc_service.store.store import Store
from ucc_trainer.train import Plan


def run_demo(parent: Home, data: Path | None, port: int) -> NoReturn:
    """Each input gets a home of its own inside `parent`, so that nothing ever mixes."""
    parent.create()
    os.environ.pop("UCC_DATABASE_URL", None)
    home = Home(parent.root / (f"demo-{checksum(data)[:8]}" if data else "demo"))
    if not list_bundles(home.models):
        request = (
            Request(data)
            if data
            else Request(*write_sample(home.root), plan=Plan(given={"search_seconds": 4.0}))
        )
        train_and_publish(home, request)
    with Store(home) as store:
        model, _ = live_bundles(home, store)
        asyncio.run(fill_dashboard(home, store, is_sample=data is None))
    if not os.environ.get("UCC_ADMIN_KEY"):
        # The parent's key, so that a plain `ucc key` shows the one that works.
        home.key_file.touch(0o600)
        home.key_file.write_text(parent.admin_key())
    users = model.user_ids
    first_users = [users[row] for row in islice(model.likers[int(model.by_popularity[0])], 3)]
    body = json.dumps({"items": [{"item_id": "brand-new-item", "user_ids": first_users}]})
    url = f"http://127.0.0.1:{port}"
    key = (
        "$UCC_ADMIN_KEY"
        if os.environ.get("UCC_ADMIN_KEY")
        else f"$(cat {shlex.quote(str(home.key_file.resolve()))})"
    )
    out.print(
        f"\nTry these in another terminal:\n\n"
        f"  curl {url}/recommend/{quote(first_users[0], safe='')}\n\n"
        f'  curl {url}/items/cold-refresh -H "Authorization: Bearer {key}" '
        f"-H 'Content-Type: application/json' -d {shlex.quote(body)}\n\n"
        f'The dashboard is at {url}/ and its key is shown by: echo "{key}"\n'
        "Its charts start with simulated traffic.\n"
    )
    # A fresh process, so that serving holds none of training's memory or threads.
    os.execv(
        sys.executable,
        [sys.executable, "-P", "-m", "ucc", "serve", f"--home={home.root}", f"--port={port}"],
    )
