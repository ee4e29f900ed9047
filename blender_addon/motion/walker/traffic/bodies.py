"""Which solid walkers are there on a tick, with their footprints and what they are able to do."""

from collections.abc import Sequence
from statistics import mode

import numpy as np

from ...collision.broad_phase import AabbTree
from ...core.actor import Actor
from ...core.view import View
from ...numeric.tables import put, take
from ...numeric.vectors import Array, dot, length
from ...tolerances import INSTANT, TINY
from ..controller.solid import Solids
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Walker
from .footprints import Footprints, separation

_LONG = 1.3  # A footprint that is more times as long as it is wide is no person's.
_BERTH = 0.2  # Half widths that a walker would like to have free to either side.
_INSIDE = 0.5  # Berths by which two overlap that are inside each other, and not merely touching.
_LYING = np.array([0.2, 0.6])  # Half the width and length that a fallen person may cover, by its height.
_ROLLING = 0.1  # The gradient by which level ground may rise between two walkers.


class Bodies(Stateful):
    """Pairs are two arrays of rows: a walker, and another."""

    STATE = "footprints", "speed", "_distance"

    def __init__(self, actors: Sequence[Actor[Walker]], view: View, solids: Solids) -> None:
        walkers = [actor.settings for actor in actors]
        self._solids = solids
        self.is_solid = np.array([walker.is_solid for walker in walkers])
        self.priority = np.array([walker.priority for walker in walkers])
        self.top_speed = np.array([walker.speed for walker in walkers])
        self.is_vehicle = np.array([walker.is_vehicle for walker in walkers])
        self.half_size = solids.half_size[:, :2] + solids.radius[:, None]
        wide, long = self.half_size.T
        self.is_long = long > _LONG * wide
        self.berth = _BERTH * wide
        space = np.array([walker.personal_space for walker in walkers])
        self.has_space = (space > 0) & ~self.is_vehicle
        is_round = (solids.half_size[:, :2].max(axis=1) <= solids.radius * (_LONG - 1)) | self.has_space
        self._radius = np.where(is_round & ~self.is_vehicle, self.half_size.min(axis=1), 0)
        # Between two people, Personal Space stands for the footprint, so that their arms may pass.
        self._is_person = self.has_space & ~self.is_long
        self._in_crowd = self._is_person & (self.priority == mode(self.priority[self.is_solid].tolist()))
        self._space = space

        self._appears = np.array([actor.start if actor.hides else -np.inf for actor in actors])
        self._dies = np.array([own_death(actor, view) for actor in actors])
        self.leaves_body = np.array([actor.remains or bool(actor.wreck) for actor in actors])
        self._falls = np.array([actor.remains for actor in actors]) & ~self.is_long
        self.is_present = np.ones(len(actors), bool)
        """Whether each row is where its walker is, and not a phase that is over or yet to come."""
        self.is_there = self.is_dead = self.is_minded = ~self.is_present
        self.footprints = Footprints(
            np.zeros((len(actors), 3)), np.zeros((len(actors), 2, 3)), *self._sizes()
        )
        self.speed = np.zeros(len(actors))
        """The speed ahead in the last tick."""
        self._distance = np.zeros(len(actors))

    def _sizes(self) -> tuple[Array, Array]:
        return self.half_size - self._radius[:, None], self._radius

    def alarms(self) -> list[Array]:
        return [self._appears, self._dies]

    def placed(self, rows: Array, feet: Array, axes: Array) -> Footprints:
        """Returns the footprints of living walkers at any feet, with any right and ahead (N, 2, 3)."""
        center = feet + (self._solids.middle[rows, :2, None] * axes).sum(axis=1)
        return Footprints(center, axes, *(column[rows] for column in self._sizes()))

    def update(self, stance: Stance, now: float) -> None:
        self._stance = stance
        self.is_dead = now > self._dies
        is_seen = (self._appears <= now + TICK) & (~self.is_dead | self.leaves_body)
        self.is_there = self.is_solid & self.is_present & is_seen
        self.is_minded = self.is_there & (~self._in_crowd | self.is_dead)
        """Whether others heed each walker by its footprint. A pair counts if either of the two is."""
        rows = np.flatnonzero(~self.is_dead)
        put(
            self.footprints,
            rows,
            self.placed(rows, stance.feet[rows], stance.axes[rows, :, :2].swapaxes(1, 2)),
        )
        fallen = self.is_dead & self._falls
        self.footprints.half_size[fallen] = np.outer(self._solids.reach[fallen, 1], _LYING)
        self.footprints.radius[fallen] = 0
        speed = ((stance.distance - self._distance) / TICK).clip(-self.top_speed, self.top_speed)
        self.speed = np.where(self.is_dead, 0, speed)
        self._distance = stance.distance

    def near(self, owners: Array, shapes: Footprints, margins: Array, asked: Array) -> tuple[Array, Array]:
        """Returns each pair of shapes that may meet, both ways round. One of the two must be `asked`."""
        reach = (length(shapes.half_size) + shapes.radius + margins)[:, None] * (1, 1, 1, 0)
        middles = np.insert(shapes.center, 3, 0, axis=1)
        lows, highs = middles - reach, middles + reach
        rows = np.flatnonzero(asked)
        first, second = AabbTree(lows, highs, np.arange(len(owners))).overlapping(lows[rows], highs[rows])
        first = rows[first]
        kept = (owners[first] != owners[second]) & ((first < second) | ~asked[second])
        kept &= length(middles[first] - middles[second]) < reach[first, 0] + reach[second, 0]
        first, second = first[kept], second[kept]
        kept = self._are_level(owners[first], owners[second])
        return np.append(first[kept], second[kept]), np.append(second[kept], first[kept])

    def _are_level(self, walker: Array, other: Array) -> Array:
        """Returns the pairs of which neither is above the other, as on a bridge."""
        stance = self._stance
        upness = dot(stance.normal, stance.up).clip(self._solids.steepest, 1)
        grade = np.sqrt(1 - upness**2) / np.maximum(upness, TINY) + _ROLLING
        offset = self.footprints.center[other] - self.footprints.center[walker]
        rise = dot(offset, stance.up[walker])
        slope = np.sqrt(np.maximum(dot(offset, offset) - rise**2, 0)) * np.maximum(
            grade[walker], grade[other]
        )
        return np.abs(rise) < self._solids.reach[np.where(rise > 0, walker, other), 1] + slope

    def gaps(self, walker: Array, other: Array) -> tuple[Array, Array]:
        """Returns the gap in each pair, and whether they are inside each other and so free to come apart."""
        gaps, _ = separation(take(self.footprints, walker), take(self.footprints, other))
        return gaps, gaps < -_INSIDE * np.minimum(self.berth[walker], self.berth[other])

    def inside_each_other(self) -> tuple[Array, Array]:
        rows = np.flatnonzero(self.is_there)
        first, second = self.near(rows, take(self.footprints, rows), np.zeros(len(rows)), rows >= 0)
        walker, other = rows[first], rows[second]
        apart = length(self.footprints.center[other] - self.footprints.center[walker])
        has_room = self._is_person[walker] & self._is_person[other] & (apart > self._space[walker] / 2)
        is_inside = self.gaps(walker, other)[1] & ~has_room
        return walker[is_inside], other[is_inside]


def own_death(actor: Actor[Walker], view: View) -> float:
    """Returns when a phase ends by its walker's destruction. One that a destruction begins does not."""
    death = view.death(actor.name)
    return np.inf if actor.cue and actor.start > death - INSTANT else death
