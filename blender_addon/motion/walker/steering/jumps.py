"""Jumps that land on a mark: a ballistic arc, or a Hermite curve to ground that faces another direction."""

import math
from typing import NamedTuple

import numpy as np

from ...causes.mover import JumpFails, JumpTooFlat, JumpWithoutGravity
from ...core.gravity import Gravity
from ...core.view import View
from ...numeric.vectors import ZERO, Array, dot, length, reject
from ...tolerances import FAR, INSTANT, TINY
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..route.goals import Goal
from ..route.itinerary import Itinerary
from ..settings import TICK

_LEVEL = 0.95  # The cosine between two directions up, within which a ballistic arc will do.
_OVERDUE = 1.0  # A walker that is still in the air this many seconds after it should have landed has missed.
_LONGEST = 30.0  # Seconds for which a jump foresees keyed gravity.
_ON_MARK = 0.5  # Radii from its mark within which a walker that lands takes no further step.
_DASH = 3  # A jump that is this many times faster over the ground than Speed should not be flat too.
_FLATTEST = 1 / 8  # The height, by its length, of a jump that leaves at 27 degrees.


class Leap(NamedTuple):
    """One tick of a jump: a level move, a turn, and any speed upward that the jump sets."""

    step: Array
    turn: float
    rise: float


class _Crossing(NamedTuple):
    """The curve of a body's middle, from one ground to another that faces another direction.

    The body leaves and lands plumb, at the speed that would take it its Jump Height past halfway.
    """

    start: Array
    up: Array
    offset: Array
    """The vector from the mark to the curve's end."""
    down: Array
    thrown: float
    """How far that speed would take the body in the jump's time."""
    seconds: float

    def place(self, fraction: float, mark: Array) -> Array:
        chord = mark + self.offset - self.start
        leaves, lands = (plumb * self.thrown + reject(chord, plumb) for plumb in (self.up, self.down))
        bulge = (leaves * (1 - fraction) - lands * fraction) * fraction * (1 - fraction)
        return self.start + chord * fraction**2 * (3 - 2 * fraction) + bulge


class Jumps(Stateful):
    STATE = "_lands", "_jumped_visit", "_crossings", "foresight"

    def __init__(self, view: View, gravity: Gravity, ground: Ground, itinerary: Itinerary) -> None:
        self._view = view
        self._gravity = gravity
        self._ground = ground
        self._itinerary = itinerary
        self._lands = np.full(len(itinerary.walkers), np.nan)
        """When each walker that is in a jump should land, or NaN."""
        self._jumped_visit = np.full(len(itinerary.walkers), -1)
        self._crossings: dict[int, _Crossing | None] = {}
        self.foresight = -np.inf
        """The latest time at which a jump has looked at its mark."""

    def alarms(self) -> list[Array]:
        return [self._lands + _OVERDUE]

    def are_due(self, stance: Stance, goal: Goal) -> Array:
        """Returns the walkers that have yet to jump to their goals, or to come down. Warns of misses."""
        itinerary = self._itinerary
        is_far = goal.distance > np.maximum(itinerary.own_reaches, self._ground.solids.radius)
        is_overdue = stance.time > self._lands + _OVERDUE + INSTANT
        misses = np.isfinite(self._lands) & np.where(stance.is_standing, is_far, is_overdue)
        misses &= (stance.time <= self._view.clock.end) & (self._gravity.strength(stance.time) > 0)
        for row in np.flatnonzero(misses).tolist():
            itinerary.outcomes[row].warn(JumpFails(itinerary.visit(row).target.name))
        self._lands[stance.is_standing] = np.nan
        return itinerary.table.jumps[goal.visit] & goal.is_present & ~self._are_over() & ~stance.floats

    def have_landed(self, stance: Stance, goal: Goal) -> Array:
        """Returns the walkers that have jumped to their goals, and stand too near to take another step."""
        solids = self._ground.solids
        is_level = np.abs(dot(goal.point - stance.feet, stance.up)) <= solids.reach[:, 1]
        return self._are_over() & is_level & (goal.distance < solids.radius * _ON_MARK)

    def _are_over(self) -> Array:
        return (self._jumped_visit == self._itinerary.visited) & np.isnan(self._lands)

    def leap(self, row: int, stance: Stance, goal: Goal) -> Leap:
        if math.isnan(self._lands[row]):
            return self._take_off(row, stance, goal.point[row])
        seconds = self._lands[row] - stance.time[row]
        drift = stance.drift[row] * TICK
        if crossing := self._crossings[row]:
            if seconds < TICK / 2:  # The walker has come short of the ground, and drops.
                return Leap(-drift, 0.0, 0.0)
            step, rise = self._cross(row, stance, crossing, seconds)
            return Leap(step - drift, 0.0, rise)
        return Leap(self._gap(row, stance, seconds) * TICK / max(seconds, TICK) - drift, 0.0, 0.0)

    def _take_off(self, row: int, stance: Stance, point: Array) -> Leap:
        """Turns a walker to face its mark, waits while it would land before the mark's frame, and jumps."""
        itinerary = self._itinerary
        walker = itinerary.walkers[row]
        time = stance.time[row]
        crossing = self._crossings[row] = self._crossing(row, stance, point)
        if crossing:
            seconds = crossing.seconds
        else:
            climb = self._climb(row, stance, point)
            rise, seconds = self._arc(row, time, climb, max(climb, 0) + max(walker.jump_height, 1e-3))
        gap = self._gap(row, stance, seconds)
        bearing = stance.bearings(gap)[row]
        most = walker.turn_rate * TICK if not walker.turn_radius and length(gap) > walker.reach / 10 else 0
        turn = float(np.clip(bearing, -most, most))
        is_first_lap = itinerary.visited[row] < itinerary.table.counts[row]
        is_early = is_first_lap and time + seconds < itinerary.visit(row).stop.time - TICK / 2
        if stance.floor[row] < 0 or is_early or 0 < most < abs(bearing):
            return Leap(ZERO, turn, 0.0)

        self._lands[row] = time + seconds
        self._jumped_visit[row] = itinerary.visited[row]
        if crossing:
            step, rise = self._cross(row, stance, crossing, seconds)
            return Leap(step, turn, max(rise, TINY))
        self._review(row, float(length(gap)), seconds, self._gravity.strength(stance.time)[row])
        return Leap(gap * TICK / max(seconds, TICK), turn, rise)

    def _mark_at(self, row: int, time: float) -> Array:
        self.foresight = max(self.foresight, time)
        return self._itinerary.visit(row).path.at(np.array([time]))[0]

    def _gap(self, row: int, stance: Stance, seconds: float) -> Array:
        """Returns the level vector to the mark after some seconds, from where the ground takes a walker."""
        now = stance.time[[row]]
        then = now + max(seconds, TICK)
        (start,) = self._ground.carried(stance.floor[[row]], stance.feet[[row]], now, then)
        return reject(self._mark_at(row, then[0]) - start, stance.up[row])

    def _cross(self, row: int, stance: Stance, crossing: _Crossing, seconds: float) -> tuple[Array, float]:
        """Returns the level move and the speed upward that keep to a crossing with `seconds` left."""
        up = stance.up[row]
        place = crossing.place(1 - (seconds - TICK) / crossing.seconds, self._mark_at(row, self._lands[row]))
        step = place - (stance.feet[row] + up * self._ground.solids.middle[row, 2])
        strength = self._gravity.strength(stance.time)[row]
        return reject(step, up), float(dot(step, up)) / TICK + strength * TICK / 2

    def _arc(self, row: int, time: float, climb: float, top: float) -> tuple[float, float]:
        """Returns the speed upward that reaches the height `top`, and the seconds to come down to `climb`."""
        gravity = self._gravity.take(np.array([row]))
        if gravity.uniform.varies and not gravity.planetary[0]:
            ticks = np.arange(1, _LONGEST / TICK) * TICK
            pulls = length(gravity.uniform.at(time + ticks - TICK))
            drops = np.cumsum(np.cumsum(pulls) - pulls / 2) * TICK**2
            needed = (top + drops) / ticks  # The speed that would have the walker at the top on each tick.
            apex = int(needed.argmin())
            falls = (drops - needed[apex] * ticks)[apex:]
            if falls[-1] > -climb:
                return float(needed[apex]), float(np.interp(-climb, falls, ticks[apex:]))
        pull = max(gravity.strength(np.array([time]))[0], TINY)
        rise = math.sqrt(2 * pull * top)
        return rise, rise / pull + math.sqrt(2 * (top - climb) / pull)

    def _review(self, row: int, distance: float, seconds: float, strength: float) -> None:
        walker = self._itinerary.walkers[row]
        outcome = self._itinerary.outcomes[row]
        mark = self._itinerary.visit(row).target.name
        if not strength:
            outcome.warn(JumpWithoutGravity(mark))
        elif distance > _DASH * walker.speed * seconds and walker.jump_height < distance * _FLATTEST:
            outcome.warn(JumpTooFlat(self._view.round_up(distance * _FLATTEST), mark))

    def _crossing(self, row: int, stance: Stance, point: Array) -> _Crossing | None:
        """Returns the curve to a mark on another planet, or round an edge of this one, or else `None`."""
        if not self._gravity.is_irregular[row]:
            return None
        times = stance.time[[row]]
        up = stance.up[row]
        here = self._gravity.take(np.array([row]))
        there = here.at(point[None], times)
        (up_there,) = there.ups(point[None], times)
        if there.home == here.home and (here.by_center or dot(up_there, up) > _LEVEL):
            return None
        waist = self._ground.solids.middle[row, 2]
        start = stance.feet[row] + up * waist
        offset = up_there * (waist + self._ground_height(row, point, up_there, times))
        pull = max(here.strength(times)[0], TINY)
        top = self._itinerary.walkers[row].jump_height
        speed = math.sqrt(2 * pull * (top + float(length(point + offset - start)) / 2))
        seconds = 2 * (speed - math.sqrt(2 * pull * top)) / pull
        return _Crossing(start, up, offset, -up_there, speed * seconds, max(seconds, 2 * TICK))

    def _climb(self, row: int, stance: Stance, point: Array) -> float:
        """Returns the height over a walker's feet of the ground under a point, or else of the point."""
        times = stance.time[[row]]
        gravity = self._gravity.take(np.array([row]))
        (up,) = gravity.ups(point[None], times)
        point = point + up * self._ground_height(row, point, up, times)
        if not gravity.by_center:
            return float(dot(point - stance.feet[row], stance.up[row]))
        return float((gravity.heights(point[None], times) - gravity.heights(stance.feet[[row]], times))[0])

    def _ground_height(self, row: int, point: Array, up: Array, times: Array) -> float:
        """Returns the height of the ground from a point, or 0 if there is none."""
        rows = np.array([row])
        knee = self._ground.solids.knee[rows]
        _, (height,) = self._ground.probe_foot(rows, point[None], up[None], knee, np.array([FAR]), times)
        return height if np.isfinite(height) else 0.0
