"""Measures an object from its colliders: its box, its center, and the body that is swept for it."""

from collections.abc import Collection, Iterable
from enum import Enum
from functools import cache, lru_cache
from itertools import product

import numpy as np

from ..collision.body import Body
from ..collision.mesh import Collider, Mesh
from ..node import Posable
from ..numeric.spline import Spline
from ..numeric.vectors import (
    ASKEW,
    CUBE,
    ZERO,
    Array,
    bounds,
    compose,
    extremes,
    inverse,
    length,
    normalize,
    transform_point,
    transform_vector,
)
from .poses import Poses
from .snapshot import SceneSnapshot

_LINES = normalize(np.array([line for line in product((0, 1, -1), repeat=3) if line > (0, 0, 0)], float))
"""The 13 directions through a cube's faces, edges and corners, along which a hole is looked for."""
_FEW = 32  # Up to this many points, finding their hull costs more than it saves.
_BESIDE = 1e-4  # As a fraction of a mesh's size: a line is moved this far off seams that meet at its center.
_DIGITS = 6  # Matrices that agree to this many decimals differ only by 32-bit rounding.
_BOXES_AT_ONCE = 20_000  # Instances times moments that are placed at once, which bounds the memory.


class BodyShape(Enum):
    CONVEX_HULL = 0
    SPHERE = 1
    POINT = 2


class Shapes:
    """Answers are in the space of the object `name`. Its `parts` are the objects whose colliders count."""

    def __init__(self, snapshot: SceneSnapshot, poses: Poses) -> None:
        self._snapshot = snapshot
        self._poses = poses
        self._bodies: dict[tuple[Mesh | tuple[str, float], bytes], Body] = {}
        self._mesh_hull = cache(lambda mesh, time: self._hull(_seen(mesh, time)))
        self.center = cache(self._center)

    def colliders(self, names: Iterable[Posable], time: float | None = None) -> list[Collider]:
        """Returns the objects' colliders that exist at `time`, or all of them if none does."""
        by_name = self._snapshot.colliders
        every = [collider for name in sorted(names, key=str) for collider in by_name.get(name, ())]
        if time is None:
            return every
        return [collider for collider in every if collider.since <= time <= collider.until] or every

    def _placed(self, name: Posable, collider: Collider, times: Array | float) -> Array:
        """Returns the matrices of a collider's instances: (T, N, 3, 4), or (N, 3, 4) if one set serves."""
        node = collider.node or collider.owner
        if node == name:
            return collider.matrices
        moments = np.atleast_1d(times)
        relative = compose(inverse(self._poses.at(name, moments)), self._poses.at(node, moments))
        return compose(relative.reshape(*np.shape(times), 1, 3, 4), collider.matrices)

    def pieces(self, name: Posable, parts: Iterable[Posable], time: float) -> list[tuple[Mesh, Array]]:
        """Returns each instance of a mesh in the parts, with its matrix."""
        colliders = self.colliders(parts, time)
        return [
            (collider.mesh, matrix) for collider in colliders for matrix in self._placed(name, collider, time)
        ]

    def _hull(self, points: Array) -> Array:
        return points if len(points) <= _FEW else self._snapshot.hull(points)

    def triangles(self, name: Posable, parts: Iterable[Posable], time: float) -> Array:
        """Returns the corners (N, 3, 3) of all triangles of the parts."""
        pieces = self.pieces(name, parts, time)
        corners = [transform_point(matrix, mesh.vertices(time))[mesh.triangles] for mesh, matrix in pieces]
        return np.concatenate([np.zeros((0, 3, 3)), *corners])

    def points(
        self, name: Posable, parts: Iterable[Posable], time: float, without: Collection[Collider] = ()
    ) -> Array:
        """Returns points that have the same convex hull as the parts, `without` some of their colliders."""
        clouds = []
        for collider in (each for each in self.colliders(parts, time) if each not in without):
            hull = self._mesh_hull(collider.mesh, time if collider.mesh.deforms else 0.0)
            clouds.append(transform_point(self._placed(name, collider, time)[:, None], hull).reshape(-1, 3))
        return np.concatenate(clouds) if clouds else np.zeros((1, 3))

    def box(self, name: Posable, parts: Iterable[Posable], time: float) -> tuple[Array, Array]:
        """Returns the middle and the half size of the box around the parts' own boxes."""
        if not (colliders := self.colliders(parts, time)):
            return ZERO, ZERO
        moment = np.array([time])
        return bounds(
            np.concatenate([self._box_corners(name, collider, moment)[0] for collider in colliders])
        )

    def _box_corners(self, name: Posable, collider: Collider, times: Array) -> Array:
        """Returns, for each time, the corners of the boxes of all a collider's instances: (T, 8 N, 3)."""
        mesh = collider.mesh
        if mesh.deforms:
            middles, half_sizes = mesh.boxes(times)
            corners = middles[:, None, None] + CUBE * half_sizes[:, None, None]
        else:
            corners = mesh.middle + CUBE * mesh.half_size
        placed = transform_point(self._placed(name, collider, times)[..., None, :, :], corners)
        return placed.reshape(-1, len(collider.matrices) * len(CUBE), 3)

    def _box_middles(self, name: Posable, parts: Iterable[Posable], times: Array) -> Array:
        """Returns the middle that `box` gives, for many times at once."""
        if not (colliders := self.colliders(parts)):
            return np.zeros((len(times), 3))
        counts = np.array([(collider.since <= times) & (times <= collider.until) for collider in colliders])
        counts |= ~counts.any(axis=0)
        low = np.full((len(times), 3), np.inf)
        high = -low
        for collider, rows in zip(colliders, map(np.flatnonzero, counts), strict=True):
            step = _BOXES_AT_ONCE // len(collider.matrices) + 1
            for block in (rows[first : first + step] for first in range(0, len(rows), step)):
                lowest, highest = extremes(self._box_corners(name, collider, times[block]))
                low[block] = np.minimum(low[block], lowest)
                high[block] = np.maximum(high[block], highest)
        return (low + high) / 2

    def rigid(self, name: Posable, parts: Iterable[Posable]) -> bool:
        """Returns whether the parts keep their shapes, and their places in the object's space."""
        return all(
            not collider.mesh.deforms and self._poses.rigid(collider.node or collider.owner, name)
            for collider in self.colliders(parts)
        )

    def body(self, name: str, shape: BodyShape, radius: float, scale: Array, time: float) -> Body:
        """Returns the body that is swept for an object. `scale` (3, 3) is its matrix without the rotation."""
        if shape is not BodyShape.CONVEX_HULL:
            return _sphere(radius if shape is BodyShape.SPHERE else 0.0)
        parts = self._snapshot.hierarchy.parts(name)
        colliders = self.colliders(parts, time)
        is_shared = len(colliders) == 1 and self.rigid(name, parts)  # Copies of one mesh have one body.
        matrices = scale @ self._placed(name, colliders[0], time) if is_shared else scale
        key = colliders[0].mesh if is_shared else (name, time), (matrices.round(_DIGITS) + 0.0).tobytes()
        if key not in self._bodies:
            self._bodies[key] = Body.around(self._hull(self.points(name, parts, time) @ scale.T))
        return self._bodies[key]

    def core(self, name: str) -> frozenset[str]:
        """Returns the object alone if it has a surface, since its parts then only stand on it, else all."""
        return frozenset([name]) if self.colliders([name]) else self._snapshot.hierarchy.parts(name)

    def holds_center(self, name: str) -> bool:
        """Returns whether an object's center is inside it. A ring's center is not."""
        return np.array_equal(self.center(name, False).pieces[0, 0], self.center(name, True).pieces[0, 0])

    def _center(self, name: str, on_surface: bool) -> Spline:
        """Returns the middle of an object's box over time. `on_surface` moves it out of any hole."""
        if on_surface:
            of_box = self.center(name, False)
            middles = of_box.pieces[:, 0]
            return Spline.linear(of_box.times, middles + (self._out_of_hole(name, middles[0]) - middles[0]))
        clock = self._snapshot.clock
        core = self.core(name)
        last = clock.first if self.rigid(name, core) else clock.beyond
        times = clock.time(np.arange(clock.first, last + 1))
        return Spline.linear(times, self._box_middles(name, core, times))

    def _out_of_hole(self, name: str, center: Array) -> Array:
        """Returns `center`, or the nearest point of the surface if a line through it touches nothing."""
        time = self._snapshot.clock.begin
        stopped = np.zeros(len(_LINES), bool)
        nearest = []
        for mesh, matrix in self.pieces(name, self._snapshot.hierarchy.parts(name), time):
            inverted = inverse(matrix)
            local = transform_point(inverted, center)
            past_mesh = mesh.reach + length(local - mesh.middle) + 1
            far = normalize(transform_vector(inverted, _LINES)) * past_mesh
            beside = local + ASKEW * mesh.reach * _BESIDE
            stopped |= mesh.ray_cast(beside - far, beside + far, np.full(len(far), time)) >= 0
            if stopped.all():
                return center
            points, _ = mesh.nearest(local[None], np.array([time]))
            nearest.append(transform_point(matrix, points[0]))
        return min(nearest, key=lambda point: float(length(point - center)), default=center)


def _seen(mesh: Mesh, time: float) -> Array:
    """Returns the vertices of a mesh's faces, since no render shows a stray one. With no faces, all count."""
    is_used = np.bincount(mesh.triangles.ravel(), minlength=len(vertices := mesh.vertices(time))) > 0
    return vertices[is_used] if is_used.any() else vertices


_sphere = lru_cache(64)(Body.sphere)
