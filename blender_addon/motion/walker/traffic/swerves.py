"""Steers walkers round what stands in their way, along a tangent to its corners."""

import numpy as np

from ...numeric.tables import take
from ...numeric.vectors import Array, cross, dot
from ...tolerances import TINY
from ..controller.stateful import Stateful
from .bodies import Bodies

_CLEARANCE = 1.6  # Half widths from a walker's middle to what it goes round.
_IN_A_ROW = 3  # The most obstacles that one swerve goes round together.
_HABIT = 0.8  # A walker goes round to the right unless the left takes less than this part of the turn.
_RESOLVE = 0.4  # It changes sides only if the other takes less than this part.


class Swerves(Stateful):
    STATE = "side", "_is_forced", "_obstacles", "_is_due"

    def __init__(self, bodies: Bodies) -> None:
        count = len(bodies.berth)
        self._bodies = bodies
        self.side = np.zeros(count)
        """1 for each walker that swerves to the left, -1 to the right, and else 0."""
        self._is_forced = np.zeros(count, bool)
        """Whether a wall has closed the other side."""
        self._obstacles = np.zeros((2, 0), int)
        self._is_due = np.zeros(count, bool)

    def note(self, walker: Array, other: Array, is_in_lane: Array) -> None:
        """Takes the pairs of a walker and one that it may go round, and which of those are in its way."""
        self._is_due = self.side != 0
        self._is_due[walker[is_in_lane]] = True
        self._obstacles = np.array([walker, other])[:, self._is_due[walker]]

    def turned(self, way: Array, up: Array, left: Array, at_wall: Array) -> Array:
        """Returns the directions of travel, turned past the obstacles that are nearer than `left`."""
        was = np.where(at_wall & ~self._is_forced, -self.side, self.side)
        self._is_forced = (self._is_forced | at_wall) & (was != 0)
        self.side = np.zeros(len(way))
        if not self._obstacles.size:
            return way
        walker, other = self._obstacles
        leftward = cross(up, way)
        low, high, distance = self._bearings(walker, other, way[walker], leftward[walker])
        to_left, to_right = np.zeros((2, len(way)))
        for _ in range(_IN_A_ROW):
            for turn, first, last in (to_left, low, high), (to_right, -high, -low):
                hides = (first < turn[walker]) & (turn[walker] < last) & (distance < left[walker])
                np.maximum.at(turn, walker[hides], last[hides])
        share = np.select([was > 0, was < 0], [1 / _RESOLVE, _RESOLVE], _HABIT)
        goes_left = np.where(self._is_forced, was > 0, to_left < to_right * share)
        angles = np.where(goes_left, to_left, -to_right)
        self.side = np.sign(angles)
        return way * np.cos(angles)[:, None] + leftward * np.sin(angles)[:, None]

    def _bearings(
        self, walker: Array, other: Array, way: Array, leftward: Array
    ) -> tuple[Array, Array, Array]:
        """Returns the angles from the way between which each obstacle would be grazed, and its distance."""
        bodies = self._bodies
        obstacle = take(bodies.footprints, other)
        corners = obstacle.corners() - bodies.footprints.center[walker, None]
        flat = dot(corners, way[:, None]) + 1j * dot(corners, leftward[:, None])
        middle = flat.mean(axis=1, keepdims=True)
        bearings = np.angle(middle) + np.angle(flat * middle.conj())
        clearance = _CLEARANCE * bodies.half_size[walker, 0] + obstacle.radius
        spread = np.arcsin(np.minimum(clearance[:, None] / np.maximum(np.abs(flat), TINY), 1))
        return (bearings - spread).min(axis=1), (bearings + spread).max(axis=1), np.abs(middle[:, 0])
