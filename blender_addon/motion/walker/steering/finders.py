"""A pathfinder for each walker. Those alike in size and in what blocks them share one."""

from collections.abc import Hashable, Sequence

import numpy as np

from ...core.actor import Actor
from ...core.gravity import Gravity
from ...core.view import Target, View
from ...navigation.finder import Finder, Goal, Way
from ...navigation.ground_map import Size
from ...navigation.scenery import Scenery
from ...numeric.quaternions import rotation_between, to_matrix
from ...numeric.vectors import (
    UP,
    ZERO,
    Array,
    affine,
    compose,
    inverse,
    length,
    transform_point,
    transform_vector,
)
from ...work import Work
from ..controller.ground import Ground
from ..settings import Walker

_MARGIN = 250  # Radii round all starts and goals, within which a way is sought.
_GRADES = 16  # Sizes in each doubling. Those between are rounded up, so that a crowd shares its searches.
_SLIMMEST = 1 / 8  # Of its height. A thinner body is planned as this wide, or its map would be too fine.
_DIGITS = 3  # Goals that agree to so many decimals share a search.


class Finders:
    """`places` are points that the ways will lie among."""

    def __init__(
        self, actors: Sequence[Actor[Walker]], view: View, gravity: Gravity, ground: Ground, places: Array
    ) -> None:
        self._actors, self._view, self._gravity, self._ground = actors, view.at_rest, gravity, ground
        solids, self._world = ground.solids, ground.world
        tall = np.maximum(solids.reach[:, 1], 2 * solids.step * (solids.reach[:, 1] < 1.5 * solids.step))
        self.radii = np.maximum(solids.half_size[:, 0] + solids.radius, tall * _SLIMMEST)
        radii, tall = (
            2 ** (np.ceil(np.log2(each) * _GRADES - 1e-6) / _GRADES) for each in (self.radii, tall)
        )
        self._sizes = [
            Size(*each) for each in np.column_stack([radii, tall, solids.step, solids.grade]).tolist()
        ]
        margin = _MARGIN * radii.max() + np.ptp(places, axis=0).max() / 2
        self._box = places.min(axis=0)[None] - margin, places.max(axis=0)[None] + margin
        self._changes = self._world.moves | np.isfinite(self._world.since) | np.isfinite(self._world.until)
        self.is_changing = bool(self._changes.any())
        self._sceneries: dict[Hashable, Scenery] = {}
        self._finders: dict[Hashable, Finder] = {}

    def finder(self, row: int, time: float, floor: int, hopes: bool = False) -> Work[Finder]:
        """One that `hopes` leaves out what moves or goes, such as a door, but for what it stands on."""
        walker, steepest = self._actors[row].settings, self._ground.solids.steepest[row]
        base = self._view.hierarchy.lineage(self._world.name(floor))[-1] if hopes and floor >= 0 else ""
        key = (
            self._ground.masks.rows[row],
            self._gravity.home[row],
            self._gravity.side[row],
            steepest,
            time * self.is_changing,
            hopes,
            base,
        )
        if key not in self._sceneries:
            if len(self._sceneries) > _GRADES:
                self._sceneries, self._finders = {}, {}
            self._sceneries[key] = yield from self._scenery(row, time, base if hopes else None)
        size = self._sizes[row]
        if (own := (key, size, walker.turn_radius)) not in self._finders:
            self._finders[own] = Finder(
                self._sceneries[key], size, max(size.radius, 0.4 * walker.turn_radius)
            )
        return self._finders[own]

    def _scenery(self, row: int, time: float, base: str | None) -> Work[Scenery]:
        world, gravity, times = self._world, self._gravity.take(np.array([row])), np.array([time])
        colliders = np.unique(
            world.candidates(*self._box, times, times, self._ground.masks.take(np.array([row])))[1]
        )
        if base is not None:
            lineage = self._view.hierarchy.lineage
            bears = [lineage(world.name(each))[-1] == base for each in colliders.tolist()]
            colliders = colliders[~self._changes[colliders] | np.array(bears, bool)]
        crust = None
        for surface, _ in gravity.crusts():
            crust = surface.corners(time)[:, :: int(gravity.side[0])]
        if is_planet := bool(gravity.planetary[0]):
            others = self._view.hierarchy.all_parts(
                set(self._actors[row].planet_names()) - {gravity.planet(0).name}
            )
            colliders = colliders[
                np.array([world.name(each) not in others for each in colliders.tolist()], bool)
            ]
            into = affine(np.eye(3), -gravity.centers(times)[0])
        else:
            into = affine(to_matrix(rotation_between(gravity.ups(ZERO[None], times)[0], UP)), ZERO)
        yield from (scenery := Scenery(world, into, is_planet, crust)).sort(
            colliders, time, self._ground.solids.steepest[row]
        )
        return scenery

    def way(
        self, row: int, start: Array, end: Array, target: Target, time: float, floor: int
    ) -> Work[Way | None]:
        """At some time. The scenery is taken as on the nearest whole second, so that it is shared."""
        then, shift = float(max(round(time), self._view.clock.begin)), affine(np.eye(3), ZERO)
        if carrier := self._ground.carrier(floor):
            now, before = carrier.at(np.array([time, then]))
            shift = compose(before, inverse(now))
        start, end = transform_point(shift, np.array([start, end]))
        goal = Goal(tuple(end.round(_DIGITS).tolist()), target.parts, self._reach(target, then))
        way = yield from (yield from self.finder(row, then, floor)).way(start, goal)
        if self.is_changing and not (way and way.is_whole):
            hoped = yield from (yield from self.finder(row, then, floor, hopes=True)).way(start, goal)
            way = hoped if hoped and hoped.is_whole else way
        return way and way._replace(points=transform_point(inverse(shift), way.points))

    def _reach(self, target: Target, time: float) -> float:
        """How far a goal that blocks extends."""
        if not (target.solid and target.parts & self._view.blockers - self._view.travelers):
            return 0.0
        _, half_size = self._view.shapes.box(target.name, target.parts, time)
        matrix = self._view.poses.motion(target.node).at(np.array([time]))[0]
        return round(float(length(transform_vector(matrix, half_size))), _DIGITS)
