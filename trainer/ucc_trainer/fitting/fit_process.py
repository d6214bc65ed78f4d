"""The process that holds torch. It answers pickled jobs on its standard input until that closes."""

import os
import pickle
import sys
from contextlib import suppress

import torch

from ucc_model.errors import UserError
from ucc_model.graph.generation import UserSearch
from ucc_model.graph.hardware import Hardware
from ucc_trainer.fitting.device_search import search_on_device
from ucc_trainer.fitting.distributed import Ranks
from ucc_trainer.fitting.fit import fit
from ucc_trainer.fitting.fit_ranker import fit_ranker
from ucc_trainer.fitting.job import RankerJob


def lead(device: str) -> None:
    # Whatever a library prints must not land among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(message: object) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    try:
        hardware = Hardware.pick(device)
        ranks = Ranks.join(hardware.device)
        send(_describe(hardware, ranks))
        while True:
            job = pickle.load(sys.stdin.buffer)
            # The first two are too small to share among ranks.
            if isinstance(job, RankerJob):
                send(fit_ranker(job, hardware.device))
            elif isinstance(job, UserSearch):
                send(search_on_device(job, hardware.device))
            else:
                ranks.from_leader(job)
                send(fit(job, hardware, lambda: send(None), ranks))
    except UserError as error:
        send(error)
    except torch.OutOfMemoryError:
        send(UserError("The GPU is out of memory. Try --device cpu, or a lower dim."))
    except (EOFError, BrokenPipeError):
        os._exit(0)  # the trainer is gone


def follow(device: str) -> None:
    """Rank 0 reports errors, and ends the run by hanging up."""
    try:
        hardware = Hardware.pick(device)
    except UserError as error:
        sys.exit(f"Error: {error}")  # torchrun now stops rank 0, maybe before that has said why
    ranks = Ranks.join(hardware.device)
    while True:
        try:
            job = ranks.from_leader(None)
        except RuntimeError:
            os._exit(0)
        with suppress(UserError):
            fit(job, hardware, ranks=ranks)


def _describe(hardware: Hardware, ranks: Ranks) -> str:
    threads = torch.get_num_threads()
    description = f"{hardware}, with {threads} thread{'s' if threads > 1 else ''}"
    return description + (f", in {ranks.size} processes" if ranks.size > 1 else "")


def main(device: str, cpus: str) -> None:
    torch.set_num_threads(min(torch.get_num_threads(), int(cpus)))
    (lead if os.environ.get("RANK", "0") == "0" else follow)(device)


if __name__ == "__main__":
    main(*sys.argv[1:])
