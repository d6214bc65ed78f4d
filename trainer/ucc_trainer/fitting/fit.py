"""The training loop for teacher and student. It needs only torch, NumPy and SciPy."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ucc_model.errors import UserError
from ucc_model.graph.adjacency import Adjacency
from ucc_model.graph.hardware import Hardware
from ucc_model.graph.lightgcn import LightGCN
from ucc_model.graph.momentum import accumulate_teacher
from ucc_model.graph.spectral import SPARE_COLUMNS, spectral_start
from ucc_trainer.fitting.distributed import ALONE, Ranks
from ucc_trainer.fitting.job import Fitted, Job
from ucc_trainer.fitting.objective import Objective

# Adam's usual memory of a thousand steps is far longer than the whole run.
BETAS = 0.8, 0.95
CHECK_EVERY = 50
"""Steps. Reading the loss makes the host wait for a GPU."""


def fit(
    job: Job, hardware: Hardware, on_step: Callable[[], None] = lambda: None, ranks: Ranks = ALONE
) -> Fitted:
    settings, rng = job.settings, np.random.default_rng(job.seed)
    exact = Adjacency(job.strong, Hardware(hardware.device))
    given = job.start if job.teacher is None else job.teacher
    if given is None:
        shape = sum(job.observed.shape), settings.dim + SPARE_COLUMNS
        noise = torch.as_tensor(rng.standard_normal(shape, np.float32), device=hardware.device)
        start = spectral_start(exact, noise, settings.dim)
    else:
        start = torch.as_tensor(given, device=hardware.device)

    start = ranks.own_columns(start)
    objective = Objective(job.observed, job.strong, settings, hardware, rng, ranks)
    table = start.clone().requires_grad_()
    optimiser = torch.optim.Adam([table], betas=BETAS, eps=1e-12, fused=True)
    for step in range(job.steps):
        optimiser.param_groups[0]["lr"] = job.rate * min(1, 2 * (1 - step / job.steps))
        optimiser.zero_grad()
        loss = objective(table, step)
        if step % CHECK_EVERY == CHECK_EVERY - 1:
            _require_finite(loss)
        torch.autograd.backward(loss)
        optimiser.step()
        if job.teacher is not None:
            accumulate_teacher(table, start, settings.gamma)
        on_step()

    # Over the strong graph: over the observed one, generation has no effect at all.
    vectors = ranks.all_columns(LightGCN(exact, settings.layers, settings.ego)(table.detach()))
    _require_finite(vectors.square().sum())
    users, items = np.split(vectors.cpu().numpy(), [job.observed.shape[0]])
    return Fitted(ranks.all_columns(table.detach()).cpu().numpy(), users, items)


def _require_finite(value: Tensor) -> None:
    if not torch.isfinite(value):
        raise UserError("Training diverged, so nothing was published. Try a lower rate.")
