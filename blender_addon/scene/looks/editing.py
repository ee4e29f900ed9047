"""Changes an effect's size, length and color in place, whatever else has been done to it."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from ...motion.core.dressing import Color
from ..animation.actions import clip_of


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
