"""Reads a scene's frame rate and Time Stretching."""

import bpy

from ...motion.core.time_map import FrameRate
from ..records import plain

TIME_SCALE = "playbake.time_scale"
"""The data path of a scene's Time Scale."""


def frame_rate(scene: bpy.types.Scene) -> FrameRate:
    """Seconds go by key time, so Time Stretching slows behaviors just as it slows the user's keys."""
    render = scene.render
    stretch = render.frame_map_old / render.frame_map_new
    return FrameRate(render.fps / plain(render.fps_base) / stretch, stretch)
