"""Eq. 10: model-level consistency."""

import torch
from torch import Tensor


@torch.no_grad()
def accumulate_teacher(student: Tensor, teacher: Tensor, gamma: float) -> None:
    """In place: student = gamma * student + (1 - gamma) * teacher."""
    student.lerp_(teacher, 1 - gamma)
