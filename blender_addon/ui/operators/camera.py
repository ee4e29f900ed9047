"""A camera that chases an object."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ... import baking
from ...behaviors.camera import BEHAVIOR
from ...behaviors.settings import settings_of
from ...motion.errors import PlaybakeError
from ...motion.numeric.quaternions import AXES, basis
from ...scene.animation.original import is_baked
from .base import OnActor, box_corners

_ABOVE, _BEHIND = 1.2, 3.6  # In sizes of the object.
_LENS = 32  # A little wide, so that the way ahead shows.
_SMALLEST = 1e-3  # An object's size, so that the near clipping stays above zero.
_FARTHEST = 2000  # In sizes of the object: the least distance of the far clipping.


class PLAYBAKE_OT_add_follow_camera(OnActor):
    """Add a camera that chases the active object, and is baked along with it"""

    bl_idname = "playbake.add_follow_camera"
    bl_label = "Add Follow Camera"

    def act(self, context: Any) -> None:
        obj, scene = context.object, context.scene
        context.view_layer.update()
        if not min(map(abs, scale := obj.matrix_world.to_scale())):
            raise PlaybakeError(f"{obj.name} has no size on this frame: go to one where it shows")
        corners = box_corners(obj)
        size = max(float(np.ptp(corners, axis=0).max()), _SMALLEST) if corners.any() else 1.0
        nose, top = (
            AXES[axis] * np.sign(scale) for axis in (obj.playbake.forward_axis, obj.playbake.up_axis)
        )
        eye = (corners.min(axis=0) + corners.max(axis=0)) / 2 + size * (_ABOVE * top - _BEHIND * nose)
        turn = Matrix(basis(nose, top).tolist()) @ Matrix.Rotation(math.atan2(_BEHIND, _ABOVE), 3, "X")
        data = bpy.data.cameras.new(f"{obj.name} Camera")
        data.lens = _LENS
        data.clip_start, data.clip_end = min(data.clip_start, size / 10), max(data.clip_end, size * _FARTHEST)
        camera = bpy.data.objects.new(f"{obj.name} Camera", data)
        (obj.users_collection[0] if not obj.override_library else scene.collection).objects.link(camera)
        place, rotation, _ = obj.matrix_world.decompose()
        camera.location = place + rotation @ Vector(eye.tolist())
        camera.rotation_euler = (rotation.to_matrix() @ turn).to_euler()
        offset = 0, -_BEHIND * size, _ABOVE * size
        settings_of(camera).assign(
            kind=BEHAVIOR.kind, target=obj, frame_start=scene.frame_start, offset=offset
        )
        scene.camera = camera
        if any(map(is_baked, (obj, *obj.children_recursive))):
            try:
                baking.bake([camera], scene=scene)
            except PlaybakeError as error:
                self.report({"WARNING"}, f"{camera.name} is not baked yet. {error}")


CLASSES = (PLAYBAKE_OT_add_follow_camera,)
