"""What goes to the fitting process, and what comes back: arrays only."""

from dataclasses import dataclass

from ucc_model.arrays import Floats, Sparse
from ucc_trainer.fitting.settings import Settings


@dataclass(frozen=True)
class Job:
    settings: Settings
    seed: int
    observed: Sparse
    strong: Sparse
    """Eq. 6. For the teacher it is the observed graph."""
    teacher: Floats | None = None
    """The teacher's table, when the job is to fit a student."""

    @property
    def steps(self) -> int:
        return self.settings.steps if self.teacher is None else self.settings.student_steps

    @property
    def rate(self) -> float:
        return self.settings.rate if self.teacher is None else self.settings.student_rate


@dataclass(frozen=True)
class Fitted:
    table: Floats
    """The parameters, users first."""
    users: Floats
    items: Floats
