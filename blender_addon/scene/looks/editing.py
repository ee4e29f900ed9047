"""Changes an effect's size, length and color in place, which keeps the user's other edits."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from ...motion.core.dressing import Color
from ..animation.actions import clip_of


def _keys(collection: Any, path: str = "") -> Iterator[Any]:
    """Yields the keys of a collection's objects and their data, on the paths that start with `path`."""
    blocks = (block for obj in collection.all_objects for block in (obj, obj.data) if block)
    for clip in set(filter(None, (clip_of(block.animation_data) for block in blocks))):
        for curve in clip.curves:
            if curve.data_path.startswith(path):
                yield from curve.keyframe_points


def _scale_keys(keys: Iterable[Any], axis: int, origin: float, ratio: float) -> None:
    for key in keys:
        for point in key.co, key.handle_left, key.handle_right:
            point[axis] = origin + (point[axis] - origin) * ratio
        key.id_data.update_tag()


def resize(collection: Any, ratio: float) -> None:
    """Scales an effect. Its lights' power goes by the square, so that it lights itself as before."""
    for obj in collection.all_objects:
        if not obj.parent:
            obj.location = obj.location * ratio
            obj.scale = obj.scale * ratio
    _scale_keys(_keys(collection, "energy"), 1, 0, ratio**2)


def retime(collection: Any, ratio: float) -> None:
    """Scales an effect's keys in time, about the first one."""
    if keys := list(_keys(collection)):
        _scale_keys(keys, 0, min(key.co.x for key in keys), ratio)


def recolor(collection: Any, color: Color) -> None:
    for obj in collection.all_objects:
        if obj.type == "LIGHT":
            obj.data.color = list(map(math.sqrt, color))  # A flame's light is paler than its edge.
        for material in filter(None, (slot.material for slot in obj.material_slots)):
            for node in material.node_tree.nodes if material.node_tree else ():
                if node.type == "GROUP" and "Color" in node.inputs:
                    material.diffuse_color = node.inputs["Color"].default_value = (*color, 1)
