"""Finds the triangles of a deforming mesh that are near oriented boxes, by a refitted AABB tree.

The tree's grouping of triangles is chosen once. Its boxes are refitted for each piece of the mesh's spline
that a query falls in, and hold the triangles all through that piece. That costs a tenth of building a new
tree for every frame, and queries at different times descend together.
"""

import math
from typing import NamedTuple

import numpy as np

from ..numeric.spline import Spline
from ..numeric.vectors import Array, affine, compose, length
from .bvh import median_split

_FAN = 4  # Children of a node: two median cuts.
_LEAF = 8  # The most triangles in a leaf.
_POSES = 4  # Triangles are grouped by where they are in this many poses, so that two limbs share no leaf.
_NOISE = 1e-6  # Boxes have 32 bits, so they are grown by this fraction of their largest coordinate.


class Probes(NamedTuple):
    """Oriented boxes, each of which asks for the triangles within a distance of it."""

    into: Array
    """The matrices (N, 3, 4) into each box's own space, where it is centered and lies along the axes."""
    half_size: Array
    within: Array
    slack: Array
    """How much farther than the nearest triangle another may be and still be wanted. Infinite for all."""

    @classmethod
    def balls(cls, points: Array, radii: Array, slack: float = np.inf) -> "Probes":
        into = affine(np.broadcast_to(np.eye(3), (len(points), 3, 3)), -points)
        return cls(into, np.zeros_like(points), radii, np.full(len(points), slack))

    def seen_from(self, matrices: Array) -> "Probes":
        """Returns the same probes for triangles that `matrices` place in the world."""
        return self._replace(into=compose(self.into, matrices))

    def sift(self, rows: Array, middles: Array, half_sizes: Array, limits: Array) -> Array:
        """Returns which boxes (N, K) may hold a wanted triangle. They are in the spaces of the probes `rows`.

        This is branch and bound. Every box holds a triangle, so the distance to its farthest corner bounds
        that to the nearest triangle. `limits` starts as `within`, and is lowered in place by those bounds.
        """
        apart = np.abs(middles) - self.half_size.take(rows, axis=0)[:, None]
        if np.isfinite(self.slack).any():
            farthest = length(np.maximum(apart + half_sizes, 0)).min(axis=1)
            np.minimum.at(limits, rows, farthest + self.slack[rows])
        return length(np.maximum(apart - half_sizes, 0)) <= limits[rows, None]


class RefitTree:
    """A complete tree in one array: the children of node `n` are `_FAN * n + 1` and those after it."""

    def __init__(self, shape: Spline, triangles: Array) -> None:
        self._shape = shape
        self._count = len(triangles)
        self._depth = max(math.ceil(math.log(len(triangles) / _LEAF, _FAN)), 1)
        poses = shape.pieces[np.linspace(0, len(shape.times) - 1, _POSES).astype(int), 0]
        centers = poses.take(triangles.T, axis=1).sum(axis=1)
        self._leaves = median_split(np.hstack(list(centers)), 2 * self._depth)
        self._leaf_vertices = triangles[self._leaves % len(triangles)].reshape(len(self._leaves), -1).T.copy()
        self._parents = (len(self._leaves) - 1) // (_FAN - 1)
        # By piece and parent node: the middles and the half sizes of its children.
        self._boxes = np.empty((len(shape.times), self._parents, 2, _FAN, 3), np.float32)
        self._is_fitted = np.zeros(len(shape.times), bool)

    def search(self, probes: Probes, times: Array) -> tuple[Array, Array]:
        """Returns the index of each probe beside each triangle that it may want at its time."""
        rows, leaves = self._descend(probes, times, probes.within.astype(float), stops_early=False)
        triangles = self._leaves[leaves]
        kept, column = np.nonzero(triangles < self._count)
        return rows[kept], triangles[kept, column]

    def any_near(self, points: Array, radii: Array, times: Array) -> Array:
        """Returns which balls may hold part of a triangle."""
        limits = radii.copy()
        rows, _ = self._descend(Probes.balls(points, radii, slack=0), times, limits, stops_early=True)
        near = limits < radii
        near[rows] = True
        return near

    def _descend(self, probes: Probes, times: Array, limits: Array, stops_early: bool) -> tuple[Array, Array]:
        """Returns each probe beside each leaf that it reaches. One that `stops_early` needs only one node."""
        pieces, _ = self._shape.locate(times)
        for piece in set(pieces[~self._is_fitted[pieces]].tolist()):
            self._refit(piece)
        linear = np.ascontiguousarray(probes.into[..., :3].swapaxes(1, 2))
        rows = np.arange(len(times))
        nodes = np.zeros(len(times), int)
        for _ in range(self._depth):
            boxes = self._boxes[pieces[rows], nodes].astype(float)
            turn = linear.take(rows, axis=0)
            middles = boxes[:, 0] @ turn + probes.into[rows, None, :, 3]
            wanted = probes.sift(rows, middles, boxes[:, 1] @ np.abs(turn), limits)
            if stops_early:
                wanted[limits[rows] < probes.within[rows]] = False
            kept, child = np.nonzero(wanted)
            rows = rows[kept]
            nodes = nodes[kept] * _FAN + 1 + child
            if not len(rows):
                break
        return rows, nodes - self._parents

    def _refit(self, piece: int) -> None:
        low, high = self._shape.piece_bounds(piece)
        noise = _NOISE * max(-low.min(), high.max())
        # With the high corner negated, one minimum merges boxes.
        level = np.hstack([low, -high]).take(self._leaf_vertices, axis=0).min(axis=0)
        levels = [level]
        while len(level) > _FAN:
            level = level.reshape(-1, _FAN, 6).min(axis=1)
            levels.insert(0, level)
        children = np.concatenate(levels).reshape(-1, _FAN, 6)
        self._boxes[piece, :, 0] = (children[..., :3] - children[..., 3:]) / 2
        self._boxes[piece, :, 1] = (children[..., :3] + children[..., 3:]) / -2 + noise
        self._is_fitted[piece] = True
