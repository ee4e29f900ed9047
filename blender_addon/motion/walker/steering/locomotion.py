"""What a walker's Speed, Acceleration and Turn Rate allow: the pace and the turn that come of an aim."""

from collections.abc import Sequence

import numpy as np

from ...numeric.vectors import Array, dot
from ...tolerances import TINY
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Walker
from .paths import stopping_pace

_CIRCLE = 0.4  # The widest turning circle, by the distance to the goal. A wider one would orbit it for ever.
_DRIFT = 0.07  # The sideways error when joining a path, as a fraction of the look-ahead distance.
_DEAD_AHEAD = 1e-6  # The sine of a bearing that needs no turn.


class Locomotion(Stateful):
    """Keeps each walker's pace, which is all that it carries from one tick to the next."""

    STATE = ("pace",)

    def __init__(self, walkers: Sequence[Walker]) -> None:
        self.top_speed = np.array([walker.speed for walker in walkers])
        """The speeds of which a throttle is a share."""
        self._stride = np.maximum(self.top_speed * TICK, TINY)
        self._turn_rate = np.array([walker.turn_rate for walker in walkers])
        self._most_turn = self._turn_rate * TICK
        self._acceleration = np.array([walker.acceleration for walker in walkers])
        self.eases = self._acceleration > 0
        self._speed_change = np.where(self.eases, self._acceleration * TICK, np.inf)
        self._has_space = np.array([walker.personal_space > 0 for walker in walkers])
        self.pace = np.zeros(len(walkers))
        """The speed ahead that each walker has."""

    def throttle(self, stance: Stance, steps: Array) -> Array:
        return dot(steps, stance.ahead) / self._stride

    def eased(self, wanted: Array) -> Array:
        """Returns the nearest pace to the wanted one that each walker can have after a tick."""
        return np.minimum(np.maximum(wanted, self.pace - self._speed_change), self.pace + self._speed_change)

    def braking(self, left: Array, receding: Array, halts: Array) -> Array:
        """Returns the pace from which each walker that `halts` can still stop within the distance `left`."""
        pace = stopping_pace(self._acceleration, left) + receding / TICK
        return np.where(halts & self.eases, pace, np.inf)

    def turn(self, bearing: Array) -> Array:
        """Returns as much of each bearing as can be turned in a tick."""
        return np.minimum(np.maximum(bearing, -self._most_turn), self._most_turn)

    def turning_pace(self, bearing: Array, distance: Array) -> Array:
        """Returns the pace at which each walker can still turn to a goal."""
        aside = np.sin(np.minimum(np.abs(bearing), np.pi / 2))
        return _CIRCLE * self._turn_rate * distance / np.maximum(aside, _DEAD_AHEAD)

    def aligned_pace(self, pace: Array, lag: Array, look_ahead: Array, has_path: Array) -> Array:
        """Returns the pace, lessened for the angle `lag` that is left to turn after this tick.

        That angle would take a walker off its path, or into its neighbors.
        """
        aligned = np.maximum(np.cos(lag), 0)
        drifting = _DRIFT * look_ahead * self._turn_rate * aligned / (1 - aligned + TINY)
        alone = np.where(has_path, np.minimum(pace, drifting), pace)
        return np.where(lag == 0, pace, np.where(self._has_space, pace * aligned**4, alone))

    def turn_to_facing(self, stance: Stance, facing: Array) -> Array:
        """Returns the turn toward each facing, and clears the facings that this turn reaches."""
        bearing = np.where(facing.any(axis=1), stance.bearings(facing), 0)
        turn = self.turn(bearing)
        facing[(turn == bearing) | (self._turn_rate == 0)] = 0
        return turn
