"""The one place where seconds and frames are converted.

The simulation runs in seconds. The timeline counts frames. Blender evaluates F-curves on a third count, key
time, which differs from the timeline's only under Time Stretching.
"""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..numeric.vectors import Array
from ..tolerances import INSTANT

T = TypeVar("T", float, Array)


@dataclass(frozen=True)
class TimeMap:
    """A monotonic map between seconds and frames.

    `time` and `_exact_frame` define it. The laws and the reader do not assume that they are linear.
    """

    fps: float
    """Frames of the timeline in a second, at normal speed."""
    stretch: float
    """Frames of key time in one frame of the timeline."""

    @property
    def key_fps(self) -> float:
        """Frames of key time in a second, which is the rate that the scene shows."""
        return self.fps * self.stretch

    def time(self, frame: T) -> T:
        return frame / self.fps

    def _exact_frame(self, time: T) -> T:
        return time * self.fps

    def frame(self, time: float) -> float:
        """Returns the frame of a time, snapped to a whole frame if only rounding keeps it from one."""
        frame = self._exact_frame(float(time))
        whole = (frame + 0.5) // 1  # Quicker than `round`, and takes infinity.
        return whole if abs(frame - whole) < INSTANT else frame

    def frames(self, times: Array) -> Array:
        """Does as `frame` for an array of times."""
        frames = self._exact_frame(times)
        whole = np.rint(frames)
        return np.where(np.abs(frames - whole) < INSTANT, whole, frames)

    def frame_length(self, time: T) -> T:
        """Returns the seconds that pass in the one frame before a time."""
        return time - self.time(self._exact_frame(time) - 1)

    def duration(self, frame_count: float) -> float:
        """Returns the seconds that a clip or an effect of that many frames lasts at normal speed."""
        return frame_count / self.fps

    def to_key_time(self, frame: T) -> T:
        return frame * self.stretch

    def from_key_time(self, key_time: T) -> T:
        return key_time / self.stretch


@dataclass(frozen=True)
class Clock(TimeMap):
    """A time map, with the frames that one simulation covers."""

    first: int
    last: int
    """The scene's end."""
    beyond: int
    """The last frame that is read. Late flights aim at where their targets are after the scene's end."""

    @property
    def begin(self) -> float:
        return self.time(float(self.first))

    @property
    def end(self) -> float:
        return self.time(float(self.last))

    def whole_frames(self, since: float, until: float) -> Array:
        """Returns the frames from the first at or after `since` to the first at or after `until`."""
        last = math.ceil(self.frame(min(until, self.end)))
        return np.arange(math.ceil(self.frame(since)), last + 1, dtype=float)
