"""A triangle mesh in its own space, with the trees that all its instances share, and those instances."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..node import Node
from ..numeric.spline import Spline, blocks
from ..numeric.vectors import Array, bounds, extremes, groups, length
from .bvh import Bvh
from .refit_tree import Probes, RefitTree

_BVHS_KEPT = 32  # A deforming mesh needs one for every frame on which a ray is cast at it.
_EDGE_SAMPLES = 64  # Triangles. This many give a typical edge length.
# A `Bvh` has 32 bits, so a ball that searches it is grown by these fractions of the mesh's size and its own.
_MESH_NOISE = 1e-6
_RADIUS_NOISE = 1e-5


class Mesh:
    """Triangles whose vertices (V, 3) are given over time by the spline `shape`.

    `middle` and `half_size` are a box that holds the mesh at all times, and `reach` is that box's radius.
    """

    def __init__(self, shape: Spline, triangles: Array) -> None:
        self.shape = Spline(shape.times, np.ascontiguousarray(shape.pieces))  # For `rows_at`.
        self.triangles = triangles
        self.deforms = shape.moves
        self._knot_extremes = np.stack(extremes(shape.pieces[:, 0]), axis=1).astype(float)
        self.middle, self.half_size = bounds(self._knot_extremes.reshape(-1, 3))
        if self.deforms:
            strays = [np.abs(block[:, 1:]).sum(axis=1).max(axis=0) for block in blocks(shape.pieces)]
            _, overshoot = extremes(np.max(strays, axis=0))
            self.half_size = self.half_size + overshoot
        self.reach = float(length(self.half_size))
        self._bvh = lru_cache(_BVHS_KEPT)(lambda knot: Bvh(shape.pieces[knot, 0], triangles, self.middle))

    def vertices(self, time: float) -> Array:
        return self.shape.at(np.array([time]))[0].astype(float)

    def boxes(self, times: Array) -> tuple[Array, Array]:
        """Returns the middle and the half size of the box around the vertices at each time."""
        piece, fraction = self.shape.locate(times)
        middles, half_sizes = bounds(self._knot_extremes[piece])
        for row in np.flatnonzero((fraction > 0) & (piece < len(self.shape.times) - 1)):
            middles[row], half_sizes[row] = bounds(self.vertices(times[row]))
        return middles, half_sizes

    def corners(self, triangles: Array, times: Array) -> Array:
        """Returns the corners (N, 3, 3) of the given triangles, each at its own time."""
        vertices = self.triangles.take(triangles, axis=0)
        if not self.deforms:
            return self.shape.pieces[0, 0].take(vertices, axis=0).astype(float)
        return self.shape.rows_at(vertices, times)

    @cached_property
    def edge_length(self) -> float:
        """The length of a typical edge."""
        corners = self.shape.pieces[0, 0][self.triangles[:: len(self.triangles) // _EDGE_SAMPLES + 1]]
        return float(np.median(length(corners[:, 1] - corners[:, 0])))

    @cached_property
    def _odometer(self) -> Spline:
        """A bound on how far any vertex has traveled: `Spline.odometer` for the longest of each term."""
        pieces = self.shape.pieces
        longest = np.concatenate([_longest(block[:, 1:]) for block in blocks(pieces)])
        rates = longest @ np.arange(1.0, pieces.shape[1])
        seams = zip(blocks(pieces[:-1]), blocks(pieces[1:]), strict=True)
        jumps = np.concatenate([_longest(after[:, 0] - before.sum(axis=1)) for before, after in seams])
        totals = np.append(0, np.cumsum(rates[:-1] + jumps))
        return Spline(self.shape.times, np.stack([totals, rates], axis=1))

    def travel(self, since: Array, during: Array, until: Array) -> Array:
        """Returns a bound on how far any vertex strays, between two times, from where it is `during` them."""
        first, middle, last = self._odometer.at(np.concatenate([since, during, until])).reshape(3, -1)
        return np.maximum(middle - first, last - middle)

    @cached_property
    def refit_tree(self) -> RefitTree:
        return RefitTree(self.shape, self.triangles)

    def any_near(self, points: Array, radii: Array, times: Array) -> Array:
        """Returns which balls may hold part of a triangle."""
        if self.deforms:
            return self.refit_tree.any_near(points, radii, times)
        return self._bvh(0).any_near(points, self._padded(radii))

    def all_near(self, points: Array, radii: Array, times: Array) -> Iterator[tuple[Array, Array]]:
        """Yields, in batches, the index of each ball beside each triangle that may reach into the ball."""
        if self.deforms:
            yield self.refit_tree.search(Probes.balls(points, radii), times)
        else:
            yield from self._bvh(0).all_near(points, self._padded(radii))

    def nearest(self, points: Array, times: Array) -> tuple[Array, Array]:
        """Returns the nearest point of the surface to each point, and the normal there, to 32 bits."""
        found = np.empty((len(points), 2, 3))
        for bvh, rows in self._bvhs(times):
            found[rows] = bvh.nearest(points[rows])
        return found[:, 0], found[:, 1]

    def ray_cast(self, starts: Array, ends: Array, times: Array) -> Array:
        """Returns the first triangle on each line segment, or -1."""
        triangles = np.empty(len(starts), int)
        for bvh, rows in self._bvhs(times):
            triangles[rows] = bvh.ray_cast(starts[rows], ends[rows])
        return triangles

    def _padded(self, radii: Array) -> Array:
        return radii * (1 + _RADIUS_NOISE) + _MESH_NOISE * self.reach

    def _bvhs(self, times: Array) -> Iterator[tuple[Bvh, Array | slice]]:
        """Yields the tree of each knot of `shape`, with the indices of the times that are nearest to it."""
        if not self.deforms:
            yield self._bvh(0), slice(None)
            return
        piece, fraction = self.shape.locate(times)
        knots = np.where(fraction > 0.5, piece + 1, piece).clip(max=len(self.shape.times) - 1)
        for knot, rows in groups(knots):
            yield self._bvh(knot), rows


def _longest(vectors: Array) -> Array:
    """Returns the greatest length among vectors (..., N, 3)."""
    return np.sqrt((np.square(vectors) @ np.ones(3, vectors.dtype)).max(axis=-1))


@dataclass(frozen=True, eq=False, slots=True)
class Collider:
    """Instances of one mesh, placed by `matrices` (N, 3, 4) in the space of the object `owner`."""

    owner: str
    mesh: Mesh
    matrices: Array
    since: float = -np.inf
    until: float = np.inf
    node: Node = ""
    """The node that moves the instances, if that is not the owner."""
    is_skin: bool = False
    """Whether this is the part of the owner's mesh that a turned bone moves. That bone is the `node`."""
    is_outline: bool = False
    """Whether this is only a box around something costly to read. A query that enters it raises `Unread`."""
