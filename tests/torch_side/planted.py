"""A graph with a known answer, and the losses and number formats to fit it with."""

import numpy as np
import scipy.sparse as sp
import torch

from ucc_model.graph.hardware import Hardware
from ucc_trainer.fitting.job import Job
from ucc_trainer.fitting.settings import Settings
from ucc_trainer.tuning.presets import PRESETS

# Enough users for three blocks of the softmax loss, which two ranks must share unevenly.
COMMUNITIES = np.kron(np.eye(4), np.ones((100, 15))) > 0
LIKES = COMMUNITIES & (np.random.default_rng(0).random(COMMUNITIES.shape) < 0.5)
EDGES = sp.csr_array(LIKES.astype(np.float32))

# `auto` and `best` start from the fit of `fast`.
VARIANTS = {
    "fast": PRESETS["fast"],
    "paper": PRESETS["paper"],
    "squared": {"loss": "squared"},
    "sgl": {"loss": "bpr", "against": "weak"},
}
# The presets' low temperatures tell neighbours apart. Here all neighbours are alike, so they
# would only scatter each community, and rounding would decide the result.
SMALL = {"dim": 8, "steps": 15, "negatives": 32, "block": 20, "temperature": 0.5, "tau": 1.0}

FORMATS = {
    "fp32": (torch.float32, torch.float32),
    "fp16": (torch.float16, torch.float32),
    "bf16": (torch.float32, torch.bfloat16),
    "fp16+bf16": (torch.float16, torch.bfloat16),
}
"""Each pair of sparse and dense format that `Hardware.pick` can choose. Any CPU emulates them."""


def hardware(formats="fp32", device="cpu"):
    return Hardware(torch.device(device), *FORMATS[formats])


def job(variant="fast", seed=0, strong=EDGES, teacher=None, **changes):
    settings = Settings().but(VARIANTS[variant] | SMALL | changes)
    return Job(settings, seed, EDGES, strong, teacher)


def job_from_noise(variant, seed=0, steps=20):
    """A teacher's spectral start already holds the answer. This fit has to learn it."""
    shape = sum(EDGES.shape), SMALL["dim"]
    noise = 0.1 * np.random.default_rng(seed).standard_normal(shape, np.float32)
    unsmoothed = {"layers": 2, "ego": 0.9}  # three layers and no ego would find most of it
    student = {"gamma": 1.0, "student_steps": steps, "student_rate": 0.05}
    return job(variant, seed, teacher=noise, **unsmoothed, **student)


def recovered(fitted):
    """The share of users whose best unseen item is from their own community."""
    best = np.where(LIKES, -np.inf, fitted.users @ fitted.items.T).argmax(1)
    return COMMUNITIES[np.arange(len(best)), best].mean()
