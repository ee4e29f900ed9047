"""The sidebar, the operators and what the viewport shows."""

import bpy

from . import preview
from .operators import (
    adding,
    aim_points,
    bake,
    camera,
    copies,
    crowd,
    cues,
    effects,
    jobs,
    marks,
    polish,
    real,
    recording,
    small,
    time,
)
from .sidebar import frames, menus, panels
from .viewport import gizmos, overlay

_CLASSES = (
    *adding.CLASSES,
    *small.CLASSES,
    *bake.CLASSES,
    *polish.CLASSES,
    *time.CLASSES,
    *copies.CLASSES,
    *crowd.CLASSES,
    *cues.CLASSES,
    *marks.CLASSES,
    *aim_points.CLASSES,
    *real.CLASSES,
    *effects.CLASSES,
    *camera.CLASSES,
    *recording.CLASSES,
    *panels.CLASSES,
    *menus.CLASSES,
    *gizmos.CLASSES,
)


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    for module in frames, menus, preview, overlay, jobs:
        module.register()


def unregister() -> None:
    for module in jobs, gizmos, overlay, preview, menus, frames:
        module.unregister()
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
