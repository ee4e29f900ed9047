"""The triangles that block at one moment, sorted into those that are flat enough to walk on and the steep."""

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
    """Triangles in a space that the matrix `into` leads to: Z is up, or else a planet is at the origin.

    With the triangles of a planet's `surface`, up is away from those. Nothing works until `build` is done.
    """

    def __init__(self, world: World, into: Array, is_planet: bool, surface: Array | None) -> None:
        self.into = into
        self._world = world
        self._is_planet = is_planet
        self._surface = None if surface is None else _tree(transform_point(into, surface))

    def build(self, colliders: Array, time: float, steepest: float) -> Work[None]:
        """Builds the trees `flat` and `steep`. `steepest` is the cosine of the steepest ground."""
        world = self._world
        counts = [len(world.sources[source].mesh.triangles) for source in world.source[colliders]]
        which, triangles = expand(np.array(counts, int))
        corners = world.corners(colliders, triangles, np.full(len(colliders), time), which)
        corners = transform_point(self.into, corners)
        yield None
        if self._surface:
            chart = self.chart(float(length(corners[:, 1] - corners[:, 0]).mean()))
            middles = [*map(Vector, corners.mean(axis=1).tolist())]
            ups = np.array((yield from paced(chart.up, middles)))
            heights = np.array((yield from paced(chart.height, middles)))
        else:
            ups = normalize(corners.mean(axis=1)) if self._is_planet else UP
            heights = length(corners) if self._is_planet else corners[..., 2]
        is_flat = np.abs(dot(face_normals(corners), ups)) >= steepest
        heights = heights[is_flat]
        self.top = float(heights.max(initial=0)) + 1
        self._radius = float(np.median(heights)) if self._is_planet and len(heights) else 1.0
        self.steep_corners = corners[~is_flat]
        self._steep_colliders = colliders[which[~is_flat]]
        corners = corners[is_flat].astype(np.float32)
        del which, triangles, heights  # Building the tree is the peak of a large level's memory.
        self.flat = _tree(corners)
        yield None
        self.steep = _tree(self.steep_corners)
        yield None

    def chart(self, spacing: float) -> Chart:
        if self._surface:
            return Shell(spacing, self._surface)
        return Globe(spacing, self._radius) if self._is_planet else Chart(spacing)

    def owner(self, steep: int) -> str:
        """Returns the object that a steep triangle belongs to."""
        return self._world.name(self._steep_colliders[steep])


def _tree(corners: Array) -> Any:
    """Returns the tree of triangles. Their shared corners are welded first, since Python tuples are large."""
    columns = corners.reshape(-1, 3).T.astype(np.float32, order="C")  # The tree has only 32 bits anyway.
    order = np.lexsort(columns)
    columns = columns[:, order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = (columns[:, 1:] != columns[:, :-1]).any(axis=0)
    points = list(zip(*columns[:, is_new].tolist(), strict=True))
    numbers = np.empty(len(order), object)
    numbers[order] = np.arange(len(points)).astype(object)[np.cumsum(is_new) - 1]
    faces = list(zip(numbers[0::3], numbers[1::3], numbers[2::3], strict=True))
    del columns, order, numbers
    return BVHTree.FromPolygons(points, faces, all_triangles=True)
