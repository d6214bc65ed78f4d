"""Tunes the settings on validation data: proven starting points, then one knob at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, TypeAlias

from model.arrays import Sparse
from trainer.job import Fitted
from trainer.settings import Settings
from trainer.validation import Validation

Changes: TypeAlias = Mapping[str, Any]

STARTS: list[Changes] = [
    {},  # large and sparse
    {"negative_power": 0.25, "temperature": 0.15, "mu": 0.05, "activity_power": 0.5},
    {"loss": "squared", "mu": 0.0},  # small and dense
]
RANKING_KNOBS: dict[str, list[float]] = {
    "neighbour_weight": [0.0, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0, 16.0],
    "recency": [0.0, 0.15, 0.3, 0.6, 1.0, 2.0],
    "half_life": [1.0, 2.0, 5.0, 12.0, 40.0, 0.0],
    "neighbours": [10, 20, 50, 100],
}
SHARED_KNOBS: dict[str, list[float]] = {
    "mu": [0.0, 0.02, 0.05, 0.1, 0.2, 0.4],
    "layers": [1, 2, 3, 4],
    "steps": [20, 35, 70, 140],
}
FITTING_KNOBS: dict[str, dict[str, list[float]]] = {
    "softmax": {
        "negative_power": [0.0, 0.25, 0.5, 0.75, 1.0],
        "temperature": [0.08, 0.1, 0.12, 0.15, 0.2, 0.3, 0.5],
        "activity_power": [0.0, 0.5, 1.0],
    },
    "squared": {
        "ridge": [0.5, 1.5, 3.0, 6.0, 10.0, 16.0, 30.0, 60.0],
        "confidence": [2.0, 5.0, 10.0, 20.0, 50.0, 150.0],
    },
    "bpr": {"l2": [1e-5, 1e-4, 1e-3, 1e-2]},
}
DIMENSIONS: dict[str, list[float]] = {"dim": [16, 64, 256]}
BUDGETS = [0.0, 1.0, 2.0, 4.0, 6.0, 10.0]
SMALLEST_GAIN = 0.002
COLD_ALLOWANCE = 0.01
"""The share of overall recall that generation may cost."""


def estimated_seconds(settings: Settings, edges: Sparse) -> float:
    """To fit a teacher on two cores. A clock would make the same seed give different models."""
    views = 2 if settings.mu else 1
    per_column = sum(edges.shape) * (10 + 15 * views) + edges.nnz * 0.25 * settings.layers * views
    if settings.loss != "softmax":
        per_column += 4 * min(edges.nnz, settings.batch)
    return 0.3 + settings.steps * (0.002 + settings.dim * per_column * 1e-9)


def usual_search_seconds(edges: Sparse) -> float:
    return round(min(15 + 5 * estimated_seconds(Settings(), edges), 120))


@dataclass
class Search:
    validation: Validation
    settings: Settings
    fixed: frozenset[str]
    """The settings that the user gave."""
    trials: list[dict[str, Any]] = field(default_factory=list)
    _teacher: Fitted | None = None
    _merit: float = -1.0
    _spent: float = 0.0

    def run(self) -> tuple[Fitted, Fitted]:
        """Leaves the best settings in `settings`. Returns their teacher and student."""
        base = self.settings
        if base.search_seconds:
            for start in STARTS:
                self._try(base.but(self._free(start)))
            self._climb(RANKING_KNOBS)
            while self._climb(FITTING_KNOBS[self.settings.loss] | SHARED_KNOBS):
                pass
            # Wide models are slow to try, so they come last, with an allowance of their own.
            self._spent = 0
            self._climb(DIMENSIONS)
            self._climb(RANKING_KNOBS)
        teacher = self._teacher or self.validation.pipeline.teacher(base, "Teacher, for validation")
        if base.search_seconds and base.stage == "student" and "budget" not in self.fixed:
            return teacher, self._choose_budget(teacher)
        return teacher, self._student(teacher, base.budget)

    def _student(self, teacher: Fitted, budget: float) -> Fitted:
        pipeline, settings = self.validation.pipeline, self.settings.but({"budget": budget})
        generated = pipeline.generate(teacher, settings)
        return pipeline.student(teacher, generated, settings, "Student, for validation")

    def _choose_budget(self, teacher: Fitted) -> Fitted:
        """The most cold recall for at most 1% of the teacher's recall, by bisection."""
        low, high = 0, len(BUDGETS) - 1
        passed = []
        while low <= high:
            middle = (low + high + 1) // 2
            student = self._student(teacher, BUDGETS[middle])
            candidates = self.validation.candidates(student, self.settings)
            merit = self.validation.merit(candidates)
            self._note({"budget": BUDGETS[middle]}, merit)
            if merit >= (1 - COLD_ALLOWANCE) * self._merit or middle == 0:
                cold = self.validation.on_latest(candidates).cold_recall
                passed.append((cold, merit, BUDGETS[middle], student))
                low = middle + 1
            else:
                high = middle - 1
        _, _, budget, student = max(passed, key=lambda trial: trial[:2])
        self.settings = self.settings.but({"budget": budget})
        return student

    def _climb(self, knobs: Mapping[str, list[float]]) -> bool:
        """Walk each knob up, or else down, for as long as that gains. True if any did."""
        before = self._merit
        for name, ladder in self._free(knobs).items():
            for direction in _directions(ladder, getattr(self.settings, name)):
                start = self._merit
                for value in direction:
                    if not self._try(self.settings.but({name: value})):
                        break
                if self._merit > start:
                    break
        return self._merit > before

    def _try(self, settings: Settings) -> bool:
        """Keep the settings if they are new, affordable and better."""
        changes = {k: v for k, v in asdict(settings).items() if v != getattr(self.settings, k)}
        if any(trial["settings"] == asdict(settings) for trial in self.trials):
            return False
        teacher = self._teacher
        if teacher is None or changes.keys() - RANKING_KNOBS.keys():
            cost = estimated_seconds(settings, self.validation.pipeline.observed)
            if self._spent + cost > settings.search_seconds and teacher is not None:
                return False
            self._spent += cost
            label = ", ".join(f"{name}={value}" for name, value in changes.items())
            teacher = self.validation.pipeline.teacher(
                settings, f"Trying {label or 'the defaults'}"
            )
        merit = self.validation.merit(self.validation.candidates(teacher, settings))
        self._note(asdict(settings), merit)
        if merit <= self._merit * (1 + SMALLEST_GAIN):
            return False
        self.settings, self._teacher, self._merit = settings, teacher, merit
        return True

    def _note(self, changes: Changes, merit: float) -> None:
        self.trials.append({"settings": asdict(self.settings.but(changes)), "merit": merit})

    def _free(self, changes: Changes) -> dict[str, Any]:
        return {name: value for name, value in changes.items() if name not in self.fixed}


def _directions(ladder: list[float], value: float) -> Iterator[list[float]]:
    at = min(range(len(ladder)), key=lambda place: abs(ladder[place] - value))
    yield ladder[at + 1 :]
    yield ladder[:at][::-1]
