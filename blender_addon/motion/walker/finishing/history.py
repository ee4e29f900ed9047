"""The record of where walkers have been, and its resampling into keys."""

from typing import NamedTuple

import numpy as np

from ...core.output import DISTANCE, LOCATION, ROTATION, Output
from ...core.time_map import Clock
from ...numeric.quaternions import basis, from_matrix, multiply, rotation_between
from ...numeric.spline import interpolate
from ...numeric.vectors import Array, argmin_by, length, normalize
from ...tolerances import INSTANT
from ..controller.ground import Ground
from ..controller.solid import RestPose
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from .easing import ease

# A sample is one row of numbers, with these columns, so that one call interpolates them all.
_FEET, _AHEAD, _UP, _TOP = (slice(first, first + 3) for first in range(0, 12, 3))
_DISTANCE, _TURNED, _CLIMBED, _ALOFT, _TIME, _ROW, _FACET, _NEAR_OBSTACLE, _FLOOR, _COLUMNS = range(12, 22)
_FACET_ID_BASE = 2.0**24  # A facet's id is its triangle times this plus its collider. No world has more.
# The facet column has that number on still ground, NaN off the ground, or else one of these.
_UNSTEADY = -1.0
_LANDING = -0.5
_JOLT = 3  # A bend that is this many times the median of those around it comes of a contact.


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

    def note_floors(self, floors: Array) -> None:
        """Records what the walkers start on, which carries them even if time never passes."""
        self._samples[0][:, _FLOOR] = floors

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
        samples[:, _FLOOR] = stance.floor
        self._samples.append(samples)
        self._latest[rows] = samples

    def walks(self, rest: RestPose, clock: Clock, ground: Ground, is_irregular: Array) -> list[Walk]:
        by_walker = self._by_walker(rest, is_irregular)
        keyed = [
            _keys(samples, leeway, clock, ground)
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
            is_aloft[:1] = is_aloft[:2].any()  # A body that starts over the ground falls from there.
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


def _keys(samples: Array, leeway: float, clock: Clock, ground: Ground) -> tuple[Array, Array, Array]:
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
    state = interpolate(clock.time(frames), times, samples)
    if len(slow := np.flatnonzero(clock.slowness(frames))):
        state[slow, : _CLIMBED + 1] = _in_slow_motion(frames[slow], samples, clock, ground)
        # A curve is shaped by the ticks to either side too, so it leaves the ground near another facet.
        facets = samples[:, _FACET].take(after[slow, None] + np.arange(-2, 2), mode="clip")
        is_between[slow] |= np.isfinite(step[slow, _FACET]) & (facets != facets[:, 1:2]).any(axis=1)
    return frames, state, np.where(is_between, length(step[:, _FEET]), -1)


def _in_slow_motion(frames: Array, samples: Array, clock: Clock, ground: Ground) -> Array:
    """Returns the columns up to `_CLIMBED` on frames of which one tick lasts many."""
    ticks = samples[:, _TIME]
    times = clock.time(frames)
    kinks = _kinks(samples)
    vectors = samples[:, : _TOP.stop].reshape(-1, 4, 3)
    curved = clock.between_ticks(frames, ticks, vectors, kinks)
    # The user's keys can move a floor any way within a tick, so the walk on one is curved in its own space.
    floors = samples[:, _FLOOR].astype(int)
    after = np.clip(ticks.searchsorted(times), 1, len(ticks) - 1)
    ridden = np.where(floors[after] == floors[after - 1], floors[after], -1)
    for floor in (floor for floor in np.unique(ridden).tolist() if ground.carrier(floor)):
        rows = np.flatnonzero(ridden == floor)
        at_first = _carried(vectors, floor, ticks, np.full(len(ticks), ticks[0]), ground)
        at_first = clock.between_ticks(frames[rows], ticks, at_first, kinks | (floors != floor))
        curved[rows, :2] = _carried(at_first, floor, np.full(len(rows), ticks[0]), times[rows], ground)
    amounts = clock.between_ticks(frames, ticks, samples[:, _DISTANCE : _CLIMBED + 1, None], kinks)
    return np.column_stack([curved.reshape(-1, _TOP.stop), amounts[..., 0]])


def _carried(vectors: Array, floor: int, since: Array, until: Array, ground: Ground) -> Array:
    """Returns the first two vectors of some samples, the feet and the way ahead, as a floor carries them."""
    floors = np.full(len(vectors), floor)
    feet = ground.carried(floors, vectors[:, 0], since, until)
    nose = ground.carried(floors, vectors[:, 0] + vectors[:, 1], since, until)
    return np.stack([feet, nose - feet], axis=1)


def _kinks(samples: Array) -> Array:
    """Returns a mask of the samples at which a walk truly bends: it jumps, lands, or runs into something."""
    is_aloft = np.pad(samples[:, _ALOFT] > 0, 1)
    kinks = (samples[:, _FACET] == _LANDING) | (~is_aloft[1:-1] & (is_aloft[:-2] | is_aloft[2:]))
    if (near := samples[:, _NEAR_OBSTACLE] > 0).any():
        spans = np.maximum(np.diff(samples[:, _TIME]), INSTANT)[:, None]
        bends = np.pad(length(np.diff(np.diff(samples[:, _FEET], axis=0) / spans, axis=0)), 3)
        usual = np.median(np.lib.stride_tricks.sliding_window_view(bends, 5), axis=1)
        kinks |= (near | np.roll(near, -1)) & (bends[2:-2] > _JOLT * usual)
    return kinks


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
