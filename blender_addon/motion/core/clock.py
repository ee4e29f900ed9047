"""The scene's frames and units, for going between its numbers and the simulation's."""

import math
from dataclasses import dataclass

import numpy as np

from ..numeric.vectors import Array
from ..tolerances import INSTANT

_ROUNDING = 1e-4  # Of that decimal. A 45.000001 that was computed is the 45 that was meant.


@dataclass(frozen=True)
class Clock:
    """Time is `frame / fps` seconds. The scene is read from frame `first` to `beyond`, and ends on `last`."""

    fps: float
    first: int
    last: int
    beyond: int
    meters: float = 1.0
    """The scene's unit scale. Messages use it so that their figures can be typed into a field."""

    @property
    def begin(self) -> float:
        return self.first / self.fps

    @property
    def end(self) -> float:
        return self.last / self.fps

    def frame(self, time: float) -> float:
        frame = float(time) * self.fps
        return round(frame, 0) if abs(frame - round(frame, 0)) < INSTANT else frame

    def frames(self, times: Array) -> Array:
        """The same for many."""
        frames = times * self.fps
        return np.where(np.abs(frames - frames.round()) < INSTANT, frames.round(), frames)

    def whole_frames(self, since: float, until: float) -> Array:
        """From the first at or after `since` to the first at or after `until`, within the scene."""
        last = math.ceil(self.frame(min(until, self.end)))
        return np.arange(math.ceil(self.frame(since)), last + 1, dtype=float)

    def enough(self, amount: float) -> float:
        """A length, speed or acceleration, rounded up to the one decimal that a message shows of it."""
        return math.ceil(amount * self.meters * 10 - _ROUNDING) / 10 / self.meters
