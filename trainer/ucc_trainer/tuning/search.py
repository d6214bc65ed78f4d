"""Tunes the student on validation data: proven starting points, then one setting at a time.

Trials are scored by the inner product alone. The ranker is learnt once, on the best.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, TypeAlias

from ucc_model.arrays import Floats, Sparse
from ucc_trainer.evaluation.validation import Validation
from ucc_trainer.fitting.job import Fitted
from ucc_trainer.fitting.settings import Settings

Changes: TypeAlias = Mapping[str, Any]

# Each start was the best on validation splits of one kind of data: Yelp2018 and Gowalla,
# MovieLens, Online Retail, and a tenth of Online Retail's rows.
FOR_SPARSE: Changes = {}
_SQUARED = {"loss": "squared", "mu": 0.0, "ego": 1.0, "rate": 0.05}
FOR_DENSE = {**_SQUARED, "dim": 128}
FOR_SMALL = {"negative_power": 0.25, "temperature": 0.15, "mu": 0.05, "activity_power": 0.5}
FOR_THIN = {**_SQUARED, "dim": 32, "ridge": 30.0}
STARTS = [FOR_SPARSE, FOR_DENSE, FOR_SMALL, FOR_THIN]
FEWEST_STEPS = 12

SHARED_LADDERS: dict[str, list[float]] = {
    "dim": [32, 64, 128, 256],
    "mu": [0.0, 0.02, 0.05, 0.1, 0.2, 0.4],
    "layers": [1, 2, 3, 4],
    "steps": [20, 35, 70, 140],
}
LADDERS_BY_LOSS: dict[str, dict[str, list[float]]] = {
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
SMALLER_BUDGETS = 3.0, 1.0
GENERATION_ALLOWANCE = 0.01
"""The share of the teacher's recall that generation may cost."""
TRIAL_SECONDS = 1.0
"""To score a trial, beside fitting it."""
GPU_SPEED = 10
"""Times that of two cores. It is a cautious guess, as no GPU has been timed."""


def estimated_seconds(settings: Settings, edges: Sparse) -> float:
    """To fit a teacher on two cores. A clock would make the same seed give different models.

    The factors are a fit to timings of each loss at three sizes.
    """
    views = 2 if settings.mu else 1
    per_node = 15 * views + 10 * (settings.loss != "squared")
    per_column = sum(edges.shape) * per_node + edges.nnz * 0.25 * settings.layers * views
    if settings.loss == "bpr":
        per_column += 6 * min(edges.nnz, settings.batch)
    return settings.steps * (0.002 + settings.dim * per_column * 1e-9)


def is_better(new: Floats, old: Floats, share: float = 1.0) -> bool:
    """Whether the questions' recalls exceed that share of the old ones by a standard error.

    Without the margin, a search on small data chases noise away from a good start.
    """
    gains = share * new - old
    return bool(len(gains) and gains.mean() > gains.std() / len(gains) ** 0.5)


@dataclass(frozen=True)
class Trial:
    settings: Settings
    fitted: Fitted
    recalls: Floats


@dataclass
class Search:
    validation: Validation
    settings: Settings
    fixed: frozenset[str]
    """The settings that the user gave."""
    trials: list[dict[str, Any]] = field(default_factory=list)
    """For the report."""
    _spent: float = 0.0

    def run(self) -> tuple[Fitted, Fitted]:
        """Leaves the best settings in `settings`. Returns their teacher and student."""
        if not self.settings.search_seconds:
            teacher = self.validation.pipeline.teacher(self.settings, "Teacher, for validation")
            return teacher, self._student(teacher, self.settings)
        best = self._best_start()
        # With a clock, finer tuning of the student is lost among the other signals.
        while not self.validation.has_clock and (better := self._climb(best)) is not best:
            best = better
        student = self._affordable_student(best)
        self.settings = student.settings
        return best.fitted, student.fitted

    def _best_start(self) -> Trial:
        """On large data the starts are compared by shorter and narrower fits."""
        starts = list(dict.fromkeys(self.settings.but(self._free(start)) for start in STARTS))
        narrow = [each.but({"dim": min(each.dim, 128 if each.mu == 0 else 64)}) for each in starts]
        share = self.settings.search_seconds / 2 / sum(map(self._cost, narrow))
        steps = min(self.settings.steps, max(FEWEST_STEPS, int(share * self.settings.steps)))
        trials = [self._try(each.but({"steps": steps}), "a starting point") for each in narrow]
        best = 0
        for at, trial in enumerate(trials):
            best = at if is_better(trial.recalls, trials[best].recalls) else best
        if trials[best].settings == starts[best]:
            return trials[best]
        return self._try(starts[best], "the best start in full")

    def _climb(self, best: Trial) -> Trial:
        """Walk each setting up, or else down, for as long as that gains and the budget lasts."""
        ladders = LADDERS_BY_LOSS[best.settings.loss] | SHARED_LADDERS
        for name, ladder in self._free(ladders).items():
            before = best
            for direction in _directions(ladder, getattr(best.settings, name)):
                for value in direction if best is before else ():
                    settings = best.settings.but({name: value})
                    if not self._is_open(settings):
                        break
                    trial = self._try(settings, f"{name}={value}")
                    if not is_better(trial.recalls, best.recalls):
                        break
                    best = trial
        return best

    def _affordable_student(self, teacher: Trial) -> Trial:
        """With fewer generated edges, if those given clearly cost more than the allowance."""
        smaller = [budget for budget in SMALLER_BUDGETS if budget < teacher.settings.budget]
        for budget in [teacher.settings.budget, *([] if "budget" in self.fixed else smaller)]:
            settings = teacher.settings.but({"budget": budget})
            student = self._judge(settings, self._student(teacher.fitted, settings))
            if not is_better(teacher.recalls, student.recalls, 1 - GENERATION_ALLOWANCE):
                break
        return student

    def _student(self, teacher: Fitted, settings: Settings) -> Fitted:
        pipeline = self.validation.pipeline
        generated = pipeline.generate(teacher, settings)
        return pipeline.student(teacher, generated, settings, "Student, for validation")

    def _try(self, settings: Settings, label: str) -> Trial:
        self._spent += self._cost(settings)
        return self._judge(settings, self.validation.pipeline.teacher(settings, f"Trying {label}"))

    def _judge(self, settings: Settings, fitted: Fitted) -> Trial:
        recalls = self.validation.try_vectors(fitted)
        mean = float(recalls.sum()) / max(len(recalls), 1)
        self.trials.append({"settings": asdict(settings), "recall": mean})
        return Trial(settings, fitted, recalls)

    def _is_open(self, settings: Settings) -> bool:
        """Not yet tried, and within the budget."""
        is_new = all(trial["settings"] != asdict(settings) for trial in self.trials)
        return is_new and self._spent + self._cost(settings) <= settings.search_seconds

    def _cost(self, settings: Settings) -> float:
        pipeline = self.validation.pipeline
        speed = GPU_SPEED if pipeline.fitter.has_gpu else 1
        return TRIAL_SECONDS + estimated_seconds(settings, pipeline.graph.observed) / speed

    def _free(self, changes: Changes) -> dict[str, Any]:
        return {name: value for name, value in changes.items() if name not in self.fixed}


def _directions(ladder: list[float], value: float) -> Iterator[list[float]]:
    at = min(range(len(ladder)), key=lambda place: abs(ladder[place] - value))
    yield ladder[at + 1 :]
    yield ladder[:at][::-1]
