"""The last word on a tick's moves: whatever walkers intend, no footprint enters another."""

import numpy as np

from ...numeric.quaternions import yaw_matrices
from ...numeric.tables import put, take
from ...numeric.vectors import Array, clamp_length, length
from ...tolerances import TINY
from ..controller.stance import Stance
from .bodies import Bodies
from .conflicts import Conflicts
from .footprints import Footprints, separation

_SKIN = 0.5  # Berths that two keep apart, since slopes and walls can still change a move a little.
_PASSES = 4  # The most rounds of pushing apart in a tick.
_ROOTED = 0.02  # How readily a walker that stands is pushed, beside one that walks.
_ROUNDING = 1e-6  # Berths by which a gap may shrink through rounding alone.


class Contacts:
    """The pairs that could touch within one tick, both ways round."""

    def __init__(self, bodies: Bodies, stance: Stance, conflicts: Conflicts, can_step: Array) -> None:
        swing = bodies.stride + bodies.berth + bodies.half_size[:, 1] / 2
        near = conflicts.is_apart & (conflicts.gaps < swing[conflicts.walker] + swing[conflicts.other])
        self._bodies = bodies
        self._stance = stance
        self._can_step = can_step
        self._walker, self._other, self._gaps = (
            conflicts.walker[near],
            conflicts.other[near],
            conflicts.gaps[near],
        )
        self._berth = np.minimum(bodies.berth[self._walker], bodies.berth[self._other])

    def _moved(self, steps: Array, turn: Array) -> Footprints:
        stance = self._stance
        bodies = self._bodies
        axes = (stance.axes @ yaw_matrices(turn))[..., :2].swapaxes(1, 2)
        moved = bodies.placed(np.arange(len(turn)), stance.feet + steps, axes)
        dead = np.flatnonzero(bodies.is_dead)
        put(moved, dead, take(bodies.footprints, dead))
        return moved

    def slide(self, steps: Array, turn: Array, may_move: Array) -> Array:
        """Returns the steps, with those that can go sideways pushed out of the others' way."""
        can_slide = self._can_step & may_move
        pairs = np.flatnonzero(can_slide[self._walker])
        if not len(pairs):
            return steps
        walker, other = self._walker[pairs], self._other[pairs]
        weights = np.where(can_slide, np.where(steps.any(axis=1), 1, _ROOTED), 0)
        shares = weights[walker] / np.maximum(weights[walker] + weights[other], TINY)
        most = np.maximum(self._bodies.stride, length(steps))
        for _ in range(_PASSES):
            moved = self._moved(steps, turn)
            gaps, across = separation(take(moved, walker), take(moved, other))
            depths = np.maximum(1.5 * _SKIN * self._berth[pairs] - gaps, 0)
            if not (depths > _ROUNDING * self._berth[pairs]).any():
                break
            steps = steps.copy()
            np.subtract.at(steps, walker, across * (depths * shares)[:, None])
            steps = clamp_length(steps, most)
        return steps

    def stopped(self, steps: Array, turn: Array) -> Array:
        """Returns for each walker another that it would run into, or -1. Those that have one must stand."""
        blocker = np.full(len(turn), -1)
        walker, other = self._walker, self._other
        least = np.minimum(self._gaps, _SKIN * self._berth) - _ROUNDING * self._berth
        while len(walker):
            goes = (blocker < 0) & (steps.any(axis=1) | (turn != 0)) & ~self._bodies.is_dead
            moved = self._moved(steps * goes[:, None], turn * goes)
            mine = take(moved, walker)
            meets = (separation(mine, take(moved, other))[0] < least) & goes[walker]
            if not meets.any():
                break
            # Of two that meet, one that would not have met the other standing still is not to blame.
            is_to_blame = meets & (separation(mine, take(self._bodies.footprints, other))[0] < least)
            stops = is_to_blame if is_to_blame.any() else meets
            blocker[walker[stops]] = other[stops]
        return blocker
