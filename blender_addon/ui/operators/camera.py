"""A camera that goes along with an object."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...motion.errors import PlaybakeError
from ...motion.numeric.quaternions import AXES, basis
from .base import OnActor, box_corners

_ABOVE, _BEHIND = 1.6, 3.6  # In sizes of the object, which then stands just below the middle of the picture.
_TILT, _LENS = math.radians(72), 32  # From straight down, and a little wide, so that the way ahead shows.
_SMALLEST = 1e-3  # An object's size, so that the near clipping stays above zero.


class PLAYBAKE_OT_add_follow_camera(OnActor):
    """Add a camera behind and above the active object that goes along with it"""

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
        turn = Matrix(basis(nose, top).tolist()) @ Matrix.Rotation(_TILT, 3, "X")
        camera = bpy.data.objects.new(
            f"{obj.name} Camera", data := bpy.data.cameras.new(f"{obj.name} Camera")
        )
        data.lens, data.clip_start = _LENS, min(data.clip_start, size / 10)
        (obj.users_collection[0] if not obj.override_library else scene.collection).objects.link(camera)
        camera.parent, camera.matrix_parent_inverse = obj, Matrix.Diagonal((*scale, 1)).inverted()
        camera.location, camera.rotation_euler = eye.tolist(), turn.to_euler()
        scene.camera = camera


CLASSES = (PLAYBAKE_OT_add_follow_camera,)
