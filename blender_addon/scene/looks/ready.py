"""The effects that come ready: ordinary meshes, keys and a light, round the origin and along Z.

Only objects and lights are keyed. Their materials read the object's `age`, so that all copies share those.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from random import Random
from typing import Any, NamedTuple

import bmesh
import bpy
from mathutils import Matrix, Vector, noise

from ...motion.core.dressing import Color
from ..animation.actions import clip_of
from . import fire

Keys = Mapping[Any, Any]
"""Values by the fraction of the effect's length."""
_AGING = {0: 0.0, 1: 1.0}


class Workshop:
    """Fills a collection with an effect that is one unit across, and lasts so many frames."""

    def __init__(self, collection: Any, frames: float) -> None:
        self._collection, self._frames = collection, frames
        self.name = collection.name
        self._root = self._object(self.name, None, None)
        self._root.empty_display_size = 0.5

    def _object(self, name: str, data: Any, parent: Any) -> Any:
        obj = bpy.data.objects.new(name, data)
        self._collection.objects.link(obj)
        obj.parent = parent
        return obj

    def _key(self, block: Any, path: str, keys: Keys) -> None:
        for fraction, value in keys.items():
            if path == '["age"]':
                block["age"] = value
            else:
                setattr(block, path, value)
            block.keyframe_insert(path, frame=1 + fraction * self._frames)
        clip = clip_of(block.animation_data)
        for curve in (curve for curve in clip.curves if curve.data_path == path) if clip else ():
            for key in curve.keyframe_points:
                key.interpolation = "LINEAR" if len(keys) == 2 else "BEZIER"
                key.handle_left_type = key.handle_right_type = "AUTO_CLAMPED"
            curve.keyframe_points[0].handle_right_type = "VECTOR"  # It bursts, and does not ease in.
            curve.update()

    def mesh(self, label: str, shapes: Iterable[Any], material: Any, sizes: Keys, rise: float = 0) -> None:
        data = bpy.data.meshes.new(name := f"{self.name} {label}")
        whole: Any = bmesh.new()
        for shape in shapes:
            shape.to_mesh(data)
            shape.free()
            whole.from_mesh(data)
        whole.to_mesh(data)
        whole.free()
        data.shade_smooth()
        data.materials.append(material)
        obj = self._object(name, data, self._root)
        self._key(obj, "scale", {fraction: (size,) * 3 for fraction, size in sizes.items()})
        self._key(obj, '["age"]', _AGING)
        if rise:
            self._key(obj, "location", {0: (0, 0, 0), 1: (0, 0, rise)})

    def light(self, height: float, watts: Keys) -> None:
        """It is dark at both ends, since the viewport shows it before and after its time."""
        data: Any = bpy.data.lights.new(name := f"{self.name} Light", "POINT")
        data.shadow_soft_size = 0
        self._object(name, data, self._root).location.z = height
        self._key(data, "energy", {0: 0, **watts})


def _puff(at: Vector, radius: float) -> Any:
    """A ball with bulges, and smaller ones on those."""
    shape: Any = bmesh.new()
    for vertex in bmesh.ops.create_icosphere(shape, subdivisions=4, radius=1)["verts"]:
        cells: Any = {scale: noise.voronoi((vertex.co + at * 20) * scale) for scale in (1.7, 3.6)}
        dents = (distances[0] ** 2 / scale for scale, (distances, _) in cells.items())
        vertex.co = at + vertex.co * radius * (1.2 - 0.75 * sum(dents))
    return shape


def _spindle(direction: Vector, start: float, end: float, width: float, detail: int = 2) -> Any:
    shape: Any = bmesh.new()
    turn = direction.to_track_quat("Z", "Y")
    matrix = Matrix.LocRotScale(
        (direction.normalized() * (start + end) / 2)[:], turn, (width, width, end - start)
    )
    bmesh.ops.create_icosphere(shape, subdivisions=detail, radius=0.5, matrix=matrix)
    return shape


def _directions(count: int, lowest: float, highest: float = 1) -> Iterator[tuple[Vector, float]]:
    """Evenly spread between two heights on a sphere, each with a random fraction."""
    random = Random(count)
    for number in range(count):
        z, turn = lowest + (highest - lowest) * (number + 0.5) / count, number * math.pi * (3 - math.sqrt(5))
        yield (
            Vector((math.cos(turn), math.sin(turn), 0)) * math.sqrt(1 - z * z) + Vector((0, 0, z)),
            random.random(),
        )


def _explosion(shop: Workshop) -> None:
    lobes = (_puff(way * (0.2 + 0.1 * odd), 0.22 - 0.08 * odd) for way, odd in _directions(11, -0.6))
    ball = _puff(Vector(), 0.3), *lobes
    growth = {0: 0.15, 0.07: 0.68, 0.3: 0.98, 1: 1.25}
    shop.mesh("Fireball", ball, fire.fireball(f"{shop.name} Fireball"), growth, rise=0.2)
    sparks = (
        _spindle(way, 0.3 + 0.6 * odd, 0.37 + 0.7 * odd, 0.006, 1) for way, odd in _directions(70, -0.5)
    )
    shop.mesh("Sparks", sparks, fire.sparks(f"{shop.name} Sparks"), {0: 0.15, 0.12: 0.9, 0.5: 1.5})
    shop.light(0.3, {0.002: 200, 0.12: 110, 0.5: 0})


def _flash(shop: Workshop) -> None:
    petals = (_spindle(way, 0, 0.3 + 0.3 * odd, 0.17, 3) for way, odd in _directions(7, 0.45, 0.8))
    tongues = _spindle(Vector((0, 0, 1)), 0, 1, 0.4, 3), *petals
    shop.mesh("Flame", tongues, fire.flash(f"{shop.name} Flame"), {0: 0.7, 0.3: 1, 1: 1.15})
    shop.light(0.4, {0.02: 260, 0.4: 110, 1: 0})


def _dust(shop: Workshop) -> None:
    ring = (_puff(way * (0.27 + 0.08 * odd), 0.16 - 0.05 * odd) for way, odd in _directions(9, 0.15, 0.35))
    column = (_puff(Vector((0.03 * step, 0, 0.13 + 0.17 * step)), 0.22 - 0.04 * step) for step in range(3))
    material = fire.dust(f"{shop.name} Cloud")
    shop.mesh("Cloud", (*ring, *column), material, {0: 0.1, 0.1: 0.6, 0.4: 0.95, 1: 1.25}, rise=0.06)
    grit = (_spindle(way, 0.3 + 0.6 * odd, 0.33 + 0.6 * odd, 0.014, 1) for way, odd in _directions(40, 0.45))
    shop.mesh("Grit", grit, fire.grit(f"{shop.name} Grit"), {0: 0.1, 0.12: 0.75, 0.5: 1.1})


class Ready(NamedTuple):
    description: str
    build: Callable[[Workshop], None]
    color: Color
    seconds: float
    size: float
    """In lengths of what sets it off."""
    attaches: bool = False


EFFECTS = {
    "EXPLOSION": Ready("A fireball that cools to smoke, with sparks", _explosion, fire.ORANGE, 1.5, 4),
    "FLASH": Ready("A muzzle flash that lights its surroundings", _flash, (1.0, 0.3, 0.04), 0.125, 0.8, True),
    "DUST": Ready("A puff of dust and grit", _dust, (0.7, 0.54, 0.36), 1.25, 3),
}


def _keys(collection: Any, path: str = "") -> Iterator[Any]:
    blocks = (block for obj in collection.all_objects for block in (obj, obj.data) if block)
    for clip in set(filter(None, (clip_of(block.animation_data) for block in blocks))):
        yield from (
            k for curve in clip.curves if curve.data_path.startswith(path) for k in curve.keyframe_points
        )


def _stretch(keys: Iterable[Any], axis: int, origin: float, ratio: float) -> None:
    for key in keys:
        for point in key.co, key.handle_left, key.handle_right:
            point[axis] = origin + (point[axis] - origin) * ratio
        key.id_data.update_tag()


def resize(collection: Any, ratio: float) -> None:
    """Lights are as bright as before at the same number of sizes away."""
    for obj in collection.all_objects:
        if not obj.parent:
            obj.location, obj.scale = obj.location * ratio, obj.scale * ratio
    _stretch(_keys(collection, "energy"), 1, 0, ratio**2)


def retime(collection: Any, ratio: float) -> None:
    if keys := list(_keys(collection)):
        _stretch(keys, 0, min(key.co.x for key in keys), ratio)


def recolor(collection: Any, color: Color) -> None:
    for obj in collection.all_objects:
        if obj.type == "LIGHT":
            obj.data.color = [math.sqrt(each) for each in color]  # A flame's light is paler than its edge.
        for material in filter(None, (slot.material for slot in obj.material_slots)):
            for node in material.node_tree.nodes if material.node_tree else ():
                if node.type == "GROUP" and "Color" in node.inputs:
                    material.diffuse_color = node.inputs["Color"].default_value = (*color, 1)
