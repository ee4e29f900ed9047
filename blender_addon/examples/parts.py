"""The primitives that the examples' models are made of."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import bmesh
from mathutils import Euler, Matrix

Triple = Sequence[float]


@dataclass(frozen=True)
class Part:
    """A primitive one unit across, and where it goes. Cones and cylinders lie along Y."""

    make: Callable[[Any, Matrix], Any]
    color: str
    at: Triple
    size: Triple
    degrees: Triple = (0, 0, 0)


def radians(degrees: Triple) -> Euler:
    return Euler([math.radians(angle) for angle in degrees])


def box(color: str, at: Triple, size: Triple, degrees: Triple = (0, 0, 0)) -> Part:
    return Part(
        lambda mesh, matrix: bmesh.ops.create_cube(mesh, size=1, matrix=matrix), color, at, size, degrees
    )


def cone(color: str, at: Triple, size: Triple, tip: float = 0, degrees: Triple = (0, 0, 0)) -> Part:
    def make(mesh: Any, matrix: Matrix) -> Any:
        lying = matrix @ Matrix.Rotation(-math.pi / 2, 4, "X")
        return bmesh.ops.create_cone(
            mesh, cap_ends=True, segments=12, radius1=0.5, radius2=tip / 2, depth=1, matrix=lying
        )

    return Part(make, color, at, size, degrees)


def pillar(color: str, at: Triple, width: float, height: float, tip: float = 1) -> Part:
    return cone(color, at, (width, height, width), tip, (90, 0, 0))


def ball(color: str, at: Triple, size: Triple, detail: int = 2, rough: float = 0, seed: int = 0) -> Part:
    def make(mesh: Any, matrix: Matrix) -> Any:
        made, random = bmesh.ops.create_icosphere(mesh, subdivisions=detail, radius=0.5), Random(seed)
        for vertex in made["verts"]:
            vertex.co = matrix @ (vertex.co * (1 + random.uniform(-rough, rough)))
        return made

    return Part(make, color, at, size)


def land(color: str, size: Triple, cuts: int, height: Callable[[float, float], float]) -> Part:
    def make(mesh: Any, matrix: Matrix) -> Any:
        made = bmesh.ops.create_grid(mesh, x_segments=cuts, y_segments=cuts, size=0.5, matrix=matrix)
        for vertex in made["verts"]:
            vertex.co.z = height(*vertex.co.xy)
        return made

    return Part(make, color, (0, 0, 0), size)
