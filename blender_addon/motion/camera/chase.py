"""Where a chase camera is: at its offset from the target, eased, and clear of walls."""

import numpy as np

from ..collision.world import CollisionFilter, World
from ..core.ending import Figure
from ..numeric.quaternions import from_rotation_vector, rotate
from ..numeric.vectors import Array, cross, dot, length, normalize, reject
from ..tolerances import TINY
from .easing import Easing
from .horizon import Horizon
from .settings import Camera

_EASING, _TURNING = 1.75, 4.0  # Times its Smoothing: how far ahead its place and its heading look.
_STANDING = 0.05  # Offsets in a second. A target that moves slower keeps the heading that it had.
_STEEP = 0.25  # A direction whose level part is less than this fraction tells no heading.
_MOST_LEAD = 0.3  # The fraction of its offset by which a camera that sets off early may gain on its target.
_ROOM = 0.06  # The fraction of its offset that it keeps from walls.
_INSET = 0.01  # A line of sight starts this fraction along, since an empty may lie on the floor.
_NEAREST = 0.03  # The least fraction of its offset to which it moves in.
_SWINGS = np.radians(np.arange(-120, 121, 15))  # The angles about the target at which it looks for a view.
_LOOKS = 8  # The camera tries those angles this many times in a second.
# The costs, for each look, of moving all the way in, of a radian aside, and of a radian's change.
_IN, _ASIDE, _CHANGE = 12.0, 0.5, 6.0
_DODGE = 0.7  # The fewest seconds by which it is ahead of a wall.


def chase_path(camera: Camera, target: Figure, horizon: Horizon, easing: Easing) -> Array:
    """Returns the camera's places, were there no walls."""
    centers = target.centers
    easing_time, turning_time = camera.smoothing * _EASING, camera.smoothing * _TURNING
    anchors = easing.smooth(centers, easing_time)
    velocities = easing.rates(anchors)
    reach = float(length(camera.offset))
    is_moving = horizon.level(velocities) > np.maximum(_STANDING * reach, _STEEP * length(velocities))
    if target.goes_nose_first or not is_moving.any():
        ahead = horizon.headings(target.noses, horizon.level(target.noses) > _STEEP, turning_time)
    else:
        ahead = horizon.headings(velocities, is_moving, turning_time)
    axes = np.stack([cross(ahead, horizon.ups), ahead, horizon.ups], axis=-1)
    offsets = axes @ camera.offset
    outward = normalize(reject(offsets, horizon.ups))
    gain = dot(centers - anchors, outward) - _MOST_LEAD * reach
    return anchors + offsets + outward * easing.envelope(gain, easing_time)[:, None]


class Sightlines:
    """Lines from a target to the places that a camera could be."""

    def __init__(
        self, world: World, passes: frozenset[str], target: Figure, horizon: Horizon, easing: Easing
    ) -> None:
        self._world = world
        self._masks = world.masks([CollisionFilter(passes)])
        self._centers = target.centers
        self._ups = horizon.ups
        self._easing = easing
        self._shows = (easing.frames > target.since - 1) & (easing.frames <= target.until)

    def clear(self, eyes: Array, camera: Camera) -> Array:
        """Returns places from which the target is seen: aside if that helps, and then as far in as needed."""
        offsets = eyes - self._centers
        if not (rows := np.flatnonzero(self._shows)).size:
            return eyes
        room = np.minimum(_ROOM * length(offsets) + camera.optics.clip_start, length(offsets) / 4)
        if (self._free(rows, offsets[rows], room[rows]) == 1).all():
            return eyes
        seconds = max(2 * camera.smoothing, _DODGE)
        swings = self._easing.smooth(self._swings(rows, offsets, room), seconds)
        offsets = rotate(from_rotation_vector(self._ups * swings[:, None]), offsets)
        # Once the target is gone, the camera stays as far in as it was.
        blocked = np.interp(np.arange(len(eyes)), rows, 1 - self._free(rows, offsets[rows], room[rows]))
        inward = np.minimum(self._easing.envelope(blocked, seconds), 1 - _NEAREST)
        return self._centers + offsets * (1 - inward)[:, None]

    def _free(self, rows: Array, offsets: Array, room: Array) -> Array:
        """Returns the fraction of each offset that is clear, with some room behind it and to either side."""
        back = normalize(offsets) * room[:, None]
        right = cross(back, self._ups[rows])
        ends = np.concatenate([offsets + back, offsets + right, offsets - right])
        rows = np.tile(rows, 3)
        centers = self._centers[rows]
        masks = self._masks.take(np.zeros(len(rows), int))
        hits = self._world.ray_cast(centers + _INSET * ends, centers + ends, self._easing.times[rows], masks)
        fractions = hits.fraction.reshape(3, -1)
        fractions[0] -= (1 - np.minimum(fractions[0], 1)) * room / np.maximum(length(offsets), TINY)
        return fractions.min(axis=0).clip(0, 1)

    def _swings(self, rows: Array, offsets: Array, room: Array) -> Array:
        """Returns the angles that keep the view at least cost over the whole shot, by Viterbi's algorithm."""
        looks = rows[np.unique((self._easing.seconds[rows] * _LOOKS).astype(int), return_index=True)[1]]
        every = looks.repeat(len(_SWINGS))
        turns = from_rotation_vector(self._ups[every] * np.tile(_SWINGS, len(looks))[:, None])
        free = self._free(every, rotate(turns, offsets[every]), 2 * room[every]).reshape(len(looks), -1)
        changes = _CHANGE * (_SWINGS[:, None] - _SWINGS) ** 2
        totals = np.zeros(len(_SWINGS))
        before = []
        for costs in _IN * (1 - free) ** 2 + _ASIDE * _SWINGS**2:
            ways = totals + changes
            before.append(ways.argmin(axis=1))
            totals = ways.min(axis=1) + costs
        chosen = [int(totals.argmin())]
        for best in before[:0:-1]:
            chosen.append(best[chosen[-1]])
        return np.interp(np.arange(len(offsets)), looks, _SWINGS[chosen[::-1]])
