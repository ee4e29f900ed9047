"""Shape casts of walkers' solids against triangles.

For each pair of a solid and a triangle, space is scaled until the solid's rounding is a ball of radius 1. So
every tolerance here and in the narrow phase is in radii, and follows the size of the body.
"""

from typing import NamedTuple

import numpy as np

from ...collision import gjk
from ...collision.triangles import carried
from ...numeric.quaternions import yaw_matrices
from ...numeric.tables import take
from ...numeric.vectors import CUBE, UP, Array, argmin_by, dot, length, normalize, transform_vector
from . import narrow_phase
from .solid import Solids

# The gap at which a solid comes to rest. The solid is this much smaller than its model, so the model touches.
_SKIN = 1e-4
_PRESSED = 0.9  # A resting solid is stopped at this part of the skin, or it would creep in.
_BESIDE_FACE = 0.05  # A solid this near to a face counts as resting on it, or a wide corner would rock it.
_SQUARELY = 1 - 1e-9  # The least cosine between a contact's normal and its face's, unless on an edge.
# A triangle that starts deep in a solid meets the solid at the first of these scales that leaves it outside.
_SCALES = 0.9, 0.5, 0.1, 1e-3
_SIDE = 0.6  # A face whose slope has a smaller cosine is the side of something.
# The gap to a turning face can dip within a move. This, times the angle and the move, is twice the most.
_DIP = 0.5
_DEPENETRATION = 1 / 60  # How far a solid backs out of a surface in each move. More would look like a shove.


class Triangles(NamedTuple):
    """Triangles, each in the space of the walker that it is near, at the start and the end of a span."""

    walker: Array
    collider: Array
    number: Array
    before: Array
    after: Array
    normal: Array
    """The normal at the end of the span, facing up."""

    def facets(self, pairs: Array | slice = slice(None)) -> tuple[Array, ...]:
        return self.walker[pairs], self.collider[pairs], self.number[pairs]


class Push(NamedTuple):
    """How far a move has to be put back along a normal."""

    normal: Array
    depth: Array


class CastHits(NamedTuple):
    pair: Array
    walker: Array
    fraction: Array
    point: Array
    normal: Array
    shortfall: Array
    """How much nearer to the triangle the solid is at the hit than it would be at rest."""

    def earliest(self) -> "CastHits":
        """Returns each walker's first hit."""
        if len(self.pair) < 2:
            return self
        is_alone = self.walker.min() == self.walker.max()
        return take(
            self,
            self.fraction.argmin(0, keepdims=True) if is_alone else argmin_by(self.walker, self.fraction),
        )


class Cast:
    """Solids at a `start` and a `yaw`, ready to be swept. A solid that starts in a triangle goes no deeper.

    The arrays have a row for each pair of a walker and one of its triangles.
    """

    def __init__(self, solids: Solids, triangles: Triangles, start: Array, yaw: Array) -> None:
        self.triangles = triangles
        self._solids = solids = take(solids, triangles.walker)
        self._start = start[triangles.walker]
        self._yaw = yaw[triangles.walker]
        self._scale = np.ones(len(self._yaw))
        self._margin = np.zeros(len(self._yaw))
        offset, self.nearest = self._find_nearest()
        self._distance = length(offset)
        self._normal = normalize(offset, UP)
        is_shrunk = self._scale < 1
        self._margin = np.where(is_shrunk, self._distance, np.minimum(self._distance, 1))
        self._spare = self._distance - self._margin

        self._rests = self._spare < _BESIDE_FACE
        if self._rests.any():
            on_face = np.abs(dot(normalize(offset / solids.rounding), triangles.normal)) > _SQUARELY
            self._rests &= on_face | (self._spare < _SKIN / 4)

        self.starts_apart = ~is_shrunk & (self._distance > 1 - 2 * _SKIN)
        self.can_meet = self._distance >= 2 * _SKIN
        if is_shrunk.any():  # A low wall that is already deep in a body does not hold it.
            is_low = triangles.before[..., 2].max(axis=1) <= self._start[:, 2] + solids.knee
            self.can_meet &= ~(is_shrunk & is_low & (triangles.normal[:, 2] < _SIDE))

    def _find_nearest(self) -> tuple[Array, Array]:
        """Returns each pair's shortest offset and nearest point, and shrinks the boxes that are pierced."""
        placed, middle = self._place_at_start(np.arange(len(self._yaw)))
        offset, point = narrow_phase.nearest(placed)
        for scale in _SCALES:
            if not len(deep := np.flatnonzero(length(offset) < 2 * _SKIN)):
                break
            self._scale[deep] = scale
            placed, middle[deep] = self._place_at_start(deep)
            offset[deep], point[deep] = narrow_phase.nearest(placed)
        return offset, middle + point * self._solids.rounding

    def shrink(self, scale: float) -> None:
        self._scale = np.minimum(self._scale, scale)
        self._margin = np.minimum(self._margin, scale)
        self._spare = self._distance - self._margin
        self._rests &= self._spare < _SKIN / 4

    def depenetration(self, count: int) -> Array:
        """Returns a short level move for each walker, out of the surface that it is deepest in."""
        moves = np.zeros((count, 3))
        pairs = np.flatnonzero(self.can_meet & ~self.starts_apart)
        if len(pairs):
            depth = np.where(self._scale[pairs] == 1, 1 - self._distance[pairs], 1)
            deepest = argmin_by(self.triangles.walker[pairs], -depth)
            pairs = pairs[deepest]
            depth = np.minimum(depth[deepest, None], _DEPENETRATION)
            moves[self.triangles.walker[pairs]] = self._normal[pairs] * self._solids.rounding[pairs] * depth
            moves[:, 2] = 0
        return moves

    def sweep(self, end: Array, yaw: Array, sliding: Array | None = None) -> CastHits:
        """Returns the hits of the walkers on straight moves to `end` and `yaw`.

        With `sliding`, only those walkers are swept. They will ask again, so a walker that presses on a wall
        gets that hit alone.
        """
        triangles = self.triangles
        pair = np.flatnonzero(self.can_meet if sliding is None else self.can_meet & sliding[triangles.walker])
        walker = triangles.walker[pair]
        fraction = np.full(len(pair), np.inf)
        normal = self._normal[pair]
        point = self.nearest[pair]
        shortfall = np.full(len(pair), _SKIN)
        if not len(pair):
            return CastHits(pair, walker, fraction, point, normal, shortfall)

        last, last_middle = self._place(pair, end[walker], yaw[walker], triangles.after[pair])
        gap = gjk.gap_along(CUBE, last, normal)
        may_touch = gap <= 0
        presses = self._rests[pair] & (gap < _SKIN * _PRESSED)
        if presses.any():
            presses &= self._is_steady(pair, yaw[walker])
            spare = self._spare[pair[presses]]
            fraction[presses] = spare / (spare + _SKIN - gap[presses])
            shortfall[presses] = 0
            may_touch &= ~presses
            if sliding is not None:
                may_touch &= np.bincount(walker[presses], minlength=len(end))[walker] == 0
        if len(rows := np.flatnonzero(may_touch)):
            first, middle = self._place_at_start(pair[rows])
            touch = narrow_phase.time_of_impact(first, last.take(rows), normal[rows])
            fraction[rows], normal[rows], spot = touch
            middle += (last_middle[rows] - middle) * np.minimum(fraction[rows], 1)[:, None]
            point[rows] = middle + spot * self._solids.rounding[pair[rows]]
        normal = normalize(normal / self._solids.rounding[pair])
        return take(CastHits(pair, walker, fraction, point, normal, shortfall), np.flatnonzero(fraction <= 1))

    def pushes(self, hits: CastHits, end: Array, yaw: Array) -> list[Push]:
        """Returns the pushes that keep moves clear of what they hit.

        The first is along the normal at the hit. If any pair turns, a second is along the normal at the end.
        """
        pair = hits.pair
        end = end[hits.walker]
        yaw = yaw[hits.walker]
        rounding = self._solids.rounding[pair]
        fraction = hits.fraction[:, None]
        before = self.triangles.before[pair]
        after = self.triangles.after[pair]
        stop = self._start[pair] + (end - self._start[pair]) * fraction
        if (before != after).any():
            stop += carried(before + (after - before) * fraction[..., None], after, hits.point) - hits.point
        depth = dot(stop - end, hits.normal) + hits.shortfall * length(hits.normal * rounding)
        # A round solid that is off its origin swings toward a wall as it turns.
        swing = transform_vector(yaw_matrices(self._yaw[pair]) - yaw_matrices(yaw), self._solids.middle[pair])
        swung = np.maximum(dot(swing, hits.normal), 0) * (1 - hits.fraction)
        depth += np.where(self._solids.is_round[pair], swung, 0)
        at_hit = Push(hits.normal, depth)
        steady = self._is_steady(pair, yaw)
        if steady.all():
            return [at_hit]

        placed, _ = self._place(pair, stop, yaw, after)
        offset, _ = narrow_phase.nearest(placed)
        direction = normalize(offset, normalize(hits.normal * rounding))
        normal = normalize(direction / rounding)
        shortfall = _SKIN - gjk.gap_along(CUBE, placed, direction)
        depth = np.maximum(dot(stop - end, normal) + shortfall * length(normal * rounding), 0)
        dip = length(normal - hits.normal) * (length(stop - end) + rounding[:, 0]) * _DIP
        return [
            at_hit,
            Push(np.where(steady[:, None], hits.normal, normal), np.where(steady, 0, depth + dip)),
        ]

    def _is_steady(self, pair: Array, yaw: Array) -> Array:
        """Returns whether a pair does not turn, so that one plane parts the two throughout."""
        rounding = self._solids.rounding[pair, None]
        travel = (self.triangles.after[pair] - self.triangles.before[pair]) / rounding
        turns = np.abs(travel - travel[:, :1]).max(axis=(1, 2)) > _SKIN / 4
        return ~turns & ((yaw == self._yaw[pair]) | self._solids.is_round[pair])

    def _place_at_start(self, pair: Array) -> tuple[gjk.Placement, Array]:
        return self._place(pair, self._start[pair], self._yaw[pair], self.triangles.before[pair])

    def _place(self, pair: Array, feet: Array, yaw: Array, corners: Array) -> tuple[gjk.Placement, Array]:
        """Returns the given pairs in their scaled spaces, and the middles of their solids."""
        solids = self._solids
        scale = self._scale[pair]
        slack = solids.slack[pair]
        rounding = solids.rounding.take(pair, 0)
        turn = yaw_matrices(yaw)
        middle = solids.middle.take(pair, 0)
        middle[:, 2] = slack + (middle[:, 2] - slack) * scale
        middle = feet + transform_vector(turn, middle)
        linear = turn * (solids.half_size.take(pair, 0) / rounding * scale[:, None])[:, None]
        corners = (corners - middle[:, None]) / rounding[:, None]
        return gjk.Placement(linear, corners, self._margin[pair] - _SKIN), middle
