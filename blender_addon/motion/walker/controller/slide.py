"""Collide and slide: a move is swept, put back from the first thing that it hits, and swept again.

Each sweep starts from the same place, so the move that comes out is one straight line that touches nothing.
"""

from typing import NamedTuple

import numpy as np

from ...collision.triangles import gradient
from ...numeric.tables import put, take
from ...numeric.vectors import Array, dot, length
from ...tolerances import TINY
from .cast import Cast, Impacts, Push, first_of
from .solid import Solids
from .surroundings import Support, Surroundings

_ROUNDS = 6  # A wall takes two sweeps and a corner three.
_HEAD_ON = 0.02  # A surface that a level move gains less on than this, for its length, cannot be slid along.
_ROUGH = 0.25  # Of the steepest way down. Rough ground may drop by so much within a move, and be unbroken.
_PARALLEL = 1e-9  # The sine of an angle between two walls that is only rounding.


class Wish(NamedTuple):
    """A straight move, and a turn to the left. One that is `grounded` goes down with the ground too."""

    move: Array
    turn: Array
    grounded: Array
    slope: Array
    """The gradient of the ground that it leaves."""


class Wall(NamedTuple):
    """What each slides along, and where it met that. With nothing, `collider` is -1."""

    collider: Array
    fraction: Array
    point: Array
    normal: Array
    tops: Array
    """Of the lowest and the highest triangle that it met."""


class Slide(NamedTuple):
    move: Array
    turn: Array
    found: Array
    """Whether there is such a move. If not, the rest means nothing."""
    hasty: Array
    """It met more than one straight move can deal with. Shorter ones would take it further."""
    lifted: Array
    """By an edge under its foot."""
    ducked: Array
    """Under something over its head."""
    stalled: Array
    """It had no room for any move of its own, so it neither rises nor falls."""
    wall: Wall

    @classmethod
    def unhindered(cls, move: Array, turn: Array) -> "Slide":
        count = len(turn)
        (hasty, lifted, ducked, stalled), (point, normal) = (
            np.zeros((4, count), bool),
            np.zeros((2, count, 3)),
        )
        wall = Wall(
            np.full(count, -1), np.zeros(count), point, normal, np.full((count, 2), (np.inf, -np.inf))
        )
        return cls(move, turn.copy(), ~hasty, hasty, lifted, ducked, stalled, wall)


def breaks_off(solids: Solids, wish: Wish, level: Array, ground: Support) -> Array:
    """Whether the ground at the end of a level move is a drop from that which it began on.

    Ground that only bends down would, if it went on backward, pass over the start.
    """
    seam = length(level) * solids.grade * _ROUGH + solids.slack
    return ground.height + seam < np.minimum(dot(level, wish.slope), dot(level, gradient(ground.normal)))


def follow_ground(
    around: Surroundings, wish: Wish, level: Array, limits: Array | None = None
) -> tuple[Array, Array, Array]:
    """A wish with another `level` part, put on the ground there. Also who is on that, and its gradient.

    `limits` has the least and the greatest height that other things allow.
    """
    move = np.column_stack([level, wish.move[:, 2]])
    ground = around.under(move, around.is_ground)
    height = np.where(
        wish.grounded & ~breaks_off(around.solids, wish, level, ground), ground.height, move[:, 2]
    )
    move[:, 2] = np.maximum(ground.height, height if limits is None else np.clip(height, *limits))
    on = move[:, 2] == ground.height
    return move, on, gradient(ground.normal) * on[:, None]


def slide(around: Surroundings, cast: Cast, wish: Wish, who: Array, lowest: Array | float = -np.inf) -> Slide:
    """For some, the move nearest to their wish that meets nothing."""
    walls, limits = _HalfPlanes(wish.move[:, :2]), np.full((2, len(around)), np.inf)
    limits[0] = lowest
    slid, trying = Slide.unhindered(wish.move.copy(), wish.turn), who
    for _ in range(_ROUNDS):
        slid.move[:], on_ground, slope = follow_ground(around, wish, walls.nearest, limits)
        hits = first_of(cast.impacts(slid.move, wish.turn, trying))
        trying = np.isin(np.arange(len(around)), hits.walker)
        if not trying.any():
            break
        pushes = cast.pushes(hits, slid.move, wish.turn)
        beside = _limit_heights(around.solids, slid, hits, pushes, on_ground, limits)
        rows = hits.walker[beside]
        for push in pushes:
            walls.keep_clear(rows, slid.move[rows], slope[rows], take(push, beside))
        _note_walls(slid.wall, cast, take(hits, beside))
        trying &= walls.possible
    slid.hasty[:] = walls.possible & (trying | (length(slid.move[:, :2]) > around.room))
    slid.found[:] = walls.possible & ~slid.hasty
    return slid


def _limit_heights(
    solids: Solids, slid: Slide, hits: Impacts, pushes: list[Push], on_ground: Array, limits: Array
) -> Array:
    """What is hit from above lifts a move, and a ceiling lowers one that has room. Returns the other hits."""
    rows, upness = hits.walker, hits.normal[:, 2]
    under = upness >= solids.steepest[rows]
    over = (upness <= -solids.steepest[rows]) & ~on_ground[rows] & ~slid.lifted[rows]
    rise = np.max([depth / np.maximum(np.abs(normal[:, 2]), TINY) for normal, depth in pushes], axis=0)
    limits[0, rows[under]], slid.lifted[rows[under]] = (slid.move[rows, 2] + rise)[under], True
    limits[1, rows[over]], slid.ducked[rows[over]] = (slid.move[rows, 2] - rise)[over], True
    limits[1] = limits.max(axis=0)
    return np.flatnonzero(~(under | over))


def _note_walls(wall: Wall, cast: Cast, hits: Impacts) -> None:
    rows, top = hits.walker, cast.triangles.after[hits.pair, :, 2].max(axis=1)
    tops = np.column_stack([np.minimum(wall.tops[rows, 0], top), np.maximum(wall.tops[rows, 1], top)])
    put(wall, rows, Wall(cast.triangles.collider[hits.pair], hits.fraction, hits.point, hits.normal, tops))


class _HalfPlanes:
    """For each walker, the level move nearest to its wish that keeps clear of all the walls so far."""

    def __init__(self, wishes: Array) -> None:
        self._wishes, self.nearest = wishes, wishes.copy()
        self.possible = np.ones(len(wishes), bool)
        self._lines: list[tuple[Array, Array]] = []

    def keep_clear(self, rows: Array, moves: Array, slope: Array, push: Push) -> None:
        """Walls push only sideways, so they lift nobody. But to go sideways on a slope is to rise too."""
        away = push.normal[:, :2] + push.normal[:, 2:] * slope
        gain = length(away)
        self.possible[rows] &= (gain >= _HEAD_ON) | (push.depth <= 0)
        rows, fits = rows[gain >= _HEAD_ON], gain >= _HEAD_ON
        normal, offset = np.zeros_like(self.nearest), np.full(len(self.nearest), -np.inf)
        normal[rows] = away[fits] / gain[fits, None]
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
