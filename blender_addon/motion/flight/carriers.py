"""What a body passes through at first: whatever carries it, and a target that it starts in."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from itertools import starmap

import numpy as np

from ..collision.contacts import Contacts
from ..collision.sweep import Sweeper
from ..collision.triangles import face_normals
from ..collision.world import CollisionFilter
from ..core.view import View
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

_TICKS = np.arange(60) / 120  # A body is checked against the box so often, half a second at a time.
_RESTING = 2 * SKIN  # A body that starts this near to its carrier is on it.


class Scope(Enum):
    """What a sweep looks for, of all that a body can meet."""

    ALL = auto()
    TARGET = auto()
    OBSTACLES = auto()


def _filters(
    scope: Scope, meets: CollisionFilter, target: frozenset[str], carrier: frozenset[str]
) -> tuple[CollisionFilter, CollisionFilter]:
    """What counts for a body from its launch on, and what else once it has left its carrier."""
    first, later = meets.without(carrier), CollisionFilter(meets=carrier, scenery=False)
    if scope is Scope.TARGET:
        return first.only(target), later.only(target)
    return (first, later) if scope is Scope.ALL else (first.without(target), later.without(target))


@dataclass(frozen=True, eq=False)
class Carrier:
    """The objects `parts`, inside a box in the space of the object `root`."""

    root: str
    parts: frozenset[str]
    middle: Array
    half_size: Array


class Carriers:
    def __init__(self, view: View) -> None:
        self._view = view
        self._parts: dict[tuple[str, tuple[str, ...], CollisionFilter], tuple[frozenset[str], bool]] = {}
        self._made: dict[tuple[str, frozenset[str], float], Carrier] = {}
        self._root = cache(self._highest_solid)

    def of(self, leg: AnyLeg) -> Carrier | None:
        view, actor = self._view, leg.actor
        gun, planets = actor.owner if actor.is_fired else "", actor.planet_names()
        if not (root := self._root(actor.launcher or gun or ParentSpace(actor.name), planets) or gun):
            return None
        if (key := (root, planets, leg.meets)) not in self._parts:
            counting = view.blockers.difference(leg.meets.passes) | leg.meets.meets
            parts = (view.hierarchy.descendants(root) & counting).difference(planets)
            self._parts[key] = parts, view.shapes.rigid(root, parts)
        return self._boxed(root, *self._parts[key], actor.start)

    def _highest_solid(self, node: Node, planets: tuple[str, ...]) -> str:
        view, above = self._view, reversed(self._view.hierarchy.lineage(node))
        return next(
            (n for n in above if n not in planets and (n in view.rigs or view.shapes.colliders([n]))), ""
        )

    def target(self, leg: AnyLeg) -> Carrier | None:
        if leg.target and leg.target.solid and leg.target.name not in leg.actor.planet_names():
            if (key := (leg.target.name, (), CollisionFilter(scenery=False))) not in self._parts:
                self._parts[key] = (
                    leg.target.parts,
                    self._view.shapes.rigid(leg.target.name, leg.target.parts),
                )
            return self._boxed(leg.target.name, *self._parts[key], leg.actor.start)
        return None

    def _boxed(self, root: str, parts: frozenset[str], rigid: bool, time: float) -> Carrier | None:
        if (key := (root, parts, 0.0 if rigid else time)) not in self._made and parts:
            self._made[key] = Carrier(root, parts, *self._view.shapes.box(root, parts, time))
        return self._made.get(key)

    def leaving(self, legs: AnyLegs, paths: Paths, carriers: Sequence[Carrier | None]) -> Array:
        """When each body is first out of its carrier's box: at its launch without one, or never."""
        times, until = legs.time, np.minimum(legs.until, self._view.clock.end)
        carried: dict[Carrier, list[int]] = {}
        for row, carrier in enumerate(carriers):
            if carrier:
                carried.setdefault(carrier, []).append(row)
        for carrier, members in carried.items():
            rows, ticks = np.array(members), _TICKS[:1]
            rows = rows[self._is_near(carrier, legs.take(rows), times[rows])]  # Most are out from the start.
            while len(rows):
                inside = self._inside(carrier, legs.take(rows), paths.take(rows), times[rows, None] + ticks)
                stays = inside.all(axis=1)
                times[rows] += np.where(stays, ticks[-1] + _TICKS[1], ticks[inside.argmin(axis=1)])
                rows, ticks = rows[stays], _TICKS
                times[rows[times[rows] > until[rows]]] = np.inf
                rows = rows[np.isfinite(times[rows])]
        return times

    def _is_near(self, carrier: Carrier, legs: AnyLegs, times: Array) -> Array:
        matrices = self._view.poses.motion(carrier.root).at(times)
        reach = legs.each(lambda leg: leg.body.reach)
        size = length(transform_vector(np.abs(matrices), carrier.half_size)) + reach + SKIN
        return length(legs.location - transform_point(matrices, carrier.middle)) <= size

    def _inside(self, carrier: Carrier, legs: AnyLegs, paths: Paths, times: Array) -> Array:
        rows, flat = np.arange(len(legs)).repeat(times.shape[1]), times.ravel()
        space = inverse(self._view.poses.motion(carrier.root).at(flat))
        body = compose(space, affine(to_matrix(paths.rotations(rows, flat)), paths.locations(rows, flat)))
        half_size = transform_vector(np.abs(body), legs.each(lambda leg: leg.body.half_size)[rows])
        radius = legs.each(lambda leg: leg.body.radius)[rows, None]
        half_size += np.linalg.norm(space[..., :3], axis=2) * (radius + TOUCH)
        apart = np.abs(transform_point(body, legs.each(lambda leg: leg.body.middle)[rows]) - carrier.middle)
        return (apart <= carrier.half_size + half_size).all(axis=1).reshape(times.shape)

    def met(
        self, legs: AnyLegs, paths: Paths, carriers: Sequence[Carrier], until: Array
    ) -> Work[tuple[Contacts, Array]]:
        """Each body's first contact with its carrier alone, and whether it started on or in it."""
        world = self._view.world
        masks = world.masks([CollisionFilter(meets=carrier.parts, scenery=False) for carrier in carriers])
        sweeper, since = Sweeper(world, paths, legs.bodies), legs.time
        contacts = yield from sweeper.sweep(since, np.minimum(until, self._view.clock.end), masks)
        room, _ = sweeper.distances(np.arange(len(legs)), since, np.full(len(legs), 2 * _RESTING), masks)
        within = room < _RESTING
        hit = np.flatnonzero(contacts.collider >= 0)
        fronts = face_normals(
            world.corners(contacts.collider[hit], contacts.triangle[hit], contacts.time[hit])
        )
        within[hit] |= dot(fronts, contacts.normal[hit]) < 0
        return contacts, within

    def sweep(self, legs: AnyLegs, paths: Paths, until: Array, scopes: Sequence[Scope]) -> Work[Contacts]:
        """Each body's first contact within its scope, with its carrier left out until it has left that."""
        world, since = self._view.world, legs.time
        held, leaves = yield from self._passed_at_first(legs, paths, until)
        cases = [
            (scope, leg.meets, leg.target.parts if leg.target else frozenset(), parts)
            for scope, leg, parts in zip(scopes, legs, held, strict=True)
        ]
        before, after = zip(*starmap(cache(_filters), cases), strict=True)
        sweeper = Sweeper(world, paths, legs.bodies)
        contacts = yield from sweeper.sweep(
            since, until, world.masks(before), legs.each(lambda leg: leg.outside)
        )
        if any(held) and (leaves < np.minimum(until, contacts.time)).any():
            later = yield from sweeper.sweep(leaves, np.minimum(until, contacts.time), world.masks(after))
            rows = np.flatnonzero(later.time < contacts.time)
            contacts.put(rows, later.take(rows))
        return contacts

    def _passed_at_first(
        self, legs: AnyLegs, paths: Paths, until: Array
    ) -> Work[tuple[list[frozenset[str]], Array]]:
        """What each body starts in, which is its carrier or else its target, and when it has left that."""
        since, carriers = legs.time, [self.of(leg) for leg in legs]
        leaves = self.leaving(legs, paths, carriers)
        targets = [None if leg.time > leg.actor.start else self.target(leg) for leg in legs]
        out = self.leaving(legs, paths, targets)
        if len(rows := np.flatnonzero((out > since) & (out < until) & (leaves <= since))):
            boxed = [carrier for row in rows if (carrier := targets[row])]
            _, within = yield from self.met(legs.take(rows), paths.take(rows), boxed, out[rows])
            for row in rows[within]:
                carriers[row], leaves[row] = targets[row], out[row]
        inside = zip(carriers, leaves > since, strict=True)
        return [carrier.parts if carrier and late else frozenset() for carrier, late in inside], leaves

    def passed_through(self, legs: AnyLegs, paths: Paths, until: Array) -> Work[dict[int, str]]:
        """By row, the carriers that bodies were launched clear of and then went through."""
        carriers = [None if leg.actor.is_fired else self.of(leg) for leg in legs]
        leaves = np.minimum(self.leaving(legs, paths, carriers), until)
        rows = np.flatnonzero(leaves > legs.time)
        if not len(rows):
            return {}
        boxed = [carrier for row in rows if (carrier := carriers[row])]
        contacts, within = yield from self.met(legs.take(rows), paths.take(rows), boxed, leaves[rows])
        through = (contacts.collider >= 0) & ~within
        return {int(rows[each]): boxed[each].root for each in np.flatnonzero(through)}
