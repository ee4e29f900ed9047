"""The frames on which flights get keys, and their poses there."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from ..core.time_map import Clock
from ..numeric.quaternions import NO_TURN, REVERSE, multiply
from ..numeric.vectors import Array, expand, normalize, smoothstep
from .leg import AnyLeg, AnyLegs
from .paths import Paths

_CUT = 0.02  # The distance by which the lines between keys may cut the bends of a curve that is followed.
_MOST_PARTS = 8  # The most keys that one frame gets for the sake of those bends.

Keys: TypeAlias = tuple[Array, Array, Array]
"""Frames, locations and rotations."""


def sample(legs: AnyLegs, paths: Paths, ends: Array, is_final: Array, clock: Clock) -> list[Keys]:
    """Returns each leg's keys: at its ends, on the frames and marks between, and after a final leg."""
    first = clock.frames(legs.time)
    last = clock.frames(ends)
    rows, numbers = expand((np.ceil(last) - np.floor(first)).astype(int) + 1)
    frames = np.clip(np.floor(first)[rows] + numbers, first[rows], np.where(is_final, np.inf, last)[rows])

    finals = np.flatnonzero(is_final & (last > first))
    subframes = set(zip(finals.tolist(), last[finals].tolist(), strict=True))
    sags = paths.peak * clock.frame_length(ends) ** 2 / 8
    for row, leg in enumerate(legs):
        if leg.course:
            subframes.update((row, f) for f in _route_frames(leg, first[row], last[row], sags[row], clock))
    extra_rows, extra_frames = np.reshape(sorted(pair for pair in subframes if pair[1] % 1), (-1, 2)).T
    extra_rows = extra_rows.astype(int)
    places = rows.searchsorted(extra_rows) + (extra_frames // 1 - first[extra_rows] // 1).astype(int) + 1
    rows = np.insert(rows, places, extra_rows)
    frames = np.insert(frames, places, extra_frames)

    times = np.minimum(clock.time(frames), ends[rows])
    locations = paths.locations(rows, times)
    rotations = paths.rotations(rows, times)
    bounds = rows.searchsorted(np.arange(len(legs) + 1))
    if clock.scale:  # A nose that turns at once as it leaves takes as long as one frame at normal speed.
        left = 1 - smoothstep(clock.frame_count(times - legs.time[rows]))
        soon = np.flatnonzero(left * clock.slowness(frames))
        undo = multiply(legs.rotation, rotations[bounds[:-1]] * REVERSE)[rows[soon]]
        undo *= np.copysign(1, undo[:, :1])
        rotations[soon] = multiply(normalize(NO_TURN + (undo - NO_TURN) * left[soon, None]), rotations[soon])
    rotations[bounds[:-1]] = legs.rotation
    return [(frames[a:b], locations[a:b], rotations[a:b]) for a, b in pairwise(bounds.tolist())]


def _route_frames(leg: AnyLeg, first: float, last: float, sag: float, clock: Clock) -> Iterator[float]:
    """Yields the frames of a route's marks, and more where straight lines would cut a followed curve."""
    assert leg.course
    yield from (frame for frame in map(clock.frame, leg.course.gate_times) if frame < last)
    if leg.actor.needs.curves:
        parts = min(math.ceil(math.sqrt(sag / _CUT)), _MOST_PARTS)
        yield from (np.arange(math.floor(first * parts) + 1, last * parts) / max(parts, 1)).tolist()
