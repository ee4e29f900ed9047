"""Gives a line to each walker that follows a curve or finds its own way, and a new one when that is due."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...causes.mover import NoWayThere, OffCurve
from ...core.actor import Actor, Outcome
from ...core.events import EventKind
from ...core.gravity import Gravity
from ...core.notes import PlannedPaths
from ...core.view import View
from ...numeric.vectors import Array, length, reject, transform_point
from ...tolerances import TINY
from ...work import Work
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..settings import TICK, Walker
from .finders import Finders
from .itinerary import Errand, Itinerary
from .ways import Ways

_SOONEST = 0.4  # Seconds between two searches for a goal that moves.
_OFF_CURVE = 0.25  # Of its turn radius: how far a vehicle may be off its line.
_STRAYS = 0.12  # Of the way that is left: how far a goal moves before that.
_STUCK, _LONGEST_WAIT = 1.0, 4.0  # Seconds that it is held up before it searches again: first, and at most.


class Course(NamedTuple):
    """The level way to the point that each steers for, how far it has to go, and how fast it may."""

    aim: Array
    left: Array
    limit: Array
    on_line: Array
    """Whether it has to keep to that, and is not yet on its last steps."""


class Guide:
    def __init__(
        self,
        actors: Sequence[Actor[Walker]],
        view: View,
        gravity: Gravity,
        ground: Ground,
        itinerary: Itinerary,
        outcomes: Sequence[Outcome],
    ) -> None:
        self._view, self._itinerary, self._outcomes, count = view.at_rest, itinerary, outcomes, len(actors)
        walkers, self._ground = [actor.settings for actor in actors], ground
        starts = [actor.start_pose(view)[0][None, :, 3] for actor in actors]
        places = np.concatenate([*starts, *(path.pieces[:, 0] for path in {g.path for g in itinerary.goals})])
        self.finders = Finders(actors, view, gravity, ground, places)
        self.ways = Ways(walkers, self.finders.radii, gravity)
        self._leeway = np.array([_OFF_CURVE * walker.turn_radius or np.inf for walker in walkers])
        self.finds = np.array([walker.use_pathfinding for walker in walkers])
        self._visit, self._is_whole = np.full(count, -1), np.ones(count, bool)
        self._offset, self._planned = np.zeros((count, 3)), np.zeros(count)
        self._held, self._patience, self._best = np.zeros(count), np.full(count, _STUCK), np.zeros(count)
        self._has_told, self._lacks = np.zeros(count, bool), np.full(count, -1)
        """Who has been reported as blocked, and the goal that each has no way to."""

    def course(self, stance: Stance, errand: Errand, free: Array, against: Mapping[int, str]) -> Work[Course]:
        """`free` is who can set out now."""
        itinerary, ways = self._itinerary, self.ways
        along, is_new = itinerary.along[errand.goal], self._visit != itinerary.visited
        ways.has_line &= ~is_new
        progress = ways.follow(stance)
        drift = errand.point - progress.end - self._offset
        gains = progress.left < self._best - self.finders.radii
        is_held = (progress.astray > 3 * self.finders.radii) | (~self._is_whole & self.finders.is_changing)
        is_held[list(against)] = True
        self._held = (self._held + TICK * is_held) * ~gains
        self._best[gains], self._patience[gains] = progress.left[gains], _STUCK
        strays = length(drift) > np.maximum(_STRAYS * progress.left, 2 * self.finders.radii)
        strays |= progress.astray > self._leeway  # A vehicle would else cut the next corner.
        is_due = (strays & (stance.time >= self._planned + _SOONEST)) | (self._held > self._patience)
        is_due = is_new | (is_due & ~along)
        has_way = along | (self.finds & (stance.floor >= 0))
        if len(rows := np.flatnonzero(is_due & free & errand.present & has_way)):
            for row in rows.tolist():
                yield from self._plan(row, stance, errand, bool(is_new[row]))
            progress = ways.follow(stance)
            self._offset[rows], self._best[rows] = (errand.point - progress.end)[rows], progress.left[rows]
            drift[rows] = 0

        is_short = ways.has_line & ~self._is_whole
        in_time = stance.time <= self._view.clock.end
        for row in np.flatnonzero(
            in_time & along & ways.has_line & (progress.astray > self._leeway)
        ).tolist():
            self._outcomes[row].warn(OffCurve(itinerary.goal(errand.goal[row]).target.name))
        self._lacks[in_time] = np.where(is_short & (itinerary.at < 0), errand.goal, -1)[in_time]
        on_line = ways.has_line & (is_short | (progress.left > ways.look))
        aim = progress.aim - stance.feet
        # It bears off at once for a goal that has moved a little.
        aim += (
            drift * (length(aim) / np.maximum(progress.left, ways.look) * (self._is_whole & ~along))[:, None]
        )
        aim = np.where(on_line[:, None], reject(aim, stance.up), errand.gap)
        left = np.where(on_line, np.maximum(progress.left, errand.distance), errand.distance)
        left = np.where(is_short, progress.left + itinerary.reaches[errand.goal], left)
        for row in np.flatnonzero(is_short & (progress.left < ways.look / 10) & ~self._has_told).tolist():
            self._tell(row, stance, errand)
        return Course(
            aim, left, np.where(ways.has_line, progress.limit, np.inf), on_line & (progress.left > TINY)
        )

    def _plan(self, row: int, stance: Stance, errand: Errand, is_new: bool) -> Work[None]:
        goal, time, floor = self._itinerary.goal(errand.goal[row]), stance.time[row], stance.floor[row]
        self._visit[row], self._planned[row], self._held[row] = self._itinerary.visited[row], time, 0
        self._patience[row] = _STUCK if is_new else min(2 * self._patience[row], _LONGEST_WAIT)
        self._has_told[row] &= not is_new
        self._is_whole[row] = True
        if goal.along:
            motion, times = self._view.poses.motion(goal.target.node), np.array([time])
            points = transform_point(motion.at(times)[0], self._view.curves[goal.target.name].at(times)[0])
            self.ways.lay(row, points, time, motion if motion.moves else None)
        elif way := (
            yield from self.finders.way(row, stance.feet[row], errand.point[row], goal.target, time, floor)
        ):
            self.ways.lay(row, way.points, time, self._ground.carrier(floor))
            self._is_whole[row] = way.is_whole
            self._note(row, way.points, is_new)
        else:
            self.ways.drop(row)

    def _note(self, row: int, points: Array, is_new: bool) -> None:
        """For the preview. A vehicle that swings wide may find another way, which replaces the rest."""
        noted = self._outcomes[row].notes.setdefault(PlannedPaths, PlannedPaths())
        if is_new or not noted:
            noted.append(points)
        elif np.isfinite(self._leeway[row]):
            passed = max(int(length(noted[-1] - points[0]).argmin()), 1)
            noted[-1] = np.concatenate([noted[-1][:passed], points])

    def _tell(self, row: int, stance: Stance, errand: Errand) -> None:
        """One that is at the end of its way, and not within reach of its goal."""
        outcome, clock, goal = self._outcomes[row], self._view.clock, errand.goal[row]
        self._has_told[row] = True
        is_far = length(errand.point[row] - stance.feet[row]) > self._itinerary.reaches[goal]
        if is_far and stance.time[row] <= clock.end:
            outcome.report(
                EventKind.BLOCKED, stance.time[row], None, stance.feet[row], toward=errand.point[row]
            )

    def conclude(self) -> None:
        """Warns of those that are left with no way."""
        for row in np.flatnonzero(self._lacks >= 0).tolist():
            self._outcomes[row].warn(NoWayThere(self._itinerary.goal(self._lacks[row]).target.name))

    def is_on_way(self, row: int) -> bool:
        return bool(self.finds[row] and self.ways.has_line[row] and self._held[row] < _STUCK)
