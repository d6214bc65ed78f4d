"""What an operator should know about, in plain words."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from ucc_service.dashboard.formats import counted, when
from ucc_service.releases.promotion import ModelStatus
from ucc_service.results.counts import DAY, FAILED_READS, FAILED_WRITES, HOUR
from ucc_service.runtime.state import State

OLD_MODEL_DAYS = 7
"""The schedule trains every 6 hours by default, so by then it has stopped or keeps failing."""


class Finding(NamedTuple):
    tone: Literal["bad", "warn"]
    title: str
    detail: str
    path: str = ""
    """The page that deals with it."""


def failed_requests(activity: Iterable[tuple[int, str, int]]) -> Iterator[Finding]:
    """Those of this hour and the one before."""
    first_hour = int(time.time() // HOUR) - 1
    recent = [(name, count) for hour, name, count in activity if hour >= first_hour]
    for wanted, noun in ((FAILED_WRITES, "write"), (FAILED_READS, "read")):
        if failed := sum(count for name, count in recent if name == wanted):
            title = f"{counted(failed, noun)} failed since {when(first_hour * HOUR, '%H:%M')} UTC"
            yield Finding("bad", title, "The service's log has the cause.")


def model_findings(state: State, models: Sequence[ModelStatus]) -> Iterator[Finding]:
    """`models` has the newest first."""
    page = "/dashboard/models"
    if refused := list(takewhile(lambda each: each.status == "refused", models)):
        which = f"{len(refused)} trainings were" if refused[1:] else "training was"
        yield Finding("bad", f"The last {which} refused", refused[0].reason, page)
    if state.release.model != state.model.version:
        detail = f"It is still loading, or is damaged. {state.model.version} answers meanwhile."
        yield Finding("warn", f"Model {state.release.model} is not being served", detail, page)
    if state.release.held:
        detail = "No training goes live until a model is promoted."
        yield Finding("warn", "A rollback is holding", detail, page)
    if (age := int((time.time() - state.model.data.manifest.created) // DAY)) >= OLD_MODEL_DAYS:
        detail = "Run `ucc train`, or see why `ucc schedule` does not."
        yield Finding("warn", f"The live model is {age} days old", detail, page)
