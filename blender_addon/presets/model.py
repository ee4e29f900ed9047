"""A model as points and names, along its own axes at the world's scale."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from mathutils import Vector

from ..motion.numeric.quaternions import AXES
from ..motion.numeric.vectors import CUBE, Array, bounds, normalize, transform_point
from ..scene.read.geometry import matrix
from ..scene.read.index import SceneIndex
from ..wording import amount

_MOST_POINTS = 4000  # Of one part.
_UPRIGHT = 0.9999  # The cosine of a lean that is only an importer's rounding.


def words(name: str) -> list[str]:
    """Those of a name in lower case, however they are joined."""
    return [each.lower() for each in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


@dataclass(eq=False)
class Model:
    obj: Any
    index: SceneIndex
    top: str
    world_clouds: dict[str, Array]
    """The points of each part that has a surface."""

    def local(self, points: Array) -> Array:
        place = matrix(self.obj.matrix_world)
        return (points - place[:, 3]) @ normalize(place[:, :3].T, np.eye(3)).T

    def cloud(self, name: str) -> Array:
        """Those of a part and its children."""
        parts = sorted(self.index.hierarchy.parts(name) & self.world_clouds.keys())
        return self.local(np.concatenate([np.zeros((0, 3)), *(self.world_clouds[each] for each in parts)]))

    @cached_property
    def parts(self) -> list[Any]:
        """Its children and theirs, each before its own."""
        hierarchy, own = self.index.hierarchy, self.obj.name_full
        names = sorted(hierarchy.parts(own) - {own}, key=lambda name: (len(hierarchy.lineage(name)), name))
        return [self.index.objects[name] for name in names]

    @cached_property
    def rig(self) -> Any:
        """The armature that would play its clips, or `None`."""
        rigs = [each for each in (self.obj, *self.parts) if each.type == "ARMATURE"]
        return self.obj if self.obj in rigs else min(rigs, key=lambda each: each.name_full, default=None)

    @cached_property
    def bones(self) -> dict[str, Array]:
        """The head and tail of each, at rest."""
        bones = self.rig.data.bones if self.rig else ()
        ends = np.reshape([(bone.head_local[:], bone.tail_local[:]) for bone in bones], (-1, 2, 3))
        placed = self.local(transform_point(matrix(self.rig.matrix_world), ends)) if bones else ()
        return {bone.name: each for bone, each in zip(bones, placed, strict=True)}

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

    @cached_property
    def size(self) -> Array:
        return 2 * bounds(self.points)[1]

    @property
    def longest(self) -> float:
        return float(self.size.max())

    def extent(self, axis: Array) -> float:
        """Even a flat model is given some."""
        return max(float(self.size @ np.abs(axis)), self.longest / 50)

    def heights(self, points: Array) -> Array:
        """From 0 at its bottom to 1 at its top."""
        return (points @ self.up - (self.points @ self.up).min()) / self.extent(self.up)

    def is_grounded(self, within: float) -> bool:
        """Whether anything but itself is so near below its middle."""
        place, graph = matrix(self.obj.matrix_world), self.index.view_layer.depsgraph
        start = Vector((place[:, 3] + bounds(self.points)[0] @ normalize(place[:, :3].T, np.eye(3))).tolist())
        own, lowest = self.index.hierarchy.parts(self.obj.name_full), start.z - within
        while start.z > lowest:
            found: Any = self.index.scene.ray_cast(graph, start, (0, 0, -1), distance=start.z - lowest)
            if not found[0] or found[4].original.name_full not in own:
                return found[0]
            start = found[1] - Vector((0, 0, self.longest / 100))
        return False

    def said(self, length: float, unit: str = "m") -> str:
        units = self.index.scene.unit_settings
        return amount(length, units.scale_length if units.system != "NONE" else 1, unit)


def models(objects: list[Any], stand: bool, index: SceneIndex) -> list[Model]:
    """Importers have a Y-up model `stand` on its feet by turning it a quarter about X."""
    wanted, clouds = index.hierarchy.all_parts(obj.name_full for obj in objects), defaultdict(list)
    for each in index.view_layer.depsgraph.object_instances:
        name = (each.parent if each.is_instance else each.object).original.name_full
        if name in wanted and each.object.type == "MESH" and (count := len(each.object.data.vertices)):
            each.object.data.vertices.foreach_get("co", points := np.empty(3 * count, np.float32))
            some = points.reshape(-1, 3)[:: count // _MOST_POINTS + 1]
            clouds[name].append(transform_point(matrix(each.matrix_world), some))
    joined = {name: np.concatenate(each) for name, each in clouds.items()}
    tops = (
        "Y" if stand and obj.matrix_world.col[1].xyz.normalized().z > _UPRIGHT else "Z" for obj in objects
    )
    return [Model(obj, index, top, joined) for obj, top in zip(objects, tops, strict=True)]
