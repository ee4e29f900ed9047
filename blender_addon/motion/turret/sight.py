"""What a turret sees, and why it does not."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..causes import Cause
from ..causes import turret as causes
from ..causes.turret import Loss
from ..collision.world import CollisionFilter
from ..core.actor import Actor
from ..core.hierarchy import Hierarchy
from ..core.view import View
from ..node import Posable
from ..numeric.vectors import Array, angle, length, transform_vector
from ..tolerances import INSTANT
from .mount import Mount, swivel
from .settings import Turret

_EDGE = 1e-6  # Radians. A target that is exactly on a limit or on the cone counts, despite rounding.


class Sight(IntEnum):
    """The first test that a target fails. The tests are made in this order, so a greater value is better."""

    GONE = 0
    OUT_OF_RANGE = 1
    OUT_OF_VIEW = 2
    PAST_LIMITS = 3
    HIDDEN = 4
    CLEAR = 5


class Sighting(NamedTuple):
    """One look at one target. The better of two compares greater."""

    sight: Sight = Sight.GONE
    minus_distance: float = 0.0
    target: int = 0
    obstacle: str = ""


class SightTable(NamedTuple):
    """Each array has a row for each target that is `watched`, and a column for each tick."""

    watched: Array
    sights: Array
    distances: Array
    points: Array
    obstacles: Array
    """The collider that hides the target, or -1."""


def _own_parts(actor: Actor[Turret], mount: Mount, hierarchy: Hierarchy) -> frozenset[Posable]:
    """Returns the parts that a turret sees past: all that it turns, and its rig's other moving barrels."""
    bones = actor.settings.bones
    is_hull = bones and actor.settings.base and actor.name in hierarchy.lineage(bones.rig)
    barrels = bones.barrels if bones else ()
    return hierarchy.all_parts((mount.base, *barrels, *([] if is_hull else [actor.name])))


class Sensor:
    def __init__(self, actor: Actor[Turret], mount: Mount, pitch_limits_sight: bool, view: View) -> None:
        self._turret = actor.settings
        self._mount = mount
        self._pitch_limits_sight = pitch_limits_sight
        self._view = view
        self.targets = [view.target(node) for node in actor.goals()]
        ignored = _own_parts(actor, mount, view.hierarchy) | actor.ignore
        self._masks = view.world.masks([CollisionFilter(ignored | target.parts) for target in self.targets])
        self._lifespans = np.array([(target.since, target.until) for target in self.targets]).reshape(-1, 2)
        if self.targets:
            self._paths = view.paths(tuple(self.targets))

    def look(self, watched: Array, times: Array, spaces: Array, angles: Array) -> SightTable:
        turret = self._turret
        shape = len(watched), len(times)
        obstacles = np.full(shape, -1)
        if not len(watched):
            return SightTable(watched, obstacles, np.zeros(shape), np.zeros((*shape, 3)), obstacles)
        points = self._paths.at(watched.repeat(len(times)), np.tile(times, len(watched))).reshape(*shape, 3)
        offsets = points - spaces[..., 3]
        distances = length(offsets)
        since, until = self._lifespans[watched].T[..., None]
        # Each test promotes the targets that pass it to failing the next one.
        sights = np.where(distances <= turret.range, Sight.OUT_OF_VIEW.value, Sight.OUT_OF_RANGE.value)
        sights[(times + INSTANT < since) | (times > until)] = Sight.GONE
        in_range = sights == Sight.OUT_OF_VIEW
        if len(near := np.flatnonzero(in_range.any(axis=1))):
            cone = swivel(*(np.zeros((2, len(times))) if turret.use_fixed_view else angles[:, 2:].T))[..., 1]
            in_view = angle(offsets[near], transform_vector(spaces, cone)) <= turret.fov / 2 + _EDGE
            in_limits = self._within_limits(*self._mount.angles_to(spaces, points[near]))
            promoted = np.where(in_limits, Sight.HIDDEN.value, Sight.PAST_LIMITS.value)
            sights[near] = np.where(in_range[near] & in_view, promoted, sights[near])
        row, tick = np.nonzero(sights == Sight.HIDDEN)
        if len(row):
            muzzles = self._mount.muzzles(times, spaces, angles[:, 0], angles[:, 1])[tick]
            obstacles[row, tick] = self._view.world.obstruction(
                muzzles, points[row, tick], spaces[tick, :, 2], times[tick], self._masks.take(watched[row])
            ).collider
            sights[row, tick] = np.where(obstacles[row, tick] < 0, Sight.CLEAR.value, Sight.HIDDEN.value)
        return SightTable(watched, sights, distances, points, obstacles)

    def _within_limits(self, yaw: Array, pitch: Array) -> Array:
        turret = self._turret
        within = turret.turns_freely | ((yaw >= turret.yaw_min - _EDGE) & (yaw <= turret.yaw_max + _EDGE))
        if self._pitch_limits_sight:
            within &= (pitch >= turret.pitch_min - _EDGE) & (pitch <= turret.pitch_max + _EDGE)
        return within

    def sighting(self, table: SightTable, row: int, tick: int) -> Sighting:
        collider = table.obstacles[row, tick]
        obstacle = self._view.whole(self._view.world.name(collider)) if collider >= 0 else ""
        sight = Sight(table.sights[row, tick])
        return Sighting(sight, -table.distances[row, tick], int(table.watched[row]), obstacle)

    def best(self, table: SightTable) -> Sighting:
        if not len(table.watched):
            return Sighting()
        merit = table.sights - table.distances / (1 + table.distances)
        return self.sighting(table, *divmod(int(merit.argmax()), merit.shape[1]))

    def points(self, targets: Array, times: Array, otherwise: Array) -> Array:
        """Returns where each of the targets is at its time, or `otherwise` if it is not there then."""
        if not self.targets:
            return otherwise
        there = (self._lifespans[targets, 0] <= times) & (times <= self._lifespans[targets, 1])
        return np.where(there[:, None], self._paths.at(targets, times), otherwise)

    def why_lost(self, sighting: Sighting) -> Cause:
        target = self.targets[sighting.target]
        match sighting.sight:
            case Sight.GONE:
                destroyed = self._view.death(target.name) <= target.until
                return causes.Lost(Loss.DESTROYED if destroyed else Loss.VANISHED)
            case Sight.OUT_OF_RANGE:
                return causes.Lost(Loss.OUT_OF_RANGE)
            case Sight.HIDDEN:
                return causes.LostBehind(sighting.obstacle)
        return causes.Lost(Loss.OUT_OF_VIEW)

    def why_never_seen(self, best: Sighting) -> Cause:
        target = self.targets[best.target].name
        match best.sight:
            case Sight.GONE:
                return causes.NeverThere(target)
            case Sight.OUT_OF_RANGE:
                return causes.NeverInRange(self._view.round_up(-best.minus_distance), target)
            case Sight.OUT_OF_VIEW:
                return causes.NeverInView(target)
            case Sight.PAST_LIMITS:
                return causes.NeverWithinLimits(target)
        return causes.AlwaysHidden(target, best.obstacle)
