"""Reads what objects look like from the depsgraph, as points."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..motion.numeric.vectors import Array, cross, length, transform_point
from ..scene.read.geometry import array_of, matrix
from ..scene.survey.index import SceneIndex

_MOST_POINTS = 4000  # Of one part.
_SAMPLES = 8000


class MeshShape(NamedTuple):
    """One mesh, in the world's space."""

    points: Array
    """Its vertices, or some of them."""
    triangles: Array
    """Its triangles, or some that stand for the rest."""
    areas: Array
    """The area that each triangle stands for."""
    materials: dict[str, Array]
    """The middle of the faces of each material."""


def read(names: Collection[str], index: SceneIndex) -> dict[str, list[MeshShape]]:
    """Returns the meshes that each object shows. An object with none is left out."""
    found = defaultdict(list)
    for each in index.view_layer.depsgraph.object_instances:
        name = (each.parent if each.is_instance else each.object).original.name_full
        if name in names and each.object.type == "MESH" and each.object.data.vertices:
            found[name].append(_shape(each.object.data, matrix(each.matrix_world)))
    for name in set(names) - found.keys():  # What is hidden, or in Edit Mode, has only its box to give.
        if (obj := index.objects[name]).type == "MESH" and obj.dimensions.length:
            corners = transform_point(matrix(obj.matrix_world), np.array(obj.bound_box))
            found[name].append(MeshShape(corners, np.zeros((0, 3, 3)), np.zeros(0), {}))
    return dict(found)


def in_faces(mesh: Any) -> Array:
    """Returns the vertices that a render shows. With no faces, all count."""
    corners = array_of(mesh.loops, "vertex_index", np.int32, 1)
    return np.unique(corners) if len(corners) else np.arange(len(mesh.vertices))


def scatter(shapes: Iterable[MeshShape]) -> Array:
    """Returns points spread evenly over some shapes. Vertices alone miss the middle of a long face."""
    every = list(shapes)
    areas = np.concatenate([np.zeros(0), *(shape.areas for shape in every)])
    if not areas.any():
        return np.concatenate([np.zeros((0, 3)), *(shape.points for shape in every)])
    triangles = np.concatenate([shape.triangles for shape in every])[_by_area(areas)]
    weights = np.random.default_rng(0).dirichlet(np.ones(3), _SAMPLES)
    return np.einsum("sc,sci->si", weights, triangles)


def _shape(mesh: Any, place: Array) -> MeshShape:
    points = transform_point(place, array_of(mesh.vertices, "co", np.float32, 3))
    triangles = points[array_of(mesh.loop_triangles, "vertices", np.int32, 3)]
    slots = array_of(mesh.loop_triangles, "material_index", np.int32, 1)[:, 0]
    areas = length(cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])) / 2
    materials = {
        material.name: np.average(triangles[slots == slot].mean(axis=1), axis=0, weights=areas[slots == slot])
        for slot, material in enumerate(mesh.materials)
        if material and areas[slots == slot].any()
    }
    if len(triangles) > _SAMPLES and areas.any():
        triangles, areas = triangles[_by_area(areas)], np.full(_SAMPLES, areas.sum() / _SAMPLES)
    return MeshShape(_thinned(points[in_faces(mesh)]), triangles, areas, materials)


def _by_area(areas: Array) -> Array:
    """Returns the indexes of some triangles, each as often as its area deserves."""
    totals = np.cumsum(areas)
    return np.searchsorted(totals, (np.arange(_SAMPLES) + 0.5) / _SAMPLES * totals[-1])


def _thinned(points: Array) -> Array:
    """Picks at random, since meshes list their vertices in patterns and every nth could miss a whole end."""
    if len(points) <= _MOST_POINTS:
        return points
    some = np.random.default_rng(0).choice(len(points), _MOST_POINTS, replace=False)
    return points[np.concatenate([some, points.argmin(axis=0), points.argmax(axis=0)])]
