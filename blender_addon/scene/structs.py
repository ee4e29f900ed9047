"""Reads and copies the settings of any of Blender's structs, such as a modifier or a light."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import bpy

Namer = Callable[[bpy.types.ID], str]
"""Returns the text that stands for a data-block in a digest."""

_DEPTH = 4  # Levels of nested structs. Deeper ones only lead back to their owners.
_ID = frozenset(bpy.types.ID.bl_rna.properties.keys())
# Editor state, values that Blender derives, and the pointers from a bone to its neighbors.
_NOT_SETTINGS = re.compile(
    r"rna_type|(is_)?active|select|show_expanded|open_.*panel|panels$|is_override_data|node_warnings"
    r"|point_cache|particle_system$|motion_path|matrix$|matrix_basis|bone$|child$|bbone_custom_handle"
    r"|use_nodes|fcurves|strip_time|frame_(start|end)_(ui|raw)|last_slot|action_slot|action_suitable|animation_data"
)


class Property(NamedTuple):
    identifier: str
    default: object
    is_nested: bool
    """Whether the property holds a struct or a collection of structs, instead of a plain value."""
    is_lazy: bool = False
    """Whether the property is an add-on's group of settings, which Blender creates when it is first read."""


def setting(struct: Any, prop: Property) -> Any:
    """Returns a property's value, or `None` for a group that does not exist or whose add-on is off."""
    name = prop.identifier
    if prop.is_lazy and not (name in struct.bl_rna.properties and struct.is_property_set(name)):
        return None
    return getattr(struct, name)


def properties(struct: Any) -> list[Property]:
    """Returns the settings of a struct or a type, without a data-block's name and bookkeeping."""
    found = []
    is_block = "session_uid" in struct.bl_rna.properties
    for prop in struct.bl_rna.properties:
        name = prop.identifier
        if _NOT_SETTINGS.match(name) or (is_block and name in _ID):
            continue
        is_struct = prop.type == "POINTER" and "session_uid" not in prop.fixed_type.properties
        if is_struct or prop.type == "COLLECTION":
            is_owned = prop.is_runtime or (prop.is_readonly and name != "parent")
            if is_owned and name != "playbake":
                found.append(Property(name, None, is_nested=True, is_lazy=prop.is_runtime))
        elif not prop.is_readonly:
            found.append(Property(name, _default(prop), is_nested=False))
    return found


def _default(prop: Any) -> object:
    if prop.type == "POINTER":
        return None
    if prop.type == "ENUM" and prop.is_enum_flag:
        return tuple(sorted(prop.default_flag))
    return tuple(prop.default_array) if getattr(prop, "is_array", False) else prop.default


def plain(value: Any, name_of: Namer) -> object:
    """Returns a value as comparable Python data, whose `repr` is the same in every run of Blender."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bpy.types.ID):
        return name_of(value)
    if hasattr(value, "items"):
        return tuple((name, plain(item, name_of)) for name, item in value.items())
    return tuple(plain(item, name_of) for item in (sorted(value) if isinstance(value, set) else value))


def custom_properties(struct: Any) -> dict[str, Any]:
    """Returns custom properties by data path, without the add-on settings that Blender 4 keeps there."""
    try:
        names = struct.keys()
    except TypeError:  # Most structs cannot have any.
        return {}
    registered = struct.bl_rna.properties
    return {f'["{bpy.utils.escape_identifier(n)}"]': struct[n] for n in names if n not in registered}


def contents(
    struct: Any, name_of: Namer, animated: Collection[str] = (), path: str = "", depth: int = _DEPTH
) -> list[object]:
    """Returns the settings that differ from their defaults, except those at the `animated` paths."""
    found: list[object] = []
    for prop in properties(struct):
        name, default, is_nested, _ = prop
        inner_path = f"{path}.{name}" if path else name
        if inner_path in animated:
            continue
        value = setting(struct, prop)
        if not is_nested:
            if (value := plain(value, name_of)) != default:
                found.append((name, value))
        elif depth and value is not None:
            inner = [
                contents(item, name_of, animated, at, depth - 1) for at, item in _nested(value, inner_path)
            ]
            if any(inner):
                found.append((name, inner))
    custom = custom_properties(struct).items()
    return found + [(name, plain(value, name_of)) for name, value in custom if path + name not in animated]


def _nested(value: Any, path: str) -> list[tuple[str, Any]]:
    """Returns the struct, or each struct of the collection, at a path, with its own path."""
    if isinstance(value, bpy.types.bpy_struct):
        return [(path, value)]
    return [(f'{path}["{getattr(item, "name", "")}"]', item) for item in value if item]


def copy_settings(
    source: Any, target: Any, copies: Mapping[Any, Any], only: str = "", depth: int = _DEPTH
) -> None:
    """Copies all settings, or `only` one. Pointers to the keys of `copies` are remapped to its values."""
    # Pointers go first, since setting one resets the settings that go with it.
    ordered = sorted(properties(source), key=lambda prop: prop.is_nested or prop.default is not None)
    for name, _, is_nested, _ in (prop for prop in ordered if only in {"", prop.identifier}):
        value = remapped(getattr(source, name), copies)
        old = getattr(target, name, None)
        if not is_nested and plain(value, repr) != plain(old, repr):
            with suppress(AttributeError, TypeError, ValueError):  # The setting does not apply to the target.
                setattr(target, name, value)
        elif is_nested and depth and value is not None and old is not None:
            for (_, item), (_, copy) in zip(_nested(value, ""), _nested(old, ""), strict=False):
                copy_settings(item, copy, copies, depth=depth - 1)
    for path, value in custom_properties(source).items() if not only else ():
        target[bpy.utils.unescape_identifier(path[2:-2])] = remapped(value, copies)


def remapped(value: Any, copies: Mapping[Any, Any]) -> Any:
    """Returns the copy of a data-block that has one, and any other value as it is."""
    return copies.get(value, value) if isinstance(value, bpy.types.ID) else value


def by_name(block: bpy.types.ID) -> str:
    """A `Namer` that uses a data-block's current name."""
    return block.name_full
