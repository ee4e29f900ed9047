"""A jump that lands on a mark."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.actor import Actor
from ..core.gravity import Gravity
from ..numeric.vectors import Array, dot, length, reject
from ..tolerances import FAR, TINY
from .ground import Ground
from .itinerary import Errand, Itinerary
from .settings import TICK, Walker
from .stance import Stance


class Leap(NamedTuple):
    """For one tick: a level move, a turn, and any speed upward with which it leaves the ground."""

    step: Array
    turn: float
    rise: float


class Jumps:
    def __init__(
        self, actors: Sequence[Actor[Walker]], gravity: Gravity, ground: Ground, itinerary: Itinerary
    ) -> None:
        self._actors, self._gravity, self._ground, self._itinerary = actors, gravity, ground, itinerary
        self._lands, self._visit = np.full(len(actors), np.nan), np.full(len(actors), -1)

    def are_due(self, stance: Stance, errand: Errand) -> Array:
        """Who has yet to jump to its goal, or to come down."""
        self._lands[stance.floor >= 0] = np.nan
        has_left = self._visit == self._itinerary.visited
        return (
            self._itinerary.jumps[errand.goal]
            & errand.present
            & ~(has_left & np.isnan(self._lands))
            & ~stance.floats
        )

    def leap(self, row: int, stance: Stance, errand: Errand) -> Leap:
        """It turns to face the mark, and waits if it would land before that one's frame."""
        goal, time, up = self._itinerary.goal(errand.goal[row]), stance.time[row], stance.up[row]
        walker, rise, seconds = self._actors[row].settings, 0.0, self._lands[row] - time
        if is_grounded := math.isnan(seconds):
            climb, pull = self._climb(row, stance, errand.point[row]), max(self._gravity.strength[row], TINY)
            rise = math.sqrt(2 * pull * (top := max(climb, 0) + max(walker.jump_height, 1e-3)))
            seconds = rise / pull + math.sqrt(2 * (top - climb) / pull)
        gap = reject(goal.path.at(np.array([time + max(seconds, 0)]))[0] - stance.feet[row], up)
        bearing = stance.bearings(gap)[row]
        most = (
            walker.turn_rate
            * TICK
            * (is_grounded and not walker.turn_radius and length(gap) > walker.reach / 10)
        )
        turn = float(np.clip(bearing, -most, most))
        if is_grounded:
            is_early = (
                self._itinerary.visited[row] < self._itinerary.counts[row]
                and time + seconds < goal.stop.time - TICK / 2
            )
            if stance.floor[row] < 0 or is_early or (most and abs(bearing) > most):
                return Leap(0 * gap, turn, 0.0)
            self._lands[row], self._visit[row] = time + seconds, self._itinerary.visited[row]
        return Leap(
            gap * TICK / max(seconds, TICK) - stance.drift[row] * TICK * (not is_grounded), turn, rise
        )

    def _climb(self, row: int, stance: Stance, point: Array) -> float:
        """How far above its feet the ground under a point is, or else the point."""
        rows, up = np.array([row]), stance.up[row]
        _, (height,) = self._ground.probe(
            rows, point[None], up[None], self._ground.solids.knee[rows], np.array([FAR]), stance.time[rows]
        )
        return float(dot(point - stance.feet[row], up) + (height if np.isfinite(height) else 0))
