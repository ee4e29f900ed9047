"""The pace that gets a walker to a mark on its frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...causes.mover import MarkMissed, MarkTooFar, TooSluggish
from ...core.actor import Actor, Outcome
from ...core.view import View
from ...numeric.vectors import Array, length, transform_point
from ...tolerances import INSTANT, TINY
from ...work import Work
from ..controller.stance import Stance
from ..settings import TICK, Walker
from .guide import Course, Guide
from .itinerary import Itinerary

_JUMP_TIME = 1.0  # Seconds that are set aside for a jump on the way.
_LATE = 1.6 * TICK
_SPARE_EASE = 1.3  # Of the least Acceleration that would do, at which it would never reach an even pace.
_HELD_UP = 2  # One that has gone so many times slower than its Speed would gain nothing by more.


@dataclass
class _Stretch:
    """The goals up to one that has a frame, which is number `last` of the walker's."""

    last: int
    due: float
    legs: list[tuple[float, float]]
    """By goal of the walker's up to that: the length of all later legs, and the time that it stands there."""
    ramps: int = 0
    """How often it has to ease in or out."""
    far: float = 0.0
    allowed: float = 0.0
    """The way and the time for walking it, as it sets out."""
    walked: float = 0.0
    """In seconds."""
    pace: float = math.inf


class Timing:
    def __init__(
        self,
        actors: Sequence[Actor[Walker]],
        view: View,
        itinerary: Itinerary,
        guide: Guide,
        outcomes: Sequence[Outcome],
    ) -> None:
        self._actors, self._view, self._itinerary, self._guide = actors, view.at_rest, itinerary, guide
        self._outcomes, self._stretches = outcomes, dict[int, _Stretch]()
        self._rows = [
            row for row, a in enumerate(actors) if any(not math.isnan(stop.time) for stop in a.settings.route)
        ]

    def paces(self, stance: Stance, course: Course) -> Work[Array]:
        """The most that each may go at, so as not to be early."""
        paces, itinerary = np.full(len(self._actors), np.inf), self._itinerary
        for row in self._rows:
            stretch, number = self._stretches.get(row), itinerary.visited[row]
            if not stretch or stretch.last < number:
                stretch = self._stretches[row] = yield from self._stretch(row, stance)
            if stretch.legs and stance.time[row] > stretch.due + _LATE:
                self._warn(row, stretch, course.left[row])
            elif stretch.legs and stance.time[row] >= itinerary.leaves[row] - INSTANT:
                paces[row] = self._pace(row, stretch, stance.time[row], course.left[row])
        return paces

    def _stretch(self, row: int, stance: Stance) -> Work[_Stretch]:
        itinerary, walker, number = self._itinerary, self._actors[row].settings, self._itinerary.visited[row]
        goals = itinerary.goals[itinerary.firsts[row] :][: itinerary.counts[row]]
        last = next((n for n in range(number, len(goals)) if not math.isnan(goals[n].stop.time)), None)
        if last is None:
            return _Stretch(np.iinfo(int).max, math.inf, [])
        time, legs = np.array([stance.time[row]]), [(0.0, 0.0)]
        for before, goal in reversed([*zip(goals[number:last], goals[number + 1 :], strict=False)]):
            start, end = (each.path.at(time)[0] for each in (before, goal))
            far = 0.0 if goal.stop.use_jump else float(length(end - start))
            if goal.along:
                matrix = self._view.poses.motion(goal.target.node).at(time)[0]
                points = transform_point(matrix, self._view.curves[goal.target.name].at(time)[0])
                far = float(length(np.diff(points, axis=0)).sum())
            elif far and walker.use_pathfinding:
                way = yield from self._guide.finders.way(
                    row, start, end, goal.target, time[0], stance.floor[row]
                )
                far = way.length if way else far
            turning = before.stop.use_facing * math.pi / max(walker.turn_rate, TINY)
            stands = max(before.stop.wait, turning / 2) + turning / 2 + _JUMP_TIME * goal.stop.use_jump
            legs.insert(0, (legs[0][0] + far, legs[0][1] + stands))
        *between, at_last = itinerary.halts[itinerary.firsts[row] :][number : last + 1].tolist()
        ramps = 1 + 2 * sum(between) + at_last
        return _Stretch(last, goals[last].stop.time, [(0.0, 0.0)] * number + legs, ramps)

    def _pace(self, row: int, stretch: _Stretch, time: float, left: float) -> float:
        itinerary, walker = self._itinerary, self._actors[row].settings
        beyond, stands = stretch.legs[itinerary.visited[row]]
        far, seconds = left + beyond, stretch.due - stands - time
        if not stretch.walked:
            stretch.far, stretch.allowed = far, seconds
        stretch.walked += TICK
        if time >= stretch.due - INSTANT:
            return math.inf
        if self._guide.ways.has_line[row] and stretch.pace:
            seconds -= self._guide.ways.delay(row, min(stretch.pace, walker.speed + TINY))
        stretch.pace = far / max(seconds, TICK)
        if (rate := walker.acceleration) and itinerary.halts[itinerary.firsts[row] + stretch.last]:
            spare = (rate * max(seconds, 0)) ** 2 - 2 * rate * far  # It has to ease out at the end.
            stretch.pace = rate * seconds - math.sqrt(spare) if spare > 0 else math.inf
        return stretch.pace

    def _warn(self, row: int, stretch: _Stretch, left: float) -> None:
        """The speed that is named goes by how far it got, so it allows for its turns and its easing."""
        itinerary, clock, walker = self._itinerary, self._view.clock, self._actors[row].settings
        covered = stretch.far - left - stretch.legs[itinerary.visited[row]][0]
        goal, stretch.legs = itinerary.goal(itinerary.firsts[row] + stretch.last), []
        if stretch.due > clock.end:
            return
        where = goal.target.name, round(clock.frame(stretch.due))
        speed, rate = walker.speed, walker.acceleration or math.inf
        ramp = min(speed / rate, stretch.walked)
        slower = max(min(speed, rate * stretch.walked) * (stretch.walked - ramp / 2) / max(covered, TINY), 1)
        if stretch.allowed <= 0 or slower > _HELD_UP or itinerary.jumps[itinerary.current()[row]]:
            self._outcomes[row].warn(MarkMissed(*where))
            return
        # At a speed v, the way takes far / v, and each ramp v / 2 over its rate more.
        seconds = stretch.allowed / slower
        if (least := 2 * stretch.ramps * stretch.far / seconds**2) >= rate:
            self._outcomes[row].warn(TooSluggish(self._view.round_up(least * _SPARE_EASE), *where))
        else:
            needs = 2 * stretch.far / seconds / (1 + math.sqrt(1 - least / rate))
            self._outcomes[row].warn(MarkTooFar(self._view.round_up(max(needs, speed * 1.02)), *where))
