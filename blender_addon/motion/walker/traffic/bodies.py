"""Which solid walkers are there on a tick, with their footprints and what they are able to do.

A liner keeps to its line, as it cannot step sideways: a vehicle, or a long body on a curve. Any other walker
is on foot.
"""

from collections.abc import Callable, Sequence
from statistics import mode
from typing import NamedTuple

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

_LONG = 1.3  # The most that a person's footprint is long, by its width.
_BERTH = 0.2  # Half widths that a walker would like to have free to either side.
_INSIDE = 0.5  # Berths by which two overlap that are inside each other, and not merely touching.
_LYING = np.array([0.2, 0.6])  # Half the width and length that a fallen person may cover, by its height.
_SHOULDERS = 0.24  # The width of a person without the arms, by the height.
_NEARLY_WIDE = 1.9  # Half widths from which a Personal Space is as good as the whole body.
_ROLLING = 0.1  # The gradient by which level ground may rise between two walkers.
_GAP = 0.5  # Half lengths by which a walker stops short.
_CRAWL = 0.05  # The part of its Speed below which a walker stands.


class Intent(NamedTuple):
    """What each walker would do with no traffic."""

    aim: Array
    """The level vector that its nose turns to."""
    pace: Array
    """This is below 0 in reverse."""
    left: Array
    """The distance to its goal."""
    halts: Array
    goal: Array
    keyed_turn: Array
    """The turn of a walker that is driven, and NaN for any other."""
    on_path: Array
    on_curve: Array
    is_rooted: Array
    """Whether it has been told to stand where it is, or just how to move."""
    is_timed: Array
    seeks: Callable[[Array, Array], Array]
    """Tells for pairs whether the other is the walker's goal, or has arrived at that."""
    path: Callable[[Array, Array], Array]
    """Gives points (N, K, 3) at distances (N, K) along the paths of some rows."""


class Roles(NamedTuple):
    """What each walker is to the others on one tick."""

    is_liner: Array
    can_step: Array
    """Whether it can step aside."""
    can_swerve: Array
    is_still: Array
    is_parked: Array
    """Whether it is still, and means to stay so."""


class Bodies(Stateful):
    """Pairs are two arrays of rows: a walker, and another."""

    STATE = "footprints", "speed", "turn", "_distance", "_turned", "is_there", "is_dead", "_are_inside"

    def __init__(
        self, actors: Sequence[Actor[Walker]], decks: Sequence[str], view: View, solids: Solids
    ) -> None:
        walkers = [actor.settings for actor in actors]
        self._solids = solids
        self.is_solid = np.array([walker.is_solid for walker in walkers])
        self.priority = np.array([walker.priority for walker in walkers])
        self.top_speed = np.array([walker.speed for walker in walkers])
        self.is_vehicle = np.array([walker.is_vehicle for walker in walkers])
        self.half_size = solids.footprint
        wide, long = self.half_size.T
        self.is_long = long > _LONG * wide
        self.berth = _BERTH * wide
        self.gap = _GAP * long
        self.crawl = _CRAWL * self.top_speed
        self.braking = np.array([walker.acceleration or np.inf for walker in walkers])
        self.curvature = np.array([1 / max(walker.turn_radius, TINY) for walker in walkers])
        space = np.array([walker.personal_space for walker in walkers])
        self.has_space = (space > 0) & ~self.is_vehicle
        is_round = (solids.half_size[:, :2].max(axis=1) <= solids.radius * (_LONG - 1)) | self.has_space
        self._radius = np.where(is_round & ~self.is_vehicle, self.half_size.min(axis=1), 0)
        # Between two people, Personal Space stands for the footprint, so that their arms may pass.
        self._is_person = (
            self.has_space
            & ~self.is_long
            & (space > np.minimum(_SHOULDERS * solids.reach[:, 1], _NEARLY_WIDE * wide))
        )
        self._in_crowd = self._is_person & (self.priority == mode(self.priority[self.is_solid].tolist()))
        self._space = space
        self._names = np.array([actor.name for actor in actors])
        self._decks = np.array(decks)
        self._riders = np.flatnonzero(self._decks != "")
        self._is_cued = np.array([bool(actor.cue) for actor in actors])

        self._appears = np.array([actor.start if actor.hides else -np.inf for actor in actors])
        self._dies = np.array([own_death(actor, view) for actor in actors])
        self.leaves_body = np.array([actor.remains or bool(actor.wreck) for actor in actors])
        self._falls = np.array([actor.remains for actor in actors]) & ~self.is_long
        self.is_present = np.ones(len(actors), bool)
        """Whether each row is where its walker is, and not a phase that is over or yet to come."""
        self.is_there = self.is_dead = self.is_minded = self._is_new = ~self.is_present
        self._are_inside = np.zeros(0, int)
        """The pairs, as numbers, that have been inside each other since one of the two came."""
        self.footprints = Footprints(
            np.zeros((len(actors), 3)), np.zeros((len(actors), 2, 3)), *self._sizes()
        )
        self.speed = np.zeros(len(actors))
        """The speed ahead in the last tick."""
        self.turn = np.zeros(len(actors))
        """The angle turned to the left in it."""
        self._distance, self._turned = np.zeros((2, len(actors)))

    def _sizes(self) -> tuple[Array, Array]:
        return self.half_size - self._radius[:, None], self._radius.copy()

    def alarms(self) -> list[Array]:
        return [self._appears, self._dies]

    @property
    def stride(self) -> Array:
        """The furthest that each walker can go in this tick."""
        return np.maximum(self.top_speed, np.abs(self.speed)) * TICK

    def hand_over(self, old: int, new: int) -> None:
        self._distance[new] = self._distance[old]
        self._turned[new] = self._turned[old]

    def placed(self, rows: Array, feet: Array, axes: Array) -> Footprints:
        """Returns the footprints of living walkers at any feet, with any right and ahead (N, 2, 3)."""
        center = feet + (self._solids.middle[rows, :2, None] * axes).sum(axis=1)
        return Footprints(center, axes, *(column[rows] for column in self._sizes()))

    def update(self, stance: Stance, now: float) -> None:
        self._stance = stance
        was_there = self.is_there & (self.is_dead == (now > self._dies))
        self.is_dead = now > self._dies
        rows = np.flatnonzero(~self.is_dead)
        put(
            self.footprints,
            rows,
            self.placed(rows, stance.feet[rows], stance.axes[rows, :, :2].swapaxes(1, 2)),
        )
        fallen = self.is_dead & self._falls
        self.footprints.half_size[fallen] = np.outer(self._solids.reach[fallen, 1], _LYING)
        self.footprints.radius[fallen] = 0
        self.speed = np.where(self.is_dead | ~self.is_present, 0, (stance.distance - self._distance) / TICK)
        self.turn = stance.turned - self._turned
        self._distance, self._turned = stance.distance.copy(), stance.turned.copy()

        is_seen = (self._appears <= now + TICK) & (~self.is_dead | self.leaves_body)
        self.is_there = self.is_solid & self.is_present & is_seen
        if len(self._riders):  # One that is on its deck is no part of the traffic.
            picks, decks = np.nonzero((self._decks[self._riders, None] == self._names) & self.is_there)
            self.is_there[self._riders[picks[self.gaps(self._riders[picks], decks) < 0]]] = False
        self._is_new = self.is_there & ~was_there
        self.is_minded = self.is_there & (~self._in_crowd | self.is_dead)
        """Whether others heed each walker by its footprint. A pair counts if either of the two is."""

    def roles(self, intent: Intent) -> Roles:
        is_liner = self.is_vehicle | (self.is_long & intent.on_curve)
        is_free = ~(intent.is_rooted | self.is_dead) & (self.top_speed > 0)
        is_still = np.abs(self.speed) <= self.crawl
        can_swerve = is_free & ~(is_liner & intent.on_curve) & (intent.pace > 0)
        is_parked = is_still & ((intent.pace == 0) | self.is_dead)
        return Roles(is_liner, is_free & ~is_liner, can_swerve, is_still, is_parked)

    def braking_distance(self, speed: Array) -> Array:
        return speed**2 / (2 * self.braking)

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
        walker, other = owners[first], owners[second]
        kept = self._are_level(walker, other)
        if len(self._riders):  # A rider meets its deck as ground.
            kept &= (self._decks[walker] != self._names[other]) & (self._decks[other] != self._names[walker])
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

    def gaps(self, walker: Array, other: Array) -> Array:
        return separation(take(self.footprints, walker), take(self.footprints, other))[0]

    def are_inside(self, walker: Array, other: Array, gaps: Array) -> Array:
        """Returns the pairs that have overlapped since one of the two came or fell, and must pass to part."""
        numbers = walker * len(self.gap) + other
        is_inside = (gaps < 0) & (
            self._is_new[walker] | self._is_new[other] | np.isin(numbers, self._are_inside)
        )
        self._are_inside = numbers[is_inside]
        return is_inside

    def starting_inside(self) -> dict[int, int]:
        """Returns each walker that has come into the scene inside another on this tick, with one such."""
        starts = self._is_new & ~(self._is_cued | self.is_dead) & (self._decks == "")
        if not starts.any():
            return {}
        rows = np.flatnonzero(self.is_there)
        first, second = self.near(rows, take(self.footprints, rows), np.zeros(len(rows)), starts[rows])
        walker, other = rows[first], rows[second]
        apart = length(self.footprints.center[other] - self.footprints.center[walker])
        has_room = self._is_person[walker] & self._is_person[other] & (apart > self._space[walker] / 2)
        is_inside = (self.gaps(walker, other) < -_INSIDE * self.berth[walker]) & ~has_room
        is_inside &= starts[walker] & ((walker > other) | ~starts[other])
        return dict(zip(walker[is_inside].tolist(), other[is_inside].tolist(), strict=True))


def own_death(actor: Actor[Walker], view: View) -> float:
    """Returns when a phase ends by its walker's destruction. One that a destruction begins does not."""
    death = view.death(actor.name)
    return np.inf if actor.cue and actor.start > death - INSTANT else death
