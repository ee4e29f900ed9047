"""Convex hulls, by Blender's own operator."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bmesh
import numpy as np

from ...motion.numeric.vectors import Array

_FLAT = 1e-9  # Points in a plane are taken to be this thick, so that nothing is divided by zero.
_CREASE = 1e-3  # Radians. Faces of a hull that meet at a smaller angle are one face.


def hull_corners(points: Array) -> Array:
    """Returns the corners, or all the distinct points if the hull has fewer than four."""
    with _shell(points) as (points, shell):
        corners = [vertex.index for vertex in shell.verts if vertex.link_edges]
    return points[corners] if len(corners) > 3 else points


def hull_edges(points: Array) -> Array:
    """Returns the edges as pairs of points."""
    with _shell(points) as (points, shell):
        edges = [[vertex.index for vertex in edge.verts] for edge in shell.edges if _is_crease(edge)]
    return points[np.array(edges, int).reshape(-1, 2)]


@contextmanager
def _shell(points: Array) -> Iterator[tuple[Array, Any]]:
    """Yields the distinct points, and a `BMesh` of their hull whose vertices have the same indices."""
    points = np.unique(points, axis=0)
    shell: Any = bmesh.new()
    try:
        middle = points.mean(axis=0)
        size = np.maximum(np.ptp(points, axis=0), _FLAT)
        for index, point in enumerate(((points - middle) / size).tolist()):
            shell.verts.new(point).index = index
        bmesh.ops.convex_hull(shell, input=shell.verts[:])
        yield points, shell
    finally:
        shell.free()


def _is_crease(edge: Any) -> bool:
    if len(edge.link_faces) != 2:
        return True
    for face in edge.link_faces:
        face.normal_update()
    return edge.calc_face_angle(0.0) > _CREASE
