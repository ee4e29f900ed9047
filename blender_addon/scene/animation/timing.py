"""Reads a scene's frame rate and Time Stretching."""

import bpy

from ...motion.core.time_map import TimeMap
from ..records import plain


def time_map(scene: bpy.types.Scene) -> TimeMap:
    """Seconds go by key time, so Time Stretching slows behaviors just as it slows the user's keys."""
    render = scene.render
    stretch = render.frame_map_old / render.frame_map_new
    return TimeMap(render.fps / plain(render.fps_base) / stretch, stretch)
