"""How a walker with a Turn Radius drives with no plan: by pure pursuit, and backward if it must."""

from collections.abc import Sequence

import numpy as np

from ...navigation.arcs import PURSUIT
from ...navigation.footprint import Vehicle
from ...numeric.vectors import Array, dot
from ...tolerances import TINY
from ..controller.solid import Solids
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Walker

REVERSE = 0.5
"""The pace backward, as a fraction of the pace forward."""
_CLEAR = 1.02  # A vehicle reverses until its goal is this many radii from the center of its turning circle.
_STALLED = 0.3  # A vehicle that makes less than this part of its stride is stalled.
_PATIENCE = 0.3  # Seconds for which a vehicle is stalled before it backs off.
_RETREAT = 1.5  # Seconds for which it backs off.
_STOPPED = 0.05  # A vehicle that makes more than this part of its stride is sliding, or following.


def vehicle_of(walker: Walker, solid: Solids, axle: float) -> Vehicle:
    """Returns one walker with a Turn Radius as the planner takes it."""
    aside, ahead, _ = solid.middle[0].tolist()
    wide, long = (solid.half_size[0, :2] + solid.radius).tolist()
    return Vehicle(
        turn_radius=walker.turn_radius,
        origin=float(axle),
        back=float(axle + ahead - long),
        front=float(axle + ahead + long),
        half_width=wide + abs(aside),
        rounding=float(solid.radius[0]),
        stopping=walker.speed**2 / (2 * walker.acceleration) if walker.acceleration else 0,
    )


class Vehicles(Stateful):
    """`axles` has how far behind each walker's origin the axle is that does not steer."""

    STATE = "_reverses", "_distance", "_stride", "_stalled", "_retreat"

    def __init__(self, walkers: Sequence[Walker], axles: Array) -> None:
        count = len(walkers)
        self._radius = np.array([walker.turn_radius for walker in walkers])
        self._turn_rate = np.array([walker.turn_rate for walker in walkers])
        self._axles = axles
        self.is_vehicle = self._radius > 0
        self._reverses = np.zeros(count, bool)
        self._distance, self._stride, self._moved, self._stalled, self._retreat = np.zeros((5, count))

    def note_stalls(self, stance: Stance) -> Array:
        """Notes how far each vehicle got on the last tick, and returns those that were stopped dead."""
        self._moved = np.abs(stance.distance - self._distance)
        self._distance = stance.distance
        self._stalled = np.where(self._moved < _STALLED * np.abs(self._stride), self._stalled + TICK, 0)
        gives_up = self._stalled > _PATIENCE
        self._stalled[gives_up] = 0
        turned_back = np.where(self._retreat == 0, _RETREAT, 0)
        self._retreat = np.where(gives_up, turned_back, np.maximum(self._retreat - TICK, 0))
        return gives_up & self.is_vehicle & (self._moved < _STOPPED * np.abs(self._stride))

    def pursue(self, bearing: Array, distance: Array, spare: Array, pace: Array) -> tuple[Array, Array]:
        """Returns a pace and a curvature toward a point, which may be missed by `spare`."""
        radius = np.maximum(self._radius, TINY)
        aside = np.abs(np.sin(bearing)) * distance
        ahead = np.cos(bearing) * distance
        # A point inside the turning circle cannot be reached forward.
        off_center = np.hypot(aside - radius, ahead + self._axles)
        circle = np.hypot(radius, self._axles)
        least = np.where(self._reverses & np.isfinite(spare), _CLEAR * circle, circle - spare)
        self._reverses = off_center < least
        backs = self._reverses ^ (self._retreat > 0)
        sine = np.where(backs | (ahead < 0), np.copysign(np.inf, bearing), np.sin(bearing))
        look_ahead = distance.clip(TINY, PURSUIT * radius)
        curvature = (2 * sine / look_ahead).clip(-1 / radius, 1 / radius)
        pace = np.minimum(pace, self._turn_rate / np.maximum(np.abs(curvature), TINY))
        return pace * np.where(backs, -REVERSE, 1), np.where(backs, -curvature, curvature)

    def limit_turn(self, stance: Stance, stride: Array, turn: Array) -> tuple[Array, Array]:
        """Returns the turn that each vehicle can make, and how far to the right that takes its origin.

        The last tick's move limits the turn too, or a vehicle against a wall would turn on the spot.
        """
        self._stride = stride
        level = np.minimum(np.abs(stride), self._moved) * np.abs(dot(stance.normal, stance.up))
        most = np.where(self.is_vehicle, level / np.maximum(self._radius, TINY), np.inf)
        turn = turn.clip(-most, most)
        return turn, np.where(self.is_vehicle, -turn * self._axles, 0)
