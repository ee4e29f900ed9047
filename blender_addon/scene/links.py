"""What an object points at by its parent, constraints, modifiers and drivers."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any

import bpy

_PARENTING = [
    "parent_type",
    *(p.identifier for p in bpy.types.Object.bl_rna.properties if p.identifier.startswith("parent_bone")),
]


@cache
def _pointer_names(struct: Any) -> list[str]:
    kinds = {"Object", "Collection", "NodeTree", "Texture", "ID"}
    return [
        p.identifier
        for p in struct.bl_rna.properties
        if p.type == "POINTER" and p.fixed_type.identifier in kinds
    ]


def pointers(struct: Any) -> Iterator[tuple[Any, str, bpy.types.ID]]:
    """The data-blocks that a constraint, modifier, node or driver variable points at, after who and how."""
    for holder in struct, *getattr(struct, "targets", ()):
        yield from (
            (holder, name, block)
            for name in _pointer_names(holder.__class__)
            if (block := getattr(holder, name))
        )


def driver_variables(block: Any) -> Iterator[Any]:
    for curve in block.animation_data.drivers if block.animation_data else ():
        yield from curve.driver.variables


def constraints_of(obj: bpy.types.Object) -> list[Any]:
    return [
        *obj.constraints,
        *(each for bone in (obj.pose.bones if obj.pose else ()) for each in bone.constraints),
    ]


def links(obj: bpy.types.Object) -> Iterator[tuple[Any, str, bpy.types.ID]]:
    for struct in (*constraints_of(obj), *obj.modifiers, *driver_variables(obj)):
        yield from pointers(struct)
    if obj.parent:
        yield obj, "parent", obj.parent


def redirect(obj: bpy.types.Object, copies: Mapping[Any, bpy.types.Object]) -> None:
    """Makes an object use some copies wherever it used their originals."""
    before = parenting(obj)
    hooks = [
        (each, each.matrix_inverse.copy())
        for each in obj.modifiers
        if isinstance(each, bpy.types.HookModifier)
    ]
    for holder, name, block in list(links(obj)):
        if block in copies and not holder.is_property_readonly(name):
            setattr(holder, name, copies[block])
    for hook, matrix in hooks:  # A new target resets it.
        hook.matrix_inverse = matrix
    for name, value in before.items() if obj.parent else ():
        setattr(obj, name, value)


def parenting(obj: Any) -> dict[str, Any]:
    """How an object hangs from its parent, by the names of the properties. A new parent resets them."""
    found = {name: getattr(obj, name) for name in _PARENTING}
    return found | {
        "parent_vertices": obj.parent_vertices[:],
        "matrix_parent_inverse": obj.matrix_parent_inverse.copy(),
    }


def node_inputs(modifier: Any) -> Iterator[object]:
    """The values of a Geometry Nodes modifier's inputs. They were custom properties before Blender 5.2."""
    if not hasattr(modifier, "properties"):
        yield from modifier.values()
    elif modifier.node_group:
        inputs = modifier.properties.inputs
        yield from (
            getattr(getattr(inputs, each.identifier), "value", None) for each in inputs.bl_rna.properties
        )


def revive_drivers(objects: Collection[Any]) -> None:
    """Blender turns off a driver whose property is missing, as one that a bake adds is before it."""
    users = bpy.data.user_map(subset=objects) if objects else {}
    for user in set().union(*users.values(), objects):
        for block in filter(None, (user, getattr(user, "node_tree", None))):
            data = getattr(block, "animation_data", None)
            for curve in (each for each in (data.drivers if data else ()) if not each.driver.is_valid):
                curve.driver.is_valid = curve.is_valid = True
                block.update_tag()
