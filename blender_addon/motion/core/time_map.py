"""The one place where seconds and frames are converted.

The simulation runs in seconds. The timeline counts frames, and the Time Scale says how much time passes in
each. An unscaled frame is one at a scale of 1. Blender evaluates F-curves on a further count, key time,
which differs from the timeline's only under Time Stretching.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from ..numeric import spline
from ..numeric.vectors import Array
from ..numeric.warp import Warp
from ..tolerances import INSTANT

T = TypeVar("T", float, Array)

STOPPED = 1e-7
"""The rate that stands for a Time Scale of 0. Nothing is seen to move, yet each frame has a time of its own,
in which the user's keys go on."""


@dataclass(frozen=True)
class FrameRate:
    """A scene's frame rate and Time Stretching."""

    fps: float
    """Unscaled frames in a second."""
    stretch: float
    """Frames of key time in one frame of the timeline."""

    @property
    def key_fps(self) -> float:
        """Frames of key time in a second, which is the rate that the scene shows."""
        return self.fps * self.stretch

    def duration(self, frame_count: T) -> T:
        """Returns the seconds that so many unscaled frames last, as in a clip or an effect."""
        return frame_count / self.fps

    def frame_count(self, seconds: T) -> T:
        """Returns the unscaled frames in so many seconds."""
        return seconds * self.fps

    def to_key_time(self, frame: T) -> T:
        return frame * self.stretch

    def from_key_time(self, key_time: T) -> T:
        return key_time / self.stretch


@dataclass(frozen=True)
class TimeMap(FrameRate):
    """A rising map between seconds and frames."""

    scale: Warp | None
    """From the timeline's frames to unscaled ones, or `None` if the Time Scale is always 1."""

    def to_unscaled(self, frame: T) -> T:
        if not self.scale:
            return frame
        return self.scale.at(frame) if isinstance(frame, np.ndarray) else self.scale.value(frame)

    def from_unscaled(self, frames: Array) -> Array:
        return self.scale.inverse(frames) if self.scale else frames

    def time(self, frame: T) -> T:
        return self.to_unscaled(frame) / self.fps

    def frame(self, time: float) -> float:
        """Returns the frame of a time, snapped to a whole frame if only rounding keeps it from one."""
        frame = float(time) * self.fps
        if self.scale:
            frame = self.scale.frame(frame)
        whole = (frame + 0.5) // 1  # Quicker than `round`, and takes infinity.
        return whole if abs(frame - whole) < INSTANT else frame

    def frames(self, times: Array) -> Array:
        """Does as `frame` for an array of times."""
        frames = self.from_unscaled(times * self.fps)
        whole = np.rint(frames)
        return np.where(np.abs(frames - whole) < INSTANT, whole, frames)

    def frame_length(self, time: T) -> T:
        """Returns the seconds that pass in the one frame before a time."""
        frame = self.frames(time) if isinstance(time, np.ndarray) else self.frame(time)
        return time - self.time(frame - 1)

    def scale_before(self, times: Array) -> Array:
        """Returns the mean Time Scale in the one frame before each time."""
        return self.frame_length(times) * self.fps if self.scale else np.ones(len(times))

    def stopped_since(self, frame: float) -> float | None:
        """Returns the frame on which time has stopped, if none passes in the frame that leads up to one."""
        if not self.scale or self.scale.value(frame) - self.scale.value(frame - 1) > 2 * STOPPED:
            return None
        running = (piece.rate > 2 * STOPPED or piece.ramp > 0 for piece in self.scale.pieces)
        stops = [knot for knot, runs in zip(self.scale.knots.tolist(), running, strict=False) if runs]
        return max((knot for knot in stops if knot < frame), default=-math.inf)

    def thirds(self, frames: Array) -> Array:
        """Returns `frames` with two more in each gap, where a cubic `Spline` over their times is sampled."""
        moments = self.from_unscaled(spline.thirds(self.to_unscaled(frames)))
        moments[::3] = frames
        return moments

    def screen_time(self, since: Array, until: Array) -> Array:
        """Returns the seconds that spans last on the screen, or their own if those are more."""
        seconds = until - since
        if not self.scale:
            return seconds
        return np.maximum(self.duration(self.frames(until) - self.frames(since)), seconds)

    def slowness(self, frames: Array) -> Array:
        """Returns 0 for a frame at normal speed or faster, rising to 1 at half of that speed."""
        return (2 - 2 * self.scale.rates(frames)).clip(0, 1) if self.scale else np.zeros(len(frames))

    def between_ticks(self, frames: Array, ticks: Array, rows: Array, corners: Array | None = None) -> Array:
        """Returns rows that are given at the times `ticks`, on some frames.

        In slow motion, where each tick would show as a kink, they follow a curve as `spline.bulges` says.
        """
        times = self.time(frames)
        values = spline.interpolate(times, ticks, rows.reshape(len(rows), -1)).reshape(-1, *rows.shape[1:])
        if self.scale and (slowness := self.slowness(frames)).any():
            values += (spline.bulges(times, ticks, rows, corners).T * slowness).T
        return values


@dataclass(frozen=True)
class Clock(TimeMap):
    """A time map, with the frames that one simulation covers."""

    first: int
    last: int
    """The scene's end."""
    beyond: int
    """The last frame that is read. Late flights aim at where their targets are after the scene's end."""

    @cached_property
    def begin(self) -> float:
        return self.time(float(self.first))

    @cached_property
    def end(self) -> float:
        return self.time(float(self.last))

    @property
    def has_stopped(self) -> bool:
        """Whether time stands still as the scene ends, so that a longer scene would bring nothing more."""
        return self.stopped_since(self.last) is not None

    def whole_frames(self, since: float, until: float) -> Array:
        """Returns the frames from the first at or after `since` to the first at or after `until`."""
        # The last instant can hold many frames, if time has stopped.
        last = self.last if until > self.end - INSTANT else math.ceil(self.frame(until))
        return np.arange(math.ceil(self.frame(since)), last + 1, dtype=float)
