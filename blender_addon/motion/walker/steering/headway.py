"""Whether each walker gains on its goal. One that does not stops trying, and at the end all say why not."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...causes import Cause
from ...causes.mover import FallsOff, Jammed, StillOnWay, StopsAtBrink, Stuck, StuckVehicle, Unreached
from ...core.view import View
from ...numeric.vectors import Array, length
from ...tolerances import TINY
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK
from .itinerary import Goal, Itinerary

_PATIENCE = 1.5  # Seconds without a gain, beside those for turning round, after which a walker is stuck.
_SEARCHING = 4.0  # More seconds for one with Find Way, which first tries other paths.
_LONGEST_TURN = 6.0  # The most seconds that are allowed for turning round.
_GAIN = 0.05  # Seconds of walking that count as a gain.
_STANDS = 1e-3  # A walker that wants less than this part of its Speed is only closing up to its goal.
_JAMMED = 3  # Times its patience after which a walker that only others hold up is jammed.
_NEW_PATH = 3  # The distance left has jumped, and is that of a new path, if it changes by this many strides.
_FALL = 2.0  # Seconds in the air after which a walker has fallen off.
_BRINK = ""  # This stands for a brink among the names of obstacles.


class Hindrance(NamedTuple):
    """What held walkers back on the last tick."""

    against: Mapping[int, str]
    """The part that each walker ran into, by row."""
    at_brink: Array
    is_pushed: Array
    """Whether another walker was in the way."""


class Headway(Stateful):
    STATE = (
        "rests",
        "_visit",
        "_goal",
        "_left",
        "_least",
        "_effort",
        "_obstacles",
        "_is_jostled",
        "_fell",
        "_floor",
    )

    def __init__(self, view: View, ground: Ground, itinerary: Itinerary) -> None:
        self._view = view
        self._ground = ground
        self._itinerary = itinerary
        walkers = itinerary.walkers
        speed, turn_rate, turn_radius, finds = np.array(
            [(each.speed, each.turn_rate, each.turn_radius, each.use_pathfinding) for each in walkers]
        ).T
        turning = np.minimum(np.pi / np.maximum(turn_rate, TINY), _LONGEST_TURN)
        self._speed = speed
        self._patience = _PATIENCE + turning + _SEARCHING * finds
        self._maneuver = 2 * np.pi * turn_radius
        count = len(walkers)
        self.rests = np.zeros(count, bool)
        """Whether each walker has given up, until its goal moves or it is moved itself."""
        self._visit = np.full(count, -1)
        self._goal = np.zeros((count, 3))
        """Where each goal was when its walker last tried."""
        self._left = np.zeros(count)
        self._least = np.zeros(count)
        self._effort = np.zeros(count)
        """The part of its patience that each walker has used up since it gained."""
        self._obstacles: dict[int, str] = {}
        """What last held each walker since it gained."""
        self._is_jostled = np.zeros(count, bool)
        self._fell = np.full(count, np.inf)
        """When each walker that is in the air left its `_floor`."""
        self._floor = np.full(count, -1)

    def update(self, stance: Stance, goal: Goal, left: Array, pace: Array, hindrance: Hindrance) -> None:
        """Takes in the distance `left`, and the `pace` that each walker would go at if nothing held it."""
        stride = self._speed * TICK
        pace = np.where(pace > _STANDS * self._speed, pace, 0)
        change = left - self._left
        is_new = self._visit != self._itinerary.visited
        if self.rests.any():
            moved = np.maximum(np.abs(change), length(goal.point - self._goal))
            is_new |= self.rests & (moved > _NEW_PATH * stride)
            left = np.where(self.rests & ~is_new, self._left, left)
        self._least += np.where(
            self.rests, 0, np.where(np.abs(change) > _NEW_PATH * stride, change, goal.receding)
        )
        gains = is_new | (~self.rests & ((pace == 0) | (left < self._least - _GAIN * pace)))
        self._visit = self._itinerary.visited.copy()
        self._left = left
        self._least[gains] = left[gains]
        self.rests &= ~gains
        self._goal[~self.rests] = goal.point[~self.rests]
        self._effort = np.where(gains, 0, self._effort + np.where(self.rests, 0, self._tired(pace)))
        self._is_jostled = ~gains & (self._is_jostled | hindrance.is_pushed)
        if self._obstacles or hindrance.against or hindrance.at_brink.any():
            met = dict.fromkeys(np.flatnonzero(hindrance.at_brink).tolist(), _BRINK) | dict(hindrance.against)
            self._obstacles = {row: name for row, name in (self._obstacles | met).items() if not gains[row]}
        self._fell = np.where(stance.is_standing | stance.floats, np.inf, np.minimum(self._fell, stance.time))
        self._floor = np.where(stance.is_standing, stance.floor, self._floor)
        if (is_stuck := self._effort > 1).any():
            self._give_up(is_stuck & ~self.rests, is_deadlock=bool((is_stuck | (pace == 0)).all()))

    def _tired(self, pace: Array) -> Array:
        """Returns the part of each walker's patience that a tick uses up. A vehicle may drive a circle."""
        return TICK / (self._patience + self._maneuver / np.maximum(pace, TINY))

    def _give_up(self, is_stuck: Array, is_deadlock: bool) -> None:
        """Lets walkers rest if what holds them will never give way. A crowd may, while any of it moves."""
        for row in np.flatnonzero(is_stuck & (is_deadlock | ~self._is_jostled)).tolist():
            name = self._obstacles.get(row)
            self.rests[row] = name is not None and not self._ground.may_change(name or None)

    def conclude(self, stance: Stance) -> None:
        """Says why each walker is not at its goal, unless a warning has said so."""
        itinerary = self._itinerary
        is_stuck = self._effort > 0.5
        is_deadlock = bool((is_stuck | (self._effort == 0)).all())
        for row in np.flatnonzero(itinerary.is_under_way(stance.time)).tolist():
            outcome = itinerary.outcomes[row]
            if any(isinstance(notice.cause, Unreached) for notice in outcome.warnings):
                continue
            if cause := self._failure(row, stance.time[row], bool(is_stuck[row]), is_deadlock):
                outcome.warn(cause)
            elif itinerary.is_due_by_end(row) and not (outcome.facts or outcome.warnings):
                left = self._view.round_up(self._left[row])
                outcome.facts.append(StillOnWay(itinerary.visit(row).target.name, left))

    def _failure(self, row: int, time: float, is_stuck: bool, is_deadlock: bool) -> Cause | None:
        itinerary = self._itinerary
        goal = itinerary.visit(row).target.name
        if time - self._fell[row] > _FALL and self._floor[row] >= 0:
            floor = self._view.whole(self._ground.world.name(self._floor[row]))
            return FallsOff(goal, floor, round(self._view.clock.frame(self._fell[row])))
        if not is_stuck or (self._is_jostled[row] and not is_deadlock):
            return None
        if row not in self._obstacles:
            return Jammed(goal) if self._is_jostled[row] and self._effort[row] > _JAMMED else None
        if self._obstacles[row] == _BRINK:
            return StopsAtBrink(goal)
        kind = StuckVehicle if itinerary.walkers[row].turn_radius else Stuck
        return kind(goal, self._view.whole(self._obstacles[row]))
