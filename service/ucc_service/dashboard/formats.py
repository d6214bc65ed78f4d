"""How numbers and times are written on the pages."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

NOTHING = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


def number(value: float | None, decimals: int = 0) -> str:
    return NOTHING if value is None else f"{value:,.{decimals}f}"


def short(value: float) -> str:
    """To three digits, as in 1.25M."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def share(part: float, whole: float, decimals: int = 1) -> str:
    return f"{part / whole:.{decimals}%}" if whole else NOTHING


def change(ratio: float | None) -> str:
    return NOTHING if ratio is None else f"{ratio:+,.1%}".replace("-", MINUS)


def when(seconds: float, layout: str = "%Y-%m-%d %H:%M") -> str:
    """In UTC. Places on a LightGCN line are kept as tiny times, and are no dates."""
    is_date = 1e7 < seconds < 2e11
    return datetime.fromtimestamp(seconds, UTC).strftime(layout) if is_date else NOTHING


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (number, short, share, change, when, counted)
}
