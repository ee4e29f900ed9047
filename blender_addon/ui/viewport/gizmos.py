"""Handles in the viewport, for a launch's velocity, speed or apex, and a turret's range and cone."""

import math
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...behaviors.base import Group
from ...behaviors.settings import ObjectSettings, acting
from ...motion.causes import Setting
from ...motion.numeric.vectors import Array, normalize
from ...scene.app import is_dragging
from .. import preview
from ..sketches.ink import Ink
from ..sketches.sketch import Sketch

_LEAD = 0.25  # A launch's handle stands where the body would be after so many seconds.
_SHORTEST_ARM = 1e-3  # A drag is divided by it, even at a range of zero.


def _group() -> Group | None:
    """The active object's settings, looked up afresh, since an undo may have replaced them."""
    return shared.group() if (shared := acting(bpy.context.object)) else None


class Handle(NamedTuple):
    """A setting whose handle stands at `base + scale * value`, along `direction` unless it is a vector."""

    setting: Setting
    base: Array
    scale: float
    direction: Array | None = None
    ink: Ink = Ink.PATH


def handles(shared: ObjectSettings, sketch: Sketch, frame: float) -> list[Handle]:
    if cone := sketch.cone:
        row, gaze = cone.row(frame), cone.gaze
        origin, (right, ahead, _) = gaze.origins[row], gaze.axes[row].T
        cosine, sine, arm = math.cos(gaze.fov / 2), math.sin(gaze.fov / 2), gaze.range / 2
        rim, along = origin + gaze.range * (ahead * cosine + right * sine), right * cosine - ahead * sine
        return [
            Handle(Setting.RANGE, origin, 1, ahead, Ink.RANGE),
            Handle(Setting.FOV, rim - along * arm * gaze.fov, max(arm, _SHORTEST_ARM), along, Ink.CONE),
        ]
    if not ((launcher := shared.group().launcher()) and sketch.lines[Ink.PATH]):
        return []
    if sketch.apex:
        top, up = sketch.apex
        return [Handle(launcher.setting, top, 1, up)]
    way, path = sketch.nose, sketch.lines[Ink.PATH][0]
    if len(path) and not launcher.along_nose:
        way = normalize(path[0, 1] - path[0, 0], way)
    is_vector = np.ndim(getattr(shared.group(), launcher.setting))
    return [Handle(launcher.setting, sketch.origin, _LEAD * launcher.scale, None if is_vector else way)]


class _Slot:
    """A gizmo, and the handle that it stands for now."""

    def __init__(self, gizmo: Any, zero: Any) -> None:
        self._gizmo, self._zero = gizmo, zero
        self._handle: Handle | None = None
        gizmo.alpha, gizmo.alpha_highlight, gizmo.color_highlight = 0.9, 1, (1, 1, 1)
        gizmo.use_draw_modal = True
        self._offset: Any = None

    def show(self, handle: Handle | None) -> None:
        self._handle, self._gizmo.hide = handle, handle is None
        if handle:
            way = handle.direction
            turn = None if way is None else Vector(way.tolist()).to_track_quat("Z", "Y")
            self._gizmo.matrix_basis = Matrix.LocRotScale(handle.base.tolist(), turn, None)
            self._gizmo.color = handle.ink.value[0]
            # Setting these is what has Blender read the value again, and it never frees the old ones.
            if (offset := self._get()) != self._offset:
                self._gizmo.target_set_handler("offset", get=self._get, set=self._set)
                self._offset = offset

    def _get(self) -> Any:
        if not (handle := self._handle):
            return self._zero
        return np.multiply(getattr(_group(), handle.setting, self._zero), handle.scale).tolist()

    def _set(self, offset: Any) -> None:
        if handle := self._handle:
            setattr(_group(), handle.setting, np.divide(offset, handle.scale).tolist())


class PLAYBAKE_GGT_handles(bpy.types.GizmoGroup):
    bl_idname = "PLAYBAKE_GGT_handles"
    bl_label = "Playbake Handles"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        obj = context.object
        acts = acting(obj) and not obj.playbake.chosen_cue() and obj.select_get() and not obj.library
        return bool(acts and context.space_data.overlay.show_overlays and not preview.is_paused())

    def setup(self, context: Any) -> None:
        point: Any = self.gizmos.new("GIZMO_GT_move_3d")
        point.scale_basis, point.draw_options = 0.12, {"ALIGN_VIEW", "FILL"}
        self._slots = [_Slot(point, [0.0, 0.0, 0.0])]
        for _ in range(2):
            arrow: Any = self.gizmos.new("GIZMO_GT_arrow_3d")
            arrow.length, arrow.scale_basis = 0, 1.3
            self._slots.append(_Slot(arrow, 0.0))

    def invoke_prepare(self, context: Any, gizmo: Any) -> None:
        if not bpy.app.timers.is_registered(_push_undo):
            bpy.app.timers.register(_push_undo, first_interval=preview.POLL)

    def draw_prepare(self, context: Any) -> None:
        if any(gizmo.is_modal for gizmo in self.gizmos):
            return
        found, shared = preview.forecast(context.scene), context.object.playbake
        name = context.object.name_full
        sketch = found.sketches.get(name) if name in found.shown and found.is_current(name) else None
        wanted = handles(shared, sketch, context.scene.frame_float) if sketch else []
        points = (handle for handle in wanted if handle.direction is None)
        arrows = (handle for handle in wanted if handle.direction is not None)
        for slot, offered in zip(self._slots, (points, arrows, arrows), strict=True):
            slot.show(next(offered, None))


def _push_undo() -> float | None:
    """Blender makes no undo step for a handle on an add-on's setting, so this makes one when it is let go."""
    if is_dragging():
        return preview.POLL
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):  # type: ignore[union-attr]
        bpy.ops.ed.undo_push(message="Playbake Handle")
    return None


def unregister() -> None:
    if bpy.app.timers.is_registered(_push_undo):
        bpy.app.timers.unregister(_push_undo)


CLASSES = (PLAYBAKE_GGT_handles,)
