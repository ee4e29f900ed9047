"""Ball, ray and nearest-point queries against one pose of a mesh, by Blender's bounding volume hierarchy.

A `BVHTree` is built from Python tuples, which take several times the memory of the tree. So a large mesh is
split into compact sections, and a section's tree is built only when a query reaches the section's box.
The trees hold 32-bit floats, so they only name candidates for an exact test.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ..numeric.vectors import Array, bounds, length
from ..tolerances import TINY

_SECTION = 2**16  # The most triangles in one tree. Building it takes about 25 MB and a tenth of a second.
_BOX_MARGIN = (
    0.01  # As a fraction of a box's size: a line is clipped this far outside it, clear of its faces.
)
_MISS = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), -1, np.inf  # A hit is a point, a normal, a triangle and a distance.


class Bvh:
    """The trees of some vertices and triangles. They are built around `origin`, to lose the fewest bits."""

    def __init__(self, vertices: Array, triangles: Array, origin: Array) -> None:
        self._vertices = vertices
        self._triangles = triangles
        self._origin = origin
        self._trees: dict[int, Any] = {}
        self._is_whole = len(triangles) <= _SECTION
        if self._is_whole:
            self._sections = [np.arange(len(triangles))]
            return
        cuts = ((len(triangles) - 1) // _SECTION).bit_length()
        parts = median_split(vertices.take(triangles[:, 0], axis=0), cuts)
        self._sections = [part[part < len(triangles)] for part in parts]
        boxes = [
            bounds(vertices.take(triangles[part].ravel(), axis=0).astype(float)) for part in self._sections
        ]
        self._middles, self._half_sizes = np.array(boxes).swapaxes(0, 1)

    def any_near(self, points: Array, radii: Array) -> Array:
        """Returns which balls hold part of a triangle."""
        near = np.zeros(len(points), bool)
        for section, rows, balls in self._balls_by_section(points, radii):
            find = self._tree(section).find_nearest
            near[rows] |= [find(point, radius)[0] is not None for point, radius in balls]
        return near

    def all_near(self, points: Array, radii: Array) -> Iterator[tuple[Array, Array]]:
        """Yields, in batches, the index of each ball beside each triangle that reaches into the ball."""
        for section, rows, balls in self._balls_by_section(points, radii):
            find = self._tree(section).find_nearest_range
            counts = []
            found = []
            for point, radius in balls:
                hits = find(point, radius)
                counts.append(len(hits))
                found += [hit[2] for hit in hits]
            yield rows.repeat(counts), self._sections[section].take(np.array(found, int))

    def nearest(self, points: Array) -> Array:
        """Returns the nearest point of the surface to each point, and the normal there, as (N, 2, 3)."""
        queries = _tuples(points - self._origin)
        if self._is_whole:
            hits = [hit if hit[0] else _MISS for hit in map(self._tree(0).find_nearest, queries)]
        else:
            hits = self._closest(
                self._box_distances(points), lambda tree, row: tree.find_nearest(queries[row])
            )
        found = np.array([hit[0][:] + hit[1][:] for hit in hits]).reshape(-1, 2, 3)
        found[:, 0] += self._origin
        return found

    def ray_cast(self, starts: Array, ends: Array) -> Array:
        """Returns the first triangle on each line segment, or -1."""
        lengths = length(ends - starts)
        rays = _tuples(starts - self._origin), _tuples(ends - starts), lengths.tolist()
        if self._is_whole:
            return np.array([-1 if hit[2] is None else hit[2] for hit in map(self._tree(0).ray_cast, *rays)])
        enter, leave = clip_to_boxes(starts[:, None], ends[:, None], self._middles, self._half_sizes)
        entries = np.where(enter < leave, enter * lengths[:, None], np.inf)
        queries = list(zip(*rays, strict=True))
        return np.array(
            [hit[2] for hit in self._closest(entries, lambda tree, row: tree.ray_cast(*queries[row]))]
        )

    def _closest(self, lower_bounds: Array, ask: Callable[[Any, int], Any]) -> list[Any]:
        """Returns each query's closest hit. Sections are asked nearest first, until none can do better."""
        best: list[Any] = [_MISS] * len(lower_bounds)
        while len(rows := np.flatnonzero(lower_bounds.min(axis=1) < [hit[3] for hit in best])):
            sections = lower_bounds[rows].argmin(axis=1)
            lower_bounds[rows, sections] = np.inf
            for row, section in zip(rows.tolist(), sections.tolist(), strict=True):
                point, normal, triangle, distance = ask(self._tree(section), row)
                if triangle is not None and distance < best[row][3]:
                    best[row] = point, normal, self._sections[section][triangle], distance
        return best

    def _box_distances(self, points: Array) -> Array:
        return length(np.maximum(np.abs(points[:, None] - self._middles) - self._half_sizes, 0))

    def _balls_by_section(self, points: Array, radii: Array) -> Iterator[tuple[int, Array, Any]]:
        """Yields each section that balls reach, with the balls' indices, and their centers and radii."""
        if self._is_whole:
            yield 0, np.arange(len(points)), zip(_tuples(points - self._origin), radii.tolist(), strict=True)
            return
        reached = self._box_distances(points) <= radii[:, None]
        for section in np.flatnonzero(reached.any(axis=0)).tolist():
            rows = np.flatnonzero(reached[:, section])
            yield section, rows, zip(_tuples(points[rows] - self._origin), radii[rows].tolist(), strict=True)

    def _tree(self, section: int) -> Any:
        if section not in self._trees:
            vertices = self._vertices
            triangles = self._triangles
            if not self._is_whole:
                used, corners = np.unique(triangles[self._sections[section]], return_inverse=True)
                vertices = vertices[used]
                triangles = corners.reshape(-1, 3)
            self._trees[section] = BVHTree.FromPolygons(
                _tuples(vertices - self._origin), _tuples(triangles), all_triangles=True
            )
        return self._trees[section]


def median_split(points: Array, cuts: int) -> Array:
    """Returns the indices of `points` (N, D) in 2**cuts equal rows, each of points that lie close together.

    Each group is halved across its widest axis, as in a k-d tree. Indices of N and above only fill the rows,
    and stand for the point at that index modulo N.
    """
    order = np.arange(len(points) + -len(points) % 2**cuts, dtype=np.int32)[None]
    axes = np.ascontiguousarray(points.T)
    for _ in range(cuts):
        halves = []
        for batch in np.array_split(order, min(len(order), order.size // _SECTION + 1)):
            values = axes.take(batch, axis=1, mode="wrap")
            along = values[np.ptp(values, axis=2).argmax(axis=0), np.arange(len(batch))]
            halves.append(np.take_along_axis(batch, along.argpartition(batch.shape[1] // 2), axis=1))
        order = np.concatenate(halves).reshape(2 * len(order), -1)
    return order


def clip_to_boxes(starts: Array, ends: Array, middle: Array, half_size: Array) -> tuple[Array, Array]:
    """Returns the fractions at which segments enter and leave boxes, by the slab method.

    A segment that misses its box leaves before it enters.
    """
    step = ends - starts
    half_size = half_size + _BOX_MARGIN * length(half_size)[:, None]
    pace = 1 / np.where(np.abs(step) > TINY, step, TINY)
    halfway = (middle - starts) * pace
    width = half_size * np.abs(pace)
    enter = reduce(np.maximum, (halfway - width).T).T
    leave = reduce(np.minimum, (halfway + width).T).T
    return enter.clip(0), leave.clip(max=1)


def _tuples(rows: Array) -> list[Any]:
    """Returns rows as tuples. Zipping the columns takes a third of the time of `rows.tolist()`."""
    return list(zip(*rows.T.tolist(), strict=True))
