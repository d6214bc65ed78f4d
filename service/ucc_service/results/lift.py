"""How much better one variant does than another, in an interval that may be looked at daily.

The unit is the user: each brings one total, however many lists and clicks that took. The interval
is Fieller's, for a ratio of means. In place of 1.96 it takes the boundary of a normal-mixture
confidence sequence (Robbins 1970), which holds at all looks together.
"""

from math import inf, log, sqrt
from typing import Literal, NamedTuple

ERROR_RATE = 0.05
TYPICAL_LIFT = 0.15
"""The mixture's spread. It makes the interval narrowest when a lift of this order first shows."""
FEWEST_USERS, FEWEST_ACTIVE = 100, 30
"""In each variant, and with an outcome in both together. Below that, means are far from normal."""
NEGLIGIBLE_LIFT = 0.05

Verdict = Literal["too early", "better", "worse", "no difference"]


class Sample(NamedTuple):
    """One measure over a variant's users, each of whom has one total."""

    users: int = 0
    active: int = 0
    """Those whose total is not 0."""
    total: float = 0.0
    squares: float = 0.0
    """The sum of the users' squared totals."""

    @property
    def mean(self) -> float:
        return self.total / self.users if self.users else 0.0

    @property
    def variance_of_mean(self) -> float:
        return max(0.0, self.squares / self.users - self.mean**2) / (self.users - 1)

    def with_user(self, total: float) -> "Sample":
        return Sample(self.users + 1, self.active + 1, self.total + total, self.squares + total**2)


class Lift(NamedTuple):
    """0.2 is 20% more for each user than the control. None where there is no figure or bound."""

    verdict: Verdict
    estimate: float | None = None
    low: float | None = None
    high: float | None = None


def lift(control: Sample, variant: Sample, comparisons: int = 1) -> Lift:
    """`comparisons` is how many variants face this control. They share the error rate."""
    estimate = variant.mean / control.mean - 1 if control.mean > 0 and variant.users else None
    active, total = control.active + variant.active, control.total + variant.total
    too_few = min(control.users, variant.users) < FEWEST_USERS or active < FEWEST_ACTIVE
    if too_few or total <= 0 or min(control.total, variant.total) < 0:
        return Lift("too early", estimate)

    # One typical active user on each side, so that a side with no outcome has a variance.
    control, variant = (each.with_user(total / active) for each in (control, variant))
    z = _boundary(control, variant, ERROR_RATE / comparisons)
    low = _lowest_ratio(variant, control, z) - 1
    inverse = _lowest_ratio(control, variant, z)
    high = 1 / inverse - 1 if inverse else inf
    return Lift(_verdict(low, high), estimate, low, high if high < inf else None)


def _boundary(control: Sample, variant: Sample, error_rate: float) -> float:
    """How many standard errors the difference must reach."""
    pooled_mean = (control.total + variant.total) / (control.users + variant.users)
    variance = (control.variance_of_mean + variant.variance_of_mean) / pooled_mean**2
    information = TYPICAL_LIFT**2 / max(variance, 1e-12)
    return sqrt((1 + 1 / information) * (log(1 + information) - 2 * log(error_rate)))


def _lowest_ratio(top: Sample, bottom: Sample, z: float) -> float:
    """The least r >= 0 for which top - r * bottom is within z standard errors of 0."""
    clearance = top.mean**2 - z**2 * top.variance_of_mean
    if clearance <= 0:
        return 0.0
    spread = bottom.mean**2 * top.variance_of_mean + clearance * bottom.variance_of_mean
    return clearance / (top.mean * bottom.mean + z * sqrt(spread))


def _verdict(low: float, high: float) -> Verdict:
    if low > 0:
        return "better"
    if high < 0:
        return "worse"
    return "no difference" if max(-low, high) < NEGLIGIBLE_LIFT else "too early"
