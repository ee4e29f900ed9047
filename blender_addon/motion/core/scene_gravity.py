"""The scene's gravity, which is the same everywhere and may be animated."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..numeric.vectors import UP, Array, length, normalize
from ..tolerances import INSTANT, TINY


@dataclass(frozen=True, eq=False)
class SceneGravity:
    """Gravity steps to the next of the `pulls` at each of the `times`. Most scenes have one pull."""

    times: Array
    pulls: Array

    @classmethod
    def of(cls, times: Array, pulls: Array) -> "SceneGravity":
        """Takes the pulls that begin at the given times, and keeps only the changes."""
        rows = np.flatnonzero(np.diff(pulls, axis=0).any(axis=1)) + 1
        return cls(times[rows], pulls[np.append(0, rows)])

    @property
    def varies(self) -> bool:
        return len(self.times) > 0

    @cached_property
    def turns(self) -> bool:
        """Whether gravity's direction changes."""
        return bool(np.ptp(self._ups, axis=0).max() > INSTANT)

    def _rows(self, times: Array) -> Array:
        return self.times.searchsorted(times + INSTANT)

    def at(self, times: Array) -> Array:
        return self.pulls[self._rows(times)]

    def ups(self, times: Array) -> Array:
        return self._ups[self._rows(times)]

    @cached_property
    def _ups(self) -> Array:
        """With no pull, up stays as it last was, or as it first will be."""
        pulling = np.flatnonzero(length(self.pulls) > TINY)
        if not len(pulling):
            return np.broadcast_to(UP, self.pulls.shape)
        latest = np.maximum(pulling.searchsorted(np.arange(len(self.pulls)), "right") - 1, 0)
        return normalize(-self.pulls[pulling[latest]])

    def changes(self, since: Array, until: Array) -> Iterator[tuple[Array, Array]]:
        """Yields each change of the pull within the given spans, and its delay from each span's start.

        The delay is infinite for a span that starts after the change, which `at` already counts.
        """
        if self.varies and since.size:
            for row in range(int(self._rows(since).min()), int(self._rows(until).max())):
                delays = np.where(self._rows(since) <= row, self.times[row] - since, np.inf)
                yield self.pulls[row + 1] - self.pulls[row], delays
