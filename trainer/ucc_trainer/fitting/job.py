"""What goes to the fitting process, and what comes back: arrays only."""

from dataclasses import dataclass
from math import ceil

from ucc_model.arrays import Floats, Mask, Sparse
from ucc_trainer.fitting.settings import Settings

RANKER_BATCH = 64
"""Questions in one step."""


@dataclass(frozen=True)
class Job:
    settings: Settings
    seed: int
    observed: Sparse
    strong: Sparse
    """Eq. 6. For the teacher it is the observed graph."""
    teacher: Floats | None = None
    """The teacher's table, when the job is to fit a student."""
    start: Floats | None = None
    """An earlier teacher's table, from which a teacher needs fewer steps."""

    @property
    def steps(self) -> int:
        if self.teacher is not None:
            return self.settings.student_steps
        return ceil(self.settings.steps * (1 if self.start is None else self.settings.refit_share))

    @property
    def rate(self) -> float:
        return self.settings.rate if self.teacher is None else self.settings.student_rate


@dataclass(frozen=True)
class Fitted:
    table: Floats
    """The parameters, users first."""
    users: Floats
    items: Floats


@dataclass(frozen=True)
class RankerJob:
    """Questions side by side, each with a sample of its pool. Short pools are padded."""

    features: list[str]
    table: Floats
    """(questions, candidates, features), in 16 bits."""
    offsets: Floats
    """(questions, candidates) log of how many each one stands for in its pool. -inf for padding."""
    is_new: Mask
    """(questions, candidates) the user has not liked it before."""
    gains: Floats
    """(2, questions, candidates) what each is worth among the new items, and among all."""
    seed: int
    steps: int
    weight_decay: float
