"""How long a slice of work may keep the window from its events."""

import time

LONGEST = 0.5
"""Seconds. However slow a redraw is, a click never waits longer than this for a slice."""


class Slicer:
    """Makes a slice as long as the window took since the last, so that slow redraws cannot starve work."""

    def __init__(self, shortest: float) -> None:
        self._shortest = shortest
        self._ended: float | None = None

    def begin(self) -> float:
        """Returns the seconds for the next slice."""
        gap = 0 if self._ended is None else time.perf_counter() - self._ended
        return min(max(self._shortest, gap), LONGEST)

    def end(self, goes_on: bool) -> None:
        self._ended = time.perf_counter() if goes_on else None
