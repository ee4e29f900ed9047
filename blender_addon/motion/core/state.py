"""The state of one simulation, as the laws see it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..collision.body import Body
from ..collision.world import World
from ..numeric.quaternions import scale_shear
from ..numeric.spline import Spline
from ..numeric.vectors import ZERO, Array, transform_point
from .actor import Actor, Damage, Outcome, Role
from .hierarchy import split_node
from .poses import Poses
from .shapes import Shapes
from .snapshot import SceneSnapshot


@dataclass(frozen=True, eq=False)
class Target:
    """Something to aim at, which is there from `since` to `until`."""

    name: str
    node: str
    path: Spline
    """Of the point to aim at."""
    parts: frozenset[str]
    solid: bool
    """Whether it is hit by touching its parts, or else by passing its point."""
    since: float
    until: float


class SimState:
    def __init__(self, snapshot: SceneSnapshot, actors: Sequence[Actor[Any]]) -> None:
        self.snapshot, self.clock, self.hierarchy = snapshot, snapshot.clock, snapshot.hierarchy
        self.actors = {actor.name: actor for actor in actors}
        self.outcomes: dict[str, Outcome] = {}
        self.deaths: dict[str, Damage] = {}
        self.settled = -np.inf
        """What happened up to this time will not change."""
        self.horizon = self.clock.end
        """What happens after this time is not needed yet."""
        self.poses = Poses(snapshot.rest, self.hierarchy, self.clock)
        self.unturned = Poses(snapshot.rest, self.hierarchy, self.clock)
        """The same with every turret at rest. Walkers, grid movers and turrets see this, so that none
        has to wait for a turret."""
        self.shapes = Shapes(snapshot, self.poses)
        aimed = [node for actor in actors for node in (*actor.goals(), actor.planet) if node]
        aimed += [load.planet for actor in actors for load in actor.settings.loads() if load.planet]
        self._solids = snapshot.blockers | self.hierarchy.all_parts(
            split_node(node)[0] for node in set(aimed)
        )
        self._worlds: dict[Poses, World] = {}
        self._bodies: dict[tuple[Actor[Any], str], Body] = {}
        self._targets: dict[tuple[str, Poses, bool], Target] = {}

    def accept(self, outcomes: Iterable[Outcome]) -> None:
        tracks = {}
        for outcome in outcomes:
            self.outcomes[outcome.actor.name] = outcome
            for name, track in outcome.tracks.items():
                if not (name in self.poses.tracks and track.same_as(self.poses.tracks[name])):
                    tracks[name] = track
        self.snapshot.replay(tracks)
        moved = {name: track for name, track in tracks.items() if not track.turns_only}
        for poses, news in (self.poses, tracks), (self.unturned, moved):
            poses.follow(news)
            self._forget(poses, news.keys())

    def destroy(self, blow: Damage) -> None:
        self.deaths[blow.victim] = blow
        for poses in self.poses, self.unturned:
            self._forget(poses, [blow.victim])

    def _forget(self, poses: Poses, names: Iterable[str]) -> None:
        touched = self.hierarchy.all_descendants(names)
        if not touched.isdisjoint(self._solids):
            self._worlds.pop(poses, None)
        self._targets = {
            key: target
            for key, target in self._targets.items()
            if key[1] is not poses or target.name not in touched
        }

    def _bearers(self, name: str) -> Iterator[str]:
        """An object and the parents whose fate it shares. A flight has left its own behind."""
        for each in self.hierarchy.lineage(name):
            yield each
            if each in self.actors and self.actors[each].law.role is Role.FLIES:
                return

    def death(self, name: str) -> float:
        """When an object is destroyed, by itself or along with a parent."""
        return min(
            (self.deaths[each].time for each in self._bearers(name) if each in self.deaths), default=np.inf
        )

    def lifespan(self, name: str) -> tuple[float, float]:
        """When an object appears, and when it vanishes or is destroyed."""
        since, until = -np.inf, self.death(name) if self.deaths else np.inf
        for each in self._bearers(name):
            if each in self.actors and self.actors[each].hides:
                since = max(since, self.actors[each].start)
            if outcome := self.outcomes.get(each):
                since, until = max(since, outcome.appears), min(until, outcome.vanishes)
        return since, until

    def members(self, *roles: Role) -> frozenset[str]:
        """All the parts of the actors that have some roles."""
        names = (name for name, actor in self.actors.items() if actor.law.role in roles)
        return self.hierarchy.all_parts(names)

    def world(self, poses: Poses) -> World:
        if poses not in self._worlds:
            colliders = []
            for collider in self.shapes.colliders(self._solids):
                since, until = self.lifespan(collider.owner)
                if since > collider.since or until < collider.until:
                    collider = replace(
                        collider, since=max(since, collider.since), until=min(until, collider.until)
                    )
                colliders.append(collider)
            self._worlds[poses] = World(colliders, poses.motion, self.snapshot.blockers)
        return self._worlds[poses]

    def target(self, node: str, poses: Poses, collider: bool = True) -> Target:
        """What aiming at a node means. Without `surface`, its center counts even if it is a hole."""
        if (key := (node, poses, collider)) not in self._targets:
            name, bone = split_node(node)
            parts = self.hierarchy.parts(name)
            solid = bone is None and bool(self.shapes.colliders(parts))
            center = self.shapes.center(name, collider) if solid else Spline.still(ZERO)
            motion = poses.motion(node)
            if center.moves:
                path = Spline.linear(
                    center.times, transform_point(motion.at(center.times), center.pieces[:, 0])
                )
            else:
                path = motion.following(center.pieces[0, 0])
            self._targets[key] = Target(name, node, path, parts, solid, *self.lifespan(name))
        return self._targets[key]

    def start(self, actor: Actor[Any]) -> tuple[Array, Array]:
        """An actor's matrix at its start, and the velocity with which it came there."""
        return (
            (actor.spawn.matrix, actor.spawn.drift)
            if actor.spawn
            else self.poses.before(actor.name, actor.start)
        )

    def body(self, actor: Actor[Any], shape: str, scale: Array | None = None) -> Body:
        """An actor's body in some shape. `scale` (3, 3) is its start matrix without the rotation."""
        if (actor, shape) not in self._bodies:
            if scale is None:
                scale = scale_shear(self.start(actor)[0])
            self._bodies[actor, shape] = self.shapes.body(
                actor.model, shape, actor.radius, scale, actor.start
            )
        return self._bodies[actor, shape]

    def whole(self, part: str) -> str:
        """Who answers for a touch on `part`: the nearest that has health or a behavior, else itself."""
        for name in self.hierarchy.lineage(part):
            if name in self.snapshot.health or name in self.hierarchy.roots:
                return name
        return part

    def blow(self, time: float, part: str, actor: Actor[Any]) -> list[Damage]:
        """The blow that an actor deals by striking `part`, if that does any harm."""
        victim = self.whole(part)
        return (
            [Damage(time, victim, actor.name, actor.damage)]
            if victim in self.snapshot.health and actor.damage
            else []
        )
