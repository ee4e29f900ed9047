"""The handlers that run the upkeep. None of them is needed to play or render a bake."""

from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..app import is_dragging, is_main_thread
from ..generated import nodes
from ..records import record
from . import duplicates, following, migration, overrides, parenting, resampling
from .showing import HiddenObjects


@dataclass
class _Pending:
    """The changes that the upkeep has yet to handle. Data-blocks go by `session_uid`, which only grows."""

    count: int = -1
    """The number of objects at the last check, or -1 to check them all again."""
    last_object: int = -1
    """The newest object at the last check."""
    edited: set[int] = field(default_factory=set)
    """The actions and animated objects that the depsgraph has reported since the last catch-up."""
    newest: int = 0
    """The newest action or object at the last catch-up. Later ones may have brought edits along."""
    is_due: bool = False
    """Whether a catch-up is needed."""
    shown: tuple[int, str] | None = None
    """The scene and the view layer in which the frame last changed."""
    hidden: HiddenObjects = field(default_factory=HiddenObjects)

    def handle_arrivals(self) -> None:
        """Migrates the objects that are new in the file, and separates duplicates from their originals."""
        count = len(bpy.data.objects)
        if count == self.count:
            return
        seen = self.last_object if self.count >= 0 else -1
        arrived = [obj for obj in bpy.data.objects if obj.session_uid > seen]
        self.count = count
        self.is_due = True
        self.last_object = max((obj.session_uid for obj in arrived), default=seen)
        if seen < 0 or any(record(obj) or obj.animation_data for obj in arrived):
            migration.migrate()
            duplicates.separate()

    def catch_up(self, scene: Any) -> None:
        """Brings the bakes up to date with the user's edits to their keys."""
        edited = self.edited
        newest = self.newest

        def is_edited(block: Any) -> bool:
            return block.session_uid in edited or block.session_uid > newest

        self.edited = set()
        self.is_due = False
        self.newest = max((block.session_uid for block in (*bpy.data.actions, *bpy.data.objects)), default=0)
        following.follow(is_edited)
        resampling.resample((obj for obj in scene.objects if obj.animation_data and is_edited(obj)), scene)


_pending = _Pending()


def note_arrivals() -> None:
    """Migrates and separates the objects that have come into the file since the handlers last ran."""
    _pending.handle_arrivals()


@persistent
def _on_update(scene: Any, depsgraph: Any) -> None:
    if not is_main_thread():
        return
    updates = [(update.id.original, update.is_updated_transform) for update in depsgraph.updates]
    _pending.handle_arrivals()
    if scene == bpy.context.scene and any(map(depsgraph.id_type_updated, ("SCENE", "COLLECTION"))):
        _pending.hidden.update(scene, depsgraph.view_layer)
    for block, has_moved in updates:
        is_object = isinstance(block, bpy.types.Object)
        if isinstance(block, bpy.types.Action) or (is_object and block.animation_data):
            _pending.edited.add(block.session_uid)
            _pending.is_due = True
        if is_object and has_moved:
            parenting.mend(block)


@persistent
def _before_frame(scene: Any, *_: object) -> None:
    """Catches up when the frame changes, which drops unkeyed changes just as editing an action would."""
    context: Any = bpy.context
    if not is_main_thread() or scene != context.scene:
        return
    view_layer = context.view_layer
    is_playing = context.screen and context.screen.is_animation_playing
    depsgraph = view_layer.depsgraph  # A new view layer has none.
    if not is_playing and depsgraph and any(map(depsgraph.id_type_updated, ("ACTION", "OBJECT"))):
        # A script has made edits. Listing them before evaluation is unsafe, since blocks may be deleted.
        _pending.newest = 0
        _pending.is_due = True
        _pending.hidden.update(scene, view_layer)
        _pending.hidden.forget_frames()
    shown = scene.session_uid, view_layer.name
    if shown != _pending.shown:
        # A switch leaves the depsgraph built but not evaluated, and Blender crashes on rebuilding that.
        _pending.shown = shown
        view_layer.update()
    _pending.handle_arrivals()
    if _pending.is_due and not is_dragging():
        _pending.catch_up(scene)


@persistent
def _on_undo(*_: object) -> None:
    _pending.count = -1
    _pending.hidden.update(bpy.context.scene, bpy.context.view_layer)
    _pending.hidden.forget_frames()


@persistent
def _before_save(*_: object) -> None:
    """Catches up before a save, since the file may be rendered or linked just as it is saved."""
    context: Any = bpy.context
    overrides.expose_settings()
    nodes.note_edits()
    context.view_layer.update()
    if _pending.is_due:
        with following.unkeyed_restored(context.scene, context.view_layer):
            _pending.catch_up(context.scene)


@persistent
def _on_load(*_: object) -> None:
    _on_undo()
    _pending.handle_arrivals()
    nodes.renew_stamps()
    _pending.catch_up(bpy.context.scene)
    overrides.restore_properties(bpy.context.scene)


HANDLERS = {
    "depsgraph_update_post": _on_update,
    "frame_change_pre": _before_frame,
    "undo_post": _on_undo,
    "redo_post": _on_undo,
    "save_pre": _before_save,
    "load_post": _on_load,
}
