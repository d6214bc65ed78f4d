"""The numbers behind a chart. `chart` in `parts.html` draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10
from typing import Literal

ROUND_TOPS = 1, 2, 3, 4, 6, 8, 10
"""Each has a round half, for the middle line."""


@dataclass(frozen=True)
class Chart:
    title: str
    labels: Sequence[str]
    series: dict[str, Sequence[float | None]]
    """One value for each label. Bars are stacked, and None leaves a gap in a line."""
    empty: str
    """What to say while there is nothing to draw."""
    kind: Literal["bars", "lines"] = "bars"
    unit: str = ""
    decimals: int = 0
    is_bad: bool = False
    """It counts failures, and takes their colours."""

    @property
    def columns(self) -> list[tuple[float | None, ...]]:
        return list(zip(*self.series.values(), strict=True))

    @property
    def top(self) -> float:
        """A round number at or above all that is drawn, or 0 if nothing is."""
        heights = [[max(value or 0, 0) for value in column] for column in self.columns]
        highest = max((sum(h) if self.kind == "bars" else max(h) for h in heights), default=0)
        if not highest:
            return 0
        highest = highest if self.decimals else max(highest, 2)
        power = 10.0 ** floor(log10(highest))
        return next(step * power for step in ROUND_TOPS if step * power >= highest)

    def line(self, name: str) -> str:
        """An SVG path, where each label is 1 wide and `top` is 100 high. A lone value is a dot."""
        steps, is_drawing, top = [], False, self.top
        for at, value in enumerate(self.series[name]):
            if value is not None:
                point = f"{at + 0.5} {100 - 100 * value / top:.1f}"
                steps.append(f"L{point}" if is_drawing else f"M{point}h0")
            is_drawing = value is not None
        return "".join(steps)
