"""Learns the ranker, with a softmax over each question's pool. It needs only torch and NumPy."""

import numpy as np
import torch
from torch import Tensor

from ucc_model.arrays import Floats
from ucc_trainer.fitting.job import RANKER_BATCH, RankerJob

# Chosen on the validation windows of four replayed logs, and on held-out pairs of Yelp2018.
UNITS, RATE = 48, 0.015
REPEATS_WEIGHT = 0.5
SAMPLED_QUESTIONS = 2000


def fit_ranker(job: RankerJob, device: torch.device) -> list[Floats]:
    """The arrays of a `Ranker`, in the order of its fields."""
    rng = np.random.default_rng(job.seed)
    table, offsets, is_new, gains = (
        torch.as_tensor(each, device=device)
        for each in (job.table, job.offsets, job.is_new, job.gains)
    )
    sampled = slice(None, None, 1 + len(table) // SAMPLED_QUESTIONS)
    unpadded = job.table[sampled][np.isfinite(job.offsets[sampled])]
    sample = torch.as_tensor(unpadded, device=device).float()
    limits = torch.stack(sample.aminmax(dim=0))
    mean, spread = sample.mean(0), sample.std(0, correction=0) + 0.01

    def random(*shape: int) -> Tensor:
        values = rng.standard_normal(shape, np.float32) / np.float32(3 * shape[-1]) ** 0.5
        return torch.as_tensor(values, device=device).requires_grad_()

    linear = torch.zeros_like(mean, requires_grad=True)
    hidden, bias, output = random(UNITS, len(mean)), random(UNITS), random(UNITS)
    optimiser = torch.optim.AdamW([hidden, output], weight_decay=job.weight_decay, fused=True)
    optimiser.add_param_group({"params": [linear, bias], "weight_decay": 0})
    batches = torch.as_tensor(
        rng.integers(len(table), size=(job.steps, RANKER_BATCH)), device=device
    )
    for step, some in enumerate(batches):
        for group in optimiser.param_groups:
            group["lr"] = RATE * min(1, 1.5 * (1 - step / job.steps))
        features = table[some].float().sub_(mean).div_(spread)
        units = torch.nn.functional.linear(features, hidden, bias).relu_()
        logits = features @ linear + units @ output + offsets[some].clamp(min=-1e4)
        discovery = _cross_entropy(logits.masked_fill(~is_new[some], -1e4), gains[0, some])
        loss = discovery + REPEATS_WEIGHT * _cross_entropy(logits, gains[1, some])
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()

    # The scaling goes into the weights, so that serving needs no step for it.
    hidden = hidden / spread
    weights = limits, linear / spread, hidden, bias - hidden @ mean, output
    return [each.detach().contiguous().cpu().numpy() for each in weights]


def _cross_entropy(logits: Tensor, gains: Tensor) -> Tensor:
    return -(gains * logits.log_softmax(1)).sum() / len(logits)
