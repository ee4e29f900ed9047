"""The stations of a route: marks, curves, and the turn in toward a point on the target's far side."""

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

_SPACING = 0.45  # Seconds between a curve's points, at an acceleration of 1. A chord then sags 2.5 cm.
_FEWEST_POINTS = 12
_MOST_POINTS = 1000
_DEGREE = 7  # The degree of the Bernstein polynomial that gives the time at each point of a curve.
_JOINING = 6  # A cubic takes this many times as long to turn into a curve as a steady acceleration does.
_BRISK = 12  # The least acceleration for joining a curve, in curve lengths per flight time squared.
_ON_CURVE = 0.02  # A missile that is launched within this fraction of a curve's length from it is on it.
_PROBES = 256  # Points on a curve's first half, among which the nearest to the missile is looked for.
_VEERING = 5  # A missile with an aim offset leaves a curve sooner, by this many times the offset.
_NOSE_REACHES = 1.5  # A missile leaves a curve this many of its body's reaches before that enters the target.


@dataclass(frozen=True, eq=False)
class Station:
    """The points that a batch of missiles passes for one mark."""

    mark: Mark
    motion: Spline
    shape: Spline
    """The vertices, in the space that `motion` carries."""
    places: Array
    """A row of fractional vertex indices for each missile."""
    offsets: Array
    timing: Array = field(default_factory=lambda: np.ones((1, 1)))
    """The matrix from the station's control times to the times of its places."""
    is_gate: bool = True
    """Whether weaves and detours must leave its first and last point alone."""

    def points(self, rows: Array, times: Array) -> Array:
        """Returns the places of the given missiles in the world, each at its own time."""
        places = self.places[rows].ravel()
        pieces = self.shape.pieces
        if self.shape.moves:
            piece, fraction = self.shape.locate(times.ravel())
            before = places.astype(int)
            first = evaluate(pieces[piece, :, before], fraction)
            second = evaluate(pieces[piece, :, np.minimum(before + 1, pieces.shape[2] - 1)], fraction)
            local = first + (second - first) * (places - before)[:, None]
        else:
            local = interpolate(places, np.arange(pieces.shape[2]), pieces[0, 0])
        points = transform_point(self.motion.at(times.ravel()), local)
        return points.reshape(*times.shape, 3) + self.offsets[rows, None]


def at_mark(mark: Mark, offsets: Array, view: View) -> Station:
    center = view.shapes.center(mark.name, False)
    shape = Spline(center.times, center.pieces[:, :, None])
    return Station(mark, view.poses.motion(mark.name), shape, np.zeros((len(offsets), 1)), offsets)


def before_target(legs: Legs[Missile], points: Array, view: View) -> Station:
    """Returns a station that moves with the legs' one target, and is at `points` on arrival."""
    target = legs[0].target
    assert target
    motion = view.poses.motion(target.node)
    shape = Spline.still(transform_point(inverse(motion.at(legs.arrival)), points))
    places = np.arange(len(legs), dtype=float)[:, None]
    return Station(Mark(target.name), motion, shape, places, np.zeros_like(points), is_gate=False)


def along_curve(mark: Mark, legs: Legs[Missile], offsets: Array, view: View) -> Station:
    """Returns a curve's station. It is joined late and left early, as it often runs from missile to target.

    The curve is measured as the first leg finds it, so it must have the same shape for all.
    """
    motion = view.poses.motion(mark.name)
    shape = view.curves[mark.name]
    route = legs[0].actor.settings.route
    when = np.array([legs[0].arrival if mark is route[-1] else legs[0].time])
    placed = motion.at(when)
    line = Polyline(transform_point(placed, shape.at(when)[0]))
    if len(line.vertices) < 2:
        return Station(mark, motion, shape, np.zeros((len(legs), 1)), offsets)
    count = int(np.clip(line.duration / _SPACING, _FEWEST_POINTS, _MOST_POINTS))
    since = np.zeros(len(legs))
    until = np.full(len(legs), line.length)
    if mark is route[-1]:
        to_arrival = compose(motion.at(legs.arrival), inverse(placed))
        to_arrival[..., 3] += offsets
        until = np.clip(_aim_at_entry(line, to_arrival, legs, view), line.length / _FEWEST_POINTS, until)
    if mark is route[0]:
        to_line = compose(placed, inverse(motion.at(legs.time)))
        since = np.minimum(_joining(line, to_line, legs, view, line.length / count / 2), until / 2)
    # The turns into and out of the curve need closer points.
    near_ends = np.array([1, 3 * count - 4]) / (3 * count - 3)
    fractions = np.union1d(np.linspace(0, 1, count), near_ends)
    timing = [
        math.comb(_DEGREE, k) * fractions**k * (1 - fractions) ** (_DEGREE - k) for k in range(_DEGREE + 1)
    ]
    return Station(mark, motion, shape, line.places(since, until, fractions), offsets, np.array(timing))


def _joining(line: Polyline, to_line: Array, legs: Legs[Missile], view: View, least: float) -> Array:
    """Returns how far along a first curve each missile joins it. One launched on it needs room to turn in.

    `to_line` takes each missile, as it sets off, to where the `line` was measured.
    """
    distances = np.linspace(0, line.length / 2, _PROBES)
    probes = interpolate(distances, line.distances, line.vertices)
    launches = legs.gather(lambda leg: leg.actor.start_pose(view)[0][:, 3])
    launch_gaps = length(probes - transform_point(to_line, launches)[:, None]).min(axis=1)
    is_on = launch_gaps <= np.maximum(2 * legs.gather(lambda leg: leg.body.reach), _ON_CURVE * line.length)
    # This is about the acceleration that the curve takes. If the missile's own limit were used, the limit
    # that a warning suggests would change the path, and never be enough.
    limits = max(line.duration**2, _BRISK * line.length) / (legs.arrival - legs.time) ** 2
    gaps = length(probes - transform_point(to_line, legs.location)[:, None])
    nearest = gaps.argmin(axis=1)
    speed = length(legs.velocity)
    tangents = normalize(np.gradient(probes, axis=0)[nearest])
    turn = length(transform_vector(to_line, legs.velocity) - tangents * speed[:, None])
    seconds = _JOINING * turn / limits + np.sqrt(_JOINING * gaps.min(axis=1) / limits)
    return np.where(is_on, distances[nearest] + least + speed * seconds, 0)


def _aim_at_entry(line: Polyline, to_arrival: Array, legs: Legs[Missile], view: View) -> Array:
    """Aims each leg where a last curve enters its target, and returns how far along it the leg leaves it.

    `to_arrival` takes the `line` to where it is when each leg arrives.
    """
    rows = np.arange(len(legs))
    offsets = legs.aim
    goals = legs.goals().at(rows, legs.arrival)
    distances = np.linspace(0, line.length, 4 * _FEWEST_POINTS)
    corners = transform_point(to_arrival[:, None], interpolate(distances, line.distances, line.vertices))
    paths = np.concatenate([corners, (goals + offsets)[:, None]], axis=1)
    sizes = length(np.diff(paths, axis=1))
    solids = [leg.target.parts if leg.target and leg.target.solid else frozenset() for leg in legs]
    masks = view.world.masks([CollisionFilter(meets=parts, scenery=False) for parts in solids])
    rays = rows.repeat(len(distances))
    hits = view.world.ray_cast(
        paths[:, :-1].reshape(-1, 3), paths[:, 1:].reshape(-1, 3), legs.arrival[rays], masks.take(rays)
    )
    fractions = hits.fraction.reshape(sizes.shape)
    fractions[:, -1] = np.minimum(fractions[:, -1], 1)
    crossed = np.isfinite(fractions).argmax(axis=1)
    reached = distances[crossed] + fractions[rows, crossed] * sizes[rows, crossed]
    entries = transform_point(to_arrival, interpolate(reached, line.distances, line.vertices))
    enters = reached < line.length
    for row in np.flatnonzero(enters).tolist():
        legs[row].aim = entries[row] - goals[row] + offsets[row]
    room = _NOSE_REACHES * legs.gather(lambda leg: leg.body.reach)
    room += np.where(enters, _VEERING * length(offsets), 0)
    return reached - room - line.length / _MOST_POINTS * _FEWEST_POINTS
