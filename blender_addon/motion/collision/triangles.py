"""Geometry of triangles whose corners (N, 3, 3) are already at hand: normals, heights and nearest points."""

import numpy as np

from ..numeric.vectors import Array, affine, cross, dot, inverse, length, normalize, transform_point
from ..tolerances import TINY

_NEXT = np.array([1, 2, 0])


def face_normals(corners: Array) -> Array:
    return normalize(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))


def upward_normals(corners: Array) -> Array:
    normals = face_normals(corners)
    return normals * np.copysign(1, normals[:, 2:])


def gradient(normals: Array) -> Array:
    """Returns how steeply the planes with the given normals rise along x and y."""
    return normals[:, :2] / -np.maximum(normals[:, 2:], TINY)


def plane_heights(corners: Array, normals: Array, points: Array) -> Array:
    """Returns the z of each triangle's plane above or below a point."""
    return points[:, 2] + dot(corners[:, 0] - points, normals) / np.maximum(normals[:, 2], TINY)


def covers(corners: Array, points: Array) -> Array:
    """Returns whether each triangle is straight above or below a point. None slips between two neighbors."""
    x = corners[..., 0].T - points[:, 0]
    y = corners[..., 1].T - points[:, 1]
    areas = x * y.take(_NEXT, 0) - y * x.take(_NEXT, 0)
    return (areas.min(axis=0) >= 0) | (areas.max(axis=0) <= 0)


def nearest_points(corners: Array, points: Array, within: Array) -> Array:
    """Returns each triangle's nearest point to a point, or its middle if it is no larger than `within`."""
    nearest = corners.mean(axis=1)
    if len(rows := np.flatnonzero(length(corners - nearest[:, None]).max(axis=1) > within)):
        nearest[rows] = points[rows] + nearest_to_origin(corners[rows] - points[rows, None])
    return nearest


def nearest_to_origin(corners: Array) -> Array:
    """Returns the foot of the perpendicular if that is in the triangle, else the nearest point of an edge."""
    edges = corners.take(_NEXT, 1) - corners
    along = (-dot(corners, edges) / (dot(edges, edges) + TINY**2)).clip(0, 1)
    on_edges = corners + edges * along[..., None]
    on_edge = on_edges[np.arange(len(corners)), dot(on_edges, on_edges).argmin(axis=1)]
    normals = cross(edges[:, 0], edges[:, 1])
    is_inside = dot(cross(corners, edges), normals[:, None]).min(axis=1) > 0
    foot = normals * (dot(corners[:, 0], normals) / (dot(normals, normals) + TINY**4))[:, None]
    return np.where(is_inside[:, None], foot, on_edge)


def carried(before: Array, after: Array, points: Array) -> Array:
    """Returns where points that are fixed to triangles go, as the triangles move and deform."""
    return transform_point(_spaces(after), transform_point(inverse(_spaces(before)), points))


def _spaces(corners: Array) -> Array:
    """Returns each triangle's own space: two edges and the normal, at its first corner."""
    edges = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return affine(np.stack([*edges, face_normals(corners)], axis=-1), corners[:, 0])
