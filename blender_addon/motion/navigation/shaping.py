"""Makes a way through a lattice taut, and then rounds its corners."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
from mathutils import Vector

from ..numeric.vectors import Array
from .ground_map import GroundMap, Spot

_SLIGHT = 0.05  # Radians. A corner that turns less is left as it is.
_SHARE = 0.48  # Of a straight stretch: the most that the bend at one end takes.
_CUT = 0.15  # Radii by which a bend may cut a corner that has no room. The body slides past that.
_BEND = np.linspace(0, 1, 13)[:, None]


class Shaper:
    """Those who take one way share what has been found of it."""

    def __init__(self, ground: GroundMap) -> None:
        self._ground, self.sees, self._swung = ground, cache(ground.sees), cache(self._swing)

    def taut(self, spots: list[Spot]) -> list[Spot]:
        """A stretch that is not free is split where it strays furthest, which is at an obstacle's corner."""
        points = np.array([spot.point[:] for spot in spots])
        kept, pending = [0], [len(spots) - 1]
        while pending:
            first, last = kept[-1], pending[-1]
            if last - first < 2 or self.sees(spots[first], spots[last]):
                kept.append(pending.pop())
                continue
            offsets, chord = points[first + 1 : last] - points[first], points[last] - points[first]
            along = np.clip(offsets @ chord / max(chord @ chord, 1e-12), 0, 1)
            pending.append(first + 1 + int(np.square(offsets - along[:, None] * chord).sum(axis=1).argmax()))
        way = [spots[0]]
        for row, after in pairwise(kept[1:]):
            if not self.sees(way[-1], spots[after]):
                way.append(spots[row])
        return [*way, spots[-1]]

    def rounded(self, way: list[Spot], wide: float) -> Array:
        """Each bend swings out by up to `wide`, so that it passes no nearer than its corner did."""
        corners = [self._swung(*three, wide) for three in zip(way, way[1:], way[2:], strict=False)]
        points = [way[0].point, *(point for point, _ in corners), way[-1].point]
        parts = [np.array([points[0][:]])]
        for before, (corner, cut), after in zip(points, corners, points[2:], strict=False):
            back, on = before - corner, after - corner
            turn = math.pi - back.angle(on, math.pi)
            size = min(2 * cut / math.sin(max(turn, _SLIGHT) / 2), _SHARE * back.length, _SHARE * on.length)
            start, end = (np.array((each.normalized() * size)[:]) for each in (back, on))
            parts.append(np.array(corner[:]) + start * (1 - _BEND) ** 2 + end * _BEND**2)
        return np.concatenate([*parts, [points[-1][:]]])

    def _swing(self, before: Spot, corner: Spot, after: Spot, wide: float) -> tuple[Vector, float]:
        """Where a corner moves to, and how far its bend may cut that."""
        size = self._ground.size
        out = (corner.point - before.point).normalized() + (corner.point - after.point).normalized()
        out -= corner.up * out.dot(corner.up)
        spare = max(corner.room - size.radius, _CUT * size.radius)
        shortest = min((corner.point - each.point).length for each in (before, after))
        for reach in (wide, wide / 2) if out.length > _SLIGHT else ():
            shift = min(reach, shortest * out.length / 4)
            spot = self._ground.stand(corner.point + out.normalized() * shift, size.step + shift * size.grade)
            has_room = spot and spot.room >= size.radius
            if spot and has_room and self._ground.sees(before, spot) and self._ground.sees(spot, after):
                return spot.point, spare + shift
        return corner.point, spare
