"""Every setting of a training, with its limits. The defaults are the `fast` preset."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from ucc_model.errors import UserError

T = TypeVar("T")


def _within(default: T, low: float, high: float) -> T:
    return field(default=default, metadata={"range": (low, high)})


def _one_of(*choices: str) -> str:
    return field(default=choices[0], metadata={"choices": choices})


@dataclass(frozen=True)
class Settings:
    # LightGCN
    dim: int = _within(64, 2, 2048)
    layers: int = _within(2, 1, 6)
    ego: float = _within(0.9, 0, 10)

    # The recommendation loss (eq. 8)
    loss: str = _one_of("softmax", "squared", "bpr")
    temperature: float = _within(0.125, 0.05, 10)
    negatives: int = _within(768, 1, 16384)
    negative_power: float = _within(0.9, 0, 1)
    activity_power: float = _within(0.85, 0, 1)
    confidence: float = _within(10.0, 1, 1000)
    ridge: float = _within(10.0, 0, 1000)
    l2: float = _within(1e-4, 0, 1)
    batch: int = _within(65536, 1, 2**24)

    # Consistency (eq. 5, 7, 9)
    mu: float = _within(0.2, 0, 100)
    tau: float = _within(0.2, 0.05, 10)
    rho: float = _within(0.1, 0, 0.9)
    against: str = _one_of("strong", "weak")
    block: int = _within(256, 2, 16384)

    # The teacher
    steps: int = _within(70, 1, 1_000_000)
    rate: float = _within(0.08, 0, float("inf"))
    refit_share: float = _within(0.5, 0.01, 1)

    # Generation (eq. 2-4) and the student (eq. 6, 10)
    stage: str = _one_of("student", "teacher")
    rule: str = _one_of("signed", "printed")
    alpha: float = _within(1.0, 0, 1000)
    budget: float = _within(7.0, 0, 1000)
    budget_until: float = _within(0.7, 0.01, float("inf"))
    student_steps: int = _within(16, 0, 1_000_000)
    student_rate: float = _within(0.02, 0, float("inf"))
    gamma: float = _within(0.9, 0, 1)

    # The run
    validate: bool = True
    ranker: bool = True
    search_seconds: float = _within(0.0, 0, 1e6)

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if choices := each.metadata.get("choices"):
                if value not in choices:
                    raise UserError(
                        f"{each.name} must be one of {', '.join(choices)}, not {value!r}."
                    )
            elif (limits := each.metadata.get("range")) and not limits[0] <= value <= limits[1]:
                raise UserError(
                    f"{each.name} must be from {limits[0]} to {limits[1]}, not {value}."
                )

    def but(self, changes: Mapping[str, Any]) -> "Settings":
        return replace(self, **changes)


def parse_settings(assignments: list[str]) -> dict[str, Any]:
    """From KEY=VALUE texts."""
    kinds: dict[str, Any] = {each.name: each.type for each in fields(Settings)}
    changes = {}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if name not in kinds:
            raise UserError(f"There is no setting {name!r}. The settings are {', '.join(kinds)}.")
        kind = kinds[name]
        try:
            changes[name] = (
                {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
            )
        except (KeyError, ValueError):
            wanted = {int: "a whole number", float: "a number", bool: "true or false"}[kind]
            raise UserError(f"{name} must be {wanted}, not {text!r}.") from None
    Settings().but(changes)
    return changes
