"""Reads and copies the settings of any of Blender's structs, such as a modifier or a light."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import bpy

Namer = Callable[[bpy.types.ID], str]
"""Gives what stands for a data-block in a digest."""

_DEPTH = 4  # Structs within structs. Deeper ones only lead back up.
_ID = frozenset(bpy.types.ID.bl_rna.properties.keys())
# The state of editors, what Blender works out by itself, and the ways from a bone to its neighbors.
_NOT_SETTINGS = re.compile(
    r"rna_type|(is_)?active|select|show_expanded|open_.*panel|panels$|is_override_data|node_warnings"
    r"|point_cache|particle_system$|motion_path|matrix$|matrix_basis|bone$|child$|bbone_custom_handle"
    r"|use_nodes|fcurves|strip_time|frame_(start|end)_(ui|raw)|last_slot|action_slot|action_suitable|animation_data"
)


class Property(NamedTuple):
    identifier: str
    default: object
    is_nested: bool
    """Whether it holds a struct, or a collection of them, and no plain value."""
    is_lazy: bool = False
    """Whether it is an add-on's group of settings, which comes into being when it is first read."""


def setting(struct: Any, prop: Property) -> Any:
    """`None` for a group that does not exist yet, or whose add-on has been turned off."""
    if prop.is_lazy and not (prop.identifier in struct.bl_rna.properties and struct.is_property_set(prop[0])):
        return None
    return getattr(struct, prop.identifier)


def properties(struct: Any) -> list[Property]:
    """The settings of a struct or its type. A data-block's name and bookkeeping are none."""
    found, is_block = [], "session_uid" in struct.bl_rna.properties
    for each in struct.bl_rna.properties:
        name = each.identifier
        if _NOT_SETTINGS.match(name) or (is_block and name in _ID):
            continue
        is_struct = each.type == "POINTER" and "session_uid" not in each.fixed_type.properties
        if is_struct or each.type == "COLLECTION":
            is_own = each.is_runtime or (each.is_readonly and name != "parent")
            found += [Property(name, None, True, each.is_runtime)] if is_own and name != "playbake" else []
        elif not each.is_readonly:
            found.append(Property(name, _default(each), False))
    return found


def _default(prop: Any) -> object:
    if prop.type == "POINTER":
        return None
    if prop.type == "ENUM" and prop.is_enum_flag:
        return tuple(sorted(prop.default_flag))
    return tuple(prop.default_array) if getattr(prop, "is_array", False) else prop.default


def plain(value: Any, name_of: Namer) -> object:
    """A value that can be compared, and whose `repr` is the same in every session."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bpy.types.ID):
        return name_of(value)
    if hasattr(value, "items"):
        return tuple((name, plain(each, name_of)) for name, each in value.items())
    return tuple(plain(each, name_of) for each in (sorted(value) if isinstance(value, set) else value))


def custom_properties(struct: Any) -> dict[str, Any]:
    """By data path. Before Blender 5, the settings of add-ons are kept among them, and are left out."""
    try:
        names = struct.keys()
    except TypeError:  # Most structs cannot have any.
        return {}
    registered = struct.bl_rna.properties
    return {f'["{bpy.utils.escape_identifier(n)}"]': struct[n] for n in names if n not in registered}


def contents(
    struct: Any, name_of: Namer, animated: Collection[str] = (), path: str = "", depth: int = _DEPTH
) -> list[object]:
    """The settings that are not at their defaults. Those whose paths are `animated` are left out."""
    found: list[object] = []
    for prop in properties(struct):
        name, default, is_nested, _ = prop
        own = f"{path}.{name}" if path else name
        if own in animated:
            continue
        value = setting(struct, prop)
        if not is_nested:
            found += [(name, value)] if (value := plain(value, name_of)) != default else []
        elif depth and value is not None:
            inner = [contents(each, name_of, animated, at, depth - 1) for at, each in _inner(value, own)]
            found += [(name, inner)] if any(inner) else []
    custom = custom_properties(struct).items()
    return found + [(name, plain(value, name_of)) for name, value in custom if path + name not in animated]


def _inner(value: Any, path: str) -> list[tuple[str, Any]]:
    if isinstance(value, bpy.types.bpy_struct):
        return [(path, value)]
    return [(f'{path}["{getattr(each, "name", "")}"]', each) for each in value if each]


def copy_settings(
    source: Any, target: Any, heirs: Mapping[Any, Any], only: str = "", depth: int = _DEPTH
) -> None:
    """Copies all settings, or `only` one. The target points at the `heirs` of what the source points at."""

    def heir(value: Any) -> Any:
        return heirs.get(value, value) if isinstance(value, bpy.types.ID) else value

    # Pointers go first, since a new target resets what goes with it.
    every = sorted(properties(source), key=lambda each: each.is_nested or each.default is not None)
    for name, _, is_nested, _ in (each for each in every if only in {"", each.identifier}):
        value, own = heir(getattr(source, name)), getattr(target, name, None)
        if not is_nested and plain(value, repr) != plain(own, repr):
            with suppress(AttributeError, TypeError, ValueError):  # It does not apply to the target.
                setattr(target, name, value)
        elif is_nested and depth and value is not None and own is not None:
            for (_, each), (_, copy) in zip(_inner(value, ""), _inner(own, ""), strict=False):
                copy_settings(each, copy, heirs, depth=depth - 1)
    for path, value in custom_properties(source).items() if not only else ():
        target[bpy.utils.unescape_identifier(path[2:-2])] = heir(value)


def by_name(block: bpy.types.ID) -> str:
    """The plainest `Namer`."""
    return block.name_full
