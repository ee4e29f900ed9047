"""The triangles that block at one moment, sorted into flat ones to walk on and the features among those.

A feature is a steep triangle or a rim, which is an edge at which a flat surface ends. Away from all features
the ground is unbroken, so that one ray tells all about it.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ..collision.triangles import face_normals
from ..numeric.vectors import UP, Array, dot, length, normalize
from ..work import Work, paced
from .charts import Chart, Globe, Shell

_MIX = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)  # Odd and unrelated.


class Feature(NamedTuple):
    corners: tuple[Vector, ...]
    """Three for a steep triangle. A rim has two, and seen from above its surface is on its left."""
    owner: int
    """The collider that a steep triangle belongs to, or -1."""


class Scenery:
    """Triangles in a space in which Z is up, or else a planet is at the origin.

    With the triangles of a planet's `surface`, up is away from those. Nothing works until `build` is done.
    """

    def __init__(self, is_planet: bool, surface: Array | None) -> None:
        self._is_planet = is_planet
        self._surface = None if surface is None else _tree(*_welded(surface))
        self.feature = cache(self._feature)

    def build(self, corners: Array, owners: Array, steepest: float) -> Work[None]:
        """Builds the trees `flat` and `features`. `steepest` is the cosine of the steepest ground."""
        if self._surface:
            chart = self.chart(float(length(corners[:, 1] - corners[:, 0]).mean()))
            middles = [*map(Vector, corners.mean(axis=1).tolist())]
            ups = np.array((yield from paced(chart.up, middles)))
            heights = np.array((yield from paced(chart.height, middles)))
        else:
            ups = normalize(corners.mean(axis=1)) if self._is_planet else UP
            heights = length(corners) if self._is_planet else corners[..., 2]
        upness = dot(face_normals(corners), ups)
        is_flat = np.abs(upness) >= steepest
        heights = heights[is_flat]
        self.top = float(heights.max(initial=0)) + 1
        self._radius = float(np.median(heights)) if self._is_planet and len(heights) else 1.0
        yield None

        points, faces = _welded(corners[is_flat])
        is_overturned = upness[is_flat] < 0
        faces[is_overturned] = faces[is_overturned, ::-1]
        rims = points[_rims(faces)[:, [0, 1, 1]]]
        self._corners = np.concatenate([corners[~is_flat], rims], dtype=np.float32)
        self._owners = owners[~is_flat]
        del corners, owners, heights  # Building the tree is the peak of a large level's memory.
        yield None
        self.flat = _tree(points, faces)
        yield None
        self.features = _tree(*_welded(self._corners))
        yield None

    def chart(self, spacing: float) -> Chart:
        if self._surface:
            return Shell(spacing, self._surface)
        return Globe(spacing, self._radius) if self._is_planet else Chart(spacing)

    def _feature(self, index: int) -> Feature:
        corners = tuple(map(Vector, self._corners[index].tolist()))
        is_rim = index >= len(self._owners)
        return Feature(corners[:2], -1) if is_rim else Feature(corners, int(self._owners[index]))


def _welded(corners: Array) -> tuple[Array, Array]:
    """Returns the distinct points among triangles' corners, and each triangle's indices in those."""
    points = corners.reshape(-1, 3).astype(np.float32) + np.float32(0)  # Adding 0 makes 0 of -0.
    x, y, z = points.view(np.uint32).T.astype(np.uint64) * _MIX[:, None]
    hashes = x ^ (y + (x >> 29)) ^ (z + (y >> 31))
    order = hashes.argsort()
    hashes = hashes[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = hashes[1:] != hashes[:-1]
    numbers = np.empty(len(order), int)
    numbers[order] = np.cumsum(is_new) - 1
    return points[order[is_new]], numbers.reshape(-1, 3)


def _rims(faces: Array) -> Array:
    """Returns the edges of faces that no other face runs along in the opposite direction."""
    start = faces.ravel()
    end = faces[:, [1, 2, 0]].ravel()
    count = len(start) + 1
    codes = np.sort(2 * (np.minimum(start, end) * count + np.maximum(start, end)) + (start > end))
    is_shared = np.zeros(len(codes) + 1, bool)
    is_shared[1:-1] = (codes[1:] ^ codes[:-1]) == 1
    codes = np.unique(codes[~(is_shared[1:] | is_shared[:-1])])
    edges = np.column_stack(np.divmod(codes // 2, count))
    return np.where((codes % 2 == 1)[:, None], edges[:, ::-1], edges)


def _tree(points: Array, faces: Array) -> Any:
    numbers = np.arange(len(points)).astype(object)[faces.T]  # Shared integers save a third of the memory.
    corners = list(zip(*points.T.tolist(), strict=True))
    return BVHTree.FromPolygons(corners, list(zip(*numbers, strict=True)), all_triangles=True)
