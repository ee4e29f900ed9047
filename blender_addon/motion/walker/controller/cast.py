"""Walkers' solids, swept against triangles by `gjk`.

For each pair of a solid and a triangle, space is stretched until the solid's rounding is a ball of radius 1.
So every tolerance here and in `gjk` follows the size of the body.
"""

from typing import NamedTuple

import numpy as np

from ...collision import gjk
from ...collision.contacts import facing
from ...collision.triangles import carried
from ...numeric.quaternions import yaw_matrices
from ...numeric.tables import take
from ...numeric.vectors import CUBE, UP, Array, argmin_by, dot, length, normalize, transform_vector
from .solid import Solids

_SKIN = 1e-4  # A solid comes to rest so far from a surface, and is so much smaller, so its model touches.
_PRESSED = 0.9  # Of the skin. One at rest that would come nearer is stopped at once, so it cannot creep in.
_BESIDE_FACE = 0.05  # One that is so near a face counts as resting on it, or a wide corner would rock it.
_SQUARELY = 1 - 1e-9  # The cosine between a contact's normal and its face's, unless it is on an edge.
# What is already deep in a solid meets the first of these sizes of it that it is outside.
_SIZES = 1, 0.9, 0.5, 0.1, 1e-3
_SIDE = 0.6  # The cosine of a slope from which a face is the side of something.
_DIP = 0.5  # Of the angle that a face turns, times the way that a solid moves on it: twice the most it can.
_EASE = 1 / 60  # A solid that is in a surface backs out by so much in each move. More would look a shove.


class Triangles(NamedTuple):
    """Each near one walker, in that walker's own space, at the start and the end of a span of time."""

    walker: Array
    collider: Array
    number: Array
    before: Array
    after: Array
    normal: Array
    """At the end, and facing up."""

    def facets(self, pairs: Array | slice = slice(None)) -> tuple[Array, ...]:
        return self.walker[pairs], self.collider[pairs], self.number[pairs]


class Push(NamedTuple):
    """How far a move has to be put back along a normal."""

    normal: Array
    depth: Array


class Impacts(NamedTuple):
    pair: Array
    walker: Array
    fraction: Array
    point: Array
    normal: Array
    short: Array
    """How much nearer it is there than a solid at rest."""


class Cast:
    """Solids that start at some places, turned by `yaw`. One that starts in a triangle can go no deeper."""

    def __init__(self, solids: Solids, triangles: Triangles, start: Array, yaw: Array) -> None:
        self.triangles, self._solids = triangles, take(solids, triangles.walker)
        self._start, self._yaw = start[triangles.walker], yaw[triangles.walker]
        deep = np.arange(count := len(triangles.walker))
        (self._size, self._margin), (offset, self.nearest) = np.zeros((2, count)), np.zeros((2, count, 3))
        for size in _SIZES:
            if len(deep):
                self._size[deep] = size
                pairs, middle = self._place(deep, self._start[deep], self._yaw[deep], triangles.before[deep])
                offset[deep], point = gjk.nearest(CUBE, pairs.linear, pairs.corners)
                self.nearest[deep] = middle + point * self._solids.rounding[deep]
                deep = deep[length(offset[deep]) < 2 * _SKIN]
        self._distance, self._normal = length(offset), normalize(offset, UP)
        self._margin = np.where(self._size < 1, self._distance, np.minimum(self._distance, 1))
        travel = (triangles.after - triangles.before) / self._solids.rounding[:, None]
        self._turns = np.abs(travel - travel[:, :1]).max(axis=(1, 2)) > _SKIN / 4
        self._round = self._solids.half_size[:, :2].max(axis=1) == 0
        on_face = np.abs(dot(normalize(offset / self._solids.rounding), triangles.normal)) > _SQUARELY
        self._spare = self._distance - self._margin
        self._rests = self._spare < np.where(on_face, _BESIDE_FACE, _SKIN / 4)
        self.free = (self._size == 1) & (self._distance > 1 - 2 * _SKIN)
        """Which pairs start apart."""
        underfoot = triangles.before[..., 2].max(axis=1) <= self._start[:, 2] + self._solids.knee
        is_side = triangles.normal[:, 2] < _SIDE
        self.active = (self._distance >= 2 * _SKIN) & ~((self._size < 1) & underfoot & is_side)
        """Which pairs can meet. A low wall that is already deep in a body does not hold it."""

    def shrink(self, size: float) -> None:
        self._size, self._margin = np.minimum(self._size, size), np.minimum(self._margin, size)
        self._spare = self._distance - self._margin
        self._rests &= self._spare < _SKIN / 4

    def ways_out(self, count: int) -> Array:
        """For each of the walkers, a short move out of the surface that it is deepest in."""
        moves, pairs = np.zeros((count, 3)), np.flatnonzero(self.active & ~self.free)
        depth = 1 - self._distance[pairs] * (self._size[pairs] == 1)
        deepest = argmin_by(self.triangles.walker[pairs], -depth)
        pairs, depth = pairs[deepest], np.minimum(depth[deepest, None], _EASE)
        moves[self.triangles.walker[pairs]] = self._normal[pairs] * self._solids.rounding[pairs] * depth
        return moves * (1, 1, 0)

    def impacts(self, end: Array, yaw: Array, sliding: Array | None = None) -> Impacts:
        """Triangles that walkers would touch on their straight ways to `end` and `yaw`.

        Some that are `sliding` will ask again, so for one that presses on a wall the others can wait.
        """
        pair = np.flatnonzero(
            self.active if sliding is None else self.active & sliding[self.triangles.walker]
        )
        walker, triangles = self.triangles.walker[pair], self.triangles
        fraction, normal, point = np.full(len(pair), np.inf), self._normal[pair], self.nearest[pair]
        short = np.full(len(pair), _SKIN)
        if len(pair):
            last, stop = self._place(pair, end[walker], yaw[walker], triangles.after[pair])
            gap = gjk.gap_along(CUBE, last, normal)
            presses = self._rests[pair] & self._is_steady(pair, yaw[walker]) & (gap < _SKIN * _PRESSED)
            spare, pressing = self._spare[pair[presses]], np.zeros(len(end), bool)
            fraction[presses], short[presses] = spare / (spare + _SKIN - gap[presses]), 0
            pressing[walker[presses]] = sliding is not None
            if len(rows := np.flatnonzero((gap <= 0) & ~(presses | pressing[walker]))):
                some = pair[rows]
                first, start = self._place(some, self._start[some], self._yaw[some], triangles.before[some])
                fraction[rows], normal[rows], spot = _touches(first, last.take(rows), normal[rows])
                share = np.minimum(fraction[rows], 1)[:, None]
                point[rows] = start + (stop[rows] - start) * share + spot * self._solids.rounding[some]
        normal = normalize(normal / self._solids.rounding[pair])
        return take(Impacts(pair, walker, fraction, point, normal, short), np.flatnonzero(fraction <= 1))

    def pushes(self, hits: Impacts, end: Array, yaw: Array) -> list[Push]:
        """What keeps some moves clear of what they hit: as that faces then, and if it turns, at the end."""
        pair, end, yaw = hits.pair, end[hits.walker], yaw[hits.walker]
        rounding, fraction = self._solids.rounding[pair], hits.fraction[:, None]
        before, after = self.triangles.before[pair], self.triangles.after[pair]
        beside = self._start[pair] + (end - self._start[pair]) * fraction
        if (before != after).any():
            beside += carried(before + (after - before) * fraction[..., None], after, hits.point) - hits.point
        depth = dot(beside - end, hits.normal) + hits.short * length(hits.normal * rounding)
        # A round solid that is off its origin swings toward a wall as it turns.
        swing = transform_vector(yaw_matrices(self._yaw[pair]) - yaw_matrices(yaw), self._solids.middle[pair])
        depth += np.maximum(dot(swing, hits.normal), 0) * (1 - hits.fraction) * self._round[pair]
        pushes = [Push(hits.normal, depth)]
        if not (steady := self._is_steady(pair, yaw)).all():
            pairs, _ = self._place(pair, beside, yaw, after)
            offset, _ = gjk.nearest(CUBE, pairs.linear, pairs.corners)
            direction = normalize(offset, normalize(hits.normal * rounding))
            normal, short = normalize(direction / rounding), _SKIN - gjk.gap_along(CUBE, pairs, direction)
            depth = np.maximum(dot(beside - end, normal) + short * length(normal * rounding), 0)
            # The gap to a face that turns is not straight in time, and may be least between the two.
            dip = length(normal - hits.normal) * (length(beside - end) + rounding[:, 0]) * _DIP
            pushes.append(
                Push(np.where(steady[:, None], hits.normal, normal), np.where(steady, 0, depth + dip))
            )
        return pushes

    def _is_steady(self, pair: Array, yaw: Array) -> Array:
        """Whether neither of a pair turns against the other, so that one plane parts them all the way."""
        return ~self._turns[pair] & ((yaw == self._yaw[pair]) | self._round[pair])

    def _place(self, pair: Array, feet: Array, yaw: Array, corners: Array) -> tuple[gjk.Placement, Array]:
        """Some pairs in their stretched spaces, and where the middles of the solids are."""
        solids, size = self._solids, self._size[pair]
        middle, rounding, turn = solids.middle[pair], solids.rounding[pair], yaw_matrices(yaw)
        middle[:, 2] = solids.slack[pair] + (middle[:, 2] - solids.slack[pair]) * size
        middle = feet + transform_vector(turn, middle)
        linear = turn * (solids.half_size[pair] / rounding * size[:, None])[:, None]
        margin = self._margin[pair] - _SKIN
        return gjk.Placement(linear, (corners - middle[:, None]) / rounding[:, None], margin), middle


def first_of(hits: Impacts) -> Impacts:
    """Each walker's earliest."""
    return take(hits, argmin_by(hits.walker, hits.fraction))


def _touches(first: gjk.Placement, last: gjk.Placement, normal: Array) -> tuple[Array, Array, Array]:
    """`gjk.time_of_impact`, which is done at once with a triangle whose own plane keeps it apart."""
    face = facing(first.corners, normal)
    apart = (gjk.gap_along(CUBE, first, face) > 0) & (gjk.gap_along(CUBE, last, face) > 0)
    normal = np.where(apart[:, None], face, normal)
    return gjk.time_of_impact(CUBE, first, last, normal, lambda pairs, *_: np.ones(len(pairs), bool))
