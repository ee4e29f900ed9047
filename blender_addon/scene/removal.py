"""Deletes data-blocks in linear time."""

from typing import Any

import bpy

_MANY = 200  # Data-blocks. Up to this number, `batch_remove` is quick enough.


def remove(blocks: list[Any]) -> None:
    """Deletes data-blocks.

    Blender searches its queue of editor notifiers for each data-block that it frees. Without a window
    nothing empties that queue, and a bake adds several notifiers for each shot. There are no editors to
    notify either, so unused objects and actions are then freed without the search.
    """
    if bpy.app.background and len(blocks) > _MANY:
        bpy.data.batch_remove([block for block in blocks if block.id_type == "COLLECTION"])
        for view_layer in (view_layer for scene in bpy.data.scenes for view_layer in scene.view_layers):
            _ = view_layer.objects.active  # Reading this makes the layer drop the deleted collections.
        blocks = list(filter(exists, blocks))
        while unused := _unused(blocks):
            for block in unused:
                kind: Any = bpy.data.objects if block.id_type == "OBJECT" else bpy.data.actions
                kind.remove(block, do_unlink=False, do_ui_user=False)
            blocks = list(filter(exists, blocks))
    if blocks:
        bpy.data.batch_remove(blocks)


def _unused(blocks: list[Any]) -> list[Any]:
    """Returns the objects and actions that nothing points at. `users` omits children and constraints."""
    loose = [block for block in blocks if block.id_type in {"OBJECT", "ACTION"} and not block.users]
    return [block for block, users in bpy.data.user_map(subset=loose).items() if not users] if loose else []


def exists(block: Any) -> bool:
    try:
        return bool(block.name)
    except ReferenceError:
        return False
