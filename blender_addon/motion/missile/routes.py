"""Lays out each missile's course: where it passes its marks, and when.

The path is a cubic spline through the marks. The times that the user has not set are chosen to minimize its
effort, which is the integral of the squared acceleration.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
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
from . import far_side
from .guidance import aim_points
from .settings import Missile
from .stations import Station, along_curve, at_mark, before_target

_FIRST_STEP = 0.2  # The first change that is tried of a mark's time, as a fraction of that to its neighbor.
_CROWDING = 1e-4  # Two points that are only this fraction of the flight apart cost as much as all its effort.
_BATCH = 200_000  # The most points, over all missiles, that are timed together.


def lay(legs: Legs[Missile], view: View) -> Work[None]:
    """Gives a course to each timed missile that has marks to pass, or has to come round its target."""
    timed = legs.take(np.flatnonzero(np.isfinite(legs.arrival)))
    turns = far_side.turning_points(timed, view)
    alike: dict[Hashable, list[Leg[Missile]]] = defaultdict(list)
    for leg in timed:
        route = leg.actor.settings.route
        if route or leg in turns:
            deforms = any(view.curves[mark.name].moves for mark in route if mark.is_curve)
            alike[route, leg in turns and leg.target, deforms and (leg.time, leg.arrival)].append(leg)
    for batch in map(Legs, alike.values()):
        offsets = batch.gather(offset_beside)
        stations = [
            along_curve(mark, batch, offsets, view) if mark.is_curve else at_mark(mark, offsets, view)
            for mark in batch[0].actor.settings.route
        ]
        if batch[0] in turns:
            stations.append(before_target(batch, batch.gather(turns.__getitem__), view))
        yield from _Timetable(batch, stations).assign_courses(view.clock.duration(1))


def offset_beside(leg: Leg[Missile]) -> Array:
    """Returns a seeded point within the Route Radius, by which the missile passes beside its marks."""
    if not (radius := leg.actor.settings.route_radius):
        return ZERO
    random = Random(f"{leg.actor.seed} route")
    return sample_cone(UP, 2 * np.pi, random) * radius * random.random() ** (1 / 3)


def _neighbor_gaps(times: Array) -> Array:
    """Returns the seconds from each of the times (B, N) to its nearer neighbor."""
    spans = np.pad(np.diff(times), ((0, 0), (1, 1)), "edge")
    return np.minimum(spans[:, :-1], spans[:, 1:])


def _slices(sizes: Iterable[int]) -> list[slice]:
    """Returns consecutive slices of the given sizes, which leave index 0 for the launch."""
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=1))]


class _Timetable:
    """Chooses when missiles on one route pass each of its points.

    The unknowns are a few control times: the launch, one for a mark, several for a curve, and the arrival.
    The matrix `_timing` maps them to the times of all the points.
    """

    def __init__(self, legs: Legs[Missile], stations: Sequence[Station]) -> None:
        self._legs = legs
        self._stations = stations
        self._controls = _slices(station.timing.shape[0] for station in stations)
        self._columns = _slices(station.timing.shape[1] for station in stations)
        self._timing = np.zeros((self._controls[-1].stop + 1, self._columns[-1].stop + 1))
        self._timing[0, 0] = self._timing[-1, -1] = 1
        for station, controls, columns in zip(stations, self._controls, self._columns, strict=True):
            self._timing[controls, columns] = station.timing
        self._launches = legs.location
        self._velocities = legs.velocity
        self._goals = aim_points(legs)
        self._speeds = np.zeros((len(legs), self._timing.shape[1]))

    def assign_courses(self, straight: float) -> Work[None]:
        """Sets each leg's course. A mark with a facing has `straight` seconds of straight path each side."""
        entries = [(0, 0, self._stations[0].mark.name)]  # A column, a side of it, and its mark's name.
        gates = {}
        for station, columns in zip(self._stations, self._columns, strict=True):
            for column in range(columns.start, columns.stop):
                for side in (-1, 0, 1) if station.mark.use_facing else (0,):
                    if station.is_gate and not side and column in (columns.start, columns.stop - 1):
                        gates[len(entries)] = station.mark.use_facing
                    entries.append((column, side, station.mark.name))
        entries.append((self._columns[-1].stop, 0, self._stations[-1].mark.name))
        picks, sides, names = zip(*entries, strict=True)
        for rows in np.array_split(np.arange(len(self._legs)), self._speeds.size // _BATCH + 1):
            times = (yield from self._optimize(rows)) @ self._timing
            leads = np.minimum(_neighbor_gaps(times) / 3, straight)[:, picks] * sides
            velocities = self._fixed_velocities(rows, times)[:, picks]
            points = self._points(rows, times)[:, picks] + np.nan_to_num(velocities) * leads[..., None]
            times = times[:, picks] + leads
            for row, leg in enumerate(self._legs.take(rows)):
                leg.course = Course(times[row], points[row], velocities[row], names, gates)

    def _optimize(self, rows: Array) -> Work[Array]:
        """Returns the control times that make each flight smoothest. A mark with a frame keeps that."""
        legs = self._legs.take(rows)
        start = legs.gather(lambda leg: leg.actor.start)
        guess = np.full((len(rows), len(self._timing)), np.nan)
        guess[:, 0] = legs.time
        guess[:, -1] = legs.arrival
        for station, controls in zip(self._stations, self._controls, strict=True):
            if station.mark.fraction is not None:
                guess[:, controls.start] = start + (legs.arrival - start) * station.mark.fraction
        is_free = np.isnan(guess[0])
        self._fill_by_distance(rows, guess, np.flatnonzero(~is_free))
        if not is_free.any():
            return guess
        scale = np.where(is_free, _neighbor_gaps(guess) * _FIRST_STEP, 0)
        return (yield from minimize(lambda live, at: self._cost(rows[live], at), guess, scale, INSTANT / 10))

    def _fill_by_distance(self, rows: Array, guess: Array, known: Array) -> None:
        """Fills in the control times that are not `known` by chord length, and notes the speeds at points."""
        midway = np.where(np.isnan(guess), (guess[:, :1] + guess[:, -1:]) / 2, guess)
        chords = length(np.diff(self._points(rows, midway @ self._timing), axis=1))
        chords += chords.mean(axis=1, keepdims=True) / 10 + NEAR_ENOUGH  # No two points may share a time.
        distances = np.pad(np.cumsum(chords, axis=1), ((0, 0), (1, 0)))
        along = np.zeros_like(guess)
        for controls, columns in zip(self._controls, self._columns, strict=True):
            ends = distances[:, columns.start], distances[:, columns.stop - 1]
            along[:, controls] = np.linspace(*ends, controls.stop - controls.start).T
        along[:, -1] = distances[:, -1]
        for a, b in pairwise(known):
            pace = (guess[:, b] - guess[:, a]) / (along[:, b] - along[:, a])
            beyond = along[:, a + 1 : b] - along[:, a, None]
            guess[:, a + 1 : b] = guess[:, a, None] + beyond * pace[:, None]
        times = guess @ self._timing
        self._speeds[rows, 1:-1] = (distances[:, 2:] - distances[:, :-2]) / (times[:, 2:] - times[:, :-2])

    def _points(self, rows: Array, times: Array) -> Array:
        between = (
            station.points(rows, times[:, columns])
            for station, columns in zip(self._stations, self._columns, strict=True)
        )
        return np.concatenate([self._launches[rows, None], *between, self._goals[rows, None]], axis=1)

    def _fixed_velocities(self, rows: Array, times: Array) -> Array:
        """Returns the velocities at launch and at marks with a facing, and NaN at the other points.

        The speed at such a mark is fixed too, since the smoothest one at a mark that faces back would be 0.
        """
        fixed = np.full((*times.shape, 3), np.nan)
        fixed[:, 0] = self._velocities[rows]
        for station, columns in zip(self._stations, self._columns, strict=True):
            if station.mark.use_facing:
                heading = world_axis(station.motion.at(times[:, columns.start]), AXES["Y"])
                fixed[:, columns.start] = heading * self._speeds[rows, columns.start, None]
        return fixed

    def _cost(self, rows: Array, controls: Array) -> tuple[Array, Array]:
        """Returns the cost and its gradient. The effort counts by its logarithm, so scale does not matter."""
        times = controls @ self._timing
        spans = np.diff(times)
        is_ordered = (spans > 0).all(axis=1)
        if not is_ordered.all():
            costs = np.full(len(rows), np.inf)
            slopes = np.zeros_like(controls)
            if is_ordered.any():
                costs[is_ordered], slopes[is_ordered] = self._cost(rows[is_ordered], controls[is_ordered])
            return costs, slopes
        points = self._points(rows, times)
        moves = any(station.motion.moves or station.shape.moves for station in self._stations)
        drifts = (self._points(rows, times + BLINK) - points) / BLINK if moves else ZERO
        spline = Smoothest(times, points, self._fixed_velocities(rows, times))
        effort = spline.effort() + TINY
        crowding = (_CROWDING * (times[:, -1:] - times[:, :1]) / spans) ** 2
        slopes = spline.effort_slopes(drifts) / effort[:, None]
        slopes += np.diff(2 * crowding / spans, prepend=0, append=0)
        return np.log(effort) + crowding.sum(axis=1), slopes @ self._timing.T
