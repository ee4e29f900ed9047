"""Reads a scene's frame rate and Time Stretching."""

import bpy

from ...motion.core.time_map import TimeMap

_DIGITS = 6  # Decimals of the rate's base, so that a 32-bit 1.001 is the 1.001 that was typed.


def time_map(scene: bpy.types.Scene) -> TimeMap:
    """Seconds go by key time, so Time Stretching slows behaviors just as it slows the user's keys."""
    render = scene.render
    stretch = render.frame_map_old / render.frame_map_new
    return TimeMap(render.fps / round(render.fps_base, _DIGITS) / stretch, stretch)
