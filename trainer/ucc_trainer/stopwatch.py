"""How long each stage of a training took, for the report."""

import time


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """That stage has just ended."""
        now = time.perf_counter()
        self.laps[stage], self._last = round(now - self._last, 2), now
