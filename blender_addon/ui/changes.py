"""Sorts what the depsgraph reports into the edits that can change a forecast, and those that cannot."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..scene.animation import ledger
from ..scene.read.index import may_have_surface
from ..scene.read.stage import RENDER_SETTINGS
from ..scene.records import NO_KIND, is_generated, record

_COSMETIC = (
    bpy.types.Material,
    bpy.types.World,
    bpy.types.Light,
    bpy.types.Camera,
    bpy.types.Image,
    bpy.types.ShaderNodeTree,
)
_SHAPES = bpy.types.Mesh, bpy.types.Curve, bpy.types.Armature  # Their objects report these changes.

Users = Mapping[int, set[str]]
"""By `session_uid`, the objects in a forecast that a data-block has a part in."""


@dataclass
class Changes:
    """Objects go by name."""

    everything: bool = False
    moved: set[str] = field(default_factory=set)
    reshaped: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return self.everything or bool(self.moved)

    def add(self, updates: Iterable[Any], users: Users, scene: Any) -> set[str]:
        """Returns the objects that it took in, and whose edits a change of frame may throw away."""
        animated: set[str] = set()
        for update in updates:
            block = update.id.original
            names = users.get(block.session_uid, set())
            if isinstance(block, bpy.types.Object):
                if names or _may_join(block, users, scene):
                    self.moved |= (names := names | {block.name_full})
                    self.reshaped.update([block.name_full] if update.is_updated_geometry else [])
                    animated.update(names if block.animation_data else ())
            elif _is_global(block, scene, bool(names)):
                self.everything = True
            elif not isinstance(block, (bpy.types.Scene, *_COSMETIC, *_SHAPES)):
                self.moved |= names
                self.reshaped |= names
        return animated


def _may_join(obj: Any, users: Users, scene: Any) -> bool:
    """Whether an object that has had no part in a forecast may have one now."""
    if (settings := record(obj)) and (settings.kind != NO_KIND or settings.health):
        return True
    if is_generated(obj) or not may_have_surface(obj):
        return False
    if obj.parent and obj.parent.session_uid in users:
        return True
    has_colliders = (entry := record(scene)) and entry.colliders
    return bool(obj.parent if has_colliders else obj.animation_data or not obj.hide_render)


def _is_global(block: Any, scene: Any, has_users: bool) -> bool:
    """Whether a data-block can matter to more than the objects that are known to use it."""
    if not isinstance(block, bpy.types.Action):
        return isinstance(block, bpy.types.Collection)
    is_new_bake = ledger.text(block) and not has_users
    return bool(is_new_bake or (scene.animation_data and scene.animation_data.action == block))


def setting(scene: Any) -> tuple[Any, ...]:
    """What a forecast needs of the scene itself, which reports nearly every edit as its own."""
    colliders = settings.colliders if (settings := record(scene)) else None
    return (
        *(getattr(scene.render, name) for name in RENDER_SETTINGS),
        scene.frame_start,
        scene.frame_end,
        scene.background_set and scene.background_set.name_full,
        scene.gravity[:],
        scene.use_gravity,
        scene.unit_settings.scale_length,
        colliders and colliders.name,
        len(bpy.data.objects),
        len(scene.collection.objects),
        len(scene.collection.children),
    )


def selection(scene: Any, view_layer: Any) -> tuple[Any, ...]:
    active, mode = view_layer.objects.active, settings.preview if (settings := record(scene)) else "SELECTED"
    return mode, active and active.name_full, [obj.name_full for obj in view_layer.objects.selected if obj]
