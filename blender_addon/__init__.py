"""Playbake: game behaviors for Blender, previewed in the viewport and baked to keyframes."""

import bpy  # noqa: F401  As a Python module, Blender provides mathutils and bmesh only after this.

from .baking import bake, clear
from .motion.core.track import Event, Track
from .motion.errors import PlaybakeError
from .motion.run.result import Result
from .registration import register, unregister
from .simulation import simulate

__all__ = ["Event", "PlaybakeError", "Result", "Track", "bake", "clear", "register", "simulate", "unregister"]
