"""Lays out each missile's course: where it passes its marks, and when."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import accumulate, pairwise
from random import Random

import numpy as np

from ..core.view import View
from ..flight.course import Course
from ..flight.leg import Leg, Legs
from ..numeric.minimize import minimize
from ..numeric.quaternions import AXES, sample_cone, world_axis
from ..numeric.smoothest import Smoothest
from ..numeric.vectors import UP, ZERO, Array, length
from ..tolerances import BLINK, INSTANT, NEAR_ENOUGH, TINY
from ..work import Work
from . import far_side, stations
from .settings import Missile
from .stations import Station

_MODEST = 0.2  # Of the time to its nearer neighbor: the first change that is tried of a mark's time.
_CROWDING = 1e-4  # Of the flight. Two points that are as near in time cost as much as all its acceleration.
_AT_ONCE = 200_000  # Points of all the missiles that are timed together.


def lay(legs: Legs[Missile], view: View) -> Work[None]:
    """Gives a course to each timed missile that has marks to pass, or has to come round its target."""
    timed = legs.take(np.flatnonzero(np.isfinite(legs.arrival)))
    turns = far_side.turning_points(timed, view)
    alike: dict[Hashable, list[Leg[Missile]]] = defaultdict(list)
    for leg in timed:
        if (route := leg.actor.settings.route) or leg in turns:
            bends = any(view.curves[mark.name].moves for mark in route if mark.is_curve)
            alike[route, leg in turns and leg.target, bends and (leg.time, leg.arrival)].append(leg)
    for some in map(Legs, alike.values()):
        offsets = some.each(_offset)
        found = [
            stations.along_curve(mark, some, offsets, view)
            if mark.is_curve
            else stations.at_mark(mark, offsets, view)
            for mark in some[0].actor.settings.route
        ]
        if some[0] in turns:
            found.append(stations.before_target(some, some.each(turns.__getitem__), view))
        yield from _Timetable(some, found).hand_out(view.clock.duration(1))


def _offset(leg: Leg[Missile]) -> Array:
    if not (radius := leg.actor.settings.route_radius):
        return ZERO
    random = Random(f"{leg.actor.seed} route")
    return sample_cone(UP, 2 * np.pi, random) * radius * random.random() ** (1 / 3)


def _room(times: Array) -> Array:
    """From each of some times (B, N) to its nearer neighbor."""
    spans = np.pad(np.diff(times), ((0, 0), (1, 1)), "edge")
    return np.minimum(spans[:, :-1], spans[:, 1:])


class _Timetable:
    """Each missile has a few times: its launch, one for a mark, some for a curve, and its arrival."""

    def __init__(self, legs: Legs[Missile], found: Sequence[Station]) -> None:
        self._legs, self._stations = legs, found
        self._columns, self._chosen = (
            [
                slice(*ends)
                for ends in pairwise(accumulate((each.timing.shape[axis] for each in found), initial=1))
            ]
            for axis in (1, 0)
        )
        self._timing = np.zeros((self._chosen[-1].stop + 1, self._columns[-1].stop + 1))
        self._timing[0, 0] = self._timing[-1, -1] = 1
        for station, chosen, columns in zip(found, self._chosen, self._columns, strict=True):
            self._timing[chosen, columns] = station.timing
        self._launches, self._velocities = legs.location, legs.velocity
        self._goals = legs.goals().at(np.arange(len(legs)), legs.arrival) + legs.aim
        self._speeds = np.zeros((len(legs), self._timing.shape[1]))

    def hand_out(self, frame: float) -> Work[None]:
        """A mark that it must face along is flown straight through, from a `frame` before to one after."""
        rows = [(0, 0, self._stations[0], False)]
        for station, columns in zip(self._stations, self._columns, strict=True):
            for column in range(columns.start, columns.stop):
                is_gate = station.is_gate and column in (columns.start, columns.stop - 1)
                beside = range(-station.mark.use_facing, station.mark.use_facing + 1)
                rows += ((column, side, station, is_gate and not side) for side in beside)
        rows.append((self._columns[-1].stop, 0, self._stations[-1], False))
        picks, sides, _, are_gates = map(list, zip(*rows, strict=True))
        owners = [station for _, _, station, _ in rows]
        names = tuple(station.mark.name for station in owners)
        gates = {row: station.mark.use_facing for row, station in enumerate(owners) if are_gates[row]}
        for some in np.array_split(np.arange(len(self._legs)), self._speeds.size // _AT_ONCE + 1):
            times = (yield from self._choose(some)) @ self._timing
            leads = np.minimum(_room(times) / 3, frame)[:, picks] * sides
            given = self._given(some, times)[:, picks]
            points = self._points(some, times)[:, picks] + np.nan_to_num(given) * leads[..., None]
            laid = zip(times[:, picks] + leads, points, given, strict=True)
            for leg, own in zip(self._legs.take(some), laid, strict=True):
                leg.course = Course(*own, names, gates)

    def _choose(self, rows: Array) -> Work[Array]:
        """The times that make each flight smoothest, of which some are named as fractions of it."""
        legs, guess = self._legs.take(rows), np.full((len(rows), len(self._timing)), np.nan)
        start = legs.each(lambda leg: leg.actor.start)
        guess[:, 0], guess[:, -1] = legs.time, legs.arrival
        for station, chosen in zip(self._stations, self._chosen, strict=True):
            if (fraction := station.mark.fraction) is not None:
                guess[:, chosen.start] = start + (legs.arrival - start) * fraction
        is_free = np.isnan(guess[0])
        self._fill(rows, guess, np.flatnonzero(~is_free))
        if not is_free.any():
            return guess
        scale = _room(guess) * _MODEST * is_free
        return (yield from minimize(lambda some, at: self._cost(rows[some], at), guess, scale, INSTANT / 10))

    def _fill(self, rows: Array, chosen: Array, known: Array) -> None:
        """Guesses the times that are not `known` by distance, and notes the speeds that this makes."""
        between = np.where(np.isnan(chosen), (chosen[:, :1] + chosen[:, -1:]) / 2, chosen)
        steps = length(np.diff(self._points(rows, between @ self._timing), axis=1))
        steps += steps.mean(axis=1, keepdims=True) / 10 + NEAR_ENOUGH  # No two may fall on one moment.
        far, along = np.pad(np.cumsum(steps, axis=1), ((0, 0), (1, 0))), np.zeros_like(chosen)
        for some, columns in zip(self._chosen, self._columns, strict=True):
            along[:, some] = np.linspace(
                far[:, columns.start], far[:, columns.stop - 1], some.stop - some.start
            ).T
        along[:, -1] = far[:, -1]
        for a, b in pairwise(known):
            pace = (chosen[:, b] - chosen[:, a]) / (along[:, b] - along[:, a])
            chosen[:, a + 1 : b] = (
                chosen[:, a, None] + (along[:, a + 1 : b] - along[:, a, None]) * pace[:, None]
            )
        times = chosen @ self._timing
        self._speeds[rows, 1:-1] = (far[:, 2:] - far[:, :-2]) / (times[:, 2:] - times[:, :-2])

    def _points(self, rows: Array, times: Array) -> Array:
        on_the_way = (
            station.points(rows, times[:, columns])
            for station, columns in zip(self._stations, self._columns, strict=True)
        )
        return np.concatenate([self._launches[rows, None], *on_the_way, self._goals[rows, None]], axis=1)

    def _given(self, rows: Array, times: Array) -> Array:
        """The velocities that are not free. The smoothest speed at a mark that faces back would be none."""
        given = np.full((*times.shape, 3), np.nan)
        given[:, 0] = self._velocities[rows]
        for station, columns in zip(self._stations, self._columns, strict=True):
            if station.mark.use_facing:
                heading = world_axis(station.motion.at(times[:, columns.start]), AXES["Y"])
                given[:, columns.start] = heading * self._speeds[rows, columns.start, None]
        return given

    def _cost(self, rows: Array, chosen: Array) -> tuple[Array, Array]:
        """The logarithm of the effort, so that the search is the same at any scale."""
        times = chosen @ self._timing
        if not (is_ordered := (np.diff(times) > 0).all(axis=1)).all():
            values, slopes = np.full(len(rows), np.inf), np.zeros_like(chosen)
            if is_ordered.any():
                values[is_ordered], slopes[is_ordered] = self._cost(rows[is_ordered], chosen[is_ordered])
            return values, slopes
        points = self._points(rows, times)
        moves = any(station.moves for station in self._stations)
        drifts = (self._points(rows, times + BLINK) - points) / BLINK if moves else ZERO
        way, spans = Smoothest(times, points, self._given(rows, times)), np.diff(times)
        effort, crowding = way.effort() + TINY, (_CROWDING * (times[:, -1:] - times[:, :1]) / spans) ** 2
        slopes = way.effort_slopes(drifts) / effort[:, None]
        slopes += np.diff(2 * crowding / spans, prepend=0, append=0)
        return np.log(effort) + crowding.sum(axis=1), slopes @ self._timing.T
