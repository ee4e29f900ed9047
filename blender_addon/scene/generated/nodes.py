"""Detects the user's edits to a generated material or node group, by the digest that is "stamped" on it."""

from collections.abc import Iterator
from typing import Any

import bpy

from ...motion.digests import repr_digest
from ..records import record

EDITED = "edited"
"""Stands in place of the digest for nodes that are known to be edited."""

_LAYOUT = {*bpy.types.Node.bl_rna.properties.keys()} - {"mute"}
_BOOKKEEPING = {
    *bpy.types.ID.bl_rna.properties.keys(),
    "preview_render_type",
    "use_preview_world",
    "use_nodes",
}


def is_stamped(block: Any) -> bool:
    """Returns whether a data-block is a material or a node group that a bake made."""
    has_nodes = isinstance(block, bpy.types.Material | bpy.types.NodeTree)
    return bool(has_nodes and (entry := record(block)) and entry.digest)


def stamp(block: Any) -> None:
    """Records the present state of a material or a node group as unedited."""
    block.playbake.digest = digest(block)
    block.playbake.version = bpy.app.version_string


def is_edited(block: Any) -> bool:
    return block.playbake.digest != digest(block)


def _stamped() -> list[Any]:
    blocks = *bpy.data.materials, *bpy.data.node_groups
    return [block for block in blocks if is_stamped(block) and not block.library]


def note_edits() -> None:
    """Marks edited nodes before a save. Another Blender rewrites nodes on loading, and could not tell."""
    for block in _stamped():
        if block.playbake.version == bpy.app.version_string and is_edited(block):
            block.playbake.digest = EDITED


def renew_stamps() -> None:
    """Stamps the nodes again that another version of Blender saved unedited. Runs after loading."""
    for block in _stamped():
        if block.playbake.version != bpy.app.version_string and block.playbake.digest != EDITED:
            stamp(block)


def digest(block: Any) -> str:
    """Returns a digest of a group's nodes, or of a material's name, settings and nodes. Layout is ignored."""
    if isinstance(block, bpy.types.NodeTree):
        return str(repr_digest([block.use_fake_user, *_contents(block)]))
    settings = block.name, block.use_fake_user, bool(block.animation_data), *_settings(block, _BOOKKEEPING)
    return str(repr_digest([*settings, *_contents(block.node_tree)]))


def _settings(struct: Any, left_out: set[str]) -> Iterator[object]:
    for prop in struct.bl_rna.properties:
        if not (prop.is_readonly or prop.identifier in left_out or prop.type in {"POINTER", "COLLECTION"}):
            yield comparable(getattr(struct, prop.identifier))


def comparable(value: Any) -> object:
    """Returns the value of a setting or a socket as plain Python data."""
    if isinstance(value, bpy.types.ID):  # Renaming a data-block does not edit the nodes that use it.
        return value.id_type
    return value[:] if hasattr(value, "__getitem__") else value


def _contents(tree: Any) -> Iterator[object]:
    yield bool(tree.animation_data)
    yield sorted((link.from_socket.path_from_id(), link.to_socket.path_from_id()) for link in tree.links)
    for node in sorted(tree.nodes, key=lambda node: node.name):
        yield from _settings(node, _LAYOUT)
        yield from (comparable(getattr(socket, "default_value", None)) for socket in node.inputs)
        if node.type == "VALUE":
            yield node.outputs[0].default_value
        if inner := getattr(node, "node_tree", None):
            yield from _contents(inner)
