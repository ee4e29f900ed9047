"""Shapes a path through a lattice: string pulling, and then a quadratic Bézier curve round each corner."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
from mathutils import Vector

from ..numeric.vectors import Array
from .cylinder import Spot
from .ground_map import GroundMap
from .search import Passage

_SLIGHT = 0.05  # Radians. A corner that turns less is left as it is.
_SHARE = 0.48  # The most of a straight segment that the bend at one end takes.
_CUT = 0.15  # Radii by which a bend may cut a corner that has no room. The body slides past that.
_BEND = np.linspace(0, 1, 13)[:, None]  # The samples along each bend.


class Shaper:
    """Caches its lines of sight and its corners, so that walkers on one path share them."""

    def __init__(self, ground: GroundMap, sight: Passage) -> None:
        self._body = ground.body
        self._sight = cache(sight)
        self._swung = cache(self._swing)

    def sees(self, first: Spot, second: Spot) -> bool:
        return self._sight(first, second) is not None

    def taut(self, spots: list[Spot]) -> list[Spot]:
        """Returns the spots that a taut path keeps.

        As in Douglas-Peucker, a blocked chord is split where the path strays furthest, at a corner.
        """
        points = np.array([spot.point[:] for spot in spots])
        kept = [0]
        pending = [len(spots) - 1]
        while pending:
            first = kept[-1]
            last = pending[-1]
            if last - first < 2 or self.sees(spots[first], spots[last]):
                kept.append(pending.pop())
                continue
            offsets = points[first + 1 : last] - points[first]
            chord = points[last] - points[first]
            along = np.clip(offsets @ chord / max(chord @ chord, 1e-12), 0, 1)
            pending.append(first + 1 + int(np.square(offsets - along[:, None] * chord).sum(axis=1).argmax()))
        path = [spots[0]]
        for row, after in pairwise(kept[1:]):
            if not self.sees(path[-1], spots[after]):
                path.append(spots[row])
        return [*path, spots[-1]]

    def rounded(self, path: list[Spot], wide: float) -> Array:
        """Returns a path's points. Each bend swings out by up to `wide`, to keep its corner's clearance.

        A straight stretch has a point wherever it gets narrow, since a walker must be on it by then.
        """
        corners = [self._swung(*three, wide) for three in zip(path, path[1:], path[2:], strict=False)]
        places = [path[0].point, *(point for point, _ in corners), path[-1].point]
        bends = [np.array([places[0][:]])]
        for before, (corner, cut), after in zip(places, corners, places[2:], strict=False):
            back = before - corner
            on = after - corner
            turn = math.pi - back.angle(on, math.pi)
            size = min(2 * cut / math.sin(max(turn, _SLIGHT) / 2), _SHARE * back.length, _SHARE * on.length)
            start, end = (np.array((side.normalized() * size)[:]) for side in (back, on))
            bends.append(np.array(corner[:]) + start * (1 - _BEND) ** 2 + end * _BEND**2)
        bends.append(np.array([places[-1][:]]))
        parts = bends[:1]
        for spots, (first, second) in zip(pairwise(path), pairwise(bends), strict=True):
            narrows = np.reshape([spot.point[:] for spot in self._sight(*spots) or ()], (-1, 3))
            chord = second[0] - first[-1]
            shares = (narrows - first[-1]) @ chord / max(chord @ chord, 1e-12)
            parts += first[-1] + chord * shares[(shares > 0) & (shares < 1), None], second
        return np.concatenate(parts)

    def _swing(self, before: Spot, corner: Spot, after: Spot, wide: float) -> tuple[Vector, float]:
        """Returns where a corner moves to, and how far its bend may cut that."""
        if corner.headroom < math.inf:  # A step under something low has to be taken exactly.
            return corner.point, 0
        body = self._body
        size = body.size
        out = (corner.point - before.point).normalized() + (corner.point - after.point).normalized()
        out -= corner.up * out.dot(corner.up)
        spare = max(min(corner.room - size.radius, corner.ledge - body.margin), _CUT * size.radius)
        shortest = min((corner.point - other.point).length for other in (before, after))
        for reach in (wide, wide / 2) if out.length > _SLIGHT else ():
            shift = min(reach, shortest * out.length / 4)
            spot = body.stand(corner.point + out.normalized() * shift, size.step + shift * size.grade)
            has_room = spot and spot.room >= size.radius and spot.ledge >= body.margin
            if spot and has_room and self.sees(before, spot) and self.sees(spot, after):
                return spot.point, spare + shift
        return corner.point, spare
