"""Questions about triangles (N, 3, 3) that are already at hand."""

import numpy as np

from ..numeric.vectors import Array, affine, cross, dot, inverse, length, normalize, transform_point
from ..tolerances import TINY

_NEXT = [1, 2, 0]


def face_normals(corners: Array) -> Array:
    return normalize(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))


def upward_normals(corners: Array) -> Array:
    normals = face_normals(corners)
    return normals * np.copysign(1, normals[:, 2:])


def gradient(normals: Array) -> Array:
    """How planes rise along x and y."""
    return normals[:, :2] / -np.maximum(normals[:, 2:], TINY)


def plane_heights(corners: Array, normals: Array, points: Array) -> Array:
    """The z of each triangle's plane above or below a point."""
    return points[:, 2] + dot(corners[:, 0] - points, normals) / np.maximum(normals[:, 2], TINY)


def covers(corners: Array, points: Array) -> Array:
    """Whether each triangle is straight above or below a point. No point slips between two neighbors."""
    x, y = (corners[..., axis].T - points[:, axis] for axis in (0, 1))
    areas = x * y[_NEXT] - y * x[_NEXT]
    return (areas.min(axis=0) >= 0) | (areas.max(axis=0) <= 0)


def nearest_points(corners: Array, points: Array, within: Array) -> Array:
    """Of each triangle to a point. For one that is no larger than `within`, its middle will do."""
    nearest = corners.mean(axis=1)
    if len(rows := np.flatnonzero(length(corners - nearest[:, None]).max(axis=1) > within)):
        nearest[rows] = points[rows] + nearest_to_origin(corners[rows] - points[rows, None])
    return nearest


def nearest_to_origin(corners: Array) -> Array:
    """The foot of the perpendicular where that is inside a triangle, and else the best of its edges."""
    edges = corners[:, _NEXT] - corners
    along = np.clip(-dot(corners, edges) / (dot(edges, edges) + TINY**2), 0, 1)
    on_edges = corners + edges * along[..., None]
    on_edge = on_edges[np.arange(len(corners)), dot(on_edges, on_edges).argmin(axis=1)]
    normals = cross(edges[:, 0], edges[:, 1])
    is_inside = dot(cross(corners, edges), normals[:, None]).min(axis=1) > 0
    foot = normals * (dot(corners[:, 0], normals) / (dot(normals, normals) + TINY**4))[:, None]
    return np.where(is_inside[:, None], foot, on_edge)


def carried(before: Array, after: Array, points: Array) -> Array:
    """Where points go that are fixed to triangles, as those move and deform."""
    return transform_point(_frames(after), transform_point(inverse(_frames(before)), points))


def _frames(corners: Array) -> Array:
    edges = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return affine(np.stack([*edges, face_normals(corners)], axis=-1), corners[:, 0])
