"""Gives a path to each walker that follows a curve or uses Find Way, and a new one when that is due."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...causes.mover import NoRoomToTurn, NoWayThere, OffCurve
from ...core.actor import Actor
from ...core.events import EventKind
from ...core.gravity import Gravity
from ...core.notes import PlannedPaths
from ...core.view import View
from ...navigation.finder import Departure, GroundPath
from ...numeric.tables import take
from ...numeric.vectors import Array, dot, length, reject, transform_point
from ...tolerances import INSTANT, TINY
from ...work import Work
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..route.goals import Goal
from ..route.itinerary import Itinerary
from ..route.visits import Visit
from ..route.way import Way
from ..settings import TICK, Control, Walker
from .headway import Hindrance
from .holdups import Holdups
from .paths import PathFollower, PathProgress
from .planner import Planner, Trip
from .vehicles import vehicle_of
from .verdicts import stuck

_SOONEST = 0.4  # The least seconds between two searches for a goal that moves.
_OFF_PATH = 0.25  # How far a vehicle may be off its path, in turn radii.
_STRAYS = 0.12  # A goal that moves by this part of the remaining path gets a new search.
_END_OF_DRIVE = 0.02  # The part of its look-ahead from the end at which a vehicle leaves its drive.


class Heading(NamedTuple):
    aim: Array
    """The level vector to the point that each walker steers for."""
    left: Array
    """The distance that remains."""
    limit: Array
    """The speed that the path's bends allow."""
    on_path: Array
    """Whether the walker has to keep to a path, and is not yet on its last steps."""
    gear: Array
    """1 or -1 for a vehicle on a planned drive, whose `aim` is then where its nose should point. Else 0."""
    way: Way
    is_partial: Array
    """Whether the path ends short of the goal."""
    is_at_dead_end: Array
    """Whether the walker is at the end of such a path."""


class Guide(Stateful):
    STATE = (
        *("paths", "planner.foresight", "_plans", "_planned_visit", "_planned_time", "_is_complete"),
        *("_end_offset", "_holdups", "_has_reported", "_unreachable", "_is_cramped"),
    )

    def __init__(
        self,
        actors: Sequence[Actor[Walker]],
        view: View,
        gravity: Gravity,
        ground: Ground,
        itinerary: Itinerary,
        axles: Array,
    ) -> None:
        self._view = view.unturned
        self._itinerary = itinerary
        self._ground = ground
        walkers = itinerary.walkers
        starts = [actor.start_pose(view)[0][None, :, 3] for actor in actors]
        goals = [path.pieces[:, 0] for path in {visit.path for visit in itinerary.table.visits}]
        if itinerary.flees.any():
            furthest = max(walker.flee_distance for walker in walkers if walker.control is Control.FLEE)
            goals += [np.concatenate(starts) + side * furthest for side in (-1, 1)]
        self.planner = Planner(actors, view, gravity, ground, np.concatenate([*starts, *goals]))
        self.paths = PathFollower(walkers, self.planner.radii, gravity, axles)
        self._axles = axles
        self._leeway = np.array([_OFF_PATH * walker.turn_radius or np.inf for walker in walkers])
        self._finds = np.array([walker.use_pathfinding for walker in walkers])
        self._is_needed = self._finds.any() or itinerary.table.along.any()

        count = len(actors)
        self._plans: dict[int, tuple[Array, ...]] = {}
        """The paths that each walker has planned, for the preview."""
        self._planned_visit = np.full(count, -1)
        self._planned_time = np.zeros(count)
        self._is_complete = np.ones(count, bool)
        self._end_offset = np.zeros((count, 3))
        """The vector from the end of each path to its goal, when the path was planned."""
        self._holdups = Holdups(ground, self.planner.radii, view.clock.begin)
        self._is_careful = np.zeros(count, bool)
        """Whether each walker is careful on this tick."""
        self._has_reported = np.zeros(count, bool)
        """Whether each walker has been reported as blocked on the path to its present goal."""
        self._unreachable = np.full(count, -1)
        """The visit that each walker has no path to, or -1."""
        self._is_cramped = np.zeros(count, bool)
        """Whether each path is partial only since its vehicle has no room to turn."""

    def heading(
        self, stance: Stance, goal: Goal, free: Array, hindrance: Hindrance | None, pace: Array
    ) -> Work[Heading]:
        """Returns where each walker steers, after planning any path that is due for those `free` to go.

        Only the first call in a tick has the `hindrance`. A second plans only for new goals.
        """
        itinerary = self._itinerary
        straight = itinerary.way(stance, goal)
        if not self._is_needed:
            none = np.zeros(len(free), bool)
            limit = np.full(len(free), np.inf)
            return Heading(goal.offset, goal.distance, limit, none, np.zeros(len(free)), straight, none, none)
        paths = self.paths
        along = itinerary.table.along[goal.visit]
        progress = yield from self._follow(stance, goal, free & goal.is_present, hindrance, pace)
        is_partial = paths.has_path & ~self._is_complete
        is_at_dead_end = is_partial & (progress.left < paths.look_ahead / 10)
        self._report(stance, goal, progress, is_partial, is_at_dead_end)

        drives = paths.has_path & (progress.gear != 0)
        last_steps = np.where(drives, _END_OF_DRIVE, 1) * paths.look_ahead
        on_path = paths.has_path & (is_partial | (progress.left > last_steps))
        aim = progress.aim - stance.feet
        # A walker bears off at once for a goal that has moved a little.
        share = length(aim) / np.maximum(progress.left, paths.look_ahead)
        share[along | drives | ~self._is_complete] = 0
        aim += (goal.point - progress.end - self._end_offset) * share[:, None]
        aim = np.where(on_path[:, None], reject(aim, stance.up), goal.offset)
        left = progress.left
        if drives.any():  # A drive may end anywhere within reach.
            short = length(reject(self._end_offset, stance.up)) - np.abs(self._axles)
            left = left + np.where(drives, np.maximum(short, 0), 0)
        left = np.where(on_path, np.maximum(left, goal.distance), goal.distance)
        left = np.where(is_partial, progress.left + itinerary.table.reaches[goal.visit], left)
        limit = np.where(paths.has_path & (on_path | ~drives), progress.limit, np.inf)
        start = np.where(paths.has_path[:, None], progress.nearest, straight.start)
        way = Way(start, np.where(on_path[:, None], progress.onward, straight.end), paths.has_path & ~along)
        on_path &= progress.left > TINY
        gear = np.where(on_path, progress.gear, 0)
        return Heading(aim, left, limit, on_path, gear, way, is_partial, is_at_dead_end)

    def _follow(
        self, stance: Stance, goal: Goal, free: Array, hindrance: Hindrance | None, pace: Array
    ) -> Work[PathProgress]:
        """Returns the progress along the paths, after replacing those that are out of date."""
        holdups = self._holdups
        along = self._itinerary.table.along[goal.visit]
        is_new = self._planned_visit != self._itinerary.visited
        self.paths.has_path[is_new] = False
        if hindrance:
            self._is_careful = holdups.is_careful & ~along
        progress = self.paths.follow(stance, pace * TICK, self._is_careful)
        is_outdated = np.zeros(len(free), bool)
        if hindrance:
            drift = length(goal.point - progress.end - self._end_offset)
            strays = drift > np.maximum(_STRAYS * progress.left, 2 * self.planner.radii)
            strays |= progress.astray > self._leeway  # A vehicle would else cut the next corner.
            strays |= holdups.is_on_other_floor(stance, progress)
            is_outdated = strays & (stance.time >= self._planned_time + _SOONEST - INSTANT)
            is_outdated |= holdups.count(progress, hindrance, ~self._is_complete & self.planner.is_changing)
        can_plan = free & (along | (self._finds & stance.is_standing))
        if not len(rows := np.flatnonzero(can_plan & (is_new | (is_outdated & ~along)))):
            return progress
        for row in rows.tolist():
            if is_new[row]:
                holdups.forget(row)
            elif hindrance:
                holdups.learn(row, stance, progress, hindrance.parts.get(row))
            yield from self._plan(row, stance, goal, bool(is_new[row]), pace[row])
        self._is_careful[rows] = False
        progress = self.paths.follow(stance, pace * TICK, self._is_careful)
        self._end_offset[rows] = (goal.point - progress.end)[rows]
        holdups.restart(rows, progress.left)
        return progress

    def _plan(self, row: int, stance: Stance, goal: Goal, is_new: bool, pace: float) -> Work[None]:
        itinerary = self._itinerary
        visit = itinerary.visit(row)
        time = stance.time[row]
        floor = stance.floor[row]
        self._planned_visit[row] = itinerary.visited[row]
        self._planned_time[row] = time
        self._has_reported[row] &= not is_new
        self._is_complete[row] = True
        if visit.along:
            motion = self._view.poses.motion(visit.target.node)
            points = self.curve_points(visit, time)
            from_start = length(reject(points[0] - stance.feet[row], stance.up[row]))
            if (
                from_start > itinerary.own_reaches[row] + self.paths.look_ahead[row]
                and itinerary.outcomes[row].actor.cue
            ):
                points = _onward(points, stance.feet[row])
            self.paths.lay(row, GroundPath(points, True), time, motion if motion.moves else None)
            return
        trip = Trip(stance.feet[row], goal.point[row], visit.target, self._holdups.snags.get(row, ()))
        if (walker := itinerary.walkers[row]).turn_radius:
            vehicle = vehicle_of(walker, take(self._ground.solids, np.array([row])), self._axles[row])
            braking = vehicle.stopping * pace * abs(pace) / (walker.speed**2 + TINY)
            reach = itinerary.table.reaches[goal.visit[row]]
            trip = trip._replace(
                departure=Departure(vehicle, stance.ahead[row], float(braking), float(reach))
            )
        if path := (yield from self.planner.path(row, trip, time, floor)):
            self.paths.lay(row, path, time, self._ground.carrier(floor))
            self._is_complete[row] = path.is_complete
            self._is_cramped[row] = path.is_cramped
            self._note_plan(row, path, is_new)
        else:
            self.paths.has_path[row] = False

    def curve_points(self, visit: Visit, time: float) -> Array:
        """Returns the points of a curve that is followed, in the world."""
        times = np.array([time])
        matrix = self._view.poses.motion(visit.target.node).at(times)[0]
        return transform_point(matrix, self._view.curves[visit.target.name].at(times)[0])

    def _note_plan(self, row: int, path: GroundPath, is_new: bool) -> None:
        """Keeps a path for the preview. A vehicle's new path, or one round a snag, replaces the rest."""
        points = path.points + path.driving.headings * self._axles[row] if path.driving else path.points
        plans = self._plans.get(row, ())
        if is_new or not plans:
            self._plans[row] = (*plans, points)
        elif path.driving or row in self._holdups.obstacles:
            passed = max(int(length(plans[-1] - points[0]).argmin()), 1)
            self._plans[row] = (*plans[:-1], np.concatenate([plans[-1][:passed], points]))

    def _report(
        self, stance: Stance, goal: Goal, progress: PathProgress, is_partial: Array, is_at_end: Array
    ) -> None:
        """Warns of vehicles that are off their curves, and reports walkers at the ends of partial paths."""
        itinerary = self._itinerary
        in_time = stance.time <= self._view.clock.end
        is_off = progress.astray > self._leeway
        if is_off.any():
            is_off &= in_time & itinerary.table.along[goal.visit] & self.paths.is_on_way
            for row in np.flatnonzero(is_off).tolist():
                itinerary.outcomes[row].warn(OffCurve(itinerary.visit(row).target.name))
        self._unreachable[in_time] = -1
        if not is_partial.any():
            return
        is_lost = in_time & is_partial & (itinerary.at < 0)
        self._unreachable[is_lost] = goal.visit[is_lost]
        for row in np.flatnonzero(is_at_end & ~self._has_reported).tolist():
            self._has_reported[row] = True
            feet = stance.feet[row]
            if in_time[row] and length(goal.point[row] - feet) > itinerary.table.reaches[goal.visit[row]]:
                outcome = itinerary.outcomes[row]
                outcome.report(EventKind.BLOCKED, stance.time[row], None, feet, toward=goal.point[row])

    def conclude(self) -> None:
        """Warns of walkers that are left with no path, and notes the planned paths."""
        outcomes = self._itinerary.outcomes
        for row in np.flatnonzero((self._unreachable >= 0) & ~self._itinerary.flees).tolist():
            goal = self._itinerary.table.visits[int(self._unreachable[row])].target.name
            if obstacle := self._holdups.obstacles.get(row):
                outcomes[row].warn(stuck(self._itinerary.walkers[row], goal, self._view.whole(obstacle)))
            else:
                outcomes[row].warn(NoRoomToTurn(goal) if self._is_cramped[row] else NoWayThere(goal))
        for row, plans in self._plans.items():
            outcomes[row].note(PlannedPaths(plans))

    def alarms(self) -> list[Array]:
        return [self._planned_time + _SOONEST]

    def is_on_found_path(self, row: int) -> bool:
        return bool(self._finds[row] and self.paths.has_path[row] and self._holdups.is_brief(row))


def _onward(points: Array, feet: Array) -> Array:
    """Returns a curve from its nearest point to some feet on, for one that a cue takes over on the way."""
    steps = np.diff(points, axis=0)
    shares = (dot(feet - points[:-1], steps) / np.maximum(dot(steps, steps), TINY)).clip(0, 1)
    nearest = points[:-1] + steps * shares[:, None]
    first = int(length(nearest - feet).argmin())
    return np.vstack([nearest[first], points[first + 1 :]])
