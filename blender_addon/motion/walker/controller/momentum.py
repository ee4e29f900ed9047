"""Sends a sprung walker into the air where the ground falls away faster than its body can follow.

The solid keeps to the ground, while a point mass over it flies freely. Once that is more than a step up, the
solid joins it. Smaller hops are left to the springs, so that rough ground costs a car no grip.
"""

from collections.abc import Sequence

import numpy as np

from ...numeric.quaternions import damp_fraction
from ...numeric.vectors import Array, dot, reject
from ..settings import Walker
from .slide import DesiredMove
from .solid import Solids
from .stance import Stance
from .stateful import Stateful
from .surroundings import Space

_SOAK = 0.5  # The part of its reach over which a body takes on a slope, so that a kerb is no ramp.


class Momentum(Stateful):
    STATE = "_height", "_rise"

    def __init__(self, walkers: Sequence[Walker], solids: Solids) -> None:
        travel = np.array([walker.springs.travel for walker in walkers])
        self._is_sprung = travel > 0
        self._hop = np.maximum(travel, solids.step)
        self._soak = _SOAK * solids.reach[:, 0]
        self._height = np.zeros(len(walkers))
        """How far each mass is over the feet."""
        self._rise = np.zeros(len(walkers))
        """The speed upward of each mass, beside that of its floor."""

    def hand_over(self, old: int, new: int) -> None:
        self._height[new], self._rise[new] = self._height[old], self._rise[old]

    def carry(
        self,
        rows: Array,
        was: Stance,
        end: Space,
        desired: DesiredMove,
        moved: Stance,
        plumb: Array,
        strength: Array,
    ) -> tuple[Stance, Array]:
        """Returns the stance after a move, and a mask of the walkers that have taken off in that."""
        seconds = end.time - was.time
        height = self._height[rows]
        rise = self._rise[rows]
        climb = dot(moved.feet - end.feet, end.axes[..., 2])
        # A mass that was on the ground left it some time within the move, on average halfway.
        fall = strength * seconds * np.where((height > 0) | ~plumb, 1, 0.5)
        height = height + (rise - fall / 2) * seconds - climb
        slope = np.minimum(desired.move[:, 2], climb) / seconds
        taken_on = damp_fraction(1 / self._soak[rows], np.abs(moved.distance - was.distance))
        # An edge bears the solid until its tail has passed, but the mass falls as soon as its middle has.
        falling = np.maximum(rise - fall, -np.sqrt(2 * strength * self._hop[rows]))
        borne = np.where(plumb, np.minimum(rise + (slope - rise) * taken_on, slope), falling)
        rise = np.where(height > 0, rise - fall, borne)

        drives = self._is_sprung[rows] & desired.grounded
        leaves = drives & (moved.is_airborne | (height > self._hop[rows]))
        height = np.maximum(height, 0)
        self._height[rows] = np.where(drives & ~leaves, height, 0)
        self._rise[rows] = np.where(drives & ~leaves, rise, 0)
        if not leaves.any():
            return moved, leaves
        carried = (end.feet - was.feet) / seconds[:, None]
        return moved._replace(
            feet=moved.feet + moved.up * np.where(leaves, height, 0)[:, None],
            floor=np.where(leaves, -1, moved.floor),
            rise=np.where(leaves, rise + dot(carried, moved.up), moved.rise),
            drift=np.where(leaves[:, None], reject(carried, moved.up), moved.drift),
        ), leaves
