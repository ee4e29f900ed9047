"""Where walkers have been on each tick, and the outputs that this makes."""

from collections.abc import Callable

import numpy as np

from ..core.clock import Clock
from ..core.output import DISTANCE, LOCATION, ROTATION, Output
from ..numeric.quaternions import basis, from_matrix, multiply, rotation_between
from ..numeric.spline import interpolate
from ..numeric.vectors import Array, normalize
from .capsule import RestPose
from .settings import TICK

_FEET, _AHEAD, _UP, _TOP = (slice(first, first + 3) for first in range(0, 12, 3))
_DISTANCE, _FACET = 12, 13
_LANDING = -0.5  # The facet of a landing, which no ground has: the keys beside it are all put back.

Heights = Callable[[Array, Array, Array, Array], Array]
"""How far the ground is above some feet, given the walkers' rows, the feet, up and the times."""


class History:
    def __init__(self, starts: Array) -> None:
        self._starts = starts
        self._ticks: list[Array] = []
        self._landings: list[list[tuple[float, Array]]] = [[] for _ in starts]

    def __len__(self) -> int:
        return len(self._ticks)

    def add(self, feet: Array, ahead: Array, up: Array, top: Array, distance: Array, facet: Array) -> None:
        """Notes the next tick. `facet` is a number for the ground under each, or NaN."""
        self._ticks.append(np.column_stack([feet, ahead, up, top, distance, facet]))

    def land(self, row: int, time: float, point: Array) -> None:
        """Notes a landing between two ticks, which gets a key of its own."""
        self._landings[row].append((time, point))

    def outputs(self, rest: RestPose, clock: Clock, heights: Heights) -> list[Output]:
        every = enumerate(np.stack(self._ticks, axis=1))
        frames, states, crossing = zip(*(self._keys(row, ticks, clock) for row, ticks in every), strict=True)
        counts = [len(each) for each in frames]
        rows, state = np.arange(len(counts)).repeat(counts), np.concatenate(states)
        feet, up = state[:, _FEET], normalize(state[:, _UP])

        # Between ticks the path is a chord, so a key between two facets is put back on the ground.
        on = np.flatnonzero(np.concatenate(crossing))
        height = heights(rows[on], feet[on], up[on], np.concatenate(frames)[on] / clock.fps)
        feet[on] += up[on] * np.where(np.isfinite(height), height, 0)[:, None]
        origins = feet + up * rest.height[rows, None]

        turned = from_matrix(basis(state[:, _AHEAD], up) @ rest.axes[rows].swapaxes(1, 2))
        rotations = multiply(rotation_between(up, state[:, _TOP]), multiply(turned, rest.rotation[rows]))
        apart = (
            np.split(each, np.cumsum(counts)[:-1]) for each in (origins, rotations, state[:, [_DISTANCE]])
        )
        return [
            Output(keys, {LOCATION: at, ROTATION: turn, DISTANCE: far})
            for keys, at, turn, far in zip(frames, *apart, strict=True)
        ]

    def _keys(self, row: int, states: Array, clock: Clock) -> tuple[Array, Array, Array]:
        """One walker's key frames, its state on each, and which fall between two facets."""
        times = self._starts[row] + np.arange(len(states)) * TICK
        frames = clock.whole_frames(times[0], times[-1])
        if self._landings[row]:
            moments, points = map(np.array, zip(*self._landings[row], strict=True))
            landed = interpolate(moments, times, states)
            landed[:, _FEET], landed[:, _FACET] = points, _LANDING
            where = np.searchsorted(times, moments)
            times, states = np.insert(times, where, moments), np.insert(states, where, landed, axis=0)
            frames = np.union1d(
                frames, [clock.frame(time) for time in moments if time * clock.fps < frames[-1]]
            )
        after = np.clip(times.searchsorted(frames / clock.fps), 1, len(times) - 1)
        crossing = np.abs(states[after, _FACET] - states[after - 1, _FACET]) > 0
        return frames, interpolate(frames / clock.fps, times, states), crossing
