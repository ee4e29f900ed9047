"""Where walkers that flee are bound: a refuge far enough from the threat, chosen anew as that moves."""

import numpy as np

from ...causes.mover import Cornered
from ...core.events import EventKind
from ...core.gravity import Gravity
from ...core.view import View
from ...navigation.finder import Escape
from ...numeric.vectors import Array, cross, dot, length, normalize, reject
from ...tolerances import INSTANT
from ...work import Work
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..route.itinerary import Itinerary
from ..settings import TICK
from .planner import Planner

_FAN = np.radians([0, 20, -20, 45, -45, 70, -70])  # From straight away, first to the side that it faces.
_SOONEST = 0.4  # The least seconds between two choices of a refuge.
_LEAD = 1.5  # Seconds of a threat's motion by which a refuge lies further off, so that a walker runs evenly.
_MOVED = 0.01  # A threat that shifts by this share of the Flee Distance has moved.
_SPARE = 1.1  # A refuge lies this many times the Reach beyond the Flee Distance, as a walker stops short.


class Fleeing(Stateful):
    STATE = "_chosen", "_threats", "_is_safe", "_is_cornered"

    def __init__(
        self, view: View, gravity: Gravity, ground: Ground, itinerary: Itinerary, planner: Planner
    ) -> None:
        self._view = view
        self._gravity = gravity
        self._ground = ground
        self._itinerary = itinerary
        self._planner = planner
        self._distance = np.array([walker.flee_distance for walker in itinerary.walkers])
        count = len(self._distance)
        self._chosen = np.full(count, -np.inf)
        """When each walker last chose a refuge."""
        self._threats = np.full((count, 3), np.nan)
        """Where each threat was then."""
        self._is_safe = np.ones(count, bool)
        self._is_cornered = np.zeros(count, bool)
        """Whether each walker has found no place that is further from its threat."""

    def alarms(self) -> list[Array]:
        return [self._chosen + _SOONEST]

    def choose(self, stance: Stance, begun: Array) -> Work[None]:
        """Gives each walker that is too near its threat a refuge, if it has none that will do."""
        itinerary = self._itinerary
        flees = itinerary.flees & begun & (itinerary.current >= 0)
        if not flees.any():
            return
        threats = itinerary.locate(stance)
        goals = itinerary.goals
        refuges = self._ground.carried(stance.floor, goals.own_points, stance.time - TICK, stance.time)
        refuges = np.where(flees[:, None] & np.isnan(refuges), stance.feet, refuges)
        goals.own_points = np.where(flees[:, None], refuges, goals.own_points)
        is_safe = self._gaps(stance.feet, threats, stance.up) >= self._distance
        for row in np.flatnonzero(
            flees & is_safe & ~self._is_safe & (stance.time <= self._view.clock.end)
        ).tolist():
            itinerary.outcomes[row].report(EventKind.ARRIVE, stance.time[row], None, stance.feet[row])
        self._is_safe = np.where(flees, is_safe, self._is_safe)

        has_moved = ~(length(threats - self._threats) < _MOVED * self._distance)
        stays = flees & is_safe & ~has_moved
        goals.own_points[stays] = stance.feet[stays]
        is_spent = (self._gaps(refuges, threats, stance.up) < self._distance) & (
            has_moved | ~self._is_cornered
        )
        is_spent |= (length(refuges - stance.feet) < 2 * itinerary.own_reaches) & ~self._is_cornered
        is_due = flees & ~is_safe & is_spent & (stance.time >= self._chosen + _SOONEST - INSTANT)
        for row in np.flatnonzero(is_due & (stance.is_standing | stance.floats)).tolist():
            yield from self._choose(row, stance, threats[row])

    def _gaps(self, places: Array, threats: Array, up: Array) -> Array:
        """Returns distances over the ground, so that a threat's own height does not count."""
        offsets = places - threats
        return np.where(self._gravity.planetary, length(offsets), length(reject(offsets, up)))

    def _choose(self, row: int, stance: Stance, threat: Array) -> Work[None]:
        time = stance.time[row]
        feet, up, ahead = stance.feet[row], stance.up[row], stance.ahead[row]
        speed = np.nan_to_num(length(threat - self._threats[row]) / (time - self._chosen[row]))
        safe = self._distance[row] + _SPARE * self._itinerary.own_reaches[row]
        safe += min(speed, self._itinerary.walkers[row].speed) * _LEAD
        offset = reject(feet - threat, up)
        away = normalize(offset, ahead)
        aside = cross(up, away) * np.copysign(1, dot(cross(up, away), ahead))
        directions = away * np.cos(_FAN)[:, None] + aside * np.sin(_FAN)[:, None]
        along = directions @ offset
        runs = np.sqrt(np.maximum(along**2 + safe**2 - offset @ offset, 0)) - along
        candidates = feet + directions * runs[:, None]
        if stance.floats[row]:
            refuge = candidates[0]
        else:
            level = threat if self._gravity.planetary[row] else feet - offset
            candidates = self._on_ground(row, candidates, runs, time)
            candidates = candidates[
                length(candidates - level) > length(feet - level) + self._itinerary.own_reaches[row]
            ]
            escape = Escape(feet, level, float(safe), bool(speed), candidates)
            refuge = yield from self._planner.refuge(row, escape, time, stance.floor[row])
        self._itinerary.goals.own_points[row] = refuge
        self._is_cornered[row] = length(refuge - feet) < 2 * self._itinerary.own_reaches[row] < runs[0]
        self._chosen[row] = time
        self._threats[row] = threat

    def _on_ground(self, row: int, points: Array, runs: Array, time: float) -> Array:
        """Returns the ground under each point, and then any that is above it, as on a hill."""
        solids = self._ground.solids
        points = points.repeat(2, axis=0)
        rows = np.full(len(points), row)
        times = np.full(len(points), time)
        up = self._gravity.take(rows).ups(points, times)
        rise = runs.repeat(2) * solids.grade[row]
        above = np.where(np.arange(len(points)) % 2, rise, solids.middle[row, 2])
        _, heights = self._ground.probe_foot(rows, points, up, above, rise + solids.step[row], times)
        is_new = np.isfinite(heights)
        is_new[1::2] &= heights[1::2] > solids.middle[row, 2]
        return points[is_new] + up[is_new] * heights[is_new, None]

    def conclude(self, has_given_up: Array) -> None:
        itinerary = self._itinerary
        is_trapped = itinerary.flees & itinerary.is_last & ~self._is_safe & (self._is_cornered | has_given_up)
        for row in np.flatnonzero(is_trapped).tolist():
            itinerary.outcomes[row].warn(Cornered(itinerary.visit(row).target.name))
