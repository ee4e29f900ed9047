"""The pace that gets a walker to a mark on its frame."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...causes.mover import LateInTraffic, MarkMissed, MarkTooFar, MarkTooSlow, TooSluggish
from ...core.view import View
from ...numeric.vectors import Array, length
from ...tolerances import INSTANT, TINY
from ...work import Work
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..route.itinerary import Itinerary
from ..route.visits import Visit
from ..settings import TICK
from ..traffic.flow import Traffic
from .guide import Guide, Heading
from .planner import Trip

_JUMP_TIME = 1.0  # Seconds that are set aside for a jump before the mark.
_LATE = 1.6 * TICK  # A walker that is later than this gets a warning. It is just over what counts as on time.
_SPARE_EASE = 1.3  # The Acceleration to suggest, by the least that would do. That never reaches an even pace.
_SPARE_TIME = 1.02  # The time that is set aside for a leg with its own speed, by the least that it takes.
_HELD_UP = 2  # A walker that has gone this many times slower than its Speed would gain nothing by more.


class _Schedule(NamedTuple):
    """A walker's visits up to the next one with a frame, which is its number `last`."""

    last: int
    due: float
    beyond: tuple[tuple[float, float], ...] = ()
    """For each visit up to the last: the distance and the seconds of standing that come after it."""
    ramps: int = 0
    """How often the walker has to ease in or out."""
    first: int = 0
    """The number of the visit that it sets out for."""
    distance: float = 0.0
    """The whole distance, as the walker sets out."""
    allowed: float = 0.0
    """The seconds for walking that distance."""
    walked: float = 0.0
    """The seconds walked so far."""
    pace: float = math.inf


_UNTIMED = _Schedule(np.iinfo(int).max, math.inf)


class Timing(Stateful):
    STATE = ("_schedules",)

    def __init__(self, view: View, itinerary: Itinerary, guide: Guide, traffic: Traffic | None) -> None:
        self._view = view.unturned
        self._itinerary = itinerary
        self._guide = guide
        self._traffic = traffic
        self._schedules = {
            row: _Schedule(-1, math.inf)
            for row, walker in enumerate(itinerary.walkers)
            if any(not math.isnan(stop.time) for stop in walker.route)
        }

    def alarms(self) -> list[Array]:
        rows = range(len(self._itinerary.walkers))
        return [np.array([self._schedules.get(row, _UNTIMED).due + _LATE for row in rows])]

    def is_timed(self) -> Array:
        """Returns the walkers that are bound for a mark whose frame is yet to come."""
        rows = range(len(self._itinerary.walkers))
        return np.array([bool(self._schedules.get(row, _UNTIMED).beyond) for row in rows])

    def paces(self, stance: Stance, heading: Heading, begun: Array) -> Work[Array]:
        """Returns the fastest that each walker may go without being early."""
        itinerary = self._itinerary
        paces = np.full(len(stance.time), np.inf)
        for row in filter(begun.__getitem__, self._schedules):
            schedule = self._schedules[row]
            time = stance.time[row]
            if schedule.last < itinerary.visited[row]:
                schedule = yield from self._schedule(row, stance)
                if self._traffic:
                    self._traffic.last_blocker[row] = -1
            if schedule.beyond and time > schedule.due + _LATE:
                self._warn(row, schedule, heading.left[row])
                schedule = schedule._replace(beyond=())
            elif schedule.beyond and time >= itinerary.leaves[row] - INSTANT:
                schedule = self._paced(row, schedule, time, heading.left[row])
                paces[row] = schedule.pace
            self._schedules[row] = schedule
        return paces

    def _schedule(self, row: int, stance: Stance) -> Work[_Schedule]:
        itinerary = self._itinerary
        number = itinerary.visited[row]
        route = itinerary.table.route(row)
        visits = itinerary.table.visits[route]
        last = next((n for n in range(number, len(visits)) if not math.isnan(visits[n].stop.time)), None)
        if last is None:
            return _UNTIMED
        half_turn = math.pi / max(itinerary.walkers[row].turn_rate, TINY)
        beyond = [(0.0, 0.0)]
        for before, visit in reversed([*pairwise(visits[number : last + 1])]):
            distance = yield from self._leg_length(row, stance, before, visit)
            turning = half_turn if before.stop.use_facing else 0
            jumping = _JUMP_TIME if visit.stop.use_jump else 0
            stands = max(before.stop.wait, turning / 2) + turning / 2 + jumping
            if speed := visit.stop.speed:  # A leg with a speed of its own takes a time that is known.
                rate = itinerary.walkers[row].acceleration or math.inf
                stands += distance / speed * _SPARE_TIME + speed / rate / 2
                distance = 0
            beyond.insert(0, (beyond[0][0] + distance, beyond[0][1] + stands))
        *between, halts_at_last = itinerary.table.halts[route][number : last + 1].tolist()
        ramps = 2 * sum(between) + (2 if halts_at_last else 1)
        return _Schedule(last, visits[last].stop.time, (*[(0.0, 0.0)] * number, *beyond), ramps, number)

    def _leg_length(self, row: int, stance: Stance, before: Visit, visit: Visit) -> Work[float]:
        """Returns the distance to walk from one visit to the next."""
        time = stance.time[row]
        if visit.along:
            return float(length(np.diff(self._guide.curve_points(visit, time), axis=0)).sum())
        start, end = (path.at(np.array([time]))[0] for path in (before.path, visit.path))
        straight = 0.0 if visit.stop.use_jump else float(length(end - start))
        if not (straight and self._itinerary.walkers[row].use_pathfinding):
            return straight
        path = yield from self._guide.planner.path(
            row, Trip(start, end, visit.target), time, stance.floor[row]
        )
        return path.length if path else straight

    def _paced(self, row: int, schedule: _Schedule, time: float, left: float) -> _Schedule:
        """Returns the schedule one tick on, with the pace that keeps to it."""
        itinerary = self._itinerary
        walker = itinerary.walkers[row]
        further, stands = schedule.beyond[itinerary.visited[row]]
        distance = left + further
        seconds = schedule.due - stands - time
        if not schedule.walked:
            schedule = schedule._replace(distance=distance, allowed=seconds)
        pace = math.inf
        if time < schedule.due - INSTANT and not (further and itinerary.table.speeds[itinerary.current[row]]):
            if self._guide.paths.has_path[row] and schedule.pace:
                seconds -= self._guide.paths.delay(row, min(schedule.pace, walker.speed + TINY))
            pace = distance / max(seconds, TICK)
            rate = walker.acceleration
            eases_out = rate and itinerary.table.halts[itinerary.table.firsts[row] + schedule.last]
            if eases_out:
                spare = (rate * max(seconds, 0)) ** 2 - 2 * rate * distance
                pace = rate * seconds - math.sqrt(spare) if spare > 0 else math.inf
        return schedule._replace(walked=schedule.walked + TICK, pace=pace)

    def _warn(self, row: int, schedule: _Schedule, left: float) -> None:
        """Warns of a late walker. The speed to suggest goes by how far it got, so it allows for turns."""
        if schedule.due > self._view.clock.end:
            return
        itinerary = self._itinerary
        outcome = itinerary.outcomes[row]
        legs = itinerary.table.visits[itinerary.table.firsts[row] :][schedule.first : schedule.last + 1]
        where = legs[-1].target.name, round(self._view.clock.frame(schedule.due))
        if paced := [visit for visit in legs if visit.stop.speed]:
            outcome.warn(MarkTooSlow(*where, min(paced, key=lambda visit: visit.stop.speed).target.name))
            return
        walker = itinerary.walkers[row]
        speed = walker.speed if walker.speeds.moves else float(walker.speeds.at(np.zeros(1))[0])
        rate = itinerary.walkers[row].acceleration or math.inf
        could_be_there = schedule.distance < speed * (schedule.allowed - schedule.ramps * speed / rate / 2)
        if could_be_there and self._traffic and (blocker := self._traffic.last_blocker[row]) >= 0:
            outcome.warn(LateInTraffic(*where, itinerary.outcomes[blocker].actor.name))
            return
        covered = schedule.distance - left - schedule.beyond[itinerary.visited[row]][0]
        ramp = min(speed / rate, schedule.walked)
        unhindered = min(speed, rate * schedule.walked) * (schedule.walked - ramp / 2)
        slower = max(unhindered / max(covered, TINY), 1)
        if schedule.allowed <= 0 or slower > _HELD_UP or itinerary.table.jumps[itinerary.current[row]]:
            outcome.warn(MarkMissed(*where))
            return
        # At a speed v the walk takes distance / v, and each ramp adds v / (2 * rate).
        seconds = schedule.allowed / slower
        least_rate = 2 * schedule.ramps * schedule.distance / seconds**2
        if least_rate >= rate:
            outcome.warn(TooSluggish(self._view.round_up(least_rate * _SPARE_EASE), *where))
        else:
            needed = 2 * schedule.distance / seconds / (1 + math.sqrt(1 - least_rate / rate))
            outcome.warn(MarkTooFar(self._view.round_up(max(needed, speed * 1.02)), *where))
