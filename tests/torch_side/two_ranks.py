"""What `torchrun` runs in each rank for test_distributed.py. Rank 0 prints the gaps as JSON."""

import json
import os
import sys
from itertools import product

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from tests.torch_side.planted import FORMATS, VARIANTS, hardware, job_from_noise
from ucc_trainer.fitting.distributed import ALONE, Ranks
from ucc_trainer.fitting.fit import fit


def watched_fit(job, formats, ranks):
    """The first step's gradient over all columns, and the final item vectors."""
    gradients = []

    def keep_gradient(optimiser, *_):
        gradients.append(optimiser.param_groups[0]["params"][0].grad.clone())

    with register_optimizer_step_pre_hook(keep_gradient):
        fitted = fit(job, hardware(formats), ranks=ranks)
    return {"gradient": ranks.all_columns(gradients[0]).numpy(), "items": fitted.items}


def main(seed):
    ranks, gaps = Ranks.join(torch.device("cpu")), {}
    assert ranks.size == 2
    for variant, formats in product(VARIANTS, FORMATS):
        job = job_from_noise(variant, seed, steps=4)
        one, two = (watched_fit(job, formats, each) for each in (ALONE, ranks))
        gaps[f"{variant} {formats}"] = {
            name: float(np.linalg.norm(one[name] - two[name]) / np.linalg.norm(one[name]))
            for name in one
        }
    if ranks.rank == 0:
        print(json.dumps(gaps), flush=True)
    torch.distributed.barrier()
    os._exit(0)  # gloo's threads can abort an orderly exit


if __name__ == "__main__":
    main(seed=int(sys.argv[1]))
