"""A body on springs, as a plane that heaves, pitches and rolls over the ground that a walk has covered.

A plane is three numbers: its gradients to the right and ahead, and its height over the feet's first level. A
place on the body is a row (right, ahead, 1), so that its product with a plane is its height. The body has its
mass at its springs, which gives all three motions one frequency.
"""

import math
from typing import NamedTuple

import numpy as np

from ...numeric.vectors import Array
from ...tolerances import INSTANT

_STEP = 0.2  # Radians of the springs' swing in one step.
_TOUCHDOWN = 0.1  # Seconds before a landing from which a flight is left to the springs.
_KICK = 0.08  # Seconds of gravity by which a take-off may be changed, so that the arc is true.
_PUSHES = 4  # The most stops that the body is pushed off in one step.
_STEEPEST = 1.2  # The most gradient of a body, which tips no further over a cliff.
_HEAVE = np.array([0.0, 0.0, 1.0])


class Track(NamedTuple):
    """A row for each key of a walk."""

    times: Array
    feet: Array
    """The height of the walker's feet."""
    strength: Array
    is_aloft: Array
    ground: Array
    """The height of the ground under each spring, or far below."""
    floor: Array
    """The least height of the plane at each stop: a wheel at the end of its travel, or the underside."""
    lean: Array
    """The plane by which the body leans from the ground's."""
    travel: Array
    frequency: Array
    damping: Array


class Suspension:
    """`places` are those of the springs. The body keeps within `tether` of the feet, which walls have led."""

    def __init__(self, places: Array, stops: Array, tether: float) -> None:
        self._places = places
        self._stops = stops
        self._tether = tether
        self._fit = np.linalg.pinv(places)
        pushes = stops @ self._fit @ self._fit.T
        self._pushes = pushes / (pushes * stops).sum(axis=1, keepdims=True)
        """The least change of the plane that raises each stop by one unit."""

    def ride(self, track: Track) -> Array:
        """Returns the body's plane on each key."""
        spans = np.diff(track.times)
        # The median leaves out a step, which lifts the feet at once but should not throw the body.
        # The first move is such a step if the walker starts sunk in the ground.
        climbs = np.diff(track.feet) / np.maximum(spans, INSTANT)
        climbs = np.pad(climbs, 1, "reflect" if len(spans) else "constant")
        climbs = np.median([np.roll(climbs, shift) for shift in (-1, 0, 1)], axis=0)[1:]
        grounded = np.union1d(np.flatnonzero(~track.is_aloft), [len(spans)])
        landings = grounded[grounded.searchsorted(np.arange(len(track.times)))]

        plane = self._resting(track, 0)
        velocity = _HEAVE * climbs[0]
        planes = [plane]
        bound_for = 0
        squeeze = self._squeeze(plane, track.ground[0], track.travel[0])
        for key, span in enumerate(spans.tolist()):
            count = math.ceil(span * math.tau * track.frequency[key] / _STEP)
            travel = track.travel[key]
            landing = landings[key] if track.is_aloft[key] else key
            goal = self._resting(track, landing) if landing > key else None
            for step in range(count):
                seconds = span / count
                ground, floor, feet = (
                    column[key] + (column[key + 1] - column[key]) * ((step + 1) / count)
                    for column in (track.ground, track.floor, track.feet)
                )
                left = track.times[landing] - track.times[key] - step * seconds
                if goal is not None and left > _TOUCHDOWN:
                    kick = _KICK * track.strength[key] if landing != bound_for else 0
                    velocity = _flying(plane, velocity, goal, left, seconds, track.strength[key], kick)
                    bound_for = landing
                else:
                    rate = (self._squeeze(plane + velocity * seconds, ground, travel) - squeeze) / seconds
                    pull = self._pull(squeeze, rate, track, key)
                    velocity = velocity + pull * seconds
                plane, velocity = self._stopped(
                    plane + velocity * seconds, velocity, floor, feet, climbs[key]
                )
                squeeze = self._squeeze(plane, ground, travel)
            planes.append(plane)
        return np.array(planes)

    def _resting(self, track: Track, key: int) -> Array:
        """Returns the plane of the ground on a key. A wheel over a drop counts as level with the feet."""
        feet = track.feet[key]
        is_near = feet - track.ground[key] < self._tether + np.abs(self._places[:, :2]).sum(axis=1) / 2
        return self._fit @ np.where(is_near & ~track.is_aloft[key], track.ground[key], feet)

    def _squeeze(self, plane: Array, ground: Array, travel: float) -> Array:
        """Returns how far each spring is shorter than at rest. That of a wheel in the air is fully out."""
        return np.maximum(ground - self._places @ plane, -travel)

    def _pull(self, squeeze: Array, rate: Array, track: Track, key: int) -> Array:
        """Returns the plane's acceleration. A spring can push, but cannot pull the body down."""
        strength, swing = track.strength[key], math.tau * track.frequency[key]
        stretch = squeeze + self._places @ track.lean[key]
        pushes = strength + swing**2 * stretch + 2 * track.damping[key] * swing * rate
        return self._fit @ (np.where(squeeze > -track.travel[key], np.maximum(pushes, 0), 0) - strength)

    def _stopped(
        self, plane: Array, velocity: Array, floor: Array, feet: float, climb: float
    ) -> tuple[Array, Array]:
        """Returns the plane and its velocity, put back from the stops. Those do not rebound."""
        low = -_STEEPEST, -_STEEPEST, feet - self._tether
        high = _STEEPEST, _STEEPEST, feet + self._tether
        held = plane.clip(low, high)
        plane, velocity = held, np.where(held == plane, velocity, _HEAVE * climb)
        for _ in range(_PUSHES):
            depths = floor - self._stops @ plane
            if depths[stop := depths.argmax()] <= 0:
                break
            plane = plane + self._pushes[stop] * depths[stop]
            velocity = velocity + self._pushes[stop] * max(climb - self._stops[stop] @ velocity, 0)
        return plane, velocity


def _flying(
    plane: Array, velocity: Array, goal: Array, left: float, seconds: float, strength: float, kick: float
) -> Array:
    """Returns the velocity for a step of a flight that lands in the plane `goal` in `left` seconds.

    The height is a parabola. It falls at `strength` if a `kick` can see to that, and else a little off that.
    The body turns toward how it will land along a cubic, as a stunt driver has it.
    """
    drop = plane[2] - goal[2]
    rise = velocity[2] + np.clip(strength * (left + seconds) / 2 - drop / left - velocity[2], -kick, kick)
    velocity = velocity + (6 * (goal - plane) / left - 4 * velocity) * seconds / left
    velocity[2] = rise - 2 * (drop + rise * left) / (left * (left + seconds)) * seconds
    return velocity
