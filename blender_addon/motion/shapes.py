"""What an object's surfaces add up to: its box, its center and its body."""

from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import product

import numpy as np

from .body import Body
from .layout import Layout
from .mesh import Mesh, Surface
from .poses import Poses
from .spline import Spline
from .vectors import ASKEW, CUBE, ZERO, Array, bounds, compose, inverse, length, place, turn, unit

_LINES = unit(np.array([line for line in product((0, 1, -1), repeat=3) if line > (0, 0, 0)], float))
_FEW = 32  # Up to so many points, finding the hull costs more than it saves.


class Shapes:
    def __init__(self, layout: Layout, poses: Poses) -> None:
        self._layout, self._poses = layout, poses
        self._bodies: dict[tuple[Mesh, bytes], Body] = {}
        self._hull = cache(self._hull_of)
        self.center = cache(self._center)

    def surfaces(self, names: Iterable[str], time: float | None = None) -> list[Surface]:
        """The surfaces of some objects: those there at `time`, or all if there are none then."""
        every = [surface for name in sorted(names) for surface in self._layout.surfaces.get(name, ())]
        return [s for s in every if time is not None and s.since <= time <= s.until] or every

    def _placed(self, name: str, surface: Surface, time: float) -> Array:
        """The matrices of a surface's instances in the space of the object `name`."""
        node = surface.node or surface.owner
        if node == name:
            return surface.matrices
        own, other = (self._poses.at(each, np.array([time]))[0] for each in (name, node))
        return compose(compose(inverse(own), other), surface.matrices)

    def _hull_of(self, mesh: Mesh, time: float) -> Array:
        vertices = mesh.vertices(time)
        return vertices if len(vertices) <= _FEW else self._layout.hull(vertices)

    def points(self, name: str, parts: Iterable[str], time: float) -> Array:
        """Points in an object's space that have the same convex hull as its `parts`."""
        clouds = [
            place(self._placed(name, s, time)[:, None], self._hull(s.mesh, time * s.mesh.deforms)).reshape(
                -1, 3
            )
            for s in self.surfaces(parts, time)
        ]
        return np.concatenate(clouds) if clouds else np.zeros((1, 3))

    def box(self, name: str, parts: Iterable[str], time: float) -> tuple[Array, Array]:
        """The middle and half size, in an object's space, of the box round the boxes of its `parts`."""
        corners = []
        for surface in self.surfaces(parts, time):
            mesh = surface.mesh
            middle, half_size = bounds(mesh.vertices(time)) if mesh.deforms else (mesh.middle, mesh.half_size)
            corners.append(
                place(self._placed(name, surface, time)[:, None], middle + CUBE * half_size).reshape(-1, 3)
            )
        return bounds(np.concatenate(corners)) if corners else (ZERO, ZERO)

    def rigid(self, name: str, parts: Iterable[str]) -> bool:
        return all(
            not s.mesh.deforms and self._poses.rigid(s.node or s.owner, name) for s in self.surfaces(parts)
        )

    def body(self, name: str, shape: str, radius: float, scale: Array, time: float) -> Body:
        """What is swept for an object. `scale` (3, 3) is its matrix without the rotation."""
        if shape != "CONVEX_HULL":
            return _sphere(radius if shape == "SPHERE" else 0.0)
        parts = self._layout.family.parts(name)
        surfaces = self.surfaces(parts, time)
        if len(surfaces) == 1 and self.rigid(name, parts):  # A salvo's copies share one body.
            matrices = scale @ self._placed(name, surfaces[0], time)
            key = surfaces[0].mesh, (matrices.round(6) + 0.0).tobytes()
            if key not in self._bodies:
                self._bodies[key] = self._body(self.points(name, parts, time) @ scale.T)
            return self._bodies[key]
        return self._body(self.points(name, parts, time) @ scale.T)

    def _body(self, points: Array) -> Body:
        return Body.around(points if len(points) <= _FEW else self._layout.hull(points))

    def _center(self, name: str, solid: bool) -> Spline:
        """An object's center in its own space. If `solid`, the nearest surface where that is a hole."""
        clock, parts = self._layout.clock, self._layout.family.parts(name)
        boxed = [name] if self.surfaces([name]) else parts
        frames = np.arange(clock.first, (clock.first if self.rigid(name, boxed) else clock.beyond) + 1)
        middles = np.array([self.box(name, boxed, frame / clock.fps)[0] for frame in frames])
        if solid:
            middles += self._out_of_hole(name, parts, middles[0]) - middles[0]
        return Spline.linear(frames / clock.fps, middles)

    def _out_of_hole(self, name: str, parts: Iterable[str], center: Array) -> Array:
        """`center`, or the nearest point of the surface if a line through it touches nothing."""
        time = self._layout.clock.begin
        placed = [
            (s.mesh, matrix) for s in self.surfaces(parts, time) for matrix in self._placed(name, s, time)
        ]
        stopped, nearest = np.zeros(len(_LINES), bool), []
        for mesh, matrix in placed:
            inverted = inverse(matrix)
            local = place(inverted, center)
            far = unit(turn(inverted, _LINES)) * (mesh.reach + length(local - mesh.middle) + 1)
            beside = local + ASKEW * mesh.reach * 1e-4
            stopped |= mesh.cast(beside - far, beside + far, np.full(len(far), time)) >= 0
            if stopped.all():
                return center
            nearest.append(place(matrix, mesh.nearest(local, time)))
        return min(nearest, key=lambda point: float(length(point - center)), default=center)


_sphere = lru_cache(64)(Body.sphere)
