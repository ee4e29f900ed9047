"""Gives a path to each walker that follows a curve or uses Find Way, and a new one when that is due."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...causes.mover import NoWayThere, OffCurve
from ...core.actor import Actor
from ...core.events import EventKind
from ...core.gravity import Gravity
from ...core.notes import PlannedPaths
from ...core.view import View
from ...numeric.vectors import Array, length, reject, transform_point
from ...tolerances import TINY
from ...work import Work
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Walker
from .itinerary import Goal, Itinerary, Visit
from .paths import PathFollower, PathProgress
from .planner import Planner

_SOONEST = 0.4  # The least seconds between two searches for a goal that moves.
_OFF_PATH = 0.25  # How far a vehicle may be off its path, in turn radii.
_STRAYS = 0.12  # A goal that moves by this part of the remaining path gets a new search.
_FIRST_PATIENCE = 1.0  # Seconds for which a walker is held up before it searches again.
_LONGEST_PATIENCE = 4.0  # Each such search doubles those seconds, up to this.


class Heading(NamedTuple):
    aim: Array
    """The level vector to the point that each walker steers for."""
    left: Array
    """The distance that remains."""
    limit: Array
    """The speed that the path's bends allow."""
    on_path: Array
    """Whether the walker has to keep to a path, and is not yet on its last steps."""


class Guide(Stateful):
    STATE = (
        *("paths", "planner.foresight", "_plans", "_planned_visit", "_planned_time", "_is_complete"),
        *("_end_offset", "_held", "_patience", "_least_left", "_has_reported", "_unreachable"),
    )

    def __init__(
        self,
        actors: Sequence[Actor[Walker]],
        view: View,
        gravity: Gravity,
        ground: Ground,
        itinerary: Itinerary,
    ) -> None:
        self._view = view.unturned
        self._itinerary = itinerary
        self._ground = ground
        walkers = itinerary.walkers
        starts = [actor.start_pose(view)[0][None, :, 3] for actor in actors]
        goals = [path.pieces[:, 0] for path in {visit.path for visit in itinerary.visits}]
        self.planner = Planner(actors, view, gravity, ground, np.concatenate([*starts, *goals]))
        self.paths = PathFollower(walkers, self.planner.radii, gravity)
        self._leeway = np.array([_OFF_PATH * walker.turn_radius or np.inf for walker in walkers])
        self._finds = np.array([walker.use_pathfinding for walker in walkers])
        self._is_needed = self._finds.any() or itinerary.along.any()

        count = len(actors)
        self._plans: dict[int, tuple[Array, ...]] = {}
        """The paths that each walker has planned, for the preview."""
        self._planned_visit = np.full(count, -1)
        self._planned_time = np.zeros(count)
        self._is_complete = np.ones(count, bool)
        self._end_offset = np.zeros((count, 3))
        """The vector from the end of each path to its goal, when the path was planned."""
        self._held = np.zeros(count)
        """The seconds for which each walker has been held up since it last gained ground."""
        self._patience = np.full(count, _FIRST_PATIENCE)
        self._least_left = np.zeros(count)
        self._has_reported = np.zeros(count, bool)
        """Whether each walker has been reported as blocked on the path to its present goal."""
        self._unreachable = np.full(count, -1)
        """The visit that each walker has no path to, or -1."""

    def heading(self, stance: Stance, goal: Goal, free: Array, against: Mapping[int, str]) -> Work[Heading]:
        """Returns where each walker steers, after planning any path that is due for those `free` to go."""
        if not self._is_needed:
            return Heading(goal.offset, goal.distance, np.full(len(free), np.inf), np.zeros(len(free), bool))
        itinerary = self._itinerary
        paths = self.paths
        along = itinerary.along[goal.visit]
        is_new = self._planned_visit != itinerary.visited
        paths.has_path[is_new] = False
        progress = paths.follow(stance)
        drift = goal.point - progress.end - self._end_offset
        is_due = is_new | (self._is_outdated(stance, progress, drift, against) & ~along)
        can_plan = free & goal.is_present & (along | (self._finds & stance.is_standing))
        if len(rows := np.flatnonzero(is_due & can_plan)):
            for row in rows.tolist():
                yield from self._plan(row, stance, goal, bool(is_new[row]))
            progress = paths.follow(stance)
            self._end_offset[rows] = (goal.point - progress.end)[rows]
            self._least_left[rows] = progress.left[rows]
            drift[rows] = 0
        is_partial = paths.has_path & ~self._is_complete
        self._report(stance, goal, progress, is_partial)

        on_path = paths.has_path & (is_partial | (progress.left > paths.look_ahead))
        aim = progress.aim - stance.feet
        # A walker bears off at once for a goal that has moved a little.
        share = length(aim) / np.maximum(progress.left, paths.look_ahead)
        share[along | ~self._is_complete] = 0
        aim = np.where(on_path[:, None], reject(aim + drift * share[:, None], stance.up), goal.offset)
        left = np.where(on_path, np.maximum(progress.left, goal.distance), goal.distance)
        left = np.where(is_partial, progress.left + itinerary.reaches[goal.visit], left)
        limit = np.where(paths.has_path, progress.limit, np.inf)
        return Heading(aim, left, limit, on_path & (progress.left > TINY))

    def _is_outdated(
        self, stance: Stance, progress: PathProgress, drift: Array, against: Mapping[int, str]
    ) -> Array:
        """Counts how long walkers are held up, and returns those that should search again."""
        radii = self.planner.radii
        is_held = (progress.astray > 3 * radii) | (~self._is_complete & self.planner.is_changing)
        if against:
            is_held[list(against)] = True
        self._held[is_held] += TICK
        gains = progress.left < self._least_left - radii
        self._held[gains] = 0
        self._least_left[gains] = progress.left[gains]
        self._patience[gains] = _FIRST_PATIENCE
        strays = length(drift) > np.maximum(_STRAYS * progress.left, 2 * radii)
        strays |= progress.astray > self._leeway  # A vehicle would else cut the next corner.
        return (strays & (stance.time >= self._planned_time + _SOONEST)) | (self._held > self._patience)

    def _plan(self, row: int, stance: Stance, goal: Goal, is_new: bool) -> Work[None]:
        visit = self._itinerary.visit(row)
        time = stance.time[row]
        floor = stance.floor[row]
        self._planned_visit[row] = self._itinerary.visited[row]
        self._planned_time[row] = time
        self._held[row] = 0
        self._patience[row] = _FIRST_PATIENCE if is_new else min(2 * self._patience[row], _LONGEST_PATIENCE)
        self._has_reported[row] &= not is_new
        self._is_complete[row] = True
        if visit.along:
            motion = self._view.poses.motion(visit.target.node)
            self.paths.lay(row, self.curve_points(visit, time), time, motion if motion.moves else None)
            return
        path = yield from self.planner.path(row, stance.feet[row], goal.point[row], visit.target, time, floor)
        if path:
            self.paths.lay(row, path.points, time, self._ground.carrier(floor))
            self._is_complete[row] = path.is_complete
            self._note_plan(row, path.points, is_new)
        else:
            self.paths.has_path[row] = False

    def curve_points(self, visit: Visit, time: float) -> Array:
        """Returns the points of a curve that is followed, in the world."""
        times = np.array([time])
        matrix = self._view.poses.motion(visit.target.node).at(times)[0]
        return transform_point(matrix, self._view.curves[visit.target.name].at(times)[0])

    def _note_plan(self, row: int, points: Array, is_new: bool) -> None:
        """Keeps a path for the preview. A vehicle's new path to the same goal replaces the rest."""
        plans = self._plans.get(row, ())
        if is_new or not plans:
            self._plans[row] = (*plans, points)
        elif np.isfinite(self._leeway[row]):
            passed = max(int(length(plans[-1] - points[0]).argmin()), 1)
            self._plans[row] = (*plans[:-1], np.concatenate([plans[-1][:passed], points]))

    def _report(self, stance: Stance, goal: Goal, progress: PathProgress, is_partial: Array) -> None:
        """Warns of vehicles that are off their curves, and reports walkers at the ends of partial paths."""
        itinerary = self._itinerary
        in_time = stance.time <= self._view.clock.end
        is_off = progress.astray > self._leeway
        if is_off.any():
            is_off &= in_time & itinerary.along[goal.visit] & self.paths.has_path
            for row in np.flatnonzero(is_off).tolist():
                itinerary.outcomes[row].warn(OffCurve(itinerary.visit(row).target.name))
        self._unreachable[in_time] = -1
        if not is_partial.any():
            return
        is_lost = in_time & is_partial & (itinerary.at < 0)
        self._unreachable[is_lost] = goal.visit[is_lost]
        is_at_end = is_partial & (progress.left < self.paths.look_ahead / 10)
        for row in np.flatnonzero(is_at_end & ~self._has_reported).tolist():
            self._has_reported[row] = True
            feet = stance.feet[row]
            if in_time[row] and length(goal.point[row] - feet) > itinerary.reaches[goal.visit[row]]:
                outcome = itinerary.outcomes[row]
                outcome.report(EventKind.BLOCKED, stance.time[row], None, feet, toward=goal.point[row])

    def conclude(self) -> None:
        """Warns of walkers that are left with no path, and notes the planned paths."""
        outcomes = self._itinerary.outcomes
        for row in np.flatnonzero(self._unreachable >= 0).tolist():
            outcomes[row].warn(NoWayThere(self._itinerary.visits[int(self._unreachable[row])].target.name))
        for row, plans in self._plans.items():
            outcomes[row].note(PlannedPaths(plans))

    def alarms(self) -> list[Array]:
        return [self._planned_time + _SOONEST]

    def is_on_found_path(self, row: int) -> bool:
        return bool(self._finds[row] and self.paths.has_path[row] and self._held[row] < _FIRST_PATIENCE)
