"""A walker's inputs for one tick, and those that the animator has keyed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...numeric.spline import Spline, Splines
from ...numeric.vectors import Array
from ...tolerances import TINY
from ..route.itinerary import Itinerary
from ..settings import TICK, Control

_WITHIN_TICK = (np.arange(4) + 0.5) / 4  # An input is its mean at these, so no key at 120 fps is missed.
_PRESSED = 0.1  # A jump whose mean input is more than this counts, so one of those moments is enough.


class Inputs(NamedTuple):
    """What each walker does in one tick. `turn` is an angle to the left, and `aside` a move to the right."""

    throttle: Array
    turn: Array
    jump: Array
    aside: Array
    jump_speed: Array
    """The speed upward that a jump to a mark sets, or 0."""


class KeyedInputs:
    """Reads the Throttle, Steer and Jump of walkers that are driven, and the Speed of all."""

    def __init__(self, itinerary: Itinerary) -> None:
        walkers = itinerary.walkers
        self._itinerary = itinerary
        self.is_driven = np.array([walker.control is Control.DRIVE for walker in walkers])
        self._top_speed = np.array([walker.speed for walker in walkers])
        self._turn_rate = np.array([walker.turn_rate for walker in walkers])
        varies = any(walker.varies_speed for walker in walkers)
        self._speeds = Splines([walker.speeds for walker in walkers]) if varies else None
        self.set_keys([(walker.throttle, walker.steer, walker.jump) for walker in walkers])

    def set_keys(self, keys: Sequence[tuple[Spline, Spline, Spline]]) -> None:
        """Sets each walker's throttle, steer and jump."""
        splines = [spline for three in keys for spline in three]
        self.keys = keys
        self._table = Splines(splines)
        self._steady = None if any(spline.moves for spline in splines) else self._read(np.zeros(len(keys)))

    def at(self, times: Array) -> Inputs:
        inputs = self._steady or self._read(times)
        if not self._speeds:
            return inputs
        throttle = inputs.throttle * self.cruise(times) / np.maximum(self._top_speed, TINY)
        return inputs._replace(throttle=throttle)

    def cruise(self, times: Array) -> Array:
        """Returns each walker's Speed in a tick, or that of the mark that it is bound for."""
        if not self._speeds:
            return self._top_speed
        own = self._speeds.at(np.arange(len(times)), times + TICK / 2).clip(0, self._top_speed)
        marked = self._itinerary.table.speeds[self._itinerary.current]
        return np.where(marked > 0, marked, own)

    def _read(self, times: Array) -> Inputs:
        moments = times.repeat(3) + _WITHIN_TICK[:, None] * TICK
        keyed = self._table.at(np.tile(np.arange(moments.shape[1]), len(moments)), moments.ravel())
        means = keyed.clip(-1, 1).reshape(len(moments), -1, 3).mean(axis=0)
        throttle, steer, jump = np.where(self.is_driven, means.T, 0)
        return Inputs(throttle, -steer * self._turn_rate * TICK, jump > _PRESSED, *np.zeros((2, len(times))))
