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
    """How near a turret is to having a target: each stands for passing the tests of those before."""

    GONE = 0
    OUT_OF_RANGE = 1
    OUT_OF_VIEW = 2
    PAST_LIMITS = 3
    HIDDEN = 4
    CLEAR = 5


class Glimpse(NamedTuple):
    """One look at a target. Of two, the better is the greater."""

    sight: Sight = Sight.GONE
    nearness: float = 0.0
    """Less the distance."""
    target: int = 0
    obstacle: str = ""


class Looks(NamedTuple):
    """A row for each of the targets that are `watched`, and a column for each tick."""

    watched: Array
    sights: Array
    distances: Array
    points: Array
    obstacles: Array
    """The collider in between, or -1."""


def _own(actor: Actor[Turret], mount: Mount, hierarchy: Hierarchy) -> frozenset[Posable]:
    """What a turret sees past: all that it turns, and the other barrels of its rig, which never stay put."""
    bones = actor.settings.bones
    is_ship = bones and actor.settings.base and actor.name in hierarchy.lineage(bones.rig)
    return hierarchy.all_parts(
        (mount.base, *(bones.barrels if bones else ()), *([] if is_ship else [actor.name]))
    )


class Sensor:
    """`tilts` says whether the gun has to point at a target, so that its pitch limits the sight too."""

    def __init__(self, actor: Actor[Turret], mount: Mount, tilts: bool, view: View) -> None:
        self._turret, self._mount, self._tilts, self._view = actor.settings, mount, tilts, view
        self.targets = [view.target(node) for node in actor.goals()]
        own = _own(actor, mount, view.hierarchy) | actor.ignore
        self._masks = view.world.masks([CollisionFilter(own | target.parts) for target in self.targets])
        self._lifespans = np.array([(target.since, target.until) for target in self.targets]).reshape(-1, 2)
        if self.targets:
            self._paths = view.paths(tuple(self.targets))

    def look(self, watched: Array, times: Array, frames: Array, angles: Array) -> Looks:
        turret, shape = self._turret, (len(watched), len(times))
        obstacles = np.full(shape, -1)
        if not len(watched):
            return Looks(watched, obstacles, np.zeros(shape), np.zeros((*shape, 3)), obstacles)
        points = self._paths.at(watched.repeat(len(times)), np.tile(times, len(watched))).reshape(*shape, 3)
        distances = length(offsets := points - frames[..., 3])
        since, until = self._lifespans[watched].T[..., None]
        is_there = (since <= times + INSTANT) & (times <= until)
        sights = is_there * (1 + (distances <= turret.range))
        if len(near := np.flatnonzero((sights == Sight.OUT_OF_VIEW).any(axis=1))):
            cone = swivel(*(angles[:, 2:] * (not turret.use_fixed_view)).T)[..., 1]
            in_view = angle(offsets[near], transform_vector(frames, cone)) <= turret.fov / 2 + _EDGE
            in_reach = self._within_limits(*self._mount.lay(frames, points[near]))
            sights[near] += (sights[near] == Sight.OUT_OF_VIEW) * in_view * (1 + in_reach)
        row, tick = np.nonzero(sights == Sight.HIDDEN)
        if len(row):
            muzzles = self._mount.muzzles(times, frames, angles[:, 0], angles[:, 1])[tick]
            lines = muzzles, points[row, tick], frames[tick, :, 2], times[tick]
            obstacles[row, tick] = self._view.world.obstruction(
                *lines, self._masks.take(watched[row])
            ).collider
            sights[row, tick] += obstacles[row, tick] < 0
        return Looks(watched, sights, distances, points, obstacles)

    def _within_limits(self, yaw: Array, pitch: Array) -> Array:
        turret = self._turret
        within = turret.turns_freely | ((yaw >= turret.yaw_min - _EDGE) & (yaw <= turret.yaw_max + _EDGE))
        if self._tilts:
            within &= (pitch >= turret.pitch_min - _EDGE) & (pitch <= turret.pitch_max + _EDGE)
        return within

    def glimpse(self, looks: Looks, row: int, tick: int) -> Glimpse:
        collider = looks.obstacles[row, tick]
        obstacle = self._view.whole(self._view.world.name(collider)) if collider >= 0 else ""
        sight, distance = Sight(looks.sights[row, tick]), looks.distances[row, tick]
        return Glimpse(sight, -distance, int(looks.watched[row]), obstacle)

    def best(self, looks: Looks) -> Glimpse:
        if not len(looks.watched):
            return Glimpse()
        merit = looks.sights - looks.distances / (1 + looks.distances)
        return self.glimpse(looks, *divmod(int(merit.argmax()), merit.shape[1]))

    def points(self, targets: Array, times: Array, otherwise: Array) -> Array:
        """Where some targets are, for those that are there."""
        if not self.targets:
            return otherwise
        there = (self._lifespans[targets, 0] <= times) & (times <= self._lifespans[targets, 1])
        return np.where(there[:, None], self._paths.at(targets, times), otherwise)

    def why_lost(self, glimpse: Glimpse) -> Cause:
        target = self.targets[glimpse.target]
        match glimpse.sight:
            case Sight.GONE:
                destroyed = self._view.death(target.name) <= target.until
                return causes.Lost(Loss.DESTROYED if destroyed else Loss.VANISHED)
            case Sight.OUT_OF_RANGE:
                return causes.Lost(Loss.OUT_OF_RANGE)
            case Sight.HIDDEN:
                return causes.LostBehind(glimpse.obstacle)
        return causes.Lost(Loss.OUT_OF_VIEW)

    def why_never_seen(self, best: Glimpse) -> Cause:
        target = self.targets[best.target].name
        match best.sight:
            case Sight.GONE:
                return causes.NeverThere(target)
            case Sight.OUT_OF_RANGE:
                return causes.NeverInRange(self._view.round_up(-best.nearness), target)
            case Sight.OUT_OF_VIEW:
                return causes.NeverInView(target)
            case Sight.PAST_LIMITS:
                return causes.NeverWithinLimits(target)
        return causes.AlwaysHidden(target, best.obstacle)
