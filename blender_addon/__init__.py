"""Playbake: game behaviors for Blender, previewed in the viewport and baked to keyframes."""

import bpy  # noqa: F401  As a Python module, Blender provides mathutils and bmesh only after this.

from .baking import bake, clear
from .motion.errors import PlaybakeError
from .motion.finishing.track import Track
from .registration import register, unregister
from .results import Event, Reason, Result
from .simulation import simulate

__all__ = [
    "Event",
    "PlaybakeError",
    "Reason",
    "Result",
    "Track",
    "bake",
    "clear",
    "register",
    "simulate",
    "unregister",
]
