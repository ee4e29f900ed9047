"""A jump that lands on a mark."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...causes.mover import JumpFails, JumpTooFlat, JumpWithoutGravity
from ...core.actor import Actor, Outcome
from ...core.gravity import Gravity
from ...core.view import View
from ...numeric.vectors import Array, dot, length, reject
from ...tolerances import FAR, TINY
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..settings import TICK, Walker
from .itinerary import Errand, Itinerary

_LEVEL = 0.95  # The cosine between two ways up within which a plain jump will do.
_OVERDUE = 1.0  # Seconds. One that is still in the air so long after it should have landed has missed.
_LONGEST = 30.0  # Seconds for which a jump foresees keyed gravity.
_ON_MARK = 0.5  # Of its radius.
_DASH = 3  # Times its Speed. A jump that is faster than this over the ground should not be flat too.
_FLATTEST = 1 / 8  # Of its length: the height of a jump that leaves at 27 degrees.


class Leap(NamedTuple):
    """For one tick: a level move, a turn, and any speed upward with which it leaves the ground."""

    step: Array
    turn: float
    rise: float


class Crossing(NamedTuple):
    """The curve of a body's middle, from one ground to another that faces another way.

    It leaves and lands plumb, at the speed that would take it its Jump Height past halfway.
    """

    start: Array
    up: Array
    offset: Array
    """From the mark to where it ends."""
    down: Array
    thrown: float
    """How far that speed would take it in its time."""
    seconds: float

    def place(self, fraction: float, mark: Array) -> Array:
        chord, rest = mark + self.offset - self.start, 1 - fraction
        leaves, lands = (way * self.thrown + reject(chord, way) for way in (self.up, self.down))
        bulge = (leaves * rest - lands * fraction) * fraction * rest
        return self.start + chord * fraction**2 * (3 - 2 * fraction) + bulge


class Jumps:
    def __init__(
        self,
        actors: Sequence[Actor[Walker]],
        view: View,
        gravity: Gravity,
        ground: Ground,
        itinerary: Itinerary,
        outcomes: Sequence[Outcome],
    ) -> None:
        self._actors, self._gravity, self._ground, self._itinerary = actors, gravity, ground, itinerary
        self._view, self._outcomes = view, outcomes
        self._lands, self._visit = np.full(len(actors), np.nan), np.full(len(actors), -1)
        self._crossings: dict[int, Crossing | None] = {}

    def are_due(self, stance: Stance, errand: Errand) -> Array:
        """Who has yet to jump to its goal, or to come down."""
        is_down = stance.floor >= 0
        is_missed = np.where(is_down, ~self._is_near(errand), stance.time > self._lands + _OVERDUE)
        is_missed &= (
            np.isfinite(self._lands)
            & (stance.time <= self._view.clock.end)
            & (self._gravity.strength(stance.time) > 0)
        )
        for row in np.flatnonzero(is_missed).tolist():
            self._outcomes[row].warn(JumpFails(self._itinerary.goal(errand.goal[row]).target.name))
        self._lands[is_down] = np.nan
        has_left = self._visit == self._itinerary.visited
        return (
            self._itinerary.jumps[errand.goal]
            & errand.present
            & ~(has_left & np.isnan(self._lands))
            & ~stance.floats
        )

    def have_landed(self, stance: Stance, errand: Errand) -> Array:
        """Who has jumped to its goal, and stands too near to it to take another step."""
        solids, above = self._ground.solids, dot(errand.point - stance.feet, stance.up)
        is_on = (errand.distance < solids.radius * _ON_MARK) & (np.abs(above) <= solids.reach[:, 1])
        return (self._visit == self._itinerary.visited) & np.isnan(self._lands) & is_on

    def _is_near(self, errand: Errand) -> Array:
        return errand.distance <= np.maximum(self._itinerary.own_reaches, self._ground.solids.radius)

    def leap(self, row: int, stance: Stance, errand: Errand) -> Leap:
        """It turns to face the mark, and waits if it would land before that one's frame."""
        goal, time, up = self._itinerary.goal(errand.goal[row]), stance.time[row], stance.up[row]
        walker, rise, seconds = self._actors[row].settings, 0.0, self._lands[row] - time
        strength = self._gravity.strength(stance.time)[row]
        if is_grounded := math.isnan(seconds):
            self._crossings[row] = self._crossing(row, stance, errand.point[row])
        if (crossing := self._crossings[row]) and is_grounded:
            seconds = crossing.seconds
        elif is_grounded:
            climb = self._climb(row, stance, errand.point[row])
            rise, seconds = self._arc(row, time, climb, max(climb, 0) + max(walker.jump_height, 1e-3))
        now, then = np.array([[time], [time + max(seconds, TICK)]])
        (start,) = self._ground.carried(stance.floor[[row]], stance.feet[[row]], now, then)
        gap = reject(goal.path.at(then)[0] - start, up)
        bearing = stance.bearings(gap)[row]
        most = (
            walker.turn_rate
            * TICK
            * (is_grounded and not walker.turn_radius and length(gap) > walker.reach / 10)
        )
        turn = float(np.clip(bearing, -most, most))
        if is_grounded:
            is_early = (
                self._itinerary.visited[row] < self._itinerary.counts[row]
                and time + seconds < goal.stop.time - TICK / 2
            )
            if stance.floor[row] < 0 or is_early or (most and abs(bearing) > most):
                return Leap(0 * gap, turn, 0.0)
            self._lands[row], self._visit[row] = time + seconds, self._itinerary.visited[row]
            if not crossing:
                self._review(row, goal.target.name, float(length(gap)), seconds, strength)
        drift = stance.drift[row] * TICK * (not is_grounded)
        if not crossing:
            return Leap(gap * TICK / max(seconds, TICK) - drift, turn, rise)
        if seconds < TICK / 2:  # It has come short of the ground, and drops.
            return Leap(-drift, turn, 0.0)
        waist, lands = self._ground.solids.middle[row, 2], np.array([self._lands[row]])
        step = crossing.place(1 - (seconds - TICK) / crossing.seconds, goal.path.at(lands)[0])
        step -= stance.feet[row] + up * waist
        rise = float(dot(step, up)) / TICK + strength * TICK / 2
        return Leap(reject(step, up) - drift, turn, max(rise, TINY) if is_grounded else rise)

    def _arc(self, row: int, time: float, climb: float, top: float) -> tuple[float, float]:
        """The speed upward that reaches a height of `top`, and the seconds until it is down at `climb`."""
        gravity = self._gravity.take(np.array([row]))
        if gravity.even.varies and not gravity.planetary[0]:
            ticks = np.arange(1, _LONGEST / TICK) * TICK
            pulls = length(gravity.even.at(time + ticks - TICK))
            drops = np.cumsum(np.cumsum(pulls) - pulls / 2) * TICK**2
            needed = (top + drops) / ticks  # The speed that has it at the top on each tick.
            apex = int(needed.argmin())
            falls = (drops - needed[apex] * ticks)[apex:]
            if falls[-1] > -climb:
                return float(needed[apex]), float(np.interp(-climb, falls, ticks[apex:]))
        pull = max(gravity.strength(np.array([time]))[0], TINY)
        rise = math.sqrt(2 * pull * top)
        return rise, rise / pull + math.sqrt(2 * (top - climb) / pull)

    def _review(self, row: int, mark: str, far: float, seconds: float, strength: float) -> None:
        walker, outcome = self._actors[row].settings, self._outcomes[row]
        if not strength:
            outcome.warn(JumpWithoutGravity(mark))
        elif far > _DASH * walker.speed * seconds and walker.jump_height < far * _FLATTEST:
            outcome.warn(JumpTooFlat(self._view.round_up(far * _FLATTEST), mark))

    def _crossing(self, row: int, stance: Stance, point: Array) -> Crossing | None:
        """For a mark on another planet, or round an edge of this one."""
        if not self._gravity.is_irregular[row]:
            return None
        rows, solids = np.array([row]), self._ground.solids
        times, here, up = stance.time[rows], self._gravity.take(rows), stance.up[row]
        there = here.at(point[None], times)
        (down,) = -there.ups(point[None], times)
        if there.home == here.home and (here.by_center or dot(-down, up) > _LEVEL):
            return None
        _, (height,) = self._ground.probe(
            rows, point[None], -down[None], solids.knee[rows], np.array([FAR]), times
        )
        start = stance.feet[row] + up * solids.middle[row, 2]
        offset = -down * (solids.middle[row, 2] + (height if np.isfinite(height) else 0))
        pull, top = max(here.strength(times)[0], TINY), self._actors[row].settings.jump_height
        speed = math.sqrt(2 * pull * (top + float(length(point + offset - start)) / 2))
        seconds = 2 * (speed - math.sqrt(2 * pull * top)) / pull
        return Crossing(start, up, offset, down, speed * seconds, max(seconds, 2 * TICK))

    def _climb(self, row: int, stance: Stance, point: Array) -> float:
        """How far above its feet the ground under a point is, or else the point."""
        rows, times, gravity = np.array([row]), stance.time[[row]], self._gravity.take(np.array([row]))
        up = gravity.ups(point[None], times)
        _, (height,) = self._ground.probe(
            rows, point[None], up, self._ground.solids.knee[rows], np.array([FAR]), times
        )
        point = point + up * (height if np.isfinite(height) else 0)
        if not gravity.by_center:
            return float(dot(point[0] - stance.feet[row], stance.up[row]))
        return float((gravity.heights(point, times) - gravity.heights(stance.feet[rows], times))[0])
