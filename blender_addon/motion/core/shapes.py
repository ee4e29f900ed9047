"""What an object's colliders add up to: its box, its center and its body."""

from collections.abc import Iterable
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
    inverse,
    length,
    normalize,
    transform_point,
    transform_vector,
)
from .poses import Poses
from .snapshot import SceneSnapshot

_LINES = normalize(np.array([line for line in product((0, 1, -1), repeat=3) if line > (0, 0, 0)], float))
_FEW = 32  # Up to so many points, finding the hull costs more than it saves.
_BESIDE = 1e-4  # Of a mesh's size. A line through a center is moved so far off the seams that meet there.
_DIGITS = 6  # Matrices that agree to so many decimals are the same, but for 32-bit rounding.


class BodyShape(Enum):
    CONVEX_HULL = 0
    SPHERE = 1
    POINT = 2


class Shapes:
    def __init__(self, snapshot: SceneSnapshot, poses: Poses) -> None:
        self._snapshot, self._poses = snapshot, poses
        self._bodies: dict[tuple[Mesh | tuple[str, float], bytes], Body] = {}
        self._hull = cache(self._hull_of)
        self.center = cache(self._center)

    def colliders(self, names: Iterable[Posable], time: float | None = None) -> list[Collider]:
        """The colliders of some objects: those there at `time`, or all if there are none then."""
        every = [
            collider for name in sorted(names, key=str) for collider in self._snapshot.colliders.get(name, ())
        ]
        return [s for s in every if time is not None and s.since <= time <= s.until] or every

    def _placed(self, name: Posable, collider: Collider, time: float) -> Array:
        """The matrices of a collider's instances in the space of the object `name`."""
        node = collider.node or collider.owner
        if node == name:
            return collider.matrices
        own, other = (self._poses.at(each, np.array([time]))[0] for each in (name, node))
        return compose(compose(inverse(own), other), collider.matrices)

    def pieces(self, name: Posable, parts: Iterable[Posable], time: float) -> list[tuple[Mesh, Array]]:
        """Each instance of a mesh in an object's `parts`, with its matrix in the object's space."""
        return [
            (s.mesh, matrix) for s in self.colliders(parts, time) for matrix in self._placed(name, s, time)
        ]

    def _hull_of(self, mesh: Mesh, time: float) -> Array:
        vertices = mesh.vertices(time)
        return vertices if len(vertices) <= _FEW else self._snapshot.hull(vertices)

    def points(self, name: Posable, parts: Iterable[Posable], time: float) -> Array:
        """Points in an object's space that have the same convex hull as its `parts`."""
        clouds = [
            transform_point(
                self._placed(name, s, time)[:, None], self._hull(s.mesh, time * s.mesh.deforms)
            ).reshape(-1, 3)
            for s in self.colliders(parts, time)
        ]
        return np.concatenate(clouds) if clouds else np.zeros((1, 3))

    def box(self, name: Posable, parts: Iterable[Posable], time: float) -> tuple[Array, Array]:
        """The middle and half size, in an object's space, of the box round the boxes of its `parts`."""
        corners = []
        for collider in self.colliders(parts, time):
            mesh = collider.mesh
            middle, half_size = bounds(mesh.vertices(time)) if mesh.deforms else (mesh.middle, mesh.half_size)
            corners.append(
                transform_point(
                    self._placed(name, collider, time)[:, None], middle + CUBE * half_size
                ).reshape(-1, 3)
            )
        return bounds(np.concatenate(corners)) if corners else (ZERO, ZERO)

    def rigid(self, name: Posable, parts: Iterable[Posable]) -> bool:
        return all(
            not s.mesh.deforms and self._poses.rigid(s.node or s.owner, name) for s in self.colliders(parts)
        )

    def body(self, name: str, shape: BodyShape, radius: float, scale: Array, time: float) -> Body:
        """What is swept for an object. `scale` (3, 3) is its matrix without the rotation."""
        if shape is not BodyShape.CONVEX_HULL:
            return _sphere(radius if shape is BodyShape.SPHERE else 0.0)
        parts = self._snapshot.hierarchy.parts(name)
        colliders = self.colliders(parts, time)
        shared = len(colliders) == 1 and self.rigid(name, parts)  # A salvo's copies have one body.
        matrices = scale @ self._placed(name, colliders[0], time) if shared else scale
        key = colliders[0].mesh if shared else (name, time), (matrices.round(_DIGITS) + 0.0).tobytes()
        if key not in self._bodies:
            self._bodies[key] = self._body(self.points(name, parts, time) @ scale.T)
        return self._bodies[key]

    def _body(self, points: Array) -> Body:
        return Body.around(points if len(points) <= _FEW else self._snapshot.hull(points))

    def core(self, name: str) -> frozenset[str]:
        """An object without what only stands on it. One with no surface of its own is all its parts."""
        return frozenset([name]) if self.colliders([name]) else self._snapshot.hierarchy.parts(name)

    def holds_center(self, name: str) -> bool:
        """Whether an object's center is inside it, as that of a ring is not."""
        return np.array_equal(*(self.center(name, solid).pieces[0, 0] for solid in (False, True)))

    def _center(self, name: str, solid: bool) -> Spline:
        """An object's center in its own space. If `solid`, the nearest surface where that is a hole."""
        clock, parts, boxed = self._snapshot.clock, self._snapshot.hierarchy.parts(name), self.core(name)
        frames = np.arange(clock.first, (clock.first if self.rigid(name, boxed) else clock.beyond) + 1)
        middles = np.array([self.box(name, boxed, time)[0] for time in clock.time(frames)])
        if solid:
            middles += self._out_of_hole(name, parts, middles[0]) - middles[0]
        return Spline.linear(clock.time(frames), middles)

    def _out_of_hole(self, name: str, parts: Iterable[Posable], center: Array) -> Array:
        """`center`, or the nearest point of the surface if a line through it touches nothing."""
        time = self._snapshot.clock.begin
        stopped, nearest = np.zeros(len(_LINES), bool), []
        for mesh, matrix in self.pieces(name, parts, time):
            inverted = inverse(matrix)
            local = transform_point(inverted, center)
            far = normalize(transform_vector(inverted, _LINES)) * (
                mesh.reach + length(local - mesh.middle) + 1
            )
            beside = local + ASKEW * mesh.reach * _BESIDE
            stopped |= mesh.ray_cast(beside - far, beside + far, np.full(len(far), time)) >= 0
            if stopped.all():
                return center
            nearest.append(transform_point(matrix, mesh.nearest(local[None], np.array([time]))[0][0]))
        return min(nearest, key=lambda point: float(length(point - center)), default=center)


_sphere = lru_cache(64)(Body.sphere)
