"""Steers walkers round what stands in their way, along a tangent to its corners."""

import numpy as np

from ...numeric.tables import take
from ...numeric.vectors import Array, argmin_by, cross, dot
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from .bodies import Bodies, Intent, Roles
from .conflicts import ALIKE, Conflicts
from .footprints import separation
from .right_of_way import Ruling

_CLEARANCE = 1.6  # Half widths from a walker's middle to what it goes round.
_SIDES = np.array([1, -1])
_STRAIGHTENING = 4  # Half lengths in which a walker closes up to a wall.
_IN_A_ROW = 3  # The most obstacles that one swerve goes round together.
_HABIT = 0.8  # A walker goes round to the right unless the left takes less than this part of the turn.


class Swerves(Stateful):
    STATE = "side", "has_room", "_obstacles"

    def __init__(self, bodies: Bodies, ground: Ground) -> None:
        count = len(bodies.berth)
        self._bodies = bodies
        self._ground = ground
        self.side = np.zeros(count)
        """1 for each walker that swerves to the left, -1 to the right, and else 0."""
        self.has_room = np.ones(count, bool)
        """Whether walls leave it room to get past on that side."""
        self._obstacles = np.zeros((2, 0), int)

    @property
    def has_obstacles(self) -> bool:
        return bool(self._obstacles.size)

    def choose(
        self, conflicts: Conflicts, roles: Roles, ruling: Ruling, intent: Intent, is_locked: Array
    ) -> Array:
        """Notes, and returns, the pairs in which a walker goes round the other. Some are in a deadlock."""
        bodies = self._bodies
        walker, other = conflicts.walker, conflicts.other
        facing = dot(bodies.footprints.ahead[walker], bodies.footprints.ahead[other])
        will_leave = roles.can_step[other] & ~ruling.is_outranked
        is_oncoming = roles.is_liner[other] & (facing < -ALIKE)
        is_oncoming &= (bodies.priority[other] >= bodies.priority[walker]) | ~roles.can_swerve[other]
        for_liner = (roles.is_parked[other] & ~will_leave) | is_oncoming | is_locked
        # Two with a Personal Space steer round each other by that.
        is_loose = ~(bodies.has_space[walker] & bodies.has_space[other]) | bodies.is_dead[other]
        is_still = roles.is_still[other]
        on_foot = np.where(roles.is_liner[other], is_still, is_loose & (is_still | (facing < ALIKE)))
        goes_round = np.where(roles.is_liner[walker], for_liner, on_foot)
        goes_round &= roles.can_swerve[walker] & conflicts.is_apart & ~intent.seeks(walker, other)

        pairs = np.flatnonzero(goes_round & intent.halts[walker])  # Circling what is on the goal is no use.
        at_goal = take(bodies.footprints, walker[pairs])._replace(center=intent.goal[walker[pairs]])
        goes_round[pairs] = separation(at_goal, take(bodies.footprints, other[pairs]))[0] > 0
        is_in_lane = np.isfinite(ruling.body.distance) | (ruling.claim.along < -ALIKE)
        is_due = (self.side != 0) | conflicts.any(goes_round & is_in_lane)
        self._obstacles = np.array([walker, other])[:, goes_round & is_due[walker]]
        return goes_round

    def turned(self, stance: Stance, way: Array, left: Array, is_liner: Array) -> Array:
        """Returns the directions of travel, turned past the obstacles that are nearer than `left`."""
        was = self.side
        self.side = np.zeros(len(way))
        self.has_room = np.ones(len(way), bool)
        if not self.has_obstacles:
            return way
        bodies = self._bodies
        walker, other = self._obstacles
        leftward = cross(stance.up, way)
        low, high, distance = self._bearings(walker, other, way[walker], leftward[walker], is_liner[walker])
        turns = np.zeros((2, len(way)))
        # One that has begun to pass on a side minds all between its nose and its way, or it would cut back.
        noses = np.where(was == _SIDES[:, None], np.maximum(-stance.bearings(way) * was, 0), 0)
        is_near = distance < left[walker]
        for _ in range(_IN_A_ROW):
            for turn, nose, first, last in zip(turns, noses, (low, -high), (high, -low), strict=True):
                hides = (first < np.maximum(turn, nose)[walker]) & (turn[walker] < last) & is_near
                np.maximum.at(turn, walker[hides], last[hides])
        pairs = np.flatnonzero((low < noses[0, walker]) & (high > -noses[1, walker]) & is_near)
        pairs = pairs[np.where(was[walker] > 0, high, np.where(was[walker] < 0, -low, 1))[pairs] > 0]
        pairs = pairs[argmin_by(walker[pairs], distance[pairs])]
        if not len(rows := walker[pairs]):
            return way

        obstacle = take(bodies.footprints, other[pairs])
        aside = dot(obstacle.center - bodies.footprints.center[rows], leftward[rows])
        needed = (
            obstacle.extents(leftward[rows, None])[:, 0] + bodies.half_size[rows, 0] + np.outer(_SIDES, aside)
        )
        beside = obstacle.center - leftward[rows] * aside[:, None]
        room = self._room(stance, rows, leftward[rows], beside, needed.max(axis=0))
        fits = room > needed
        prefers_left = np.where(was[rows] == 0, turns[0, rows] < turns[1, rows] * _HABIT, was[rows] > 0)
        goes_left = np.where(fits[0] == fits[1], prefers_left, fits[0])
        chosen = np.where(goes_left, 0, 1), np.arange(len(rows))
        self.side[rows] = _SIDES[chosen[0]]
        self.has_room[rows] = fits[chosen]
        # Beside a wall it turns no further than it can straighten up again.
        most = np.arctan(room[chosen] / (_STRAIGHTENING * bodies.half_size[rows, 1]))
        angles = np.zeros(len(way))
        angles[rows] = np.minimum(turns[chosen[0], rows], most) * self.side[rows]
        return way * np.cos(angles)[:, None] + leftward * np.sin(angles)[:, None]

    def _room(self, stance: Stance, rows: Array, leftward: Array, beside: Array, needed: Array) -> Array:
        """Returns how far walls let some walkers shift to the left and the right, here and `beside` it."""
        bodies = self._bodies
        solids = self._ground.solids
        clear = (bodies.half_size[:, 0] + bodies.berth)[rows]
        reach = _STRAIGHTENING * bodies.half_size[rows, 1] + np.maximum(needed, 0) + clear
        starts = (
            np.array([bodies.footprints.center[rows], beside]) + stance.up[rows] * solids.middle[rows, 2:]
        )
        ends = starts + _SIDES[:, None, None, None] * leftward * reach[:, None]
        each = np.tile(rows, 4)
        rays = np.broadcast_to(starts, ends.shape).reshape(-1, 3), ends.reshape(-1, 3)
        hits = self._ground.world.ray_cast(*rays, stance.time[each], self._ground.masks.take(each))
        is_wall = (hits.collider >= 0) & (np.abs(dot(hits.normal, stance.up[each])) < solids.steepest[each])
        return np.where(is_wall, hits.fraction, np.inf).reshape(2, 2, -1).min(axis=1) * reach - clear

    def _bearings(
        self, walker: Array, other: Array, way: Array, leftward: Array, is_liner: Array
    ) -> tuple[Array, Array, Array]:
        """Returns the angles from the way between which each obstacle would be grazed, and its distance."""
        bodies = self._bodies
        obstacle = take(bodies.footprints, other)
        corners = obstacle.corners() - bodies.footprints.center[walker, None]
        flat = dot(corners, way[:, None]) + 1j * dot(corners, leftward[:, None])
        middle = flat.mean(axis=1, keepdims=True)
        bearings = np.angle(middle) + np.angle(flat * middle.conj())
        clearance = _CLEARANCE * bodies.half_size[walker, 0] + obstacle.radius
        # A fast liner that is alongside a corner would else wrench its wheel to get clear of that.
        least = clearance * np.where(is_liner & (bodies.speed > bodies.top_speed / 2)[walker], 2, 1)
        spread = np.arcsin(clearance[:, None] / np.maximum(np.abs(flat), least[:, None]))
        return (bearings - spread).min(axis=1), (bearings + spread).max(axis=1), np.abs(middle[:, 0])
