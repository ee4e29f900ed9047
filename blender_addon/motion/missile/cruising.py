"""A cruise: a line through the marks that depends on their places alone, and a pace along that line."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..core.actor import AnyActor
from ..core.view import View
from ..errors import PlaybakeError
from ..flight.course import Course, Mark
from ..flight.leg import Leg, Legs
from ..numeric.polyline import Polyline
from ..numeric.quaternions import AXES, world_axis
from ..numeric.smoothest import Smoothest
from ..numeric.vectors import Array, angle, dot, length, normalize, perpendicular, transform_point
from ..tolerances import NEAR_ENOUGH, TINY
from . import guidance
from .guidance import Knots
from .routes import offset_beside
from .settings import Missile

_SAMPLES = 4096  # Samples of a line, by which its length and its tightest turn are measured.
_ROUNDS = 5  # A mark that moves is placed this many times, since where it is changes when it is reached.
_TURN = 0.15  # Radians by which a curve turns from one of the points that are taken of it to the next.
_STRAIGHTS = 16  # This many more points are spread evenly along a curve.
_ON_CURVE = 0.02  # An aircraft that starts within this fraction of a curve's length from it is on it.
_JOINING = 0.1  # The fraction of its length that such an aircraft gets for each radian that it must turn.
_BEHIND = 2.6  # Radians. A first mark that is further round than this is reached by a turn to one side.
_EASING = 1.0  # The fewest seconds in which it goes back to its Speed after a mark with a frame.
_OVERTIME = 30.0  # The most seconds past the scene's end for which a cruise is laid out.


class _Point(NamedTuple):
    mark: Mark
    place: Array
    """In the mark's own space."""
    is_gate: bool = True


class Line:
    """A cubic spline through some points, by chord length. After the last it goes straight on."""

    def __init__(self, points: Array, headings: Array) -> None:
        chords = np.append(0, np.cumsum(length(np.diff(points, axis=0)) + TINY))
        self._spline = Smoothest(chords[None], points[None], headings[None])
        self._parameters = np.union1d(chords, np.linspace(0, chords[-1], _SAMPLES))
        tangents = self._spline.at(self._parameters[None])[1][0]
        rates = length(tangents)
        steps = np.diff(self._parameters) * (rates[:-1] + rates[1:]) / 2
        self._distances = np.append(0, np.cumsum(steps))
        self.distances = np.interp(chords, self._parameters, self._distances)
        """How far along the line each point is."""
        self._bends = angle(tangents[:-1], tangents[1:]) / np.maximum(steps, NEAR_ENOUGH / _SAMPLES)

    def at(self, distances: Array) -> tuple[Array, Array]:
        """Returns the places and the directions at some distances."""
        points, tangents = self._spline.at(np.interp(distances, self._distances, self._parameters)[None])
        headings = normalize(tangents[0])
        return points[0] + headings * np.maximum(distances - self._distances[-1], 0)[:, None], headings

    def curvatures(self, distances: Array) -> Array:
        """Returns the most that the line bends from each of some rising distances to the next."""
        rows = (self._distances.searchsorted(distances, "right") - 1).clip(0, len(self._bends))
        return np.maximum.reduceat(np.append(self._bends, 0), rows)


class Cruise:
    """One aircraft's way along its route."""

    def __init__(self, leg: Leg[Missile], view: View) -> None:
        self._leg = leg
        self._view = view
        self._points = list(_points(leg, view))
        horizon = view.clock.end + _OVERTIME - leg.time
        self._seconds = np.arange(0, horizon, guidance.TICK)
        self._wanted = guidance.speeds(Legs([leg]), guidance.TICK, len(self._seconds))[:, 0]
        moves = any(self._moves(point.mark) for point in self._points)
        times = np.full(len(self._points), leg.time)
        for _ in range(_ROUNDS if moves else 1):
            places, self._line = self._lay(times)
            reaches = self._line.distances[len(self._line.distances) - len(times) :]
            self._distances, self._speeds = self._pace(reaches)
            times = leg.time + np.interp(reaches, self._distances, self._seconds)
        self._times = times
        self._places = places

    def _moves(self, mark: Mark) -> bool:
        return self._view.poses.motion(mark.name).moves or (
            mark.is_curve and self._view.curves[mark.name].moves
        )

    def _lay(self, times: Array) -> tuple[Array, Line]:
        """Returns where the route's points are at their times, and the line through them."""
        leg = self._leg
        ahead = normalize(leg.velocity, leg.nose)
        places = np.zeros((len(times), 3))
        headings = np.full((len(times), 3), np.nan)
        for mark in dict.fromkeys(point.mark for point in self._points):
            rows = [row for row, point in enumerate(self._points) if point.mark == mark]
            matrices = self._view.poses.motion(mark.name).at(times[rows])
            places[rows] = transform_point(matrices, np.array([self._points[row].place for row in rows]))
            if mark.use_facing:
                headings[rows] = world_axis(matrices, AXES["Y"])
        if len(places) > 2 and self._points[-3].mark == self._points[-1].mark:
            # A curve is left along its own tangent, which is that of a parabola through its last points.
            before, last = np.diff(places[-3:], axis=0)
            share = length(last) / (length(before) + length(last) + TINY)
            headings[-1] = normalize(normalize(last) * (1 + share) - normalize(before) * share)
        places += offset_beside(leg)
        lead = _lead_in(leg, ahead, places[0] if len(places) else None)
        free = np.full((len(lead) - 1, 3), np.nan)
        return places, Line(np.vstack([lead, places]), np.vstack([ahead, free, headings]))

    def _pace(self, reaches: Array) -> tuple[Array, Array]:
        """Returns the distance and the speed on each tick. Up to a mark with a frame, that sets the pace."""
        leg = self._leg
        due: dict[Mark, tuple[float, float]] = {}
        for point, reach in zip(self._points, reaches.tolist(), strict=True):
            if point.mark.seconds is not None:
                due.setdefault(point.mark, (leg.actor.start + point.mark.seconds - leg.time, reach))
        if not due:
            return _summed(self._wanted), self._wanted
        seconds, distances = np.array([(0, 0), *due.values()]).T
        paces = np.maximum(np.diff(distances) / np.diff(seconds), guidance.CRAWL)
        # The harmonic mean of the paces to either side never makes a cubic go backward (Fritsch and Butland).
        first = min(float(length(leg.velocity)), 3 * paces[0]) if leg.actor.state else paces[0]
        slopes = np.concatenate([[first], 2 / (1 / paces[:-1] + 1 / paces[1:]), paces[-1:]])
        timed = Smoothest(seconds[None], distances[None, :, None], slopes[None, :, None]).at(
            self._seconds[None]
        )
        surplus = paces[-1] - float(np.interp(seconds[-1], self._seconds, self._wanted))
        missile = leg.actor.settings
        after = np.maximum(self._seconds - seconds[-1], 0)
        change = (self._wanted - paces[-1]) * guidance.speed_change(missile, after, surplus, _EASING)
        return timed[0][0, :, 0] + _summed(change), timed[1][0, :, 0] + change

    def course(self) -> Course:
        """Returns the marks with their times, between the launch and a point past the scene's end."""
        leg = self._leg
        ends = max([self._view.clock.end, *self._times.tolist()]) + 1
        rows = [row for row, point in enumerate(self._points) if point.is_gate]
        names = [self._points[row].mark.name for row in rows]
        times = np.concatenate([[leg.time], self._times[rows], [ends]])
        points = np.vstack([leg.location, self._places[rows], self.at(np.array([ends - leg.time]))[0]])
        gates = {number: self._points[row].mark.use_facing for number, row in enumerate(rows, 1)}
        return Course(times, points, np.full_like(points, np.nan), ("", *names, ""), gates)

    def at(self, seconds: Array) -> tuple[Array, Array]:
        """Returns the places and the velocities at some times since the launch."""
        speeds = np.interp(seconds, self._seconds, self._speeds)
        before = np.minimum(self._seconds.searchsorted(seconds, "right") - 1, len(self._seconds) - 1)
        gone = (self._speeds[before] + speeds) / 2 * (seconds - self._seconds[before])
        places, headings = self._line.at(self._distances[before] + gone)
        return places, headings * speeds[:, None]

    def tightest(self) -> tuple[float, float, Mark | None, bool]:
        """Returns the acceleration of the hardest turn that is seen, the speed there, and the nearest mark.

        The last value tells whether a mark's frame sets that speed.
        """
        seen = self._seconds <= self._view.clock.end - self._leg.time
        needs = (self._line.curvatures(self._distances) * self._speeds**2)[seen]
        if not (self._points and len(needs)):
            return 0.0, 0.0, None, False
        tick = int(needs.argmax())
        time = self._leg.time + self._seconds[tick]
        later = (point.mark for point, due in zip(self._points, self._times, strict=True) if due >= time)
        nearest = self._points[int(np.abs(self._times - time).argmin())].mark
        return float(needs[tick]), float(self._speeds[tick]), nearest, any(mark.seconds for mark in later)


def knots(legs: Legs[Missile], cruises: Mapping[AnyActor, Cruise]) -> Knots:
    steps = guidance.step_counts(legs)
    step = (legs.arrival - legs.time) / steps
    flown = [
        cruises[leg.actor].at(np.arange(steps.max() + 2) * dt) for leg, dt in zip(legs, step, strict=True)
    ]
    return Knots(step, *np.swapaxes(flown, 0, 1))


def _summed(speeds: Array) -> Array:
    return np.append(0, np.cumsum(speeds[:-1] + speeds[1:]) * guidance.TICK / 2)


def _lead_in(leg: Leg[Missile], ahead: Array, first: Array | None) -> Array:
    """Returns the launch, and any point after it that the line needs before its first mark."""
    if first is None:
        return np.array([leg.location, leg.location + ahead])
    toward = first - leg.location
    if angle(ahead, toward) < _BEHIND:
        return leg.location[None]
    right = perpendicular(ahead)
    side = right * np.copysign(length(toward) / 2, dot(toward, right))
    return leg.location + np.array([0 * side, side / 2 + ahead * length(side) / 2, side])


def _points(leg: Leg[Missile], view: View) -> Iterator[_Point]:
    """Yields a point for each mark and several for each curve, but none that is where the last one is."""
    last = leg.location
    now = np.array([leg.time])
    for number, mark in enumerate(leg.actor.settings.route):
        (matrix,) = view.poses.motion(mark.name).at(now)
        if mark.is_curve:
            (vertices,) = view.curves[mark.name].at(now)
            world = transform_point(matrix, vertices)
            order = np.arange(len(world)) if number else _joined(world, leg)
            places = vertices[order[_shaping_rows(world[order])]]
        else:
            places = view.shapes.center(mark.name, False).at(now)
        if length(transform_point(matrix, places[0]) - last) < NEAR_ENOUGH:
            places = places[1:]
        if not len(places) and (mark.seconds is not None or mark.roll):
            raise PlaybakeError(
                f"{leg.actor.model} is already at {mark.name}, and so has no way on which to keep its Frame "
                "or its Roll: move that mark, or set those to 0"
            )
        for row, place in enumerate(places):
            yield _Point(mark, place, row in {0, len(places) - 1})
            last = transform_point(matrix, place)


def _joined(vertices: Array, leg: Leg[Missile]) -> Array:
    """Returns the vertices to follow of a first curve. One that starts on it joins it a little way on.

    A closed curve is then flown once round from there, the way that the aircraft faces.
    """
    order = np.arange(len(vertices))
    total = Polyline(vertices).length
    nearest, gap = _nearest(vertices, leg.location)
    if gap > max(_ON_CURVE * total, 2 * leg.body.reach):
        return order
    ahead = normalize(leg.velocity, leg.nose)
    tangent = vertices[nearest + 1] - vertices[nearest]
    if length(vertices[0] - vertices[-1]) > NEAR_ENOUGH:
        order = order[nearest + 1 :]
    elif dot(tangent, ahead) >= 0:
        order = (order + nearest + 1) % (len(order) - 1)
    else:
        order = (nearest - order) % (len(order) - 1)
        tangent = -tangent
    room = total * (_ON_CURVE + _JOINING * float(angle(tangent, ahead))) + 4 * gap
    path = np.vstack([leg.location, vertices[order]])
    distances = np.cumsum(length(np.diff(path, axis=0)))
    return order[min(int(distances.searchsorted(room)), len(order) - 1) :]


def _nearest(vertices: Array, point: Array) -> tuple[int, float]:
    """Returns the segment of a line that is nearest to a point, and how near it is."""
    steps = np.diff(vertices, axis=0)
    along = (dot(point - vertices[:-1], steps) / np.maximum(dot(steps, steps), TINY)).clip(0, 1)
    gaps = length(vertices[:-1] + steps * along[:, None] - point)
    return int(gaps.argmin()), float(gaps.min())


def _shaping_rows(vertices: Array) -> Array:
    """Returns the rows of enough vertices for a spline to keep a curve's shape: more where it bends."""
    steps = np.diff(vertices, axis=0)
    if len(steps) < 2:
        return np.arange(len(vertices))
    sizes = length(steps)
    turns = np.append(0, angle(steps[:-1], steps[1:]))
    worth = np.append(0, np.cumsum(turns / _TURN + sizes / max(sizes.sum(), TINY) * _STRAIGHTS))
    wanted = np.linspace(0, worth[-1], int(worth[-1]) + 2)
    return np.unique(np.rint(np.interp(wanted, worth, np.arange(len(worth)))).astype(int))
