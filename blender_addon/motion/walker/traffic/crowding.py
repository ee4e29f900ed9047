"""Local avoidance between walkers with a Personal Space.

They steer aside early from the point of closest approach, queue behind each other, and at last are pushed
apart by position-based relaxation. A space, as a unit here, is the mean Personal Space of a pair.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...collision.broad_phase import AabbTree
from ...core.actor import Actor
from ...core.view import View
from ...numeric.quaternions import damp_fraction
from ...numeric.vectors import ASKEW, Array, clamp_length, cross, dot, expand, length, normalize, reject
from ...tolerances import TINY
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Walker
from .bodies import own_death

_MOST_NEIGHBORS = 9  # Each walker heeds this many, which bounds the cost in a dense crowd.
_RENEWAL = 4  # Ticks for which a walker keeps its neighbors.
_SIGHT = 8.0  # Spaces within which a walker sees others coming.
_BIAS = 0.2  # A walker sees others this many spaces to its left, so that two who meet head on both go right.
_EASE = 6.0  # The rate, for each second, at which a walker comes to steer aside.
_CLOSING_UP = 0.4  # Seconds in which a walker closes up to the one before it.
_SHUFFLE = 0.35  # The part of its pace that a walker keeps behind one bound elsewhere, so that no ring locks.
_IN_LINE = 0.985  # The least cosine between the directions of two who queue, unless they share a goal.
_TOUCH = 1.06  # Spaces within which two walkers touch.
_PRESS = 1.6  # Spaces within which two walkers are in one press.
_FILE = 0.5  # The least cosine between the directions of two in one file. Files that meet are as opposite.
_BEHIND = -0.7  # The most cosine between a walker's direction and that to one who is behind it.
_BACKING = 1.25  # Spaces from the one before it within which a walker that gives way steps back.
_PACKED = 0.62  # The radius of a gathering, in spaces, over the root of its number.
_FAN = 3.0  # Spaces from a gathering within which nobody queues.
_PATIENCE = 2.5  # Seconds for which a walker edges round a gathering, for a place nearer to the middle.
_PASSES = 6  # The most rounds of pushing apart in a tick.
_STANDING = 0.1  # A walker that goes at less than this part of its Speed does not give way.
_NUDGE = 1e-3  # Strides by which others must change a walker's step to have pushed it.
_ROOTED = 0.02  # How readily a walker that stands is pushed, beside one that walks.


class _Manner(NamedTuple):
    """How a walker gives way."""

    horizon: float
    """The seconds ahead in which it minds another."""
    berth: float
    """The spaces by which it would like to pass."""
    urge: float
    """How hard it steers aside at most, in paces."""


_TO_WALKING = _Manner(6.0, 2.4, 0.37)  # When both give way, an early, gentle swerve loses the least time.
_TO_STANDING = _Manner(2.0, 1.35, 1.3)


class Deference(NamedTuple):
    waits: Array
    """Whether each walker waits for a file that comes the other way."""
    steps_back: Array


class Crowding(Stateful):
    """Keeps apart walkers that share one clock. `bound_for` and `at` are places, as in the itinerary."""

    STATE = "_neighbors", "_swerve", "_velocity", "_edging", "_stood", "_influence", "_interacts", "is_pushed"

    def __init__(self, actors: Sequence[Actor[Walker]], view: View, ground: Ground) -> None:
        count = len(actors)
        self._space = np.array([actor.settings.personal_space for actor in actors])
        self._speed = np.array([actor.settings.speed for actor in actors])
        self._tall = ground.solids.reach[:, 1]
        self._appears = np.array([actor.start if actor.hides else -np.inf for actor in actors])
        self._dies = np.array([own_death(actor, view) for actor in actors])
        self.is_present = np.ones(count, bool)
        """Whether each row is where its walker is, and not a phase that is over or yet to come."""
        self.can_die = bool(view.mortals)
        self._neighbors = np.zeros((2, 0), int)
        self._walker, self._other = self._neighbors
        self._offsets = np.zeros((0, 3))
        self._gaps = np.zeros(0)
        self._swerve = np.zeros((count, 3))
        self._velocity = np.zeros((count, 3))
        self._edging = np.zeros(count)
        """The seconds for which each walker has touched the gathering at its goal."""
        self._stood = np.zeros(count)
        """Each walker's distance from its goal when it arrived."""
        self._to_gathering = np.zeros(count)
        self._interacts = np.zeros(count, bool)
        """Whether each walker has affected a neighbor on this tick, or been affected by one."""
        self._influence = np.full(count, -np.inf)
        self.is_pushed = np.zeros(count, bool)
        """Whether another walker has changed each one's last step."""

    @property
    def last_influence(self) -> Array:
        """The time from which each walker has had nothing to do with the others."""
        return np.where(self._interacts, np.inf, self._influence)

    def alarms(self) -> list[Array]:
        return [self._appears, self._dies]

    def hand_over(self, old: int, new: int) -> None:
        if self._space[new]:
            self._neighbors = np.where(self._neighbors == old, new, self._neighbors)
        self._velocity[new] = self._velocity[old]
        self._swerve[new] = self._swerve[old]

    def find_neighbors(self, stance: Stance, now: float, tick: int) -> None:
        """Finds this tick's pairs of a walker and another that it heeds. The other methods work on these."""
        if not tick % _RENEWAL:
            self._neighbors = self._nearest(stance.feet)
        if self.can_die:
            self._influence = np.where(self._interacts, np.inf, np.minimum(self._influence, now))
            self._interacts[:] = False
        is_there = (self._appears <= now + TICK) & (now <= self._dies) & self.is_present
        walker, other = self._neighbors
        offsets = stance.feet[other] - stance.feet[walker]
        rise = dot(offsets, stance.up[walker])
        pairs = np.flatnonzero(is_there[walker] & is_there[other] & (np.abs(rise) < self._tall[walker]))
        self._walker = walker[pairs]
        self._other = other[pairs]
        self._offsets = offsets[pairs] - stance.up[self._walker] * rise[pairs, None]
        self._gaps = (self._space[self._walker] + self._space[self._other]) / 2

    def _nearest(self, feet: Array) -> Array:
        """Returns the rows (2, pairs) of each walker that has a space, and of its nearest neighbors."""
        if not len(rows := np.flatnonzero((self._space > 0) & self.is_present)):
            return np.zeros((2, 0), int)
        reach = (self._space * _SIGHT / 2 + self._speed * _RENEWAL * TICK)[rows, None] * (1, 1, 1, 0)
        middles = np.insert(feet[rows], 3, 0, axis=1)
        tree = AabbTree(middles - reach, middles + reach, np.arange(len(rows)))
        walker, other = tree.overlapping(middles - reach, middles + reach)
        distances = length(middles[other] - middles[walker])
        order = np.argsort(walker + distances / (distances.max() + 1) - np.where(walker == other, 1e-9, 0))
        ranks = expand(np.bincount(walker))[1]
        kept = order[(ranks > 0) & (ranks <= _MOST_NEIGHBORS)]
        return rows[np.array([walker[kept], other[kept]])]

    def _note_interaction(self, pairs: Array) -> None:
        if self.can_die:
            self._interacts[self._walker[pairs]] = True
            self._interacts[self._other[pairs]] = True

    def _total(self, rows: Array, vectors: Array) -> Array:
        return np.stack([np.bincount(rows, axis, len(self._space)) for axis in vectors.T], 1, dtype=float)

    def _pressed(self) -> Array:
        pairs = np.flatnonzero(length(self._offsets) < _PRESS * self._gaps)
        self._note_interaction(pairs)
        return pairs

    def _least(self, values: Array, pairs: Array) -> Array:
        """Returns for each walker the least value among all that it is joined to by a chain of `pairs`."""
        least = values.copy()
        while len(reached := pairs[least[self._other[pairs]] < least[self._walker[pairs]]]):
            np.minimum.at(least, self._walker[reached], least[self._other[reached]])
        return least

    def spread(self, mask: Array) -> Array:
        """Returns the walkers in a mask, and all that are in one press with any of those."""
        return ~self._least(~mask, self._pressed())

    def close_up(self, stands: Array, may_join: Array) -> Array:
        """Returns the mask `stands`, with those that `may_join` and touch them, or touch each other."""
        pairs = self._pressed()
        touches = length(self._offsets[pairs]) < _TOUCH * self._gaps[pairs]
        return ~self._least(~stands, pairs[touches & may_join[self._walker[pairs]]])

    def give_way(self, direction: Array, is_halted: Array, goals: Array, left: Array) -> Deference:
        """Returns who gives way to whom, where walkers have halted each other.

        Of two files that meet, the order of their goals along a fixed line tells which goes first. Unlike
        nearness, that stays the same while one backs away. Of two that are wedged, the nearer goes first.
        """
        pairs = self._pressed()
        walker = self._walker[pairs]
        other = self._other[pairs]
        alike = dot(direction[walker], direction[other])
        ahead = dot(normalize(self._offsets[pairs]), direction[walker])
        is_close = length(self._offsets[pairs]) < _BACKING * self._gaps[pairs]

        ranks = self._least(dot(goals, ASKEW), pairs[alike > _FILE])
        is_opposed = (alike < -_FILE) & (ranks[other] != ranks[walker])
        loses = is_opposed & (ahead > 0) & (ranks[other] < ranks[walker])
        loses &= is_halted[walker] | is_halted[other]
        waits = ~self._least(~self._among(walker[loses]), pairs[(ahead > 0) & (alike > _FILE)])

        is_clogged = ~self.spread(direction.any(axis=1) & ~is_halted)
        is_wedged = is_clogged[walker] & is_halted[walker] & is_halted[other] & is_close & ~is_opposed
        is_wedged &= (ahead > _BEHIND) & (left[other] < left[walker])
        return Deference(waits, self._among(walker[is_wedged | (waits[walker] & is_close & (ahead > 0))]))

    def _among(self, rows: Array) -> Array:
        return np.bincount(rows, minlength=len(self._space)) > 0

    def have_gathered(self, bound_for: Array, at: Array, distances: Array, sought: Array) -> Array:
        """Returns the walkers that touch the group at their goal, or the walker that they have `sought`."""
        touching = np.flatnonzero(length(self._offsets) < _TOUCH * self._gaps)
        self._note_interaction(touching)
        walker = self._walker[touching]
        other = self._other[touching]
        touches, vies = np.zeros((2, len(at)), bool)
        touches[walker[(at[other] == bound_for[walker]) & (at[other] >= 0)]] = True
        vies[walker[bound_for[other] == bound_for[walker]]] = True

        rows = np.flatnonzero((at >= 0) & (self._space > 0) & self.is_present)
        self._stood = np.where(at < 0, distances, self._stood)
        gathered = np.bincount(at[rows], minlength=max(bound_for.max(), at.max()) + 2)
        nearest = np.full(len(gathered), np.inf)
        np.minimum.at(nearest, at[rows], self._stood[rows])
        packed = _PACKED * self._space * np.sqrt(gathered[bound_for] + 1)
        radii = np.hypot(nearest[bound_for], packed) + self._space / 2
        self._to_gathering = np.where(gathered[bound_for] > 0, distances - radii, np.inf)

        self._edging[touches] += TICK
        self._edging[at >= 0] = 0
        touches &= (self._to_gathering < 0) | (self._edging > _PATIENCE) | (at == bound_for)
        touches[walker[other == sought[walker]]] = True
        # Two walkers that vie for one spot would keep each other off it.
        return touches | (vies & (distances < _TOUCH * self._space))

    def avoid(self, stance: Stance, wanted: Array, bound_for: Array, at: Array, sought: Array) -> Array:
        """Returns velocities that keep clear of neighbors, from the `wanted` ones."""
        pace = length(wanted)
        direction = normalize(wanted)
        swerve = self._sidestep(stance, wanted, direction, bound_for, at, sought) * pace[:, None]
        self._swerve += (swerve - self._swerve) * damp_fraction(_EASE, TICK)
        self._queue(pace, direction, bound_for)
        return normalize(wanted + reject(self._swerve, stance.up)) * pace[:, None]

    def _sidestep(
        self, stance: Stance, wanted: Array, direction: Array, bound_for: Array, at: Array, sought: Array
    ) -> Array:
        """Returns each walker's urge to the side, summed over the neighbors that it would pass too near."""
        walker = self._walker
        other = self._other
        closing = wanted[walker] - self._velocity[other]
        walks = length(self._velocity[other]) > _STANDING * self._speed[other]
        horizon, berth, _ = np.where(walks[:, None], _TO_WALKING, _TO_STANDING).T
        seconds = (dot(self._offsets, closing) / np.maximum(dot(closing, closing), TINY)).clip(0, horizon)
        miss = self._offsets - closing * seconds[:, None]
        urge = np.maximum(1 - length(miss) / (berth * self._gaps), 0) * (1 - seconds / horizon)
        gathers = (at[other] >= 0) & (at[other] == bound_for[walker])
        joins = (gathers & (self._to_gathering[walker] < 0)) | (other == sought[walker])
        pairs = np.flatnonzero((urge > 0) & (seconds > 0) & ~joins)
        self._note_interaction(pairs)
        rows = walker[pairs]
        left = cross(stance.up[rows], direction[rows])
        sides = np.sign(dot(miss[pairs], left) + _BIAS * self._gaps[pairs])
        fanned = np.where(rows % 2, 2, -2)  # Walkers fan out to both sides of a gathering.
        urges = left * -(np.where(gathers[pairs], fanned, sides) * urge[pairs])[:, None]
        walking, standing = (
            clamp_length(self._total(rows[picks], urges[picks]), np.ones(1))
            for picks in (walks[pairs], ~walks[pairs])
        )
        return _TO_WALKING.urge * walking + _TO_STANDING.urge * standing

    def _queue(self, pace: Array, direction: Array, bound_for: Array) -> None:
        """Lowers the pace of each walker that is behind another going in much the same direction."""
        offsets = self._offsets
        mine = direction[self._walker]
        theirs = direction[self._other]
        ahead = dot(offsets, mine)
        aside_squared = dot(offsets, offsets) - ahead**2
        is_behind = (ahead > 0) & (aside_squared < self._gaps**2) & (dot(offsets, mine + theirs) > 0)
        shares_goal = bound_for[self._walker] == bound_for[self._other]
        is_in_line = dot(mine, theirs) > np.where(shares_goal, 0, _IN_LINE)
        queues = is_behind & is_in_line & (self._to_gathering[self._other] > _FAN * self._gaps)
        pairs = np.flatnonzero(queues)
        walker = self._walker[pairs]
        other = self._other[pairs]
        room = ahead[pairs] - _TOUCH * np.sqrt(self._gaps[pairs] ** 2 - aside_squared[pairs])
        allowed = np.maximum(dot(self._velocity[other], mine[pairs]), 0) + room / _CLOSING_UP
        least = np.where(shares_goal[pairs], 0, _SHUFFLE * pace[walker])
        allowed = np.maximum(allowed, least)
        self._note_interaction(pairs[allowed < pace[walker]])
        np.minimum.at(pace, walker, allowed)

    def separate(self, stance: Stance, steps: Array, may_move: Array) -> Array:
        """Returns this tick's level moves, changed so that no two walkers end up too near."""
        weights = np.where(may_move, np.where(steps.any(axis=1), 1, _ROOTED), 0)
        reach = self._gaps + 2 * TICK * (self._speed[self._walker] + self._speed[self._other])
        pairs = np.flatnonzero(length(self._offsets) < reach)
        walker = self._walker[pairs]
        other = self._other[pairs]
        offsets = self._offsets[pairs]
        gaps = self._gaps[pairs]
        shares = weights[walker] / np.maximum(weights[walker] + weights[other], TINY)
        moved = steps.copy()
        for _ in range(_PASSES):
            apart = offsets + moved[other] - moved[walker]
            depth = gaps - length(apart)
            if not len(close := np.flatnonzero(depth > 1e-4 * gaps)):
                break
            self._note_interaction(pairs[close])
            # Two walkers on one spot part sideways.
            sideways = stance.right[walker[close]] * np.sign(other - walker)[close, None]
            pushes = normalize(apart[close], sideways) * (depth * shares)[close, None]
            moved -= self._total(walker[close], pushes)
        most = np.maximum(self._speed * TICK, length(steps))
        moved *= np.minimum(most / np.maximum(length(moved), TINY), 1)[:, None]
        self._velocity = moved / TICK
        self.is_pushed = length(moved - steps) > _NUDGE * most
        return moved
