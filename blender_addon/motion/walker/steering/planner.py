"""Plans paths for walkers. Walkers that are alike in size and in what blocks them share a path finder."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...core.actor import Actor
from ...core.gravity import Gravity
from ...core.view import Target, View
from ...navigation.atlas import Maps, maps_of
from ...navigation.cylinder import Size
from ...navigation.finder import Departure, Escape, Finder, GroundPath
from ...navigation.route_map import Destination, Snag
from ...numeric.quaternions import rotation_between, to_matrix
from ...numeric.vectors import (
    IDENTITY,
    UP,
    ZERO,
    Array,
    affine,
    compose,
    expand,
    inverse,
    length,
    transform_point,
    transform_vector,
)
from ...work import Work
from ..controller.ground import Ground
from ..settings import Walker

_MARGIN = 250  # Radii round all starts and goals, within which a path is sought.
_GRADES = 64  # Sizes in each doubling. Sizes between are rounded up, so that a crowd shares its searches.
_SLIMMEST = 1 / 8  # The least radius that is planned for, by height. A thinner body's map would be too fine.
_DIGITS = 3  # Goals that agree to this many decimals share a search.
_MOST_SCENERIES = 16  # The cache is emptied beyond this, since each scenery holds the whole level.


class Trip(NamedTuple):
    """What a path is wanted for. A vehicle has a `departure`."""

    start: Array
    end: Array
    target: Target
    snags: tuple[Snag, ...] = ()
    departure: Departure | None = None


class Planner:
    """`places` are points that the paths will lie among."""

    def __init__(
        self, actors: Sequence[Actor[Walker]], view: View, gravity: Gravity, ground: Ground, places: Array
    ) -> None:
        self._actors = actors
        self._view = view.unturned
        self._gravity = gravity
        self._ground = ground
        self._world = ground.world
        solids = ground.solids
        tall = np.where(solids.reach[:, 1] < 1.5 * solids.step, 2 * solids.step, solids.reach[:, 1])
        self.radii = np.maximum(solids.half_width, tall * _SLIMMEST)
        grades = np.log2([self.radii, tall, solids.half_width]) * _GRADES
        radii, tall = 2 ** (np.ceil(grades[:2] - 1e-6) / _GRADES)
        feet = 2 ** (np.floor(grades[2]) / _GRADES)
        self._sizes = [
            Size(*size) for size in np.column_stack([radii, feet, tall, solids.step, solids.grade]).tolist()
        ]
        margin = _MARGIN * radii.max() + np.ptp(places, axis=0).max() / 2
        self._box = places.min(axis=0)[None] - margin, places.max(axis=0)[None] + margin
        self.is_changing = bool(ground.changes[ground.colliders()].any())
        """Whether anything that blocks a walker moves, appears or goes."""
        self.foresight = -np.inf
        """The latest time at which a plan has looked at the scene."""
        self._finders: dict[Hashable, Callable[[Size], Finder]] = {}

    def path(self, row: int, trip: Trip, time: float, floor: int) -> Work[GroundPath | None]:
        """Returns a path at some time. The scenery is that of the nearest whole second, to be shared."""
        then, shift = self._shared_time(time, floor)
        start, end = transform_point(shift, np.array([trip.start, trip.end]))
        departure = trip.departure
        departure = departure and departure._replace(ahead=transform_vector(shift, departure.ahead))
        destination = self._destination(end, trip.target, then)
        finder = yield from self.finder(row, then, floor)
        path = yield from finder.path(start, destination, trip.snags, departure)
        if not (path and path.is_complete):
            self.foresight = np.inf  # The plan depends on whether anything will ever move or go.
            if self.is_changing:
                finder = yield from self.finder(row, then, floor, ignores_movers=True)
                hopeful = yield from finder.path(start, destination, trip.snags, departure)
                path = hopeful if hopeful and hopeful.is_complete else path
        return path and path.transformed(inverse(shift))

    def _shared_time(self, time: float, floor: int) -> tuple[float, Array]:
        """Returns the shot's nearest whole second, and the matrix that takes a floor from a time to that."""
        begin = self._view.clock.begin
        then = begin + round(time - begin)
        self.foresight = max(self.foresight, then)
        if not (carrier := self._ground.carrier(floor)):
            return then, IDENTITY
        now, before = carrier.at(np.array([time, then]))
        return then, compose(before, inverse(now))

    def refuge(self, row: int, escape: Escape, time: float, floor: int) -> Work[Array]:
        """Returns the place to which a walker should flee."""
        then, shift = self._shared_time(time, floor)
        finder = yield from self.finder(row, then, floor)
        return transform_point(inverse(shift), (yield from finder.refuge(escape.transformed(shift))))

    def finder(self, row: int, time: float, floor: int, ignores_movers: bool = False) -> Work[Finder]:
        """Returns a walker's finder. `ignores_movers` leaves out doors and the like, but never its floor."""
        colliders = self._colliders(row, time, floor, ignores_movers)
        key = (
            colliders.tobytes(),
            self._gravity.home[row],
            self._gravity.side[row],
            self._ground.solids.steepest[row],
            self._pose_key(row, time, colliders),
        )
        if key not in self._finders:
            if len(self._finders) > _MOST_SCENERIES:
                self._finders.clear()
            maps, into = yield from self._maps(row, time, colliders)
            self._finders[key] = cache(partial(Finder, maps, into))
        return self._finders[key](self._sizes[row])

    def _pose_key(self, row: int, time: float, colliders: Array) -> Hashable:
        """Returns a value that stays the same while nothing moves, as once a door has stopped."""
        planets = self._actors[row].planet_names()
        if self._gravity.uniform.turns or any(self._view.planet_center(name).moves for name in planets):
            return time
        begin = np.full(len(colliders), self._view.clock.begin)
        return self._world.travel(colliders, begin, begin, np.full(len(colliders), time)).tobytes()

    def _colliders(self, row: int, time: float, floor: int, ignores_movers: bool) -> Array:
        """Returns the colliders that a walker's path has to heed."""
        world = self._world
        hierarchy = self._view.hierarchy
        times = np.array([time])
        masks = self._ground.masks.take(np.array([row]))
        colliders = np.sort(world.candidates(*self._box, times, times, masks)[1])
        if ignores_movers:
            base = hierarchy.lineage(world.name(floor))[-1] if floor >= 0 else ""
            bears = [hierarchy.lineage(world.name(collider))[-1] == base for collider in colliders.tolist()]
            colliders = colliders[~self._ground.changes[colliders] | np.array(bears, bool)]
        if len(planets := self._actors[row].planet_names()) > 1:
            others = hierarchy.all_parts(set(planets) - {self._gravity.planet(row).name})
            colliders = colliders[np.array([world.name(c) not in others for c in colliders.tolist()], bool)]
        return colliders

    def _maps(self, row: int, time: float, colliders: Array) -> Work[tuple[Maps, Array]]:
        """Returns the maps of some colliders, and the matrix that leads to the space of those."""
        world = self._world
        gravity = self._gravity.take(np.array([row]))
        times = np.array([time])
        is_planet = bool(gravity.planetary[0])
        if is_planet:
            into = affine(np.eye(3), -gravity.centers(times)[0])
        else:
            into = affine(to_matrix(rotation_between(gravity.ups(ZERO[None], times)[0], UP)), ZERO)
        faces = None
        for surface, _ in gravity.surfaces():
            faces = transform_point(into, surface.corners(time)[:, :: int(gravity.side[0])])
        counts = [len(world.sources[source].mesh.triangles) for source in world.source[colliders]]
        which, triangles = expand(np.array(counts, int))
        corners = world.corners(colliders, triangles, np.full(len(colliders), time), which)
        if not np.array_equal(into, IDENTITY):
            corners = transform_point(into, corners)
        yield None
        steepest = float(self._ground.solids.steepest[row])
        return (yield from maps_of(corners, world.owner[colliders][which], steepest, is_planet, faces)), into

    def _destination(self, point: Array, target: Target, time: float) -> Destination:
        """Returns a goal as the finder takes it. Only one that blocks has parts, and extends at all."""
        place = tuple(point.round(_DIGITS).tolist())
        if not (target.solid and target.parts & self._view.blockers - self._view.travelers):
            return Destination(place, frozenset(), 0.0)
        _, half_size = self._view.shapes.box(target.name, target.parts, time)
        matrix = self._view.poses.motion(target.node).at(np.array([time]))[0]
        parts = frozenset(owner for owner, name in enumerate(self._world.names) if name in target.parts)
        return Destination(place, parts, round(float(length(transform_vector(matrix, half_size))), _DIGITS))
