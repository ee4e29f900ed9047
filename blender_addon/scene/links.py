"""Finds and redirects an object's pointers: its parent, and those in constraints, modifiers and drivers."""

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
    """Yields (holder, property, data-block) for each pointer of a constraint, modifier, node or variable."""
    for holder in struct, *getattr(struct, "targets", ()):
        for name in _pointer_names(holder.__class__):
            if block := getattr(holder, name):
                yield holder, name, block


def driver_variables(block: Any) -> Iterator[Any]:
    for curve in block.animation_data.drivers if block.animation_data else ():
        yield from curve.driver.variables


def constraints_of(obj: bpy.types.Object) -> list[Any]:
    """Returns the constraints of an object and of its pose bones."""
    holders = obj, *(obj.pose.bones if obj.pose else ())
    return [constraint for holder in holders for constraint in holder.constraints]


def links(obj: bpy.types.Object) -> Iterator[tuple[Any, str, bpy.types.ID]]:
    """Yields (holder, property, data-block) for each pointer of an object."""
    for struct in (*constraints_of(obj), *obj.modifiers, *driver_variables(obj)):
        yield from pointers(struct)
    if obj.parent:
        yield obj, "parent", obj.parent


def redirect(obj: bpy.types.Object, copies: Mapping[Any, bpy.types.Object]) -> None:
    """Points an object at `copies` wherever it points at their originals, which are the keys."""
    before = parenting(obj)
    hooks = [modifier for modifier in obj.modifiers if isinstance(modifier, bpy.types.HookModifier)]
    inverses = [(hook, hook.matrix_inverse.copy()) for hook in hooks]
    for holder, name, block in list(links(obj)):
        if block in copies and not holder.is_property_readonly(name):
            setattr(holder, name, copies[block])
    for hook, matrix in inverses:  # Setting a hook's target resets its matrix.
        hook.matrix_inverse = matrix
    for name, value in before.items() if obj.parent else ():
        setattr(obj, name, value)


def parenting(obj: Any) -> dict[str, Any]:
    """Returns the properties that say how an object hangs from its parent. Setting a parent resets them."""
    found = {name: getattr(obj, name) for name in _PARENTING}
    return found | {
        "parent_vertices": obj.parent_vertices[:],
        "matrix_parent_inverse": obj.matrix_parent_inverse.copy(),
    }


def node_inputs(modifier: Any) -> Iterator[object]:
    """Yields the values of a Geometry Nodes modifier's inputs, which are custom properties before 5.2."""
    if not hasattr(modifier, "properties"):
        yield from modifier.values()
    elif modifier.node_group:
        inputs = modifier.properties.inputs
        for prop in inputs.bl_rna.properties:
            yield getattr(getattr(inputs, prop.identifier), "value", None)


def revive_drivers(objects: Collection[Any]) -> None:
    """Turns the invalid drivers of the objects and their users back on.

    Blender turns off a driver that reads a missing property, such as one that only a bake adds.
    """
    users = bpy.data.user_map(subset=objects) if objects else {}
    for user in set().union(*users.values(), objects):
        for block in filter(None, (user, getattr(user, "node_tree", None))):
            data = getattr(block, "animation_data", None)
            for curve in data.drivers if data else ():
                if not curve.driver.is_valid:
                    curve.driver.is_valid = curve.is_valid = True
                    block.update_tag()
