"""What some missiles have to pass, in turn: marks, curves, and the turn in toward a point on a far side."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..collision.world import CollisionFilter
from ..core.view import View
from ..flight.course import Mark
from ..flight.leg import Legs
from ..numeric.polyline import Polyline
from ..numeric.spline import Spline, evaluate, interpolate
from ..numeric.vectors import Array, compose, inverse, length, normalize, transform_point, transform_vector
from .settings import Missile

_SPACING = 0.45  # Of a curve's points, in seconds at an acceleration of 1. A chord then sags 2.5 cm.
_FEWEST, _MOST = 12, 1000  # Points on a curve.
_DEGREE = 7  # Of the polynomial that speeds a missile up or slows it down along a curve.
_JOINING = 6  # Times what a steady acceleration takes to turn into a curve. A cubic is that much less even.
_BRISK = 12  # A curve's length over its squared time, times this, is the least that a missile joins it with.
_ON = 0.02  # Of a curve's length. A missile that is launched so near to it is on it.
_PROBES = 256  # Points of a curve's first half, among which it looks for the nearest.
_VEERING = 5  # It leaves a curve so many times its aim offset sooner.
_NOSE_REACHES = 1.5  # It is left to its aim for so much of a curve before that enters its target.


@dataclass(frozen=True, eq=False)
class Station:
    """For each missile a row of `places` among the vertices of a `shape`, which `motion` carries."""

    mark: Mark
    motion: Spline
    shape: Spline
    places: Array
    offsets: Array
    timing: Array = field(default_factory=lambda: np.ones((1, 1)))
    """From the few times that are chosen to those of its places."""
    is_gate: bool = True

    def points(self, rows: Array, times: Array) -> Array:
        """Where its places are for some missiles, at a time for each."""
        places, flat = self.places[rows].ravel(), times.ravel()
        if self.shape.moves:
            (piece, fraction), before = self.shape.locate(flat), places.astype(int)
            after = np.minimum(before + 1, self.shape.pieces.shape[2] - 1)
            first, second = (evaluate(self.shape.pieces[piece, :, at], fraction) for at in (before, after))
            local = first + (second - first) * (places - before)[:, None]
        else:
            local = interpolate(places, np.arange(self.shape.pieces.shape[2]), self.shape.pieces[0, 0])
        return (
            transform_point(self.motion.at(flat), local).reshape(*times.shape, 3) + self.offsets[rows, None]
        )

    @property
    def moves(self) -> bool:
        return self.motion.moves or self.shape.moves


def at_mark(mark: Mark, offsets: Array, view: View) -> Station:
    center = view.shapes.center(mark.name, False)
    shape, places = Spline(center.times, center.pieces[:, :, None]), np.zeros((len(offsets), 1))
    return Station(mark, view.poses.motion(mark.name), shape, places, offsets)


def before_target(legs: Legs[Missile], points: Array, view: View) -> Station:
    """Some points that go along with the legs' one target, given as they are on arrival."""
    target = legs[0].target
    assert target
    motion, places = view.poses.motion(target.node), np.arange(len(legs), dtype=float)[:, None]
    shape = Spline.still(transform_point(inverse(motion.at(legs.arrival)), points))
    return Station(Mark(target.name), motion, shape, places, np.zeros_like(points), is_gate=False)


def along_curve(mark: Mark, legs: Legs[Missile], offsets: Array, view: View) -> Station:
    """A curve is often drawn from the missile into its target, so it is joined late and left early.

    It is measured as the first of the `legs` finds it, so it must have the same shape for all.
    """
    motion, shape, route = view.poses.motion(mark.name), view.curves[mark.name], legs[0].actor.settings.route
    when = np.array([legs[0].arrival if mark is route[-1] else legs[0].time])
    line = Polyline(transform_point(placed := motion.at(when), shape.at(when)[0]))
    if len(line.vertices) < 2:
        return Station(mark, motion, shape, np.zeros((len(legs), 1)), offsets)
    count = int(np.clip(line.duration / _SPACING, _FEWEST, _MOST))
    since, until, step = np.zeros(len(legs)), np.full(len(legs), line.length), line.length / count
    if mark is route[-1]:
        moved = compose(motion.at(legs.arrival), inverse(placed))
        moved[..., 3] += offsets
        until = np.clip(_aim_at_entry(line, moved, legs, view), line.length / _FEWEST, until)
    if mark is route[0]:
        back = compose(placed, inverse(motion.at(legs.time)))
        since = np.minimum(_joining(line, back, legs, view, step / 2), until / 2)
    ends = np.array([1, 3 * count - 4]) / (
        3 * count - 3
    )  # Where it turns in and out, it needs closer points.
    fractions = np.union1d(np.linspace(0, 1, count), ends)
    timing = [
        math.comb(_DEGREE, k) * fractions**k * (1 - fractions) ** (_DEGREE - k) for k in range(_DEGREE + 1)
    ]
    return Station(mark, motion, shape, line.places(since, until, fractions), offsets, np.array(timing))


def _joining(line: Polyline, back: Array, legs: Legs[Missile], view: View, least: float) -> Array:
    """How far along a first curve each joins it. One that is launched on it has to turn into it first.

    `back` takes each, as it sets off, to where the `line` is.
    """
    distances = np.linspace(0, line.length / 2, _PROBES)
    probes = interpolate(distances, line.distances, line.vertices)
    launches = legs.each(lambda leg: leg.actor.start_pose(view)[0][:, 3])
    first, now = (length(probes - transform_point(back, each)[:, None]) for each in (launches, legs.location))
    is_on = first.min(axis=1) <= np.maximum(2 * legs.each(lambda leg: leg.body.reach), _ON * line.length)
    # About what the curve takes. By its own limit, the one that a warning names would never be enough.
    limits = max(line.duration**2, _BRISK * line.length) / (legs.arrival - legs.time) ** 2
    nearest = now.argmin(axis=1)
    speed, ways = length(velocity := legs.velocity), normalize(np.gradient(probes, axis=0)[nearest])
    turn = length(transform_vector(back, velocity) - ways * speed[:, None])
    seconds = _JOINING * turn / limits + np.sqrt(_JOINING * now.min(axis=1) / limits)
    return (distances[nearest] + least + speed * seconds) * is_on


def _aim_at_entry(line: Polyline, moved: Array, legs: Legs[Missile], view: View) -> Array:
    """Aims each where a last curve enters its target, and tells how far along that it has to leave it.

    `moved` takes the `line` to where it is for each on arrival.
    """
    arrival, each = legs.arrival, np.arange(len(legs))
    goals = legs.goals().at(each, arrival)
    corners = interpolate(np.linspace(0, line.length, 4 * _FEWEST), line.distances, line.vertices)
    ways = np.concatenate([transform_point(moved[:, None], corners), (goals + legs.aim)[:, None]], axis=1)
    sizes = length(np.diff(ways, axis=1))
    starts, rows = np.linspace(0, line.length, len(corners)), each.repeat(len(corners))
    parts = [leg.target.parts if leg.target and leg.target.solid else frozenset() for leg in legs]
    masks = view.world.masks([CollisionFilter(meets=each, scenery=False) for each in parts]).take(rows)
    hits = view.world.ray_cast(ways[:, :-1].reshape(-1, 3), ways[:, 1:].reshape(-1, 3), arrival[rows], masks)
    fractions = hits.fraction.reshape(sizes.shape)
    fractions[:, -1] = np.minimum(fractions[:, -1], 1)
    crossed = np.isfinite(fractions).argmax(axis=1)
    reached = starts[crossed] + fractions[each, crossed] * sizes[each, crossed]
    entries = transform_point(moved, interpolate(reached, line.distances, line.vertices))
    enters, aside = reached < line.length, legs.aim
    for row in np.flatnonzero(enters).tolist():
        legs[row].aim = entries[row] - goals[row] + aside[row]
    room = _NOSE_REACHES * legs.each(lambda leg: leg.body.reach) + _VEERING * length(aside) * enters
    return reached - room - line.length / _MOST * _FEWEST
