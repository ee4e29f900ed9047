"""Smoothing on a camera's frames, over the seconds of the action. It never lags."""

import numpy as np

from ..core.time_map import Clock
from ..numeric.filters import bridged, rate_limited, running_max, running_mean
from ..numeric.spline import interpolate
from ..numeric.vectors import Array

_SLOWEST = 0.1  # The camera's own time never runs slower than this, so it still follows keys in a freeze.
_PASSES = 3  # So many running means are close to a Gaussian, with a continuous acceleration.
_FASTEST_TURN = 2.0  # Radians in a second, by which a heading changes.


class Easing:
    """Works on rows, one for each of the `frames`. `seconds` is how far a filter looks to either side."""

    def __init__(self, frames: Array, clock: Clock) -> None:
        self.frames = frames
        self.times = clock.time(frames)
        steps = np.maximum(np.diff(self.times), clock.duration(_SLOWEST))
        self.seconds = np.append(0, np.cumsum(steps))
        """The camera's own time."""
        self._even = np.linspace(0, self.seconds[-1], round(self.seconds[-1] / steps.min()) + 1)

    def _half(self, seconds: float) -> int:
        return min(int(seconds / _PASSES / self._even[1]), (len(self._even) - 1) // _PASSES)

    def _spread(self, values: Array) -> Array:
        return interpolate(self._even, self.seconds, values.reshape(len(values), -1))

    def _averaged(self, even: Array, half: int) -> Array:
        for _ in range(_PASSES):
            even = running_mean(even, half)
        return even

    def smooth(self, values: Array, seconds: float) -> Array:
        """Returns values that are evened out. A steady change stays as it is, up to both ends."""
        if not (half := self._half(seconds)):
            return values
        reach = half * _PASSES
        padded = np.pad(self._spread(values), ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
        even = self._averaged(padded, half)[reach:-reach]
        return interpolate(self.seconds, self._even, even).reshape(values.shape)

    def envelope(self, needs: Array, seconds: float) -> Array:
        """Returns a smooth curve that is nowhere below some needs, or below 0. It rises ahead of each."""
        needs = np.maximum(needs, 0)
        if not (needs.any() and (half := self._half(seconds))):
            return needs
        even = self._averaged(running_max(self._spread(needs), half * _PASSES), half)
        return np.maximum(interpolate(self.seconds, self._even, even).reshape(needs.shape), needs)

    def turn(self, angles: Array, is_known: Array, seconds: float) -> Array:
        """Returns angles that change gently, even where those given jump or are not known."""
        angles = bridged(angles, is_known)
        return self.smooth(rate_limited(angles, _FASTEST_TURN * self.seconds), seconds) if seconds else angles

    def rates(self, values: Array) -> Array:
        return np.gradient(values, self.seconds, axis=0)
