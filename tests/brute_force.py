"""Slow, plain geometry, which shares nothing with the add-on's."""

from itertools import combinations

import numpy as np


def separation(points, corners):
    """The widest gap from a hull to the nearest triangle, on any axis that can part them, or below 0."""
    edges = np.array([a - b for a, b in combinations(points, 2)])
    faces = np.array([np.cross(b - a, c - a) for a, b, c in combinations(points, 3)])
    sides = corners - np.roll(corners, 1, axis=1)
    mixed = np.cross(edges[None, :, None], sides[:, None]).reshape(len(corners), -1, 3)
    axes = np.concatenate(
        [mixed, np.broadcast_to(faces, (len(corners), *faces.shape)), np.cross(sides[:, :1], sides[:, 1:2])],
        axis=1,
    )
    axes /= np.linalg.norm(axes, axis=2, keepdims=True)
    ours, theirs = axes @ points.T, axes @ corners.swapaxes(1, 2)
    return np.maximum(ours.min(2) - theirs.max(2), theirs.min(2) - ours.max(2)).max(axis=1).min()


def distances(point, corners):
    """From a point to each of some triangles."""
    sides, arms = np.roll(corners, -1, axis=1) - corners, point - corners
    along = np.clip((arms * sides).sum(2) / (sides * sides).sum(2), 0, 1)
    to_edge = np.linalg.norm(arms - sides * along[..., None], axis=2).min(axis=1)
    normal = np.cross(sides[:, 0], sides[:, 1])
    over = ((np.cross(sides, arms) * normal[:, None]).sum(2) > 0).all(axis=1)
    return np.where(over, np.abs((arms[:, 0] * normal).sum(1)) / np.linalg.norm(normal, axis=1), to_edge)


def distance(point, corners):
    return distances(point, corners).min()


def hull_distance(points, triangle):
    """Between a hull and a triangle: that from the origin to the differences of their vertices."""
    if separation(points, triangle[None]) <= 0:
        return 0.0
    differences = (points[:, None] - triangle).reshape(-1, 3)
    return distance(np.zeros(3), np.array(list(combinations(differences, 3))))


def ray_fraction(start, end, corners):
    """How far along a line it first meets one of some triangles, or infinity."""
    a, b, c = corners.swapaxes(0, 1)
    system = np.stack([b - a, c - a, np.broadcast_to(start - end, a.shape)], axis=-1)
    u, v, along = np.linalg.solve(system, (start - a)[..., None])[..., 0].T
    return along[(u >= 0) & (v >= 0) & (u + v <= 1) & (along >= 0) & (along <= 1)].min(initial=np.inf)
