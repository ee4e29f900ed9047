"""Builds the ready effects from ordinary meshes, keys and a light, about the origin and along Z.

Only objects and lights are keyed. Materials read their object's `age`, so all copies can share them.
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
"""The values to key, by the fraction of the effect's duration."""
_AGING = {0: 0.0, 1: 1.0}


class EffectBuilder:
    """Fills a collection with an effect that is one unit across, and lasts for `frames`."""

    def __init__(self, collection: Any, frames: float) -> None:
        self._collection = collection
        self._frames = frames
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
            curve.keyframe_points[0].handle_right_type = "VECTOR"  # An effect bursts, and does not ease in.
            curve.update()

    def mesh(self, label: str, shapes: Iterable[Any], material: Any, sizes: Keys, rise: float = 0) -> None:
        """Joins BMesh shapes into one object, which grows through `sizes` and moves up by `rise`."""
        name = f"{self.name} {label}"
        data = bpy.data.meshes.new(name)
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
        """Adds a light. It must be dark at both ends, since the viewport shows it outside its time."""
        name = f"{self.name} Light"
        data: Any = bpy.data.lights.new(name, "POINT")
        data.shadow_soft_size = 0
        self._object(name, data, self._root).location.z = height
        self._key(data, "energy", {0: 0, **watts})


def _puff(center: Vector, radius: float) -> Any:
    """Returns a ball with two octaves of Voronoi bulges."""
    shape: Any = bmesh.new()
    for vertex in bmesh.ops.create_icosphere(shape, subdivisions=4, radius=1)["verts"]:
        cells: Any = {scale: noise.voronoi((vertex.co + center * 20) * scale) for scale in (1.7, 3.6)}
        dents = (distances[0] ** 2 / scale for scale, (distances, _) in cells.items())
        vertex.co = center + vertex.co * radius * (1.2 - 0.75 * sum(dents))
    return shape


def _spindle(direction: Vector, start: float, end: float, width: float, detail: int = 2) -> Any:
    """Returns a thin ellipsoid along `direction`, between two distances from the origin."""
    shape: Any = bmesh.new()
    turn = direction.to_track_quat("Z", "Y")
    center = direction.normalized() * (start + end) / 2
    matrix = Matrix.LocRotScale(center[:], turn, (width, width, end - start))
    bmesh.ops.create_icosphere(shape, subdivisions=detail, radius=0.5, matrix=matrix)
    return shape


def _directions(count: int, lowest: float, highest: float = 1) -> Iterator[tuple[Vector, float]]:
    """Yields unit vectors on a Fibonacci spiral between two heights, each with a random fraction."""
    random = Random(count)
    for number in range(count):
        z = lowest + (highest - lowest) * (number + 0.5) / count
        turn = number * math.pi * (3 - math.sqrt(5))
        level = Vector((math.cos(turn), math.sin(turn), 0)) * math.sqrt(1 - z * z)
        yield level + Vector((0, 0, z)), random.random()


def _explosion(builder: EffectBuilder) -> None:
    lobes = (
        _puff(axis * (0.2 + 0.1 * jitter), 0.22 - 0.08 * jitter) for axis, jitter in _directions(11, -0.6)
    )
    ball = _puff(Vector(), 0.3), *lobes
    growth = {0: 0.15, 0.07: 0.68, 0.3: 0.98, 1: 1.25}
    builder.mesh("Fireball", ball, fire.fireball(f"{builder.name} Fireball"), growth, rise=0.2)
    sparks = (
        _spindle(axis, 0.3 + 0.6 * jitter, 0.37 + 0.7 * jitter, 0.006, 1)
        for axis, jitter in _directions(70, -0.5)
    )
    builder.mesh("Sparks", sparks, fire.sparks(f"{builder.name} Sparks"), {0: 0.15, 0.12: 0.9, 0.5: 1.5})
    builder.light(0.3, {0.002: 200, 0.12: 110, 0.5: 0})


def _flash(builder: EffectBuilder) -> None:
    petals = (_spindle(axis, 0, 0.3 + 0.3 * jitter, 0.17, 3) for axis, jitter in _directions(7, 0.45, 0.8))
    tongues = _spindle(Vector((0, 0, 1)), 0, 1, 0.4, 3), *petals
    builder.mesh("Flame", tongues, fire.flash(f"{builder.name} Flame"), {0: 0.7, 0.3: 1, 1: 1.15})
    builder.light(0.4, {0.02: 260, 0.4: 110, 1: 0})


def _dust(builder: EffectBuilder) -> None:
    ring = (
        _puff(axis * (0.27 + 0.08 * jitter), 0.16 - 0.05 * jitter)
        for axis, jitter in _directions(9, 0.15, 0.35)
    )
    column = (_puff(Vector((0.03 * step, 0, 0.13 + 0.17 * step)), 0.22 - 0.04 * step) for step in range(3))
    material = fire.dust(f"{builder.name} Cloud")
    builder.mesh("Cloud", (*ring, *column), material, {0: 0.1, 0.1: 0.6, 0.4: 0.95, 1: 1.25}, rise=0.06)
    grit = (
        _spindle(axis, 0.3 + 0.6 * jitter, 0.33 + 0.6 * jitter, 0.014, 1)
        for axis, jitter in _directions(40, 0.45)
    )
    builder.mesh("Grit", grit, fire.grit(f"{builder.name} Grit"), {0: 0.1, 0.12: 0.75, 0.5: 1.1})


class Ready(NamedTuple):
    """A ready effect, with its defaults."""

    description: str
    build: Callable[[EffectBuilder], None]
    color: Color
    seconds: float
    size: float
    """The effect's size, in lengths of the object that sets it off."""
    attaches: bool = False


EFFECTS = {
    "EXPLOSION": Ready("A fireball that cools to smoke, with sparks", _explosion, fire.ORANGE, 1.5, 4),
    "FLASH": Ready("A muzzle flash that lights its surroundings", _flash, (1.0, 0.3, 0.04), 0.125, 0.8, True),
    "DUST": Ready("A puff of dust and grit", _dust, (0.7, 0.54, 0.36), 1.25, 3),
}
