"""The process that holds torch. It answers pickled jobs on its standard input until that closes."""

import os
import pickle
import sys

import torch

from model.errors import UserError
from model.hardware import Hardware
from trainer.fit import fit


def main(device: str) -> None:
    # Whatever a library prints must not land among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(message: object) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    try:
        hardware = Hardware.pick(device)
        send(str(hardware))
        while True:
            send(fit(pickle.load(sys.stdin.buffer), hardware, lambda: send(None)))
    except UserError as error:
        send(error)
    except torch.OutOfMemoryError:
        send(UserError("The GPU is out of memory. Try --device cpu, or a lower dim."))
    except (EOFError, BrokenPipeError):
        os._exit(0)  # the trainer is gone


if __name__ == "__main__":
    main(sys.argv[1])
