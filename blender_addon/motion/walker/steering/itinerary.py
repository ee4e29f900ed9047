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

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from ...causes.mover import EmptyRoute, NoGoal, OtherFloor, OtherPlanet
from ...core.actor import Outcome
from ...core.events import EventKind
from ...core.gravity import Gravity
from ...core.view import View
from ...numeric.quaternions import AXES, world_axis
from ...numeric.spline import Spline, Splines
from ...numeric.tables import take
from ...numeric.vectors import ZERO, Array, angle, dot, inverse, length, normalize, reject, transform_point
from ...tolerances import FAR, INSTANT
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..controller.upright import offsets_over_surface
from ..settings import TICK, Control
from .brinks import Way
from .roster import Roster
from .visits import Visit, visits_of

_ROUNDING = 1e-4  # A walker slows to stop exactly at its reach, and rounding may leave it this far short.
_BEHIND = 4  # Ticks of walking beyond twice its reach, from which a follower can arrive again.
_TRAILS = 1.5  # Ticks of slip by which a walker ends behind a goal: one, and more on a slope.
_STUCK = 0.02  # A walker that gains on its goal at less than this part of its speed is stuck.
_ON_MARK = 5  # Slacks within which a walker stands on a mark that has to be met exactly.
_ON_TIME = 1.5 * TICK  # A walker arrives on a tick, so it is on time if it is no later than this.
_EARLY = 0.2  # Seconds early that are on time. A walker that eases out is within reach for its last ticks.


class RouteState(IntEnum):
    """The states from `ARRIVED` on are those of a walker that is with its goal."""

    TRAVELING = auto()
    WAITING = auto()
    FINISHED = auto()
    ARRIVED = auto()
    STOPPED_SHORT = auto()


class Goal(NamedTuple):
    """Where each walker is bound on this tick."""

    visit: Array
    """An index in the itinerary's visits, or -1."""
    point: Array
    offset: Array
    """The level vector from the walker to the point."""
    distance: Array
    is_present: Array
    slip: Array
    """How far the goal has moved over the walker's ground in the last tick."""
    receding: Array
    """The part of the slip that was away from the walker."""


class Itinerary(Stateful):
    """The visits of all walkers, in one list. An array by visit has one row more, for the index -1."""

    STATE = (
        *("_state", "visited", "current", "at", "leaves", "facing"),
        *("_leash", "_last_distance", "_origins", "_last_feet", "own_goals", "own_slips"),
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
        self._roster = roster
        self._view = view.unturned
        self._gravity = gravity
        self._ground = ground
        self.outcomes = outcomes
        self.walkers = walkers = [actor.settings for actor in actors]
        routes = [[*visits_of(actor, row, self._view, gravity, ground)] for row, actor in enumerate(actors)]
        self.counts = np.array([*map(len, routes)])
        self.firsts = np.cumsum(self.counts) - self.counts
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
        self._stays = self.follows | (self._loops & (self.counts == 1))

        self.visits = [visit for route in routes for visit in route]
        self._find_peers()
        self._tabulate(routes)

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
        self._last_feet = np.full((count, 3), np.nan)
        """Where each walker was on the last tick."""
        self.own_goals = np.full((count, 3), np.nan)
        """Where each walker that flees or follows is bound. It is NaN for the others."""
        self.own_slips = np.zeros((count, 3))
        for row, walker in enumerate(walkers):
            if walker.control is not Control.DRIVE and not routes[row]:
                outcomes[row].warn(NoGoal() if self.follows[row] else EmptyRoute())

    def _find_peers(self) -> None:
        """Finds the goals that are on walkers of this batch. Those are read live, and not from a path."""
        roster = self._roster
        rows = defaultdict(list)
        for row, actor in enumerate(roster.phases):
            rows[actor.name].append(row)
        self._peer_rows = {}
        """For each such visit, the rows of the walker that its goal is on."""
        self._peer_offsets = np.zeros((len(self.visits) + 1, 3))
        owners = np.arange(len(self.counts)).repeat(self.counts).tolist()
        for index, (visit, owner) in enumerate(zip(self.visits, owners, strict=True)):
            root = self._view.hierarchy.root(visit.target.name)
            if visit.target.node and root != roster.decks[owner] and (found := rows.get(root)):
                peer = roster.phases[found[0]]
                (point,) = visit.path.at(np.array([peer.start]))
                self._peer_offsets[index] = point - peer.start_pose(self._view)[0][:, 3]
                self._peer_rows[index] = found
                if not peer.cue and peer.stop == np.inf:  # It follows no other law, before or after.
                    self.visits[index] = visit._replace(path=Spline.still(point))
        self.peers = np.full(len(self.visits) + 1, -1)
        """For each visit, the row of the walker that its goal is on at present, or -1."""
        self.call_roll(roster.standing_by(0))

    def call_roll(self, is_present: Array) -> None:
        for index, rows in self._peer_rows.items():
            self.peers[index] = next(filter(is_present.__getitem__, rows), -1)

    def sought(self, visit: Array) -> Array:
        """Returns the row of the peer that each walker wants to touch, or -1."""
        return np.where(self.flees | self.keeps_place, -1, self.peers[visit])

    def hand_over(self, old: int, new: int) -> None:
        """Has a row go on from where the row before has got to, if it has the same goals."""
        names = (
            [visit.target.node for visit in self.visits[self.firsts[row] :][: self.counts[row]]]
            for row in (old, new)
        )
        if next(names) == next(names) and self.walkers[old].control is self.walkers[new].control:
            for column in self.visited, self._state, self.leaves, self.facing, self._leash:
                column[new] = column[old]
            self.current = self._current()
            self.at[new] = self.place[self.current[new]] if self.at[old] >= 0 else -1
            if self._state[new] == RouteState.FINISHED and self.current[new] >= 0:
                self._state[new] = RouteState.TRAVELING
        self._origins[new] = np.nan
        self._last_feet[new] = self._last_feet[old]

    def _tabulate(self, routes: list[list[Visit]]) -> None:
        """Makes the arrays by visit."""
        reaches = []
        halts = []
        for row, (route, walker) in enumerate(zip(routes, self.walkers, strict=True)):
            exact_reach = max(_ON_MARK * self._ground.solids.slack[row], walker.turn_radius / 100)
            for number, visit in enumerate(route, 1):
                is_last = number == len(route) and not (walker.use_loop and len(route) > 1)
                takes_off = not is_last and route[number % len(route)].stop.use_jump
                is_exact = visit.stop.is_directed or visit.along or takes_off or self.keeps_place[row]
                reaches.append(exact_reach if is_exact else walker.reach)
                halts.append(is_last or takes_off or visit.stop.halts)
        visits = self.visits
        self.reaches = np.array([*reaches, 0])
        self.halts = np.array([*halts, True])
        places: dict[object, int] = {}
        keys = (index if each.is_own else (each.target.name, each.along) for index, each in enumerate(visits))
        numbers = [places.setdefault(key, len(places)) for key in keys]
        self.place = np.array([*numbers, -1])
        """A number that all visits to one goal share."""
        self.speeds = np.array([*(visit.stop.speed for visit in visits), 0])
        self.jumps = np.array([*(visit.stop.use_jump for visit in visits), False])
        self.along = np.array([*(visit.along for visit in visits), False])
        self.on_curve = self.along | np.append(self.along[1:], False)
        """Whether each visit is along a curve, or to its start."""
        self._moves = np.array([*(visit.path.moves for visit in visits), False])
        self._due = np.array([*(np.nan if v.stop.use_jump else v.stop.time for v in visits), np.nan])
        self._appears = np.array([*(visit.target.since for visit in visits), np.inf])
        self._vanishes = np.array([*(visit.target.until for visit in visits), np.inf])
        self._meetings = [*map(self._meeting, np.arange(len(routes)).repeat(self.counts).tolist(), visits)]
        self._paths = Splines([*(visit.path for visit in visits), *self._meetings, Spline.still(ZERO)])

    def _meeting(self, row: int, visit: Visit) -> Spline:
        """Returns the spot of ground that a mark is over on its frame. A train or a ship may carry that."""
        if not visit.path.moves or np.isnan(visit.stop.time):
            return visit.path
        rows = np.array([row])
        due = np.array([visit.stop.time])
        point = visit.path.at(due)
        up = self._gravity.take(rows).at(point, due).ups(point, due)
        waist = self._ground.solids.middle[rows, 2]
        (floor,) = self._ground.probe_foot(rows, point, up, waist, np.array([FAR]), due)[0].collider
        if carrier := self._ground.carrier(floor):
            return carrier.following(transform_point(inverse(carrier.at(due)), point)[0])
        return Spline.still(point[0])

    def _current(self) -> Array:
        going = (self.counts > 0) & (self.follows | self._loops | (self.visited < self.counts))
        return np.where(going, self.firsts + self.visited % np.maximum(self.counts, 1), -1)

    def visit(self, row: int) -> Visit:
        """Returns the visit that a walker is bound for."""
        return self.visits[int(self.current[row])]

    def seeks(self, row: int, part: str) -> bool:
        return self.current[row] >= 0 and part in self.visit(row).target.parts

    def is_waiting(self, times: Array) -> Array:
        """Returns the walkers that halt on a mark. That can be a route's last, or a loop's only one."""
        return (times < self.leaves - INSTANT) | self.facing.any(axis=1)

    def is_under_way(self, times: Array) -> Array:
        """Returns the walkers that have a goal to get to, and are not with it."""
        is_present = (self._appears[self.current] <= times) & (times <= self._vanishes[self.current])
        return (self._state == RouteState.TRAVELING) & is_present

    def is_due_by_end(self, row: int) -> bool:
        """Returns whether a walker should arrive within the scene. It has no loop, and no later frame."""
        later = self._due[self.current[row] : self.firsts[row] + self.counts[row]]
        goes_on = self.keeps_place[row] or (self._loops[row] and not self.follows[row])
        return not goes_on and not (later > self._view.clock.end).any()

    def way(self, stance: Stance, goal: Goal) -> Way:
        """Returns the straight line from where each walker set out to its goal."""
        self._origins = np.where(np.isnan(self._origins), stance.feet, self._origins)
        return Way(self._origins, goal.point, np.zeros(len(goal.point), bool))

    def is_stopped_short(self, goal: Goal) -> Array:
        return (self._state == RouteState.STOPPED_SHORT) & (goal.distance < self._leash)

    def alarms(self) -> list[Array]:
        due = self._due[self.current]
        return [self.leaves, due - _EARLY, due, self._appears[self.current], self._vanishes[self.current]]

    def watched(self, row: int) -> list[Spline]:
        return [self.visit(row).path, self._meetings[self.current[row]]] if self.current[row] >= 0 else []

    def goal_motions(self) -> list[Spline]:
        """Returns the paths and the facings of all goals."""
        faced = [visit.target.node for visit in self.visits if visit.stop.use_facing]
        facings = map(self._view.poses.motion, faced)
        return [*(visit.path for visit in self.visits), *self._meetings, *facings]

    def curve_motions(self) -> list[Spline]:
        return [self._view.poses.motion(visit.target.node) for visit in self.visits if visit.along]

    def goal(self, stance: Stance) -> Goal:
        visit = self.current
        feet = stance.feet
        point, slip = self.locate(stance)
        if (is_own := self.flees | self.keeps_place).any():
            is_own &= ~np.isnan(self.own_goals[:, 0])
            point[is_own] = self.own_goals[is_own]
            slip[is_own] = self.own_slips[is_own]
        offset = reject(point - feet, stance.up)
        distance = length(offset)
        if self._gravity.planetary.any():
            centers = self._gravity.centers(stance.time)
            arcs = angle(feet - centers, point - centers) * length(feet - centers)
            distance = np.where(self._gravity.planetary, arcs, distance)
        is_present = (self._appears[visit] <= stance.time) & (stance.time <= self._vanishes[visit])
        goal = Goal(visit, point, offset, distance, is_present, slip, np.zeros(len(visit)))
        if len(rows := np.flatnonzero(self._gravity.is_irregular & is_present)):
            self._correct_on_planets(rows, stance, goal)
        if slip.any():
            goal.receding[:] = np.maximum(dot(slip, normalize(offset)), 0)
        return goal

    def _is_awaited(self, times: Array) -> Array:
        """Returns the walkers that are bound for a mark that moves, and whose frame is yet to come."""
        return self._moves[self.current] & (self._due[self.current] > times) & (self.visited < self.counts)

    def locate(self, stance: Stance) -> tuple[Array, Array]:
        """Returns the point and the slip of each walker's visit."""
        visit = self.current
        now = stance.time
        moves = self._moves[visit]
        splines = np.where(self._is_awaited(now), visit + len(self.visits), visit) if moves.any() else visit
        point = self._paths.at(splines, now)
        rows = np.flatnonzero(self.peers[visit] >= 0)
        peers = self.peers[visit[rows]]
        if len(rows):
            point[rows] = stance.feet[peers] + self._peer_offsets[visit[rows]]
            moves[rows] = ~np.isnan(self._last_feet[peers, 0])
        slips = moves & (stance.is_standing | stance.floats)
        if not slips.any():
            return point, np.zeros(point.shape)
        was = self._paths.at(splines, now - TICK)
        was[rows] = np.nan_to_num(self._last_feet[peers]) + self._peer_offsets[visit[rows]]
        was = self._ground.carried(stance.floor, was, now - TICK, now)
        return point, np.where(slips[:, None], reject(point - was, stance.up), 0)

    def _correct_on_planets(self, rows: Array, stance: Stance, goal: Goal) -> None:
        """Corrects the goals of walkers that are on planets of any shape, or among several."""
        gravity = self._gravity.take(rows)
        point = goal.point[rows]
        there = gravity.at(point, stance.time[rows])
        for picks, offset in offsets_over_surface(gravity, take(stance, rows), point, self._view.shapes):
            goal.offset[rows[picks]] = offset
            goal.distance[rows[picks]] = length(offset)
        for pick in np.flatnonzero(there.home != gravity.home).tolist():
            row = int(rows[pick])
            is_below = goal.distance[row] < self.own_reaches[row] + self._stride[row]
            if is_below and not self.jumps[goal.visit[row]]:
                goal.is_present[row] = False
                if stance.floor[row] >= 0:
                    self.outcomes[row].warn(OtherPlanet(self.visit(row).target.name, there.planet(pick).name))
            goal.distance[row] += length(point[pick] - stance.feet[row])

    def update(
        self, goal: Goal, stance: Stance, may_arrive: Array, against: Mapping[int, str], beside: Array
    ) -> Array:
        """Makes this tick's transitions, and returns the walkers that are at their goals.

        `against` has the part that each walker has run into. Walkers `beside` their goals count as there.
        """
        may_arrive = may_arrive & ~self._is_awaited(stance.time + _EARLY)
        in_reach = self._is_in_reach(goal, stance, may_arrive)
        stopped = self._is_stopped_at_goal(goal, may_arrive, against, beside)
        there = in_reach | stopped
        self._last_distance = goal.distance
        if self._peer_rows:
            self._last_feet = stance.feet.copy()
        self._origins = self._ground.carried(stance.floor, self._origins, stance.time, stance.time + TICK)
        moves_on = (there | (stance.time > self._vanishes[goal.visit])) & ~self.follows
        if not (there.any() or moves_on.any() or (self._state != RouteState.TRAVELING).any()):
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
        self.at[there] = self.place[goal.visit[there]]
        self.at[state == RouteState.TRAVELING] = -1
        return there

    def _is_in_reach(self, goal: Goal, stance: Stance, may_arrive: Array) -> Array:
        reach = self.reaches[goal.visit] + _ROUNDING
        in_reach = goal.is_present & may_arrive & (goal.distance <= reach + _TRAILS * self._stride)
        if not in_reach.any():
            return in_reach
        is_exact = self.reaches[goal.visit] < self.own_reaches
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
        due = visit.stop.time if self.visited[row] < self.counts[row] else np.nan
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
