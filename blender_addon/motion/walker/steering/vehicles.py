"""How a walker with a turn radius drives: in arcs, and backward where it cannot come round."""

from collections.abc import Sequence

import numpy as np

from ...numeric.vectors import Array, dot, length
from ...tolerances import TINY
from ..controller.stance import Stance
from ..settings import TICK, Walker

_REVERSE = 0.5  # Of its pace.
_PURSUIT = 1.5  # Turn radii. It steers for a goal that is further as if that were this near.
_CLEAR = 1.02  # Of its circle's radius: how far outside that it backs a goal.
_STALLED = 0.3  # Of its stride.
_PATIENCE, _RETREAT = 0.3, 1.5  # Seconds for which it is stalled, and then backs off.
_STOPPED = 0.05  # Of its stride. One that makes more is sliding along, or pushing behind something slow.
_TRIES = 3  # Stops in one place, after which it is stuck.


class Vehicles:
    """`axles` is how far behind each one's origin the axle is that does not steer."""

    def __init__(self, walkers: Sequence[Walker], axles: Array) -> None:
        self._radius, self._rate = np.array([(walker.turn_radius, walker.turn_rate) for walker in walkers]).T
        self.drives, self._axles = self._radius > 0, axles
        self._backs = np.zeros(len(walkers), bool)
        self._distance, self._stride, self._moved, self._stalled, self._retreat = np.zeros((5, len(walkers)))
        self._stops, self._place = np.zeros(len(walkers)), np.zeros((len(walkers), 3))
        self._leash = _RETREAT * np.array([walker.speed for walker in walkers])
        """Twice as far as it backs off. Beyond that, it has left a place."""

    @property
    def are_stuck(self) -> Array:
        return self._stops >= _TRIES

    def note(self, stance: Stance) -> Array:
        """How far each got on the last tick. Returns those that something has brought to a stand."""
        self._moved, self._distance = np.abs(stance.distance - self._distance), stance.distance
        self._stalled = (self._stalled + TICK) * (self._moved < _STALLED * np.abs(self._stride))
        gives_up = self._stalled > _PATIENCE
        self._retreat = np.where(
            gives_up, _RETREAT * (self._retreat == 0), np.maximum(self._retreat - TICK, 0)
        )
        self._stalled[gives_up] = 0
        stops = gives_up & self.drives & (self._moved < _STOPPED * np.abs(self._stride))
        self._stops = self._stops * (length(stance.feet - self._place) < self._leash) + stops
        self._place[stops] = stance.feet[stops]
        return stops

    def steer(self, bearing: Array, distance: Array, spare: Array, pace: Array) -> tuple[Array, Array]:
        """A pace and a curvature, for a point that it may miss by `spare`."""
        radius = np.maximum(self._radius, TINY)
        aside, ahead = np.abs(np.sin(bearing)) * distance, np.cos(bearing) * distance
        off_center, circle = np.hypot(aside - radius, ahead + self._axles), np.hypot(radius, self._axles)
        self._backs = off_center < np.where(self._backs & np.isfinite(spare), _CLEAR * circle, circle - spare)
        backs = self._backs ^ (self._retreat > 0)
        sine = np.where(backs | (ahead < 0), np.copysign(np.inf, bearing), np.sin(bearing))
        nearness = np.clip(distance, TINY, _PURSUIT * radius)
        curvature = np.clip(2 * sine / nearness, -1 / radius, 1 / radius)
        pace = np.minimum(pace, self._rate / np.maximum(np.abs(curvature), TINY))
        return pace * np.where(backs, -_REVERSE, 1), curvature * np.where(backs, -1, 1)

    def limit(self, stance: Stance, stride: Array, turn: Array) -> tuple[Array, Array]:
        """The turn that it can make, and how far to the right that takes its origin.

        It goes by the last tick too, or one that is against a wall would turn on the spot.
        """
        level = np.minimum(np.abs(stride), self._moved) * np.abs(dot(stance.normal, stance.up))
        most = np.where(self.drives, level / np.maximum(self._radius, TINY), np.inf)
        self._stride, turn = stride, np.clip(turn, -most, most)
        return turn, -turn * self._axles * self.drives
