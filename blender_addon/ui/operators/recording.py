"""Driving a walker or grid mover from the keyboard while the scene plays."""

import time
from contextlib import ExitStack
from typing import Any

import bpy
from mathutils import Matrix

from ... import baking
from ...motion.errors import PlaybakeError
from ...scene.animation import channels
from ...scene.animation.timing import frame_rate
from ...scene.read.checks import check_editable
from ...scene.read.stage import playhead_kept
from ...scene.transaction import Transaction
from .. import preview
from .base import Operator, kind_of
from .takes import TAKES

_KEYS = {
    "W": "U",
    "A": "L",
    "S": "D",
    "D": "R",
    "UP_ARROW": "U",
    "LEFT_ARROW": "L",
    "DOWN_ARROW": "D",
    "RIGHT_ARROW": "R",
    "SPACE": "J",
}
_VIEWING = "MIDDLEMOUSE", "WHEEL", "TRACKPAD", "MOUSE", "NUMPAD", "NDOF"
_POLL = 1 / 60  # Seconds. As often as a screen is drawn.
_MOST_FRAMES = 3  # In one redraw. A window that is slower than that plays in slow motion.


class PLAYBAKE_OT_record(Operator):
    """Play the scene and drive the active object with WASD or the arrow keys, then bake the take"""

    bl_idname = "playbake.record"
    bl_label = "Record"
    bl_options = {"UNDO"}

    @classmethod
    def lacks(cls, context: Any) -> str:
        if kind_of(context.object) not in TAKES:
            return "The active object is not a walker or a grid mover"
        return (
            "Recording needs a window, and only one take at a time"
            if bpy.app.background or preview.is_paused()
            else ""
        )

    def execute(self, context: Any) -> Any:
        obj, scene, manager = context.object, context.scene, context.window_manager
        try:
            check_editable(obj)
            self._take = TAKES[obj.playbake.kind](obj, scene)
        except PlaybakeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        self._obj, self._undo = obj, ExitStack()
        self._undo.enter_context(preview.paused())
        self._undo.callback(context.view_layer.update)
        self._undo.enter_context(playhead_kept(scene, context.view_layer))
        for path in "location", channels.rotation_path(obj.rotation_mode), "scale":
            self._undo.callback(channels.put, obj, path, channels.get(obj, path))
        self._undo.callback(manager.event_timer_remove, manager.event_timer_add(_POLL, window=context.window))
        self._undo.callback(context.workspace.status_text_set, None)
        self._held: dict[str, str] = {}
        self._tapped: dict[str, str] = {}
        self._due: float | None = None
        self._show(context)
        manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        try:
            return self._handle(context, event)
        except BaseException:
            self._undo.close()
            raise

    def cancel(self, context: Any) -> None:
        self._undo.close()

    def _handle(self, context: Any, event: Any) -> set[str]:
        if event.type in _KEYS and event.value == "PRESS" and not event.is_repeat:
            self._held[event.type] = self._tapped[event.type] = _KEYS[event.type]
            self._due = self._due or time.monotonic()  # The scene waits for the first key.
        elif event.type in _KEYS and event.value == "RELEASE":
            self._held.pop(event.type, None)
        elif event.type == "WINDOW_DEACTIVATE":
            self._held.clear()
        elif event.type == "TIMER":
            self._play(context)
        elif event.type in {"ESC", "RIGHTMOUSE", "RET", "NUMPAD_ENTER"} and event.value == "PRESS":
            self._undo.close()
            return (
                super().execute(context)
                if event.type in {"RET", "NUMPAD_ENTER"} and self._due
                else {"CANCELLED"}
            )
        elif event.type.startswith(_VIEWING):
            return {"PASS_THROUGH"}
        return {"RUNNING_MODAL"}

    def _play(self, context: Any) -> None:
        scene, now = context.scene, time.monotonic()
        step, first = 1 / frame_rate(scene).key_fps, self._take.frame
        while (
            self._due and self._due <= now and self._take.frame < min(scene.frame_end, first + _MOST_FRAMES)
        ):
            self._take.advance(list((self._tapped | self._held).values()))
            self._tapped, self._due = {}, max(self._due + step, now - _MOST_FRAMES * step)
        if self._take.frame != first:
            self._show(context)

    def _show(self, context: Any) -> None:
        context.scene.frame_set(self._take.frame)
        self._obj.matrix_world = Matrix([*self._take.matrix().tolist(), (0, 0, 0, 1)])
        state = (
            "End of the scene"
            if self._take.frame >= context.scene.frame_end
            else "Recording"
            if self._due
            else "Press a key to start"
        )
        context.workspace.status_text_set(f"{state}    {self._take.hint}    Enter: Keep    Esc: Cancel")

    def act(self, context: Any) -> None:
        with Transaction() as transaction:
            self._take.keep(self._obj, transaction)
        try:
            baking.bake([self._obj], scene=context.scene)
        except PlaybakeError as error:
            self.report({"WARNING"}, f"The take is kept, but not baked: {error}")


CLASSES = (PLAYBAKE_OT_record,)
