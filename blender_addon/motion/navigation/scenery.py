"""What blocks at one moment, sorted into what can be walked on and what is too steep."""

from typing import Any

import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ..collision.triangles import face_normals
from ..collision.world import World
from ..numeric.vectors import UP, Array, dot, expand, length, normalize, transform_point
from ..work import Work, paced
from .charts import Chart, Globe, Shell


class Scenery:
    """In a space of its own, which `into` (3, 4) leads to: Z is up, or else a planet is at the origin.

    With the triangles of a `crust`, up is away from that instead. It can answer nothing until `sort` is done.
    """

    def __init__(self, world: World, into: Array, is_planet: bool, crust: Array | None) -> None:
        self.into, self._world, self._is_planet = into, world, is_planet
        self._crust = None if crust is None else _tree(transform_point(into, crust))

    def build(self, colliders: Array, time: float, steepest: float) -> Work[None]:
        """`steepest` is the cosine of the steepest slope that is ground."""
        world = self._world
        counts = np.array([len(world.sources[each].mesh.triangles) for each in world.source[colliders]], int)
        which, triangles = expand(counts)
        corners = world.corners(colliders, triangles, np.full(len(colliders), time), which)
        corners = transform_point(self.into, corners)
        yield None
        middles = corners.mean(axis=1)
        ups, heights = (normalize(middles), length(corners)) if self._is_planet else (UP, corners[..., 2])
        if self._crust:
            chart = self.chart(float(length(corners[:, 1] - corners[:, 0]).mean()))
            points = [Vector(each) for each in middles.tolist()]
            ups, heights = (
                np.array((yield from paced(chart.up, points))),
                np.array((yield from paced(chart.height, points))),
            )
        is_flat = np.abs(dot(face_normals(corners), ups)) >= steepest
        self.steep_corners, self._owners = corners[~is_flat], colliders[which[~is_flat]]
        heights = heights[is_flat]
        self.top = float(heights.max(initial=0)) + 1
        self._radius = float(np.median(heights)) if len(heights) else 1.0
        self.flat = _tree(corners[is_flat])
        yield None
        self.steep = _tree(self.steep_corners)
        yield None

    def chart(self, spacing: float) -> Chart:
        if self._crust:
            return Shell(spacing, self._crust)
        return Globe(spacing, self._radius) if self._is_planet else Chart(spacing)

    def owner(self, steep: int) -> str:
        return self._world.name(self._owners[steep])


def _tree(corners: Array) -> Any:
    points, count = corners.reshape(-1, 3), 3 * len(corners)
    faces = zip(range(0, count, 3), range(1, count, 3), range(2, count, 3), strict=True)
    return BVHTree.FromPolygons(list(zip(*points.T.tolist(), strict=True)), list(faces), all_triangles=True)
