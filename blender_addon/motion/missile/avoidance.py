"""Bending a timed missile's path so that it keeps its distance from obstacles.

A detour is an offset from the planned path: zero with no slope at launch, zero on arrival, and through
a few chosen points between, by the curve that needs the least acceleration. The search sweeps a
thickened body, and where that touches something it tries a ring of further points round the spot. It
always goes on from the most promising detour so far, so it can back out of a dead end.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..collision.contacts import Contacts
from ..collision.sweep import Sweeper
from ..collision.world import CollisionFilter
from ..flight.carriers import Scope
from ..flight.leg import Leg, pick, setting
from ..flight.paths import Paths
from ..flight.solver import FlightSolver, Plan
from ..numeric.vectors import Array, column, cross, length, normalize, perpendicular, smoothstep
from .guidance import Knots

_ROUNDS = 10
_SIDES = np.arange(8) * np.pi / 4
_STRIDES = 0.6, 1.7, 4.5, 12.0  # In thicknesses of the body and its clearance.
_TIGHTER = 0.9, 0.8, 0.7, 0.6, 0.5, 0.4
_EASING = 0.3  # The share of a flight over which clearance grows from what its ends leave room for.
_SPARE = 1.02  # The search keeps a little more than is asked, since the aim is refined afterward.
_NONE = np.zeros((0, 4))


def bend(legs: Sequence[Leg], knots: Knots) -> Knots:
    """Adds their detours to some paths."""
    if all(leg.detour is None for leg in legs):
        return knots
    positions, velocities = knots.positions.copy(), knots.velocities.copy()
    for row, leg in enumerate(legs):
        if leg.detour is not None and len(leg.detour):
            times, weights = _loads(leg, leg.detour)
            shape, slope = _beam(np.arange(positions.shape[1])[:, None] * knots.step[row], times)
            positions[row] += shape @ weights
            velocities[row] += slope @ weights
    return Knots(knots.step, positions, velocities)


def _loads(leg: Leg, points: Array) -> tuple[Array, Array]:
    """The times since launch, and the weights, of the loads that bend a path through some points."""
    times = np.append(points[:, 0], leg.arrival) - leg.time
    return times, np.linalg.solve(_beam(times[:, None], times)[0], np.vstack([points[:, 1:], np.zeros(3)]))


def _beam(at: Array, load: Array) -> tuple[Array, Array]:
    """The bend and slope of a beam clamped at zero under a point load. Sums of these bend least."""
    near, far = np.minimum(at, load), np.maximum(at, load)
    return near**2 * (3 * far - near) / 6, near * (load - near / 2)


@dataclass(order=True)
class _Detour:
    cost: float
    points: Array = field(compare=False)
    blocked: float = field(compare=False)
    """When it first comes too near, or infinity."""
    heading: Array = field(compare=False)


class _Thickened:
    """A course whose bodies are thicker by their clearance, less near the ends where there is no room."""

    def __init__(self, paths: Paths, arrival: Array, room: Array) -> None:
        self.locations, self.rotations, self.top_speeds = paths.locations, paths.rotations, paths.top_speeds
        self._start, self._seconds, self._room = paths.start, arrival - paths.start, room

    def margins(self, rows: Array, times: Array) -> Array:
        fraction = (times - self._start[rows]) / self._seconds[rows]
        first, between, last = self._room[rows].T
        rising = first + (between - first) * smoothstep(fraction / _EASING) ** 2
        return np.minimum(rising, last + (between - last) * smoothstep((1 - fraction) / _EASING) ** 2)


class _Search:
    def __init__(self, legs: list[Leg], knots: Knots, solver: FlightSolver, fraction: float) -> None:
        self._legs, self._knots, self._world = legs, knots, solver.world
        self._clearance = setting(legs, "clearance") * fraction * _SPARE
        self._arrival, self._limits = column(legs, "arrival"), setting(legs, "max_acceleration")
        each, bodies = np.arange(len(legs)), column(legs, "body").tolist()
        paths = self._paths(each, [_NONE] * len(legs))
        self._own_peak = paths.peak
        self._carriers, filters = solver.carriers, []
        self._near: list[Leg] = []
        for leg in legs:
            carrier = solver.carriers.of(leg)
            passed = (leg.target.parts if leg.target else frozenset()) | (
                carrier.parts if carrier else frozenset()
            )
            alone = CollisionFilter(
                leg.meets.passes, carrier.parts if carrier else frozenset(), scenery=False
            )
            self._near.append(replace(leg, meets=alone, target=None))
            filters.append(leg.meets.without(passed))
        self._masks = self._world.masks(filters)
        sweeper = Sweeper(self._world, paths, bodies)
        first, last = (
            sweeper.distances(each, ends, self._clearance, self._masks)[0]
            for ends in (paths.start, self._arrival)
        )
        first, last = (np.where(room < self._clearance, room / 2, room) for room in (first, last))
        self._room = np.column_stack([first, self._clearance, last])

    def _paths(self, rows: Array, detours: Sequence[Array]) -> Paths:
        legs = [replace(self._legs[row], detour=points) for row, points in zip(rows, detours, strict=True)]
        step, positions, velocities = self._knots
        count = int(((self._arrival - column(self._legs, "time")) / step).max()) + 2
        knots = bend(legs, Knots(step[rows], positions[rows, :count], velocities[rows, :count]))
        first = column(legs, "nose"), column(legs, "rotation")
        return Paths.through(column(legs, "time"), knots.step, knots[1:], knots.velocities, first)

    def _judge(self, rows: Array, detours: Sequence[Array]) -> list[tuple[int, _Detour]]:
        """Those of some detours that are within the limit, with how far each gets."""
        paths = self._paths(rows, detours)
        able = np.flatnonzero(paths.peak <= np.maximum(self._limits / _SPARE, self._own_peak)[rows])
        if not len(able):
            return []
        rows, paths = rows[able], paths.take(able)
        trajectory = _Thickened(paths, self._arrival[rows], self._room[rows])
        sweeper = Sweeper(self._world, trajectory, [self._legs[row].body for row in rows])
        contacts: Contacts = sweeper.sweep(paths.start, self._arrival[rows] - 1e-3, self._masks.take(rows))
        # It starts too near its carrier to keep any distance from that, but must not hit it.
        carried = np.flatnonzero([bool(self._near[row].meets.meets) for row in rows])
        if len(carried):
            until = np.minimum(contacts.time, self._arrival[rows])[carried]
            bumps = self._carriers.sweep(
                pick(self._near, rows[carried]), paths.take(carried), until, [Scope.ALL] * len(carried)
            )
            contacts.time[carried] = np.minimum(contacts.time[carried], bumps.time)
        reached = np.minimum(contacts.time, self._arrival[rows])
        left = (self._arrival[rows] - reached) / (self._arrival[rows] - paths.start)
        costs = np.isfinite(contacts.time) + left + 0.5 * paths.peak / self._limits[rows]
        headings = paths.rates(np.arange(len(rows)), reached)
        found = zip(rows.tolist(), able.tolist(), costs, contacts.time, headings, strict=True)
        return [
            (row, _Detour(cost, detours[index], time, heading)) for row, index, cost, time, heading in found
        ]

    def _branches(self, row: int, detour: _Detour) -> list[Array]:
        """Detours that go round the place where this one is blocked."""
        leg, speed = self._legs[row], max(float(length(detour.heading)), 1e-3)
        seconds = leg.arrival - leg.time
        ahead = normalize(detour.heading, leg.nose)
        sides = np.outer(np.cos(_SIDES), perpendicular(ahead)) + np.outer(
            np.sin(_SIDES), cross(ahead, perpendicular(ahead))
        )
        thickness = max(leg.body.reach + self._clearance[row], speed * seconds / 60)
        times, weights = _loads(leg, detour.points)
        branches = []
        for stride in np.multiply(_STRIDES, thickness):
            # The larger the obstacle, the further its middle is behind the first touch.
            time = min(detour.blocked + stride / speed / 2, (detour.blocked + leg.arrival) / 2)
            time = max(time, leg.time + seconds / 20)
            here = _beam(np.array(time - leg.time), times)[0] @ weights
            kept = detour.points[np.abs(detour.points[:, 0] - time) > seconds / 12]
            branches += [np.vstack([kept, [time, *(here + side * stride)]]) for side in sides]
        return branches

    def run(self) -> list[_Detour]:
        """For each missile a clear detour, or failing that the one that gets furthest."""
        count = len(self._legs)
        best = [
            detour
            for _, detour in self._judge(
                np.arange(count), [leg.detour if leg.detour is not None else _NONE for leg in self._legs]
            )
        ]
        if len(best) < count:  # The refined aim has pushed an earlier detour past the limit.
            best = [detour for _, detour in self._judge(np.arange(count), [_NONE] * count)]
        open_ = {row: [detour] for row, detour in enumerate(best) if np.isfinite(detour.blocked)}
        searched = list(open_)
        for _ in range(_ROUNDS):
            tries = [
                (row, b) for row, heap in open_.items() for b in self._branches(row, heapq.heappop(heap))
            ]
            for row, detour in self._try(tries):
                heapq.heappush(open_[row], detour)
                best[row] = min(best[row], detour)
            open_ = {row: heap for row, heap in open_.items() if heap and np.isfinite(best[row].blocked)}
        clear = [row for row in searched if np.isinf(best[row].blocked)]
        for row, detour in self._try(
            [(row, best[row].points * (1, s, s, s)) for row in clear for s in _TIGHTER]
        ):
            best[row] = min(best[row], detour)
        return best

    def _try(self, tries: list[tuple[int, Array]]) -> list[tuple[int, _Detour]]:
        judged = []
        for first in range(0, len(tries), 1024):
            rows, detours = zip(*tries[first : first + 1024], strict=True)
            judged += self._judge(np.array(rows), detours)
        return judged


def keep_clear(
    legs: Sequence[Leg], plan: Plan, knots: Callable[[Sequence[Leg]], Knots], solver: FlightSolver
) -> tuple[list[Leg], list[tuple[Leg, str]]]:
    """The legs with their detours, and warnings for those that have to make do with less room."""
    legs, warnings = list(legs), []
    rows = np.flatnonzero((setting(legs, "clearance") > 0) & np.isfinite(column(legs, "arrival")))
    for fraction in 1.0, 0.5, 0.1:
        if not len(rows):
            break
        blocked = np.zeros(len(legs), bool)
        pending = rows
        for _ in range(3):  # A detour changes where the target is first touched, which moves the path.
            some = solver.aim(pick(legs, pending), plan).legs
            changed = []
            for row, leg, detour in zip(
                pending, some, _Search(some, knots(some), solver, fraction).run(), strict=True
            ):
                blocked[row] = np.isfinite(detour.blocked)
                legs[row] = replace(leg, detour=detour.points)
                if len(detour.points) and detour.points is not leg.detour and not blocked[row]:
                    changed.append(row)
            if not len(pending := np.array(changed, int)):
                break
        if fraction < 1:
            for leg in pick(legs, rows[~blocked[rows]]):
                kept = solver.arena.clock.about(leg.actor.settings.clearance * fraction)
                warnings.append(
                    (
                        leg,
                        f"has room to keep only {kept} from obstacles: lower Clearance, or allow more time",
                    )
                )
        rows = rows[blocked[rows]]
    return legs, warnings
