"""Each walker's goals in turn: which it is bound for, when it has arrived, and how long it stays."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...causes.mover import EmptyRoute, NoGoal, OtherFloor, OtherPlanet
from ...core.actor import Actor, Outcome
from ...core.events import EventKind
from ...core.gravity import Gravity
from ...core.view import Target, View
from ...node import object_of
from ...numeric.quaternions import AXES, world_axis
from ...numeric.spline import Spline, Splines
from ...numeric.tables import take
from ...numeric.vectors import ZERO, Array, angle, dot, inverse, length, normalize, reject, transform_point
from ...tolerances import FAR, INSTANT
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.upright import ways_over
from ..settings import TICK, Control, Stop, Walker

_THERE = 1e-4  # A walker slows to stop exactly at its reach, and rounding may leave it this short.
_BEHIND = 4  # Ticks' walk beyond twice its reach, after which one that follows can arrive again.
_TRAILS = 1.5  # It makes for where a goal was, so it ends a tick's slip behind, and on a slope more.
_STUCK = 0.02  # Of its speed.
_ON_MARK = 5  # Slacks within which it stands on a mark that is directed.
_ON_TIME = 1.5 * TICK  # It arrives on a tick, so one that is this near to its frame is on it.
_EARLY = 0.2  # Seconds. One that eases out is within reach of its mark for its last few ticks.


class Goal(NamedTuple):
    """A curve is two: its first point, and then its last, which is come to `along` it."""

    target: Target
    path: Spline
    stop: Stop
    along: bool = False
    is_silent: bool = False


class Errand(NamedTuple):
    """What each walker is bound for now. With nothing, `goal` is -1."""

    goal: Array
    point: Array
    gap: Array
    """The level way there."""
    distance: Array
    present: Array
    slip: Array
    """How far the goal has moved over the walker's ground in the last tick."""

    @property
    def recedes(self) -> Array:
        """The part of that which was away from the walker."""
        return np.maximum(dot(self.slip, normalize(self.gap)), 0)


def _goals(actor: Actor[Walker], view: View) -> Iterator[Goal]:
    for stop in [Stop(object_of(actor.target))] if actor.target else actor.settings.route:
        target = view.target(actor.target or stop.name, on_surface=False)
        if not stop.is_curve:
            yield Goal(target, target.path, stop)
            continue
        points, motion = view.curves[stop.name].at(np.array([actor.start]))[0], view.poses.motion(stop.name)
        yield Goal(
            target,
            motion.following(points[0]),
            Stop(stop.name, stop.time, use_jump=stop.use_jump),
            is_silent=True,
        )
        yield Goal(target, motion.following(points[-1]), Stop(stop.name, wait=stop.wait), along=True)


class Itinerary:
    """Its arrays by goal have one row more, which -1 picks."""

    def __init__(
        self,
        actors: Sequence[Actor[Walker]],
        view: View,
        gravity: Gravity,
        ground: Ground,
        outcomes: Sequence[Outcome],
    ) -> None:
        self._view, self._clock, self._gravity, self._ground = view.at_rest, view.clock, gravity, ground
        self._outcomes, walkers = outcomes, [actor.settings for actor in actors]
        self._walkers = walkers
        self._speed, self.own_reaches = np.array([(walker.speed, walker.reach) for walker in walkers]).T
        self.follows = np.array([walker.control is Control.TARGET for walker in walkers])
        self._loops = np.array([walker.use_loop for walker in walkers])
        self.is_directed = np.array([walker.is_directed for walker in walkers])
        lists = [[*_goals(actor, view.at_rest)] for actor in actors]
        self.goals, self.counts = [goal for each in lists for goal in each], np.array([*map(len, lists)])
        self.firsts, self.visited = np.cumsum(self.counts) - self.counts, np.zeros(len(actors), int)
        meetings = [self._meeting(row, goal) for row, goals in enumerate(lists) for goal in goals]
        self._paths = Splines([*(goal.path for goal in self.goals), *meetings, Spline.still(ZERO)])
        self._lifespans = np.array(
            [*((g.target.since, g.target.until) for g in self.goals), (np.inf, np.inf)]
        )
        self._tabulate(lists, walkers)
        self._peers = self._peers_aimed_at(actors)
        self._there, self._settled = np.zeros(len(actors), bool), np.zeros(len(actors))
        self._was = np.full(len(actors), np.inf)
        self.at = np.full(len(actors), -1)
        """The `place` at which each has arrived and stands, or -1."""
        self.leaves, self.facing = np.full(len(actors), -np.inf), np.zeros((len(actors), 3))
        """When each may leave the mark that it halts on, and which way it has yet to turn there."""
        for row, walker in enumerate(walkers):
            if walker.control is not Control.DRIVE and not lists[row]:
                outcomes[row].warn(NoGoal() if self.follows[row] else EmptyRoute())

    def _meeting(self, row: int, goal: Goal) -> Spline:
        """The spot of ground that a mark is over on its frame. That goes along with a train or a ship."""
        if not goal.path.moves or np.isnan(goal.stop.time):
            return goal.path
        rows, due = np.array([row]), np.array([goal.stop.time])
        point, waist = goal.path.at(due), self._ground.solids.middle[rows, 2]
        up = self._gravity.take(rows).at(point, due).ups(point, due)
        (floor,) = self._ground.probe(rows, point, up, waist, np.array([FAR]), due)[0].collider
        if carrier := self._ground.carrier(floor):
            return carrier.following(transform_point(inverse(carrier.at(due)), point)[0])
        return Spline.still(point[0])

    def _tabulate(self, lists: list[list[Goal]], walkers: list[Walker]) -> None:
        reaches, halts, places = [], [], dict[tuple[str, bool], int]()
        for row, (goals, walker) in enumerate(zip(lists, walkers, strict=True)):
            fine = max(_ON_MARK * self._ground.solids.slack[row], walker.turn_radius / 100)
            for number, goal in enumerate(goals, 1):
                is_last = number == len(goals) and not (walker.use_loop and len(goals) > 1)
                leaps = not is_last and goals[number % len(goals)].stop.use_jump
                is_exact = goal.stop.is_directed or goal.along or leaps
                reaches.append(fine if is_exact else walker.reach)
                halts.append(is_last or leaps or goal.stop.halts)
        self.reaches, self.halts = np.array([*reaches, 0]), np.array([*halts, True])
        self.place = np.array(
            [*(places.setdefault((g.target.name, g.along), len(places)) for g in self.goals), -1]
        )
        """A number that all who share a goal have."""
        self.jumps = np.array([*(goal.stop.use_jump for goal in self.goals), False])
        self._moves = np.array([*(goal.path.moves for goal in self.goals), False])
        self._due = np.array([*(np.nan if g.stop.use_jump else g.stop.time for g in self.goals), np.nan])
        self.along = np.array([*(goal.along for goal in self.goals), False])

    def _peers_aimed_at(self, actors: Sequence[Actor[Walker]]) -> Array:
        """For each goal, the walker among these that it is on, or -1. Its path is not known yet."""
        rows = {actor.name: row for row, actor in enumerate(actors)}
        peers = np.array([*(rows.get(self._view.hierarchy.root(g.target.name), -1) for g in self.goals), -1])
        self._held = np.zeros((len(peers), 3))
        for goal in np.flatnonzero(peers >= 0).tolist():
            actor = actors[int(peers[goal])]
            self._held[goal] = (
                self.goal(goal).path.at(np.array([actor.start]))[0] - actor.start_pose(self._view)[0][:, 3]
            )
        return peers

    def goal(self, number: int) -> Goal:
        return self.goals[number]

    def current(self) -> Array:
        going = (self.counts > 0) & (self.follows | self._loops | (self.visited < self.counts))
        return np.where(going, self.firsts + self.visited % np.maximum(self.counts, 1), -1)

    def seeks(self, row: int, part: str) -> bool:
        goal = self.current()[row]
        return goal >= 0 and part in self.goal(goal).target.parts

    def errand(self, stance: Stance) -> Errand:
        goal, feet, times = self.current(), stance.feet, stance.time
        point, slip = self._whereabouts(goal, stance)
        if len(rows := np.flatnonzero(self._peers[goal] >= 0)):
            point[rows] = feet[self._peers[goal[rows]]] + self._held[goal[rows]]
        gap, centers = reject(point - feet, stance.up), self._gravity.centers(times)
        arcs = angle(feet - centers, point - centers) * length(feet - centers)
        present = (self._lifespans[goal, 0] <= times) & (times <= self._lifespans[goal, 1])
        distance = np.where(self._gravity.planetary, arcs, length(gap))
        errand = Errand(goal, point, gap, distance, present, slip)
        if len(rows := np.flatnonzero(self._gravity.is_irregular & present)):
            self._over_planets(rows, stance, errand)
        return errand

    def _is_awaited(self, goal: Array, times: Array) -> Array:
        """Who is bound for a mark that moves, and whose frame is yet to come."""
        return self._moves[goal] & (self._due[goal] > times) & (self.visited < self.counts)

    def _whereabouts(self, goal: Array, stance: Stance) -> tuple[Array, Array]:
        """The points and slips of some goals."""
        now, before = stance.time, stance.time - TICK
        rows = np.where(self._is_awaited(goal, now), goal + len(self.goals), goal)
        point, slips = self._paths.at(rows, now), self._moves[goal] & ((stance.floor >= 0) | stance.floats)
        if not slips.any():
            return point, np.zeros_like(point)
        was = self._ground.carried(stance.floor, self._paths.at(rows, before), before, now)
        return point, reject(point - was, stance.up) * slips[:, None]

    def _over_planets(self, rows: Array, stance: Stance, errand: Errand) -> None:
        """Mends an errand for some that are on planets of any shape, or among several."""
        gravity, times = self._gravity.take(rows), stance.time[rows]
        feet, point = stance.feet[rows], errand.point[rows]
        there = gravity.at(point, times)
        for picks, way in ways_over(gravity, take(stance, rows), point, self._view.shapes):
            errand.gap[rows[picks]], errand.distance[rows[picks]] = way, length(way)
        for pick in np.flatnonzero(there.home != gravity.home).tolist():
            row, goal = int(rows[pick]), errand.goal[rows[pick]]
            if (
                errand.distance[row] < self.own_reaches[row] + self._speed[row] * TICK
                and not self.jumps[goal]
            ):
                errand.present[row] = False
                if stance.floor[row] >= 0:
                    self._outcomes[row].warn(
                        OtherPlanet(self.goal(goal).target.name, there.planet(pick).name)
                    )
            errand.distance[row] += length(point[pick] - feet[pick])

    def is_resting(self, times: Array) -> Array:
        return (times < self.leaves - INSTANT) | self.facing.any(axis=1)

    def is_content(self, errand: Errand) -> Array:
        """Those that follow, and were stopped short of their reach by their target or by others."""
        return errand.distance < self._settled

    def arrive(
        self, errand: Errand, stance: Stance, may: Array, against: Mapping[int, str], beside: Array
    ) -> Array:
        """Finds who is there, among those that `may` be, and moves each route on.

        `against` has the parts that some have run into, and `beside` is who touches one that has arrived.
        """
        goal, distance, times = errand.goal, errand.distance, stance.time
        may = may & ~self._is_awaited(goal, times + _EARLY)
        is_exact = self.reaches[goal] < self.own_reaches
        slip = np.minimum(np.where(is_exact, length(errand.slip), errand.recedes), self._speed * TICK)
        there = errand.present & may & (distance <= self.reaches[goal] + _THERE + _TRAILS * slip)
        there[self._on_other_floors(np.flatnonzero(there & ~self._there), stance, errand)] = False
        touches = beside & errand.present & may
        touches[[row for row, part in against.items() if may[row] and self.seeks(row, part)]] = True
        is_stuck = (distance <= self.own_reaches) & (self._was - distance < _STUCK * self._speed * TICK)
        is_stuck &= errand.present
        touches[[row for row in against if may[row] and is_stuck[row]]] = True  # It has no room on its mark.
        self._was = distance
        self._settled *= self.is_content(errand)
        stopped = touches & ~there & self.follows & self.is_directed & (self._settled == 0)
        self._settled[stopped] = (distance + self.own_reaches)[stopped]
        there |= touches
        for row in np.flatnonzero(there & ~self._there).tolist():
            self._greet(row, self.goal(goal[row]), stance)
        moves_on = (there | (times > self._lifespans[goal, 1])) & ~self.follows
        stays = self.follows | (self._loops & (self.counts == 1))
        close = distance < np.maximum(2 * self.own_reaches + _BEHIND * self._speed * TICK, self._settled)
        self._there = stays & (there | (self._there & close))
        self.visited += moves_on
        stands = self._there | (self.current() < 0) | self.is_resting(times)
        self.at = np.where(stands, np.where(there, self.place[goal], self.at), -1)
        return there

    def _greet(self, row: int, goal: Goal, stance: Stance) -> None:
        stop, time, outcome = goal.stop, stance.time[row], self._outcomes[row]
        due = stop.time if self.visited[row] < self.counts[row] else np.nan
        time = due if -_EARLY < time - due < _ON_TIME else time
        if stop.halts or due > time:
            self.leaves[row] = np.fmax(time, due) + stop.wait
        if stop.use_facing and not self._walkers[row].turn_radius:
            matrix = self._view.poses.motion(goal.target.node).at(np.array([time]))[0]
            self.facing[row] = world_axis(matrix, AXES["Y"])
        if time <= self._clock.end and not goal.is_silent:
            outcome.report(EventKind.ARRIVE, time, goal.target.name, stance.feet[row])

    def _on_other_floors(self, rows: Array, stance: Stance, errand: Errand) -> Array:
        """Of some that are plumb with their goals, those whose goals stand on ground out of their reach."""
        if not len(rows):
            return rows
        solids, up, point = self._ground.solids, stance.up[rows], errand.point
        within = (np.maximum(solids.reach[:, 1], solids.step) + self.own_reaches)[rows]
        line = solids.knee[rows], np.full(len(rows), FAR), stance.time[rows]
        hits, height = self._ground.probe(rows, point[rows], up, *line)
        height += dot(point[rows] - stance.feet[rows], up)
        apart = (np.abs(height) > within) & (np.abs(dot(point[rows] - stance.feet[rows], up)) > within)
        others = []
        for pick in np.flatnonzero(apart & (hits.collider >= 0)).tolist():
            row, floor = int(rows[pick]), self._ground.world.name(hits.collider[pick])
            if not self.seeks(row, floor):
                others.append(row)
                outcome = self._outcomes[row]
                is_lost = stance.floor[row] >= 0 and not self._walkers[row].use_pathfinding
                if is_lost and stance.time[row] <= self._clock.end:
                    outcome.warn(OtherFloor(self.goal(errand.goal[row]).target.name, floor))
        return np.array(others, int)
