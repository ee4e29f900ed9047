"""Planets, and the questions that gravity asks of their surfaces."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from ..collision.mesh import Mesh
from ..collision.triangles import face_normals
from ..numeric.quaternions import scale_shear
from ..numeric.spline import Spline
from ..numeric.vectors import (
    ZERO,
    Array,
    affine,
    compose,
    determinant,
    dot,
    inverse,
    transform_point,
    transform_vector,
)
from ..tolerances import TINY


class GravityShape(Enum):
    CENTER = 0
    SURFACE = 1


class Planet(NamedTuple):
    name: str
    pull: float
    shape: GravityShape


class PlanetSurface:
    """A planet's surface as one mesh. Its scale is applied, since an uneven one changes what is nearest."""

    def __init__(self, pieces: Sequence[tuple[Mesh, Array]], motion: Spline) -> None:
        keyed = motion.pieces[:, 0]
        scale = affine(scale_shear(keyed[np.abs(determinant(keyed)).argmax()]), ZERO)
        self._space = motion.carrying(inverse(scale))
        self._into = inverse(self._space.pieces[0, 0])
        self._mesh = _joined([(mesh, compose(scale, matrix)) for mesh, matrix in pieces])

    def _spaces(self, times: Array) -> tuple[Array, Array]:
        if not self._space.moves:
            return self._space.pieces[0, 0], self._into
        matrices = self._space.at(times)
        return matrices, inverse(matrices)

    def nearest(self, points: Array, times: Array) -> tuple[Array, Array]:
        """Returns the nearest point of the surface to each given one, and the normal there by its winding."""
        out, into = self._spaces(times)
        found, normals = self._mesh.nearest(transform_point(into, points), times)
        return transform_point(out, found), transform_vector(out, normals)

    def crossings(self, starts: Array, ends: Array, times: Array) -> Array:
        """Returns where each line first meets the surface, or NaN."""
        out, into = self._spaces(times)
        starts = transform_point(into, starts)
        ends = transform_point(into, ends)
        triangles = self._mesh.ray_cast(starts, ends, times)
        corners = self._mesh.corners(triangles, times)
        normals = face_normals(corners)
        fraction = dot(corners[:, 0] - starts, normals) / (dot(ends - starts, normals) + TINY)
        fraction = np.where(triangles >= 0, fraction.clip(0, 1), np.nan)
        return transform_point(out, starts + (ends - starts) * fraction[:, None])

    def corners(self, time: float) -> Array:
        vertices = transform_point(self._space.at(np.array([time])), self._mesh.vertices(time))
        return vertices[self._mesh.triangles]


def _joined(pieces: Sequence[tuple[Mesh, Array]]) -> Mesh:
    """Joins placed meshes. A single one goes on deforming, and several keep their first shapes."""
    if len(pieces) == 1:
        mesh, matrix = pieces[0]
        terms = transform_vector(matrix, mesh.shape.pieces.astype(float))
        terms[:, 0] += matrix[:, 3]
        return Mesh(Spline(mesh.shape.times, terms), mesh.triangles)
    clouds = [transform_point(matrix, mesh.shape.pieces[0, 0].astype(float)) for mesh, matrix in pieces]
    firsts = np.cumsum([0, *map(len, clouds[:-1])])
    triangles = [mesh.triangles + first for (mesh, _), first in zip(pieces, firsts, strict=True)]
    return Mesh(Spline.still(np.concatenate(clouds)), np.concatenate(triangles))
