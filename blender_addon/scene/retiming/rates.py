"""Keys the settings that tell how fast something runs: a Time Scale, a world's Speed, a particle's step."""

from typing import Any

import bpy

from ..animation import channels, curves
from ..animation.actions import clip_of
from .fcurves import CurveMover
from .moves import Respeed, new_frames

WORLD_SPEED = "rigidbody_world.time_scale"
PARTICLE_SPEED = "time_tweak"


def curve_of(block: Any, path: str) -> Any:
    """Returns the curve of a setting in a block's active action, unless it has none or that is empty."""
    clip = clip_of(block.animation_data)
    curve = clip.by_channel().get((path, 0)) if clip else None
    return curve if curve and (curve.keyframe_points or curve.sampled_points or curve.modifiers) else None


def new_curve(block: Any, path: str, frame: float) -> Any:
    """Keys a setting at its present value, which makes any action and slot that the block needs."""
    block.keyframe_insert(path, frame=frame)
    return curve_of(block, path)


def remove_curve(block: Any, path: str) -> None:
    """Removes a setting's keys, and then the block's action and animation data if nothing is left in them."""
    data = block.animation_data
    if clip := clip_of(data):
        curves.remove(clip, (path, 0))
        if not clip.curves and len(getattr(clip.action, "slots", ())) <= 1:
            data.action = None
            if not clip.action.users:
                bpy.data.actions.remove(clip.action)
    if data and not (data.action or data.nla_tracks or data.drivers):
        block.animation_data_clear()


def multiply(block: Any, path: str, mover: CurveMover) -> None:
    """Gives a rate that has no keys yet the keys that multiply it by the speed of a move."""
    if isinstance(mover.move, Respeed) and not curve_of(block, path):
        mover.transaction.on_failure(channels.put, block, path, channels.get(block, path))
        mover.transaction.on_failure(remove_curve, block, path)
        curve = new_curve(block, path, mover.move.start)
        curve.keyframe_points[0].interpolation = "LINEAR"
        mover.apply(curve, is_rate=True)


def move_particles(settings: Any, mover: CurveMover) -> None:
    """Moves the emission of some particles. They all get the life of one that is born halfway through it."""
    old = settings.frame_start, settings.frame_end
    middle = sum(old) / 2
    start, end, born, dies = new_frames(mover.move, *old, middle, middle + settings.lifetime)
    mover.transaction.set_range(settings, "frame_start", "frame_end", (start, end))
    if isinstance(mover.move, Respeed) and mover.move.warp.steady_rate(start, end + dies - born) != 1:
        mover.transaction.set(settings, "lifetime", dies - born)
        multiply(settings, PARTICLE_SPEED, mover)
