"""Lattices of plumb lines, over level ground, round a planet at the origin, or all over any surface."""

import math
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

from mathutils import Vector

Cell = tuple[int, ...]
cross: Callable[[Vector, Vector], Vector] = Vector.cross  # type: ignore[assignment]
"""The cross product, typed for three dimensions. For two it would be a number."""
_ASKEW = 0.0137  # Cells by which the lines are shifted off the seams of tiles, through which a ray can slip.
_ON_SURFACE = 0.01  # A point within this many cells of a surface is on it.
_THICK = 0.55  # A cell whose middle is within this many cells of a surface holds a part of it.
_UP = Vector((0, 0, 1))
_STEPS = [step for step in product((-1, 0, 1), repeat=3) if any(step)]
_LEVEL_STEPS = [(dx, dy) for dx, dy, dz in _STEPS if not dz]


class Chart:
    """A square lattice over level ground, with Z up."""

    def __init__(self, spacing: float) -> None:
        self.spacing = spacing

    def up(self, point: Vector) -> Vector:
        return _UP

    def height(self, point: Vector) -> float:
        return point.z

    def at(self, point: Vector, height: float) -> Vector:
        """Returns the point at a height that is plumb with the given one."""
        return Vector((point.x, point.y, height))

    def cell(self, point: Vector) -> Cell:
        return round(point.x / self.spacing), round(point.y / self.spacing)

    def middle(self, cell: Cell) -> Vector:
        return Vector(((cell[0] + _ASKEW) * self.spacing, (cell[1] + 2 * _ASKEW) * self.spacing, 0))

    def around(self, cell: Cell) -> list[Cell]:
        x, y = cell
        return [(x + dx, y + dy) for dx, dy in _LEVEL_STEPS]


class Globe(Chart):
    """A cube map round a planet. Its cells are the integer points on a cube, spread evenly in angle."""

    def __init__(self, spacing: float, radius: float) -> None:
        super().__init__(spacing)
        self._half = max(math.ceil(radius * math.pi / 4 / spacing), 2)
        self._angle = math.pi / 4 / self._half

    def up(self, point: Vector) -> Vector:
        return point.normalized()

    def height(self, point: Vector) -> float:
        return point.length

    def at(self, point: Vector, height: float) -> Vector:
        return point.normalized() * height

    def cell(self, point: Vector) -> Cell:
        most = max(map(abs, point[:])) or 1
        return tuple(round(math.atan(value / most) / self._angle) for value in point[:])

    def middle(self, cell: Cell) -> Vector:
        return Vector([math.tan((index + _ASKEW * axis) * self._angle) for axis, index in enumerate(cell, 1)])

    def around(self, cell: Cell) -> list[Cell]:
        x, y, z = cell
        near = ((x + dx, y + dy, z + dz) for dx, dy, dz in _STEPS)
        return [other for other in near if max(map(abs, other)) == self._half]


class Shell(Chart):
    """Voxels over a surface of any shape. `tree` has the faces of that, wound toward the sky."""

    def __init__(self, spacing: float, tree: Any) -> None:
        super().__init__(spacing)
        self._tree = tree
        self._is_on = cache(self._holds_surface)

    def _foot(self, point: Vector) -> tuple[Vector, Vector]:
        """Returns the nearest point of the surface, and the direction up from that."""
        foot, normal, _, distance = self._tree.find_nearest(point)
        if distance < _ON_SURFACE * self.spacing:
            return foot, normal
        return foot, (point - foot) / math.copysign(distance, (point - foot).dot(normal))

    def up(self, point: Vector) -> Vector:
        return self._foot(point)[1]

    def height(self, point: Vector) -> float:
        foot, up = self._foot(point)
        return (point - foot).dot(up)

    def at(self, point: Vector, height: float) -> Vector:
        foot, up = self._foot(point)
        return foot + up * height

    def cell(self, point: Vector) -> Cell:
        return tuple(round(value / self.spacing) for value in self._foot(point)[0][:])

    def middle(self, cell: Cell) -> Vector:
        return Vector([(index + _ASKEW * axis) * self.spacing for axis, index in enumerate(cell, 1)])

    def _holds_surface(self, cell: Cell) -> bool:
        return self._tree.find_nearest(self.middle(cell), _THICK * self.spacing)[0] is not None

    def around(self, cell: Cell) -> list[Cell]:
        x, y, z = cell
        return list(filter(self._is_on, ((x + dx, y + dy, z + dz) for dx, dy, dz in _STEPS)))
