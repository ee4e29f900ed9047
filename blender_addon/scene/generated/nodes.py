"""Whether the user has edited a material or a node group that a bake made."""

from collections.abc import Iterator
from typing import Any

import bpy

from ...motion.digests import repr_digest
from ..records import record

EDITED = "edited"
"""In place of a digest, for what is known to be."""

_LAYOUT = {each.identifier for each in bpy.types.Node.bl_rna.properties} - {"mute"}
_BOOKKEEPING = {
    *bpy.types.ID.bl_rna.properties.keys(),
    "preview_render_type",
    "use_preview_world",
    "use_nodes",
}


def is_stamped(block: Any) -> bool:
    """Whether a bake made it."""
    has_nodes = isinstance(block, bpy.types.Material | bpy.types.NodeTree)
    return bool(has_nodes and (entry := record(block)) and entry.digest)


def stamp(block: Any) -> None:
    """Notes it as it is now."""
    block.playbake.digest, block.playbake.version = digest(block), bpy.app.version_string


def is_edited(block: Any) -> bool:
    return block.playbake.digest != digest(block)


def _stamped() -> list[Any]:
    every = *bpy.data.materials, *bpy.data.node_groups
    return [block for block in every if is_stamped(block) and not block.library]


def note_edits() -> None:
    """Before saving. Another version of Blender rewrites nodes as it opens them, and could not tell."""
    for block in _stamped():
        if block.playbake.version == bpy.app.version_string and is_edited(block):
            block.playbake.digest = EDITED


def renew_stamps() -> None:
    """After loading, for what another version of Blender has saved unedited."""
    for block in _stamped():
        if block.playbake.version not in {"", bpy.app.version_string} and block.playbake.digest != EDITED:
            stamp(block)


def digest(block: Any) -> str:
    """Changes with a material's name and settings, and with all in its nodes or a group but their layout."""
    if isinstance(block, bpy.types.NodeTree):
        return str(repr_digest([block.use_fake_user, *_contents(block)]))
    own = block.name, block.use_fake_user, bool(block.animation_data), *_settings(block, _BOOKKEEPING)
    return str(repr_digest([*own, *_contents(block.node_tree)]))


def outline(material: Any) -> list[object]:
    """Less than a digest has, but the same for a material in whichever version of Blender it was built."""
    found: list[object] = [material.diffuse_color[:], material.use_fake_user, bool(material.animation_data)]
    trees = [material.node_tree]
    for tree in trees:
        found += len(tree.links), bool(tree.animation_data)
        for node in sorted(tree.nodes, key=lambda node: node.name):
            values = [_plain(getattr(each, "default_value", None)) for each in node.inputs if _is_typed(each)]
            found.append((node.bl_idname, node.mute, getattr(node, "operation", None), values))
            trees += filter(None, [getattr(node, "node_tree", None)])
    return found


def _is_typed(socket: Any) -> bool:
    return socket.enabled and not (socket.is_linked or socket.hide_value)


def _settings(struct: Any, left_out: set[str]) -> Iterator[object]:
    for each in struct.bl_rna.properties:
        if not (each.is_readonly or each.identifier in left_out or each.type in {"POINTER", "COLLECTION"}):
            yield _plain(getattr(struct, each.identifier))


def _plain(value: Any) -> object:
    if isinstance(value, bpy.types.ID):  # Renaming that is no edit to the nodes.
        return value.id_type
    return value[:] if hasattr(value, "__getitem__") else value


def _contents(tree: Any) -> Iterator[object]:
    yield bool(tree.animation_data)
    yield sorted((link.from_socket.path_from_id(), link.to_socket.path_from_id()) for link in tree.links)
    for node in sorted(tree.nodes, key=lambda node: node.name):
        yield from _settings(node, _LAYOUT)
        yield from (_plain(getattr(socket, "default_value", None)) for socket in node.inputs)
        yield from [node.outputs[0].default_value] if node.type == "VALUE" else ()
        if inner := getattr(node, "node_tree", None):
            yield from _contents(inner)
