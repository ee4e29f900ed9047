"""Reads and sets an object's animatable properties by data path."""

from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ..transaction import Transaction

_ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
_DEFAULTS = {
    "rotation_quaternion": (1.0, 0.0, 0.0, 0.0),
    "rotation_axis_angle": (0.0, 0.0, 1.0, 0.0),
    "scale": (1.0, 1.0, 1.0),
}
POSE = "location", "rotation_"
"""The prefixes of the data paths that a behavior moves an object by."""
TRANSFORMS = ("location", "rotation_", "scale", "delta_")
"""The prefixes of the data paths that move an object."""
IN_DATA = "data."
"""The prefix of the paths into an object's data. Its action can key those, and any copy of it shares them."""
IN_SHAPE_KEYS = f"{IN_DATA}shape_keys."
"""The prefix of the paths into its shape keys."""


def rotation_path(mode: str) -> str:
    return _ROTATIONS.get(mode, "rotation_euler")


def usual_mode(path: str) -> str:
    """Reverses `rotation_path`, with XYZ for any Euler."""
    return next((mode for mode, name in _ROTATIONS.items() if path.endswith(name)), "XYZ")


def delta_path(mode: str) -> str | None:
    return None if mode == "AXIS_ANGLE" else f"delta_{rotation_path(mode)}"


def default(path: str) -> list[float]:
    """Returns the value of a location, a rotation or a scale that changes nothing."""
    return list(_DEFAULTS.get(path.rpartition(".")[2], (0.0, 0.0, 0.0)))


def rest_value(obj: Any, path: str, index: int) -> float | None:
    """Returns the default of a bone's transform or custom property. Any other path gives `None`."""
    name = path.rpartition("].")[2]
    if name == "scale" or (name.startswith(POSE) and name != "rotation_mode"):
        return default(name)[index]
    owner, _, name = path.removesuffix('"]').rpartition('["')
    with suppress(ValueError, KeyError, TypeError):
        settings = obj.path_resolve(owner).id_properties_ui(bpy.utils.unescape_identifier(name)).as_dict()
        return float(np.ravel(settings["default"])[index])
    return None


def get(block: Any, path: str) -> list[float] | None:
    """Returns a property's value as a list of numbers, or `None` if there is no such property."""
    try:
        value = block.path_resolve(path)
    except ValueError:
        return None
    if isinstance(value, str):
        owner, _, name = path.rpartition(".")
        holder = block.path_resolve(owner) if owner else block
        items = getattr(holder.bl_rna.properties.get(name), "enum_items", {})
        return [items[value].value] if value in items else None
    return list(value[:]) if hasattr(value, "__len__") else [value]


def holds_text(block: Any, path: str) -> bool:
    """Returns whether a path leads to a custom property that holds a string, and so cannot be keyed."""
    with suppress(ValueError):
        return path.endswith('"]') and isinstance(block.path_resolve(path), str)
    return False


def bone_path(bone: str | None, path: str) -> str:
    """Returns the path from an object to a pose bone's property, or with no bone the path as it is."""
    if not bone:
        return path
    return f'pose.bones["{bpy.utils.escape_identifier(bone)}"]{"" if path.startswith("[") else "."}{path}'


def rotated_bone(obj: Any, path: str) -> Any:
    """Returns the pose bone whose rotation a path leads to, or `None`."""
    owner, _, name = path.rpartition(".")
    with suppress(ValueError):
        return obj.path_resolve(owner) if owner and name.startswith("rotation_") else None
    return None


def put(block: Any, path: str, values: list[float] | None) -> None:
    """Sets a numeric property from a list like that of `get`. `None` deletes a custom property."""
    if path.endswith('"]'):
        owner, _, name = path[:-2].rpartition('["')
        holder = block.path_resolve(owner) if owner else block
        name = bpy.utils.unescape_identifier(name)
        if values is None:
            holder.pop(name, None)
        else:
            holder[name] = values if len(values) > 1 else values[0]
    elif values is not None:
        owner, _, name = path.rpartition(".")
        holder = block.path_resolve(owner) if owner else block
        if not isinstance(old := getattr(holder, name), str):
            setattr(holder, name, values if len(values) > 1 else type(old)(values[0]))


def change(block: Any, path: str, values: list[float] | None, transaction: Transaction) -> None:
    """Does `put` in a transaction. Skips a missing built-in property, such as a deleted constraint's."""
    if (old := get(block, path)) != values and (old is not None or path.endswith('"]')):
        transaction.on_failure(put, block, path, old)
        put(block, path, values)
