"""The rules of the road: who brakes for whom, who steps aside, and who goes round.

Each walker brakes for any body in its lane. Where two lanes cross, the one of lower rank stops short of the
other's. Ranks are a strict order, and first come is first served, so somebody can always go. A liner is a
walker that cannot step sideways: a vehicle, or a long body on a curve.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...core.actor import Actor
from ...core.view import View
from ...numeric.tables import take
from ...numeric.vectors import Array, argmin_by, dot, length, normalize
from ...tolerances import TINY
from ..controller.solid import Solids
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Walker
from .bodies import Bodies
from .conflicts import ALIKE, Conflicts, Overlap
from .contacts import Contacts
from .footprints import separation
from .lanes import LEGS, Lanes, arcs, lay
from .swerves import Swerves

_REACTION = 0.4  # Seconds of its pace that a liner keeps free before it.
_STRIDE = 0.15  # The same for any other walker.
_HARD = 2.5  # How many times its Acceleration a walker can brake if it has to.
_FORESIGHT = 1.5  # Seconds of its pace, beyond its braking distance, that a lane is long.
_LEAST_LANE = 6  # Half lengths that a liner's lane has beside that, so that it spans a whole crossing.
_WARNING = 3.5  # Seconds before a liner comes from which those on foot keep out of its lane.
_GAP = 0.5  # Half lengths that a walker stops short by.
_BOX = 3  # Half lengths before a liner's stop within which it would stand in a lane that crosses its own.
_CRAWL = 0.05  # The part of its Speed below which a walker stands.
_CROSSES = 0.4  # The least sine between a lane and the way of a person who is crossing it.
_HASTE = 0.8  # The part of the time until a liner comes in which a person must be across.
_PATIENCE = 1.0  # Seconds for which a liner is held in a deadlock before it backs off.
_RETREAT = 1.5  # Seconds for which it backs off.
_BACKING = 0.25  # Its pace then, by its Speed.
_RING = 8  # The most walkers in a deadlock that is noticed.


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
    at_wall: Array
    seeks: Callable[[Array, Array], Array]
    """Tells for pairs whether the other is the walker's goal, or has arrived at that."""
    path: Callable[[Array, Array], Array]
    """Gives points (N, K, 3) at distances (N, K) along the paths of some rows."""


class Advice(NamedTuple):
    aim: Array
    pace: Array
    """This has no sign."""
    is_diverted: Array
    """Whether the aim is another than was intended."""
    backs_off: Array
    is_slowed: Array


class Traffic(Stateful):
    STATE = (
        *("bodies", "_swerves", "_ticket", "_room", "_held", "_retreat", "_escape"),
        *("blocker", "last_blocker", "has_joined", "_influence"),
    )

    def __init__(self, actors: Sequence[Actor[Walker]], view: View, solids: Solids) -> None:
        count = len(actors)
        self.bodies = bodies = Bodies(actors, view, solids)
        self._swerves = Swerves(bodies)
        self._braking = np.array([actor.settings.acceleration or np.inf for actor in actors])
        self._curvature = np.array([1 / max(actor.settings.turn_radius, TINY) for actor in actors])
        self._gap = _GAP * bodies.half_size[:, 1]
        self._is_liner = bodies.is_vehicle
        self._can_step = ~bodies.is_vehicle
        self._contacts: Contacts | None = None
        self._ticket = np.full(count, np.inf)
        """When each liner came to the crossing that it is at."""
        self._room = np.full(count, np.inf)
        """How far each walker may go before it has to stand."""
        self._held = np.zeros(count)
        """The seconds for which it has stood for its `blocker`."""
        self._retreat = np.zeros(count)
        self._escape = np.zeros((count, 3))
        """The way out of a lane, for each walker that steps aside."""
        self.blocker = np.full(count, -1)
        """The row that slows each walker on this tick, or -1."""
        self.last_blocker = np.full(count, -1)
        self.has_joined = np.zeros(count, bool)
        """Whether each walker is as near as it can get to one that it `seeks`."""
        self._influence = np.full(count, -np.inf)

    @property
    def last_influence(self) -> Array:
        """The time from which each walker has had nothing to do with the others. A body never stops."""
        return np.where(self.bodies.leaves_body & self.bodies.is_solid, np.inf, self._influence)

    @property
    def is_held(self) -> Array:
        return self._held > _PATIENCE

    def held_for_good(self, row: int) -> int:
        """Returns the row that holds a walker up, unless the one at the head of that queue is going."""
        head = row
        for _ in self._held:
            if not self._held[head] or self.blocker[head] < 0:
                break
            head = self.blocker[head]
        return int(self.blocker[row]) if self.is_held[row] and abs(self.bodies.speed[head]) < TINY else -1

    @property
    def hardest_pace(self) -> Array:
        """The pace from which each walker can just stop short of a touch."""
        return _safe_pace(_HARD * self._braking, self._room + self._gap / 2, TICK)

    def advise(self, stance: Stance, intent: Intent) -> Advice:
        """Returns what each walker should do on this tick. The bodies must be up to date."""
        bodies = self.bodies
        self._is_liner = is_liner = bodies.is_vehicle | (bodies.is_long & intent.on_curve)
        self._can_step = ~(is_liner | intent.is_rooted | bodies.is_dead) & (bodies.top_speed > 0)
        self._retreat = np.maximum(self._retreat - TICK, 0)
        backs_off = self._retreat > 0
        wanted = np.where(bodies.is_dead, 0, np.abs(intent.pace))
        straight = normalize(intent.aim, stance.ahead)
        way = self._swerves.turned(straight, stance.up, intent.left, intent.at_wall)
        escapes = self._escape.any(axis=1)
        way = np.where(escapes[:, None], self._escape, way)
        is_diverted = escapes | (self._swerves.side != 0)
        pace = np.select([escapes, backs_off], [bodies.top_speed, _BACKING * bodies.top_speed], wanted)
        reverses = backs_off | (intent.pace < 0) | (is_liner & (bodies.speed < -_CRAWL * bodies.top_speed))

        lanes = self._lay(stance, intent, way, pace, np.where(reverses, -1, 1), is_diverted | backs_off)
        conflicts = Conflicts(bodies, lanes)
        walker, other = conflicts.walker, conflicts.other
        self._influence[walker] = stance.time[walker] + 2 * TICK
        apart = conflicts.is_apart
        self._contacts = Contacts(bodies, stance, walker[apart], other[apart], conflicts.gaps[apart])

        ahead = conflicts.with_bodies()
        is_parked = (wanted == 0) & (np.abs(bodies.speed) <= _CRAWL * bodies.top_speed)
        outranks = self._outranks(walker, other, intent.is_timed)
        to_body = self._room_before_bodies(walker, other, ahead)
        claim = self._claims(conflicts, pace, ahead, to_body, is_parked)
        to_claim = self._room_before_claims(stance, conflicts, claim, ahead, outranks)
        self._step_aside(conflicts, claim, outranks, straight * wanted[:, None], wanted)

        rooms = np.minimum(to_body, to_claim)
        nearest = argmin_by(walker, rooms)
        self._room = np.full(len(pace), np.inf)
        self._room[walker[nearest]] = rooms[nearest]
        limit = _safe_pace(self._braking, self._room, np.where(is_liner, _REACTION, _STRIDE))
        limit[self._room < bodies.berth / 4] = 0
        is_slowed = limit < pace
        stands = (is_slowed & (limit < _CRAWL * bodies.top_speed)) | (self._held > 0) & (
            self.blocker >= 0
        ) & (np.abs(bodies.speed) < TINY)
        self._held = np.where(stands & (pace > 0), self._held + TICK, 0)
        self.blocker = np.where(stands, self.blocker, -1)
        slowed = nearest[is_slowed[walker[nearest]]]
        self.blocker[walker[slowed]] = self.last_blocker[walker[slowed]] = other[slowed]

        is_sought = intent.seeks(walker, other)
        self._note_joined(walker[is_sought & (to_body < bodies.berth[walker])], intent)
        self._go_round(conflicts, intent, ahead, claim, outranks, is_parked, is_sought)
        sight = np.maximum(length(intent.aim), TINY)[:, None]
        aim = np.where(is_diverted[:, None], way * _LEAST_LANE * bodies.half_size[:, 1:], straight * sight)
        return Advice(aim, np.minimum(pace, limit), is_diverted, backs_off, is_slowed)

    def slide(self, steps: Array, turn: Array, may_move: Array) -> Array:
        assert self._contacts
        return self._contacts.slide(steps, turn, self._can_step & may_move)

    def stop(self, steps: Array, turn: Array) -> Array:
        """Returns the walkers that must stand on this tick, as their moves would end in another."""
        assert self._contacts
        blocker = self._contacts.stopped(steps, turn)
        stops = blocker >= 0
        self.blocker[stops] = self.last_blocker[stops] = blocker[stops]
        self._held[stops] = np.maximum(self._held[stops], TICK)
        return stops

    def _stopping(self, speed: Array) -> Array:
        return speed**2 / (2 * self._braking)

    def _lay(
        self, stance: Stance, intent: Intent, way: Array, pace: Array, gear: Array, strays: Array
    ) -> Lanes:
        bodies = self.bodies
        speed = np.maximum(pace, np.abs(bodies.speed))
        reach = self._stopping(speed) + _FORESIGHT * speed
        reach += np.where(self._is_liner, _LEAST_LANE * bodies.half_size[:, 1], 2 * self._gap)
        reach = np.where(intent.halts & ~strays, np.minimum(reach, intent.left), reach)
        reach = np.where((speed > TINY) & ~bodies.is_dead, reach, 0)
        rows = np.flatnonzero(self._is_liner & bodies.is_there & (reach > 0))
        distances = np.outer(reach[rows], np.arange(1, LEGS + 1) / LEGS)
        is_driven = ~np.isnan(intent.keyed_turn)
        keyed = np.minimum(np.abs(intent.keyed_turn) / np.maximum(pace * TICK, TINY), self._curvature)
        turn = np.where(is_driven, np.sign(intent.keyed_turn) * np.pi, stance.bearings(way))
        curvature = np.where(is_driven, keyed, self._curvature)
        points = arcs(stance, rows, distances, curvature[rows], turn[rows], gear[rows])
        if len(picks := np.flatnonzero((intent.on_path & ~strays)[rows])):
            points[picks] = intent.path(rows[picks], distances[picks])
        return lay(bodies, stance, reach, way * np.where(is_driven, gear, 1)[:, None], gear, rows, points)

    def _outranks(self, walker: Array, other: Array, is_timed: Array) -> Array:
        """Returns the pairs in which the other has the right of way over the walker."""
        order = np.lexsort(
            [-np.arange(len(is_timed)), -self._ticket, self._is_liner, is_timed, self.bodies.priority]
        )
        ranks = np.argsort(order)
        return ranks[other] > ranks[walker]

    def _room_before_bodies(self, walker: Array, other: Array, ahead: Overlap) -> Array:
        """Returns how far each walker may go for the other's body, once that has braked too.

        Two on foot slide past each other, so they need not brake.
        """
        speed = self.bodies.speed[other] * ahead.along
        braking = np.maximum(self._braking[other], np.where(speed > 0, self._braking[walker], 0))
        room = ahead.distance - self._gap[walker] + speed * np.abs(speed) / (2 * braking)
        return np.where(self._is_liner[walker] | self._is_liner[other], np.maximum(room, 0), np.inf)

    def _claims(
        self, conflicts: Conflicts, pace: Array, ahead: Overlap, to_body: Array, is_parked: Array
    ) -> Overlap:
        """Returns where each walker would enter the other's claim: as much of its lane as that can use."""
        bodies = self.bodies
        walker, other = conflicts.walker, conflicts.other
        usable = np.where(pace > 0, np.inf, 0)
        queues = self._is_liner[other] & (is_parked[other] | (ahead.along > ALIKE))
        np.minimum.at(usable, walker[queues], to_body[queues])
        # Those on foot go while a liner waits for another, but not while it waits for them.
        waits = (self.blocker >= 0) & ~self._can_step[self.blocker]
        soon = np.minimum(np.where(waits, self._room, np.inf), _WARNING * pace + self._gap)
        on_foot = ~self._is_liner[walker]
        claimed = np.where(on_foot, np.minimum(soon, usable)[other], usable[other])
        is_moot = on_foot & ~self._is_liner[other] & (bodies.priority[walker] == bodies.priority[other])
        claimed[is_moot | (claimed < self._gap[other] / 2)] = 0
        margins = bodies.berth[other] + np.where(on_foot, 5 * bodies.berth[walker], bodies.berth[walker])
        return conflicts.with_claims(claimed, margins)

    def _room_before_claims(
        self, stance: Stance, conflicts: Conflicts, claim: Overlap, ahead: Overlap, outranks: Array
    ) -> Array:
        """Returns how far each walker may go before it has to give way to the other."""
        walker, other, reverse = conflicts.walker, conflicts.other, conflicts.reverse
        are_liners = self._is_liner[walker] & self._is_liner[other]
        # One that is behind another, or meets it head on, goes by the body instead.
        crosses = np.isfinite(claim.distance) & ~(are_liners & (claim.along < -ALIKE))
        crosses &= ~(are_liners & (np.isfinite(ahead.distance) | np.isfinite(ahead.distance[reverse])))
        at_crossing = np.bincount(walker[crosses & are_liners], minlength=len(self._room)) > 0
        self._ticket = np.where(at_crossing, np.minimum(self._ticket, stance.time), np.inf)

        is_in = claim.distance <= self._stopping(self.bodies.speed)[walker] / _HARD
        # One on foot who is in a lane does not stop there for the next, or two could hold up two cars.
        is_in |= (np.bincount(walker[claim.distance == 0], minlength=len(self._room)) > 0)[
            walker
        ] & self._can_step[walker]
        gives_way = crosses & ~is_in & (outranks | (are_liners & is_in[reverse]))
        stop = np.full(len(self._room), np.inf)
        np.minimum.at(stop, walker[gives_way], claim.distance[gives_way])
        box = stop[walker] - _BOX * self.bodies.half_size[walker, 1]
        gives_way |= crosses & are_liners & ~is_in & (claim.distance > box)
        return np.where(gives_way, np.maximum(claim.distance - self._gap[walker], 0), np.inf)

    def _step_aside(
        self, conflicts: Conflicts, claim: Overlap, outranks: Array, velocity: Array, wanted: Array
    ) -> None:
        """Sends those on foot out of a liner's lane by the nearer side, unless they get across in time."""
        bodies = self.bodies
        walker, other = conflicts.walker, conflicts.other
        pairs = np.flatnonzero(
            (claim.distance == 0) & outranks & self._can_step[walker] & self._is_liner[other]
        )
        walker, other = walker[pairs], other[pairs]
        self._escape = np.zeros(self._escape.shape)
        right = conflicts.lanes.footprint.axes[claim.leg[pairs], 0]
        aside = dot(
            bodies.footprints.center[walker] - conflicts.lanes.footprint.center[claim.leg[pairs]], right
        )
        across = dot(velocity[walker], right)
        to_go = bodies.half_size[other, 0] + bodies.half_size[walker, 0] - aside * np.sign(across)
        gaps = conflicts.gaps[pairs]
        is_in_time = to_go * np.abs(bodies.speed[other]) < _HASTE * gaps * np.abs(across)
        is_crossing = (np.abs(across) > _CROSSES * wanted[walker]) & is_in_time
        picks = np.flatnonzero(~is_crossing)
        picks = picks[argmin_by(walker[picks], gaps[picks])]
        self._escape[walker[picks]] = right[picks] * np.copysign(1, aside[picks])[:, None]

    def _note_joined(self, rows: Array, intent: Intent) -> None:
        assert self._contacts
        walker, other = self._contacts.touching()
        self.has_joined = np.zeros(len(self.has_joined), bool)
        self.has_joined[rows] = self.has_joined[walker[intent.seeks(walker, other)]] = True

    def _go_round(
        self,
        conflicts: Conflicts,
        intent: Intent,
        ahead: Overlap,
        claim: Overlap,
        outranks: Array,
        is_parked: Array,
        is_sought: Array,
    ) -> None:
        """Chooses what each walker is to swerve round, and has a liner back off where it has no room to."""
        bodies = self.bodies
        walker, other = conflicts.walker, conflicts.other
        is_free = ~(intent.is_rooted | (self._is_liner & intent.on_curve)) & (intent.pace > 0)
        is_still = np.abs(bodies.speed) <= _CRAWL * bodies.top_speed
        facing = dot(bodies.footprints.ahead[walker], bodies.footprints.ahead[other])
        is_locked = self._in_deadlock()

        will_leave = self._can_step[other] & ~outranks
        is_oncoming = self._is_liner[other] & (facing < -ALIKE)
        is_oncoming &= (bodies.priority[other] >= bodies.priority[walker]) | ~is_free[other]
        for_liner = (
            (is_parked[other] & ~will_leave)
            | is_oncoming
            | (is_locked[walker] & (self.blocker[walker] == other))
        )
        # Two with a Personal Space steer round each other by that.
        is_loose = ~(bodies.has_space[walker] & bodies.has_space[other]) | bodies.is_dead[other]
        on_foot = np.where(
            self._is_liner[other], is_still[other], is_loose & (is_still[other] | (facing < ALIKE))
        )
        pairs = np.where(self._is_liner[walker], for_liner, on_foot) & is_free[walker] & conflicts.is_apart
        pairs = np.flatnonzero(pairs & ~is_sought)
        there = take(bodies.footprints, walker[pairs])._replace(center=intent.goal[walker[pairs]])
        pairs = pairs[
            (separation(there, take(bodies.footprints, other[pairs]))[0] > 0) | ~intent.halts[walker[pairs]]
        ]
        is_in_lane = np.isfinite(ahead.distance) | (np.isfinite(claim.distance) & (claim.along < -ALIKE))
        self._swerves.note(walker[pairs], other[pairs], is_in_lane[pairs])

        is_cramped = np.zeros(len(is_free), bool)
        is_cramped[walker[pairs[self.blocker[walker[pairs]] == other[pairs]]]] = True
        gives_in = np.zeros(len(is_free), bool)
        gives_in[walker[outranks & (self.blocker[walker] == other) & (facing > -ALIKE)]] = True
        backs = self._is_liner & ~intent.is_rooted & self.is_held & (is_cramped | (is_locked & gives_in))
        self._retreat[backs & (self._retreat == 0)] = _RETREAT
        self._held[backs] = 0

    def _in_deadlock(self) -> Array:
        """Returns the walkers that wait in a ring, each for the next."""
        waits_for = np.append(np.where(self._held > 0, self.blocker, -1), -1)
        rows = np.arange(len(self._held))
        reached, is_locked = rows, np.zeros(len(rows), bool)
        for _ in range(_RING if self._held.any() else 0):
            reached = waits_for[reached]
            is_locked |= reached == rows
        return is_locked


def _safe_pace(braking: Array, room: Array, reaction: Array | float) -> Array:
    """Returns the pace from which a walker stops within some room, if it brakes after some seconds."""
    near = np.where(np.isfinite(room), room, 0)
    pace = 2 * near / (reaction + np.sqrt(reaction**2 + 2 * near / braking))
    return np.where(np.isfinite(room), pace, np.inf)
