"""One tick of traffic: the aim and the pace that each walker is left, and the way out of a deadlock."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.actor import Actor
from ...core.view import View
from ...numeric.vectors import Array, argmin_by, dot, length, normalize, reject
from ...tolerances import TINY
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Walker
from .bodies import Bodies, Intent, Roles
from .conflicts import ALIKE, Conflicts
from .contacts import Contacts
from .lanes import Course, lay
from .right_of_way import HARD, RightOfWay, Ruling
from .swerves import Swerves

_REACTION = 0.4  # Seconds of its pace that a liner keeps free before it.
_STRIDE = 0.15  # The same for a walker on foot.
_SIGHT = 6  # Half lengths to the point that a walker steers for while it is off its way.
_PATIENCE = 30  # Ticks for which a liner is held before it backs off, if that can help.
_NOTICED = 10  # Ticks for which it is held before the preview tells of that.
_RETREAT = 1.5  # Seconds for which it backs off.
_CALMING = 1.5  # Seconds after a swerve in which it still corners no harder than it brakes.
_WHEEL_TIME = 0.15  # Seconds in which it steers from straight to that hard.
_BACK_ON = 0.3  # Berths from its path within which a swerve is over.
_BACKING = 0.25  # Its pace then, by its Speed.
_RING = 8  # The most walkers in a deadlock that is noticed.


class Advice(NamedTuple):
    """What each walker should do on a tick. Paces have no sign."""

    aim: Array
    pace: Array
    fastest: Array
    """The pace from which it can just stop short of a touch, by braking hard."""
    turns: tuple[Array, Array]
    """The least and the most that it may turn to the left."""
    is_diverted: Array
    """Whether `aim` counts, in place of the one that was intended."""
    backs_off: Array
    is_slowed: Array
    contacts: Contacts


class Traffic(Stateful):
    STATE = (
        *("bodies", "_right_of_way", "_swerves", "_held_at", "_held", "_retreat", "_calming"),
        *("_blocker", "last_blocker", "has_joined", "waits", "_influence"),
    )

    def __init__(
        self, actors: Sequence[Actor[Walker]], decks: Sequence[str], view: View, ground: Ground
    ) -> None:
        count = len(actors)
        self.bodies = Bodies(actors, decks, view, ground.solids)
        self._right_of_way = RightOfWay(self.bodies)
        self._swerves = Swerves(self.bodies, ground)
        self._blocker = np.full(count, -1)
        """The row that slows each walker on this tick, or -1."""
        self.last_blocker = np.full(count, -1)
        self._held = np.zeros(count, int)
        """The ticks for which each walker has stood for its blocker."""
        self._held_at = np.full(count, np.inf)
        """How far it can go before it waits for one that will not step aside."""
        self._retreat = np.zeros(count)
        """The seconds for which it has yet to back off."""
        self._calming = np.zeros(count)
        """The seconds for which it has yet to steer gently, after a swerve."""
        self.has_joined = np.zeros(count, bool)
        """Whether each walker is as near as it can get to one that it `seeks`."""
        self.waits: list[tuple[int, int, float, tuple[float, ...]]] = []
        """Each time that a liner has stood for another walker: their rows, the time and the place."""
        self._influence = np.full(count, -np.inf)

    @property
    def last_influence(self) -> Array:
        """The time from which each walker has had nothing to do with the others. A corpse never stops."""
        return np.where(self.bodies.leaves_body & self.bodies.is_solid, np.inf, self._influence)

    @property
    def is_swerving(self) -> Array:
        return self._swerves.side != 0

    def held_for_good(self, row: int) -> int:
        """Returns the row that holds a walker up, or -1 if the one at the head of that queue is going."""
        head = row
        for _ in self._held:
            head = self._blocker[head] if self._held[head] else head
        is_held = self._held[row] > _PATIENCE and abs(self.bodies.speed[head]) < TINY
        return int(self._blocker[row]) if is_held else -1

    def advise(self, stance: Stance, intent: Intent) -> Advice:
        """The bodies must be up to date."""
        bodies = self.bodies
        roles = bodies.roles(intent)
        self._retreat = np.maximum(self._retreat - TICK, 0)
        backs_off = self._retreat > 0
        straight = normalize(intent.aim, stance.ahead)
        course, is_diverted = self._course(stance, intent, roles, straight, backs_off)
        conflicts = Conflicts(bodies, lay(bodies, stance, intent, course, roles.is_liner))
        walker, other = conflicts.walker, conflicts.other
        is_involved = conflicts.any(walker >= 0)
        self._influence = np.where(is_involved, np.inf, np.minimum(self._influence, stance.time))
        self._calming = np.where(is_diverted, _CALMING, np.maximum(self._calming - TICK, 0))

        ruling = self._right_of_way.rule(
            conflicts, roles, course.pace, self._held_at, intent.is_timed, stance.time
        )
        self._right_of_way.step_aside(conflicts, roles, ruling, straight * intent.pace[:, None])
        room, limit = self._brake(conflicts, roles, ruling, course.pace)
        for row in np.flatnonzero(roles.is_liner & (self._held == _NOTICED)).tolist():
            self.waits.append((row, int(self._blocker[row]), stance.time[row], tuple(stance.feet[row])))
        is_near = (ruling.to_body < bodies.berth[walker]) | (conflicts.gaps < bodies.berth[walker])
        self.has_joined = conflicts.any(is_near & intent.seeks(walker, other))
        self._get_round(conflicts, roles, ruling, intent)

        return Advice(
            aim=course.way * _SIGHT * bodies.half_size[:, 1:],
            pace=np.minimum(course.pace, limit),
            fastest=_safe_pace(HARD * bodies.braking, room + bodies.gap / 2, TICK),
            turns=self._turns(roles),
            is_diverted=is_diverted,
            backs_off=backs_off,
            is_slowed=limit < course.pace,
            contacts=Contacts(bodies, stance, conflicts, roles.can_step),
        )

    def idle(self, stance: Stance) -> None:
        """Takes the place of `advise` on a tick on which nobody is minded."""
        self.has_joined[:] = False
        self._held[:] = 0
        self._influence = np.minimum(self._influence, stance.time)

    def stop(self, contacts: Contacts, steps: Array, turn: Array) -> Array:
        """Returns the walkers that must stand on this tick, as their moves would end in another."""
        blocker = contacts.stopped(steps, turn)
        stops = blocker >= 0
        self._blocker[stops] = self.last_blocker[stops] = blocker[stops]
        self._held[stops] = np.maximum(self._held[stops], 1)
        return stops

    def _course(
        self, stance: Stance, intent: Intent, roles: Roles, straight: Array, backs_off: Array
    ) -> tuple[Course, Array]:
        """Returns the course that the last tick's decisions give, and who that turns from its aim."""
        bodies = self.bodies
        escape = self._right_of_way.escape
        escapes = length(escape) > 0
        way, offset = self._along_paths(stance, intent, roles, straight)
        way = self._swerves.turned(stance, way, intent.left, roles.is_liner)
        returns = (self._calming > 0) & (length(offset) > _BACK_ON * bodies.berth) & ~self.is_swerving
        way[returns] = normalize(way * _SIGHT * bodies.half_size[:, 1:] + offset)[returns]
        is_diverted = escapes | returns | self.is_swerving
        paces = 0, bodies.top_speed, _BACKING * bodies.top_speed
        pace = np.select([bodies.is_dead, escapes, backs_off], paces, np.abs(intent.pace))
        reverses = backs_off | (intent.pace < 0) | (roles.is_liner & (bodies.speed < -bodies.crawl))
        way = np.where(escapes[:, None], escape, way)
        return Course(way, pace, np.where(reverses, -1, 1), is_diverted | backs_off), is_diverted

    def _along_paths(
        self, stance: Stance, intent: Intent, roles: Roles, straight: Array
    ) -> tuple[Array, Array]:
        """Returns each direction to go, and the way back to the path. A liner's aim mixes the two."""
        way, offset = straight.copy(), np.zeros(straight.shape)
        rows = np.flatnonzero(roles.is_liner & roles.can_swerve & intent.on_path)
        if len(rows) and (self._swerves.has_obstacles or self._calming.any()):
            here, further = intent.path(rows, np.outer(self.bodies.half_size[rows, 1], (0, 1))).swapaxes(0, 1)
            up = stance.up[rows]
            way[rows] = normalize(reject(further - here, up), straight[rows])
            offset[rows] = reject(reject(here - stance.feet[rows], up), way[rows])
        return way, offset

    def _turns(self, roles: Roles) -> tuple[Array, Array]:
        bodies = self.bodies
        most = bodies.braking / np.maximum(np.abs(bodies.speed), TINY) * TICK
        most = np.where(roles.is_liner & (self._calming > 0), most, np.inf)
        turn = bodies.turn.clip(-most, most)
        change = most * TICK / _WHEEL_TIME
        return np.maximum(turn - change, -most), np.minimum(turn + change, most)

    def _brake(self, conflicts: Conflicts, roles: Roles, ruling: Ruling, pace: Array) -> tuple[Array, Array]:
        """Returns each walker's room and the pace that this allows, and notes who holds up whom."""
        bodies = self.bodies
        rooms = np.minimum(ruling.to_body, ruling.to_claim)
        nearest = argmin_by(conflicts.walker, rooms)
        rows, others = conflicts.walker[nearest], conflicts.other[nearest]
        room = np.full(len(pace), np.inf)
        room[rows] = rooms[nearest]
        limit = _safe_pace(bodies.braking, room, np.where(roles.is_liner, _REACTION, _STRIDE))
        limit[room < bodies.berth / 4] = 0  # It would else creep closer for ever.

        is_slowed = limit < pace
        is_still_stopped = (self._held > 0) & (np.abs(bodies.speed) < TINY) & (pace > 0)
        stands = (is_slowed & (limit < bodies.crawl)) | is_still_stopped
        self._held = np.where(stands, np.minimum(self._held, _PATIENCE) + 1, 0)
        self._blocker = np.where(stands, self._blocker, -1)
        picks = is_slowed[rows]
        self._blocker[rows[picks]] = self.last_blocker[rows[picks]] = others[picks]
        self._held_at = np.where((self._blocker >= 0) & ~roles.can_step[self._blocker], room, np.inf)
        return room, limit

    def _get_round(self, conflicts: Conflicts, roles: Roles, ruling: Ruling, intent: Intent) -> None:
        """Chooses the swerves, and has a liner back off that has no room for one, or loses a deadlock."""
        walker, other = conflicts.walker, conflicts.other
        is_blocker = self._blocker[walker] == other
        is_locked = is_blocker & self._in_deadlock()[walker]
        is_cramped = is_blocker & self._swerves.choose(conflicts, roles, ruling, intent, is_locked)
        is_cramped &= self._swerves.has_room[walker]
        ahead = self.bodies.footprints.ahead
        gives_in = is_locked & ruling.is_outranked & (dot(ahead[walker], ahead[other]) > -ALIKE)
        backs = conflicts.any(is_cramped | gives_in) & roles.is_liner & ~intent.is_rooted
        backs &= (self._held > _PATIENCE) & (self._retreat == 0)
        self._retreat[backs] = _RETREAT
        self._held[backs] = 0

    def _in_deadlock(self) -> Array:
        """Returns the walkers that wait in a ring, each for the next."""
        waits_for = np.append(np.where(self._held > 0, self._blocker, -1), -1)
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
