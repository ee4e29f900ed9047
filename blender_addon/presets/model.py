"""A model as points and names, along its own axes at the world's scale."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from mathutils import Vector

from ..behaviors.settings import acting
from ..motion.numeric.quaternions import AXES, basis, world_axis
from ..motion.numeric.vectors import CUBE, Array, bounds, normalize, transform_point
from ..scene.read.cycles import rig_of
from ..scene.read.geometry import matrix
from ..scene.read.reader import meters
from ..scene.survey.index import SceneIndex
from ..wording import amount
from .outlines import Outline, asymmetry, outline
from .shapes import MeshShape, in_faces, read, scatter

_BASE = 0.2  # A model's base is this share of its height, or of its surface if that ends lower.
_ANTENNA = 0.01  # The share of a model's surface that may be an antenna, and adds no height.
_MOST_LAYERS = 100  # The most of a model's own faces that a ray to the ground passes.
_UPRIGHT = 0.98  # The cosine of a lean with which a model still stands.


def words(name: str) -> list[str]:
    """Those of a name in lower case, however they are joined."""
    return [each.lower() for each in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


@dataclass(eq=False)
class Model:
    obj: Any
    index: SceneIndex
    top: str
    shapes: dict[str, list[MeshShape]]
    """The meshes of each part that has a surface."""

    def local(self, points: Array) -> Array:
        place = matrix(self.obj.matrix_world)
        return (points - place[:, 3]) @ normalize(place[:, :3].T, np.eye(3)).T

    def world(self, points: Array) -> Array:
        place = matrix(self.obj.matrix_world)
        return place[:, 3] + points @ normalize(place[:, :3].T, np.eye(3))

    def cloud(self, name: str) -> Array:
        """Returns the vertices of a part and its children."""
        shapes = self._shapes(self.index.hierarchy.parts(name))
        return self.local(np.concatenate([np.zeros((0, 3)), *(shape.points for shape in shapes)]))

    def scatter(self, names: Collection[str]) -> Array:
        """Returns points spread evenly over some parts."""
        return self.local(scatter(self._shapes(names)))

    def _shapes(self, names: Collection[str]) -> list[MeshShape]:
        return [shape for name in sorted(self.shapes.keys() & names) for shape in self.shapes[name]]

    @cached_property
    def surface(self) -> Array:
        """Points spread evenly over the whole model."""
        return self.scatter(self.shapes) if self.shapes else self.points

    @property
    def materials(self) -> list[tuple[str, Array]]:
        """The name and the middle of each mesh's materials."""
        shapes = self._shapes(self.shapes)
        return [(name, self.local(middle)) for shape in shapes for name, middle in shape.materials.items()]

    @cached_property
    def parts(self) -> list[Any]:
        """Its children and theirs, each before its own."""
        hierarchy, own = self.index.hierarchy, self.obj.name_full
        names = sorted(hierarchy.parts(own) - {own}, key=lambda name: (len(hierarchy.lineage(name)), name))
        return [self.index.objects[name] for name in names]

    @cached_property
    def rig(self) -> Any:
        """The armature that would play its clips, or `None`."""
        return rig_of(self.index, self.obj.name_full)

    @cached_property
    def bones(self) -> dict[str, Array]:
        """The head and tail of each, at rest."""
        bones = self.rig.data.bones if self.rig else ()
        ends = np.reshape([(bone.head_local[:], bone.tail_local[:]) for bone in bones], (-1, 2, 3))
        placed = self.local(transform_point(matrix(self.rig.matrix_world), ends)) if bones else ()
        return {bone.name: each for bone, each in zip(bones, placed, strict=True)}

    @cached_property
    def skins(self) -> dict[str, Array]:
        """For each bone, the points that have most of their weight on it."""
        found = defaultdict(list)
        for obj in (self.index.objects[name] for name in sorted(self.shapes) if self.rig):
            if obj.type != "MESH" or obj.find_armature() != self.rig:
                continue
            shown: Any = obj.evaluated_get(self.index.view_layer.depsgraph)
            bones = {group.index: group.name for group in obj.vertex_groups if group.name in self.bones}
            for vertex in map(shown.data.vertices.__getitem__, in_faces(shown.data).tolist()):
                if weights := [(each.weight, each.group) for each in vertex.groups if each.group in bones]:
                    found[bones[max(weights)[1]]].append((shown.matrix_world @ vertex.co)[:])
        return {bone: self.local(np.array(points)) for bone, points in found.items()}

    @cached_property
    def points(self) -> Array:
        """Without a surface its bones stand in, and without those a box one unit across."""
        for points in self.cloud(self.obj.name_full), np.reshape([*self.bones.values()], (-1, 3)):
            if len(points) and np.ptp(points, axis=0).any():
                return points
        return CUBE / 2

    @property
    def up(self) -> Array:
        return AXES[self.top]

    @property
    def level(self) -> Array:
        """1 for each of its two level axes."""
        return 1 - np.abs(self.up)

    @cached_property
    def base(self) -> Array:
        """The middle of what it stands on."""
        most = min(_BASE, float(np.quantile(self.heights(self.surface), _BASE)))
        return bounds(self.points[self.heights(self.points) <= most + 1e-6])[0]

    @cached_property
    def size(self) -> Array:
        return 2 * bounds(self.points)[1]

    @cached_property
    def bottom(self) -> float:
        return float((self.points @ self.up).min())

    @property
    def longest(self) -> float:
        return float(self.size.max())

    @cached_property
    def asymmetry(self) -> Array:
        """For each of its axes, the share of its surface that has no mirror image along that."""
        return asymmetry(self.surface)

    def outline(self, along: Array) -> Outline:
        """Returns its outline along one of its axes."""
        top = self.up if not along @ self.up else np.roll(along, 1)
        return outline(self.surface @ basis(along, top))

    def extent(self, axis: Array) -> float:
        """Even a flat model is given some."""
        return max(float(self.size @ np.abs(axis)), self.longest / 50)

    def heights(self, points: Array) -> Array:
        """From 0 at its bottom to 1 at its top, above which only an antenna reaches."""
        return (points @ self.up - self.bottom) / self._height

    @cached_property
    def _height(self) -> float:
        return max(float(np.quantile(self.surface @ self.up, 1 - _ANTENNA)) - self.bottom, self.longest / 50)

    @cached_property
    def is_aloft(self) -> bool:
        """Whether it is clear of both the ground and the grid, by more than its length."""
        return bool(self.world(self.points)[:, 2].min() > self.longest and not self.is_grounded(self.longest))

    def is_grounded(self, within: float) -> bool:
        """Whether anything but itself is so near below its middle."""
        graph = self.index.view_layer.depsgraph
        start = Vector(self.world(bounds(self.points)[0]).tolist())
        own, lowest = self.index.hierarchy.parts(self.obj.name_full), start.z - within
        for _ in range(_MOST_LAYERS):
            if start.z <= lowest:
                break
            found: Any = self.index.scene.ray_cast(graph, start, (0, 0, -1), distance=start.z - lowest)
            if not found[0] or found[4].original.name_full not in own:
                return found[0]
            start = found[1] - Vector((0, 0, self.longest / _MOST_LAYERS))
        return False

    @property
    def meters(self) -> float:
        """The length of a Blender unit."""
        return meters(self.index.scene)

    def said(self, length: float, unit: str = "m") -> str:
        return amount(length, self.meters, unit)


def models(objects: list[Any], index: SceneIndex, tops: Collection[str] = tuple(AXES)) -> list[Model]:
    """Importers stand a model on its feet by turning it, so its top may be any of `tops`."""
    shapes = read(index.hierarchy.all_parts(obj.name_full for obj in objects), index)
    found = []
    for obj in objects:
        parts = index.hierarchy.parts(obj.name_full) & shapes.keys()
        shown = set(filter(index.is_rendered, parts)) or parts
        found.append(Model(obj, index, _top(obj, tops), {name: shapes[name] for name in shown}))
    return found


def _top(obj: Any, tops: Collection[str]) -> str:
    """One that stands already keeps its own, however it leans now."""
    if tops and (shared := acting(obj)) and shared.behavior().stands:
        return shared.up_axis
    return next((top for top in tops if world_axis(matrix(obj.matrix_world), AXES[top])[2] > _UPRIGHT), "Z")
