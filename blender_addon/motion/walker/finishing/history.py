"""Where walkers have been, and the outputs that this makes."""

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
from .easing import ease

_FEET, _AHEAD, _UP, _TOP = (slice(first, first + 3) for first in range(0, 12, 3))
_DISTANCE, _TURNED, _CLIMBED, _ALOFT, _TIME, _ROW, _FACET, _TIGHT = range(12, 20)
_FLOORS = 2.0**24  # More colliders than a world has, so that each facet gets its own number.
# A facet's number is NaN in the air. One that moves has a new negative number each time, and a landing this.
_LANDING = -0.5


class Walk(NamedTuple):
    """One walker's upright output, and more about each of its keys."""

    output: Output
    feet: Array
    axes: Array
    turned: Array
    climbed: Array
    is_aloft: Array


class History:
    def __init__(self, start: Stance) -> None:
        self._notes: list[Array] = []
        self._note(np.arange(len(start.time)), start, np.nan, False)

    def add(self, rows: Array, stance: Stance, on_ground: Array, still: Array, tight: Array) -> None:
        """Given whose feet belong on the ground, where that is `still`, and who came past an obstacle."""
        others = np.where(on_ground, -len(self._notes), np.nan)
        self._note(rows, stance, np.where(still, stance.facet * _FLOORS + stance.floor, others), tight)

    def land(self, rows: Array, stance: Stance) -> None:
        """Notes landings between two ticks, which get keys of their own."""
        self._note(rows, stance, _LANDING, False)

    def _note(self, rows: Array, stance: Stance, facets: Array | float, tight: Array | bool) -> None:
        pose = stance.feet, stance.ahead, stance.up, stance.top, stance.distance
        more = (
            stance.turned,
            stance.climbed,
            (stance.floor < 0) & ~stance.floats & bool(self._notes),
            stance.time,
        )
        self._notes.append(np.column_stack([*pose, *more, *np.broadcast_arrays(rows, facets, tight)]))

    def walks(self, rest: RestPose, clock: Clock, ground: Ground, is_irregular: Array) -> list[Walk]:
        notes = np.concatenate(self._notes)
        notes = notes[np.argsort(notes[:, _ROW].astype(np.int32), kind="stable")]
        own_notes = np.split(notes, np.flatnonzero(np.diff(notes[:, _ROW])) + 1)
        for row in np.flatnonzero(is_irregular).tolist():
            own = own_notes[row]
            ways = own[:, _AHEAD.start : _TOP.stop].reshape(-1, 3, 3).copy()
            ease(own[:, _TIME], own[:, _FEET], ways, own[:, _ALOFT] > 0, rest.solids.middle[row, 2])
            own[:, _AHEAD.start : _TOP.stop] = ways.reshape(-1, 9)
        every = zip(own_notes, rest.solids.leeway, strict=True)
        frames, states, spans = zip(*(_keys(own, leeway, clock) for own, leeway in every), strict=True)
        counts = [len(each) for each in frames]
        rows, state, span = (
            np.arange(len(counts)).repeat(counts),
            np.concatenate(states),
            np.concatenate(spans),
        )
        feet, up = state[:, _FEET], normalize(state[:, _UP])

        # Between ticks the path is a chord, so a key between two facets is put back on the ground.
        on = np.flatnonzero(span >= 0)
        reach = rest.solids.knee[rows[on]], rest.solids.knee[rows[on]] + span[on]
        _, height = ground.probe(rows[on], feet[on], up[on], *reach, state[on, _TIME])
        feet[on] += up[on] * (height := np.where(np.isfinite(height), height, 0))[:, None]
        state[on, _CLIMBED] += height
        origins = feet + up * rest.height[rows, None]

        turned = from_matrix((axes := basis(state[:, _AHEAD], up)) @ rest.axes[rows].swapaxes(1, 2))
        rotations = multiply(rotation_between(up, state[:, _TOP]), multiply(turned, rest.rotation[rows]))
        columns = origins, rotations, state[:, [_DISTANCE]], feet, axes, *state[:, _TURNED : _ALOFT + 1].T
        apart = (np.split(each, np.cumsum(counts)[:-1]) for each in columns)
        walks = []
        for keys, own, at, turn, far, *more, aloft in zip(frames, own_notes, *apart, strict=True):
            output = Output(keys, {LOCATION: at, ROTATION: turn, DISTANCE: far}, aloft=_flights(own, clock))
            walks.append(Walk(output, more[0], more[1], more[2], more[3], aloft > 0))
        return walks


def _flights(notes: Array, clock: Clock) -> tuple[tuple[float, float], ...]:
    """From each last note on the ground to the next."""
    if not notes[:, _ALOFT].any():
        return ()
    edges = np.flatnonzero(np.diff(notes[:, _ALOFT], prepend=0, append=0)).reshape(-1, 2) - (1, 0)
    return tuple(map(tuple, clock.frames(notes[np.minimum(edges, len(notes) - 1), _TIME]).tolist()))


def _keys(notes: Array, leeway: float, clock: Clock) -> tuple[Array, Array, Array]:
    """One walker's key frames and its state on each. For one between two facets their distance, else -1."""
    times = notes[:, _TIME]
    frames = clock.whole_frames(times[0], times[-1])
    if len(landings := times[notes[:, _FACET] == _LANDING]):
        frames = np.union1d(frames, [frame for frame in clock.frames(landings) if frame < frames[-1]])
    if notes[:, _TIGHT].any() and len(frames):
        frames = _with_corners(frames, notes, leeway, clock)
    after = np.clip(times.searchsorted(clock.time(frames)), 1, len(times) - 1)
    step = notes[after] - notes[after - 1]
    span = np.where(np.abs(step[:, _FACET]) > 0, length(step[:, _FEET]), -1)
    return frames, interpolate(clock.time(frames), times, notes), span


def _with_corners(frames: Array, notes: Array, leeway: float, clock: Clock) -> Array:
    """More keys where the way from one to the next would cut a corner that it made round an obstacle."""
    moments, feet, tight = clock.frames(notes[:, _TIME]), notes[:, _FEET], notes[:, _TIGHT] > 0
    corners = np.flatnonzero((tight | np.roll(tight, -1)) & (frames[0] < moments) & (moments < frames[-1]))
    while True:
        cut = length(
            interpolate(moments[corners], frames, interpolate(frames, moments, feet)) - feet[corners]
        )
        worst = argmin_by(frames.searchsorted(moments[corners]), -cut)
        if not len(worst := worst[cut[worst] > leeway]):
            return frames
        frames = np.union1d(frames, moments[corners[worst]])
