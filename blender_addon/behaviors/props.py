"""Properties as every setting declares them: overridable, not animatable, and noticed by the preview."""

import math
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, TypeVar

import bpy
import numpy as np

from ..motion.numeric.vectors import Array
from ..scene.animation import ledger
from ..scene.records import is_generated, is_ready, plain, record

OVERRIDABLE: Any = {"LIBRARY_OVERRIDABLE"}

E = TypeVar("E", bound=Enum)


def touch(group: Any, _context: object = None) -> None:
    """Has the depsgraph report a change, which it does not for a property that a script sets."""
    group.id_data.update_tag()


def _common(name: str, description: str, keyable: bool = False, **more: Any) -> dict[str, Any]:
    options = {"ANIMATABLE"} if keyable else set()
    return {
        "name": name,
        "description": description,
        "options": options,
        "override": OVERRIDABLE,
        "update": touch,
    } | more


def number(name: str, description: str, default: float, soft_max: float, **more: Any) -> Any:
    more = {"min": 0.0, "max": max(1e6, soft_max)} | more
    return bpy.props.FloatProperty(**_common(name, description, default=default, soft_max=soft_max, **more))


def distance(name: str, description: str, default: float, soft_max: float, **more: Any) -> Any:
    return number(name, description, default, soft_max, subtype="DISTANCE", **more)


def seconds(name: str, description: str, default: float, soft_max: float, **more: Any) -> Any:
    return number(name, description, default, soft_max, subtype="TIME_ABSOLUTE", **({"max": 1e5} | more))


def speed(name: str, description: str, default: float, **more: Any) -> Any:
    return number(name, description, default, 200, unit="VELOCITY", **more)


def angle(name: str, description: str, degrees: float, low: float, high: float) -> Any:
    limits = {"min": math.radians(low), "max": math.radians(high)}
    return number(
        name, description, math.radians(degrees), limits["max"], subtype="ANGLE", step=100, **limits
    )


def fraction(name: str, description: str, default: float, **more: Any) -> Any:
    return number(name, description, default, 1, subtype="FACTOR", **({"max": 1.0} | more))


def vector(name: str, description: str, default: tuple[float, ...], **more: Any) -> Any:
    return bpy.props.FloatVectorProperty(
        **_common(name, description, default=default, min=-1e9, max=1e9, **more)
    )


def color(name: str, description: str, default: tuple[float, ...], **more: Any) -> Any:
    return bpy.props.FloatVectorProperty(
        **_common(name, description, default=default, min=0, max=1, subtype="COLOR", **more)
    )


def whole(name: str, description: str, default: int, **more: Any) -> Any:
    return bpy.props.IntProperty(**_common(name, description, default=default, **more))


def switch(name: str, description: str, **more: Any) -> Any:
    return bpy.props.BoolProperty(**_common(name, description, **more))


def text(name: str, description: str, default: str = "") -> Any:
    return bpy.props.StringProperty(**_common(name, description, default=default))


def menu(name: str, description: str, items: list[tuple[Any, ...]], default: str, **more: Any) -> Any:
    """Each item ends in its number, since that is what files store."""
    return bpy.props.EnumProperty(**_common(name, description, items=items, default=default, **more))


def choice(name: str, description: str, tips: Mapping[E, str], default: E, **more: Any) -> Any:
    """A menu of the members of an enum that have `tips`. Blender gives back a member's name."""
    items = [(each.name, each.name.replace("_", " ").title(), tip, each.value) for each, tip in tips.items()]
    return menu(name, description, items, default.name, **more)


def pointer(name: str, description: str, kind: type, **more: Any) -> Any:
    """Its list leaves out what the add-on has made for itself, unless a `poll` says otherwise."""
    if kind in {bpy.types.Object, bpy.types.Collection, bpy.types.Action}:
        more.setdefault("poll", lambda _, block: _is_users(block))
    return bpy.props.PointerProperty(**_common(name, description, type=kind, **more))


def other_object(name: str, description: str) -> Any:
    return pointer(
        name, description, bpy.types.Object, poll=lambda group, obj: obj != group.id_data and _is_users(obj)
    )


def effect(name: str, description: str) -> Any:
    return pointer(
        name, description, bpy.types.Collection, poll=lambda _, block: is_ready(block) or _is_users(block)
    )


def _is_users(block: Any) -> bool:
    if isinstance(block, bpy.types.Action):
        return ledger.is_users(block)
    if isinstance(block, bpy.types.Collection):
        is_restarted = (entry := record(block)) and entry.made
        return not (is_generated(block) or is_ready(block) or is_restarted)
    # The parts of an effect are out of the view layer.
    effects = (each for each in bpy.data.collections if not _is_users(each))
    is_part = not block.visible_get() and any(block.name in each.all_objects for each in effects)
    return not (is_generated(block) or is_part)


def plain_vector(values: Iterable[float]) -> Array:
    return np.array([plain(value) for value in values])
