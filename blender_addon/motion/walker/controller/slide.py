"""Collide and slide: a move is swept, put back from the first thing that it hits, and swept again.

Each sweep starts from the same place, so the move that comes out is one straight line that touches nothing.
"""

from typing import NamedTuple

import numpy as np

from ...collision.triangles import gradient
from ...numeric.tables import put, take
from ...numeric.vectors import Array, dot, length
from ...tolerances import TINY
from .cast import Cast, CastHits, Push
from .solid import Solids
from .surroundings import Support, Surroundings

_ROUNDS = 6  # The most sweeps in a slide. A wall takes two, and a corner three.
_HEAD_ON = 0.02  # A surface cannot be slid along if a level move gains less than this on it for each unit.
_ROUGH = 0.25  # Rough ground is unbroken if it drops, within a move, by this part of the steepest descent.
_PARALLEL = 1e-9  # The sine of an angle between two walls that is only rounding.


class DesiredMove(NamedTuple):
    """A straight move in each walker's own space, and a turn to the left."""

    move: Array
    turn: Array
    grounded: Array
    """Whether the walker sticks to the ground where that goes down."""
    slope: Array
    """The gradient of the ground that the walker starts on."""


class Wall(NamedTuple):
    """The surface that each walker slides along, and where it met that. With none, `collider` is -1."""

    collider: Array
    fraction: Array
    point: Array
    normal: Array
    tops: Array
    """The heights of the tops of the lowest and the highest triangle that the walker met."""


class Slide(NamedTuple):
    move: Array
    turn: Array
    found: Array
    """Whether there is a free move. If not, `move` and `turn` mean nothing."""
    needs_substep: Array
    """Whether the walker met more than one straight move can deal with, so that shorter ones go further."""
    lifted: Array
    """Whether an edge under the foot lifted the walker."""
    ducked: Array
    """Whether a ceiling pushed the walker down."""
    stalled: Array
    """Whether the walker had no room for any move of its own, so that it neither rises nor falls."""
    wall: Wall

    @classmethod
    def unhindered(cls, move: Array, turn: Array) -> "Slide":
        count = len(turn)
        needs_substep, lifted, ducked, stalled = np.zeros((4, count), bool)
        point, normal = np.zeros((2, count, 3))
        tops = np.full((count, 2), (np.inf, -np.inf))
        wall = Wall(np.full(count, -1), np.zeros(count), point, normal, tops)
        return cls(move, turn.copy(), np.ones(count, bool), needs_substep, lifted, ducked, stalled, wall)


def breaks_off(solids: Solids, desired: DesiredMove, level: Array, ground: Support) -> Array:
    """Returns whether the ground at the end of a level move is a drop from the ground at its start.

    Ground that only bends down would, if it went on backward, pass over the start.
    """
    seam = length(level) * solids.grade * _ROUGH + solids.slack
    return ground.height + seam < np.minimum(dot(level, desired.slope), dot(level, gradient(ground.normal)))


def follow_ground(
    around: Surroundings, desired: DesiredMove, level: Array, limits: Array | None = None
) -> tuple[Array, Array, Array]:
    """Returns the desired move with another level part, whether that ends on the ground, and the gradient.

    `limits` has the least and the greatest height that obstacles allow.
    """
    move = desired.move.copy()
    move[:, :2] = level
    ground = around.under(move, around.is_ground)
    sticks = desired.grounded & ~breaks_off(around.solids, desired, level, ground)
    height = np.where(sticks, ground.height, move[:, 2])
    move[:, 2] = np.maximum(ground.height, height if limits is None else height.clip(*limits))
    on_ground = move[:, 2] == ground.height
    return move, on_ground, np.where(on_ground[:, None], gradient(ground.normal), 0)


def slide(
    around: Surroundings, cast: Cast, desired: DesiredMove, who: Array, lowest: Array | float = -np.inf
) -> Slide:
    """Returns the free move that is nearest to the desired one, for the walkers in the mask `who`."""
    walls = _HalfPlanes(desired.move[:, :2])
    limits = np.full((2, len(around)), np.inf)
    limits[0] = lowest
    slid = Slide.unhindered(desired.move.copy(), desired.turn)
    trying = who
    for _ in range(_ROUNDS):
        slid.move[:], on_ground, slope = follow_ground(around, desired, walls.nearest, limits)
        hits = cast.sweep(slid.move, desired.turn, trying).earliest()
        trying = np.zeros(len(around), bool)
        if not len(hits.walker):
            break
        pushes = cast.pushes(hits, slid.move, desired.turn)
        on_walls = _limit_heights(around.solids, slid, hits, pushes, on_ground, limits)
        rows = hits.walker[on_walls]
        for push in pushes:
            walls.keep_clear(rows, slid.move[rows], slope[rows], take(push, on_walls))
        _note_walls(slid.wall, cast, take(hits, on_walls))
        trying[hits.walker] = walls.possible[hits.walker]
    slid.needs_substep[:] = walls.possible & (trying | (length(slid.move[:, :2]) > around.room))
    slid.found[:] = walls.possible & ~slid.needs_substep
    return slid


def _limit_heights(
    solids: Solids, slid: Slide, hits: CastHits, pushes: list[Push], on_ground: Array, limits: Array
) -> Array:
    """Lifts the moves that hit a floor, and lowers those that hit a ceiling. Returns the other hits' rows."""
    rows = hits.walker
    upness = hits.normal[:, 2]
    is_floor = upness >= solids.steepest[rows]
    is_ceiling = (upness <= -solids.steepest[rows]) & ~on_ground[rows] & ~slid.lifted[rows]
    rise = np.max([depth / np.maximum(np.abs(normal[:, 2]), TINY) for normal, depth in pushes], axis=0)
    limits[0, rows[is_floor]] = (slid.move[rows, 2] + rise)[is_floor]
    limits[1, rows[is_ceiling]] = (slid.move[rows, 2] - rise)[is_ceiling]
    limits[1] = limits.max(axis=0)
    slid.lifted[rows[is_floor]] = True
    slid.ducked[rows[is_ceiling]] = True
    return np.flatnonzero(~(is_floor | is_ceiling))


def _note_walls(wall: Wall, cast: Cast, hits: CastHits) -> None:
    rows = hits.walker
    top = cast.triangles.after[hits.pair, :, 2].max(axis=1)
    tops = np.column_stack([np.minimum(wall.tops[rows, 0], top), np.maximum(wall.tops[rows, 1], top)])
    put(wall, rows, Wall(cast.triangles.collider[hits.pair], hits.fraction, hits.point, hits.normal, tops))


class _HalfPlanes:
    """Keeps each walker's level move as near to the desired one as all the walls so far allow.

    Each wall is a half-plane, and they are added one at a time, as in incremental linear programming.
    """

    def __init__(self, desired: Array) -> None:
        self._desired = desired
        self.nearest = desired.copy()
        self.possible = np.ones(len(desired), bool)
        self._lines: list[tuple[Array, Array]] = []

    def keep_clear(self, rows: Array, moves: Array, slope: Array, push: Push) -> None:
        """Adds a wall for some walkers. It pushes only sideways, but on a slope that is upward too."""
        away = push.normal[:, :2] + push.normal[:, 2:] * slope
        gain = length(away)
        slides = gain >= _HEAD_ON
        self.possible[rows] &= slides | (push.depth <= 0)
        rows = rows[slides]
        normal = np.zeros_like(self.nearest)
        normal[rows] = away[slides] / gain[slides, None]
        offset = np.full(len(normal), -np.inf)
        offset[rows] = dot(normal[rows], moves[slides, :2]) + push.depth[slides] / gain[slides]
        self._move_onto(rows[dot(normal[rows], self.nearest[rows]) < offset[rows]], normal, offset)
        self._lines.append((normal, offset))

    def _move_onto(self, rows: Array, normals: Array, offsets: Array) -> None:
        """Puts the given walkers' moves on a new line, within the part of it that the earlier lines allow."""
        origin = normals[rows] * offsets[rows, None]
        along = normals[rows, ::-1] * (-1, 1)
        least = np.full(len(rows), -np.inf)
        most = np.full(len(rows), np.inf)
        for normal, offset in self._lines:
            sine = dot(normal[rows], along)
            shortfall = offset[rows] - dot(normal[rows], origin)
            parallel = np.abs(sine) < _PARALLEL
            self.possible[rows] &= ~(parallel & (shortfall > TINY))
            bound = shortfall / np.where(parallel, 1, sine)
            least = np.where(~parallel & (sine > 0), np.maximum(least, bound), least)
            most = np.where(~parallel & (sine < 0), np.minimum(most, bound), most)
        self.possible[rows] &= least <= most
        self.nearest[rows] = origin + along * dot(self._desired[rows], along).clip(least, most)[:, None]
