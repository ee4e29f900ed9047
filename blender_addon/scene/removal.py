"""Deletes data-blocks in a time that grows only with their number."""

from typing import Any

import bpy

_MANY = 200  # Fewer are quick to delete in any way.


def remove(blocks: list[Any]) -> None:
    """Blender searches its queue of notices to editors for each data-block that it frees.

    With no window nothing ever empties that queue, and a bake leaves several notices for each shot. There
    are no editors to tell either, so objects and actions that nothing points at are freed without it.
    """
    if bpy.app.background and len(blocks) > _MANY:
        bpy.data.batch_remove([block for block in blocks if block.id_type == "COLLECTION"])
        for view_layer in (view_layer for scene in bpy.data.scenes for view_layer in scene.view_layers):
            _ = view_layer.objects.active  # Asking has it let go of what was in those.
        blocks = list(filter(exists, blocks))
        while unused := _unused(blocks):
            for block in unused:
                kind: Any = bpy.data.objects if block.id_type == "OBJECT" else bpy.data.actions
                kind.remove(block, do_unlink=False, do_ui_user=False)
            blocks = list(filter(exists, blocks))
    if blocks:
        bpy.data.batch_remove(blocks)


def _unused(blocks: list[Any]) -> list[Any]:
    """A parent or a constraint's target has no user for that, so all pointers are looked at."""
    loose = [block for block in blocks if block.id_type in {"OBJECT", "ACTION"} and not block.users]
    return [block for block, users in bpy.data.user_map(subset=loose).items() if not users] if loose else []


def exists(block: Any) -> bool:
    try:
        return bool(block.name)
    except ReferenceError:
        return False
