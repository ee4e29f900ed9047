"""Whether each walker gains on its goal. One that does not, and never will, gives up and so costs nothing."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...numeric.vectors import Array, length
from ...tolerances import TINY
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..route.goals import Goal
from ..route.itinerary import Itinerary
from ..settings import TICK
from ..traffic.crowding import Crowding

STUCK = 0.5
"""The part of its patience from which a walker counts as making no headway."""
_PATIENCE = 1.5  # Seconds without a gain, beside those for turning round, after which a walker is stuck.
_SEARCHING = 4.0  # More seconds for one with Find Way, which first tries other paths.
_IN_CROWD = 2.0  # A walker that others hold up has this many times the patience.
_HALTED = 0.1  # The part of its patience after which a walker gives way to those that it meets.
_GAIN = 0.05  # Seconds of walking that count as a gain.
_STANDS = 1e-3  # A walker that wants less than this part of its Speed is only closing up to its goal.
_NEW_PATH = 3  # The distance left has jumped, and is that of a new path, if it changes by this many strides.
_SETBACKS = 15  # After this many longer paths round obstacles, going along another is no gain.


class Obstacle(NamedTuple):
    """What holds a walker: a part, or with `None` a brink."""

    part: str | None
    is_ahead: bool


class Hindrance(NamedTuple):
    """What held walkers back on the last tick."""

    obstacles: Mapping[int, Obstacle]
    """What each walker ran into, by row."""
    is_pushed: Array
    """Whether another walker was in the way."""

    @property
    def parts(self) -> dict[int, str]:
        return {row: part for row, (part, _) in self.obstacles.items() if part}


class Headway(Stateful):
    STATE = (
        *("has_given_up", "left", "patience_used", "obstacles", "is_jostled", "fell", "last_floor"),
        *("_visit", "_goal", "_least", "_setbacks"),
    )

    def __init__(self, ground: Ground, itinerary: Itinerary, crowding: Crowding | None) -> None:
        self._ground = ground
        self._itinerary = itinerary
        self._crowding = crowding
        walkers = itinerary.walkers
        self._stride = np.array([walker.speed * TICK for walker in walkers])
        turning = [np.pi / (walker.turn_rate or np.inf) for walker in walkers]
        self._patience = _PATIENCE + np.add(turning, [_SEARCHING * each.use_pathfinding for each in walkers])
        self._circle = np.array([2 * np.pi * walker.turn_radius for walker in walkers])
        count = len(walkers)
        self.has_given_up = np.zeros(count, bool)
        self.left = np.zeros(count)
        self.patience_used = np.zeros(count)
        """The part of its patience that each walker has used up since it last gained."""
        self.obstacles: dict[int, Obstacle] = {}
        """What has held each walker since then."""
        self.is_jostled = np.zeros(count, bool)
        """Whether another walker has."""
        self.fell = np.full(count, np.inf)
        """When each walker that is in the air left its `last_floor`."""
        self.last_floor = np.full(count, -1)
        self._visit = np.full(count, -1)
        self._goal = np.zeros((count, 3))
        """Where each goal was when its walker last tried."""
        self._least = np.zeros(count)
        """The best distance left so far, which a walker has to beat to gain."""
        self._setbacks = np.zeros(count, int)

    def update(self, stance: Stance, goal: Goal, left: Array, pace: Array, hindrance: Hindrance) -> None:
        """Takes in the distance `left`, and the `pace` that each walker would go at if nothing held it."""
        pace = np.where(pace * TICK > _STANDS * self._stride, pace, 0)
        is_borne = stance.is_standing | stance.floats
        self.fell = np.where(is_borne, np.inf, np.minimum(self.fell, stance.time))
        self.last_floor = np.where(stance.is_standing, stance.floor, self.last_floor)
        is_new = self._visit != self._itinerary.visited
        self._visit = self._itinerary.visited.copy()
        is_new_path = np.abs(left - self.left) > _NEW_PATH * self._stride
        goal_moves = length(goal.point - self._goal) > _STANDS * self._stride
        if self.has_given_up.any():
            is_freed = self.has_given_up & self.is_jostled & self.is_among_walking(pace > 0)
            self.wait(is_freed)
            is_new |= self.has_given_up & (goal_moves | (is_new_path & ~self.is_jostled) | ~is_borne)
            self.has_given_up &= ~(is_new | is_freed)
        tries = ~self.has_given_up

        self._setbacks[is_new] = 0
        self._discount(left, tries & is_new_path, np.where(tries, goal.receding, 0))
        gains = is_new | (tries & ((pace == 0) | (left < self._least - _GAIN * pace)))
        self._least[gains] = left[gains]
        regains = self.is_jostled & (self.left - left > pace * TICK / 2)  # It was pushed back, and is let go.
        self.left = np.where(tries, left, self.left)
        self._goal = np.where(tries[:, None], goal.point, self._goal)

        self._note(hindrance, gains)
        if gains.all():
            self.patience_used = np.zeros(len(gains))
            return
        seconds = self._patience + self._circle / np.maximum(pace, TINY)
        seconds *= np.where(self.is_jostled, _IN_CROWD, 1)
        self.patience_used = np.where(gains, 0, self.patience_used + (tries & ~regains) * TICK / seconds)
        if (is_stuck := tries & ~goal_moves & (self.patience_used > 1)).any():
            queues = is_stuck & self.is_jostled & self.is_among_walking(pace > 0)
            self.wait(queues)
            self._give_up(is_stuck & ~queues, stance)

    def _discount(self, left: Array, is_new_path: Array, receding: Array) -> None:
        """Moves each best distance with a new path or a receding goal, which are not the walker's doing."""
        change = left - self.left
        for row in self.obstacles:
            if is_new_path[row] and change[row] > 0:
                self._setbacks[row] += 1
        self._least += np.where(is_new_path & (self._setbacks < _SETBACKS), change, receding)

    def _note(self, hindrance: Hindrance, gains: Array) -> None:
        """Keeps what has held each walker since it last gained. What was ahead outranks what was beside."""
        self.is_jostled = ~gains & (self.is_jostled | hindrance.is_pushed)
        for row, obstacle in hindrance.obstacles.items():
            if obstacle.is_ahead or not self.obstacles.get(row, obstacle).is_ahead:
                self.obstacles[row] = obstacle
        self.obstacles = {row: obstacle for row, obstacle in self.obstacles.items() if not gains[row]}

    @property
    def is_halted(self) -> Array:
        return self.patience_used > _HALTED

    def wait(self, waits: Array) -> None:
        """Keeps walkers that wait for others from giving up."""
        self.patience_used[waits] = self.patience_used[waits].clip(max=STUCK)
        self.is_jostled |= waits

    def is_among_walking(self, is_trying: Array) -> Array:
        """Returns the walkers in each press of which some that `is_trying` still make headway."""
        is_walking = is_trying & (self.patience_used < STUCK)
        return self._crowding.spread(is_walking) if self._crowding else is_walking

    def _give_up(self, is_stuck: Array, stance: Stance) -> None:
        """Has walkers give up, if neither what holds them nor what they stand on can change."""
        for row in np.flatnonzero(is_stuck).tolist():
            if obstacle := self.obstacles.get(row):
                self.has_given_up[row] = self._ground.is_for_good(obstacle.part, stance.floor[row])
            if self.is_jostled[row] and self._crowding:
                self.has_given_up[row] |= not obstacle
                self.has_given_up[row] &= not self._crowding.can_die
