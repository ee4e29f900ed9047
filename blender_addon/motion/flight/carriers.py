"""Carriers: what a body ignores until it has left their box, such as its launcher or a target around it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

import numpy as np

from ..collision.contacts import Contacts
from ..collision.sweep import Sweeper
from ..collision.triangles import face_normals
from ..collision.world import CollisionFilter
from ..core.planets import Planet
from ..core.view import Target, View
from ..node import Node, ParentSpace
from ..numeric.quaternions import to_matrix
from ..numeric.vectors import (
    Array,
    affine,
    compose,
    dot,
    inverse,
    length,
    transform_point,
    transform_vector,
)
from ..tolerances import SKIN, TOUCH
from ..work import Work
from .leg import AnyLeg, AnyLegs
from .paths import Paths

_TICKS = np.arange(60) / 120  # Seconds at which a body is tested against a box, half a second at a time.
_RESTING = 2 * SKIN  # A body that starts this near to its carrier rests on it.


class Scope(Enum):
    """What a sweep looks for, among all that a body can meet."""

    ALL = auto()
    TARGET = auto()
    OBSTACLES = auto()


@dataclass(frozen=True, eq=False)
class Carrier:
    """The objects `parts`, inside a box in the space of the object `root`."""

    root: str
    parts: frozenset[str]
    middle: Array
    half_size: Array


class Carriers:
    """Finds carriers, and sweeps bodies with theirs left out. The shots of a salvo share each answer."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._above = cache(self._solids_above)
        self._parts = cache(self._counting_parts)
        self._is_rigid = cache(view.shapes.rigid)
        self._made: dict[tuple[str, frozenset[str], float | None], Carrier] = {}

    def of(self, leg: AnyLeg) -> Carrier | None:
        actor = leg.actor
        gun = actor.owner if actor.is_fired else ""
        node = actor.launcher or gun or ParentSpace(actor.name)
        root, parts = self._above(node, gun, actor.planets, leg.meets)
        return self._boxed(root, parts, actor.start) if parts else None

    def _solids_above(
        self, node: Node, gun: str, planets: tuple[Planet, ...], meets: CollisionFilter
    ) -> tuple[str, frozenset[str]]:
        """Returns the highest solid object that carries a node, or else the gun, and its parts that count."""
        view = self._view
        passed = frozenset(planet.name for planet in planets)
        above = (name for name in reversed(view.hierarchy.lineage(node)) if name not in passed)
        root = next((name for name in above if name in view.rigs or view.shapes.colliders([name])), gun)
        return root, self._parts(root, passed, meets) if root else frozenset()

    def _counting_parts(self, root: str, planets: frozenset[str], meets: CollisionFilter) -> frozenset[str]:
        below = self._view.hierarchy.descendants(root) - planets
        return (below & self._view.blockers).difference(meets.passes) | (below & meets.meets)

    def _around_target(self, leg: AnyLeg) -> Carrier | None:
        target = leg.target
        actor = leg.actor
        if target and target.solid and leg.time <= actor.start and target.name not in actor.planet_names():
            return self._boxed(target.name, target.parts, actor.start)
        return None

    def _boxed(self, root: str, parts: frozenset[str], time: float) -> Carrier:
        key = root, parts, None if self._is_rigid(root, parts) else time  # A rigid box does for all times.
        if key not in self._made:
            self._made[key] = Carrier(root, parts, *self._view.shapes.box(root, parts, time))
        return self._made[key]

    def _exit_times(self, legs: AnyLegs, paths: Paths, carriers: Sequence[Carrier | None]) -> Array:
        """Returns when each body is first outside its carrier's box: at once without one, and maybe never."""
        times = legs.time
        carried: dict[Carrier, list[int]] = defaultdict(list)
        for row, carrier in enumerate(carriers):
            if carrier:
                carried[carrier].append(row)
        until = np.minimum(legs.until, self._view.clock.end)
        for carrier, members in carried.items():
            rows = np.array(members)
            rows = rows[self._is_near(carrier, legs.take(rows))]  # Most are outside from the start.
            ticks = _TICKS[:1]
            while len(rows):
                inside = self._inside(carrier, legs.take(rows), paths.take(rows), times[rows, None] + ticks)
                stays = inside.all(axis=1)
                times[rows] += np.where(stays, ticks[-1] + _TICKS[1], ticks[inside.argmin(axis=1)])
                rows = rows[stays]
                times[rows[times[rows] > until[rows]]] = np.inf
                rows = rows[np.isfinite(times[rows])]
                ticks = _TICKS
        return times

    def _is_near(self, carrier: Carrier, legs: AnyLegs) -> Array:
        matrices = self._view.poses.motion(carrier.root).at(legs.time)
        reach = legs.gather(lambda leg: leg.body.reach)
        size = length(transform_vector(np.abs(matrices), carrier.half_size)) + reach + SKIN
        return length(legs.location - transform_point(matrices, carrier.middle)) <= size

    def _inside(self, carrier: Carrier, legs: AnyLegs, paths: Paths, times: Array) -> Array:
        """Returns whether each body's box overlaps the carrier's, at `times` (B, N)."""
        rows = np.arange(len(legs)).repeat(times.shape[1])
        flat = times.ravel()
        space = inverse(self._view.poses.motion(carrier.root).at(flat))
        body = compose(space, affine(to_matrix(paths.rotations(rows, flat)), paths.locations(rows, flat)))
        half_size = transform_vector(np.abs(body), legs.gather(lambda leg: leg.body.half_size)[rows])
        radius = legs.gather(lambda leg: leg.body.radius)[rows, None]
        half_size += np.linalg.norm(space[..., :3], axis=2) * (radius + TOUCH)
        apart = np.abs(transform_point(body, legs.gather(lambda leg: leg.body.middle)[rows]) - carrier.middle)
        return (apart <= carrier.half_size + half_size).all(axis=1).reshape(times.shape)

    def _meet(
        self, legs: AnyLegs, paths: Paths, carriers: Sequence[Carrier], until: Array
    ) -> Work[tuple[Array, Array]]:
        """Returns whether each body touches its carrier, and whether it started on it or in it."""
        world = self._view.world
        masks = world.masks([CollisionFilter(meets=carrier.parts, scenery=False) for carrier in carriers])
        sweeper = Sweeper(world, paths, legs.bodies)
        contacts = yield from sweeper.sweep(legs.time, np.minimum(until, self._view.clock.end), masks)
        room, _ = sweeper.distances(np.arange(len(legs)), legs.time, np.full(len(legs), 2 * _RESTING), masks)
        within = room < _RESTING
        touches = contacts.collider >= 0
        hits = contacts.take(np.flatnonzero(touches))
        fronts = face_normals(world.corners(hits.collider, hits.triangle, hits.time))
        within[touches] |= dot(fronts, hits.normal) < 0
        return touches, within

    def sweep(self, legs: AnyLegs, paths: Paths, until: Array, scopes: Sequence[Scope]) -> Work[Contacts]:
        """Returns each body's first contact within its scope. Its carrier counts once it has left that."""
        world = self._view.world
        since = np.minimum(legs.time + legs.takeoff, np.maximum(until, legs.time))
        carriers, exits = yield from self._started_in(legs, paths, until)
        filters = cache(_filters)
        cases = zip(scopes, legs, carriers, strict=True)
        before, after = zip(*[filters(s, leg.meets, leg.target, c) for s, leg, c in cases], strict=True)
        sweeper = Sweeper(world, paths, legs.bodies)
        contacts = yield from sweeper.sweep(since, until, world.masks(before), legs.outside)
        until = np.minimum(until, contacts.time)
        if any(carriers) and (exits < until).any():
            later = yield from sweeper.sweep(exits, until, world.masks(after))
            rows = np.flatnonzero(later.time < contacts.time)
            contacts.put(rows, later.take(rows))
        return contacts

    def _started_in(
        self, legs: AnyLegs, paths: Paths, until: Array
    ) -> Work[tuple[list[Carrier | None], Array]]:
        """Returns the carrier or else the target that each body starts in, and when it has left that."""
        since = legs.time
        carriers = list(map(self.of, legs))
        exits = self._exit_times(legs, paths, carriers)
        targets = list(map(self._around_target, legs))
        target_exits = self._exit_times(legs, paths, targets)
        if len(rows := np.flatnonzero((target_exits > since) & (target_exits < until) & (exits <= since))):
            boxed = [carrier for row in rows if (carrier := targets[row])]
            _, within = yield from self._meet(legs.take(rows), paths.take(rows), boxed, target_exits[rows])
            for row in rows[within]:
                carriers[row] = targets[row]
                exits[row] = target_exits[row]
        return [c if inside else None for c, inside in zip(carriers, exits > since, strict=True)], exits

    def passed_through(self, legs: AnyLegs, paths: Paths, until: Array) -> Work[dict[int, str]]:
        """Returns, by row, the carriers that bodies were launched clear of and then flew through."""
        carriers = [None if leg.actor.is_fired else self.of(leg) for leg in legs]
        exits = np.minimum(self._exit_times(legs, paths, carriers), until)
        rows = np.flatnonzero(exits > legs.time)
        if not len(rows):
            return {}
        boxed = [carrier for row in rows if (carrier := carriers[row])]
        touches, within = yield from self._meet(legs.take(rows), paths.take(rows), boxed, exits[rows])
        return {int(rows[pick]): boxed[pick].root for pick in np.flatnonzero(touches & ~within)}


def _filters(
    scope: Scope, meets: CollisionFilter, target: Target | None, carrier: Carrier | None
) -> tuple[CollisionFilter, CollisionFilter]:
    """Returns the colliders that count from a body's launch, and those added once it leaves its carrier."""
    carrying = carrier.parts if carrier else frozenset()
    aimed_at = target.parts if target else frozenset()
    first = meets.without(carrying)
    later = CollisionFilter(meets=carrying, scenery=False)
    if scope is Scope.TARGET:
        return first.only(aimed_at), later.only(aimed_at)
    return (first, later) if scope is Scope.ALL else (first.without(aimed_at), later.without(aimed_at))
