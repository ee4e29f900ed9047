"""Triangles in their own space, with the BVH tree that all their instances share."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ..node import Node
from ..numeric.spline import Spline, evaluate
from ..numeric.vectors import Array, bounds, length

_TREES_KEPT = 32  # A deforming mesh has one for every frame that anything comes near it.
_GRAIN_SAMPLES = 64  # Triangles. Enough for a typical size.
# A tree has 32 bits, so it is searched with a margin: fractions of the mesh's size and of the radius.
_MESH_NOISE, _RADIUS_NOISE = 1e-6, 1e-5


class Mesh:
    """`shape` gives the vertices (V, 3) over time. Trees are 32-bit, so they only name candidates."""

    def __init__(self, shape: Spline, triangles: Array) -> None:
        self.shape, self.triangles = shape, triangles
        self.deforms = shape.moves
        self.middle, self.half_size = bounds(shape.pieces[:, 0].reshape(-1, 3).astype(float))
        if self.deforms:
            self.half_size = self.half_size + np.abs(shape.pieces[:, 1:]).sum(axis=1).max(axis=(0, 1))
        self.reach = float(length(self.half_size))
        self._noise = _MESH_NOISE * self.reach
        self._tree = lru_cache(_TREES_KEPT)(self._build_tree)

    def vertices(self, time: float) -> Array:
        return self.shape.at(np.array([time]))[0].astype(float)

    def corners(self, triangles: Array, times: Array) -> Array:
        vertices = self.triangles.take(triangles, axis=0)
        if not self.deforms:
            return self.shape.pieces[0, 0].take(vertices, axis=0).astype(float)
        piece, fraction = self.shape.locate(times)
        return evaluate(self.shape.pieces[piece[:, None], :, vertices].swapaxes(1, 2), fraction)

    @cached_property
    def grain(self) -> float:
        """The length of a typical edge."""
        some = self.shape.pieces[0, 0][self.triangles[:: len(self.triangles) // _GRAIN_SAMPLES + 1]]
        return float(np.median(length(some[:, 1] - some[:, 0])))

    @cached_property
    def _odometer(self) -> Spline:
        each = self.shape.odometer()
        totals = np.cumsum(np.diff(each.pieces[:, 0], axis=0, prepend=0).max(axis=1))
        return Spline(each.times, np.stack([totals, each.pieces[:, 1].max(axis=1)], axis=1))

    def travel(self, since: Array, until: Array) -> Array:
        """A bound on how far any vertex moves between two times."""
        return np.abs(self._odometer.at(until) - self._odometer.at(since))

    def any_near(self, points: Array, radii: Array, times: Array) -> Array:
        return np.array(
            [
                tree.find_nearest(point, radius)[0] is not None
                for tree, point, radius in self._balls(points, radii, times)
            ]
        )

    def all_near(self, points: Array, radii: Array, times: Array) -> tuple[list[int], list[int]]:
        """How many triangles are within each ball, and all their indices in turn."""
        counts, triangles = [], []
        for tree, point, radius in self._balls(points, radii, times):
            found = [hit[2] for hit in tree.find_nearest_range(point, radius)]
            counts.append(len(found))
            triangles += found
        return counts, triangles

    def nearest(self, points: Array, times: Array) -> tuple[Array, Array]:
        """Its nearest point to each of some others, and the normal there. These have only 32 bits."""
        asked = zip(self._trees(times)[0], _tuples(points - self.middle), strict=True)
        hits: Any = (tree.find_nearest(point) for tree, point in asked)
        found = np.array([hit[0][:] + hit[1][:] if hit[0] else (0,) * 6 for hit in hits]).reshape(-1, 6)
        return self.middle + found[:, :3], found[:, 3:]

    def ray_cast(self, starts: Array, ends: Array, times: Array) -> Array:
        """The first triangle on each line, or -1."""
        lines = zip(
            self._trees(times)[0],
            _tuples(starts - self.middle),
            _tuples(ends - starts),
            length(ends - starts).tolist(),
            strict=True,
        )
        hits = [tree.ray_cast(start, direction, distance)[2] for tree, start, direction, distance in lines]
        return np.array([-1 if hit is None else hit for hit in hits])

    def _balls(self, points: Array, radii: Array, times: Array) -> "zip[tuple[BVHTree, Any, float]]":
        trees, slack = self._trees(times)
        radii = radii * (1 + _RADIUS_NOISE) + slack + self._noise
        return zip(trees, _tuples(points - self.middle), radii.tolist(), strict=True)

    def _trees(self, times: Array) -> tuple[list[BVHTree], Array | float]:
        """The tree nearest to each time, and how far its vertices may be from where they are then."""
        if not self.deforms:
            return [self._tree(0)] * len(times), 0.0
        piece, fraction = self.shape.locate(times)
        piece = np.minimum(piece + (fraction > 0.5), len(self.shape.times) - 1)
        trees = {index: self._tree(index) for index in np.unique(piece).tolist()}
        return [trees[index] for index in piece.tolist()], self.travel(self.shape.times[piece], times)

    def _build_tree(self, piece: int) -> BVHTree:
        vertices, triangles = _tuples(self.shape.pieces[piece, 0] - self.middle), _tuples(self.triangles)
        return BVHTree.FromPolygons(list(vertices), list(triangles), all_triangles=True)


def _tuples(rows: Array) -> Any:
    """Zipped from columns, they are made in a third of the time that `tolist` takes for rows."""
    return zip(*rows.T.tolist(), strict=True)


@dataclass(frozen=True, eq=False, slots=True)
class Collider:
    """Instances of one mesh, placed by `matrices` (N, 3, 4) in the space of the object `owner`."""

    owner: str
    mesh: Mesh
    matrices: Array
    since: float = -np.inf
    until: float = np.inf
    node: Node = ""
    """What moves it, where that is not its owner."""
    is_skin: bool = False
    """Whether it is the part of its owner that a turned bone moves, which is its `node`."""
    is_outline: bool = False
    """Whether it is only a box round what is costly to read. To come near it raises `Unread`."""
