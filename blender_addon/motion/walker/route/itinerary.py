"""Each walker's goals in turn: which one it is bound for, when it has arrived, and how long it stays.

A walker's `RouteState` is a state machine, and `Itinerary.update` makes these transitions:

    TRAVELING -> ARRIVED        it reaches a goal that it stays with: a Target, or the only mark of a loop
    TRAVELING -> STOPPED_SHORT  its Target, or the group round that, stops it out of reach
    TRAVELING -> WAITING        it reaches a mark with a wait, a facing or a frame that is yet to come
    TRAVELING -> FINISHED       it reaches the last mark of its route, or that mark is gone
    WAITING -> TRAVELING        the wait is over, and it has turned to the facing
    ARRIVED -> STOPPED_SHORT    it is stopped as it closes up again
    STOPPED_SHORT -> ARRIVED    its Target has moved off by its Reach
    ARRIVED -> TRAVELING        its goal has moved well away, so that it can arrive again
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum, auto

import numpy as np

from ...causes.mover import EmptyRoute, NoGoal, OtherFloor
from ...core.actor import Outcome
from ...core.events import EventKind
from ...core.gravity import Gravity
from ...core.view import View
from ...numeric.quaternions import AXES, world_axis
from ...numeric.vectors import Array, dot, length
from ...tolerances import FAR, INSTANT
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Control
from .goals import Goal, Goals
from .roster import Roster
from .table import VisitTable
from .visits import Visit, visits_of
from .way import Way

_ROUNDING = 1e-4  # A walker slows to stop exactly at its reach, and rounding may leave it this far short.
_BEHIND = 4  # Ticks of walking beyond twice its reach, from which a follower can arrive again.
_TRAILS = 1.5  # Ticks of slip by which a walker ends behind a goal: one, and more on a slope.
_STUCK = 0.02  # A walker that gains on its goal at less than this part of its speed is stuck.
_ON_TIME = 1.5 * TICK  # A walker arrives on a tick, so it is on time if it is no later than this.
_EARLY = 0.2  # Seconds early that are on time. A walker that eases out is within reach for its last ticks.


class RouteState(IntEnum):
    """The states from `ARRIVED` on are those of a walker that is with its goal.

    Code that runs on every tick compares with a state's `value`, which NumPy does five times as fast.
    """

    TRAVELING = auto()
    WAITING = auto()
    FINISHED = auto()
    ARRIVED = auto()
    STOPPED_SHORT = auto()


class Itinerary(Stateful):
    """How far each walker has got through its visits in the `table`."""

    STATE = (
        *("_state", "visited", "current", "at", "leaves", "facing"),
        *("_leash", "_last_distance", "_origins", "goals"),
    )

    def __init__(
        self,
        roster: Roster,
        view: View,
        gravity: Gravity,
        ground: Ground,
        outcomes: Sequence[Outcome],
    ) -> None:
        actors = roster.phases
        self._view = view.unturned
        self._ground = ground
        self.outcomes = outcomes
        self.walkers = walkers = [actor.settings for actor in actors]
        routes = [[*visits_of(actor, row, self._view, gravity, ground)] for row, actor in enumerate(actors)]
        self.table = VisitTable(walkers, routes, ground.solids.slack)
        self.goals = Goals(self.table, roster, self._view, gravity, ground, outcomes)
        self.own_reaches = np.array([walker.reach for walker in walkers])
        self.flees = np.array([walker.control is Control.FLEE for walker in walkers])
        self.keeps_place = np.array([walker.control is Control.FOLLOW for walker in walkers])
        self.follows = (
            self.flees | self.keeps_place | [walker.control is Control.TARGET for walker in walkers]
        )
        self.is_last = roster.stops > view.clock.end
        """Whether each row is walking when the scene ends."""
        self.is_directed = np.array([walker.is_directed for walker in walkers])
        self._stride = np.array([walker.speed for walker in walkers]) * TICK
        self._loops = np.array([walker.use_loop for walker in walkers])
        self._stays = self.follows | (self._loops & (self.table.counts == 1))

        count = len(actors)
        self.visited = np.zeros(count, int)
        self.current = self._current()
        """The index of the visit that each walker is bound for, or -1."""
        self._state = np.where(self.current < 0, RouteState.FINISHED, RouteState.TRAVELING)
        self.at = np.full(count, -1)
        """The `place` at which each walker has arrived and stands, or -1."""
        self.leaves = np.full(count, -np.inf)
        """When each walker may leave the mark that it halts on."""
        self.facing = np.zeros((count, 3))
        """The direction that each walker has yet to turn to on its mark, or zero."""
        self._leash = np.zeros(count)
        """The distance from its Target at which a walker that is stopped short sets out again."""
        self._last_distance = np.full(count, np.inf)
        self._origins = np.full((count, 3), np.nan)
        """Where each walker set out for its goal. It is NaN until then."""
        for row, walker in enumerate(walkers):
            if walker.control is not Control.DRIVE and not routes[row]:
                outcomes[row].warn(NoGoal() if self.follows[row] else EmptyRoute())

    def sought(self, visit: Array) -> Array:
        """Returns the row of the peer that each walker wants to touch, or -1."""
        return np.where(self.flees | self.keeps_place, -1, self.goals.peers[visit])

    def hand_over(self, old: int, new: int) -> None:
        """Has a row go on from where the row before has got to, if it has the same goals."""
        table = self.table
        names = ([visit.target.node for visit in table.visits[table.route(row)]] for row in (old, new))
        if next(names) == next(names) and self.walkers[old].control is self.walkers[new].control:
            for column in self.visited, self._state, self.leaves, self.facing, self._leash:
                column[new] = column[old]
            self.current = self._current()
            self.at[new] = self.table.place[self.current[new]] if self.at[old] >= 0 else -1
            if self._state[new] == RouteState.FINISHED and self.current[new] >= 0:
                self._state[new] = RouteState.TRAVELING
        self._origins[new] = np.nan
        self.goals.hand_over(old, new)

    def _current(self) -> Array:
        counts = self.table.counts
        going = (counts > 0) & (self.follows | self._loops | self._is_first_lap)
        return np.where(going, self.table.firsts + self.visited % np.maximum(counts, 1), -1)

    def visit(self, row: int) -> Visit:
        """Returns the visit that a walker is bound for."""
        return self.table.visits[int(self.current[row])]

    def seeks(self, row: int, part: str) -> bool:
        return self.current[row] >= 0 and part in self.visit(row).target.parts

    def is_waiting(self, times: Array) -> Array:
        """Returns the walkers that halt on a mark. That can be a route's last, or a loop's only one."""
        return (times < self.leaves - INSTANT) | self.facing.any(axis=1)

    def is_under_way(self, times: Array) -> Array:
        """Returns the walkers that have a goal to get to, and are not with it."""
        return (self._state == RouteState.TRAVELING) & self.table.is_present(self.current, times)

    def is_due_by_end(self, row: int) -> bool:
        """Returns whether a walker should arrive within the scene. It has no loop, and no later frame."""
        later = self.table.due[self.current[row] : self.table.route(row).stop]
        goes_on = self.keeps_place[row] or (self._loops[row] and not self.follows[row])
        return not goes_on and not (later > self._view.clock.end).any()

    @property
    def _is_first_lap(self) -> Array:
        return self.visited < self.table.counts

    def goal(self, stance: Stance) -> Goal:
        return self.goals.at(stance, self.current, self._is_first_lap)

    def locate(self, stance: Stance) -> Array:
        """Returns where each walker's mark or Target is, even if it flees or follows that."""
        return self.goals.locate(stance, self.current, self._is_first_lap)[0]

    def way(self, stance: Stance, goal: Goal) -> Way:
        """Returns the straight line from where each walker set out to its goal."""
        self._origins = np.where(np.isnan(self._origins), stance.feet, self._origins)
        return Way(self._origins, goal.point, np.zeros(len(goal.point), bool))

    def is_stopped_short(self, goal: Goal) -> Array:
        return (self._state == RouteState.STOPPED_SHORT.value) & (goal.distance < self._leash)

    def alarms(self) -> list[Array]:
        table = self.table
        due = table.due[self.current]
        return [self.leaves, due - _EARLY, due, table.appears[self.current], table.vanishes[self.current]]

    def update(
        self, goal: Goal, stance: Stance, may_arrive: Array, against: Mapping[int, str], beside: Array
    ) -> Array:
        """Makes this tick's transitions, and returns the walkers that are at their goals.

        `against` has the part that each walker has run into. Walkers `beside` their goals count as there.
        """
        may_arrive = may_arrive & ~self.goals.is_awaited(goal.visit, stance.time + _EARLY, self._is_first_lap)
        in_reach = self._is_in_reach(goal, stance, may_arrive)
        stopped = self._is_stopped_at_goal(goal, may_arrive, against, beside)
        there = in_reach | stopped
        self._last_distance = goal.distance
        self.goals.note_feet(stance)
        self._origins = self._ground.carried(stance.floor, self._origins, stance.time, stance.time + TICK)
        moves_on = (there | (stance.time > self.table.vanishes[goal.visit])) & ~self.follows
        if not (there | moves_on | (self._state != RouteState.TRAVELING.value)).any():
            return there

        state = self._state
        for row in np.flatnonzero(there & (state < RouteState.ARRIVED)).tolist():
            self._on_arrival(row, stance)
            state[row] = RouteState.ARRIVED if self._stays[row] else RouteState.TRAVELING
        state[(state == RouteState.STOPPED_SHORT) & (goal.distance >= self._leash)] = RouteState.ARRIVED
        is_arrived = state == RouteState.ARRIVED
        is_left_behind = goal.distance >= 2 * self.own_reaches + _BEHIND * self._stride
        state[is_arrived & ~there & is_left_behind] = RouteState.TRAVELING
        stops_short = is_arrived & stopped & ~in_reach & self.follows & self.is_directed
        state[stops_short] = RouteState.STOPPED_SHORT
        self._leash[stops_short] = (goal.distance + self.own_reaches)[stops_short]
        if moves_on.any():
            self.visited[moves_on] += 1
            self.current = self._current()
            state[self.current < 0] = RouteState.FINISHED
        en_route = state <= RouteState.WAITING
        state[en_route] = RouteState.TRAVELING
        state[en_route & self.is_waiting(stance.time)] = RouteState.WAITING
        self._origins = np.where((there | moves_on)[:, None], np.nan, self._origins)
        self.at[there] = self.table.place[goal.visit[there]]
        self.at[state == RouteState.TRAVELING] = -1
        return there

    def _is_in_reach(self, goal: Goal, stance: Stance, may_arrive: Array) -> Array:
        reach = self.table.reaches[goal.visit] + _ROUNDING
        in_reach = goal.is_present & may_arrive & (goal.distance <= reach + _TRAILS * self._stride)
        if not in_reach.any():
            return in_reach
        is_exact = self.table.reaches[goal.visit] < self.own_reaches
        slip = np.minimum(np.where(is_exact, length(goal.slip), goal.receding), self._stride)
        in_reach &= goal.distance <= reach + _TRAILS * slip
        if len(rows := np.flatnonzero(in_reach & (self._state < RouteState.ARRIVED))):
            in_reach[self._on_other_floors(rows, stance, goal)] = False
        return in_reach

    def _is_stopped_at_goal(
        self, goal: Goal, may_arrive: Array, against: Mapping[int, str], beside: Array
    ) -> Array:
        """Returns the walkers that are `beside` their goals, touch them, or have no room on their marks."""
        stopped = beside & goal.is_present
        if against:
            is_stuck = goal.is_present & (goal.distance <= self.own_reaches)
            is_stuck &= self._last_distance - goal.distance < _STUCK * self._stride
            stopped[[row for row, part in against.items() if is_stuck[row] or self.seeks(row, part)]] = True
        return stopped & may_arrive

    def _on_arrival(self, row: int, stance: Stance) -> None:
        """Reports an arrival, and begins any wait and any turn to the mark's facing."""
        visit = self.visit(row)
        time = stance.time[row]
        due = visit.stop.time if self._is_first_lap[row] else np.nan
        if -_EARLY < time - due < _ON_TIME:
            time = due
        if visit.stop.halts or due > time:
            self.leaves[row] = np.fmax(time, due) + visit.stop.wait
        if visit.stop.use_facing and not self.walkers[row].turn_radius:
            matrix = self._view.poses.motion(visit.target.node).at(np.array([time]))[0]
            self.facing[row] = world_axis(matrix, AXES["Y"])
        if time <= self._view.clock.end and not visit.is_silent:
            self.outcomes[row].report(EventKind.ARRIVE, time, visit.target.name, stance.feet[row])

    def _on_other_floors(self, rows: Array, stance: Stance, goal: Goal) -> list[int]:
        """Returns which of the given walkers are plumb with goals that stand on ground out of their reach.

        A walker that is falling far below its goal is not there either.
        """
        solids = self._ground.solids
        up = stance.up[rows]
        point = goal.point[rows]
        within = (np.maximum(solids.reach[:, 1], solids.step) + self.own_reaches)[rows]
        above = dot(point - stance.feet[rows], up)
        if (np.abs(above) <= within).all():
            return []
        far = np.full(len(rows), FAR)
        hits, height = self._ground.probe_foot(rows, point, up, solids.knee[rows], far, stance.time[rows])
        is_apart = (np.abs(above) > within) & (np.abs(above + height) > within) & (hits.collider >= 0)
        falls_past = (above > within) & (stance.is_airborne & ~stance.floats)[rows]
        others = rows[falls_past].tolist()
        for row, collider in zip(rows[is_apart].tolist(), hits.collider[is_apart].tolist(), strict=True):
            floor = self._ground.world.name(collider)
            if not self.seeks(row, floor):
                others.append(row)
                is_lost = stance.floor[row] >= 0 and not self.walkers[int(row)].use_pathfinding
                if is_lost and stance.time[row] <= self._view.clock.end:
                    self.outcomes[row].warn(OtherFloor(self.visit(row).target.name, floor))
        return others
