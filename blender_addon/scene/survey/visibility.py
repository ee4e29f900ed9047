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
    """A material may have an output for each renderer. It is a volume if all that are in use say so."""
    tree = material and material.node_tree
    outputs = set(filter(None, map(tree.get_output_node, ("ALL", "CYCLES", "EEVEE")))) if tree else set()
    used = [
        each.inputs for each in outputs if each.inputs["Volume"].is_linked or each.inputs["Surface"].is_linked
    ]
    return bool(used) and not any(inputs["Surface"].is_linked for inputs in used)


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
