"""Finds paths for bodies of one size, from coarse maps to fine ones, and drives for vehicles along those."""

from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from mathutils import Vector

from ..numeric.vectors import Array, inverse, length, transform_point, transform_vector
from ..work import Work
from .atlas import Maps
from .cylinder import ROOMY, Size
from .driving import Drive, DriveSearch
from .footprint import Footprint, Pose, Vehicle
from .route_map import MOST_SPOTS, Destination, RouteMap, Snag
from .search import Search

_ACROSS = 150  # A path of more spots than this is first tried on a coarser map.
_COARSER = 4  # The ratio of the spacings of two maps.
_DIRECT = 1.1  # A coarse path that is within this ratio of a straight line needs no finer one.
_GUIDES = 3  # The most paths that a vehicle tries to drive along.
_DEAD_END = 2.5  # The radius, in the body's radii, of the snag where a vehicle has failed to follow a path.
_WITHIN_REACH = 0.9  # The part of its reach that a drive ends within.


class DriveProfile(NamedTuple):
    headings: Array
    """The direction of the nose at each point of a path."""
    gears: Array
    """The gear on each segment: 1, or -1 for reverse."""
    run_out: float
    """How far the vehicle can roll on beyond the end."""


class GroundPath(NamedTuple):
    points: Array
    is_complete: bool
    """Whether the path gets to its destination. A partial one ends as near as it can."""
    driving: DriveProfile | None = None
    """Set for a vehicle. `points` then trace the axle that does not steer."""
    is_cramped: bool = False
    """Whether the path is partial only since the vehicle has no room to turn."""

    @property
    def length(self) -> float:
        return float(length(np.diff(self.points, axis=0)).sum())

    def transformed(self, matrix: Array) -> "GroundPath":
        driving = self.driving
        driving = driving and driving._replace(headings=transform_vector(matrix, driving.headings))
        return self._replace(points=transform_point(matrix, self.points), driving=driving)


class Departure(NamedTuple):
    """How a vehicle sets out."""

    vehicle: Vehicle
    ahead: Array
    braking: float
    """The distance in which it can brake, which is negative in reverse."""
    reach: float
    """The distance from its goal at which it has arrived."""


class Escape(NamedTuple):
    """What a refuge is wanted for."""

    start: Array
    threat: Array
    distance: float
    """How far from the threat a place is safe."""
    is_chased: bool
    """Whether the threat moves, so that no place will do to which that is nearer."""
    candidates: Array
    """Places on the ground that would do, the best first."""

    def transformed(self, matrix: Array) -> "Escape":
        start, threat, candidates = (
            transform_point(matrix, each) for each in (self.start, self.threat, self.candidates)
        )
        return self._replace(start=start, threat=threat, candidates=candidates)


class Finder:
    """Takes and gives points in the world, from which `into` leads to the space of the maps."""

    def __init__(self, maps: Maps, into: Array, size: Size) -> None:
        self._maps = maps
        self._into = into
        self._size = size
        self._routes = cache(lambda coarseness, snags: RouteMap(maps(size, coarseness, True), snags))
        self._footprint = cache(lambda vehicle: Footprint(maps(size, 1, True), vehicle))

    def _local(self, point: Array | tuple[float, ...]) -> Vector:
        return Vector(transform_point(self._into, np.array(point)).tolist())

    def path(
        self, start: Array, goal: Destination, snags: tuple[Snag, ...], departure: Departure | None
    ) -> Work[GroundPath | None]:
        """Returns a path, or `None` if the start is not on the ground. With a `departure` it is a drive."""
        feet = self._local(start)
        snags = tuple(snag.transformed(self._into) for snag in snags)
        if departure:
            path = yield from self._drive(feet, goal, snags, departure)
        else:
            path = yield from self._walk(feet, goal, snags, self._size.radius)
        return path and path.transformed(inverse(self._into))

    def _walk(
        self, feet: Vector, goal: Destination, snags: tuple[Snag, ...], swing: float
    ) -> Work[GroundPath | None]:
        """Returns a path for the body's width. `swing` is how far that swings out for a corner."""
        there = self._local(goal.point)
        straight = (there - feet).length
        coarseness = 1
        while straight > _ACROSS * ROOMY * self._size.radius * coarseness:
            coarseness *= _COARSER
        best = None
        while coarseness and not (best and best.is_complete and best.length <= _DIRECT * straight):
            routes = self._routes(coarseness, snags)
            spots, is_complete = yield from routes.find(feet, there, goal)
            if spots and (is_complete or not (best and best.is_complete)):
                best = GroundPath(routes.shaper.rounded(spots, swing), is_complete)
            coarseness //= _COARSER
        return best

    def _drive(
        self, feet: Vector, goal: Destination, snags: tuple[Snag, ...], departure: Departure
    ) -> Work[GroundPath | None]:
        """Returns a drive along the shortest path that has room for the vehicle's length and its turns."""
        vehicle = departure.vehicle
        radius = self._size.radius
        ahead = Vector(transform_vector(self._into, departure.ahead).tolist())
        start = Pose(feet - ahead * vehicle.origin, ahead)
        touching = goal.reach + vehicle.front - vehicle.origin + radius
        nearest = None
        for _ in range(_GUIDES):
            guide = yield from self._walk(feet, goal, snags, max(radius, 0.4 * vehicle.turn_radius))
            if not guide or (nearest and not guide.is_complete):
                break
            within = _WITHIN_REACH * departure.reach if guide.is_complete and not goal.reach else touching
            search = DriveSearch(self._footprint(vehicle), guide.points, within)
            drive = yield from search.search(start, departure.braking)
            if drive.arrives or not guide.is_complete:
                return _as_path(drive, guide.is_complete)
            nearest = nearest or _as_path(drive, False)._replace(is_cramped=True)
            snags += (Snag(drive.furthest[:], _DEAD_END * radius),)
        return nearest

    def refuge(self, escape: Escape) -> Work[Array]:
        """Returns the first candidate in a straight walk, or else the nearest safe place, or the safest."""
        routes = self._routes(1, ())
        ground = routes.ground
        feet = self._local(escape.start)
        if not (start := routes.stand(feet)):
            return escape.start
        for candidate in escape.candidates:
            if (end := routes.stand(self._local(candidate))) and routes.has_shortcut(start, end):
                return candidate
            yield None
        threat = self._local(escape.threat)
        entry, _ = routes.entry(start)
        best = feet
        for spot in islice(
            Search(ground, ground.link, [(0.0, entry)] if entry else []).spread(None), MOST_SPOTS
        ):
            gap = (spot.point - threat).length
            if gap > (best - threat).length and not (escape.is_chased and gap < (spot.point - feet).length):
                best = spot.point
                if gap >= escape.distance:
                    break
            yield None
        return transform_point(inverse(self._into), np.array(best))

    def has_room(self, feet: Array) -> bool:
        """Returns whether a body can stand at a place on the ground, clear of walls and edges."""
        spot = self._routes(1, ()).stand(self._local(feet))
        return bool(spot and spot.room >= self._size.radius)

    def places(self, start: Array, radius: float) -> Array:
        """Returns the spots within a radius that can be walked to without going far outside it."""
        ground = self._maps(self._size, 1, False)
        feet = self._local(start)
        spot = ground.body.stand(feet, self._size.tall)
        entry = spot and RouteMap(ground, ()).entry(spot)[0]
        found = []
        for spot in islice(
            Search(ground, ground.link, [(0.0, entry)] if entry else []).spread(None), MOST_SPOTS
        ):
            distance = (spot.point - feet).length
            if distance > 1.5 * radius + 2 * ground.chart.spacing:
                break
            if distance <= radius:
                found.append(spot.point[:])
        return transform_point(inverse(self._into), np.reshape(found, (-1, 3)))


def _as_path(drive: Drive, is_complete: bool) -> GroundPath:
    steps = drive.steps if len(drive.steps) > 1 else drive.steps * 2
    points, headings = np.array([step.pose for step in steps]).swapaxes(0, 1)
    gears = np.array([step.gear or 1 for step in steps[1:]])
    return GroundPath(points, is_complete, DriveProfile(headings, gears, drive.run_out if is_complete else 0))
