"""What Blender leaves out of a render, though the viewport evaluates a mesh for it."""

from typing import Any

REPEATS_CHILDREN = {"VERTS", "FACES"}
"""The kinds of instancer whose children show only as their instances."""


def is_repeated(obj: Any) -> bool:
    return bool(obj.parent and obj.parent.instance_type in REPEATS_CHILDREN)


def bounds_volume(obj: Any) -> bool:
    """Whether a mesh is only the box of some smoke or fog."""
    domains = (each.domain_settings for each in obj.modifiers if each.type == "FLUID")
    slots = obj.material_slots
    return any(domain and domain.domain_type == "GAS" for domain in domains) or bool(
        slots and all(_is_volume(slot.material) for slot in slots)
    )


def _is_volume(material: Any) -> bool:
    output = material and material.node_tree and material.node_tree.get_output_node("ALL")
    return bool(output and output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked)


def left_out(collection: Any) -> set[Any]:
    """The objects that an instance of a collection does not render, with those of instances within it."""
    return _members(collection, rendered=False) - _members(collection, rendered=True)


def _members(collection: Any, rendered: bool) -> set[Any]:
    objects = {
        obj for obj in collection.objects if not (rendered and (obj.hide_render or bounds_volume(obj)))
    }
    inner = {obj.instance_collection for obj in objects if obj.instance_type == "COLLECTION"} - {None}
    inner |= {child for child in collection.children if not (rendered and child.hide_render)}
    return objects.union(*(_members(each, rendered) for each in inner))
