"""The scene as a law sees it: the questions that it can ask. Only `SimState` changes the answers."""

import math
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace

from ..collision.mesh import Collider
from ..collision.world import World
from ..errors import PlaybakeError
from ..node import Posable, object_of
from ..numeric.spline import Spline, Splines
from ..numeric.vectors import ZERO, transform_point
from ..work import Work, finish, paced
from .fates import Fates
from .output import Output
from .planets import PlanetSurface
from .poses import Poses
from .shapes import Shapes
from .snapshot import SceneSnapshot

_ROUNDING = 1e-4  # A fraction of the last decimal. A computed 45.000001 is the 45 that was meant.


@dataclass(frozen=True, eq=False)
class Target:
    """Something to aim at, which is there from `since` to `until`."""

    name: str
    node: Posable
    path: Spline
    """The path of the point to aim at."""
    parts: frozenset[str]
    solid: bool
    """Whether the target is hit by touching its parts, or else by passing its point."""
    since: float
    until: float


class View:
    """`solids` are the objects in the world. `travelers` are the obstacles that travel, and all on them."""

    def __init__(
        self,
        scene: SceneSnapshot,
        poses: Poses,
        shapes: Shapes,
        fates: Fates,
        solids: frozenset[str],
        travelers: frozenset[str],
        unturned: "View | None" = None,
    ) -> None:
        self.clock = scene.clock
        self.hierarchy = scene.hierarchy
        self.gravity = scene.gravity
        self.blockers = scene.blockers
        self.rigs = scene.rigs
        self.curves = scene.curves
        self.shot_delays = scene.shot_delays
        self.mortals = scene.health.keys()
        self.poses = poses
        self.shapes = shapes
        self.travelers = travelers
        self.death = fates.death
        self.lifespan = fates.lifespan
        self.last_seen = fates.last_seen
        self.pickups = fates.pickups
        self._solid_span = fates.solid_span
        self._meters = scene.meters
        self._solids = solids
        self._unturned = unturned
        self._world: World | None = None
        self._targets: dict[tuple[Posable, bool], Target] = {}
        self._paths: dict[tuple[Target, ...], Splines] = {}
        self._surfaces: dict[str, PlanetSurface] = {}

    @property
    def unturned(self) -> "View":
        """The view in which actors that only turn stand at rest. Its users need not wait for them."""
        return self._unturned or self

    @property
    def world(self) -> World:
        return self._world or finish(self.load())

    def load(self) -> Work[World]:
        """Builds the collision world. A law calls this first, since a large scene takes a while."""
        if self._world is None:
            colliders = yield from paced(self._while_alive, self.shapes.colliders(self._solids))
            motions = yield from paced(self.poses.motion, [c.node or c.owner for c in colliders])
            world = World(colliders, self.blockers, self.clock.screen_time)
            yield from world.place(motions)
            self._world = world
            yield None
        return self._world

    def without(self, names: frozenset[str]) -> "View":
        """Returns a view whose world lacks some objects, and is that much quicker to build."""
        other = copy(self)
        other._solids = self._solids - names
        other._world = None
        return other

    def following(self, outputs: Mapping[Posable, Output]) -> "View":
        """Returns an unturned view in which some nodes follow outputs."""
        other = copy(self.unturned)
        other.poses = other.poses.unposed(outputs, {})
        other._targets, other._paths, other._surfaces = {}, {}, {}
        other.follow(outputs)
        other._world = None
        return other

    def _while_alive(self, collider: Collider) -> Collider:
        since, until = self._solid_span(collider.owner)
        if since <= collider.since and collider.until <= until:
            return collider
        return replace(collider, since=max(since, collider.since), until=min(until, collider.until))

    def target(self, node: Posable, on_surface: bool = True) -> Target:
        """Returns a node as a target. With `on_surface`, a center that is in a hole moves to the surface."""
        key = node, on_surface
        if key not in self._targets:
            name = object_of(node)
            parts = self.hierarchy.parts(name)
            solid = node == name and bool(self.shapes.colliders(parts))
            center = self.shapes.center(name, on_surface) if solid else Spline.still(ZERO)
            motion = self.poses.motion(node)
            if center.moves:
                points = transform_point(motion.at(center.times), center.pieces[:, 0])
                path = Spline.linear(center.times, points)
            else:
                path = motion.following(center.pieces[0, 0])
            self._targets[key] = Target(name, node, path, parts, solid, *self.lifespan(name))
        return self._targets[key]

    def paths(self, targets: tuple[Target, ...]) -> Splines:
        """Returns the paths of targets, in a table that is shared by all who ask for the same."""
        if targets not in self._paths:
            self._paths[targets] = Splines([target.path for target in targets])
        return self._paths[targets]

    def planet_center(self, planet: str) -> Spline:
        return self.unturned.target(planet, on_surface=False).path

    def planet_surface(self, planet: str) -> PlanetSurface:
        view = self.unturned
        if planet not in view._surfaces:
            pieces = view.shapes.pieces(planet, view.shapes.core(planet), view.clock.begin)
            if not pieces:
                raise PlaybakeError(
                    f"The planet {planet} has no faces, so nothing can find its surface: give it some, "
                    "or use it as the only Planet, with its Pulls Toward set to Center"
                )
            view._surfaces[planet] = PlanetSurface(pieces, view.poses.motion(planet))
        return view._surfaces[planet]

    def whole(self, part: str) -> str:
        """Returns the nearest object at or above `part` that has health or a behavior, or else `part`."""
        for name in self.hierarchy.lineage(part):
            if name in self.mortals or name in self.hierarchy.roots:
                return name
        return part

    def victim(self, part: str) -> str:
        """Returns the object that takes the damage of a hit on a part."""
        whole = self.whole(part)
        parent = self.hierarchy.parents.get(whole)
        return self.victim(parent) if parent and whole in self.hierarchy.ornaments else whole

    def is_scenery(self, name: str) -> bool:
        """Returns whether nothing that happens in a simulation can move or destroy an object."""
        whole = self.whole(name)
        return not (self.hierarchy.followers or whole in self.mortals or whole in self.hierarchy.roots)

    def round_up(self, amount: float) -> float:
        """Rounds a length, speed or acceleration up to the one decimal that a message shows of it."""
        return math.ceil(amount * self._meters * 10 - _ROUNDING) / 10 / self._meters

    def follow(self, outputs: Mapping[Posable, Output]) -> None:
        self.poses.follow(outputs)
        self.invalidate(map(object_of, outputs))

    def release(self, nodes: Collection[Posable]) -> None:
        self.poses.release(nodes)
        self.invalidate(map(object_of, nodes))

    def correct(self, motions: Mapping[Posable, Spline]) -> None:
        self.poses.correct(motions)
        self.invalidate(map(object_of, motions))

    def repose(self, names: Collection[str]) -> None:
        """Takes in that the rigs of some objects have been read again, in other poses."""
        self.poses.forget(names)
        self.invalidate(names)

    def invalidate(self, names: Iterable[str]) -> None:
        """Drops the cached answers about the given objects, whose poses or fates have changed."""
        touched = self.hierarchy.all_descendants(names)
        if not touched.isdisjoint(self._solids):
            self._world = None
        self._targets = {key: target for key, target in self._targets.items() if target.name not in touched}
        self._surfaces = {name: surface for name, surface in self._surfaces.items() if name not in touched}
        self._paths.clear()
