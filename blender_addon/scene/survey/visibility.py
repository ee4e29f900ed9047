"""Finds what Blender leaves out of a render, even though the viewport evaluates a mesh for it."""

from collections.abc import Iterator
from typing import Any

REPEATS_CHILDREN = {"VERTS", "FACES"}
"""The kinds of instancer whose children show only as their instances."""


def in_rendered_collections(layer: Any) -> Iterator[Any]:
    """Yields the objects of a layer collection and of those in it, less the hidden and the excluded ones."""
    if not layer.collection.hide_render:
        yield from () if layer.exclude else layer.collection.objects
        for child in layer.children:
            yield from in_rendered_collections(child)


def is_repeated(obj: Any) -> bool:
    """Returns whether an object shows only as its parent's instances."""
    return bool(obj.parent and obj.parent.instance_type in REPEATS_CHILDREN)


def bounds_volume(obj: Any) -> bool:
    """Returns whether a mesh is only the box around smoke or fog."""
    domains = (modifier.domain_settings for modifier in obj.modifiers if modifier.type == "FLUID")
    slots = obj.material_slots
    return any(domain and domain.domain_type == "GAS" for domain in domains) or bool(
        slots and all(_is_volume(slot.material) for slot in slots)
    )


def _is_volume(material: Any) -> bool:
    """Returns whether a material has a volume and no surface, in every renderer's output that is in use."""
    tree = material and material.node_tree
    outputs = set(filter(None, map(tree.get_output_node, ("ALL", "CYCLES", "EEVEE")))) if tree else set()
    used = [
        output.inputs
        for output in outputs
        if output.inputs["Volume"].is_linked or output.inputs["Surface"].is_linked
    ]
    return bool(used) and not any(inputs["Surface"].is_linked for inputs in used)


def left_out(collection: Any) -> set[Any]:
    """Returns the objects that an instance of a collection does not render, also in nested instances."""
    return _members(collection, rendered=False) - _members(collection, rendered=True)


def _members(collection: Any, rendered: bool) -> set[Any]:
    objects = {
        obj for obj in collection.objects if not (rendered and (obj.hide_render or bounds_volume(obj)))
    }
    inner = {obj.instance_collection for obj in objects if obj.instance_type == "COLLECTION"} - {None}
    inner |= {child for child in collection.children if not (rendered and child.hide_render)}
    return objects.union(*(_members(nested, rendered) for nested in inner))
