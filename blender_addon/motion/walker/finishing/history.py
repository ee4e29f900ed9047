"""The record of where walkers have been, and its resampling into keys."""

from typing import NamedTuple

import numpy as np

from ...core.output import DISTANCE, LOCATION, ROTATION, Output
from ...core.time_map import Clock
from ...numeric.quaternions import basis, from_matrix, multiply, rotation_between
from ...numeric.spline import interpolate
from ...numeric.vectors import Array, argmin_by, length, normalize
from ..controller.ground import Ground
from ..controller.solid import RestPose
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from .easing import ease

# A sample is one row of numbers, with these columns, so that one call interpolates them all.
_FEET, _AHEAD, _UP, _TOP = (slice(first, first + 3) for first in range(0, 12, 3))
_DISTANCE, _TURNED, _CLIMBED, _ALOFT, _TIME, _ROW, _FACET, _NEAR_OBSTACLE, _COLUMNS = range(12, 21)
_FACET_ID_BASE = 2.0**24  # A facet's id is its triangle times this plus its collider. No world has more.
# The facet column has that number on still ground, NaN off the ground, or else one of these.
_UNSTEADY = -1.0
_LANDING = -0.5


class Walk(NamedTuple):
    """One walker's upright output, and more about each of its keys."""

    output: Output
    feet: Array
    axes: Array
    turned: Array
    climbed: Array
    is_aloft: Array


class History(Stateful):
    STATE = "_samples", "_latest"

    def __init__(self, start: Stance) -> None:
        self._samples: list[Array] = []
        self._latest = np.zeros((len(start.time), _COLUMNS))
        self._record(np.arange(len(start.time)), start, np.nan, False)
        self._samples[0][:, _ALOFT] = 0

    def add(
        self, rows: Array, stance: Stance, on_ground: Array, on_still_ground: Array, near_obstacle: Array
    ) -> None:
        """Records walkers at the end of a move. The keys of those `on_ground` are kept on the ground."""
        others = np.where(on_ground, _UNSTEADY, np.nan)
        facets = np.where(on_still_ground, stance.facet * _FACET_ID_BASE + stance.floor, others)
        self._record(rows, stance, facets, near_obstacle)

    def land(self, rows: Array, stance: Stance) -> None:
        """Records landings between two ticks, which get keys of their own."""
        self._record(rows, stance, _LANDING, False)

    def hold(self, rows: Array, times: Array) -> None:
        """Repeats the last sample of the given walkers at later times (ticks, rows)."""
        held = np.tile(self._latest[rows], (len(times), 1))
        held[:, _TIME] = times.ravel()
        self._samples.append(held)

    def _record(
        self, rows: Array, stance: Stance, facets: Array | float, near_obstacle: Array | bool
    ) -> None:
        samples = np.empty((len(rows), _COLUMNS))
        samples[:, _FEET] = stance.feet
        samples[:, _AHEAD] = stance.ahead
        samples[:, _UP] = stance.up
        samples[:, _TOP] = stance.top
        samples[:, _DISTANCE] = stance.distance
        samples[:, _TURNED] = stance.turned
        samples[:, _CLIMBED] = stance.climbed
        samples[:, _ALOFT] = stance.is_airborne & ~stance.floats
        samples[:, _TIME] = stance.time
        samples[:, _ROW] = rows
        samples[:, _FACET] = facets
        samples[:, _NEAR_OBSTACLE] = near_obstacle
        self._samples.append(samples)
        self._latest[rows] = samples

    def walks(self, rest: RestPose, clock: Clock, ground: Ground, is_irregular: Array) -> list[Walk]:
        by_walker = self._by_walker(rest, is_irregular)
        keyed = [
            _keys(samples, leeway, clock)
            for samples, leeway in zip(by_walker, rest.solids.leeway[: len(by_walker)], strict=True)
        ]
        frames, states, spans = zip(*keyed, strict=True)
        counts = [*map(len, frames)]
        rows = np.arange(len(counts)).repeat(counts)
        state = np.concatenate(states)
        span = np.concatenate(spans)
        feet = state[:, _FEET]
        up = normalize(state[:, _UP])

        # Between ticks the path is a chord, so a key between two facets is put back on the ground.
        between = np.flatnonzero(span >= 0)
        knee = rest.solids.knee[rows[between]]
        times = state[between, _TIME]
        _, height = ground.probe_foot(
            rows[between], feet[between], up[between], knee, knee + span[between], times
        )
        height[np.isinf(height)] = 0
        feet[between] += up[between] * height[:, None]
        state[between, _CLIMBED] += height

        origins = feet + up * rest.height[rows, None]
        axes = basis(state[:, _AHEAD], up)
        turned = from_matrix(axes @ rest.axes[rows].swapaxes(1, 2))
        rotations = multiply(rotation_between(up, state[:, _TOP]), multiply(turned, rest.rotation[rows]))
        distances = state[:, [_DISTANCE]]
        walks = []
        for keys, samples, end in zip(frames, by_walker, np.cumsum(counts).tolist(), strict=True):
            part = slice(end - len(keys), end)
            values = {LOCATION: origins[part], ROTATION: rotations[part], DISTANCE: distances[part]}
            output = Output(keys, values, aloft=_airborne_spans(samples, clock))
            columns = state[part].T
            is_aloft = columns[_ALOFT] > 0
            walks.append(Walk(output, feet[part], axes[part], columns[_TURNED], columns[_CLIMBED], is_aloft))
        return walks

    def _by_walker(self, rest: RestPose, is_irregular: Array) -> list[Array]:
        """Returns each walker's samples, eased if it is on a planet of any shape or among several."""
        merged = np.concatenate(self._samples)
        merged = merged[np.argsort(merged[:, _ROW].astype(np.int32), kind="stable")]
        by_walker = np.split(merged, np.flatnonzero(np.diff(merged[:, _ROW])) + 1)
        for row in np.flatnonzero(is_irregular).tolist():
            samples = by_walker[row]
            directions = samples[:, _AHEAD.start : _TOP.stop].reshape(-1, 3, 3).copy()
            ease(
                samples[:, _TIME],
                samples[:, _FEET],
                directions,
                samples[:, _ALOFT] > 0,
                rest.solids.middle[row, 2],
            )
            samples[:, _AHEAD.start : _TOP.stop] = directions.reshape(-1, 9)
        return by_walker


def _airborne_spans(samples: Array, clock: Clock) -> tuple[tuple[float, float], ...]:
    """Returns the frames on which one walker leaves the ground and comes back to it."""
    if not samples[:, _ALOFT].any():
        return ()
    edges = np.flatnonzero(np.diff(samples[:, _ALOFT], prepend=0, append=0)).reshape(-1, 2) - (1, 0)
    return tuple(map(tuple, clock.frames(samples[np.minimum(edges, len(samples) - 1), _TIME]).tolist()))


def _keys(samples: Array, leeway: float, clock: Clock) -> tuple[Array, Array, Array]:
    """Returns one walker's key frames, its state on each, and the move's length if between facets, or -1."""
    times = samples[:, _TIME]
    frames = clock.whole_frames(times[0], times[-1])
    if len(landings := times[samples[:, _FACET] == _LANDING]):
        frames = np.union1d(frames, [frame for frame in clock.frames(landings) if frame < frames[-1]])
    if samples[:, _NEAR_OBSTACLE].any() and len(frames):
        frames = _with_corners(frames, samples, leeway, clock)
    after = np.clip(times.searchsorted(clock.time(frames)), 1, len(times) - 1)
    step = samples[after] - samples[after - 1]
    is_unsteady = (step[:, _FACET] == 0) & (samples[after, _FACET] == _UNSTEADY)
    is_between = (np.abs(step[:, _FACET]) > 0) | is_unsteady
    return (
        frames,
        interpolate(clock.time(frames), times, samples),
        np.where(is_between, length(step[:, _FEET]), -1),
    )


def _with_corners(frames: Array, samples: Array, leeway: float, clock: Clock) -> Array:
    """Returns the frames, with more where a line between two keys would cut a corner round an obstacle."""
    moments = clock.frames(samples[:, _TIME])
    feet = samples[:, _FEET]
    near = samples[:, _NEAR_OBSTACLE] > 0
    corners = np.flatnonzero((near | np.roll(near, -1)) & (frames[0] < moments) & (moments < frames[-1]))
    while True:
        played = interpolate(moments[corners], frames, interpolate(frames, moments, feet))
        cut = length(played - feet[corners])
        worst = argmin_by(frames.searchsorted(moments[corners]), -cut)
        worst = worst[cut[worst] > leeway]
        if not len(worst):
            return frames
        frames = np.sort(np.append(frames, moments[corners[worst]]))
