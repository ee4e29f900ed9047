"""Obstacle avoidance for timed missiles, by a best-first search over detours.

The search sweeps the body, thickened by its clearance. Where that touches something, it branches into
detours through a ring of points round the contact. It always expands the cheapest detour so far, so it can
back out of a dead end.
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
from .detours import bend, offset_at, pins
from .guidance import Knots
from .settings import Missile

_EXPANSIONS = 10  # The most for one missile. A path that takes more is a maze.
_SIDES = np.arange(8) * np.pi / 4  # The angles round the path at which a detour is tried.
_WIDTHS = 0.6, 1.7, 4.5, 12.0  # How far aside a detour goes, in thicknesses of the body with its clearance.
_WIDE = 3.0  # Detours that are wider than this are tried in a second stage.
_FEW_MISSILES = 4  # For this many or fewer, sweeping in stages costs more than it saves.
_SAMPLES = 32  # Points along a detour that are tested first, which can spare it a sweep.
_THINNEST = 60  # A thickness is at least the flight's length over this, or a small body would get nowhere.
_SOONEST = 20  # No point is nearer to the launch than the flight's time over this: that would take a jolt.
_APART = 12  # No two points of a detour are nearer to each other than the flight's time over this.
_SLOWEST = 1e-3  # The speed that is assumed for a missile at rest.
_BEFORE_HIT = 1e-3  # Seconds before the arrival at which the search stops looking.
_EFFORT = 0.5  # The cost of using all the acceleration. Being blocked costs 1 or more.
_COST_DIGITS = 7  # Costs are rounded, so that the first of two mirrored detours wins, whatever the noise.
_TIGHTER = 0.9, 0.8, 0.7, 0.6, 0.5, 0.4  # The fractions of its width at which a clear detour is tried again.
_FALLBACKS = 1.0, 0.5, 0.1  # Fractions of the clearance, tried in turn until one leaves a path.
_REAIMS = 3  # Rounds of aiming and searching. A detour moves the first touch of the target, and so the path.
_BATCH = 256  # Detours that are made between two pauses.
_EASING = 0.3  # The fraction of a flight over which the clearance grows from the room that an end leaves.
_SPARE = 1.02  # The search keeps a little more clearance than is asked, since the aim is refined afterward.
_SAG = (_SPARE - 1) / 4  # A sweep's tolerance as a fraction of the clearance: only a part of the spare.

_Candidates: TypeAlias = list[tuple[int, Array]]
"""The points of detours, each with the row of its missile."""


@dataclass(order=True)
class _Detour:
    cost: float
    points: Array = field(compare=False)
    blocked_at: float = field(compare=False)
    """The time at which the missile first comes too near to something, or infinity."""
    velocity: Array = field(compare=False)
    """The missile's velocity at that time."""


_Scored: TypeAlias = list[tuple[int, _Detour]]


class _Thickened:
    """A trajectory whose bodies are thicker by their clearance, or by less near an end that has no room."""

    def __init__(self, paths: Paths, arrival: Array, room: Array) -> None:
        self.locations = paths.locations
        self.rotations = paths.rotations
        self.top_speeds = paths.top_speeds
        self._start = paths.start
        self._seconds = arrival - paths.start
        self._room = room

    def margins(self, rows: Array, times: Array) -> Array:
        return _margins(self._room[rows], (times - self._start[rows]) / self._seconds[rows])


def _margins(room: Array, fraction: Array) -> Array:
    """Returns the clearance at a fraction of each flight, from that at launch, midway and on arrival."""
    first, between, last = room.T
    rising = first + (between - first) * smoothstep(fraction / _EASING) ** 2
    return np.minimum(rising, last + (between - last) * smoothstep((1 - fraction) / _EASING) ** 2)


class _DetourSearch:
    def __init__(self, legs: Legs[Missile], knots: Knots, solver: FlightSolver, fraction: float) -> None:
        self._legs = legs
        self._knots = knots
        self._solver = solver
        self._clearance = legs.setting(lambda missile: missile.clearance) * fraction * _SPARE
        self._arrival = legs.arrival
        self._limits = legs.setting(lambda missile: missile.max_acceleration)
        self._off_center = length(legs.gather(lambda leg: leg.body.vertices.mean(axis=0)))
        filters = []
        carrier_legs = []
        for leg in legs:
            carrier = solver.carriers.of(leg)
            parts = carrier.parts if carrier else frozenset()
            only_carrier = CollisionFilter(leg.meets.passes, parts, scenery=False)
            carrier_legs.append(replace(leg, meets=only_carrier, target=None))
            filters.append(leg.meets.without(parts | leg.target.parts if leg.target else parts))
        self._carrier_legs = Legs(carrier_legs)
        self._masks = solver.world.masks(filters)

        rows = np.arange(len(legs))
        paths = self._paths(rows, self._bent(rows, [NO_DETOUR] * len(legs)))
        self._unbent_peak = paths.peak
        sweeper = Sweeper(solver.world, paths, legs.bodies)

        def room_at(times: Array) -> Array:
            room = sweeper.distances(rows, times, self._clearance, self._masks)[0]
            return np.where(room < self._clearance, room / 2, room)

        self._room = np.column_stack([room_at(paths.start), self._clearance, room_at(self._arrival)])

    def run(self) -> Work[list[_Detour]]:
        """Returns a clear detour for each missile, or failing that the one that gets furthest."""
        rows = np.arange(len(self._legs))
        scored = yield from self._score(rows, [leg.detour for leg in self._legs])
        if len(scored) < len(rows):  # A refined aim has pushed an earlier detour past its limit.
            scored = yield from self._score(rows, [NO_DETOUR] * len(rows))
        best = [detour for _, detour in scored]
        heaps = {row: [detour] for row, detour in enumerate(best) if np.isfinite(detour.blocked_at)}
        searched = list(heaps)
        for _ in range(_EXPANSIONS):
            candidates: _Candidates = []
            for row, heap in heaps.items():
                candidates += [(row, points) for points in self._branches(row, heapq.heappop(heap))]
            attempt = self._try_in_stages if len(heaps) > _FEW_MISSILES else self._try
            for row, detour in (yield from attempt(candidates, best)):
                heapq.heappush(heaps[row], detour)
            heaps = {row: heap for row, heap in heaps.items() if heap and np.isfinite(best[row].blocked_at)}
        clear = [row for row in searched if np.isinf(best[row].blocked_at)]
        tighter = [(row, best[row].points * (1, s, s, s)) for row in clear for s in _TIGHTER]
        is_blocked = yield from self._surely_blocked(tighter)
        yield from self._try(list(compress(tighter, ~is_blocked)), best)
        return best

    def _branches(self, row: int, detour: _Detour) -> list[Array]:
        """Returns detours that go round the place where the given one is blocked."""
        leg = self._legs[row]
        speed = max(float(length(detour.velocity)), _SLOWEST)
        seconds = leg.arrival - leg.time
        ahead = normalize(detour.velocity, leg.nose)
        right = perpendicular(ahead)
        sides = np.outer(np.cos(_SIDES), right) + np.outer(np.sin(_SIDES), cross(ahead, right))
        thickness = max(leg.body.reach + self._clearance[row], speed * seconds / _THINNEST)
        offset = offset_at(leg, detour.points)
        branches = []
        for width in np.multiply(_WIDTHS, thickness):
            # The larger the obstacle, the further its middle is behind the first touch.
            time = min(detour.blocked_at + width / speed / 2, (detour.blocked_at + leg.arrival) / 2)
            time = max(time, leg.time + seconds / _SOONEST)
            if leg.course:  # The new point stays between the same two marks, and away from both.
                times = [leg.time, *pins(leg)]
                since, until = times[max(bisect(times, detour.blocked_at), 1) - 1 :][:2]
                time = float(np.clip(time, since + (until - since) / 4, until - (until - since) / 4))
            here = offset(time)
            kept = detour.points[np.abs(detour.points[:, 0] - time) > seconds / _APART]
            branches += [np.vstack([kept, [time, *(here + side * width)]]) for side in sides]
        return branches

    def _try_in_stages(self, candidates: _Candidates, best: list[_Detour]) -> Work[_Scored]:
        """Tries narrow detours, then wide, then blocked ones. Once one is clear, few later ones matter."""
        is_blocked = yield from self._surely_blocked(candidates)
        is_narrow = np.resize(np.repeat(_WIDTHS, len(_SIDES)) < _WIDE, len(candidates))
        scored = []
        for stage in is_narrow, ~is_narrow:
            scored += yield from self._try(list(compress(candidates, stage & ~is_blocked)), best)
        blocked = compress(candidates, is_blocked)
        last = [(row, points) for row, points in blocked if np.isfinite(best[row].blocked_at)]
        return scored + (yield from self._try(last, best))

    def _try(self, candidates: _Candidates, best: list[_Detour]) -> Work[_Scored]:
        """Scores the candidates, and updates each missile's `best` detour."""
        scored = []
        for rows, detours in _batches(candidates):
            scored += yield from self._score(rows, detours, np.array([best[row].cost for row in rows]))
        for row, detour in scored:
            best[row] = min(best[row], detour)
        return scored

    def _score(self, rows: Array, detours: Sequence[Array], to_beat: Array | float = np.inf) -> Work[_Scored]:
        """Sweeps the detours that are within the limit of acceleration and may cost less than `to_beat`."""
        yield None
        knots = self._bent(rows, detours)
        yield None
        peak = peak_acceleration(knots.velocities, knots.step)
        is_within = peak <= np.maximum(self._limits / _SPARE, self._unbent_peak)[rows]
        viable = np.flatnonzero(is_within & (_EFFORT * peak / (self._limits[rows] + TINY) < to_beat))
        if not len(viable):
            return []
        yield None
        rows = rows[viable]
        paths = self._paths(rows, Knots(*(column[viable] for column in knots)))
        yield None
        blocked_at = yield from self._sweep(rows, paths)
        reached = np.minimum(blocked_at, self._arrival[rows])
        left = (self._arrival[rows] - reached) / (self._arrival[rows] - paths.start)
        effort = _EFFORT * paths.peak / (self._limits[rows] + TINY)
        costs = (np.where(np.isfinite(blocked_at), 1 + left, 0) + effort).round(_COST_DIGITS)
        velocities = paths.velocities_at(np.arange(len(rows)), reached)
        scored = map(_Detour, costs, [detours[index] for index in viable.tolist()], blocked_at, velocities)
        return list(zip(rows.tolist(), scored, strict=True))

    def _sweep(self, rows: Array, paths: Paths) -> Work[Array]:
        """Returns the time at which each path first comes too near to something, or infinity."""
        arrival = self._arrival[rows]
        trajectory = _Thickened(paths, arrival, self._room[rows])
        sag = np.maximum(self._room[rows].min(axis=1) * _SAG, SAG)
        sweeper = Sweeper(self._solver.world, trajectory, self._legs.take(rows).bodies, sag)
        times = (yield from sweeper.sweep(paths.start, arrival - _BEFORE_HIT, self._masks.take(rows))).time
        # A missile starts too near its carrier to keep any distance from it, but must not hit it.
        carried = np.flatnonzero([bool(self._carrier_legs[row].meets.meets) for row in rows])
        if len(carried):
            until = np.minimum(times, arrival)[carried]
            bumps = yield from self._solver.carriers.sweep(
                self._carrier_legs.take(rows[carried]), paths.take(carried), until, [Scope.ALL] * len(carried)
            )
            times[carried] = np.minimum(times[carried], bumps.time)
        return times

    def _surely_blocked(self, candidates: _Candidates) -> Work[Array]:
        masks = yield from paced(lambda batch: self._samples_touch(*batch), _batches(candidates))
        return np.concatenate([np.zeros(0, bool), *masks])

    def _samples_touch(self, rows: Array, detours: Sequence[Array]) -> Array:
        """Returns which detours are blocked at a sampled point. Only a sweep tells where that begins."""
        knots = self._bent(rows, detours, roughly=True)
        flown = knots.seconds
        seconds = (self._arrival - self._legs.time)[rows]
        which, _ = samples = np.nonzero(flown < seconds[:, None] - _BEFORE_HIT)
        rows = rows[which]
        flown = flown[samples]
        radii = _margins(self._room[rows], flown / seconds[which]) / _SPARE - self._off_center[rows]
        touched = self._solver.world.surely_touched(
            knots.positions[samples], radii, self._legs.time[rows] + flown, self._masks.take(rows)
        )
        return np.isin(np.arange(len(detours)), which[touched])

    def _bent(self, rows: Array, detours: Sequence[Array], roughly: bool = False) -> Knots:
        step, positions, velocities = self._knots
        count = int(((self._arrival - self._legs.time) / step).max()) + 2
        every = max(count // _SAMPLES, 1) if roughly else 1
        knots = Knots(step[rows] * every, positions[rows, :count:every], velocities[rows, :count:every])
        return bend(self._legs.take(rows), detours, knots)

    def _paths(self, rows: Array, knots: Knots) -> Paths:
        legs = self._legs.take(rows)
        return Paths.through(legs.time, knots.step, knots[1:], knots.velocities, (legs.nose, legs.rotation))


def _batches(candidates: _Candidates) -> Iterator[tuple[Array, Sequence[Array]]]:
    for first in range(0, len(candidates), _BATCH):
        rows, detours = zip(*candidates[first : first + _BATCH], strict=True)
        yield np.array(rows), detours


def keep_clear(
    legs: Legs[Missile],
    plan: Plan[Missile],
    knots: Callable[[Legs[Missile]], Work[Knots]],
    solver: FlightSolver,
) -> Work[tuple[Legs[Missile], list[tuple[Leg[Missile], float]]]]:
    """Returns the legs with their detours, and each leg that keeps less than its clearance, with how much."""
    bent = list(legs)
    cramped = []
    blocked = legs.setting(lambda missile: missile.clearance > 0) & np.isfinite(legs.arrival)
    for fraction in _FALLBACKS:
        pending = tried = np.flatnonzero(blocked)
        for _ in range(_REAIMS):
            if not len(pending):
                break
            flights = yield from solver.aim(Legs(bent).take(pending), plan)
            # Until a touch has shown where it ends, a flight to a point on a surface would end inside it.
            short = Legs(
                leg if leg.clear_offset is None or on_target else replace(leg, aim=leg.aim + leg.clear_offset)
                for leg, on_target in zip(flights.legs, flights.on_target, strict=True)
            )
            detours = yield from _DetourSearch(short, (yield from knots(short)), solver, fraction).run()
            changed = []
            for row, leg, detour in zip(pending, flights.legs, detours, strict=True):
                blocked[row] = np.isfinite(detour.blocked_at)
                bent[row] = replace(leg, detour=detour.points)
                if len(detour.points) and detour.points is not leg.detour and not blocked[row]:
                    changed.append(row)
            pending = np.array(changed, int)
        if fraction < 1:
            cleared = legs.take(tried[~blocked[tried]])
            cramped += [(leg, leg.actor.settings.clearance * fraction) for leg in cleared]
    return Legs(bent), cramped
