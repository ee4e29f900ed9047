"""Collide and slide: a move is swept, put back from the first thing that it hits, and swept again.

Each sweep starts from the same place, so the move that comes out is one straight line that touches nothing.
"""

from typing import NamedTuple

import numpy as np

from ..numeric.vectors import UP, Array, dot, length
from ..tolerances import TINY
from .cast import Cast, Push, first_of
from .surroundings import Surroundings

_ROUNDS = 6  # A wall takes two sweeps and a corner three.
_HEAD_ON = 0.02  # A surface that a level move gains less on than this, for its length, cannot be slid along.
_PARALLEL = 1e-9  # The sine of an angle between two walls that is only rounding.


class Wish(NamedTuple):
    """A straight move, and a turn to the left. One that is `grounded` goes down with the ground too."""

    move: Array
    turn: Array
    grounded: Array


class Slide(NamedTuple):
    move: Array
    turn: Array
    found: Array
    """Whether there is such a move. If not, the rest means nothing."""
    lifted: Array
    """By an edge under its foot."""
    ducked: Array
    """Under something over its head."""
    wall: Array
    """The collider that it slides along, or -1."""
    fraction: Array
    """How far it had come when it met that. `point` and `normal` are of that contact."""
    point: Array
    normal: Array

    @classmethod
    def unhindered(cls, move: Array, turn: Array) -> "Slide":
        count = len(turn)
        (lifted, ducked), (point, normal) = np.zeros((2, count), bool), np.zeros((2, count, 3))
        return cls(
            move, turn.copy(), ~lifted, lifted, ducked, np.full(count, -1), np.zeros(count), point, normal
        )


def follow_ground(
    around: Surroundings, wish: Wish, level: Array, limits: Array | None = None
) -> tuple[Array, Array, Array]:
    """A wish with another `level` part, put on the ground there. Also who is on that, and its gradient.

    `limits` has the least and the greatest height that other things allow.
    """
    move = np.column_stack([level, wish.move[:, 2]])
    ground = around.under(move, around.is_ground)
    goes_on = ground.height >= -length(level) * around.solids.grade - around.solids.slack
    height = np.where(wish.grounded & goes_on, ground.height, move[:, 2])
    move[:, 2] = np.maximum(ground.height, height if limits is None else np.clip(height, *limits))
    on = move[:, 2] == ground.height
    return move, on, ground.slope * on[:, None]


def slide(around: Surroundings, cast: Cast, wish: Wish, who: Array, lowest: Array | float = -np.inf) -> Slide:
    """For some, the move nearest to their wish that meets nothing."""
    count, steepest = len(around), around.solids.steepest
    walls, limits = _HalfPlanes(wish.move[:, :2]), np.full((2, count), np.inf)
    limits[0] = lowest
    slid, trying = Slide.unhindered(wish.move.copy(), wish.turn), who
    for _ in range(_ROUNDS):
        slid.move[:], on_ground, slope = follow_ground(around, wish, walls.nearest, limits)
        hits = first_of(cast.impacts(slid.move, wish.turn, trying))
        trying = np.isin(np.arange(count), rows := hits.walker)
        if not len(rows):
            break
        under = hits.normal[:, 2] >= steepest[rows]
        over = (hits.normal[:, 2] <= -steepest[rows]) & ~on_ground[rows] & ~slid.lifted[rows]
        beside = ~(under | over)
        pushes = cast.pushes(hits, slid.move, wish.turn)
        rise = np.max([depth / np.maximum(np.abs(normal[:, 2]), TINY) for normal, depth in pushes], axis=0)
        limits[0, rows[under]], slid.lifted[rows[under]] = (slid.move[rows, 2] + rise)[under], True
        limits[1, rows[over]], slid.ducked[rows[over]] = (slid.move[rows, 2] - rise)[over], True
        limits[1] = limits.max(axis=0)
        rows = rows[beside]
        for normal, depth in pushes:
            walls.keep_clear(rows, slid.move[rows], slope[rows], Push(normal[beside], depth[beside]))
        slid.wall[rows], slid.fraction[rows] = (
            cast.triangles.collider[hits.pair[beside]],
            hits.fraction[beside],
        )
        slid.point[rows], slid.normal[rows] = hits.point[beside], hits.normal[beside]
        trying &= walls.possible
    slid.found[:] = ~trying & walls.possible & (length(slid.move * (1 - UP)) <= around.room)
    return slid


class _HalfPlanes:
    """For each walker, the level move nearest to its wish that keeps clear of all the walls so far."""

    def __init__(self, wishes: Array) -> None:
        self._wishes, self.nearest = wishes, wishes.copy()
        self.possible = np.ones(len(wishes), bool)
        self._lines: list[tuple[Array, Array]] = []

    def keep_clear(self, rows: Array, moves: Array, slope: Array, push: Push) -> None:
        """Walls push only sideways, so they lift nobody. But to go sideways on a slope is to rise too."""
        gradient = push.normal[:, :2] + push.normal[:, 2:] * slope
        gain = length(gradient)
        self.possible[rows] &= (gain >= _HEAD_ON) | (push.depth <= 0)
        rows, fits = rows[gain >= _HEAD_ON], gain >= _HEAD_ON
        normal, offset = np.zeros_like(self.nearest), np.full(len(self.nearest), -np.inf)
        normal[rows] = gradient[fits] / gain[fits, None]
        offset[rows] = dot(normal[rows], moves[fits, :2]) + push.depth[fits] / gain[fits]
        self._move_onto(rows[dot(normal[rows], self.nearest[rows]) < offset[rows]], normal, offset)
        self._lines.append((normal, offset))

    def _move_onto(self, rows: Array, normals: Array, offsets: Array) -> None:
        """The best move is now on the new line, in the stretch of it that the others leave."""
        origin, along = normals[rows] * offsets[rows, None], normals[rows, ::-1] * (-1, 1)
        least, most = np.full((2, len(rows)), np.inf) * [[-1], [1]]
        for normal, offset in self._lines:
            sine, short = dot(normal[rows], along), offset[rows] - dot(normal[rows], origin)
            parallel = np.abs(sine) < _PARALLEL
            self.possible[rows] &= ~(parallel & (short > TINY))
            bound = short / np.where(parallel, 1, sine)
            least = np.where(~parallel & (sine > 0), np.maximum(least, bound), least)
            most = np.where(~parallel & (sine < 0), np.minimum(most, bound), most)
        self.possible[rows] &= least <= most
        self.nearest[rows] = origin + along * np.clip(dot(self._wishes[rows], along), least, most)[:, None]
