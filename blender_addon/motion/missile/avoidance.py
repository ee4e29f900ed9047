"""The search for the detours by which timed missiles keep their distance from obstacles.

The search sweeps a thickened body, and where that touches something it tries detours through a ring of
points round the spot. It always goes on from the most promising so far, so it can back out of a dead end.
"""

import heapq
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TypeAlias

import numpy as np

from ..collision.sweep import Sweeper
from ..collision.world import CollisionFilter
from ..flight.carriers import Scope
from ..flight.leg import NO_DETOUR, Leg, Legs
from ..flight.paths import Paths, peak_acceleration
from ..flight.solver import FlightSolver, Plan
from ..numeric.vectors import Array, cross, length, normalize, perpendicular, smoothstep
from ..tolerances import SAG, TINY
from ..work import Work, paced
from .detours import bend, offset_of, pins
from .guidance import Knots
from .settings import Missile

_ROUNDS = 10  # Of branching. A way that takes more is a maze.
_SIDES = np.arange(8) * np.pi / 4  # The directions round the path in which a detour is tried.
_STRIDES = 0.6, 1.7, 4.5, 12.0  # How far, in thicknesses of the body and its clearance.
_WIDE = 3.0  # Longer strides than this are tried second.
_FEW = 4  # Missiles. For so few, sweeps in stages cost more than they save.
_GLANCES = 32  # Points along a detour at which a quick look is taken, to spare it a sweep.
_THINNEST = 60  # A thickness is at least a flight's length over this, or a small body would get nowhere.
_SOONEST = 20  # No point is nearer to the launch than a flight's time over this: it would take a jolt.
_APART = 12  # Nor are two nearer to each other than that time over this.
_SLOWEST = 1e-3  # The speed that is taken for a missile at rest.
_BEFORE_HIT = 1e-3  # Seconds before the arrival at which the search stops looking.
_EFFORT = 0.5  # What using all its acceleration costs a detour, where being blocked costs 1 or more.
_COST_DIGITS = 7  # Mirrored detours cost the same. The first is taken, and not whichever rounding favors.
_TIGHTER = 0.9, 0.8, 0.7, 0.6, 0.5, 0.4  # Fractions to which a clear detour is tried shrunk.
_FALLBACKS = 1.0, 0.5, 0.1  # Fractions of the clearance, tried in turn until one has a way.
_REAIMS = 3  # A detour changes where the target is first touched, which moves the path.
_AT_ONCE = 256  # Detours that are made between two pauses.
_EASING = 0.3  # The fraction of a flight over which clearance grows from what its ends leave room for.
_SPARE = 1.02  # The search keeps a little more than is asked, since the aim is refined afterward.
_SAG = (_SPARE - 1) / 4  # Of the room. Sweeps that are so rough use up only a part of what is spare.

_Tries: TypeAlias = list[tuple[int, Array]]
"""Detours, each with the row of its missile."""


@dataclass(order=True)
class _Detour:
    cost: float
    points: Array = field(compare=False)
    blocked: float = field(compare=False)
    """When it first comes too near, or infinity."""
    heading: Array = field(compare=False)


class _Thickened:
    """Paths whose bodies are thicker by their clearance, less near the ends where there is no room."""

    def __init__(self, paths: Paths, arrival: Array, room: Array) -> None:
        self.locations, self.rotations, self.top_speeds = paths.locations, paths.rotations, paths.top_speeds
        self._start, self._seconds, self._room = paths.start, arrival - paths.start, room

    def margins(self, rows: Array, times: Array) -> Array:
        return _margins(self._room[rows], (times - self._start[rows]) / self._seconds[rows])


def _margins(room: Array, fraction: Array) -> Array:
    first, between, last = room.T
    rising = first + (between - first) * smoothstep(fraction / _EASING) ** 2
    return np.minimum(rising, last + (between - last) * smoothstep((1 - fraction) / _EASING) ** 2)


class _Search:
    def __init__(self, legs: Legs[Missile], knots: Knots, solver: FlightSolver, fraction: float) -> None:
        self._legs, self._knots, self._world = legs, knots, solver.world
        self._clearance = legs.setting(lambda missile: missile.clearance) * fraction * _SPARE
        self._arrival, self._limits = legs.arrival, legs.setting(lambda missile: missile.max_acceleration)
        each, bodies = np.arange(len(legs)), legs.bodies
        paths = self._paths(each, self._bent(each, [NO_DETOUR] * len(legs)))
        self._own_peak = paths.peak
        self._off_center = length(legs.each(lambda leg: leg.body.vertices.mean(axis=0)))
        self._carriers, filters, near = solver.carriers, [], []
        for leg in legs:
            carrier = found.parts if (found := solver.carriers.of(leg)) else frozenset()
            alone = CollisionFilter(leg.meets.passes, carrier, scenery=False)
            near.append(replace(leg, meets=alone, target=None))
            filters.append(leg.meets.without(carrier | leg.target.parts if leg.target else carrier))
        self._near, self._masks = Legs(near), self._world.masks(filters)
        sweeper = Sweeper(self._world, paths, bodies)
        first, last = (
            sweeper.distances(each, ends, self._clearance, self._masks)[0]
            for ends in (paths.start, self._arrival)
        )
        first, last = (np.where(room < self._clearance, room / 2, room) for room in (first, last))
        self._room = np.column_stack([first, self._clearance, last])

    def _bent(self, rows: Array, detours: Sequence[Array], roughly: bool = False) -> Knots:
        step, positions, velocities = self._knots
        count = int(((self._arrival - self._legs.time) / step).max()) + 2
        every = max(count // _GLANCES, 1) if roughly else 1
        knots = Knots(step[rows] * every, positions[rows, :count:every], velocities[rows, :count:every])
        return bend(self._legs.take(rows), detours, knots)

    def _paths(self, rows: Array, knots: Knots) -> Paths:
        legs = self._legs.take(rows)
        return Paths.through(legs.time, knots.step, knots[1:], knots.velocities, (legs.nose, legs.rotation))

    def _judge(
        self, rows: Array, detours: Sequence[Array], to_beat: Array | float = np.inf
    ) -> Work[list[tuple[int, _Detour]]]:
        """Those of some detours that are within the limit and may beat a cost, with how far each gets."""
        yield None
        knots = self._bent(rows, detours)
        yield None
        peak = peak_acceleration(knots.velocities, knots.step)
        is_within = peak <= np.maximum(self._limits / _SPARE, self._own_peak)[rows]
        able = np.flatnonzero(is_within & (_EFFORT * peak / (self._limits[rows] + TINY) < to_beat))
        if not len(able):
            return []
        yield None
        rows = rows[able]
        paths = self._paths(rows, Knots(*(field[able] for field in knots)))
        yield None
        trajectory = _Thickened(paths, self._arrival[rows], self._room[rows])
        sag = np.maximum(self._room[rows].min(axis=1) * _SAG, SAG)
        sweeper = Sweeper(self._world, trajectory, [self._legs[row].body for row in rows], sag)
        contacts = yield from sweeper.sweep(
            paths.start, self._arrival[rows] - _BEFORE_HIT, self._masks.take(rows)
        )
        # It starts too near its carrier to keep any distance from that, but must not hit it.
        carried = np.flatnonzero([bool(self._near[row].meets.meets) for row in rows])
        if len(carried):
            until = np.minimum(contacts.time, self._arrival[rows])[carried]
            bumps = yield from self._carriers.sweep(
                self._near.take(rows[carried]), paths.take(carried), until, [Scope.ALL] * len(carried)
            )
            contacts.time[carried] = np.minimum(contacts.time[carried], bumps.time)
        reached = np.minimum(contacts.time, self._arrival[rows])
        left = (self._arrival[rows] - reached) / (self._arrival[rows] - paths.start)
        costs = np.isfinite(contacts.time) + left + _EFFORT * paths.peak / (self._limits[rows] + TINY)
        costs = costs.round(_COST_DIGITS)
        headings = paths.velocities_at(np.arange(len(rows)), reached)
        found = zip(rows.tolist(), able.tolist(), costs, contacts.time, headings, strict=True)
        return [
            (row, _Detour(cost, detours[index], time, heading)) for row, index, cost, time, heading in found
        ]

    def _glance(self, rows: Array, detours: Sequence[Array]) -> Array:
        """Which of some detours are plainly blocked. Only a sweep can tell where that begins."""
        knots = self._bent(rows, detours, roughly=True)
        flown = np.outer(knots.step, np.arange(knots.positions.shape[1]))
        seconds = (self._arrival - self._legs.time)[rows]
        which, _ = there = np.nonzero(flown < seconds[:, None] - _BEFORE_HIT)
        rows, flown = rows[which], flown[there]
        radii = _margins(self._room[rows], flown / seconds[which]) / _SPARE - self._off_center[rows]
        balls = knots.positions[there], radii, self._legs.time[rows] + flown
        touched = self._world.surely_touched(*balls, self._masks.take(rows))
        return np.isin(np.arange(len(detours)), which[touched])

    def _branches(self, row: int, detour: _Detour) -> list[Array]:
        """Detours that go round the place where this one is blocked."""
        leg, speed = self._legs[row], max(float(length(detour.heading)), _SLOWEST)
        seconds = leg.arrival - leg.time
        ahead = normalize(detour.heading, leg.nose)
        right = perpendicular(ahead)
        sides = np.outer(np.cos(_SIDES), right) + np.outer(np.sin(_SIDES), cross(ahead, right))
        thickness = max(leg.body.reach + self._clearance[row], speed * seconds / _THINNEST)
        offset = offset_of(leg, detour.points)
        branches = []
        for stride in np.multiply(_STRIDES, thickness):
            # The larger the obstacle, the further its middle is behind the first touch.
            time = min(detour.blocked + stride / speed / 2, (detour.blocked + leg.arrival) / 2)
            time = max(time, leg.time + seconds / _SOONEST)
            if leg.course:  # It stays between the same two marks, and off both.
                times = [leg.time, *pins(leg)]
                since, until = times[max(bisect(times, detour.blocked), 1) - 1 :][:2]
                time = float(np.clip(time, since + (until - since) / 4, until - (until - since) / 4))
            here = offset(time)
            kept = detour.points[np.abs(detour.points[:, 0] - time) > seconds / _APART]
            branches += [np.vstack([kept, [time, *(here + side * stride)]]) for side in sides]
        return branches

    def run(self) -> Work[list[_Detour]]:
        """For each missile a clear detour, or failing that the one that gets furthest."""
        best = yield from self._so_far()
        open_ = {row: [detour] for row, detour in enumerate(best) if np.isfinite(detour.blocked)}
        searched = list(open_)
        for _ in range(_ROUNDS):
            tries = [(r, way) for r, heap in open_.items() for way in self._branches(r, heapq.heappop(heap))]
            work = self._try_in_stages if len(open_) > _FEW else self._try
            for row, detour in (yield from work(tries, best)):
                heapq.heappush(open_[row], detour)
            open_ = {row: heap for row, heap in open_.items() if heap and np.isfinite(best[row].blocked)}
        clear = [row for row in searched if np.isinf(best[row].blocked)]
        tries = [(row, best[row].points * (1, s, s, s)) for row in clear for s in _TIGHTER]
        yield from self._try(list(compress(tries, ~(yield from self._doomed(tries)))), best)
        return best

    def _so_far(self) -> Work[list[_Detour]]:
        """The detours that the missiles have, unless a refined aim has pushed one past its limit."""
        rows = np.arange(len(self._legs))
        judged = yield from self._judge(rows, [leg.detour for leg in self._legs])
        if len(judged) < len(rows):
            judged = yield from self._judge(rows, [NO_DETOUR] * len(rows))
        return [detour for _, detour in judged]

    def _try_in_stages(self, tries: _Tries, best: list[_Detour]) -> Work[list[tuple[int, _Detour]]]:
        """Once a narrow detour is clear, most wide ones cannot beat it, and no blocked one matters."""
        is_doomed = yield from self._doomed(tries)
        is_narrow = np.resize(np.repeat(_STRIDES, len(_SIDES)) < _WIDE, len(tries))
        judged = []
        for stage in is_narrow, ~is_narrow:
            judged += yield from self._try(list(compress(tries, stage & ~is_doomed)), best)
        last = [(row, way) for row, way in compress(tries, is_doomed) if np.isfinite(best[row].blocked)]
        return judged + (yield from self._try(last, best))

    def _try(self, tries: _Tries, best: list[_Detour]) -> Work[list[tuple[int, _Detour]]]:
        """Judges some detours, and notes any that are the `best` yet."""
        judged = []
        for rows, detours in _batches(tries):
            judged += yield from self._judge(rows, detours, np.array([best[row].cost for row in rows]))
        for row, detour in judged:
            best[row] = min(best[row], detour)
        return judged

    def _doomed(self, tries: _Tries) -> Work[Array]:
        glances = yield from paced(lambda batch: self._glance(*batch), _batches(tries))
        return np.concatenate([np.zeros(0, bool), *glances])


def _batches(tries: _Tries) -> Iterator[tuple[Array, Sequence[Array]]]:
    for first in range(0, len(tries), _AT_ONCE):
        rows, detours = zip(*tries[first : first + _AT_ONCE], strict=True)
        yield np.array(rows), detours


def keep_clear(
    legs: Legs[Missile],
    plan: Plan[Missile],
    knots: Callable[[Legs[Missile]], Work[Knots]],
    solver: FlightSolver,
) -> Work[tuple[Legs[Missile], list[tuple[Leg[Missile], float]]]]:
    """The legs with their detours, and those that have to make do with less room, with how much."""
    bent, cramped = list(legs), []
    blocked = legs.setting(lambda missile: missile.clearance > 0) & np.isfinite(legs.arrival)
    for fraction in _FALLBACKS:
        pending = tried = np.flatnonzero(blocked)
        for _ in range(_REAIMS):
            if not len(pending):
                break
            flights = yield from solver.aim(Legs(bent).take(pending), plan)
            some = flights.legs
            # Until a touch has shown where it ends, one that aims at a spot would end inside the surface.
            short = Legs(
                leg if leg.berth is None or is_there else replace(leg, aim=leg.aim + leg.berth)
                for leg, is_there in zip(some, flights.on_target, strict=True)
            )
            detours = yield from _Search(short, (yield from knots(short)), solver, fraction).run()
            changed = []
            for row, leg, detour in zip(pending, some, detours, strict=True):
                blocked[row], bent[row] = np.isfinite(detour.blocked), replace(leg, detour=detour.points)
                if len(detour.points) and detour.points is not leg.detour and not blocked[row]:
                    changed.append(row)
            pending = np.array(changed, int)
        if fraction < 1:
            cramped += [
                (leg, leg.actor.settings.clearance * fraction) for leg in legs.take(tried[~blocked[tried]])
            ]
    return Legs(bent), cramped
