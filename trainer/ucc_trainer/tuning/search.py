"""Tunes the settings on validation data: proven starting points, then one knob at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, TypeAlias

from ucc_model.arrays import Floats, Sparse
from ucc_trainer.evaluation.validation import Validation
from ucc_trainer.fitting.job import Fitted
from ucc_trainer.fitting.settings import Settings

Changes: TypeAlias = Mapping[str, Any]

_REGRESSED = {"neighbour_weight": 0.5, "neighbour_kind": "regression"}
_SQUARED = {"loss": "squared", "mu": 0.0, "ego": 1.0, "rate": 0.05}
FOR_DENSE = {**_SQUARED, "dim": 128, "length_power": 0.75, **_REGRESSED}
FOR_SMALL = {
    "negative_power": 0.25,
    "temperature": 0.15,
    "mu": 0.05,
    "activity_power": 0.5,
    **_REGRESSED,
}
FOR_SPARSE = {"neighbour_weight": 0.25}
# With a few items a user, little but popularity can be learnt.
FOR_THIN = {**_SQUARED, "dim": 32, "ridge": 30.0, "crowd": 10.0}
STARTS: list[Changes] = [FOR_DENSE, FOR_SMALL, FOR_SPARSE, FOR_THIN]
RANKING_STARTS: list[Changes] = [
    {"neighbour_weight": 0.5, "neighbour_kind": kind} for kind in ("cosine", "regression")
]
RANKING_KNOBS: dict[str, list[float]] = {
    "neighbour_weight": [0.0, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0, 16.0],
    "recency": [0.0, 0.15, 0.3, 0.6, 1.0, 2.0],
    "crowd": [0.0, 3.0, 10.0, 30.0, 100.0],
    "half_life": [1.0, 2.0, 5.0, 12.0, 40.0, 0.0],
    "length_power": [0.5, 0.75, 1.0, 1.3],
    "neighbours": [10, 20, 50, 100],
}
SHARED_KNOBS: dict[str, list[float]] = {
    "mu": [0.0, 0.02, 0.05, 0.1, 0.2, 0.4],
    "layers": [1, 2, 3, 4],
    "steps": [20, 35, 70, 140],
}
FITTING_KNOBS: dict[str, dict[str, list[float]]] = {
    "softmax": {
        "negative_power": [0.0, 0.25, 0.5, 0.7, 0.9, 1.0],
        "temperature": [0.08, 0.1, 0.125, 0.15, 0.2, 0.3, 0.5],
        "activity_power": [0.0, 0.5, 0.85, 1.0],
    },
    "squared": {
        "ridge": [0.5, 1.5, 3.0, 6.0, 10.0, 16.0, 30.0, 60.0],
        "activity_power": [0.5, 0.85, 1.0],
        "confidence": [2.0, 5.0, 10.0, 20.0, 50.0, 150.0],
    },
    "bpr": {"l2": [1e-5, 1e-4, 1e-3, 1e-2]},
}
DIMENSIONS: dict[str, list[float]] = {"dim": [32, 64, 256]}
BUDGETS = [1.0, 2.0, 4.0, 6.0, 9.0]
SMALLEST_COLD_GAIN = 0.005
"""As a share of overall recall. For less than this, a larger budget only adds noise."""
LOSS_WEIGHT = 4
"""A loss on one held-out part counts this many times against a gain on the other."""
COLD_ALLOWANCE = 0.01
"""The share of overall recall that generation may cost."""


def estimated_seconds(settings: Settings, edges: Sparse) -> float:
    """To fit a teacher on two cores. A clock would make the same seed give different models."""
    views = 2 if settings.mu else 1
    per_node = 15 * views + 10 * (settings.loss != "squared")
    per_column = sum(edges.shape) * per_node + edges.nnz * 0.25 * settings.layers * views
    if settings.loss == "bpr":
        per_column += 6 * min(edges.nnz, settings.batch)
    return 0.3 + settings.steps * (0.002 + settings.dim * per_column * 1e-9)


def is_better(new: list[Floats], old: list[Floats], margin: float) -> bool:
    """Whether recall, by held-out part and user, has risen by `margin` standard errors.

    Without a margin a search on small data chases noise away from a good start.
    """
    changes = [
        (after - before) / max(before.mean(), 1e-9) for after, before in zip(new, old, strict=True)
    ]
    gain = sum(min(each.mean(), LOSS_WEIGHT * each.mean()) for each in changes)
    return bool(gain > margin * sum(each.var() / len(each) for each in changes) ** 0.5)


def usual_search_seconds(edges: Sparse) -> float:
    return round(min(15 + 5 * estimated_seconds(Settings(), edges), 80))


@dataclass
class Search:
    validation: Validation
    settings: Settings
    fixed: frozenset[str]
    """The settings that the user gave."""
    trials: list[dict[str, Any]] = field(default_factory=list)
    _teacher: Fitted | None = None
    _recalls: list[Floats] = field(default_factory=list)
    _spent: float = 0.0

    def run(self) -> tuple[Fitted, Fitted]:
        """Leaves the best settings in `settings`. Returns their teacher and student."""
        base = self.settings
        if base.search_seconds:
            for start in STARTS:
                self._try(base.but(self._free(start)), required=True)
            self._tune_ranking()
            while self._climb(FITTING_KNOBS[self.settings.loss] | SHARED_KNOBS):
                pass
            # Wide models are slow to try, so they come last, with twice the allowance.
            self._spent = -base.search_seconds
            self._climb(DIMENSIONS)
            self._tune_ranking()
        teacher = self._teacher or self.validation.pipeline.teacher(base, "Teacher, for validation")
        if base.search_seconds and base.stage == "student" and "budget" not in self.fixed:
            return teacher, self._choose_budget(teacher)
        return teacher, self._student(teacher, base.budget)

    def _tune_ranking(self) -> None:
        """These need no new fit."""
        for start in RANKING_STARTS:
            self._try(self.settings.but(self._free(start)))
        self._climb(RANKING_KNOBS)

    def _student(self, teacher: Fitted, budget: float) -> Fitted:
        pipeline, settings = self.validation.pipeline, self.settings.but({"budget": budget})
        generated = pipeline.generate(teacher, settings)
        return pipeline.student(teacher, generated, settings, "Student, for validation")

    def _choose_budget(self, teacher: Fitted) -> Fitted:
        """The most cold recall for at most 1% of the teacher's recall, by bisection."""
        without = self.validation.on_latest(self.validation.candidates(teacher, self.settings))
        worthwhile = without.cold_recall + SMALLEST_COLD_GAIN * without.recall.value
        passed = []
        low, high = 0, len(BUDGETS) - 1
        while low <= high:
            middle = (low + high) // 2
            student = self._student(teacher, BUDGETS[middle])
            candidates = self.validation.candidates(student, self.settings)
            recalls = self.validation.recalls(candidates)
            self._note({"budget": BUDGETS[middle]}, recalls)
            cold = self.validation.on_latest(candidates).cold_recall
            affordable = sum(_means(recalls)) >= (1 - COLD_ALLOWANCE) * sum(_means(self._recalls))
            if middle == 0 or (affordable and cold >= worthwhile):
                passed.append((cold, BUDGETS[middle], student))
                low = middle + 1
            else:
                high = middle - 1
        _, budget, student = max(passed, key=lambda trial: trial[0])
        self.settings = self.settings.but({"budget": budget})
        return student

    def _climb(self, knobs: Mapping[str, list[float]]) -> bool:
        """Walk each knob up, or else down, for as long as that gains. True if any did."""
        before = self.settings
        for name, ladder in self._free(knobs).items():
            for direction in _directions(ladder, getattr(self.settings, name)):
                start = self.settings
                for value in direction:
                    if not self._try(self.settings.but({name: value})):
                        break
                if self.settings != start:
                    break
        return self.settings != before

    def _try(self, settings: Settings, required: bool = False) -> bool:
        """Keep the settings if they are new, affordable and better."""
        changes = {k: v for k, v in asdict(settings).items() if v != getattr(self.settings, k)}
        if any(trial["settings"] == asdict(settings) for trial in self.trials):
            return False
        teacher = self._teacher
        if teacher is None or changes.keys() - {*RANKING_KNOBS, *RANKING_STARTS[0]}:
            cost = estimated_seconds(settings, self.validation.pipeline.observed)
            if self._spent + cost > settings.search_seconds and not required:
                return False
            self._spent += cost
            label = "a starting point" if required else "{}={}".format(*changes.popitem())
            teacher = self.validation.pipeline.teacher(settings, f"Trying {label}")
        recalls = self.validation.recalls(self.validation.candidates(teacher, settings))
        self._note(asdict(settings), recalls)
        if self._teacher is not None and not is_better(
            recalls, self._recalls, 0 if required else 1
        ):
            return False
        self.settings, self._teacher, self._recalls = settings, teacher, recalls
        return True

    def _note(self, changes: Changes, recalls: list[Floats]) -> None:
        self.trials.append(
            {"settings": asdict(self.settings.but(changes)), "recalls": _means(recalls)}
        )

    def _free(self, changes: Changes) -> dict[str, Any]:
        return {name: value for name, value in changes.items() if name not in self.fixed}


def _means(recalls: list[Floats]) -> list[float]:
    return [float(part.mean()) for part in recalls]


def _directions(ladder: list[float], value: float) -> Iterator[list[float]]:
    at = min(range(len(ladder)), key=lambda place: abs(ladder[place] - value))
    yield ladder[at + 1 :]
    yield ladder[:at][::-1]
