"""Refreshes a baked object that is shown again.

Blender does not animate a disabled object, and shows it again where it last was, which looks like an edit.
"""

import math
from typing import Any

from ..animation.original import is_baked


class HiddenObjects:
    """The baked objects that the viewport does not show, by `session_uid`, with the frame of their pose."""

    def __init__(self) -> None:
        self._frames: dict[int, float] = {}

    def update(self, scene: Any, view_layer: Any) -> None:
        """Notes the hidden objects, and has Blender animate those that are shown again on another frame."""
        before = self._frames
        self._frames = {}
        for obj in (obj for obj in scene.objects if obj.animation_data):
            uid = obj.session_uid
            if not obj.visible_get(view_layer=view_layer):
                if uid in before or is_baked(obj):
                    self._frames[uid] = before.get(uid, scene.frame_float)
            elif before.get(uid, scene.frame_float) != scene.frame_float:
                obj.update_tag(refresh={"TIME"})

    def forget_frames(self) -> None:
        """Marks all poses as stale. After a load or an undo, their frames are unknown."""
        self._frames = dict.fromkeys(self._frames, math.nan)
